# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Running the rdma-loopback tool, and looking at what it has said.

# shellcheck disable=SC2034 # for the suites
readonly TOOL=rdma-loopback-sanitized

# ends STATUS COMMAND...: its output goes to $SCRATCH/output.
ends() {
	local status=0

	"${@:2}" &>"$SCRATCH/output" || status=$?
	cat "$SCRATCH/output"
	expect_eq $status "$1"
}

said() {
	expect_match "$(<"$SCRATCH/output")" "$1"
}
