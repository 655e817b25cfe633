#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma link add and del, and how a device follows its netdev.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

# port_is DEVICE STATE
port_is() {
	[[ $(<"/sys/class/infiniband/$1/ports/1/state") == *": $2" ]]
}

add_and_delete() {
	dummy_link lb0 192.0.2.1
	expect_match "$(rdma link show lb0/1)" "state ACTIVE .*netdev lb0"
	rdma link del lb0
	refute device_exists lb0

	rdma link add other type loopback netdev lb0
	defer remove_link other
	serves other 192.0.2.1
}

# on_netdev COMMAND...: the command creates the netdev net0.
on_netdev() {
	"$@"
	defer remove_netdev net0
	rdma link add lb0 type loopback netdev net0
	defer remove_link lb0
	ip link set net0 up
	ip address add 192.0.2.1/24 dev net0
	wait_for has_gid lb0 192.0.2.1
	ip link del net0
	wait_for not device_exists lb0
}

guids_are_unique() {
	local guids

	dummy_link lb0 192.0.2.1
	dummy_netdev lb1 198.51.100.1
	ip link set lb1 address "$(</sys/class/net/lb0/address)"
	rdma link add lb1 type loopback netdev lb1
	defer remove_link lb1

	guids=$(cat /sys/class/infiniband/*/node_guid; echo 0000:0000:0000:0000)
	expect_eq "$(sort <<<"$guids" | uniq --repeated)" ""
}

duplicates() {
	dummy_link lb0 192.0.2.1
	dummy_netdev lb1 198.51.100.1
	expect_error "File exists" rdma link add lb0 type loopback netdev lb1
	expect_error "File exists" rdma link add lb1 type loopback netdev lb0
	expect_error "File exists" rdma link add lb1 type loopback netdev lo
	refute device_exists lb1
	serves lb0 192.0.2.1
	rdma link add lb1 type loopback netdev lb1
	rdma link del lb1
}

renamed() {
	dummy_link lb0 192.0.2.1
	rdma dev set lb0 name other
	defer remove_link other
	serves other 192.0.2.1
	ip link del lb0
	wait_for not device_exists other
}

settings_survive_a_rename() {
	dummy_link lb0 192.0.2.1
	configure devices/lb0 port=down
	rdma dev set lb0 name other
	defer remove_link other
	ip link set lb0 mtu 1500
	port_is other DOWN

	unconfigure devices/lb0
	port_is other ACTIVE
	configure devices/lb0 port=down
	port_is other ACTIVE
}

new_name_brings_its_settings() {
	dummy_link lb0 192.0.2.1
	configure devices/other port=down
	rdma dev set lb0 name other
	defer remove_link other
	port_is other DOWN
}

port_follows_netdev() {
	dummy_link lb0 192.0.2.1
	ip link set lb0 down
	wait_for port_is lb0 DOWN
	ip link set lb0 up
	wait_for port_is lb0 ACTIVE
	serves lb0 192.0.2.1
}

address_on_lo() {
	# The second GID marks a kernel that finds lo_cm by the MAC; the manual has this step.
	if [[ -e /sys/class/infiniband/lo_cm/ports/1/gids/1 ]]; then
		# It stays, as the kernel refuses an address of zeros.
		ip link set lo address 02:00:00:00:00:01
		wait_for grep -q '^0200' /sys/class/infiniband/lo_cm/ports/1/gids/0
	fi
	ip address add 192.0.2.1/32 dev lo
	defer ip address flush dev lo to 192.0.2.1
	wait_for has_gid lo 192.0.2.1
	serves "$(localhost_device)" 192.0.2.1
}

gid_of_127_0_0_1() {
	expect_eq "$(gid_index lo 127.0.0.1)" 3
}

# by_hand SERVER_DEVICE CLIENT_DEVICE
by_hand() {
	local options=(-g 0 -c -n 10 -s 4096 -p 18515)

	dummy_link lb0 192.0.2.1
	dummy_link lb1 198.51.100.1
	counted "$1" recv_bytes 40960 counted "$2" recv_bytes 40960 \
		converse tcp_listening 18515 ibv_rc_pingpong -d "$1" "${options[@]}" -- \
		ibv_rc_pingpong -d "$2" "${options[@]}" 127.0.0.1 >"$SCRATCH/output"
	refute grep "invalid data" "$SCRATCH/output"
}

# On a stock kernel, lo keeps the GID of an address that it has lost.
across_links() {
	ip address add 203.0.113.1/32 dev lo
	wait_for has_gid lo 203.0.113.1
	ip address del 203.0.113.1/32 dev lo
	dummy_link lb0 203.0.113.1
	dummy_link lb1 203.0.113.2
	counted lb1 send_requests 20 serves lb0 203.0.113.1 -I 203.0.113.2
}

modprobe tun

run_case "add, delete and add again" add_and_delete
run_case "a link on a dummy netdev goes with it" on_netdev ip link add net0 type dummy
run_case "a link on a veth goes with it" on_netdev ip link add net0 type veth peer net1
run_case "a link on a TUN device goes with it" on_netdev ip tuntap add net0 mode tun
run_case "node GUIDs are unique and not zero" guids_are_unique
run_case "a duplicate name or netdev is refused" duplicates
run_case "a renamed device works and goes with its netdev" renamed
run_case "a renamed device keeps its settings" settings_survive_a_rename
run_case "a new name's settings act at once" new_name_brings_its_settings
run_case "the port follows the netdev" port_follows_netdev
run_case "a new address on lo is served" address_on_lo
run_case "127.0.0.1 is GID 3 of lo" gid_of_127_0_0_1
run_case "two links reach each other by hand" by_hand lb0 lb1
run_case "lo and a link reach each other by hand" by_hand lo lb1
run_case "two links reach each other by rdma_cm" across_links
finish
