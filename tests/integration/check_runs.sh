#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "rdma-loopback check" and "status" say about timing and waits, and the files that a
# check reads and writes.  The selftest "timing" has the driver's side.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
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

# hangs NAME COMMAND...: a check of it tells of a hang, in $SCRATCH/NAME.said.
hangs() {
	spawn $TOOL check -- "${@:2}" 2>"$SCRATCH/$1.said"
	defer stop $! TERM
	wait_for grep -q '^hang: ' "$SCRATCH/$1.said"
}

# goes_on NAME COMMAND...: it succeeds under a check, which tells of no hang.
goes_on() {
	$TOOL check -- "${@:2}" 2>"$SCRATCH/$1.said"
	refute grep hang "$SCRATCH/$1.said"
}

# Each takes some seconds, in which it mostly waits.
long_wait() {
	local pingpong=(ibv_rc_pingpong -d lo -g 0 -e -n 1)

	case $1 in
	polling)
		hangs "$1" mistimed forgets-its-receive
		expect_shown hang-output "$SCRATCH/$1.said"
		prints 'receives at .*mistimed.c:[0-9]+' cat "$SCRATCH/$1.said"
		;;
	sleeping)
		hangs "$1" mistimed waits-for-a-lost-peer
		prints 'sleeps for an event of a CQ' cat "$SCRATCH/$1.said"
		omits arm-race cat "$SCRATCH/$1.said"
		;;
	race)
		hangs "$1" mistimed arms-late
		prints 'arm-race: CQ [0-9]+ of pid [0-9]+ has 1 completion from before' \
			cat "$SCRATCH/$1.said"
		;;
	pair)
		# timeout passes a signal on to all of them.
		hangs "$1" timeout 300 bash -c "${pingpong[*]} -r 0 &
			until ${pingpong[*]} 127.0.0.1; do sleep 0.2; done"
		expect_eq "$(grep -c 'ibv_rc_pingpong) sleeps for an event' "$SCRATCH/$1.said")" 2
		;;
	in-time) goes_on "$1" mistimed arms-late --correct ;;
	late) goes_on "$1" mistimed forgets-its-receive --correct ;;
	retrying) goes_on "$1" mistimed waits-for-a-lost-peer --correct ;;
	outsider)
		spawn "${pingpong[@]}" -p 18516 -r 0
		wait_for tcp_listening 18516
		goes_on "$1" bash -c "timeout 9 ${pingpong[*]} -p 18516 127.0.0.1; ((\$? == 124))"
		;;
	esac
}

# suppresses STATUS RULES: the status of a check of reuse_buffer, with a file of those.
suppresses() {
	printf '%b' "$2" >"$SCRATCH/the rules"
	ends "$1" $TOOL check --suppress "$SCRATCH/the rules" -- sh -c 'reuse_buffer; test $? = 1'
}

rules_name_places() {
	suppresses 0 '\xef\xbb\xbf# Ours\r\n\r\nleak\r  Buffer_Changed : post # not yet mended\r\n'
	suppresses 0 '*:integration/reuse_*.c'
	suppresses 0 'stale-mr, buffer-changed:reuse_buffer\n'
	suppresses 66 'buffer-changed:pos\nbuffer-changed:ost\nstale-mr:post\n*:libucp\n'
	ends 0 $TOOL check --suppress <(block suppress-file) -- ibv_devinfo
}

wrong_rules() {
	suppresses 2 'leak\r\nbuffer-changed post\n'
	said "the rules:2: no finding is named 'post'"
	suppresses 2 'leak:\n'
	suppresses 2 '*\n'
	suppresses 2 '\xff\xfel\0e\0'
	said 'save it as UTF-8'
	ends 2 $TOOL check --suppress "$SCRATCH" -- true
	ends 2 $TOOL check --suppress /dev/zero -- true
	ends 2 $TOOL check --suppress <(yes leak:some_function | head -n 9000) -- true
	said 'at most 100 KiB'
}

sarif() {
	local log=$SCRATCH/check.sarif source=tests/integration/reuse_buffer.c line
	local found='.runs[0].results | map(select(.level == "error"))'

	cd "$MANUAL/.."
	ends 66 $TOOL check --sarif "$log" -- sh -c 'reuse_buffer; reuse_buffer'
	expect_eq "$(jq -c "$found | map([.ruleId, .locations[0].physicalLocation.artifactLocation.uri])" \
		"$log")" "[[\"buffer-changed\",\"$source\"]]"
	line=$(jq "$found | .[0].codeFlows[0].threadFlows[0].locations[].location |
		select(.message.text == \"posted by post\").physicalLocation.region.startLine" "$log")
	expect_match "$(sed -n "${line}p" $source)" ibv_post_send
	jq -e '.runs[0] | (.results | map(.ruleId)) - (.tool.driver.rules | map(.id)) == []' "$log"

	# With no stack, a result still needs a location.
	cp "$(command -v reuse_buffer)" "$SCRATCH/a b%"
	ends 66 $TOOL check --sarif "$log" -- env -u LD_PRELOAD "$SCRATCH/a b%"
	expect_eq "$(jq -r "$found | .[0].locations[0].physicalLocation.artifactLocation.uri" "$log")" \
		a%20b%25
	ends 0 $TOOL check --sarif "$log" -- ibv_devinfo
	expect_eq "$(jq -c '.runs[0].results' "$log")" '[]'
	ends 125 $TOOL check --sarif /dev/full -- ibv_devinfo
}

# The path in the program is relative, and leads through a folder that only root may search.
sarif_has_the_programs_rights() {
	local uri='.runs[0].results[0].locations[0].physicalLocation.artifactLocation.uri'
	local sources=$MANUAL/../tests/integration

	mkdir -p "$SCRATCH/repository/"{.git,build,private}
	cd "$SCRATCH/repository"
	chmod 755 "$SCRATCH"
	chmod 700 private
	touch secret.c
	ln -s ../secret.c private/reuse_buffer.c
	gcc -g -D_GNU_SOURCE "-ffile-prefix-map=$sources=private" \
		-o build/program "$sources/reuse_buffer.c" -libverbs
	cd build
	ends 66 $TOOL check --sarif log -- ./program
	expect_eq "$(jq -r "$uri" log)" secret.c
	ends 66 $TOOL check --sarif log -- setpriv --reuid user1 --regid user1 --clear-groups ./program
	expect_eq "$(jq -r "$uri" log)" private/reuse_buffer.c
}

run_case "a failure with no finding names the held requests" held_requests_are_named
run_case "the second run holds nothing" the_second_run_holds_nothing
run_case "a seed repeats a failure" a_seed_repeats_a_failure
run_case "a finding or a signal ends the runs" what_ends_the_runs
run_case "status counts unacknowledged events" events_are_shown 2 '2 not acknowledged'
run_case "status sees acknowledgements" events_are_shown 0 'all acknowledged' --correct
run_case "hangs are told of, and long waits are not" side_by_side long_wait \
	'polling sleeping race pair in-time late retrying outsider'
run_case "a file of rules suppresses by place" rules_name_places
run_case "a wrong rule is named" wrong_rules
run_case "findings as SARIF" sarif
run_case "SARIF follows a path with the program's rights" sarif_has_the_programs_rights
finish
