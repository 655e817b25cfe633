#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make test-all": every suite on every stock kernel, most on the debug kernel, and
# every other check.

# shellcheck source=tests/guest/host.sh
. "$(dirname "$0")/host.sh"
. "$GUEST/steps.sh"

# The suites whose subject is rdma_cm, or storage over it.
ON_RDMA_CM='9p attach cm doctor module namespaces nfs nvme rds resolvers roce'

# Whatever was set for one target would narrow each step.
unset CASES EXCEPT KERNEL MAKEFLAGS OUT_OF_TREE PARTS RXE_ABI
# The steps name what they change of this.
export CORE=stock PROVIDER=rxe TESTS=all

begin_steps test-all
# The longest comes first, and the others run beside it.
step debug coverage TIMEOUT=0 EXCEPT="$LONG"
for kernel in backports 6.1 6.12-rt 6.12; do
	step $kernel test KERNEL=$kernel W=1
done
for kernel in backports 6.1; do
	step $kernel-patched test KERNEL=$kernel W=1 CORE=patched TESTS="$ON_RDMA_CM"
done
step 6.12-patched test KERNEL=6.12 W=1 CORE=patched \
	TESTS="$ON_RDMA_CM cm_tools examples middleware podman protocols removal usage valkey"
# A finding in other people's programs is a false alarm until it is shown to be true.
step strict test KERNEL=6.12 W=1 CORE=patched CHECK=1 \
	TESTS='cm_tools examples load_tools middleware perftest_modes valkey'
step 6.12-ours test KERNEL=6.12 W=1 PROVIDER=loopback TESTS="$SELFTESTS providers rdma_core stress"
step core test KERNEL=6.12 W=1 CORE=patched PROVIDER=loopback PARTS=none EXCEPT="$LONG"
step debug-ours test KERNEL=debug PROVIDER=loopback \
	TESTS='dmabuf fail_nth isolation provider race rereg stress xrc'
step debug-own-id test KERNEL=debug PROVIDER=loopback RXE_ABI=0 CASES='driver ID' \
	TESTS='providers transfer'
step debug-lo_cm test KERNEL=debug OUT_OF_TREE=1 TESTS='cm cm_fuzz'
step package test-package
step bundle test-bundle
step readme test-readme
step arm64 test-arm64
step headers test-headers
step series test-series
step lint lint
# The other long suites spend their time in programs, which no sanitizer here watches.
step debug-long test KERNEL=debug TIMEOUT=0 TESTS='large limits rdma_core'
end_steps
