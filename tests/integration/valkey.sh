#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Valkey over RDMA, with the client from its own tests, which compares each value
# that it gets back with the one that it set.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

stores_and_returns() {
	cd "$SCRATCH"
	spawn_example valkey-server
	wait_for cm_listening 6379
	counted "$(localhost_device)" write_bytes 10000 example valkey-client | tee output
	grep -q 'GET .*\[OK\]' output
}

run_case "values come back as they were set" stores_and_returns
finish
