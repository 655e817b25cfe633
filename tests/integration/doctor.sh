#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "rdma-loopback doctor", as an ordinary user.  Where it names a command, that must
# be the cure.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"

# examine STATUS [WRAPPER...]: its output is in $report.
examine() {
	local status=0

	report=$("${@:2}" setpriv --reuid user1 --regid user1 --clear-groups \
		rdma-loopback-sanitized doctor 2>&1) || status=$?
	echo "$report"
	expect_eq $status "$1"
}

# says VERDICT TOPIC [REGEX]
says() {
	grep -Eq "^$1 +$2 +.*${3-}" <<<"$report" || fail "no line says: $*"
}

# cure TOPIC: run the fix in this shell.
cure() {
	local fix

	fix=$(sed -n "/^[^ ]* *$1 /{n;s/^ *fix: *\(on the host, \)\?//p}" <<<"$report")
	[[ $fix ]] || fail "there is no fix for $1"
	fix=${fix//\$\$/$BASHPID}
	eval "${fix//sudo /}"
}

all_is_well() {
	local topic

	examine 0
	for topic in module nodes provider memlock namespace; do
		says ok $topic
	done
	if core_is_patched; then
		says ok 127.0.0.1 "lo has it, over RoCE"
	else
		says limited 127.0.0.1 "lo_cm has it, over iWARP"
		expect_match "$report" "fix: +install rdma-loopback-core-dkms"
	fi
}

# ailment TOPIC REGEX COMMAND...: the command brings it about.
ailment() {
	"${@:3}"
	examine 1
	says FAILED "$1" "$2"
	cure "$1"
	examine 0
}

unloaded() {
	defer modprobe rdma_loopback
	rmmod rdma_loopback
}

no_rdma_ucm() {
	defer modprobe rdma_ucm
	rmmod rdma_ucm
}

closed_node() {
	defer chmod 666 /dev/infiniband/rdma_cm
	chmod 600 /dev/infiniband/rdma_cm
}

no_companion() {
	not core_is_patched || skip "the patched core needs no companion"
	reload companion=0
}

# hidden FOLDER COMMAND...
hidden() {
	# shellcheck disable=SC2016 # for that shell
	unshare --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$@"
}

no_nodes() {
	examine 1 hidden /dev/infiniband
	says FAILED nodes "uverbs[0-9]+ is missing"
}

no_provider() {
	unset RDMAV_DRIVERS
	examine 1 hidden /etc/libibverbs.d
	says FAILED provider
	expect_match "$report" "fix: +sudo apt install ibverbs-providers"
}

little_memory() {
	ulimit -S -l 8192
	examine 0
	says limited memlock "only 8192 KiB"
	cure memlock
	examine 0
	says ok memlock
}

another_namespace() {
	defer wait_for omits " ns[0-9a-f]+: " rdma dev show
	namespace a
	spawn nsenter --net=/run/netns/a sleep infinity
	ip -n a link set lo down
	examine 1 inside a
	says FAILED namespace "its lo is down"
	ip -n a link set lo up
	examine 1 inside a
	says FAILED namespace "not attached"
	cure namespace
	examine 0 inside a
	says ok namespace "is attached"
}

adapter_came_first() {
	older_adapter rxe0 198.51.100.1
	if core_is_patched; then
		all_is_well
	else
		examine 1
		says FAILED 127.0.0.1 "rxe0 has it"
	fi
}

run_case "all is well" all_is_well
run_case "the driver is not loaded" ailment module "not loaded" unloaded
run_case "rdma_ucm is not loaded" ailment module "interfaces for programs" no_rdma_ucm
run_case "a node is closed to the user" ailment nodes "Permission denied" closed_node
run_case "nothing serves 127.0.0.1" ailment 127.0.0.1 "does not work" no_companion
run_case "the nodes are missing" no_nodes
run_case "the provider is missing" no_provider
run_case "locked memory is limited" little_memory
run_case "another namespace" another_namespace
run_case "an older adapter" adapter_came_first
finish
