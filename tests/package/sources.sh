#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which source of the kernel "make bundle" and "make test" fetch, from a mock of Debian's
# archive, and which "make core" does, from one of Ubuntu's too. It needs no guest.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

readonly NAME=linux-source-6.12 ARCHIVE=$SCRATCH/archive FLAT=$SCRATCH/flat
readonly CORE=drivers/infiniband/core KDIR=$SCRATCH/headers UBUNTU='UTS_UBUNTU_RELEASE_ABI 45'

# describe PACKAGE VERSION
describe() {
	printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' \
		'Maintainer: test <test@localhost>' 'Description: mock'
}

# installed FILE PACKAGE VERSION: write dpkg's status.
installed() {
	{ describe "${@:2}" && echo 'Status: install ok installed'; } | install -D /dev/stdin "$1"
}

# publish VERSION: its Makefile holds the version.
publish() {
	local tree=$SCRATCH/$1

	mkdir -p "$tree"/{package/{DEBIAN,usr/src},$NAME/drivers/infiniband}
	echo "$1" >"$tree/$NAME/Makefile"
	tar -c -J -f "$tree/package/usr/src/$NAME.tar.xz" -C "$tree" $NAME
	describe $NAME "$1" >"$tree/package/DEBIAN/control"
	dpkg-deb --build "$tree/package" "$ARCHIVE" >/dev/null
}

# fetched FUNCTION ARGUMENT...: the version in the folder that the function prints. The
# host has a newer source installed, and apt's settings for another release.
fetched() {
	installed "$SCRATCH/status" $NAME 6.12.3-1
	cat >"$SCRATCH/apt.conf" <<-END
		Dir::State::status "$SCRATCH/status";
		APT::Default-Release "bookworm";
		Acquire::AllowInsecureRepositories true;
		APT::Get::AllowUnauthenticated true;
	END
	# shellcheck disable=SC2016 # for that shell
	APT_CONFIG=$SCRATCH/apt.conf XDG_CACHE_HOME=$SCRATCH MIRROR=copy:$ARCHIVE \
		bash -c '. tests/guest/host.sh; folder=$("$@"); cat "$folder/Makefile"' - "$@"
}

# source_for VERSION: of a root that has this kernel.
source_for() {
	installed "$SCRATCH/root/var/lib/dpkg/status" linux-headers-6.12.0-amd64 "$1"
	fetched kernel_source "$SCRATCH/root" 6.12.0-amd64
}

newest_offered() {
	expect_eq "$(fetched linux_source 6.12)" 6.12.2-1
}

that_of_the_root() {
	expect_eq "$(source_for 6.12.1-1)" 6.12.1-1
}

# kernel_tree DIR MARK: the mark shows which source "make core" took.
kernel_tree() {
	mkdir -p "$1/$CORE"
	printf '%s\n' 'VERSION = 6' 'PATCHLEVEL = 8' 'SUBLEVEL = 12' >"$1/Makefile"
	echo "$2" | tee "$1/$CORE/cma_priv.h" >"$1/$CORE/cma.c"
}

# publish_tarball PACKAGE VERSION FILE: a linux-source, with that file in /usr/src.
publish_tarball() {
	local tree=$SCRATCH/$1

	kernel_tree "$tree/$1" "$1"
	mkdir -p "$tree"/package/{DEBIAN,"usr/src/$(dirname "$3")"}
	tar -c -a -f "$tree/package/usr/src/$3" -C "$tree" "$1"
	describe "$1" "$2" >"$tree/package/DEBIAN/control"
	dpkg-deb --build "$tree/package" "$FLAT" >/dev/null
}

# publish_source PACKAGE VERSION BINARY: Ubuntu's changes are a diff beside Linus's archive.
publish_source() (
	tree=$1-${2%-*}

	cd "$FLAT"
	kernel_tree "$tree" upstream
	tar -c -z -f "$1_${2%-*}.orig.tar.gz" "$tree"
	kernel_tree "$tree" "$1"
	mkdir "$tree/debian"
	printf '%s\n' "Source: $1" 'Maintainer: test <test@localhost>' '' "Package: $3" \
		'Architecture: all' >"$tree/debian/control"
	printf '%s\n' "$1 ($2) noble; urgency=low" '' '  * Mock.' '' \
		" -- test <test@localhost>  $(date -R)" >"$tree/debian/changelog"
	dpkg-source -q --format=1.0 -b "$tree" >/dev/null
	rm -r "$tree"
)

# headers_of SOURCE VERSION [DEFINE]: dpkg has them installed, for Linux 6.8.12.
headers_of() {
	mkdir -p "$KDIR"/include/{config,generated/uapi/linux} "$SCRATCH/dpkg/info"
	touch "$KDIR/Makefile"
	printf 'CONFIG_%s\n' 64BIT=y INFINIBAND{,_USER_ACCESS,_ADDR_TRANS}=m CONFIGFS_FS=m \
		>"$KDIR/include/config/auto.conf"
	printf '#define LINUX_VERSION_%s\n' "CODE $((0x06080c))" 'MAJOR 6' 'PATCHLEVEL 8' 'SUBLEVEL 12' \
		>"$KDIR/include/generated/uapi/linux/version.h"
	printf '#define %s\n' 'UTS_RELEASE "mock"' "${@:3}" >"$KDIR/include/generated/utsrelease.h"
	echo "$KDIR/Makefile" >"$SCRATCH/dpkg/info/headers.list"
	installed "$SCRATCH/dpkg/status" headers "$2"
	echo "Source: $1" >>"$SCRATCH/dpkg/status"
}

# core_source: as DKMS runs it, on a machine whose apt has no entry for sources.
core_source() {
	rm -rf "$SCRATCH/tree"
	mkdir -p "$SCRATCH"/{tree,apt/{lists/partial,parts}}
	printf '%s\n' 'Types: deb' "URIs: copy:$FLAT" 'Suites: ./' 'Trusted: yes' \
		>"$SCRATCH/apt/parts/mock.sources"
	cat >"$SCRATCH/apt/conf" <<-END
		Dir::Etc::SourceList "/dev/null";
		Dir::Etc::SourceParts "$SCRATCH/apt/parts";
		Dir::State::Lists "$SCRATCH/apt/lists";
		Dir::State::status "$SCRATCH/dpkg/status";
		Dir::Cache "$SCRATCH/apt";
		APT::Sandbox::User "root";
	END
	export APT_CONFIG=$SCRATCH/apt/conf DPKG_ADMINDIR=$SCRATCH/dpkg SOURCES=$SCRATCH/sources
	apt-get -qq update
	scripts/core-source.sh "$KDIR" '' "$SCRATCH/tree"
}

# core_takes MARK SOURCE VERSION [DEFINE]: no patch applies to a mock, so it ends there.
core_takes() {
	headers_of "${@:2}"
	expect_error 'does not apply to the cma.c of Linux 6\.8\.12' core_source
	expect_eq "$(<"$SCRATCH/tree/$CORE/cma.c")" "$1"
}

clouds_share_a_version() {
	core_takes linux-azure linux-azure 6.8.0-1015.17 "$UBUNTU"
	core_takes linux-gcp linux-gcp 6.8.0-1015.17 "$UBUNTU"
}

# core_lacks SOURCE VERSION PACKAGE: that upload has left the archive.
core_lacks() {
	headers_of "$1" "$2" "$UBUNTU"
	expect_error "$3 $2, cannot be fetched.*KSRC" core_source
	refute compgen -G "$SCRATCH/sources/fetch.*"
}

mkdir -p "$FLAT"
publish_tarball linux-source-6.8 6.8.12-1 linux-source-6.8.tar.xz
publish_tarball linux-source-6.8.0 6.8.0-45.45 linux-source-6.8.0/linux-source-6.8.0.tar.bz2
publish_source linux-hwe-6.8 6.8.0-45.45~22.04.1 headers
publish_source linux-azure 6.8.0-1015.17 headers
publish_source linux-gcp 6.8.0-1015.17 headers
# Its binary package has the name of the kernel's source package.
publish_source linux-meta-azure 6.8.0-1015.17 linux-azure
(cd "$FLAT" && dpkg-scanpackages . >Packages && dpkg-scansources . >Sources) 2>/dev/null

mkdir -p "$ARCHIVE/dists/trixie/main/binary-amd64"
publish 6.12.1-1
publish 6.12.2-1
(cd "$ARCHIVE" && dpkg-scanpackages --multiversion . >dists/trixie/main/binary-amd64/Packages)

run_case "the host's own packages play no part" newest_offered
run_case "a root gets the source of its own kernel" that_of_the_root
run_case "a source that is gone names the cure" expect_error 'Delete .* to move' source_for 6.12.0-1
run_case "the patched core on Debian" core_takes linux-source-6.8 linux 6.8.12-1
run_case "on Ubuntu" core_takes linux-source-6.8.0 linux 6.8.0-45.45 "$UBUNTU"
run_case "on its HWE kernel" core_takes linux-hwe-6.8 linux-hwe-6.8 6.8.0-45.45~22.04.1 "$UBUNTU"
run_case "on two cloud kernels of one version" clouds_share_a_version
run_case "on a kernel that Ubuntu has replaced" core_lacks linux 6.8.0-44.44 linux-source-6.8.0
run_case "on such a cloud kernel" core_lacks linux-azure 6.8.0-1014.16 linux-azure
finish
