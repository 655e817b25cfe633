# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make test-arm64": the arm64 bundle's own programs, and on it the selftests, cross-compiled.

target_test_arm64()
{
	local files all

	read_settings 6.12 6G 0
	mapfile -t all < <(selftests)
	select_tests "${all[@]}"
	install_host_packages qemu-system-arm
	files=$(root arm64)
	# The tool, and its file server, are this machine's.
	bundle bundle
	bundle bundle-arm64

	begin_job test
	add_programs tests/selftests CC=aarch64-linux-gnu-gcc
	# What this guest has, for the list of expected skips.
	KERNEL=arm64 CORE=patched PROVIDER=rxe CHECK=
	# shellcheck disable=SC2016 # for the guest
	judge_run launch_unattended "$OVERLAY" "$BUILD/bundle/rdma-loopback" \
		--bundle "$BUILD/bundle-arm64" --files "$files" --writable="$RESULTS" -- \
		/bin/bash -c 'env -C /dev/rdma-loopback/bundle/server ./ld.so --library-path . \
				./virtiofsd --version >&2 &&
			/dev/rdma-loopback/bundle/rdma-loopback doctor >&2 &&
			PATH=$PWD/usr/local/bin:$PATH && cd /tmp && '"$(suites_command "$OVERLAY")"
}
