#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The hostile tests once more in strict mode, which any user can switch on. They make
# mistakes on purpose, so it is their own verdict that counts, and the kernel's.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"

# passes_strictly SEED COMMAND...: without the library, which would fail each process that errs.
passes_strictly() {
	rdma-loopback check --json "$SCRATCH/report" --seed "$1" -- env -u LD_PRELOAD "${@:2}" ||
		(($? == 66))
	expect_eq "$(jq '.status == 0 and .checked > 0' "$SCRATCH/report")" true
}

allocations_fail() {
	[[ -e /proc/self/fail-nth ]] || skip "the kernel lacks CONFIG_FAULT_INJECTION"
	passes_strictly 2 fail_nth_test
}

FUZZ=(env SEED=1 DURATION=5 "$(dirname "$0")/../stress/fuzz.sh")

run_case "the fuzzer" passes_strictly 0 "${FUZZ[@]}"
run_case "the fuzzer, with mixed timing" passes_strictly 2 "${FUZZ[@]}"
run_case "verbs race with traffic" passes_strictly 0 race_test
run_case "each allocation fails in turn" allocations_fail
finish
