#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# qperf and fio's rdma engine, through rdma_cm on 127.0.0.1.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

DEVICE=$(localhost_device)

# qperf_runs TEST COUNTER: qperf times its tests in whole seconds, and only some
# take a count instead.
qperf_runs() {
	counted "$DEVICE" "$2" 10 taskset 1 qperf 127.0.0.1 --use_cm 1 --time 1 "$1"
}

# fio_moves VERB COUNTER
fio_moves() {
	local run=(fio --name=rdma --ioengine=rdma --port=8998 --bs=64k --size=4m)

	counted "$DEVICE" "$2" $((4 << 20)) converse cm_listening 8998 \
		"${run[@]}" --rw=read --iodepth=64 -- \
		"${run[@]}" --rw=write --hostname=127.0.0.1 --verb="$1"
}

# qperf's server names its port before it listens there.  On one CPU with a
# real-time server, the client cannot get in between.
spawn taskset 1 chrt --fifo 1 qperf
wait_for tcp_listening 19765
run_case "qperf rc_bw" qperf_runs rc_bw send_requests
run_case "qperf rc_lat" qperf_runs rc_lat send_requests
run_case "qperf rc_rdma_read_bw" qperf_runs rc_rdma_read_bw read_requests
run_case "qperf rc_rdma_write_bw" qperf_runs rc_rdma_write_bw write_requests
run_case "qperf ver_rc_compare_swap" qperf_runs ver_rc_compare_swap atomic_requests
run_case "qperf ver_rc_fetch_add" qperf_runs ver_rc_fetch_add atomic_requests

for verb in write read send; do
	run_case "fio --verb=$verb" fio_moves $verb ${verb}_bytes
done
finish
