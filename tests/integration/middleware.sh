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

# Without an SRQ, rxm crashes if it sees the peer's disconnect before its last message: it
# posts that receive again, to the endpoint that it has just freed (libfabric's issue 11828).
reliable_datagrams() {
	FI_OFI_RXM_USE_SRX=1 fabric_pingpong $LINK 4096 -p "verbs;ofi_rxm" -e rdm -d $LINK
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

# by_default COMMAND...: no device is named, and lo must carry the data.
by_default() {
	core_is_patched || skip "needs the patched core"
	"$@"
}

# UCX's own example of a client and a server, which meet through rdma_cm.
ucx_rdmacm() {
	local before

	export UCX_SOCKADDR_TLS_PRIORITY=rdmacm UCX_TLS=rc,ud
	before=$(bytes_carried)
	spawn io_demo -q -d 65536
	wait_for cm_listening 1337
	io_demo -q -d 65536 -i $ITERATIONS 127.0.0.1
	(($(bytes_carried) - before >= ITERATIONS * 65536)) || fail "lo carried too little"
}

perftest_rdmacm() {
	defer rm -f /dev/shm/sem.default
	counted lo write_bytes $((ITERATIONS * 65536)) mirrored cm_listening 18515 127.0.0.1 \
		env "LD_PRELOAD=$(command -v await_listener) ${LD_PRELOAD-}" LISTENER_SEMAPHORE=/default \
		ib_write_bw -F -R -n $ITERATIONS
}

# fabric_beside_rxe older|newer: libfabric picks a device by age, and not by address.
fabric_beside_rxe() {
	if [[ $1 == older ]]; then
		[[ -z ${CHECK-} ]] || skip "a check keeps the module loaded"
		older_adapter rxe0 198.51.100.1
	else
		core_is_patched || skip "on a stock core, libfabric picks lo and cannot bind to it"
		dummy_link rxe0 198.51.100.1 rxe
	fi
	mirrored tcp_listening 47592 198.51.100.1 fi_pingpong -c -I $ITERATIONS -S 4096 -p verbs -e msg
}

run_case "ucx_perftest rc_verbs active messages" \
	ucx_test send_bytes 4096 -x rc_verbs -t am_bw -D bcopy
run_case "ucx_perftest rc_verbs put" \
	ucx_test write_bytes 65536 -x rc_verbs -t put_bw -D zcopy
run_case "ucx_perftest ud_verbs active messages" \
	ucx_test recv_bytes 1024 -x ud_verbs -t am_lat -D bcopy
run_case "Open MPI, 4 ranks over UCX" mpi_job
run_case "fi_pingpong msg by default" by_default fabric_pingpong lo 65536 -p verbs -e msg
run_case "libfabric's rxm by default" by_default counted lo send_bytes 65536 fabric_rxm 127.0.0.1
run_case "UCX with rdmacm by default" by_default ucx_rdmacm
run_case "perftest -R by default" by_default perftest_rdmacm
run_case "fi_pingpong msg still works after loading beside rxe" fabric_beside_rxe older
run_case "fi_pingpong msg works once rxe is added" fabric_beside_rxe newer

# On a stock core, libfabric has no connected endpoint on lo.  For datagrams it
# finds a device by the start of its name, and so takes lo_cm for lo.
dummy_link $LINK $LINK_ADDRESS
run_case "fi_pingpong dgram" fabric_pingpong $LINK 1024 -p verbs -e dgram -d $LINK-dgram
run_case "fi_pingpong msg" fabric_pingpong $LINK 65536 -p verbs -e msg -d $LINK
run_case "fi_pingpong rdm" reliable_datagrams
finish
