#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The client on node0 logs to a server on node1. When that node crashes, the next line
# must reach the backup on node2. Run it with "rdma-loopback run --nodes 3".
set -euo pipefail

# await LINE FILE
await() {
	local deadline=$((SECONDS + 60))

	until grep -qsx "$1" "$2"; do
		if ((SECONDS > deadline)); then
			echo "$2 never got the line '$1'" >&2
			exit 1
		fi
		sleep 0.1
	done
}

# The next test gets a whole network, however this one ends.
trap 'kill $(jobs -p) 2>/dev/null || true; rdma-loopback net heal' EXIT

rm -f primary.log backup.log
rdma-loopback exec node1 -- ./logger --serve >primary.log &
rdma-loopback exec node2 -- ./logger --serve >backup.log &
await listening primary.log
await listening backup.log

{
	echo before
	await before primary.log
	rdma-loopback net crash node1
	echo after
	await after backup.log
} | ./logger node1 node2

echo "the backup took over"
