#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# RDS on its InfiniBand transport.  It serves 127/8 by itself, so this uses a link.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

readonly FROM=192.0.2.1 TO=192.0.2.2

# transfer OPERATION COUNTER AMOUNT [DESTINATION]
transfer() {
	counted lb0 "$2" "$3" rds_transfer $FROM "${4:-$TO}" "$1"
}

# On any device, RDS takes rds_trans_sem and rdma_cm's handler_mutex in both orders.
ignore_lock_order

# A stock Linux 7.3 does not wait for RDS's connections to close when it is unloaded,
# and leaks them.  So the link goes first, and takes them with it.
modprobe rds_rdma
defer rmmod rds_rdma
dummy_link lb0 $FROM
ip address add $TO/24 dev lb0
wait_for has_gid lb0 $TO

# RDS reconnects while the link goes, which only a kernel with patches 17 and 18 is sure
# to survive. Without the addresses, it cannot bind to the link.
core_is_patched || defer ip address flush dev lb0

run_case "datagrams up to 1 MiB" transfer datagrams send_bytes 4000000
run_case "datagrams to the sender's own address" transfer datagrams send_bytes 4000000 $FROM
run_case "RDMA write" transfer write write_bytes 1000000
run_case "RDMA read" transfer read read_bytes 1000000
run_case "atomics need the atomic right" transfer atomics errors 4
finish
