# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make test-headers": the driver and the patched rdma_cm against the headers that
# Debian offers today, and the refusal of kernels that they cannot be built for. Also
# the provider against each rdma-core that Debian offers.

# newest_releases SUITE: print "SERIES RELEASE" for the newest amd64 kernel of
# each series, plain and -rt. The cloud flavour has the plain one's headers.
newest_releases()
{
	suite_apt "$1" cache pkgnames linux-headers- | grep -v -- -cloud- |
		sed -nE 's/^linux-headers-(([0-9]+\.[0-9]+).*-amd64)$/\2 \1/p' |
		sed 's/ \(.*-rt-amd64\)$/-rt \1/' | sort -k 2Vr | sort -suk 1,1V | grep . ||
		die "Debian's $1 offers no kernel headers."
}

# unpack_headers DIR SUITE RELEASE
unpack_headers()
{
	local package parts

	say "Fetching the headers of Linux $3"
	cd "$1" || return
	parts=$(suite_apt "$2" cache depends "linux-headers-$3" |
		sed -nE 's/^ *Depends: (linux-(headers|kbuild)-.*)/\1/p')
	# shellcheck disable=SC2086 # it is a list
	suite_apt "$2" get -qq download "linux-headers-$3" $parts
	for package in *.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner ./usr
		rm "$package"
	done
	sed -i "s|/usr/src/|${1%.new}&|" "usr/src/linux-headers-$3/Makefile"
	# With it, the build would also make BTF.
	rm -f "usr/src/linux-headers-$3/vmlinux"
}

# headers SUITE RELEASE: print the KDIR of that kernel.
headers()
{
	local dir

	dir=$(cached "$CACHE/headers-$2" unpack_headers "$@")
	echo "$dir/usr/src/linux-headers-$2"
}

# offered_source SUITE RELEASE: core_source for that kernel.
offered_source()
{
	local version

	version=$(suite_apt "$1" cache show "linux-headers-$2" | sed -n '0,/^Version: /s///p')
	core_source "$2" "$version"
}

# compile_against ROOT-NAME SUITE RELEASE
compile_against()
{
	RELEASE=$3 KERNEL=headers/$3
	COMPILER=$(root "$1")
	KDIR=$(headers "$2" "$3")
	scripts/check-kernel.sh "$KDIR"
	mkdir -p "$BUILD/$KERNEL"
	# Nothing that drew a warning may be kept, or the next run would not see it.
	rm -f "$BUILD/$KERNEL/module/Module.symvers"
	no_warnings build_driver all W=1 KCFLAGS=-Werror
}

# core_against ROOT-NAME SUITE RELEASE
core_against()
{
	local source

	RELEASE=$3
	COMPILER=$(root "$1")
	KDIR=$(headers "$2" "$3")
	source=$(offered_source "$2" "$3")
	no_warnings build_core "$BUILD/headers/$3/core" "$source"
	[[ $(modinfo -F version "$BUILD/headers/$3/core/rdma_cm.ko") == loopback ]]
}

# core_refusals RELEASE OTHER-RELEASE: of Debian 13 and 12.
core_refusals()
{
	local root kdir source other

	root=$(root debian13)
	kdir=$(headers trixie "$1")
	source=$(offered_source trixie "$1")
	other=$(offered_source bookworm "$2")
	suite_inside "$root" --tmpfs "$BUILD" bash tests/package/core.sh "$kdir" "$source" "$other"
}

# provider_against SUITE
provider_against()
{
	local dir=$RESULTS/provider-$1

	mkdir -p "$dir/tree"
	unpack_rdma_core "$dir/tree" "$1"
	ln -s "$TOP/provider" "$dir/source"
	inside "$(root debian13)" make -s -C "$dir" -f source/Makefile CFLAGS=-Werror compiles
}

# judge_kernels ROOT-NAME OLD-RELEASE FIT-RELEASE [BWRAP-OPTION...]: with that root's DKMS.
judge_kernels()
{
	local root old fit

	root=$(root "$1")
	old=$(headers bullseye "$2")
	fit=$(headers bookworm "$3")
	suite_inside "$root" --tmpfs /usr/src --tmpfs /usr/lib/modules --tmpfs /var/lib/dkms \
		"${@:4}" bash tests/package/kernels.sh "$old" "$fit"
}

# judge_with_dkms2 OLD-RELEASE FIT-RELEASE: Debian 11's DKMS is much like Ubuntu 22.04's.
judge_with_dkms2()
{
	local dir=$RESULTS/dkms2 part options=()

	mkdir "$dir"
	(cd "$dir" && suite_apt bullseye get -qq download dkms && dpkg-deb -x ./*.deb .)
	for part in /usr/sbin/dkms /usr/lib/dkms /etc/dkms /etc/kernel/header_postinst.d/dkms; do
		options+=(--ro-bind "$dir$part" "$part")
	done
	judge_kernels debian12 "$@" "${options[@]}"
}

target_test_headers()
{
	local -A root_of=([bookworm]=debian12 [trixie]=debian13 [trixie-backports]=debian13)
	local -A newest=()
	local suite offered series release name

	read_settings 6.12 6G 0
	begin_checks test-headers
	for suite in bullseye bookworm trixie trixie-backports; do
		offered=$(newest_releases $suite)
		while read -r series release; do
			[[ -z ${newest[$series]-} ]] || continue
			newest[$series]=$release
			[[ $suite != bullseye ]] || continue
			check "$series" compile_against "${root_of[$suite]}" $suite "$release"
			[[ $series == *-rt ]] ||
				check "core-$series" core_against "${root_of[$suite]}" $suite "$release"
		done <<<"$offered"
	done
	for name in debian12 debian13; do
		check "unfit-$name" judge_kernels $name "${newest[5.10]}" "${newest[6.1]}"
	done
	check unfit-dkms2 judge_with_dkms2 "${newest[5.10]}" "${newest[6.1]}"
	for suite in bookworm trixie sid; do
		check "provider-$suite" provider_against $suite
	done
	check core-refusals core_refusals "${newest[6.12]}" "${newest[6.1]}"
	run_checks
}
