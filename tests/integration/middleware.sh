#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libfabric, UCX and Open MPI.  Each would fall back to shared memory or TCP
# without a word, so the device's counters must account for the data.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

LINK=fabric0
LINK_ADDRESS=192.0.2.1
ITERATIONS=20

# fabric_pingpong DEVICE BYTES OPTION...
fabric_pingpong() {
	counted "$1" send_bytes $((2 * ITERATIONS * $2)) \
		mirrored tcp_listening 47592 127.0.0.1 \
		fi_pingpong -c -I $ITERATIONS -S "$2" "${@:3}"
}

# ucx_test COUNTER BYTES OPTION...
ucx_test() {
	# Debian 13's is built with MPI, and would expect a launcher. Debian 12's lacks the option.
	local alone=(-P 0)

	[[ $KERNEL != 6.1 ]] || alone=()
	counted lo "$1" $((ITERATIONS * $2)) mirrored tcp_listening 13337 127.0.0.1 \
		ucx_perftest "${alone[@]}" -d lo:1 -w 1 -n $ITERATIONS -s "$2" "${@:3}"
}

# UCX chooses the verb for each message.
bytes_carried() {
	echo $(($(counter lo send_bytes) + $(counter lo write_bytes) + $(counter lo read_bytes)))
}

# Each of the 4 ranks gets 256 KiB from the 3 others.
mpi_job() {
	local before carried

	before=$(bytes_carried)
	mpirun --allow-run-as-root --oversubscribe -n 4 \
		--mca pml ucx --mca osc ucx \
		--mca pml_ucx_tls any --mca pml_ucx_devices any \
		-x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=lo:1 \
		mpi_ranks
	carried=$(($(bytes_carried) - before))
	((carried >= 4 * 3 * 256 << 10)) || fail "lo carried only $carried bytes"
}

run_case "ucx_perftest rc_verbs active messages" \
	ucx_test send_bytes 4096 -x rc_verbs -t am_bw -D bcopy
run_case "ucx_perftest rc_verbs put" \
	ucx_test write_bytes 65536 -x rc_verbs -t put_bw -D zcopy
run_case "ucx_perftest ud_verbs active messages" \
	ucx_test recv_bytes 1024 -x ud_verbs -t am_lat -D bcopy
run_case "Open MPI, 4 ranks over UCX" mpi_job

# libfabric offers no connected endpoint on a loopback netdev.  For datagrams
# it finds a device by the start of its name, and so takes lo_cm for lo.
dummy_link $LINK $LINK_ADDRESS
run_case "fi_pingpong dgram" fabric_pingpong $LINK 1024 -p verbs -e dgram -d $LINK-dgram
run_case "fi_pingpong msg" fabric_pingpong $LINK 65536 -p verbs -e msg -d $LINK
run_case "fi_pingpong rdm" fabric_pingpong $LINK 4096 -p "verbs;ofi_rxm" -e rdm -d $LINK
finish
