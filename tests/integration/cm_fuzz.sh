#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A short run of "make fuzz-cm", from a fixed seed.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"

fuzz() {
	device_exists lo_cm || skip "only a module built out of tree has lo_cm"
	SEED=1 DURATION=0 ROUNDS=3 "$(dirname "$0")/../stress/fuzz_cm.sh"
}

run_case "random connects, answers, destroys and kills" fuzz
finish
