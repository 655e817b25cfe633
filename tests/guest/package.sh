# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make test-package": boots a guest that has no checkout and no driver, only
# what a user would be given, and runs tests/package/install.sh there.

# Each build of the driver would take an emulated guest a quarter of an hour. So
# the same builds run natively first, and the guest is given their ccache.
# warm_ccache LIST FOLDER COMMAND...: LIST is the function that names the sources.
warm_ccache()
{
	local source=$JOB/source

	rm -rf "$source"
	mkdir "$source"
	"$1" | xargs cp --parents -t "$source"
	inside "$ROOT" --tmpfs /var --bind "$source" "$2" --chdir "$2" \
		--setenv PATH /usr/lib/ccache:/usr/sbin:/usr/bin \
		--setenv CCACHE_DIR "$CCACHE" --setenv LANG C.UTF-8 "${@:3}"
}

warm_ccaches()
{
	local version modules make=(make -j "$(nproc)")

	version=$(project_version)
	mkdir -p "$CCACHE"
	printf '%s\n' 'hash_dir = false' 'max_size = 200M' \
		'sloppiness = include_file_ctime,include_file_mtime,locale' >"$CCACHE/ccache.conf"
	for modules in "$ROOT"/usr/lib/modules/*; do
		warm_ccache dkms_sources "/var/lib/dkms/rdma_loopback/$version/build" \
			"${make[@]}" KDIR="/lib/modules/${modules##*/}/build"
	done
	warm_ccache dkms_sources /var/tmp/rdma_loopback "${make[@]}" KDIR="/lib/modules/$RELEASE/build"
	warm_ccache core_sources "/var/lib/dkms/rdma_loopback_core/$version/build" \
		scripts/core.sh "/lib/modules/$RELEASE/build" "$(kernel_source "$ROOT" "$RELEASE")" build/core
}

# make_archive DIR: stands in for Debian's, with the source of the running kernel
# alone. The whole of it would take an emulated guest too long to unpack.
make_archive()
{
	local name=linux-source-${KERNEL%-rt} tree=$JOB/package source version

	source=$(kernel_source "$ROOT" "$RELEASE")
	version=$(kernel_version "$ROOT" "$RELEASE")
	mkdir -p "$1" "$tree"/{DEBIAN,usr/src}
	tar -c -C "$source" --transform "s|^|$name/|" Makefile drivers/infiniband/core |
		xz -1 >"$tree/usr/src/$name.tar.xz"
	printf '%s\n' "Package: $name" "Version: $version" 'Architecture: all' \
		'Maintainer: test <test@localhost>' 'Description: part of a source' >"$tree/DEBIAN/control"
	dpkg-deb --build "$tree" "$1" >/dev/null
	inside "$ROOT" --chdir "$1" dpkg-scanpackages . >"$1/Packages"
}

# make_repository DIR: the checkout as it is now, committed or not.
make_repository()
{
	local git=(inside "$ROOT" git --git-dir="$1" -c user.name=test -c user.email=test@localhost)

	"${git[@]}" init -q --bare
	"${git[@]}" --work-tree=. add -A
	"${git[@]}" --work-tree=. commit -q -m 'Add the checkout'
}

target_test_package()
{
	local given tree

	read_settings 6.12 4G 3600
	[[ $KERNEL != debug ]] || die "The packages are for stock kernels: set KERNEL to 6.1, 6.12 or backports."
	# That root has a second kernel, to upgrade to.
	prepare test-package "debian13-$(backports_series)"
	CCACHE=$BUILD/$KERNEL/ccache
	given=$OVERLAY/srv/given
	mkdir -p "$given/tests" "$OVERLAY/var/cache"

	say "Building the packages"
	tree=$(rdma_core_source "$(suite_of_guest)")
	logged "$RESULTS/deb.log" inside "$ROOT" --ro-bind "$tree" "$tree" make deb RDMA_CORE="$tree"
	cp -r "$BUILD"/deb/{*.deb,optional,provider} "$given"
	# "make test-bundle" installs this one, where its guest need not be nested.
	rm -f "$given"/rdma-loopback-bundle_*.deb
	make_archive "$given/archive"
	make_repository "$given/repository.git"
	cp -r tests/{package,integration} "$given/tests"
	say "Compiling the driver ahead of the guest"
	logged "$RESULTS/ccache.log" warm_ccaches
	cp -r "$CCACHE" "$OVERLAY/var/cache"

	add_kselftest
	SHARES=("$RESULTS") FOLDER=/srv/given CHECK='' SUITE_TIMEOUT=$TIMEOUT
	SUITES=('package=bash tests/package/install.sh')
	UNLOADED=1 pass UNLOADED
	prepare_suites
	judge_run boot "$(suites_command)"
}
