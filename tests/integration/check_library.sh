#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library that "rdma-loopback check" preloads.  $ROUNDS says how often each faulty program
# and its twin run.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/tool.sh
. "$LIB/tool.sh"

LIBRARY=$(command -v librdma-loopback.so)
readonly REPORT=$SCRATCH/report.json
export ASAN_OPTIONS=detect_leaks=0

# rounds STATUS OPTIONS COMMAND...: each run has that status.  One check covers them all.
rounds() {
	# shellcheck disable=SC2016,SC2086 # for the inner shell; OPTIONS are words
	ends "$1" $TOOL check $2 --json "$REPORT" -- sh -c '
		for round in $(seq "${ROUNDS:-1}"); do "$@" >"$0" || echo "status $?"; done' \
		"$SCRATCH/lines" "${@:3}"
	expect_eq "$(grep -c '^status' "$SCRATCH/output") $(grep -c "^status $1" "$SCRATCH/output")" \
		"$(($1 ? ${ROUNDS:-1} : 0)) $(($1 ? ${ROUNDS:-1} : 0))"
}

# finds NAME COMMAND...: the process fails with only that finding, whose stacks have the lines
# that it prints.  Its twin passes.
finds() {
	local options='' stack line

	[[ $1 != @(leak|destroyed-in-flight|destroy-failed) ]] || options="--fail-on $1"
	rounds 66 "$options" "${@:2}"
	expect_eq "$(grep -c "^$1: " "$SCRATCH/output")" "${ROUNDS:-1}"
	expect_eq "$(jq -r '.findings | map(.name) | unique[]' "$REPORT")" "$1"
	grep '^stack' "$SCRATCH/lines"
	while read -r stack line; do
		[[ $stack == '#' ]] ||
			jq -e ".findings | all(.$stack | any(endswith(\"/misused.c:$line\")))" "$REPORT"
	done <"$SCRATCH/lines"
	rounds 0 "$options" "${@:2}" --correct
}

# passes COMMAND...
passes() {
	rounds 0 '' "$@"
	said '0 findings, 0 errors$'
	refute said 'did not reach'
}

an_answer_on_xrc() {
	[[ ${RDMAV_DRIVERS-} ]] || skip "rxe's provider lacks XRC"
	passes misused is_answered_on_xrc
}

# ends_in_a_handler PROGRAM
ends_in_a_handler() {
	ends 0 $TOOL check -- misused "$1" --correct
	said '0 findings, 1 error$'
	ends 66 $TOOL check --json "$REPORT" -- misused "$1"
	expect_eq "$(jq -c '[.status, (.findings[] | .name, .count)]' "$REPORT")" '[66,"wrong-key",3]'
}

a_note_fails_nothing() {
	ends 0 $TOOL check --json "$REPORT" -- misused leaks
	said 'note leak: pid [0-9]+: 3 CQs were never destroyed; made by leaks at '
	expect_eq "$(jq -c '[.findings, .notes | length]' "$REPORT")" '[0,1]'
	ends 0 $TOOL check --suppress leak -- misused leaks
	refute said note
	ends 2 $TOOL check --fail-on arm-race -- true
	said "no note is named 'arm-race'"
}

# The process's own status counts, and an outer check has rules of its own.
what_is_suppressed_fails_nothing() {
	ends 0 $TOOL check --suppress buffer-changed -- misused reuses_at_once
	ends 0 $TOOL check --suppress buffer-changed -- misused reuses_late
	ends 66 $TOOL check -- sh -c "$TOOL check --suppress buffer-changed misused reuses_late &&
		echo the inner one has passed"
	said 'the inner one has passed'
	said 'posted by:'
}

only_the_faulty_process_fails() {
	ends 66 $TOOL check -- sh -c 'misused errs_in_a_child && echo the parent has passed'
	said 'the parent has passed'
}

ctest_fails_the_very_test() {
	cd "$SCRATCH"
	printf 'add_test(%s misused %s)\n' faulty reuses_late twin 'reuses_late --correct' \
		>CTestTestfile.cmake
	ends 66 $TOOL check -- sh -c 'ctest --output-on-failure >ctest.log'
	expect_match "$(<ctest.log)" 'faulty [.]*\*\*\*Failed.*buffer-changed: .*misused.c:.*twin [.]* +Passed'
	# ctest keeps a test's output to itself, so the check shows the finding too.
	said 'buffer-changed: .*misused.c:'
}

# pyverbs loads libibverbs with its modules, out of the reach of RTLD_NEXT.
pytest_fails_the_very_test() {
	cd "$SCRATCH"
	cat >test_it.py <<-EOF
		import subprocess
		from pyverbs.device import Context
		from pyverbs.pd import PD

		def test_faulty():
		    subprocess.run(["misused", "gives_its_lkey"], check=True)

		def test_pyverbs():
		    with Context(name="lo") as context, PD(context):
		        pass
	EOF
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ends 66 $TOOL check -- pytest-3 -q -p no:cacheprovider
	said 'Captured stderr call.*wrong-key: .*FAILED test_it.py::test_faulty.*1 failed, 1 passed'
	refute said 'did not reach'
}

a_program_out_of_reach() {
	ends 66 $TOOL check --json "$REPORT" -- \
		sh -c 'env -u LD_PRELOAD misused reuses_at_once && echo it has passed'
	# The check and the command write side by side, so only the summary has a fixed place.
	said 'buffer-changed: .*did not reach them: misused'
	said 'it has passed.*did not reach them: misused'
	expect_eq "$(jq -c '[.without_library, .findings[].stack]' "$REPORT")" '[["misused"],null]'
}

# A name is shown as text, whatever it holds.
a_program_without_lines() {
	strip -o "$SCRATCH/"$'ba\ere' "$(command -v misused)"
	ends 66 $TOOL check -- "$SCRATCH/"$'ba\ere' reuses_at_once
	said "posted by:.      $SCRATCH/ba\?re\+0x[0-9a-f]+"
}

an_error_has_its_post() {
	ends 0 $TOOL check --suppress mr-in-use -- misused deregisters_early
	said 'error key_unknown: .*posted by:.*deregisters_early at '
}

valgrind_guards_a_result() {
	local valgrind=(valgrind -q --error-exitcode=66 --undef-value-errors=no --read-inline-info=no
		--allow-mismatched-debuginfo=no)

	ends 66 $TOOL check -- "${valgrind[@]}" misused peeks_in_the_middle
	said 'Invalid read of size 1.*100 bytes inside a buffer of a rdma_read request that has not'
	ends 0 $TOOL check -- "${valgrind[@]}" misused peeks_in_the_middle --correct
}

# mends PROGRAM: under a check, and as under "run".
mends() {
	passes misused "$1"
	LD_PRELOAD=$LIBRARY misused "$1"
}

forks_with_another_allocator() {
	# shellcheck disable=SC2016 # for the inner shell
	passes sh -c 'LD_PRELOAD=$0:$LD_PRELOAD exec misused forks_beside_verbs' \
		"$(command -v locking_malloc)"
}

probes_for_verbs() {
	LD_PRELOAD=$LIBRARY prints '^0$' \
		python3 -c 'import ctypes; print(ctypes.CDLL(None).ibv_get_device_list(None))'
}

doctor_names_rxes_faults() {
	prints "^limited rdma-core +rxe's provider loses ibv_wr_set_inline_data_list" \
		env -u RDMAV_DRIVERS rdma-loopback doctor
	omits rdma-core env -u RDMAV_DRIVERS "LD_PRELOAD=$LIBRARY" rdma-loopback doctor
}

# It asks for no version of a symbol, and for no symbol that glibc 2.17 lacked.
an_old_glibc_has_all_it_needs() {
	local libc=/lib/x86_64-linux-gnu/libc.so.6

	omits 'Version needs' readelf --version-info "$LIBRARY"
	nm -D $libc | sed -nE 's/.* (.*[^@])@+GLIBC_2\.([2-9]|1[0-7])(\..*)?$/\1/p' >"$SCRATCH/old"
	nm -Du --format=just-symbols "$LIBRARY" >"$SCRATCH/needed"
	grep -x dlsym "$SCRATCH/needed"
	refute grep -vxFf "$SCRATCH/old" "$SCRATCH/needed"
}

while read -r name program; do
	# shellcheck disable=SC2086 # words
	run_case "$name: $program" finds "$name" $program
done <<-EOF
	buffer-changed misused reuses_at_once
	buffer-changed misused reuses_late
	buffer-changed misused reuses_in_a_batch
	buffer-changed misused closes_all_files
	result-used-early misused peeks_at_the_start
	result-used-early misused-address peeks_in_the_middle
	recv-buffer-used misused clears_a_receive
	recv-buffer-used misused-address peeks_at_a_receive
	buffer-freed misused frees_a_receive
	buffer-freed misused-address frees_a_receive
	stale-mr misused unmaps_a_source
	mr-in-use misused deregisters_early
	arm-race misused arms_late
	unacked-events misused never_acknowledges
	destroy-failed misused destroys_out_of_order
	wrong-key misused gives_its_lkey
	wrong-key misused receives_by_its_rkey
	lid-only misused gives_only_a_lid
	destroyed-in-flight misused destroys_in_flight
	leak misused leaks
EOF
for program in {misused,misused-address}' '{reuses_after_an_answer,shares_a_buffer} \
	misused{,-thread}' shares_a_qp' 'misused '{binds_a_window,awaits_a_slow_reply} \
	'misused is_answered_on_'{another_qp,demand} 'misused polls_without_faults'; do
	# shellcheck disable=SC2086 # words
	run_case "no finding: $program" passes $program
done
run_case "an answer on XRC" an_answer_on_xrc
run_case "_exit() in a signal handler" ends_in_a_handler quits_in_a_handler
run_case "exit() in a signal handler" ends_in_a_handler exits_in_a_handler
run_case "a note fails nothing" a_note_fails_nothing
run_case "what is suppressed fails nothing" what_is_suppressed_fails_nothing
run_case "only the faulty process fails" only_the_faulty_process_fails
run_case "ctest fails the very test" ctest_fails_the_very_test
run_case "pytest fails the very test" pytest_fails_the_very_test
run_case "a program out of reach is named" a_program_out_of_reach
run_case "a program without lines" a_program_without_lines
run_case "an error has the stack of its post" an_error_has_its_post
run_case "valgrind guards a result" valgrind_guards_a_result
run_case "an inline list arrives" mends sends_an_inline_list
run_case "a poll frees each completion, and ends at the last" mends posts_within_a_poll
run_case "a fork's handler may call verbs, or wait for a thread that does" mends uses_verbs_in_a_fork
run_case "an allocator may hold its lock over a fork" forks_with_another_allocator
run_case "a program with no libibverbs has no devices" probes_for_verbs
run_case "doctor names the faults of rxe's provider" doctor_names_rxes_faults
run_case "an old glibc has all that it needs" an_old_glibc_has_all_it_needs
finish
