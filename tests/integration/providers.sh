#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Our provider: when libibverbs picks it, and programs that need it.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/capture.sh
. "$LIB/capture.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

readonly TOOL=rdma-loopback-sanitized
readonly ON_RXE=(env -u RDMAV_DRIVERS)
RELEASE=$(pkgconf --modversion libibverbs | cut -d . -f 3)

serves_rxes_provider() {
	grep -qx 2 /sys/class/infiniband_verbs/uverbs*/abi_version
}

only_ours_drives_it() {
	prints '^ +lo\s' ibv_devices
	omits '^ +lo\s' "${ON_RXE[@]}" ibv_devices
	modprobe rdma_rxe
	counted lo read_bytes 10000 rping_pair 127.0.0.1
	# rxe takes its own devices with it, and a new lo would count from zero.
	rmmod rdma_rxe
	counter_reached lo read_bytes 10000
}

# is_driven_by REGEX [PREFIX...]
is_driven_by() {
	expect_match "$("${@:2}" $TOOL doctor || true)" "ok +provider +[^:]*by $1"
}

doctor_names_it() {
	is_driven_by "our own provider, $RDMAV_DRIVERS-rdmav"
	is_driven_by "rxe's provider" "${ON_RXE[@]}"
}

# rxe's own devices lack this file.
falls_back() {
	local file=/sys/class/infiniband/lo/provider_abi

	mount --bind /dev/null $file
	defer umount $file
	refute prints XRC ibv_devinfo -v -d lo
	counted lo recv_bytes 4096 mirrored tcp_listening 18515 127.0.0.1 \
		ibv_rc_pingpong -d lo -g 0 -n 5
}

# posing_as FILE: programs get a copy of libibverbs by this name, as after an upgrade.
posing_as() {
	LD_LIBRARY_PATH=$(mktemp -d -p "$SCRATCH")
	export LD_LIBRARY_PATH
	cp "$(gcc -print-file-name=libibverbs.so)" "$LD_LIBRARY_PATH/$1"
	[[ $1 == libibverbs.so.1 ]] || ln -s "$1" "$LD_LIBRARY_PATH/libibverbs.so.1"
}

refuses() {
	posing_as "$1"
	expect_match "$(ibv_devices 2>&1)" "built for rdma-core $RELEASE, .*/$1 .*build it again"
	is_driven_by "rxe's provider"
	counted lo recv_bytes 4096 mirrored tcp_listening 18515 127.0.0.1 \
		ibv_rc_pingpong -d lo -g 0 -n 5
}

accepts() {
	posing_as "$1"
	expect_eq "$(ibv_devices 2>&1 >/dev/null)" ''
	is_driven_by "our own provider"
}

leaves_rxe_alone() {
	dummy_link rxe0 198.51.100.1 rxe
	counted rxe0 sent_pkts 20 rping_pair 198.51.100.1
}

talks_to_the_other_provider() {
	local run=("ibv_$1_pingpong" -d lo -g 0 -c -n 50 -s 1024)

	counted lo recv_bytes $((2 * 50 * 1024)) converse tcp_listening 18515 \
		"${run[@]}" -- "${ON_RXE[@]}" "${run[@]}" 127.0.0.1 >"$SCRATCH/output"
	refute grep "invalid data" "$SCRATCH/output"
}

xsrq_pingpong() {
	counted lo recv_bytes $((2 * 50 * 4096)) mirrored tcp_listening 18515 127.0.0.1 \
		ibv_xsrq_pingpong -d lo -g 0 -n 50
}

# tshark has no names for XRC's opcodes. A request has an XRCETH, of 4 bytes, where
# RC's would take 178.
xrc_is_captured() {
	start_capture -s 100
	mirrored tcp_listening 18515 127.0.0.1 ibv_xsrq_pingpong -d lo -g 0 -n 5 -s 100
	dissect infiniband.bth.psn infiniband.bth.opcode frame.len
	# The client can send before the server's QP is ready, and then repeats that PSN.
	sort -u -o "$SCRATCH/packets" "$SCRATCH/packets"
	shown 10 "\t$((0xa4))\t182$"
	shown 10 "\t$((0xb1))\t82$"
}

# perftest_on_xrc PROGRAM COUNTER
perftest_on_xrc() {
	counted lo "$2" 100 mirrored tcp_listening 18515 127.0.0.1 "$1" -d lo -c XRC -n 100 -F
}

# The harness ends each test with _exit(), so leaks are not looked for.
under_the_sanitizers() {
	RDMAV_DRIVERS+=-sanitized ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD=$(gcc -print-file-name=libasan.so) "$1_test"
}

if [[ ! ${RDMAV_DRIVERS-} ]]; then
	echo "1..0 # SKIP it needs PROVIDER=loopback"
	exit 0
fi
if serves_rxes_provider; then
	run_case "doctor says which provider is in use" doctor_names_it
	run_case "a device without our mark gets rxe's provider" falls_back
	run_case "it refuses the next release" refuses "libibverbs.so.1.14.$((RELEASE + 1)).0"
	run_case "it refuses the one before" refuses "libibverbs.so.1.14.$((RELEASE - 1)).$RELEASE"
	run_case "it refuses an unknown release" refuses libibverbs.so.1
	run_case "it accepts a stable update of its release" accepts "libibverbs.so.1.14.$RELEASE.99"
	for type in rc ud; do
		run_case "the two providers talk over ${type^^}" talks_to_the_other_provider $type
	done
else
	run_case "with its own driver ID, the device is no concern of rxe's" only_ours_drives_it
fi
run_case "an rxe device gets rxe's provider" leaves_rxe_alone
run_case "ibv_xsrq_pingpong" xsrq_pingpong
run_case "a capture of XRC" xrc_is_captured
run_case "ib_send_bw -c XRC" perftest_on_xrc ib_send_bw recv_requests
run_case "ib_write_lat -c XRC" perftest_on_xrc ib_write_lat write_requests
run_case "ib_read_bw -c XRC" perftest_on_xrc ib_read_bw read_requests
for suite in provider extended rereg xrc; do
	run_case "$suite under ASan and UBSan" under_the_sanitizers $suite
done
finish
