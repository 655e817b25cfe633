#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Whole programs on several nodes, by the words of the manual's page on clusters.
# shellcheck disable=SC2016 # the guest's shell expands its own script

# shellcheck source=tests/package/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"

fails_over() {
	cd "$SCRATCH"
	mkdir rdma_loopback
	cp -r "$GIVEN/examples" rdma_loopback
	CFLAGS=-Werror example cluster-failover &>log || fail "$(<log)"
	expect_shown cluster-failover-output log
}

# Each rank sends 256 KiB to each of the 3 others. UCX would fall back to shared memory or TCP
# without a word, and chooses the verb for each message.
mpi_job() {
	local node

	bash -e mpi
	for node in $RDMA_LOOPBACK_NODES; do
		on "$node" rdma statistic show link "$node/1" | tee /dev/stderr |
			grep -oP ' (send|write|read)_bytes \K[0-9]+' |
			awk '{ sum += $1 } END { exit sum < 3 * 256 * 1024 }'
	done
}

mpi() {
	block cluster-mpi >mpi
	cp "$GIVEN/mpi_ranks" my_program
	cp -r "$GIVEN/tests/integration" .
	LIB=$PWD/integration/lib PATH=/usr/bin:/usr/local/bin in_guest mpi_job --nodes 4 \
		--files "$GIVEN/debian"
}

serve_nfs() {
	# shellcheck source=tests/integration/lib/nfs.sh
	. "$LIB/nfs.sh"
	nfs_serve /srv/nfs
	touch serving
	WAIT_SECONDS=250 wait_for test -e unmounted
}

nfs_qp() {
	rdma-loopback status | awk '$1 == "node0" && /RTS, kernel/ { print $3 }'
}

# The cut lasts until the client's connection has failed, so that it must make another.
nfs_client() {
	local server writer qp

	# shellcheck source=tests/integration/lib/nfs.sh
	. "$LIB/nfs.sh"
	call_there serve_nfs rdma-loopback exec node1 &
	server=$!
	wait_for test -e serving
	nfs_mount rdma node1 /mnt/nfs
	dd if=data of=/mnt/nfs/data bs=1M count=2 conv=fsync
	qp=$(nfs_qp)
	[[ $qp ]]

	rdma-loopback net cut node0 node1
	dd if=data of=/mnt/nfs/data bs=1M skip=2 seek=2 conv=fsync,notrunc &
	writer=$!
	wait_for not prints "^$qp" nfs_qp
	expect_eq "$(on node1 stat -c %s /srv/nfs/data)" $((2 << 20))
	rdma-loopback net heal
	wait $writer

	on node1 cmp data /srv/nfs/data
	dd if=/mnt/nfs/data bs=1M iflag=direct | cmp - data
	unmount /mnt/nfs
	touch unmounted
	wait $server
}

nfs() {
	head -c 4M /dev/urandom >data
	in_guest nfs_client --nodes 2 --root
}

nfs_by_the_manual() {
	head -c 1M /dev/urandom >data
	block cluster-nfs >recipe
	rdma-loopback run --nodes 2 --root -- bash -ex recipe
}

# pingpong_from NODE: by LID, to a server here.
pingpong_from() {
	spawn ibv_rc_pingpong -n 1
	wait_for tcp_listening 18515
	on "$1" ibv_rc_pingpong -n 1 node0
	wait $!
}

infiniband_nodes() {
	local lid='/sys/class/infiniband/*/ports/1/lid'
	local knock='(echo >/dev/tcp/node0/1) 2>&1 | grep refused'

	expect_eq "$(rdma-loopback exec --each -- sh -c "cat $lid" | sort | xargs)" \
		'node0: 0x1 node1: 0x2 node2: 0x3'
	prints 'inet 10.0.0.3/' on node2 ip address show ib0
	pingpong_from node2
	expect_eq "$(on node1 ./echo_test)" '4096 bytes came back through node1'

	on node2 bash -c "$knock"
	rdma-loopback net cut node0 node2
	refute on node2 timeout 2 bash -c "$knock"
	pingpong_from node1
	rdma-loopback net heal
	pingpong_from node2
}

infiniband() {
	cc -o echo_test "$GIVEN/examples/echo_test.c" -libverbs -lrdmacm
	in_guest infiniband_nodes --nodes 3 --like connectx-ib
	guest 1 'prints "through mlx5_0" ./echo_test
		prints "inet 10.0.0.1/" ip address show ib0
		ibv_rc_pingpong -r 40000' --like connectx-ib --name mlx5_0
	grep 'the driver says: mlx5_0: refused: ' err
}

run_case "InfiniBand in a guest, and between its nodes" in_scratch infiniband
run_case "the failover example" fails_over
run_case "Open MPI over UCX on four nodes" in_scratch mpi
run_case "NFS survives a cut" in_scratch nfs
run_case "the recipe for NFS" in_scratch nfs_by_the_manual
finish
