#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The examples of Documentation/debugging.rst, read from that page.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"

start_server() {
	spawn_example debug-server
	wait_for tcp_listening 18515
}

log_says_why() {
	example debug-on
	defer example debug-off
	start_server
	refute example debug-client &>"$SCRATCH/output"
	expect_shown debug-client-output "$SCRATCH/output"
	example debug-log >"$SCRATCH/output"
	expect_shown debug-log-output "$SCRATCH/output"
}

trace_shows_both_ends() {
	cd "$SCRATCH"
	start_server
	example debug-trace >output
	expect_shown debug-trace-output output
}

resources_are_listed() {
	start_server
	example debug-resources >"$SCRATCH/output"
	expect_shown debug-resources-output "$SCRATCH/output"
}

# Prints the counters as "rdma statistic" does.
sysfs_counters() {
	local name

	for name in {send,write,read,atomic,recv}_{requests,bytes} other_requests rnr_waits \
		retries drops errors page_faults helped_chunks; do
		echo -n "$name $(counter lo "$name") "
	done
}

counters_agree() {
	local before output

	before=$(counter lo write_bytes)
	reuse_buffer --wait
	output=$(example debug-counters | xargs)
	expect_eq "$output" "link lo/1 $(sysfs_counters)$((before + 32))"
}

# The page and the driver's sources must list the same numbers and names.
every_code_is_listed() {
	local listed defined

	listed=$(sed -nE 's/^([0-9]+) +\W+([a-z_]+).*/\1 \2/p' "$MANUAL/debugging.rst")
	defined=$(sed -nE 's/^\tLB_CAUSE_([A-Z_]+)\t+= ([0-9]+),/\2 \L\1/p' \
		"$MANUAL/../driver/trace/cause.h")
	expect_match "$defined" key_unknown
	expect_eq "$listed" "$defined"
}

run_case "the log says why" log_says_why
run_case "the trace shows both ends" trace_shows_both_ends
run_case "rdma resource lists a program's objects" resources_are_listed
run_case "rdma statistic and sysfs agree" counters_agree
run_case "the manual lists every code" every_code_is_listed
finish
