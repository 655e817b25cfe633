#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The hostile tests once more in strict mode, which any user can switch on. They make
# mistakes on purpose, so it is their own verdict that counts, and the kernel's.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"

passes_strictly() {
	rdma-loopback check --json "$SCRATCH/report" -- "$@" || (($? == 66))
	expect_eq "$(jq '.status == 0 and .checked > 0' "$SCRATCH/report")" true
}

allocations_fail() {
	[[ -e /proc/self/fail-nth ]] || skip "the kernel lacks CONFIG_FAULT_INJECTION"
	passes_strictly fail_nth_test
}

run_case "the fuzzer" passes_strictly env SEED=1 DURATION=5 "$(dirname "$0")/../stress/fuzz.sh"
run_case "verbs race with traffic" passes_strictly race_test
run_case "each allocation fails in turn" allocations_fail
finish
