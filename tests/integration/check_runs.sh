#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "rdma-loopback check" and "status" say about timing and waits.  The selftest "timing"
# has the driver's side.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/tool.sh
. "$LIB/tool.sh"

held_requests_are_named() {
	cd "$SCRATCH"
	ends 1 rdma-loopback check --json report.json -- mistimed trusts-its-post
	expect_shown held-output output
	expect_eq "$(jq -r '.held[] | "\(.opcode) \(.length) \(.wr_id) \(.until)"' report.json)" \
		'rdma_write 64 0x7 poll'
	ends 0 $TOOL check --seed 1 -- mistimed trusts-its-post
	ends 0 $TOOL check -- mistimed trusts-its-post --correct
	refute said held
}

the_second_run_holds_nothing() {
	ends 1 mistimed clears-the-target-late
	ends 1 $TOOL check --runs 5 --json "$SCRATCH/report.json" -- mistimed clears-the-target-late
	said 'run 2 of 5 failed; --seed 1 repeats'
	expect_eq "$(jq -c '[.runs, .seed, .status]' "$SCRATCH/report.json")" '[2,1,1]'
}

a_seed_repeats_a_failure() {
	local seed

	ends 1 $TOOL check --runs 20 -- mistimed polls-the-last-byte
	said 'run [0-9]+ of 20 failed; --seed ([0-9]+) repeats'
	seed=${BASH_REMATCH[1]}
	((seed > 1))
	ends 1 $TOOL check --seed "$seed" -- mistimed polls-the-last-byte
	ends 0 $TOOL check --seed "$seed" --runs 3 -- mistimed polls-the-last-byte --correct
}

what_ends_the_runs() {
	local count="echo >>$SCRATCH/runs"

	ends 0 $TOOL check --allow-unchecked --runs ' 3' --seed 4294967295 -- sh -c "$count"
	ends 66 $TOOL check --runs 3 -- sh -c "$count; reuse_buffer; true"
	ends 0 $TOOL check --allow-unchecked --runs 3 -- \
		sh -c "$count; trap 'exit 0' TERM; kill \$PPID; while sleep 0.1; do :; done"
	expect_eq "$(wc -l <"$SCRATCH/runs")" 5
	ends 2 $TOOL check --runs 0 -- true
	ends 2 $TOOL check --seed -1 -- true
	ends 2 $TOOL run --seed 1x -- true
	said "'1x' is not a seed"
}

# events_are_shown UNACKNOWLEDGED WORDS [--correct]
events_are_shown() {
	local pid

	spawn mistimed forgets-to-acknowledge "${@:3}" >"$SCRATCH/said"
	pid=$!
	wait_for grep -q waiting "$SCRATCH/said"
	ends 0 $TOOL status $pid
	said "events:  the CQ is armed for solicited completions; 3 sent, $2"
	expect_eq "$($TOOL status --json $pid | jq -c 'map(.recv_cq | [.armed, .unacknowledged])')" \
		"[[\"solicited\",$1],[null,0]]"
}

run_case "a failure with no finding names the held requests" held_requests_are_named
run_case "the second run holds nothing" the_second_run_holds_nothing
run_case "a seed repeats a failure" a_seed_repeats_a_failure
run_case "a finding or a signal ends the runs" what_ends_the_runs
run_case "status counts unacknowledged events" events_are_shown 2 '2 not acknowledged'
run_case "status sees acknowledgements" events_are_shown 0 'all acknowledged' --correct
finish
