#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# kernels.sh OLD FIT: which kernels make and DKMS accept, and how they refuse
# the others. OLD is Debian's KDIR for Linux 5.10, and FIT that for 6.1. It
# needs no guest, but /usr/src, /lib/modules and /var/lib/dkms must be empty
# and its own.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"
. scripts/sources.sh

VERSION=$(project_version)
MODULE=rdma_loopback

readonly OLD=$1 FIT=$2
readonly RELEASE=5.14.0-test
readonly KDIR=/lib/modules/$RELEASE/build COMMON=/usr/src/common
readonly NUMBERS=include/generated/uapi/linux/version.h VERBS=include/rdma/ib_verbs.h

begin_kernel() {
	mkdir "${KDIR%/*}"
	defer rm -rf "${KDIR%/*}" $COMMON "/var/lib/dkms/$MODULE"
}

# altered [SED-SCRIPT]: FIT, edited, in Debian's layout. Its kbuild compiles
# nothing, and only shows that it was reached.
altered() {
	local file

	begin_kernel
	for file in .config include/config/auto.conf $NUMBERS; do
		sed "${1-}" "$FIT/$file" | install -D /dev/stdin "$KDIR/$file"
	done
	sed "${1-}" "${FIT%-amd64}-common/$VERBS" | install -D /dev/stdin $COMMON/$VERBS
	echo "#define UTS_RELEASE \"$RELEASE\"" >$KDIR/include/generated/utsrelease.h
	echo "include $COMMON/Makefile" >$KDIR/Makefile
	echo "modules: ; touch $SCRATCH/reached" >$COMMON/Makefile
}

# numbered CODE: the script that gives the headers this version.
numbered() {
	echo "s/LINUX_VERSION_CODE .*/LINUX_VERSION_CODE $(($1))/"
}

# What the package's and the kernel's postinst run. DKMS finds no kernel here
# that is the running one, so the first builds for all.
package_arrives() {
	/usr/lib/dkms/common.postinst "$MODULE" "$VERSION"
}

kernel_arrives() {
	/etc/kernel/header_postinst.d/dkms $RELEASE
}

# make_refuses REGEX: it stops with one line of its own, and one of ours that matches.
make_refuses() {
	local output

	output=$(refute make KDIR=$KDIR 2>&1)
	expect_match "$(head -n 1 <<<"$output")" "$1"
	expect_eq "$(wc -l <<<"$output")" 2
}

# passed_over REGEX: DKMS says why, and fails neither postinst.
passed_over() {
	local output

	output=$(package_arrives 2>&1) || fail "$output"
	expect_match "$output" "$1"
	output=$(kernel_arrives 2>&1) || fail "$output"
	expect_match "$output" "$1"
	refute grep -q 'Error!' <<<"$output"
	expect_error BUILD_EXCLUSIVE dkms build "$MODULE/$VERSION" -k $RELEASE
	expect_match "$(dkms status "$MODULE" 2>&1)" "^${MODULE}(/|, )$VERSION: added$"
}

# refused REGEX
refused() {
	make_refuses "$1"
	passed_over "$1"
}

# reaches_kbuild COMMAND...: its status says nothing, since no module comes of it.
reaches_kbuild() {
	"$@" || true
	rm "$SCRATCH/reached"
}

accepted() {
	reaches_kbuild make KDIR=$KDIR
	reaches_kbuild package_arrives
	reaches_kbuild kernel_arrives
}

too_old() {
	begin_kernel
	ln -s "$OLD" $KDIR
	refused 'needs Linux 6\.1 or later.* is for 5\.10 with an old one: install'
}

# refuses REGEX SED-SCRIPT
refuses() {
	altered "$2"
	refused "$1"
}

# accepts SED-SCRIPT
accepts() {
	altered "$1"
	accepted
}

# RHEL has all headers in one folder.
backported() {
	altered "$(numbered 0x050e00)"
	cp -r $COMMON/. $KDIR
	rm -r $COMMON
	accepted
}

# As after "make O=".
backported_with_source_link() {
	altered "$(numbered 0x050e00)"
	cp $COMMON/Makefile $KDIR
	ln -s $COMMON $KDIR/source
	accepted
}

# Missing headers are the user's to install, so DKMS must not pass over them.
no_headers() {
	begin_kernel
	make_refuses 'no kernel headers.*install linux-headers-'
	expect_error 'headers .*cannot be found' dkms install "rdma_loopback/$VERSION" -k $RELEASE
}

# modules_need LINE: what depmod has found for the kernel.
modules_need() {
	altered
	echo "$1" >"${KDIR%/*}/modules.dep"
}

ofed_is_installed() {
	modules_need 'updates/dkms/ib_core.ko.zst: updates/dkms/mlx_compat.ko.zst'
	refused 'MLNX_OFED or DOCA.*rdma-loopback run'
	expect_error 'MLNX_OFED or DOCA' make core KDIR=$KDIR
	MODULE=rdma_loopback_core
	defer rm -rf "/var/lib/dkms/$MODULE"
	passed_over 'MLNX_OFED or DOCA'
}

# ofed_will_be_built NAME: a new kernel, for which DKMS has built nothing yet.
ofed_will_be_built() {
	altered
	defer rm -r "/var/lib/dkms/$1"
	install -D /dev/null "/var/lib/dkms/$1/25.10/source/dkms.conf"
	make_refuses 'MLNX_OFED or DOCA'
}

# NVIDIA's Ethernet driver alone has mlx_compat too.
only_ethernet_is_replaced() {
	modules_need 'updates/dkms/mlx5_core.ko: kernel/ib_core.ko updates/dkms/mlx_compat.ko'
	accepted
}

uninstall_under_ofed() {
	local module=$SCRATCH/lib/modules/$RELEASE/updates/rdma_loopback.ko

	modules_need 'extra/mlnx-ofa_kernel/ib_core.ko: extra/mlnx-ofa_kernel/compat/mlx_compat.ko'
	make_refuses 'MLNX_OFED or DOCA'
	install -D /dev/null "$module"
	make uninstall KDIR=$KDIR DESTDIR="$SCRATCH"
	refute test -e "$module"
}

core_without_source() {
	MODULE=rdma_loopback_core
	altered
	passed_over 'not from a Debian package.*keeps its own rdma_cm'
}

mkdir /usr/src/rdma_loopback{,_core}-"$VERSION"
dkms_sources | xargs cp --parents -t "/usr/src/rdma_loopback-$VERSION"
core_sources | xargs cp --parents -t "/usr/src/rdma_loopback_core-$VERSION"
cp stock/rdma_cm/dkms.conf "/usr/src/rdma_loopback_core-$VERSION"

run_case "no headers" no_headers
run_case "Debian's 5.10" too_old
run_case "5.15" refuses 'is for 5\.15 with an old one: install' "$(numbered 0x050f00); /IBK_/d"
run_case "4.18 with backports" refuses 'is for 4\.18: install' "$(numbered 0x041200)"
run_case "32 bits" refuses 'needs a 64-bit kernel.*: install' /CONFIG_64BIT=/d
for option in INFINIBAND INFINIBAND_USER_ACCESS INFINIBAND_ADDR_TRANS CONFIGFS_FS; do
	run_case "no $option" refuses "lacks CONFIG_$option, .*: install" "/CONFIG_$option=/d"
done
run_case "6.1" accepts ''
run_case "a later kernel that renames things" accepts "$(numbered 0x090000); /IBK_/d"
run_case "5.14 with backports" backported
run_case "5.14 with backports, in Debian's layout" accepts "$(numbered 0x050e00)"
run_case "5.14 with backports, built apart from its source" backported_with_source_link
run_case "MLNX_OFED has replaced the RDMA core" ofed_is_installed
for name in mlnx-ofed-kernel mlnx-ofa_kernel; do
	run_case "DKMS is to build $name" ofed_will_be_built $name
done
run_case "MLNX_EN has left the RDMA core alone" only_ethernet_is_replaced
run_case "make uninstall, after MLNX_OFED has come" uninstall_under_ofed
run_case "the patched core, for a kernel whose source cannot be had" core_without_source
finish
