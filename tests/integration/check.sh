#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "rdma-loopback check" and "status" as commands, and strict mode for rdma_cm and the
# kernel's users.  The selftests "mistake" and "report" have the driver's side.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/cm.sh
. "$LIB/cm.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/io.sh
. "$LIB/io.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/tool.sh
. "$LIB/tool.sh"

readonly ADDRESS=127.0.0.1
readonly AS_USER=(setpriv --reuid user1 --regid user1 --clear-groups)
DEVICE=$(localhost_device)

the_manuals_example() {
	cd "$SCRATCH"
	ends 66 example check-run
	expect_shown check-output output
	expect_eq "$(example check-json)" buffer-changed
	ends 0 $TOOL check reuse_buffer --wait
	said '0 findings, 0 errors$'
}

# The process that makes the mistake has lost its parent by then.
as_a_user_in_a_container() {
	ends 66 "${AS_USER[@]}" unshare --user --map-root-user --pid --fork --mount-proc \
		$TOOL check -- bash -c '(setsid reuse_buffer &) | cat'
	said 'buffer-changed: QP [0-9]+ \(pid [0-9]\): '
}

statuses() {
	ends 7 $TOOL check -- sh -c 'exit 7'
	said 'nothing was checked'
	ends 125 $TOOL check -- true
	said 'nothing was checked.*--allow-unchecked'
	ends 0 $TOOL check --allow-unchecked -- true
	ends 137 $TOOL CHECK sh -c 'kill -9 $$'
	ends 127 $TOOL check -- no-such-program
	ends 2 $TOOL check --json "$SCRATCH/unwritten"
	ends 125 $TOOL check --json /no/such/file -- touch "$SCRATCH/ran"
	ends 125 $TOOL check --json /dev/full -- true
	refute test -e "$SCRATCH/ran" -o -e "$SCRATCH/unwritten"
	# shellcheck disable=SC2016 # It must stay text.
	expect_eq "$($TOOL check -- echo '$(id) ;*')" '$(id) ;*'
}

# A program that its user cannot read is one that they may not debug.
a_process_out_of_reach() {
	install -m 711 "$(command -v reuse_buffer)" "$SCRATCH/secret"
	chmod 755 "$SCRATCH"
	ends 125 "${AS_USER[@]}" $TOOL check -- sh -c "ibv_devinfo && { $SCRATCH/secret; true; }"
	said 'a process was not checked'
	ends 66 $TOOL check -- "${AS_USER[@]}" "$SCRATCH/secret"
}

nested() {
	ends 66 $TOOL check -- sh -c "$TOOL check -- reuse_buffer; true"
}

signals_reach_the_command() {
	local status=0

	spawn $TOOL check -- bash -c "trap 'exit 5' TERM; touch $SCRATCH/up; while sleep 0.1; do :; done"
	wait_for test -e "$SCRATCH/up"
	kill $!
	wait $! || status=$?
	expect_eq $status 5
}

suppression() {
	ends 0 $TOOL check --suppress $'psn-mismatch, Buffer_Changed\n' -- sh -c 'reuse_buffer; true'
	said '0 findings'
	ends 2 $TOOL check --suppress buffer -- true
	said "no finding is named 'buffer'"
}

# Each name in the driver or the library is in both, and is one that can be suppressed.
every_finding_is_listed() {
	local name names

	names=$(sed -nE 's/^\t\t"([a-z-]+)",$/\1/p' "$MANUAL/../driver/strict/finding.c")
	names+=" $(sed -nE 's/^\t\t"([a-z-]+)", LEVEL.*/\1/p' "$MANUAL/../tools/preload/finding.c")"
	expect_match "$names" arm-race
	expect_match "$names" psn-mismatch
	for name in $names; do
		grep -qF "\`\`$name\`\`" "$MANUAL/checking.rst"
		grep -qF -- "${name//-/\\-}" "$MANUAL/../tools/rdma-loopback.1"
	done
	ends 0 $TOOL check --suppress "$names" ibv_devinfo
}

without_the_module() {
	defer modprobe rdma_loopback
	rmmod rdma_loopback
	ends 125 $TOOL check -- true
	said 'modprobe rdma_loopback'
	ends 1 $TOOL status
	# As a privileged container would.
	unshare --pid --fork modprobe rdma_loopback
	ends 66 $TOOL check -- reuse_buffer
}

# private_data connect|accept|reject LIMIT: one end is checked, and tries each length.
private_data() {
	local data length steps=(resolve route qp)

	[[ $DEVICE == lo_cm ]] || skip "RoCE's own CM has these limits"
	[[ $1 == connect ]] || steps=(listen=1 new resolve route qp connect request qp)
	for length in "$2" $(($2 + 1)); do
		data=$(head -c "$length" /dev/zero | tr '\0' x)
		ends $((length > $2 ? 66 : 0)) $TOOL check -- cm_steps $ADDRESS $PORT "${steps[@]}" "$1=$data"
	done
	said "private-data-too-long: .* rdma_$1\(\) was given $length bytes.*carries only $2"
	said 'Invalid argument'
}

# The client's SEND waits for a receive that the server never posts.
a_hang_is_shown() {
	local client

	spawn "${AS_USER[@]}" ibv_rc_pingpong -d lo -g 0 -r 0
	wait_for tcp_listening 18515
	spawn "${AS_USER[@]}" ibv_rc_pingpong -d lo -g 0 127.0.0.1
	client=$!
	wait_for prints no_receive $TOOL status $client
	ends 0 "${AS_USER[@]}" $TOOL status " $client"
	expect_shown status-output "$SCRATCH/output"
	expect_eq "$($TOOL status --json | jq -r '.[] | select(.waits) | "\(.pid) \(.waits.wr_id)"')" \
		"$client 0x2"
	prints "drv_waiting send drv_wr-id 0x2 drv_cause no_receive" rdma -dd resource show qp
	expect_eq "$(setpriv --reuid user2 $TOOL status --json | jq length)" 0
	ends 2 $TOOL status 12x
	ends 1 $TOOL status 4000000
}

# strictly COMMAND...: on a strict device, with no finding in the log.
strictly() {
	local before

	before=$(dmesg | grep -c '(kernel)' || true)
	configure "devices/$DEVICE" strict=1
	"$@"
	prints "strict, kernel" $TOOL status
	dmesg | grep '(kernel)' | tail -n +$((before + 1)) >"$SCRATCH/findings" || true
	expect_eq "$(<"$SCRATCH/findings")" ""
}

nfs_io() {
	nfs_serve "$SCRATCH/export"
	nfs_mount rdma $ADDRESS "$SCRATCH/mount"
	counted "$DEVICE" read_bytes $((4 * MIB)) fio_verify --filename="$SCRATCH/mount/file" \
		--size=4m --bs=64k --direct=1 --ioengine=libaio --iodepth=8
}

nvme_io() {
	nvme_serve rdma $ADDRESS "$SCRATCH/disk" 16M
	nvme_connect rdma $ADDRESS
	counted "$DEVICE" read_bytes $((4 * MIB)) fio_verify --filename="$NVME_DISK" \
		--size=4m --bs=64k --direct=1 --ioengine=libaio --iodepth=8
}

run_case "the manual's example" the_manuals_example
run_case "as a user, in a container, with a daemon" as_a_user_in_a_container
run_case "exit statuses" statuses
run_case "a process out of reach fails the check" a_process_out_of_reach
run_case "an outer check has an inner one's findings" nested
run_case "signals reach the command" signals_reach_the_command
run_case "findings are suppressed by name" suppression
run_case "the manual lists every finding" every_finding_is_listed
run_case "without the module" without_the_module
run_case "private data of a connect" private_data connect 56
run_case "private data of an accept" private_data accept 196
run_case "private data of a reject" private_data reject 148
run_case "status shows a hang" a_hang_is_shown
run_case "NFS on a strict device" strictly nfs_io
run_case "NVMe-oF on a strict device" strictly nvme_io
finish
