#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A monitoring agent that reads sysfs.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

readonly PORT=9100

# metric NAME: print its value for lo.
metric() {
	printf 'GET /metrics HTTP/1.0\r\n\r\n' | socat -t "$WAIT_SECONDS" - TCP:127.0.0.1:$PORT,shut-none |
		awk -v name="node_infiniband_$1{" 'index($1, name) == 1 && /device="lo"/ {
			printf "%d\n", $NF; found = 1 } END { exit !found }'
}

follows_traffic() {
	local sent received

	spawn prometheus-node-exporter --web.listen-address 127.0.0.1:$PORT \
		--collector.disable-defaults --collector.infiniband
	wait_for tcp_listening $PORT
	expect_eq "$(metric info)" 1
	sent=$(metric port_data_transmitted_bytes_total)
	received=$(metric port_data_received_bytes_total)
	mirrored tcp_listening 18515 127.0.0.1 ibv_rc_pingpong -d lo -g 0 -n 50 -s 4096
	expect_eq "$(metric port_data_transmitted_bytes_total)" $((sent + 2 * 50 * 4096))
	expect_eq "$(metric port_data_received_bytes_total)" $((received + 2 * 50 * 4096))
}

run_case "prometheus-node-exporter follows the traffic" follows_traffic
finish
