# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# How fast QPs, CQs and connections are made.

# connections PEER: the driver gets a link too, as a stock rdma_cm refuses 127.0.0.1.
connections() {
	local host=${ADDRESS[$1]}

	if [[ ${DEVICE[$1]} == lo ]]; then
		host=198.18.3.1
		dummy_link bench_link $host
	fi
	as_peer "$1" bench_setup connect "$host"
}

measure_setup() {
	local peer object

	for peer in ${CONTENDERS//tcp/}; do
		for object in qp cq; do
			record $object "" "$peer" as_peer "$peer" bench_setup $object "${DEVICE[$peer]}"
		done
		record connect "" "$peer" connections "$peer"
	done
}
