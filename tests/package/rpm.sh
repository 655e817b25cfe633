#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Builds the RPM packages, lints them, and has rpm install, upgrade and erase the
# driver's with a mock of DKMS. It needs no guest, but /usr/src must be empty and
# its own, and /var/tmp writable.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"
. scripts/sources.sh

VERSION=$(project_version)
readonly VERSION NEXT=$VERSION.1
readonly SOURCE=$SCRATCH/source RPMS=$SCRATCH/rpms NEXT_RPMS=$SCRATCH/next
readonly BUNDLE=/usr/lib/rdma-loopback/bundle

# With a database of its own, and no plugin to hide /tmp from the scriptlets.
rpm() {
	command rpm --dbpath "$SCRATCH/db" --noplugins "$@"
}

# copy_checkout DIR: as a strict umask leaves it.
copy_checkout() {
	mkdir "$1"
	{ dkms_sources && tool_sources && sources CHANGELOG.md COPYING rpm scripts; } | sort -u |
		xargs cp --parents -t "$1"
	chmod -R go= "$1"
}

# Each file has something that rpm would strip, rewrite or depend on.
make_stand_in() {
	mkdir -p "$1/modules"
	echo '1 x86_64' >"$1/format"
	echo 'int main(void) { return 0; }' >"$SCRATCH/main.c"
	gcc -g -o "$1/rdma-loopback" "$SCRATCH/main.c"
	gcc -g -c -o "$1/modules/driver.ko" "$SCRATCH/main.c"
	echo '#!/bin/busybox sh' | install /dev/stdin "$1/init"
}

# build CHECKOUT OUTPUT
build() {
	"$1/scripts/rpm.sh" "$2" --nodeps &>"$SCRATCH/build.log" || fail "$(<"$SCRATCH/build.log")"
}

# package NAME [FOLDER]
package() {
	ls "${2:-$RPMS}/$1"-[0-9]*.rpm
}

# query NAME OPTION...
query() {
	rpm -qp "${@:2}" "$(package "$1")"
}

# names FOLDER
names() {
	rpm -qp --qf '%{NAME}\n' "$1"/* | sort | xargs
}

# files NAME: all but the folders.
files() {
	query "$1" --qf '[%{FILEMODES:perms} %{FILENAMES}\n]' | sed '/^d/d' | sort -k 2
}

unpack() {
	rpm2cpio "$(package "$1")" | cpio --quiet -idD "$SCRATCH"
}

packages() {
	expect_eq "$(names "$RPMS")" \
		'rdma-9p-relay rdma-loopback rdma-loopback-bundle rdma-loopback-dkms'
	expect_eq "$(names "$NEXT_RPMS")" 'rdma-9p-relay rdma-loopback rdma-loopback-dkms'
}

lint() {
	rpmlint --strict --rpmlintrc rpm/rdma-loopback.rpmlintrc rpm/rdma-loopback.spec "$RPMS"/*
}

tool_files() {
	diff <(files rdma-loopback) - <<-EOF
		-rwxr-xr-x /usr/bin/rdma-loopback
		-rwxr-xr-x /usr/lib/rdma-loopback/librdma-loopback.so
		-rw-r--r-- /usr/share/bash-completion/completions/rdma-loopback
		-rw-r--r-- /usr/share/doc/rdma-loopback-$VERSION/CHANGELOG.md
		-rw-r--r-- /usr/share/licenses/rdma-loopback-$VERSION/COPYING
		-rw-r--r-- /usr/share/man/man1/rdma-loopback.1.gz
	EOF
	diff <(files rdma-9p-relay) - <<-EOF
		-rwxr-xr-x /usr/bin/rdma-9p-relay
		-rw-r--r-- /usr/share/man/man1/rdma-9p-relay.1.gz
	EOF
}

# tool_runs NAME
tool_runs() {
	unpack "$1"
	prints "^Usage: $1 " "$SCRATCH/usr/bin/$1" --help
	prints '^librdmacm\.so' query "$1" --requires
}

dkms_tree() {
	local tree=/usr/src/rdma_loopback-$VERSION

	diff <(files rdma-loopback-dkms | cut -d ' ' -f 2) <(dkms_sources | sed "s,^,$tree/," | sort)
	unpack rdma-loopback-dkms
	dkms_sources | xargs sha256sum | (cd "$SCRATCH$tree" && sha256sum --quiet -c)
	prints "^-rwxr-xr-x $tree/scripts/check-kernel.sh" files rdma-loopback-dkms
	expect_eq "$(query rdma-loopback-dkms --qf '%{ARCH}')" noarch
}

bundle_untouched() {
	unpack rdma-loopback-bundle
	diff -r "$SOURCE/build/bundle" "$SCRATCH$BUNDLE"
	prints "^-rwxr-xr-x $BUNDLE/rdma-loopback" files rdma-loopback-bundle
	expect_eq "$(query rdma-loopback-bundle --requires | grep -v ^rpmlib)" \
		"rdma-loopback = $VERSION"
}

versions_differ() {
	copy_checkout "$SCRATCH/source"
	sed -i "s/^Version:.*/Version: $NEXT/" "$SCRATCH/source/rpm/rdma-loopback.spec"
	expect_error 'Bad exit status.*%prep' build "$SCRATCH/source" "$SCRATCH/rpms"
	[[ ! -e $SCRATCH/rpms ]]
}

# The mock keeps a file for each version, which holds its state. As DKMS does,
# it needs the source for every command.
mock_dkms() {
	mkdir "$SCRATCH"/{bin,state}
	install /dev/stdin "$SCRATCH/bin/dkms" <<-EOF
		#!/bin/bash -e
		cd ${SCRATCH@Q}/state
		[[ ! -e ../broken && -e /usr/src/\${2/\//-}/dkms.conf ]]
		case \$1 in
		add) [[ ! -e \${2#*/} ]] && echo added >"\${2#*/}" ;;
		install) [[ ! -e ../no-headers ]] && echo installed >"\${2#*/}" ;;
		remove) [[ \$3 == --all ]] && /bin/rm "\${2#*/}" ;;
		esac
	EOF
	defer rm -rf /usr/src/rdma_loopback-{"$VERSION","$NEXT"}
}

# transact OPTION ARGUMENT: its scriptlets find the mock and nothing else.
transact() {
	rpm --define "_install_script_path $SCRATCH/bin" --nodeps "$@" 2>&1 | tee "$SCRATCH/said"
	refute grep 'scriptlet failed' "$SCRATCH/said"
}

# dkms_has VERSION:STATE
dkms_has() {
	expect_eq "$(cd "$SCRATCH/state" && grep -r .)" "$1"
}

install_driver() {
	transact --install "$(package rdma-loopback-dkms)"
}

erase_driver() {
	transact --erase rdma-loopback-dkms
	expect_eq "$(ls -A /usr/src)" ''
}

installs_and_erases() {
	mock_dkms
	install_driver
	dkms_has "$VERSION:installed"
	erase_driver
	dkms_has ''
}

# replaces OPTION FOLDER VERSION
replaces() {
	mock_dkms
	install_driver
	echo stale >"$SCRATCH/state/$VERSION"
	transact "$1" "$(package rdma-loopback-dkms "$2")"
	dkms_has "$3:installed"
}

# The module must stay added, for the kernels that come later.
without_headers() {
	mock_dkms
	touch "$SCRATCH/no-headers"
	install_driver
	grep 'not built for this kernel.*dkms autoinstall' "$SCRATCH/said"
	dkms_has "$VERSION:added"
}

dkms_fails() {
	mock_dkms
	touch "$SCRATCH/broken"
	install_driver
	erase_driver
}

[[ -w /usr/src && -z $(ls -A /usr/src) ]] || fail "/usr/src must be empty and writable."

copy_checkout "$SOURCE"
sed -i "/^Version:\|^PACKAGE_VERSION=/s/$VERSION/$NEXT/" "$SOURCE"/{dkms.conf,rpm/*.spec}
build "$SOURCE" "$NEXT_RPMS"
cp --parents dkms.conf rpm/*.spec "$SOURCE"
make_stand_in "$SOURCE/build/bundle"
# What an earlier build left must go.
cp -r "$NEXT_RPMS" "$RPMS"
build "$SOURCE" "$RPMS"

run_case "the packages, with and without a bundle" packages
run_case "rpmlint" lint
run_case "the tools' files" tool_files
run_case "rdma-loopback runs" tool_runs rdma-loopback
run_case "rdma-9p-relay runs" tool_runs rdma-9p-relay
run_case "the DKMS tree" dkms_tree
run_case "the bundle is neither changed nor scanned" bundle_untouched
run_case "a version that is not dkms.conf's" versions_differ
run_case "install and erase" installs_and_erases
run_case "upgrade" replaces --upgrade "$NEXT_RPMS" "$NEXT"
run_case "the same version again" replaces --reinstall "$RPMS" "$VERSION"
run_case "no headers" without_headers
run_case "DKMS fails" dkms_fails
finish
