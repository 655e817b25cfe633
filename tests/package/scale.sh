#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Many nodes, in a guest of the default size. Emulated, this takes minutes.

# shellcheck source=tests/package/lib.sh
. "$(dirname "$0")/lib.sh"

CASE_SECONDS=900

# Each node connects to those after it. Its client then waits for more input, so all 2016
# connections exist at once.
talk_to_later_nodes() {
	local later i

	read -ra later <<<"$RDMA_LOOPBACK_NODES"
	later=("${later[@]:RDMA_LOOPBACK_NODE + 1}")
	./reads "ready/$HOSTNAME" &
	for i in "${later[@]}"; do
		until [[ -e ready/$i ]]; do sleep 2; done
	done
	mkfifo /dev/shm/hosts
	exec 3<>/dev/shm/hosts
	exec 4< <(exec ./reads <&3)
	echo "${later[@]}" >&3
	for i in "${later[@]}"; do
		read -r _ i <&4
		echo "$i"
	done
}

all_talk() {
	build reads
	mkdir ready
	exits 0 rdma-loopback run --nodes 64 --each --timeout 800 -- \
		bash -ec "$(declare -f talk_to_later_nodes); talk_to_later_nodes"
	expect_eq "$(grep -Ex 'node[0-9]+: node[0-9]+' out | sort -u | wc -l)" 2016
}

first_reaches_last() {
	spawn on node255 ./reads ready
	wait_for test -e ready
	expect_match "$(./reads <<<node255)" ' node255$'
}

most_nodes() {
	build reads
	in_guest first_reaches_last --nodes 256
}

run_case "64 nodes all talk to each other" in_scratch all_talk
run_case "256 nodes" in_scratch most_nodes
finish
