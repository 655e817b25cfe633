#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A device is removed while rdma_cm resolves addresses on it.  Without patches 17 and 18,
# the kernel warns, or uses an ID that it has freed.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"

# device_goes_under_resolvers bound|unbound: the removal is a real-time process on the
# resolvers' CPU, so it finds each of them wherever it last stopped.
device_goes_under_resolvers() {
	local source=203.0.113.1 silent=203.0.113.2

	core_is_patched || skip "needs the patched core"
	dummy_netdev lb1 $source
	ip link set lb1 arp on
	defer remove_link lb1
	for _ in {1..5}; do
		rdma link add lb1 type loopback netdev lb1
		wait_for has_gid lb1 $source
		taskset 1 cm_resolvers "$1" $source $silent chrt --fifo 1 rdma link del lb1
	done
}

for ids in unbound bound; do
	run_case "a device is removed while $ids ids resolve" device_goes_under_resolvers $ids
done
finish
