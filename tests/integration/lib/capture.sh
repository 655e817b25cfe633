# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2119,SC2120 # the arguments are optional
#
# Captures by $TOOL, as tshark understands them.

start_capture() {
	spawn "$TOOL" capture -w "$SCRATCH/pcap" "$@" 2>"$SCRATCH/said"
	capture=$!
	defer stop $capture TERM
	wait_for grep -q capturing "$SCRATCH/said"
}

# stop_capture [LOST]: a regular expression for the number of events.
stop_capture() {
	kill "$capture" 2>/dev/null || true
	wait "$capture"
	expect_match "$(<"$SCRATCH/said")" " packets written, ${1:-0} events lost"
	refute compgen -G '/sys/kernel/tracing/instances/rdma-loopback-*'
}

# dissect FIELD...: a line for each packet, of its summary and these. tshark is slow
# to start, so each case asks once.
dissect() {
	stop_capture
	tshark -2 -n -r "$SCRATCH/pcap" -o ip.check_checksum:TRUE -T fields -e _ws.col.Protocol \
		-e _ws.col.Info -e _ws.malformed -e ip.checksum.status "${@/#/-e}" >"$SCRATCH/packets"
	cut -c 1-200 "$SCRATCH/packets" | sed -n 1,150p
	refute grep -P '^[^\t]*\t[^\t]*\t([^\t]|\t0)' "$SCRATCH/packets"
}

# shown COUNT REGEX
shown() {
	expect_eq "$(grep -cP -- "$2" "$SCRATCH/packets") of $2" "$1 of $2"
}
