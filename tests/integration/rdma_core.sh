#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma-core's own test suite, from the release that the guest has.

CASE_SECONDS=1500
# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

# The suite skips whatever a device refuses, so a lost feature shows only in these.
declare -A PASSES=([44]=87 [56]=111)
[[ ! ${RDMAV_DRIVERS-} ]] || PASSES[56]=134
LINK=pyverbs0
LINK_ADDRESS=198.51.100.1
# A test that skips halfway leaves its objects to the cycle collector, which
# closes a context before its CQs.  pyverbs then crashes, so the collector is off.
RUN_TESTS='import atexit, gc; gc.disable(); atexit.register(gc.freeze); import run_tests'

# Debian ships the suite as documentation, so the longer files are compressed.
unpack() {
	cp -r /usr/share/doc/rdma-core/tests "$SCRATCH"
	cd "$SCRATCH/tests"
	# These skip on any other maker's device, but only after a slow set-up.
	rm -f test_mlx5* test_efa* test_cuda*
	find . -name '*.gz' -exec gunzip {} +
}

# suite_passes DEVICE ADDRESS: left to itself, the suite picks GIDs at random.
suite_passes() {
	local gid ran skipped release

	gid=$(gid_index "$1" "$2")
	counted "$1" send_requests 100 python3 -c "$RUN_TESTS" -v --dev "$1" --gid "$gid" 2>&1 |
		tee "$SCRATCH/output"
	ran=$(sed -n 's/^Ran \([0-9]*\) tests.*/\1/p' "$SCRATCH/output")
	skipped=$(sed -n 's/^OK (skipped=\([0-9]*\))$/\1/p' "$SCRATCH/output")
	release=$(dpkg-query -Wf '${Version}' rdma-core)
	((ran - skipped >= ${PASSES[${release%%.*}]})) ||
		fail "only $((ran - skipped)) tests of release $release passed"
}

unpack
# On a link, because the rdma_cm tests need one device for RC, UD and multicast.
dummy_link $LINK $LINK_ADDRESS
run_case "link" suite_passes $LINK $LINK_ADDRESS
finish
