# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make test-arm64": the selftests, cross-compiled, on the arm64 bundle.

target_test_arm64()
{
	local files tool all

	read_settings 6.12 6G 0
	mapfile -t all < <(selftests)
	select_tests "${all[@]}"
	install_host_packages qemu-system-arm
	files=$(root arm64)
	tool=$(ROOT=$(root bundle) build_programs tools static)/static/rdma-loopback
	bundle bundle-arm64

	begin_job test
	add_kselftest
	add_programs tests/selftests CC=aarch64-linux-gnu-gcc
	FOLDER=/tmp CHECK='' install_suites "$OVERLAY/usr/local/lib/guest" "${SUITES[@]}"
	# shellcheck disable=SC2016 # for the guest
	judge_run ${#SUITES[@]} launch_unattended "$OVERLAY" "$tool" \
		--bundle "$BUILD/bundle-arm64" --files "$files" -- \
		/bin/sh -c 'PATH=$PWD/usr/local/bin:$PATH exec usr/local/lib/guest/'"$RUNNER"
	((!FAILED))
}
