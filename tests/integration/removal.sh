#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A device goes while mounts and programs are using it.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/9p.sh
. "$LIB/9p.sh"
# shellcheck source=tests/integration/lib/io.sh
. "$LIB/io.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"

# keep_reading FILE: until that fails.
keep_reading() {
	while dd if="$1" of=/dev/null bs=256k iflag=direct status=none; do
		touch "$SCRATCH/read.${1##*/}"
	done
}

# reader FILE
reader() {
	spawn keep_reading "$1"
	renice 19 $! >/dev/null
	wait_for test -e "$SCRATCH/read.${1##*/}"
}

# gone DEVICE PID: the device goes, and the command that removes it succeeds.
gone() {
	wait_for not device_exists "$1"
	wait_for not test -e "/proc/$2"
	wait "$2"
}

# nfs_traffic ADDRESS
nfs_traffic() {
	nfs_serve "$SCRATCH/export"
	random_file "$SCRATCH/export/file" "$MIB"
	nfs_mount rdma "$1" "$SCRATCH/nfs" 3 soft,timeo=10,retrans=1
	defer umount --force --lazy --no-canonicalize --internal-only "$SCRATCH/nfs"
	reader "$SCRATCH/nfs/file"
}

# under_traffic DEVICE ADDRESS COMMAND...
under_traffic() {
	local survivor pinger

	[[ ${WITHOUT_NFS-} ]] || nfs_traffic "$2"
	nvme_serve rdma "$2" "$SCRATCH/disk" 1M
	nvme_connect rdma "$2" --queue-size 16

	# The traffic never rests, and would slow every further command to a crawl.
	spawn nice -n 19 rping -s -a "$2" -p 7174 -V
	wait_for cm_listening 7174
	spawn nice -n 19 rping -c -a "$2" -p 7174 -V
	pinger=$!
	spawn nice -n 19 env RDMA_DEVICE="$1" verbs_outlive "$SCRATCH/ready"
	survivor=$!
	wait_for test -e "$SCRATCH/ready"
	reader "$NVME_DISK"
	kill -0 "$pinger"

	spawn "${@:3}"
	gone "$1" $!
	wait "$survivor"
}

unloading() {
	# A device that is open through our provider holds the module.
	unset RDMAV_DRIVERS
	defer modprobe rdma_loopback
	under_traffic lo 127.0.0.1 rmmod rdma_loopback
	refute test -e /sys/module/rdma_loopback
}

# on_a_link COMMAND...
on_a_link() {
	dummy_link lb0 192.0.2.1
	under_traffic lb0 192.0.2.1 "$@"
}

netdev_goes() {
	WITHOUT_NFS=1 on_a_link ip link del lb0
}

netdev_goes_under_nfs() {
	[[ $KERNEL == @(6.1|debug) ]] ||
		skip "without patches/0005, this kernel's NFS client waits for ever once its GID is gone"
	on_a_link ip link del lb0
}

netdev_moves() {
	local survivor

	dummy_link lb0 192.0.2.1
	ip netns add elsewhere
	defer ip netns del elsewhere
	spawn env RDMA_DEVICE=lb0 verbs_outlive "$SCRATCH/ready"
	survivor=$!
	wait_for test -e "$SCRATCH/ready"
	spawn ip link set lb0 netns elsewhere
	gone lb0 $!
	wait "$survivor"
}

# The 9p client gives its connection up only when it is unmounted.
with_9p() {
	local remover

	dummy_link lb0 192.0.2.1
	p9_serve rdma 192.0.2.1 "$SCRATCH/export"
	p9_mount rdma 192.0.2.1 "$SCRATCH/9p"
	spawn rdma link del lb0
	remover=$!
	wait_for omits " lb0: " rdma dev show
	unmount "$SCRATCH/9p"
	gone lb0 "$remover"
}

run_case "rmmod" unloading
run_case "rdma link del" on_a_link rdma link del lb0
run_case "netdev removal" netdev_goes
run_case "netdev removal under an NFS mount" netdev_goes_under_nfs
run_case "the netdev moves to another namespace" netdev_moves
run_case "rdma link del finishes once 9p is unmounted" with_9p
finish
