#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The example programs of libibverbs and librdmacm.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

LINK=example0
LINK_ADDRESS=192.0.2.1

# pingpong KIND BYTES OPTION...: -c makes the server check a byte in each page,
# but a wrong one only gets a message.
pingpong() {
	counted lo recv_bytes $((2 * 50 * $2)) mirrored tcp_listening 18515 \
		127.0.0.1 "ibv_$1_pingpong" -d lo -g 0 -c -n 50 "${@:3}" \
		>"$SCRATCH/output"
	refute grep "invalid data" "$SCRATCH/output"
}

# rstream_verifies DEVICE ADDRESS
rstream_verifies() {
	local run=(rstream -T verify -T blocking -S 100000 -C 5 -I 2)

	counted "$1" write_bytes $((2 * 2 * 5 * 100000)) \
		converse cm_listening 7471 "${run[@]}" -- "${run[@]}" -s "$2"
}

# rcopy_copies DEVICE ADDRESS
rcopy_copies() {
	local size=3000001

	head -c $size /dev/urandom >"$SCRATCH/original"
	spawn rcopy
	wait_for cm_listening 7427
	counted "$1" write_bytes $size \
		rcopy "$SCRATCH/original" "$2:$SCRATCH/copy"
	cmp "$SCRATCH/original" "$SCRATCH/copy"
}

run_case "ibv_rc_pingpong" pingpong rc 4096
run_case "ibv_rc_pingpong with events" pingpong rc 65536 -s 65536 -e
run_case "ibv_rc_pingpong with ibv_wr_*" pingpong rc 4096 -N
run_case "ibv_uc_pingpong" pingpong uc 4096
run_case "ibv_ud_pingpong" pingpong ud 1024 -s 1024
run_case "ibv_srq_pingpong" pingpong srq 4096

dummy_link $LINK $LINK_ADDRESS
run_case "rstream on 127.0.0.1" rstream_verifies "$(localhost_device)" 127.0.0.1
run_case "rstream on a link" rstream_verifies $LINK $LINK_ADDRESS
run_case "rcopy on 127.0.0.1" rcopy_copies "$(localhost_device)" 127.0.0.1
run_case "rcopy on a link" rcopy_copies $LINK $LINK_ADDRESS
finish
