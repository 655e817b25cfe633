#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# NFS over RDMA, against the kernel's server.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/io.sh
. "$LIB/io.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

readonly MOUNT=$SCRATCH/mount
readonly DATA=$SCRATCH/data
readonly DATA_SIZE=$((3 * MIB + 12345))

# mounted DEVICE ADDRESS VERSION COMMAND...: on a new mount, so nothing is cached.
mounted() {
	DEVICE=$1
	nfs_mount rdma "$2" "$MOUNT" "$3" hard,timeo=20
	defer find "$NFS_EXPORT" -mindepth 1 -delete
	"${@:4}"
}

# The server fetches written data by RDMA READ, and returns data by RDMA WRITE.
# The client reads a file that it has never seen.
copies() {
	counted "$DEVICE" read_bytes $((3 * MIB)) \
		dd if="$DATA" of="$MOUNT/written" bs=1M conv=fsync ${1:+"oflag=$1"}
	cmp "$DATA" "$NFS_EXPORT/written"

	cp "$DATA" "$NFS_EXPORT/unseen"
	counted "$DEVICE" write_bytes $((3 * MIB)) \
		dd if="$MOUNT/unseen" of="$SCRATCH/read" bs=1M ${1:+"iflag=$1"}
	cmp "$DATA" "$SCRATCH/read"
}

# Sizes on both sides of the inline threshold, of a page and of the largest RPC.
odd_sizes() {
	local size file

	# No holes: Linux 6.1's server garbles a read that leaves one, over TCP too.
	head -c $((2 * MIB)) "$DATA" | tac | tee "$SCRATCH/model" >"$NFS_EXPORT/odd"
	for size in 1 1021 4095 4097 65539 $((MIB + 1)); do
		for file in "$MOUNT/odd" "$SCRATCH/model"; do
			dd if="$DATA" of="$file" bs="$size" count=1 seek=$((size + 7)) conv=notrunc \
				oflag="seek_bytes$([[ $file != "$MOUNT"/* ]] || echo ,direct)"
		done
	done
	cmp "$SCRATCH/model" "$NFS_EXPORT/odd"
	counted "$DEVICE" write_bytes $MIB dd if="$MOUNT/odd" of="$SCRATCH/read" bs=70001 iflag=direct
	cmp "$SCRATCH/model" "$SCRATCH/read"
}

# A long listing comes back in a reply chunk, not a write chunk.
long_listing() {
	touch "$NFS_EXPORT"/a_name_that_takes_up_some_room_{1..300}
	counted "$DEVICE" write_bytes 8192 ls "$MOUNT" >"$SCRATCH/listing"
	expect_eq "$(<"$SCRATCH/listing")" "$(ls "$NFS_EXPORT")"
}

parallel_fio() {
	counted "$DEVICE" write_bytes $((4 * MIB)) fio_verify --directory="$MOUNT" --numjobs=4 \
		--size=2m --bsrange=1k-256k --direct=1 --ioengine=libaio --iodepth=8
}

restart_server() {
	nfsd_stop
	nfsd_start
}

# A stock nfsd leaks a connect that reaches it while it stops, and the device could
# then never be removed.  The client reconnects at once, so the port is down meanwhile.
# So are the others, or a stock kernel would give 127.0.0.1 to one of them.
restart_stock_server() {
	local device

	for device in $(printf '%s\n' lb0 lo "$DEVICE" | uniq); do
		configure "devices/$device" port=down
	done
	restart_server
	for device in "$DEVICE" lo lb0; do
		unconfigure "devices/$device"
	done
}

restart_under_io() {
	local restart=restart_stock_server

	if [[ ${KERNEL-} == debug ]]; then
		restart=restart_server
	else
		needs_configfs
	fi
	survives "$DEVICE" "$MOUNT/file" $restart
}

random_file "$DATA" $DATA_SIZE
dummy_link lb0 192.0.2.1
nfs_serve "$SCRATCH/export"

for version in 3 4.2; do
	localhost=("$(localhost_device)" 127.0.0.1 "$version")
	run_case "v$version buffered I/O" mounted "${localhost[@]}" copies
	run_case "v$version direct I/O" mounted "${localhost[@]}" copies direct
	run_case "v$version odd sizes and offsets" mounted "${localhost[@]}" odd_sizes
	run_case "v$version long listing" mounted "${localhost[@]}" long_listing
	run_case "v$version parallel fio" mounted "${localhost[@]}" parallel_fio
	run_case "v$version server restart under I/O" mounted "${localhost[@]}" restart_under_io
done
run_case "v4.2 on ::1" mounted "$(localhost_device)" ::1 4.2 copies
run_case "v4.2 on a link" mounted lb0 192.0.2.1 4.2 copies
run_case "no connection is left behind" wait_for omits "state CONNECT" rdma resource show cm_id
finish
