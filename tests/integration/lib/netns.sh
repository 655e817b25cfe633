# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Network namespaces.

# netns_file NAMESPACE: "host" is the initial one.
netns_file() {
	if [[ $1 == host ]]; then
		echo /proc/1/ns/net
	else
		echo "/run/netns/$1"
	fi
}

# inside NAMESPACE COMMAND...
inside() {
	nsenter --net="$(netns_file "$1")" "${@:2}"
}

# learn_address NAMESPACE ADDRESS: over a veth, ARP's answer comes before the RDMA core
# listens for it.  A first resolution of an address then takes all of its timeout.
learn_address() {
	inside "$1" bash -c "echo >/dev/udp/$2/9"
}

namespace() {
	ip netns add "$1"
	defer remove_namespace "$1"
	ip -n "$1" link set lo up
}

remove_namespace() {
	[[ ! -e /run/netns/$1 ]] || ip netns del "$1"
}

# The core changes its mode only while there is no other namespace.
set_mode() {
	wait_for rdma system set netns "$1" 2>/dev/null
}
