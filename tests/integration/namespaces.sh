#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Network namespaces, in both of the RDMA core's modes: who reaches whom.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"

readonly PORT=7471
readonly LOCALHOST=::ffff:127.0.0.1
readonly DELIVERED="RC delivered, UC delivered, UD delivered"
readonly SILENT="RC silent, UC silent, UD silent"

# link_in NAMESPACE DEVICE NETDEV
link_in() {
	inside "$1" rdma link add "$2" type loopback netdev "$3"
	[[ $MODE == shared ]] || refute device_exists "$2"
}

# Namespaces go in the background, and take their devices with them.
links_are_gone() {
	wait_for omits " (lo|veth|dummy)_[ab]: " rdma dev show
}

# Namespaces a and b, each with a device on its lo and one on a veth to the other.
two_namespaces() {
	local name host=0

	namespace a
	namespace b
	ip -n a link add veth up type veth peer veth netns b
	for name in a b; do
		ip -n "$name" address add 192.0.2.$((++host))/24 dev veth
		ip -n "$name" link set veth up
		link_in "$name" "lo_$name" lo
		link_in "$name" "veth_$name" veth
	done
}

# reach OUTCOME NAMESPACE DEVICE ADDRESS NAMESPACE DEVICE ADDRESS
reach() {
	expect_eq "$(verbs_reach "$(netns_file "$2")" "$3" "$4" "$(netns_file "$5")" "$6" "$7")" \
		"$1"
}

by_hand_on_lo() {
	local address

	for address in "$LOCALHOST" ::1; do
		reach "$DELIVERED" a lo_a "$address" a lo_a "$address"
		reach "$SILENT" a lo_a "$address" b lo_b "$address"
	done
	reach "$SILENT" a lo_a "$LOCALHOST" host lo "$LOCALHOST"
	reach "$SILENT" host lo "$LOCALHOST" a lo_a "$LOCALHOST"
}

# In shared mode a process can open any namespace's device.
by_hand_on_a_borrowed_device() {
	reach "$DELIVERED" a lo "$LOCALHOST" a lo "$LOCALHOST"
	reach "$SILENT" a lo "$LOCALHOST" host lo "$LOCALHOST"
	reach "$SILENT" host lo "$LOCALHOST" a lo "$LOCALHOST"
	reach "$SILENT" a lo "$LOCALHOST" b lo "$LOCALHOST"
	reach "$SILENT" a lo_b "$LOCALHOST" b lo_b "$LOCALHOST"
}

by_hand_over_veth() {
	reach "$DELIVERED" a veth_a ::ffff:192.0.2.1 b veth_b ::ffff:192.0.2.2
}

# Both namespaces have the address, so the core finds a route to it in each.
by_hand_without_a_cable() {
	local name

	for name in a b; do
		ip -n "$name" link add dummy up type dummy
		defer ip -n "$name" link del dummy
		ip -n "$name" address add 198.51.100.1/24 dev dummy
		link_in "$name" "dummy_$name" dummy
	done
	reach "$DELIVERED" a dummy_a ::ffff:198.51.100.1 a dummy_a ::ffff:198.51.100.1
	reach "$SILENT" a dummy_a ::ffff:198.51.100.1 b dummy_b ::ffff:198.51.100.1
}

# listen NAMESPACE ADDRESS: accept one connection and keep its message.
listen() {
	spawn nsenter --net="$(netns_file "$1")" cm_steps "$2" "$PORT" listen=8 \
		"touch=$SCRATCH/listening" request qp accept established \
		"receive=$SCRATCH/received" >"$SCRATCH/server"
	server=$!
	wait_for test -e "$SCRATCH/listening"
}

# connect NAMESPACE ADDRESS
connect() {
	echo "from $1" >"$SCRATCH/message"
	inside "$1" cm_steps "$2" "$PORT" resolve route qp connect established \
		"send=$SCRATCH/message" disconnected
}

# connects NAMESPACE ADDRESS: and is the first that the listener hears of.
connects() {
	connect "$@"
	wait "$server"
	expect_eq "$(<"$SCRATCH/received")" "from $1"
}

cm_over_veth() {
	listen b "$1"
	connects a 192.0.2.2
}

# cm_stays_home LISTENER CLIENT ADDRESS
cm_stays_home() {
	listen "$1" ::
	refute connect "$2" "$3"
	expect_eq "$(<"$SCRATCH/server")" ""
	if [[ $1 == host ]] || core_is_patched; then
		connects "$1" "$3"
	else
		# On a stock core, a RoCE device on lo does not serve them.
		refute connect "$1" "$3"
		connects a 192.0.2.2
	fi
}

# outlive NAMESPACE DEVICE: sets $survivor.
outlive() {
	spawn ip netns exec "$1" env RDMA_DEVICE="$2" verbs_outlive "$SCRATCH/$2"
	survivor=$!
	wait_for test -e "$SCRATCH/$2"
}

# A process keeps its namespace alive, so b's users are in other namespaces.
delete_under_traffic() {
	local survivors=() survivor

	outlive a veth_a
	survivors+=("$survivor")
	if [[ $MODE == shared ]]; then
		outlive a lo_b
		survivors+=("$survivor")
	fi
	ip netns del b
	for survivor in "${survivors[@]}"; do
		wait "$survivor"
	done
	wait_for omits " (lo_b|veth_.): " inside a rdma dev show
	reach "$DELIVERED" a lo_a "$LOCALHOST" a lo_a "$LOCALHOST"
}

# The last process of a namespace dies in the middle of its work.
delete_with_its_programs() {
	local survivor

	outlive a lo_a
	ip netns del a
	stop "$survivor"
	set_mode exclusive
	set_mode shared
	links_are_gone
}

defer links_are_gone
defer set_mode shared
for MODE in shared exclusive; do
	set_mode $MODE
	links_are_gone
	two_namespaces
	run_case "$MODE: QPs on lo stay in their namespace" by_hand_on_lo
	if [[ $MODE == shared ]]; then
		run_case "$MODE: so do QPs on another namespace's lo" by_hand_on_a_borrowed_device
	fi
	run_case "$MODE: QPs talk over a veth pair" by_hand_over_veth
	run_case "$MODE: QPs on unconnected netdevs do not" by_hand_without_a_cable
	run_case "$MODE: rdma_cm over a veth pair" cm_over_veth 192.0.2.2
	run_case "$MODE: rdma_cm over a veth pair to 0.0.0.0" cm_over_veth 0.0.0.0
	run_case "$MODE: 127.0.0.1 does not lead to the host" cm_stays_home host a 127.0.0.1
	run_case "$MODE: ::1 does not lead to the host" cm_stays_home host a ::1
	run_case "$MODE: 127.0.0.1 does not lead from the host" cm_stays_home b host 127.0.0.1
	run_case "$MODE: 127.0.0.1 does not lead to a neighbour" cm_stays_home b a 127.0.0.1
	run_case "$MODE: deleting a namespace under traffic" delete_under_traffic
	remove_namespace b
	run_case "$MODE: deleting a namespace with its programs" delete_with_its_programs
	remove_namespace a
done
finish
