#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The kernel's own bugs that patches/ fixes.  Without its patch, each case crashes
# the kernel or leaks, so only the debug kernel runs them.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"

readonly ADDRESS=192.0.2.1 PEER=192.0.2.2 SIW_ADDRESS=198.51.100.1 NFS_PORT=20049
readonly WORKER_CPUS=/sys/devices/virtual/workqueue/cpumask

if [[ ${KERNEL-} != debug ]]; then
	echo "1..0 # SKIP only the debug kernel has the patches that these cases need"
	exit 0
fi

nothing_is_left() {
	expect_eq "$(rdma resource show cm_id link "$1/1")" ""
	omits "type RC" rdma resource show qp link "$1/1"
}

# iwcm ARGUMENT...: run iwcm_calls as an ordinary user.  This takes siw, because
# lo_cm keeps a process away from these bugs.
iwcm() {
	# The CM's events are handled by workers.  On one CPU with a real-time
	# process, they run only while it sleeps, so it wins every race with them.
	defer eval "echo $(<$WORKER_CPUS) >$WORKER_CPUS"
	echo 1 >$WORKER_CPUS
	taskset 1 chrt --fifo 1 setpriv --reuid user1 --regid user1 --clear-groups \
		iwcm_calls $SIW_ADDRESS "$@"
	nothing_is_left siw0
}

# A server without threads is in the state that a stopping one passes through:
# it queues requests, and accepts none.
nfsd_stops_with_requests_queued() {
	local users clients=() pid

	modprobe -a nfsd rpcrdma
	users=$(</sys/module/rpcrdma/refcnt)
	spawn rpcbind -f
	wait_for tcp_listening 111
	mount_at /proc/fs/nfsd -t nfsd nfsd
	echo "rdma $NFS_PORT" >/proc/fs/nfsd/portlist

	for _ in 1 2; do
		spawn cm_steps $ADDRESS $NFS_PORT resolve route qp connect rejected
		clients+=($!)
	done
	wait_for nfsd_holds 2
	# This stops the server.
	unmount /proc/fs/nfsd
	wait_for nfsd_holds 0

	for pid in "${clients[@]}"; do
		wait "$pid"
	done
	nothing_is_left lb0
	expect_eq "$(</sys/module/rpcrdma/refcnt)" "$users"
}

# nfsd_holds COUNT: the server has so many connections or requests for one.
nfsd_holds() {
	local count

	count=$(rdma resource show cm_id src-port $NFS_PORT state CONNECT | wc -l)
	((count == $1))
}

# A connection that is missed shows as a warning about RDS's slab caches, and as a leak.
rds_unloads_while_connected() {
	ip address add $PEER/24 dev lb0
	wait_for has_gid lb0 $PEER
	modprobe rds_rdma

	rds_transfer $ADDRESS $PEER write
	prints "type RC state RTS" rdma resource show qp link lb0/1
	rmmod rds_rdma
	nothing_is_left lb0
	omits rds_rdma rdma resource show pd dev lb0
}

rnbd_unloads_after_an_unmap() {
	local disk

	needs rtrs_client rtrs_server rnbd_server
	modprobe -a loop rnbd_server rnbd_client
	truncate -s 1M "$SCRATCH/disk"
	disk=$(losetup --find --show "$SCRATCH/disk")
	defer losetup --detach "$disk"
	echo "sessname=test path=ip:$ADDRESS device_path=$disk" \
		>/sys/class/rnbd-client/ctl/map_device

	with_other_cpus_offline rnbd_unload
	omits rtrs_client rdma resource show cm_id link lb0/1
}

# A listener's thread ends as soon as it is woken. Whoever woke it then waits behind
# a busy process, for longer than it takes to free the thread.
ksmbd_stops_slowly() {
	local listeners pid

	needs ksmbd
	modprobe ksmbd
	touch "$SCRATCH/ksmbd.conf" "$SCRATCH/ksmbd.users"
	spawn ksmbd.mountd --nodetach -C "$SCRATCH/ksmbd.conf" -P "$SCRATCH/ksmbd.users"
	wait_for cm_listening 445
	listeners=$(pgrep ksmbd-smbdirect)
	for pid in $listeners; do
		taskset --pid 1 "$pid"
		chrt --fifo --pid 1 "$pid"
	done

	spawn taskset 1 sh -c 'while :; do :; done'
	taskset 1 sh -c 'chrt --idle --pid 0 $$; echo hard >/sys/class/ksmbd-control/kill_server'
	refute pgrep ksmbd-smbdirect
	nothing_is_left lb0
}

dummy_link lb0 $ADDRESS
run_case "nfsd stops with requests queued" nfsd_stops_with_requests_queued
run_case "RNBD's client is unloaded right after an unmap" rnbd_unloads_after_an_unmap
CASE_SECONDS=900 run_case "ksmbd's listeners end before they are stopped" ksmbd_stops_slowly

# RDS takes rds_trans_sem and rdma_cm's handler_mutex in both orders, and siw takes
# a socket's sk_callback_lock both with and without softirqs enabled.
ignore_lock_order
run_case "RDS is unloaded while it is connected" rds_unloads_while_connected

modprobe siw
defer rmmod siw
dummy_netdev siw0 $SIW_ADDRESS
rdma link add siw0 type siw netdev siw0
defer remove_link siw0
for answer in accept reject; do
	run_case "iWARP: a client calls $answer while it connects" iwcm connecting $answer
	run_case "iWARP: a server calls $answer after accepting" iwcm accepted $answer
done
run_case "iWARP: a listener closes with requests on their way" iwcm closing
finish
