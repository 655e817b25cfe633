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

# reads FILE TEXT: until the case ends, that is what the file holds.
reads() {
	local stand_in

	stand_in=$(mktemp -p "$SCRATCH")
	printf %s "$2" >"$stand_in"
	chmod a+r "$stand_in"
	mount --bind "$stand_in" "$1"
	defer umount "$1"
}

# kernel_of DISTRIBUTION: as "uname -v" shows it there.
kernel_of() {
	local -A build=([Debian]='#1 SMP PREEMPT_DYNAMIC Debian 6.12.48-1 (2025-09-20)'
		[Ubuntu]='#45~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC Wed Sep 11 15:25:05 UTC 2'
		[Fedora]='#1 SMP PREEMPT_DYNAMIC Thu Oct 10 22:31:19 UTC 2024')

	reads /proc/sys/kernel/version "${build[$1]}"
}

# core_comes_by DISTRIBUTION REGEX
core_comes_by() {
	kernel_of "$1"
	examine 0
	expect_match "$report" "fix: +$2"
}

ways_to_the_core() {
	not core_is_patched || skip "the core is patched already"
	core_comes_by Debian "install rdma-loopback-core-dkms"
	core_comes_by Ubuntu "install rdma-loopback-core-dkms"
	core_comes_by Fedora "install the rdma_cm.ko of 'make core KSRC="
}

# key_is DISTRIBUTION FILE: Secure Boot locks the kernel down.
key_is() {
	unloaded
	kernel_of "$1"
	mount -t tmpfs none /sys/kernel/security
	defer umount /sys/kernel/security
	echo '[none] integrity confidentiality' >/sys/kernel/security/lockdown
	examine 1
	refute grep mokutil <<<"$report"
	echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown
	examine 1
	expect_match "$report" "sudo mokutil --import $2,"
}

under_ofed() {
	mount -t tmpfs none /sys/module
	defer umount /sys/module
	mkdir -p /sys/module/mlx_compat/holders/mlx5_core
	examine 1
	says FAILED module "not loaded"
	mkdir /sys/module/mlx_compat/holders/ib_core
	examine 1
	says FAILED module "MLNX_OFED or DOCA"
	refute grep modprobe <<<"$report"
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
	reads /etc/debian_version ''
	examine 1 hidden /etc/libibverbs.d
	expect_match "$report" "fix: +install rdma-core's providers"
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
run_case "each distribution's way to the patched core" ways_to_the_core
run_case "Secure Boot on Debian" key_is Debian /var/lib/dkms/mok.pub
run_case "Secure Boot on Ubuntu" key_is Ubuntu /var/lib/shim-signed/mok/MOK.der
run_case "MLNX_OFED is loaded" under_ofed
finish
