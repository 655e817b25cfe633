# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bandwidth, rate and latency: perftest for RDMA, and qperf for TCP.

SMALL=64
LARGE=1048576
HUGE=16777216
# In this order, the driver's last WRITEs are close to the measures after them.
SIZES="8192 $SMALL $LARGE"
PERFTEST_PORT=18600
QPERF_PORT=18599
# The driver without its optional parts, which "make bench" builds.
CORE_MODULE=/usr/local/lib/guest/core.ko
declare -A DEVICE=([loopback]=lo [provider]=lo [rxe]=bench_rxe [siw]=bench_siw)
declare -A ADDRESS=([loopback]=127.0.0.1 [provider]=127.0.0.1 [tcp]=127.0.0.1
		    [rxe]=198.18.1.1 [siw]=198.18.2.1)
declare -A write_taken_in

start_peer() {
	case $1 in
	rxe)
		dummy_link "${DEVICE[rxe]}" "${ADDRESS[rxe]}" rxe
		;;
	siw)
		# An iWARP device has no GID for dummy_link to wait for.
		dummy_netdev "${DEVICE[siw]}" "${ADDRESS[siw]}"
		rdma link add "${DEVICE[siw]}" type siw netdev "${DEVICE[siw]}"
		defer remove_link "${DEVICE[siw]}"
		;;
	esac
}

# as_peer PEER COMMAND...: with that peer's provider.
as_peer() {
	[[ $1 != provider ]] || local -x RDMAV_DRIVERS=$OUR_PROVIDER
	"${@:2}"
}

# perftest PROGRAM PEER CPU OPTION...: print the client's line of results.  The
# client runs on CPU 0 or 1, and the server on the other.
perftest() {
	local port=$((PERFTEST_PORT + $3)) listening=tcp_listening
	local run=("$1" -d "${DEVICE[$2]}" -p "$port" -F "${@:4}")

	# iWARP connects only through rdma_cm.
	[[ $2 != siw ]] || listening=cm_listening run+=(-R)
	as_peer "$2" converse $listening $port \
		taskset -c $((1 - $3)) "${run[@]}" -- \
		to_file "$SCRATCH/client$3" \
		taskset -c "$3" "${run[@]}" "${ADDRESS[$2]}" >/dev/null
	grep -A1 '#bytes' "$SCRATCH/client$3" | tail -n 1
}

# perftest's rate has more digits than its bandwidth.
as_bandwidth() {
	awk '{ printf "%f\n", $1 * $5 * 1e6 / 2^20 }'
}

# tcp TEST BYTES: print bytes per second, or nanoseconds.
tcp() {
	spawn qperf --listen_port $QPERF_PORT >/dev/null
	# qperf counts CPUs from 1.  The client waits for the server by itself.
	qperf 127.0.0.1 --listen_port $QPERF_PORT --loc_cpu_affinity 1 \
		--rem_cpu_affinity 2 --time 1 --msg_size "$2" --unify_units \
		--precision 6 "$1" | awk '/=/ { gsub(",", ""); print $3 }'
}

# bandwidth VERB PEER BYTES [CPU SECONDS OPTION...]: print MiB/s.
bandwidth() {
	local depth=128 result

	if [[ $2 == tcp ]]; then
		result=$(tcp tcp_bw "$3")
		calc "$result / 2^20"
		return
	fi
	# perftest counts a message when it polls, which it does with a full
	# queue.  A deep queue of large messages would leave many uncounted.
	(($3 < 65536)) || depth=16
	perftest "ib_$1_bw" "$2" "${4:-0}" -s "$3" -t $depth -D "${5:-1}" "${@:6}" | as_bandwidth
}

# latency PEER BYTES [OPTION...]: print half a round trip in microseconds.
latency() {
	local result

	if [[ $1 == tcp ]]; then
		result=$(tcp tcp_lat "$2")
		calc "$result / 1000"
		return
	fi
	perftest ib_send_lat "$1" 0 -s "$2" -n $((20 + (2 << 20) / ($2 + 2048))) "${@:3}" |
		awk '{ print $5 }'
}

# record_write PEER BYTES: once in a round.  Other measures compare with it.
# shellcheck disable=SC2154 # run.sh counts the rounds
record_write() {
	[[ ${write_taken_in[$1 $2]:-} != "$round" ]] || return 0
	write_taken_in[$1 $2]=$round
	record write "$2" "$1" bandwidth write "$1" "$2"
}

measure_latency() {
	local size peer

	for size in $SIZES; do
		for peer in $CONTENDERS; do
			record latency "$size" "$peer" latency "$peer" "$size"
		done
	done
}

# A bare wake-up stands in the column of memcpy(), as the limit.
measure_events() {
	local peer

	for peer in ${CONTENDERS//tcp/}; do
		record event_latency $SMALL "$peer" latency "$peer" $SMALL -e
	done
	record event_latency $SMALL memcpy bench_wakeup
}

measure_write() {
	local size peer

	for size in $SIZES; do
		for peer in $PEERS; do
			record_write "$peer" "$size"
		done
		record write "$size" memcpy taskset -c 0 bench_memcpy "$size"
		record_write loopback "$size"
	done
}

measure_verbs() {
	record_write loopback $LARGE
	record read $LARGE loopback bandwidth read loopback $LARGE
	record send $LARGE loopback bandwidth send loopback $LARGE
}

measure_paging() {
	record_write loopback $LARGE
	record paging $LARGE loopback bandwidth write loopback $LARGE 0 1 --odp
}

# The figure of the next whole second. To poll for it would keep a CPU from idling.
next_figure() {
	local seen=0 size figure

	while read -r -t 0 -u "$FIGURES"; do
		read -r -u "$FIGURES" || return
	done
	while ((seen < 2)); do
		read -r -t 60 -u "$FIGURES" size _ _ figure _
		[[ $size != "$HUGE" ]] || ((++seen))
	done
	echo "$figure"
}

with_other_cpus_busy() {
	local cpu

	for ((cpu = 1; cpu < $(nproc); cpu++)); do
		spawn taskset -c $cpu sh -c 'while :; do :; done'
	done
	"$@"
}

# An emulated copy's speed depends on where its pages lie, so all three use the same.
# The server sleeps throughout, and can share the client's CPU.
measure_split() (
	local run=(taskset -c 0 stdbuf -oL ib_write_bw -d lo -p "$PERFTEST_PORT" -F -s "$HUGE"
		-t 2 -Q 1 --run_infinitely -D 1)

	begin_scope
	spawn "${run[@]}" &>/dev/null
	wait_for tcp_listening $PERFTEST_PORT
	mkfifo "$SCRATCH/figures"
	defer rm "$SCRATCH/figures"
	exec {FIGURES}<>"$SCRATCH/figures"
	spawn "${run[@]}" 127.0.0.1 >&"$FIGURES"
	# The first seconds are slow, which would count against whatever came first.
	for _ in 1 2 3; do
		next_figure >/dev/null
	done
	record split $HUGE loopback next_figure
	record busy_cpus $HUGE loopback with_other_cpus_busy next_figure
	record one_cpu $HUGE loopback with_other_cpus_offline next_figure
)

# pair_on CPU: only the middle second of three counts, when both pairs run.
pair_on() {
	bandwidth write loopback $SMALL "$1" 3 -f 1
}

two_pairs() {
	side_by_side pair_on "0 1" | awk '{ sum += $1 } END { printf "%f\n", sum }'
}

measure_pairs() {
	record_write loopback $SMALL
	record pairs $SMALL loopback two_pairs
}

# A count, because an emulated second is long when it counts instructions.
small_writes() {
	perftest ib_write_bw loopback 0 -s $SMALL -n 200000 | as_bandwidth
}

measure_debug() {
	rmmod rdma_loopback
	insmod "$CORE_MODULE"
	record core $SMALL loopback small_writes
	rmmod rdma_loopback
	modprobe rdma_loopback
	record debug $SMALL loopback small_writes
}
