#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each way to install, from nothing and back to nothing. It starts in a folder
# that holds the packages and a git repository.

CASE_SECONDS=1200
# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/9p.sh
. "$LIB/9p.sh"
# shellcheck source=tests/integration/lib/datagram.sh
. "$LIB/datagram.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=/var/cache/ccache DEBIAN_FRONTEND=noninteractive
GIVEN=$PWD
CLONE=/var/tmp/rdma_loopback
RUNNING=$(uname -r)
UNFIT=99.0.0-1-amd64
# It is set aside, to arrive after the driver as a kernel upgrade does.
SECOND=$(find /lib/modules/ -mindepth 1 -maxdepth 1 ! -name "$RUNNING" -printf %f)

# keep_few_modules RELEASE: depmod reads them all, for minutes under emulation.
keep_few_modules() {
	local wanted=(ib_uverbs ib_umad rdma_ucm configfs nfsd nfsv4 rpcrdma
		9p 9pnet_rdma 9pnet_fd nvme-rdma nvmet-rdma)

	modprobe -S "$1" --show-depends --ignore-install -a "${wanted[@]}" |
		awk '$1 == "insmod" { sub(".*/", "/", $2); print $2 }' >"$SCRATCH/wanted"
	find "/lib/modules/$1/kernel" -type f | grep -vFf "$SCRATCH/wanted" | xargs rm
}

clone() {
	git clone -q "file://$GIVEN/repository.git" $CLONE
	defer rm -rf $CLONE
	cd $CLONE
}

as_user() {
	# The memory lock limit is the kernel's default.
	prlimit --memlock=$((8 << 20)) setpriv --reuid user1 --regid user1 --clear-groups "$@"
}

device_works() {
	local server

	modprobe rdma_loopback
	defer rmmod rdma_loopback
	# rdma-core's udev rules rename some devices.
	udevadm settle
	prints '^ +lo\s' as_user ibv_devices

	spawn as_user ib_write_bw -F -d lo -s 65536 -n 100
	server=$!
	wait_for tcp_listening 18515
	as_user ib_write_bw -F -d lo -s 65536 -n 100 127.0.0.1
	wait $server
	expect_growth lo write_bytes 0 $((65536 * 100))

	head -c 1M /dev/urandom >"$SCRATCH/file"
	nfs_serve /srv/nfs
	nfs_mount rdma 127.0.0.1 /mnt/nfs
	stores read_bytes /mnt/nfs/file /srv/nfs/file
}

# stores COUNTER PATH BACKING: what is written to the path arrives, through the device.
stores() {
	counted "$(localhost_device)" "$1" $((1 << 20)) \
		dd if="$SCRATCH/file" of="$2" bs=1M conv=fsync
	cmp --bytes 1M "$SCRATCH/file" "$3"
}

roce_works() {
	device_works
	expect_eq "$(ibv_devices | awk 'NR > 2 { print $1 }')" lo
	prints '^ok +127\.0\.0\.1 +lo has it, over RoCE' as_user rdma-loopback doctor
	own_qps lo 127.0.0.1
	udaddy_exchanges lo 127.0.0.1
	mckey_delivers lo 127.0.0.1
	p9_serve rdma 127.0.0.1 /srv/9p
	p9_mount rdma 127.0.0.1 /mnt/9p
	stores send_bytes /mnt/9p/file /srv/9p/file
	nvme_serve rdma 127.0.0.1 "$SCRATCH/disk" 16M
	nvme_connect rdma 127.0.0.1
	stores read_bytes "$NVME_DISK" "$SCRATCH/disk"
}

# use_device [FUNCTION]: rdma_cm is loaded anew, from whichever file is installed.
use_device() {
	(
		begin_scope
		defer modprobe -r rdma_ucm rpcrdma 9pnet_rdma nvme-rdma nvmet-rdma rdma_cm
		"${1:-device_works}"
	)
}

second_kernel_gets_the_driver() {
	[[ $SECOND ]] || return 0
	mv "/var/tmp/$SECOND" /lib/modules
	defer mv "/lib/modules/$SECOND" /var/tmp
	/etc/kernel/header_postinst.d/dkms "$SECOND"
	expect_match "$(modinfo -k "$SECOND" -F vermagic rdma_loopback)" "^${SECOND//+/\\+} "
}

nothing_is_left() {
	expect_eq "$(dkms status)" ''
	expect_eq "$(find /etc /usr/{bin,sbin,src,share/doc,lib/modules} /var/lib \
		-name '*rdma?loopback*' -o -name '*9p-relay*')" ''
	refute grep -l rdma_loopback /lib/modules/*/modules.{dep,alias}
	expect_error 'not found' modprobe rdma_loopback
}

# The package is built for the running kernel and the newest, which is this one.
add_kernel_without_rdma() {
	local file kdir=/lib/modules/$UNFIT/build

	for file in .config include/{config/auto.conf,generated/uapi/linux/version.h}; do
		sed /CONFIG_INFINIBAND/d "/lib/modules/$RUNNING/build/$file" |
			install -D /dev/stdin "$kdir/$file"
	done
	cp $kdir/.config /boot/config-$UNFIT
	defer rm -r /lib/modules/$UNFIT /boot/config-$UNFIT
}

# The archive has the source of the running kernel alone.
with_the_core() {
	local stock

	stock=$(modinfo -F filename rdma_cm | xargs sha256sum)
	echo "deb [trusted=yes] copy:$GIVEN/archive ./" >/etc/apt/sources.list
	apt-get update
	apt-get -y -o "DPkg::Path=$PATH" install ./optional/*.deb
	use_device roce_works

	if [[ $SECOND ]]; then
		second_kernel_gets_the_driver &>"$SCRATCH/upgrade"
		cat "$SCRATCH/upgrade"
		grep -q "cannot be fetched" "$SCRATCH/upgrade"
		grep -q "keeps its own rdma_cm.* lo_cm will serve" "$SCRATCH/upgrade"
		expect_match "$(modinfo -k "$SECOND" -F filename rdma_cm)" /kernel/drivers/
	fi

	apt-get -y purge rdma-loopback-core-dkms
	expect_eq "$(modinfo -F filename rdma_cm | xargs sha256sum)" "$stock"
	refute test -e /var/cache/rdma-loopback-core-dkms
}

with_our_provider() {
	local before

	before=$(ls -l /etc/libibverbs.d && cat /etc/libibverbs.d/*)
	apt-get -y install ./provider/*.deb
	use_device our_provider_works
	apt-get -y purge rdma-loopback-provider
	expect_eq "$(ls -l /etc/libibverbs.d && cat /etc/libibverbs.d/*)" "$before"
	expect_eq "$(dpkg-divert --list '*rxe*')" ''
}

our_provider_works() {
	device_works
	prints '^ok +provider .* our own provider' as_user rdma-loopback doctor
	mirrored tcp_listening 18515 127.0.0.1 as_user ib_send_bw -F -d lo -c XRC -n 100
}

from_packages() {
	add_kernel_without_rdma
	# apt would hide ccache from DKMS.
	apt-get -y -o "DPkg::Path=$PATH" install ./*.deb 2>&1 | tee "$SCRATCH/apt"
	grep -q "$UNFIT.* lacks CONFIG_INFINIBAND" "$SCRATCH/apt"
	prints '/man1/rdma-9p-relay\.1' dpkg -L rdma-9p-relay
	prints '^[Uu]sage' rdma-9p-relay --help
	prints '/man1/rdma-loopback\.1' dpkg -L rdma-loopback
	test -s /usr/share/bash-completion/completions/rdma-loopback
	ccache --show-stats
	use_device
	with_our_provider
	with_the_core
	apt-get -y purge rdma-loopback-dkms rdma-loopback rdma-9p-relay
	nothing_is_left
}

from_dkms_add() {
	local version

	clone
	version=$(. scripts/sources.sh && project_version)
	dkms install .
	use_device
	second_kernel_gets_the_driver
	dkms remove "rdma_loopback/$version" --all
	rm -r "/usr/src/rdma_loopback-$version"
	nothing_is_left
}

from_make_install() {
	clone
	make -j "$(nproc)" install
	test -s rdma_loopback.ko
	expect_eq "$(git status --porcelain)" ''
	use_device
	make uninstall
	nothing_is_left
	make clean
	expect_eq "$(git status --porcelain --ignored)" ''
}

for release in "$RUNNING" $SECOND; do
	keep_few_modules "$release"
	# Without it the build makes no BTF, which is as slow.
	rm -f "/lib/modules/$release/build/vmlinux"
done
[[ -z $SECOND ]] || mv "/lib/modules/$SECOND" /var/tmp
rm -f /var/lib/man-db/auto-update
spawn /lib/systemd/systemd-udevd
wait_for test -S /run/udev/control

run_case "the Debian packages, beside a kernel without RDMA" from_packages
run_case "dkms add on a clone" from_dkms_add
run_case "make install on a clone" from_make_install
finish
