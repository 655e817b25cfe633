#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# SMC-R is kept off the devices where it would crash the kernel.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

readonly PARAMETER=/sys/module/rdma_loopback/parameters/smc

load_smc() {
	modinfo smc &>/dev/null || skip "this kernel has no SMC"
	modprobe smc
	defer wait_for rmmod smc
}

allow_smc() {
	echo "$1" >$PARAMETER
}

falls_back() {
	local before

	load_smc
	defer allow_smc "$(<$PARAMETER)"
	allow_smc 0
	before=$(counter lo write_bytes)
	smc_echo
	expect_eq "$(counter lo write_bytes)" "$before"
	prints "SMC-R is kept out" dmesg
}

# Each of Debian's current kernels has the fix.
served() {
	load_smc
	counted lo write_bytes $((256 * 1024)) smc_echo
}

run_case "kept out, SMC falls back to TCP" falls_back
run_case "a kernel with the fix uses the device" served
finish
