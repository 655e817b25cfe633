#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What tests/guest makes of a skip, and of a host that cannot run its sandbox. It needs
# no guest.
# shellcheck disable=SC2016 # for the inner shells

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

readonly LIST=$SCRATCH/list
readonly SELFTEST="ok 1 xrc.sends # SKIP rxe's provider lacks XRC"
readonly ON_RXE="PROVIDER=rxe | suite | xrc.sends (rxe's provider lacks XRC)"

# in_harness SCRIPT [VARIABLE=VALUE...]: with the settings of "make test", and these.
in_harness() {
	env XDG_CACHE_HOME="$SCRATCH" RESULTS="$SCRATCH" LIST="$LIST" VERBOSE= KERNEL=6.12 \
		CORE=patched PROVIDER=loopback OUT_OF_TREE= MEMORY=6G CPUS=2 PARTS=all \
		"${@:2}" bash -c '
		. tests/guest/host.sh
		. "$GUEST/report.sh"
		. "$GUEST/skips.sh"
		'"$1"
}

# judged RESULT [VARIABLE=VALUE...]: print the verdict on a suite that has this one result.
judged() {
	printf '%s\n' 'TAP version 13' 1..1 "$1" >"$SCRATCH/suite.log"
	in_harness 'EXPECTED_SKIPS=$LIST passed=0 failed=0 skipped=0
		judge_suite suite 0 0
		echo "totals $passed $failed $skipped"' "${@:2}"
}

accepted() {
	expect_match "$(judged "$@")" '^ok .*totals 0 0 1$'
}

refused() {
	expect_match "$(judged "$@")" '^FAIL .*totals 0 1 1$'
}

listed() {
	printf '%s\n' "$@" >"$LIST"
}

# advice_works RESULT [VARIABLE=VALUE...]
advice_works() {
	local verdict

	listed '# Nothing is expected.' ''
	refused "$@"
	verdict=$(judged "$@")
	listed "$(grep -F ' | suite | ' <<<"$verdict")"
	accepted "$@"
	refused "$1" KERNEL=6.1
}

nested_skip() {
	echo '    ok 7 some_case # SKIP no device' >"$SCRATCH/kunit.log"
	prints '\| kunit \| some_case \(no device\)$' \
		in_harness 'unexpected_skips kunit "$RESULTS/kunit.log"'
}

only_in_its_set_up() {
	listed "$ON_RXE"
	accepted "$SELFTEST" PROVIDER=rxe
	refused "$SELFTEST" PROVIDER=loopback
	listed "KERNEL=6.1,backports MEMORY!=6G $ON_RXE"
	accepted "$SELFTEST" PROVIDER=rxe KERNEL=6.1 MEMORY=2G
	accepted "$SELFTEST" PROVIDER=rxe KERNEL=7.9 MEMORY=2G
	refused "$SELFTEST" PROVIDER=rxe KERNEL=6.12 MEMORY=2G
	refused "$SELFTEST" PROVIDER=rxe KERNEL=6.1
	listed "CORE=stock $ON_RXE"
	refused "$SELFTEST" PROVIDER=rxe KERNEL=debug CORE=stock
}

only_that_skip() {
	listed "${ON_RXE/PROVIDER=rxe/any}"
	accepted "$SELFTEST"
	refused "${SELFTEST/sends/sends_twice}"
	refused "${SELFTEST/xrc./xrc_}"
	refused "${SELFTEST/XRC/memory}"
	listed "${ON_RXE/suite/another}"
	refused "$SELFTEST" PROVIDER=rxe
	listed "${ON_RXE/sends/*}"
	accepted "${SELFTEST/sends/receives}" PROVIDER=rxe
	refused "${SELFTEST/xrc/ud}" PROVIDER=rxe
}

bad_lines() {
	local line

	for line in "${ON_RXE/PROVIDER/PROVIDR}" "${ON_RXE/=/ }" 'any | suite' "${ON_RXE#* }"; do
		listed "$line" "$ON_RXE"
		refused "$SELFTEST" PROVIDER=rxe
		expect_match "$(judged "$SELFTEST" PROVIDER=rxe)" 'Line 1 of .* is malformed'
	done
}

our_list_is_well_formed() {
	omits . in_harness 'unexpected_skips suite /dev/null'
}

# mock NAME SCRIPT
mock() {
	install -D /dev/stdin "$SCRATCH/bin/$1" <<<"#!/bin/sh"$'\n'"$2"
}

prepare_host() {
	in_harness install_host_packages PATH="$SCRATCH/bin:$PATH"
}

sandbox_is_blocked() {
	mock dpkg-query 'printf installed'
	mock sysctl 'echo 1'
	mock bwrap true
	prepare_host
	mock bwrap 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1'
	expect_error 'uid map.*sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0' prepare_host
	mock sysctl 'exit 255'
	expect_error 'uid map.*needs user namespaces' prepare_host
}

run_case "the printed line lets a selftest skip" advice_works "$SELFTEST"
run_case "the printed line lets a script skip" advice_works \
	'ok 1 a [b] | c\d $(e) é* on :: (it lacks f()) # SKIP' KERNEL=debug OUT_OF_TREE=1 CHECK=1
run_case "the printed line allows for the parts of the driver" advice_works "$SELFTEST" \
	PARTS='fault xrc'
run_case "the printed line lets a whole suite skip" advice_works '1..0 # SKIP it needs more'
run_case "a skip among KUnit's nested results is seen" nested_skip
run_case "a skip is expected only in its set-up" only_in_its_set_up
run_case "a line covers one suite, case and reason" only_that_skip
run_case "a malformed line fails the run" bad_lines
run_case "the committed list is well formed" our_list_is_well_formed
run_case "a sandbox that is blocked names the cure" sandbox_is_blocked
finish
