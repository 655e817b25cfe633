#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "rdma-loopback capture", as tshark understands it.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/capture.sh
. "$LIB/capture.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

readonly TOOL=rdma-loopback-sanitized

an_rping_connection() {
	start_capture
	rping_pair 127.0.0.1
	dissect infiniband.cm.req.serviceid.dport infiniband.reth.dmalen data.data
	shown 1 'ConnectRequest.*\t0x1c06\t'
	shown 1 ConnectReply
	shown 1 ReadyToUse
	grep -q DisconnectRequest "$SCRATCH/packets"
	shown 40 'Send Only'
	shown 10 'Read Request.*\t1000\t'
	# "rdma-ping-"
	shown 10 'Read Response Only.*\t72646d612d70696e672d'
	shown 10 'Write Only.*\t1000\t72646d612d70696e672d'
	shown 50 Acknowledge
}

nfs_over_rdma() {
	nfs_serve "$SCRATCH/export"
	seq 20000 >"$NFS_EXPORT/numbers"
	start_capture
	nfs_mount rdma 127.0.0.1 "$SCRATCH/mount" 3
	cat "$SCRATCH/mount/numbers" >/dev/null
	dissect nfs.count3
	shown 1 '^NFS\t.*LOOKUP Call.*numbers'
	grep -qP '^NFS\t.*READ Reply' "$SCRATCH/packets"
	grep -q 'Write Middle' "$SCRATCH/packets"
}

nvme_over_fabrics() {
	nvme_serve rdma 127.0.0.1 "$SCRATCH/disk" 1M
	start_capture
	nvme_connect rdma 127.0.0.1 --nr-io-queues 1
	# Wireshark does not join a capsule of two packets, and a smaller write would be one.
	dd if=/dev/zero of="$NVME_DISK" bs=8192 count=1 seek=77 oflag=direct
	dissect nvme.cmd.slba
	grep -qP '^NVMe.*Identify' "$SCRATCH/packets"
	shown 1 '^NVMe.*Write.*\t0x0*9a$'
	shown 2 'Read Response.*Data for Write'
}

# The server's receive is too small. Before that, a datagram and a long message pass.
naks_and_a_snap_length() {
	start_capture -s 100
	mirrored tcp_listening 18515 127.0.0.1 ibv_ud_pingpong -d lo -g 0 -n 1 -s 50
	mirrored tcp_listening 18515 127.0.0.1 ibv_rc_pingpong -d lo -g 0 -n 1 -s 2501
	spawn ibv_rc_pingpong -d lo -g 0 -s 10
	wait_for tcp_listening 18515
	refute ibv_rc_pingpong -d lo -g 0 -s 20 127.0.0.1
	dissect infiniband.bth.opcode frame.len frame.cap_len infiniband.aeth.syndrome \
		infiniband.bth.psn
	shown 2 'UD Send Only.*\t138\t138\t'
	# SEND First and SEND Last. Wireshark has no summary for a packet that is cut.
	shown 2 '\t0\t1102\t174\t'
	shown 2 '\t2\t534\t174\t'
	shown 1 'Acknowledge.*\t97\t'
	# Each packet of a message has the next PSN, and its ACK has the last one.
	expect_eq "$(grep -P -A 3 -m 1 '\t0\t1102\t' "$SCRATCH/packets" |
		awk -F '\t' 'NR == 1 { first = $NF } { print ($NF - first + 2^24) % 2^24 }' | xargs)" \
		"0 1 2 2"
}

# More passes than the buffers hold, while the tool is stopped.
losses_are_counted() {
	start_capture
	kill -STOP $capture
	mirrored tcp_listening 18515 127.0.0.1 ibv_rc_pingpong -d lo -g 0 -m 4096 -n 10 -s 1048576
	kill -CONT $capture
	stop_capture '[1-9][0-9]*'
}

a_count_ends_it() {
	start_capture -c 3
	reuse_buffer --wait
	wait_for grep -q '3 packets' "$SCRATCH/said"
	stop_capture
}

refusals() {
	expect_error "must be run as root" setpriv --reuid user1 $TOOL capture -w /tmp/pcap
	expect_error "usage: rdma-loopback capture -w" $TOOL capture
	expect_error "'many' is not a snap length" $TOOL capture -w "$SCRATCH/pcap" -s many
	expect_error "/no/such/file" $TOOL capture -w /no/such/file
	expect_error "No space left" $TOOL capture -w /dev/full
	refute compgen -G '/sys/kernel/tracing/instances/rdma-loopback-*'
}

run_case "an rping connection" an_rping_connection
run_case "NFS over RDMA" nfs_over_rdma
run_case "NVMe over Fabrics" nvme_over_fabrics
run_case "NAKs, PSNs and a snap length" naks_and_a_snap_length
run_case "losses are counted" losses_are_counted
run_case "a count ends it" a_count_ends_it
run_case "refusals say why" refusals
finish
