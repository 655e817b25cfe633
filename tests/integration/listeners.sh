#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which listeners hear an adapter's network.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/adapter.sh
. "$LIB/adapter.sh"
# shellcheck source=tests/integration/lib/cm.sh
. "$LIB/cm.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"

patched() {
	core_is_patched || skip "needs the patched core"
	"$@"
}

listen_on() {
	ADDRESS=$1
	server "${ACCEPT[@]}" ended
}

# refused ADDRESS: the stranger is turned away, and the server knows nothing of it.
refused() {
	stranger cm_steps "$1" $PORT "${CONNECT[@]}" rejected
	expect_eq "$(<"$SCRATCH/server")" ""
}

# served_by DEVICE: the server's one connection is still to be had.
served_by() {
	client "${CONNECT[@]}" established
	wait "$server_pid"
	saw server "device=$1"$'\n'
}

wildcard() {
	listen_on "$1"
	stranger cm_steps "$2" $PORT "${CONNECT[@]}" established
	wait "$server_pid"
	saw server "device=rxe0"
}

# localhost LISTEN_ADDRESS ADAPTER_ADDRESS [CLIENT_ADDRESS]
localhost() {
	listen_on "$1"
	refused "$2"
	ADDRESS=${3:-$1} served_by lo
}

# A link can lead to another namespace.
by_a_link() {
	dummy_link lb0 192.0.2.1
	listen_on 127.0.0.1
	STRANGER=host refused 192.0.2.1
	served_by lo
}

on_a_link() {
	dummy_link lb0 192.0.2.1
	listen_on 192.0.2.1
	not_heard $PORT
	served_by lb0
}

# A datagram's service is looked up by a request of another kind.
datagrams() {
	spawn cm_steps 127.0.0.1 $PORT udp listen=1 "touch=$SCRATCH/listening" request reject \
		>"$SCRATCH/server"
	wait_for test -e "$SCRATCH/listening"
	stranger cm_steps $ADAPTER_IPV4 $PORT udp resolve route connect unreachable
	expect_eq "$(<"$SCRATCH/server")" ""
	cm_steps 127.0.0.1 $PORT udp resolve route connect unreachable
	saw server CONNECT_REQUEST
}

remove_lo() {
	rdma link del lo
	defer restore_lo
}

restore_lo() {
	device_exists lo || rdma link add lo type loopback netdev lo
}

before_lo() {
	remove_lo
	listen_on 127.0.0.1
	refused $ADAPTER_IPV4
	restore_lo
	served_by lo
}

outlives_lo() {
	listen_on 127.0.0.1
	remove_lo
	refused $ADAPTER_IPV4
	restore_lo
	served_by lo
}

before_the_adapter() {
	listen_on 127.0.0.1
	adapter
	refused $ADAPTER_IPV4
	served_by lo
}

nvme_target() {
	nvme_serve rdma 127.0.0.1 "$SCRATCH/disk" 1M
	defer nvme_disconnect
	# The kernel's host connects from the initial namespace, whoever asks.
	refute nvme connect --transport rdma --traddr $ADAPTER_IPV4 --trsvcid $NVME_PORT \
		--nqn $NVME_NQN
	nvme_connect rdma 127.0.0.1
}

run_case "127.0.0.1 does not hear an adapter that comes later" patched before_the_adapter
adapter
run_case "0.0.0.0 hears the adapter" wildcard 0.0.0.0 $ADAPTER_IPV4
run_case ":: hears the adapter" wildcard :: $ADAPTER_IPV6
run_case "a link's address does not" on_a_link
run_case "127.0.0.1 does not" patched localhost 127.0.0.1 $ADAPTER_IPV4
run_case "127.1.2.3 does not" patched localhost 127.1.2.3 $ADAPTER_IPV4 127.0.0.1
run_case "::1 does not" patched localhost ::1 $ADAPTER_IPV6
run_case "::1 does not, over IPv4" patched localhost ::1 $ADAPTER_IPV4
run_case "127.0.0.1 does not, for datagrams" patched datagrams
run_case "127.0.0.1 does not, before lo has a device" patched before_lo
run_case "127.0.0.1 does not, when lo's device has gone" patched outlives_lo
run_case "127.0.0.1 does not, for the kernel's NVMe target" patched nvme_target
run_case "127.0.0.1 does not hear a link" patched by_a_link
finish
