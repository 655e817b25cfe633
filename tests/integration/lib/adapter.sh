# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# An adapter with a stranger on its network, both made of rxe.  Needs netns.sh.

readonly ADAPTER_IPV4=198.51.100.1 ADAPTER_IPV6=2001:db8::1

# adapter: the device rxe0, on a veth into the namespace "far", until the scope ends.
adapter() {
	namespace far
	ip link add rxe0 up type veth peer far0 netns far
	defer remove_netdev rxe0
	ip address add $ADAPTER_IPV4/24 dev rxe0
	ip address add $ADAPTER_IPV6/64 dev rxe0 nodad
	ip -n far address add 198.51.100.2/24 dev far0
	ip -n far address add 2001:db8::2/64 dev far0 nodad
	ip -n far link set far0 up
	rdma link add rxe0 type rxe netdev rxe0
	defer remove_link rxe0
	wait_for has_gid rxe0 $ADAPTER_IPV4
	wait_for prints "state ACTIVE" rdma link show rxe0/1

	# An older rxe works only in the initial namespace.  A client there that
	# connects to the adapter's address arrives by the adapter all the same.
	STRANGER=host
	grep -qw rxe_ns_pernet_sk4 /proc/kallsyms || return 0
	STRANGER=far
	inside far rdma link add far0 type rxe netdev far0
	defer inside far rdma link del far0
	wait_for prints "state ACTIVE" inside far rdma link show far0/1
}

# stranger COMMAND...: run it on the adapter's network.
stranger() {
	inside "$STRANGER" "$@"
}

# not_heard PORT [ADDRESS]: no listener gets the stranger's request.  The CM's
# reason 8 says that the adapter has none on that port.
not_heard() {
	expect_match "$(stranger cm_steps "${2:-$ADAPTER_IPV4}" "$1" resolve route qp connect event)" \
		"REJECTED status=8 "
}
