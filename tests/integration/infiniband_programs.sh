#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Other people's programs and the kernel's protocols, on InfiniBand ports.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/9p.sh
. "$LIB/9p.sh"
# shellcheck source=tests/integration/lib/capture.sh
. "$LIB/capture.sh"
# shellcheck source=tests/integration/lib/cm.sh
. "$LIB/cm.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/datagram.sh
. "$LIB/datagram.sh"
# shellcheck source=tests/integration/lib/infiniband.sh
. "$LIB/infiniband.sh"
# shellcheck source=tests/integration/lib/io.sh
. "$LIB/io.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/perftest.sh
. "$LIB/perftest.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

readonly TOOL=rdma-loopback-sanitized
readonly NEAR=198.51.100.1 FAR=198.51.100.2
readonly DATA=$SCRATCH/data

manual_makes_a_port() {
	defer unconfigure devices/hca0
	defer remove_link hca0
	example infiniband-port >"$SCRATCH/output"
	expect_shown infiniband-port-output "$SCRATCH/output"
}

looks_like_a_card() {
	prints "State: Active" ibstat near
	prints "Base lid: $(lid_of near)\$" ibstat near
	prints "Link layer: InfiniBand" ibstat near
	prints "port_lid:\s+$(lid_of near)\$" ibv_devinfo -d near
	prints "driver: ib_ipoib" ethtool -i "$NEAR_NETDEV"
	expect_eq "$(</sys/class/infiniband/near/device/numa_node)" -1
}

# pingpong TRANSPORT: between two ports, with no option for the address.
pingpong() {
	counted far recv_requests 1000 converse tcp_listening 18515 \
		"ibv_$1_pingpong" -d far -- "ibv_$1_pingpong" -d near localhost
}

perftest_by_lid() {
	side_by_side perftest 'write read send atomic' bw near localhost 8000 -n 1000
}

administrator() {
	needs ib_umad
	modprobe ib_umad
	wait_for compgen -G '/dev/infiniband/umad*'
	echo 40 >$CONFIG/devices/far/speed
	sa_fuzz near far 1 3000
}

dissected() {
	local near far

	near=$(lid_of near) far=$(lid_of far)
	start_capture
	converse tcp_listening 18515 ibv_rc_pingpong -d far -n 1 -s 100 -- \
		ibv_rc_pingpong -d near -n 1 -s 100 localhost
	converse tcp_listening 18515 ibv_ud_pingpong -d far -n 1 -s 100 -g 0 -- \
		ibv_ud_pingpong -d near -n 1 -s 100 -g 0 localhost
	mirrored tcp_listening 18515 localhost ibv_uc_pingpong -d lo -n 1 -s 100 -g 0
	rping_pair $NEAR
	dissect infiniband.lrh.slid infiniband.lrh.dlid infiniband.grh.paylen
	shown 1 "^InfiniBand\tRC Send Only.*\t$near\t$far\t\$"
	shown 1 "^InfiniBand\tRC Acknowledge.*\t$near\t$far\t\$"
	shown 1 "^InfiniBand\tUD Send Only.*\t$far\t$near\t124\$"
	shown 2 "^RRoCE\tUC Send Only"
	shown 1 "SubnAdmGetResp\(PathRecord\)"
	shown 1 "CM: ConnectRequest"
}

# The sender can exit with data still in its socket, so only the receiver's end tells.
copy_over_tcp() {
	inside away socat -u TCP-LISTEN:5001,reuseaddr "CREATE:$SCRATCH/copy" &
	socat -u "$DATA" "TCP:$FAR:5001,retry=50,interval=0.1"
	wait $!
}

ip_between_ports() {
	counted far recv_bytes "$MIB" copy_over_tcp
	cmp "$DATA" "$SCRATCH/copy"
}

# The server is in the other namespace, whose listeners are not shown here.
cm_between_ports() {
	spawn inside away cm_steps $FAR $PORT listen=8 "touch=$SCRATCH/listening" "${ACCEPT[@]}" \
		ended
	wait_for rm "$SCRATCH/listening" 2>/dev/null
	cm_steps $FAR $PORT "${CONNECT[@]}" established
	wait $!
}

# only_infiniband: until the scope ends, near is the first device.
only_infiniband() {
	core_is_patched || skip "a stock rdma_cm refuses 127.0.0.1 on InfiniBand"
	rdma link del lo
	defer rdma link add lo type loopback netdev lo
}

on_localhost() {
	only_infiniband
	serves near 127.0.0.1
	serves near ::1
	udaddy_exchanges near 127.0.0.1
}

localhost_is_not_shared() {
	only_infiniband
	ADDRESS=127.0.0.1 server "${ACCEPT[@]}" ended
	inside away cm_steps 127.0.0.1 $PORT "${CONNECT[@]}" rejected
	ADDRESS=127.0.0.1 client "${CONNECT[@]}" established
}

# stores FILE: the server fetches written data by RDMA READ.
stores() {
	counted near read_bytes "$MIB" dd if="$DATA" of="$1" bs=1M oflag=direct conv=fsync
}

# storage ADDRESS
storage() {
	[[ $1 != 127.0.0.1 ]] || only_infiniband
	nfs_serve "$SCRATCH/nfs"
	nfs_mount rdma "$1" "$SCRATCH/nfs-mount"
	stores "$SCRATCH/nfs-mount/file"
	cmp "$DATA" "$SCRATCH/nfs/file"

	p9_serve rdma "$1" "$SCRATCH/9p"
	p9_mount rdma "$1" "$SCRATCH/9p-mount"
	counted near send_bytes "$MIB" cp "$DATA" "$SCRATCH/9p-mount/file"
	cmp "$DATA" "$SCRATCH/9p/file"

	nvme_serve rdma "$1" "$SCRATCH/disk" "$MIB"
	nvme_connect rdma "$1"
	stores "$NVME_DISK"
	cmp "$DATA" "$SCRATCH/disk"
}

# IPoIB has a QP on the port, which is no reason to refuse.
add_replaces_its_own_port() {
	defer unconfigure devices/mlx5_0
	defer remove_link mlx5_0
	infiniband_port mlx5_0
	$TOOL add mlx5_0 --like connectx-ib
	expect_eq "$(</sys/class/infiniband/mlx5_0/profile)" connectx-ib
	device_exists lo
	device_exists near

	spawn ibv_asyncwatch -d mlx5_0
	wait_for prints mlx5_0 rdma resource show ctx
	expect_error 'mlx5_0, which is in use' $TOOL add mlx5_0 --like connectx-ib
}

# Unloading rxe takes all of the driver's devices, which are then made anew.
survives_rxe() {
	needs rdma_rxe
	modprobe rdma_rxe
	rmmod rdma_rxe
	expect_eq "$(cat /sys/class/infiniband/{lo,near,far}/ports/1/link_layer | xargs)" \
		'Ethernet InfiniBand InfiniBand'
}

random_file "$DATA" "$MIB"
needs ib_ipoib
modprobe ib_ipoib
infiniband_port near
infiniband_port far
NEAR_NETDEV=$(ipoib_netdev near)
FAR_NETDEV=$(ipoib_netdev far)
namespace away
ip link set "$FAR_NETDEV" netns away
ipoib_up "$NEAR_NETDEV" $NEAR
ipoib_up "$FAR_NETDEV" $FAR inside away

run_case "the manual's commands make a port" manual_makes_a_port
run_case "ibstat and others show a card's port" looks_like_a_card
for transport in rc uc ud srq; do
	run_case "ibv_${transport}_pingpong by LID" pingpong $transport
done
run_case "perftest by LID" perftest_by_lid
run_case "the administrator answers, and survives random queries" administrator
run_case "a capture dissects, beside RoCE" dissected
run_case "IP between two ports" ip_between_ports
run_case "rdma_cm between two ports" cm_between_ports
run_case "rdma_cm's datagrams" udaddy_exchanges near $NEAR
run_case "rdma_cm's multicast" mckey_delivers near $NEAR
run_case "rdma_cm on the loopback addresses" on_localhost
run_case "127.0.0.1 stays within a namespace" localhost_is_not_shared
run_case "NFS, 9p and NVMe-oF on IPoIB's address" storage $NEAR
run_case "NFS, 9p and NVMe-oF on 127.0.0.1" storage 127.0.0.1
run_case "add replaces the port of that name" add_replaces_its_own_port
run_case "all ports of a netdev outlast rxe" survives_rxe
finish
