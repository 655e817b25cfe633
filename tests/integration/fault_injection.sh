#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The examples of Documentation/fault-injection.rst, read from that page, and
# NVMe-oF and NFS under further faults.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/io.sh
. "$LIB/io.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"

# shows NAME FOLDER: the example, which makes that folder in configfs, prints
# what the manual says.
shows() {
	defer unconfigure "$2"
	cd "$SCRATCH"
	example "$1" &>output || fail "$(<output)"
	expect_shown "$1-output" output
	refute test -d "$CONFIG/$2"
}

first_rule() {
	defer unconfigure rules/demo
	example fault-rule
	spawn_example fault-server
	wait_for tcp_listening 18515
	refute example fault-client &>"$SCRATCH/output"
	expect_shown fault-client-output "$SCRATCH/output"
	expect_eq "$(example fault-hits)" $'100\n1'
}

deferred_mode() {
	defer unconfigure devices/lo
	example fault-reuse &>"$SCRATCH/output"
	example fault-defer
	refute example fault-reuse &>>"$SCRATCH/output"
	expect_shown fault-reuse-output "$SCRATCH/output"
	reuse_buffer --wait
}

small_device() {
	defer remove_netdev small0
	defer unconfigure devices/small
	example fault-limits >"$SCRATCH/output"
	expect_shown fault-limits-output "$SCRATCH/output"
	example fault-limits-undo
	refute device_exists small
}

# inject FILE=VALUE...: on the kernel's next request that matches.
inject() {
	configure rules/once pid=0 nth=1 "$@" enable=1
	wait_for has_fired once
	unconfigure rules/once
	io_progress "$DEVICE"
}

# The first two cost the connection, and the others only time.
several_faults() {
	inject opcode=reg_mr status=mw_bind_err
	inject opcode=rdma_write action=break
	inject opcode=send action=delay delay_us=300000
	configure "devices/$DEVICE" defer_us=200
	io_progress "$DEVICE"
}

last_reconnection() {
	dmesg | sed -n '/nvme.*Successfully reconnected/p' | tail -n 1
}

nvme_example() {
	local before

	before=$(last_reconnection)
	nvme_serve rdma 127.0.0.1 "$SCRATCH/backing" 16M
	nvme_connect rdma 127.0.0.1
	DISK=$NVME_DISK shows fault-nvme rules/nvme
	cmp --bytes $((4 * MIB)) data backing
	refute test "$(last_reconnection)" = "$before"
}

nvme_under_io() {
	nvme_serve rdma 127.0.0.1 "$SCRATCH/backing" 16M
	nvme_connect rdma 127.0.0.1
	survives "$DEVICE" "$NVME_DISK" several_faults
}

nfs_example() {
	nfs_mount rdma 127.0.0.1 "$SCRATCH/mount"
	MOUNT=$SCRATCH/mount shows fault-nfs rules/nfs
	cmp data "$NFS_EXPORT/copy"
}

a_mount_is_spared() {
	configure rules/requests action=delay delay_us=1 enable=1
	configure rules/creations action=fail_qp nth=1000 enable=1
	nfs_mount rdma 127.0.0.1 "$SCRATCH/mount"
	head -c 1M /dev/urandom | dd of="$SCRATCH/mount/spared" conv=fsync status=none
	expect_eq "$(cat "$CONFIG"/rules/{requests,creations}/matches | xargs)" "0 0"
}

nfs_under_io() {
	nfs_mount rdma 127.0.0.1 "$SCRATCH/mount" 3 hard,timeo=20
	survives "$DEVICE" "$SCRATCH/mount/file" several_faults
}

DEVICE=$(localhost_device)
run_case "a first rule" first_rule
run_case "deferred mode catches a reused buffer" deferred_mode
run_case "a device with lower limits" small_device
run_case "NVMe-oF example" nvme_example
run_case "NVMe-oF under I/O" nvme_under_io
nfs_serve "$SCRATCH/export"
run_case "NFS example" nfs_example
run_case "a rule for programs spares a mount" a_mount_is_spared
run_case "NFS under I/O" nfs_under_io
finish
