#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma_cm on the loopback addresses of other network namespaces: "rdma-loopback
# attach", and the parameter that does the same.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"

readonly PORT=7471
readonly PARAMETER=/sys/module/rdma_loopback/parameters/namespaces
readonly TOOL=rdma-loopback-sanitized

# Namespaces go in the background, and take their devices with them.
devices_are_gone() {
	wait_for omits " ns[0-9a-f]+: " rdma dev show
}

# attached NAMESPACE...: new ones, until the scope ends.  Sets $device to the last one's.
attached() {
	local name

	defer devices_are_gone
	for name; do
		namespace "$name"
		device=$($TOOL attach "/run/netns/$name")
	done
}

# within NAMESPACE COMMANDS: a line of bash, which can use the library.
within() {
	inside "$1" bash -c ". ${LIB@Q}.sh; for part in pair rping nfs; do . \$LIB/\$part.sh; done; $2"
}

is_not_served() {
	refute inside "$1" cm_steps 127.0.0.1 $PORT listen=1 new resolve route qp connect request
}

by_path() {
	attached a
	expect_match "$device" '^ns[0-9a-f]{8}$'
	within a "serves $device 127.0.0.1; serves $device ::1"
	expect_eq "$($TOOL attach /run/netns/a)" "$device"
	expect_eq "$(rdma dev show | grep -c ' ns')" 1
}

# Its lo is down, and the PID is as a command's output may give it.
by_pid() {
	local pid

	defer devices_are_gone
	spawn unshare --net sleep infinity
	pid=$!
	wait_for not test /proc/$pid/ns/net -ef /proc/1/ns/net
	device=$($TOOL Attach " $pid"$'\n')
	ip netns attach a $pid
	defer remove_namespace a
	within a "serves $device 127.0.0.1"
}

# Linux 6.1 finds a request's device by the MAC, which is zero in all other cases.
# The host's lo is spared, as no netdev can go back to zero.
with_a_mac() {
	attached a
	ip -n a link set lo address 02:00:00:00:00:01
	core_is_patched ||
		wait_for grep -q ^0200:0000:0001: "/sys/class/infiniband/$device/ports/1/gids/0"
	within a "serves $device 127.0.0.1"
}

the_host_is_left_alone() {
	expect_eq "$($TOOL attach 1)" "$(localhost_device)"
	devices_are_gone
}

# listen NAMESPACE ADDRESS: for one message.
listen() {
	spawn nsenter --net="$(netns_file "$1")" cm_steps "$2" $PORT listen=8 \
		"touch=$SCRATCH/$1.ready" request qp accept established "receive=$SCRATCH/$1.heard"
	servers+=($!)
	wait_for test -e "$SCRATCH/$1.ready"
}

# one_port_for_all ADDRESS: only the last to listen is not tried by a stranger first.
one_port_for_all() {
	local name pid servers=()

	attached a b
	for name in a host b; do
		inside $name cm_steps "$1" $PORT resolve route qp connect rejected
		listen $name "$1"
	done
	for name in b a host; do
		echo "from $name" >"$SCRATCH/message"
		inside $name cm_steps "$1" $PORT resolve route qp connect established \
			"send=$SCRATCH/message" disconnected
		expect_eq "$(<"$SCRATCH/$name.heard")" "from $name"
	done
	for pid in "${servers[@]}"; do
		wait "$pid"
	done
}

one_gid_for_all() {
	core_is_patched || skip "needs the patched core"
	one_port_for_all gid=::ffff:127.0.0.1
}

kernel_users() {
	attached a
	head -c 1M /dev/urandom >"$SCRATCH/file"
	within a "nfs_serve $SCRATCH/export; nfs_mount rdma 127.0.0.1 $SCRATCH/mount 3
		counted $device read_bytes $((1 << 20)) \
			dd if=$SCRATCH/file of=$SCRATCH/mount/file bs=1M conv=fsync
		cmp $SCRATCH/file $SCRATCH/export/file"
}

gone_under_a_connection() {
	attached a
	spawn nsenter --net=/run/netns/a rping -s -P -a 127.0.0.1 -p $PORT
	wait_for cm_listening $PORT
	spawn nsenter --net=/run/netns/a rping -c -a 127.0.0.1 -p $PORT
	wait_for counter_reached "$device" read_requests 10
	ip netns del a
	killall -KILL rping
	devices_are_gone
	wait_for omits . rdma resource show cm_id
}

# Prints the name of the one device that a namespace has been given.
new_device() {
	wait_for prints " ns[0-9a-f]+: " rdma dev show
	rdma dev show | grep -Eo 'ns[0-9a-f]{8}'
}

set_parameter() {
	echo "$1" >$PARAMETER
}

by_parameter() {
	defer devices_are_gone
	expect_eq "$(<$PARAMETER)" N
	namespace a
	is_not_served a

	defer set_parameter 0
	set_parameter 1
	namespace b
	device=$(new_device)
	within b "serves $device 127.0.0.1"
	expect_eq "$($TOOL attach /run/netns/b)" "$device"
	is_not_served a
}

by_parameter_at_load() {
	defer devices_are_gone
	namespace a
	reload namespaces=1
	within a "serves $(new_device) ::1"
}

# In shared mode each namespace has a copy of every device's files, at about 200 bytes each.
few_files() {
	attached a
	(($(ip netns exec a find "/sys/class/infiniband/$device/" | wc -l) < 120))
}

exclusive_mode() {
	defer set_mode shared
	set_mode exclusive
	namespace a
	if core_is_patched; then
		device=$($TOOL attach /run/netns/a)
		refute device_exists "$device"
		within a "serves $device 127.0.0.1"

		defer set_parameter 0
		set_parameter 1
		namespace b
		wait_for prints ' ns[0-9a-f]+: ' inside b rdma dev show
		omits ' ns[0-9a-f]+: ' rdma dev show
	else
		expect_error "exclusive mode needs the patched core" $TOOL attach /run/netns/a
		devices_are_gone
		omits . inside a rdma dev show
	fi
}

refusals() {
	namespace a
	mkfifo "$SCRATCH/fifo"
	expect_error "no process 4194305" $TOOL attach 4194305
	expect_error "PID 0 is what a container shows" $TOOL attach 0
	expect_error "'a' is no PID, and no file" $TOOL attach a
	expect_error "not a network namespace" $TOOL attach /proc/1/ns/mnt
	expect_error "not a network namespace" $TOOL attach "$SCRATCH/fifo"
	expect_error "on the host, as root" setpriv --reuid user1 $TOOL attach /run/netns/a
	expect_error "on the host, as root" inside a $TOOL attach /run/netns/a
	expect_error "usage: rdma-loopback attach PID" $TOOL attach
	expect_error "no command 'atach'" $TOOL atach 1
	reload
	rmmod rdma_loopback
	expect_error "does not serve the host's 127.0.0.1" $TOOL attach /run/netns/a
}

# completes EXPECTED WORD...: the last word is the one to complete.
completes() {
	COMP_WORDS=(rdma-loopback "${@:2}")
	COMP_CWORD=$(($# - 1))
	_rdma_loopback rdma-loopback "${*: -1}" "${*: -2:1}"
	expect_eq "${COMPREPLY[*]}" "$1"
}

completion() {
	# shellcheck source=tools/rdma-loopback.bash
	. "$LIB/../../../tools/rdma-loopback.bash"
	# It is written for an interactive shell.
	compopt() { :; }
	namespace a
	completes doctor d
	completes --suppress check --su
	completes '--json --guest --help' status -
	completes --throwaway run --th
	completes /run/netns/a attach ''
	completes $$ attach $$
	completes '' doctor ''
}

run_case "a namespace by its path, twice" by_path
run_case "a namespace by a PID" by_pid
run_case "lo may have a MAC address" with_a_mac
run_case "the host's own namespace is left as it is" the_host_is_left_alone
run_case "each has its own 127.0.0.1" one_port_for_all 127.0.0.1
run_case "each has its own ::1" one_port_for_all ::1
run_case "each has its own AF_IB ports" one_gid_for_all
run_case "NFS inside a namespace" kernel_users
run_case "the device goes with a namespace that is killed" gone_under_a_connection
run_case "the parameter serves namespaces that come up" by_parameter
run_case "at load it serves those that are up" by_parameter_at_load
run_case "a namespace's device has few files" few_files
run_case "exclusive mode" exclusive_mode
run_case "refusals say why" refusals
run_case "bash completion" completion
finish
