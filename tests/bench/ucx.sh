# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# UCX's tagged messages over the driver, and over its own transports.

UCX_PORT=18602
declare -A UCX_TRANSPORTS=([loopback]=rc [provider]=rc [tcp]=tcp [memcpy]=sm)

# ucx PEER TEST BYTES COUNT FIELD: print that field of the results.
ucx() {
	local run=(ucx_perftest -P 0 -p "$UCX_PORT" -t "$2" -s "$3" -n "$4" -w $(($4 / 10)) -f -v)

	local -x UCX_TLS=${UCX_TRANSPORTS[$1]} UCX_NET_DEVICES=lo:1
	[[ ${DEVICE[$1]-} == lo ]] || UCX_NET_DEVICES=lo
	as_peer "$1" converse tcp_listening $UCX_PORT taskset -c 1 "${run[@]}" -- \
		to_file "$SCRATCH/ucx" taskset -c 0 "${run[@]}" 127.0.0.1 >/dev/null
	awk -F , -v field="$5" 'END { print $field + 0 }' "$SCRATCH/ucx"
}

# Shared memory stands in the column of memcpy(), as the limit.
measure_ucx() {
	local peer

	for peer in $CONTENDERS memcpy; do
		[[ ${UCX_TRANSPORTS[$peer]-} ]] || continue
		record ucx_rate "$SMALL" "$peer" ucx "$peer" tag_bw "$SMALL" 30000 8
		record ucx_bandwidth "$LARGE" "$peer" ucx "$peer" tag_bw "$LARGE" 500 6
		record ucx_latency "$SMALL" "$peer" ucx "$peer" tag_lat "$SMALL" 5000 4
	done
}
