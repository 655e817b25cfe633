#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Loading and unloading, alone and beside rxe.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

devices() {
	ls -m /sys/class/infiniband
}

DEFAULT_DEVICES=$(devices)
LOCALHOST_DEVICE=$(localhost_device)

restore() {
	unload rdma_rxe
	unload rdma_loopback
	modprobe rdma_loopback
}

# Every name that the module could leave behind.
traces() {
	find /sys/class/infiniband* /sys/kernel/config /dev/infiniband /sys/module -maxdepth 1 \
		-name '*loopback*' -o -name 'uverbs[0-9]*' -o -name 'lo' -o -name 'lo_cm' -o -name 'lb0'
	# A shared worker keeps the name of the last queue that it served.
	grep -hsv ^kworker/u /proc/[0-9]*/comm /proc/slabinfo | grep loopback || true
}

unloading_leaves_nothing() {
	defer restore
	dummy_link lb0 192.0.2.1
	serves lb0 192.0.2.1
	serves "$LOCALHOST_DEVICE" 127.0.0.1
	prints . traces

	rmmod rdma_loopback
	wait_for omits . traces
	# This would wait for ever if a reference to the netdev were left.
	ip link del lb0
}

reloading() {
	defer restore
	for _ in {1..5}; do
		rmmod rdma_loopback
		modprobe rdma_loopback
		expect_eq "$(devices)" "$DEFAULT_DEVICES"
	done
	serves "$LOCALHOST_DEVICE" 127.0.0.1
}

on_demand() {
	defer restore
	rmmod rdma_loopback
	dummy_link lb0 192.0.2.1
	expect_eq "$(devices)" "lb0, $DEFAULT_DEVICES"
	serves lb0 192.0.2.1
}

without_companion() {
	not core_is_patched || skip "the patched core needs no companion"
	expect_eq "$DEFAULT_DEVICES" "lo, lo_cm"
	reload companion=0
	expect_eq "$(devices)" lo
	expect_error "route: No such device" cm_steps 127.0.0.1 7471 resolve route
	dummy_link lb0 192.0.2.1
	serves lb0 192.0.2.1
}

lo_alone() {
	core_is_patched || skip "needs the patched core"
	expect_eq "$DEFAULT_DEVICES" lo
}

companion_on_request() {
	[[ -e /sys/module/rdma_cm/version ]] || skip "needs CORE=patched"
	expect_eq "$(</sys/module/rdma_loopback/parameters/companion)" N
	reload companion=1
	expect_eq "$(devices)" "lo, lo_cm"
	serves lo 127.0.0.1
}

add_rdma_loopback() {
	modprobe rdma_loopback
	dummy_link lb0 192.0.2.1
}

add_rdma_rxe() {
	dummy_link rxe0 198.51.100.1 rxe
}

rdma_loopback_works() {
	wait_for has_gid lb0 192.0.2.1
	wait_for has_gid lo 127.0.0.1
	serves lb0 192.0.2.1
}

rdma_rxe_works() {
	counted rxe0 sent_pkts 20 rping_pair 198.51.100.1
}

# withdraw MODULE: under lockdep, rxe's sockets hold it for as long as it has a link.
withdraw() {
	if [[ $1 == rdma_rxe && -e /proc/sys/kernel/prove_locking ]]; then
		rdma link del rxe0
		wait_for prints '^0$' cat /sys/module/rdma_rxe/refcnt
	fi
	rmmod "$1"
}

# beside_rxe LOADED_FIRST LOADED_SECOND UNLOADED_FIRST UNLOADED_SECOND
beside_rxe() {
	defer restore
	rmmod rdma_loopback
	"add_$1"
	"add_$2"
	rdma_loopback_works
	rdma_rxe_works

	withdraw "$3"
	"$4_works"
	if [[ $3 == rdma_rxe ]]; then
		expect_eq "$(devices)" "lb0, $DEFAULT_DEVICES"
		serves "$LOCALHOST_DEVICE" 127.0.0.1
	fi
	withdraw "$4"
	expect_eq "$(devices)" ""
}

# rxe must not take our device for its own when the netdev changes.
sharing_a_netdev() {
	defer restore
	add_rdma_loopback
	rdma link add rxe0 type rxe netdev lb0
	ip link set lb0 mtu 1500 down
	ip link set lb0 up
	rdma link del rxe0
	rdma_loopback_works
	rdma link add rxe0 type rxe netdev lb0
	ip link del lb0
	wait_for not device_exists lb0
	wait_for not device_exists rxe0
}

deleted_link_stays_deleted() {
	defer restore
	add_rdma_loopback
	modprobe rdma_rxe
	rdma link del lb0
	rmmod rdma_rxe
	wait_for has_gid lo 127.0.0.1
	expect_eq "$(devices)" "$DEFAULT_DEVICES"
}

run_case "unloading leaves nothing" unloading_leaves_nothing
run_case "reloading brings the same devices" reloading
run_case "rdma link add loads the module" on_demand
run_case "companion=0 leaves only lo" without_companion
run_case "with the patched core, lo is the only device" lo_alone
run_case "companion=1 adds lo_cm even then" companion_on_request
for load in "rdma_loopback rdma_rxe" "rdma_rxe rdma_loopback"; do
	for unload in "rdma_loopback rdma_rxe" "rdma_rxe rdma_loopback"; do
		# shellcheck disable=SC2086 # Two names in each.
		run_case "load $load, unload $unload" beside_rxe $load $unload
	done
done
run_case "rxe and a link share a netdev" sharing_a_netdev
run_case "unloading rxe does not revive a deleted link" deleted_link_stays_deleted
finish
