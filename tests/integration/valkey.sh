#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Valkey over RDMA, with the client from its own tests, which compares each value
# that it gets back with the one that it set.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/adapter.sh
. "$LIB/adapter.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

stores_and_returns() {
	counted lb0 write_bytes 10000 example valkey-client | tee output
	grep -q 'GET .*\[OK\]' output
}

# serving COMMAND...
serving() {
	cd "$SCRATCH"
	spawn_example valkey-server
	wait_for cm_listening 6379
	"$@"
}

dummy_link lb0 192.0.2.1
adapter
run_case "values come back as they were set" serving stores_and_returns
run_case "no adapter reaches the server" serving not_heard 6379
finish
