#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "make fuzz-cm" runs in the guest: the fuzzer of lo_cm, as an ordinary user,
# from SEED for at least DURATION seconds and ROUNDS rounds.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

device_exists lo_cm || fail "There is no lo_cm. The debug kernel has it with OUT_OF_TREE=1."
prefer_companion
setpriv --reuid user1 --regid user1 --clear-groups \
	cm_fuzz "${SEED:-$SRANDOM}" "${DURATION:-1800}" "${ROUNDS:-1}"
