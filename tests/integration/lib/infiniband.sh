# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# InfiniBand ports, and IPoIB on them.  Needs config.sh.

# infiniband_port DEVICE [NETDEV]: until the scope ends.
infiniband_port() {
	configure "devices/$1" link_layer=InfiniBand
	rdma link add "$1" type loopback netdev "${2:-lo}"
	defer remove_link "$1"
}

# lid_of DEVICE
lid_of() {
	echo $(($(<"/sys/class/infiniband/$1/ports/1/lid")))
}

# ipoib_netdev DEVICE: print its name.  Its address ends in the port's GUID.
ipoib_netdev() {
	local guid file

	guid=$(sed 's/://g; s/../:&/g' "/sys/class/infiniband/$1/node_guid")
	file=$(grep -l "$guid\$" /sys/class/net/*/address)
	basename "${file%/*}"
}

# ipoib_up NETDEV IPV4 [PREFIX...]: it has a carrier once it has joined its broadcast group.
ipoib_up() {
	"${@:3}" ip address add "$2/24" dev "$1"
	"${@:3}" ip link set "$1" up
	wait_for prints LOWER_UP "${@:3}" ip link show "$1"
}
