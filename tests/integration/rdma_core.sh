#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma-core's own test suite, from the release that the guest has.

CASE_SECONDS=1500
# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/infiniband.sh
. "$LIB/infiniband.sh"
# shellcheck source=tests/integration/lib/profile.sh
. "$LIB/profile.sh"

# The suite skips whatever a device refuses, so a lost feature shows only in these.
declare -A PASSES=([44]=87 [56]=111)
[[ ! ${RDMAV_DRIVERS-} ]] || PASSES[56]=134
RELEASE=$(dpkg-query -Wf '${Version}' rdma-core)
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

# suite_passes DEVICE GID-INDEX PASSES: left to itself, the suite picks GIDs at random.
suite_passes() {
	local ran skipped

	counted "$1" send_requests 100 python3 -c "$RUN_TESTS" -v --dev "$1" --gid "$2" 2>&1 |
		tee "$SCRATCH/output"
	ran=$(sed -n 's/^Ran \([0-9]*\) tests.*/\1/p' "$SCRATCH/output")
	skipped=$(sed -n 's/^OK (skipped=\([0-9]*\))$/\1/p' "$SCRATCH/output")
	((ran - skipped >= $3)) ||
		fail "only $((ran - skipped)) tests of release $RELEASE passed"
}

# On a link, because the rdma_cm tests need one device for RC, UD and multicast.
plain() {
	dummy_link $LINK $LINK_ADDRESS
	suite_passes $LINK "$(gid_index $LINK $LINK_ADDRESS)" "${PASSES[${RELEASE%%.*}]}"
}

# profile_port PROFILE: rdma_cm finds an InfiniBand port by the address of its IPoIB netdev.
profile_port() {
	needs ib_ipoib
	modprobe ib_ipoib
	dummy_netdev $LINK 203.0.113.1
	defer unconfigure devices/$LINK
	defer remove_link $LINK
	rdma-loopback add $LINK --netdev $LINK --like "$1"
	ipoib_up "$(ipoib_netdev $LINK)" $LINK_ADDRESS
}

# like PROFILE PASSES-WITH-RXES PASSES-WITH-OURS
like() {
	local passes=$2 gid=0

	[[ ! ${RDMAV_DRIVERS-} ]] || passes=$3
	((${RELEASE%%.*} == 56)) || skip "the counts are those of rdma-core 56"
	if [[ $1 == *-ib ]]; then
		profile_port "$1"
	else
		profile_link $LINK $LINK_ADDRESS "$1"
		gid=$(gid_index $LINK $LINK_ADDRESS)
	fi
	preload_for_rxe
	# This test posts an atomic operation without asking whether the device has them.
	if prints ATOMIC_NONE ibv_devinfo -v -d $LINK; then
		cp test_mr.py ../test_mr.py
		defer mv ../test_mr.py .
		sed -i 's/def test_mr_rereg_atomic/def needs_atomics/' test_mr.py
	fi
	suite_passes $LINK "$gid" "$passes"
}

unpack
run_case "link" plain
run_case "like connectx" like connectx 107 130
run_case "like connectx-ib" like connectx-ib 105 128
run_case "like e810" like e810 60 68
run_case "like bnxt" like bnxt 72 76
run_case "like portable" like portable 56 60
finish
