#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which namespaces reach each other over bridges, VLANs, macvlans, ipvlans and named fabrics.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"

readonly NODES=(a b c d)
readonly DELIVERED="RC delivered, UC delivered, UD delivered"
readonly SILENT="RC silent, UC silent, UD silent"

# switch COMMAND...: commands of ip, in the namespace that has the bridges.
switch() {
	printf '%s\n' "$@" | ip -n switch -batch -
}

# start KIND...: a case whose netdevs are of these kinds.  All are in group 1, and go with it.
start() {
	modprobe -qa "$@"
	defer clear_netdevs
}

clear_netdevs() {
	local node

	switch "link add last group 1 type dummy" "link del group 1"
	for node in "${NODES[@]}"; do
		WAIT_SECONDS=30 wait_for not device_exists "$node"
	done
}

# plug NODE BRIDGE: the node's eth0 leads to the port to_NODE.
plug() {
	echo "link add name to_$1 group 1 up master $2 type veth peer eth0 netns $1"
}

# equip NODE...: each gets the next address, and a device with its name, on its eth0.
equip() {
	local node host=0

	for node; do
		((++host))
		ip -n "$node" -batch - <<-EOF
			address add 192.0.2.$host/24 dev eth0
			link set eth0 up
		EOF
		inside "$node" rdma link add "$node" type loopback netdev eth0
	done
}

# hearing PLACE...: a place is a node, or NAMESPACE:DEVICE.
hearing() {
	local place words=()

	for place; do
		words+=("$(netns_file "${place%:*}")" "${place#*:}")
	done
	verbs_reach --all "${words[@]}"
}

# joined MATRIX [PLACE...]: who hears whom, soon.  The places are the nodes by default.
joined() {
	(($# > 1)) || set -- "$1" "${NODES[@]}"
	WAIT_SECONDS=20 wait_for prints "^$1\$" hearing "${@:2}" ||
		expect_eq "$(hearing "${@:2}")" "$1"
}

# reach OUTCOME NODE NODE: by GID 0, so that it is the driver that decides, and not ARP.
reach() {
	expect_eq "$(verbs_reach "/run/netns/$2" "$2" - "/run/netns/$3" "$3" -)" "$1"
}

# path_ends NODE PEER TEXT
path_ends() {
	local places=("/run/netns/$1" "$1" - "/run/netns/$2" "$2" -) output

	output=$(rdma-loopback check verbs_reach "${places[@]}" 2>&1) || true
	expect_match "$output" "out of reach: the path ends at $3"
}

# cm_connects CLIENT SERVER ADDRESS
cm_connects() {
	local server

	echo "from $1" >"$SCRATCH/message"
	spawn nsenter --net="/run/netns/$2" cm_steps "$3" 7471 listen=8 "touch=$SCRATCH/listening" \
		request qp accept established "receive=$SCRATCH/received"
	server=$!
	wait_for test -e "$SCRATCH/listening"
	learn_address "$1" "$3"
	inside "$1" cm_steps "$3" 7471 resolve route qp connect established \
		"send=$SCRATCH/message" disconnected
	wait $server
	expect_eq "$(<"$SCRATCH/received")" "from $1"
	rm "$SCRATCH"/{listening,received}
}

two_networks() {
	start bridge
	switch "link add br0 group 1 up type bridge" "link add br1 group 1 up type bridge" \
		"$(plug d br1)" "$(plug a br0)" "$(plug b br0)" "$(plug c br0)"
	# d is the oldest, and takes the address and the MAC of a.
	ip -n a link set eth0 address 02:00:00:00:00:01
	ip -n d link set eth0 address 02:00:00:00:00:01
	equip d
	equip a b c
	joined "1110 1110 1110 0001"
	reach "$DELIVERED" b a
	reach "$SILENT" b d
	cm_connects b a 192.0.2.1
	path_ends d b "the ports of the bridge br1"

	# In shared mode d can open the device of a, but that gets it nowhere.
	joined "100 011 011" d:a a b
	joined "11 11" host:a b

	switch "link add veth_x group 1 up master br0 type veth peer veth_y" \
		"link set veth_y up master br1"
	joined "1111 1111 1111 1111"
	# This makes a loop, which real frames are kept out of.
	switch "link add veth_v group 1 master br0 type veth peer veth_w" \
		"link set veth_w master br1" \
		"link set veth_"{v,w}" type bridge_slave "{,mcast_,bcast_}"flood off" \
		"link set veth_"{v,w}" up" \
		"link set to_c nomaster"
	joined "1101 1101 0010 1101"
	path_ends c a "to_c, the other end of eth0"
}

# c fills a bridge of its own with loops, which real frames are kept out of. b is three
# bridges away from a, and so is found only after those loops.
a_neighbours_loops() {
	local i

	start bridge
	switch "link add br"{0,1,2,3}" group 1 up type bridge" \
		"$(plug a br0)" "$(plug b br3)" "$(plug c br0)"
	for i in 0 1 2; do
		switch "link add out$i group 1 up master br$i type veth peer in$i" \
			"link set in$i up master br$((i + 1))"
	done
	inside c sysctl -q net.ipv6.conf.default.disable_ipv6=1
	ip -n c link add loops up type bridge
	defer ip -n c link del loops
	ip -n c link set eth0 up master loops
	for i in {1..34}; do
		printf '%s\n' "link add x$i group 2 master loops type veth peer y$i" \
			"link set y$i master loops" \
			"link set "{x,y}"$i type bridge_slave flood off mcast_flood off bcast_flood off" \
			"link set "{x,y}"$i up"
	done | ip -n c -batch -
	defer ip -n c link del group 2
	equip a b
	joined "11 11" a b
}

the_hosts_bridge() {
	start bridge
	ip link add br0 up type bridge
	defer ip link del br0
	ip link add name to_a up master br0 type veth peer eth0 netns a
	defer ip link del to_a
	rdma link add br0 type loopback netdev br0
	equip a
	joined "111 110 101" host:br0 a d:br0
}

ports() {
	start bridge
	switch "link add br0 group 1 up type bridge" \
		"$(plug a br0)" "$(plug b br0)" "$(plug c br0)" "$(plug d br0)"
	equip a b c d
	joined "1111 1111 1111 1111"
	bridge -n switch link set dev to_a isolated on
	bridge -n switch link set dev to_b isolated on
	joined "1011 0111 1111 1111"
	path_ends a b "the non-isolated ports of the bridge br0"
	bridge -n switch link set dev to_c state 0
	joined "1001 0101 0010 1101"
	bridge -n switch link set dev to_d locked on
	joined "1000 0100 0010 0001"
	bridge -n switch link set dev to_b isolated off
	joined "1100 1100 0010 0001"
}

# c and d are on trunks, but only d has a netdev for the VLAN.
vlan_filtering() {
	start bridge 8021q
	switch "link add br0 group 1 up type bridge" \
		"$(plug a br0)" "$(plug b br0)" "$(plug c br0)" "$(plug d br0)"
	bridge -n switch -batch - <<-EOF
		vlan add dev to_a vid 10 pvid untagged
		vlan del dev to_a vid 1
		vlan add dev to_c vid 10
		vlan del dev to_d vid 1
	EOF
	equip a b c d
	ip -n d -batch - <<-EOF
		address flush dev eth0
		link add ten link eth0 up type vlan id 10
		address add 192.0.2.4/24 dev ten
	EOF
	joined "1111 1111 1111 1111"
	switch "link set br0 type bridge vlan_filtering 1"
	joined "1000 0110 0110 0001"
	path_ends d a "the port to_d of br0, which is not in that VLAN"
	bridge -n switch vlan add dev to_d vid 10
	joined "1001 0110 0110 1001"
	ip -n d link set ten down
	joined "1000 0110 0110 0001"
	ip -n d link set ten up
	joined "1001 0110 0110 1001"
	cm_connects d a 192.0.2.1
	cm_connects a d 192.0.2.4
	path_ends a b "the ports of the bridge br0, in VLAN 10"
	# Frames now pass from a to b, but not back.
	bridge -n switch vlan add dev to_b vid 10 untagged
	bridge -n switch vlan del dev to_c vid 1
	joined "1001 0100 0010 1001"
}

vlans() {
	start 8021q
	switch "link add veth_x group 1 up type veth peer veth_y" "link set veth_y up" \
		"link add link veth_x name eth0 netns a type vlan id 10" \
		"link add link veth_y name eth0 netns b type vlan id 10" \
		"link add link veth_y name eth0 netns c type vlan id 20" \
		"link add link veth_y name eth0 netns d type vlan id 10 protocol 802.1ad"
	equip a b c d
	joined "1100 1100 0010 0001"
}

# children KIND MODE: a, b and c have one parent, and d is at the other end of that.
children() {
	switch "link add veth_x group 1 up type veth peer eth0 netns d" \
		"link add link veth_x name eth0 netns "{a,b,c}" type $1 mode $2"
	equip a b c d
	joined "1111 1111 1111 1111"
}

macvlans() {
	start macvlan
	children macvlan bridge
	cm_connects b a 192.0.2.1
	ip -n c link set eth0 type macvlan mode private
	joined "1101 1101 0011 1111"
	ip -n b link set eth0 type macvlan mode source
	joined "1001 0100 0011 1011"
}

ipvlans() {
	start ipvlan
	children ipvlan l2
	ip -n a link set eth0 type ipvlan mode l2 private
	joined "1001 0101 0011 1111"
	ip -n a link set eth0 type ipvlan mode l3 bridge
	joined "1110 1110 1110 0001"
}

# A router joins the nodes, as in a cluster of kind.
named_fabrics() {
	local node host=0

	start veth
	for node in "${NODES[@]}"; do
		switch "link add name to_$node group 1 up type veth peer eth0 netns $node" \
			"address add 198.51.100.1 peer 192.0.2.$((++host)) dev to_$node"
	done
	inside switch sysctl -q net.ipv4.ip_forward=1 net.ipv4.conf.all.proxy_arp=1
	equip a b c d
	joined "1000 0100 0010 0001"
	configure devices/a fabric=one
	configure devices/b fabric=one
	configure devices/c fabric=two
	joined "1100 1100 0010 0001"
	cm_connects b a 192.0.2.1
	echo two >"$CONFIG/devices/a/fabric"
	joined "1010 0100 1010 0001"
	unconfigure devices/c
	joined "1000 0100 0010 0001"
}

heal_after_a_loss() {
	wait_for prints '^[1-9]' cat "$CONFIG/paths/cut/lost"
	echo 0 >"$CONFIG/paths/cut/enable"
}

# Either core serves the interfaces in either mode.
attached() {
	local node host=0 names=()

	start bridge
	switch "link add br0 group 1 up type bridge" "$(plug a br0)" "$(plug b br0)"
	for node in a b; do
		ip -n $node address add 192.0.2.$((++host))/24 dev eth0
		ip -n $node link set eth0 up
		rdma-loopback attach /run/netns/$node 2>"$SCRATCH/said"
		names+=("$(sed -n 's/.*: eth0 has the device //p' "$SCRATCH/said")")
	done
	expect_match "${names[1]}" '^ns[0-9a-f]{8}_eth0$'
	cm_connects b a 192.0.2.1

	# A cut from all also stops rdma_cm's messages, which pass once it has healed.
	configure paths/cut "device=${names[0]}" loss_ppm=1000000 enable=1
	spawn heal_after_a_loss
	cm_connects b a 192.0.2.1
	expect_eq "$(<"$CONFIG/paths/cut/enable")" 0

	ip -n b link add name -x up type dummy
	rdma-loopback attach /run/netns/b 2>"$SCRATCH/said"
	grep "eth0 has the device ${names[1]}" "$SCRATCH/said"
	grep "gets no device, as its name has odd characters" "$SCRATCH/said"
}

in_exclusive_mode() {
	local name

	for name in switch "${NODES[@]}"; do
		remove_namespace "$name"
	done
	defer set_mode shared
	set_mode exclusive
	for name in switch a b; do
		namespace $name
	done
	"$@"
}

for name in switch "${NODES[@]}"; do
	namespace "$name"
done
run_case "bridges keep networks apart, whatever their addresses" two_networks
run_case "a neighbour's loops part no others" a_neighbours_loops
run_case "a device on the host's bridge" the_hosts_bridge
run_case "isolated, disabled and locked ports" ports
run_case "VLAN filtering" vlan_filtering
run_case "VLANs" vlans
run_case "macvlans" macvlans
run_case "ipvlans" ipvlans
run_case "routed nodes need a fabric's name" named_fabrics
run_case "attach serves interfaces in exclusive mode" in_exclusive_mode attached
finish
