# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# Compiles the checkout's programs for a guest, natively but inside the guest's root.

# Prints where the programs for ROOT are kept. Roots that differ only in their kernel, or in
# PACKAGES, have the same compiler and libraries, and share them.
programs_folder()
{
	local name=${ROOT##*/}

	[[ $name != debian* ]] || name=${name%%-*}
	echo "$BUILD/programs/$name"
}

# build_programs FOLDER [MAKE-ARGUMENT...]: print where they are.
build_programs()
{
	local output cppflags=

	output=$(programs_folder)/$1
	[[ $1 == tools ]] || cppflags="-isystem $(kselftest)"
	mkdir -p "$output"
	locked "$output" inside "$ROOT" --setenv CPPFLAGS "$cppflags" \
		make -s -j "$(nproc)" -C "$1" OUTPUT="$output" "${@:2}" >&2
	echo "$output"
}

# add_programs FOLDER [MAKE-ARGUMENT...]: build them, and put them on PATH.
add_programs()
{
	local output

	say "Building the programs in $1"
	output=$(build_programs "$@")
	mkdir -p "$OVERLAY/usr/local/bin"
	find "$output" -maxdepth 1 -type f -executable -exec cp -t "$OVERLAY/usr/local/bin" {} +
}

# add_kselftest: its helpers for scripts.
add_kselftest()
{
	local source

	source=$(kselftest)
	cp -r "$source/kselftest" "$OVERLAY/usr/local/lib/guest"
}

add_test_programs()
{
	local folder

	add_kselftest
	add_programs tools sanitized
	for folder in tests/{selftests,integration,stress,bench}; do
		add_programs "$folder"
	done
}

# build_valkey DIR
build_valkey()
{
	say "Building Valkey with RDMA, which Debian's package lacks"
	(cd "$1" && suite_apt trixie get -qq --download-only source valkey)
	tar -x -f "$1"/valkey_*.orig.tar.* -C "$1" --strip-components=1 --no-same-owner
	logged "${1%.new}.log" inside "$ROOT" make -j "$(nproc)" -C "$1/src" BUILD_RDMA=yes \
		MALLOC=libc OPTIMIZATION=-O0 DEBUG= valkey-server
	inside "$ROOT" gcc -w -o "$1/valkey-rdma-test" "$1/tests/rdma/rdma-test.c" -lrdmacm -libverbs
	mv "$1/src/valkey-server" "$1"
	find "$1" -mindepth 1 -maxdepth 1 ! -name 'valkey-*' -exec rm -r {} +
}

add_valkey()
{
	local built

	built=$(cached "$ROOT.valkey" build_valkey)
	cp "$built"/valkey-* "$OVERLAY/usr/local/bin"
}

suite_of_guest()
{
	[[ $KERNEL == 6.1 ]] && echo bookworm || echo trixie
}

# add_provider [GOAL...]: build our provider, for programs that name it.
add_provider()
{
	local output tree

	output=$(programs_folder)/provider
	tree=$(rdma_core_source "$(suite_of_guest)")
	say "Building the provider"
	mkdir -p "$output" "$OVERLAY/usr/local/lib"
	locked "$output" inside "$ROOT" --ro-bind "$tree" "$tree" --setenv CFLAGS '-O2 -g -Werror' \
		scripts/provider.sh "$tree" "$output" -j "$(nproc)" all "$@" >&2
	cp "$output"/*.so "$OVERLAY/usr/local/lib"
}

# choose_provider [GOAL...]: with PROVIDER=loopback, all of the guest's programs use ours.
choose_provider()
{
	[[ $PROVIDER == loopback ]] || return 0
	add_provider "$@"
	RDMAV_DRIVERS=/usr/local/lib/libloopback pass RDMAV_DRIVERS
}
