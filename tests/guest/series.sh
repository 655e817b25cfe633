# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# "make test-series": the patches, applied to a clean tree of the kernel in Debian's backports.
#
# The debug kernel is the series linked and run as a module on x86-64, where
# modpost checks its symbols and sections. So no kernel is linked here, and
# each other configuration compiles only what the series adds or changes.

SERIES=$CACHE/series
MAX_PATCH_LINES=1500

# Sign-offs are the sender's. checkpatch asks for a change to MAINTAINERS in each patch
# that adds a file. Debian's source has no history in which to look up the commit of a
# Fixes line.
series_checkpatch()
{
	printf '%s\n' "$SERIES"/series/*/*.patch |
		checkpatch --no-signoff --ignore FILE_PATH_CHANGES,UNKNOWN_COMMIT_ID
}

series_sizes()
{
	wc -l "$SERIES"/series/*/*.patch | awk -v limit=$MAX_PATCH_LINES '
		$2 != "total" && $1 > limit { print $2 " has " $1 " lines."; long = 1 }
		END { exit long }'
}

# Each goes to its own maintainer, and so must apply without the others.
series_fixes()
{
	local source patch

	source=$(linux_source)
	for patch in "$SERIES"/series/*-fixes/*.patch; do
		inside "$COMPILER" patch --dry-run -p 1 -F 0 -d "$source" -i "$patch" </dev/null
	done
}

# driver_options y|m: for the driver as the tree has it now, with all its parts.
driver_options()
{
	printf 'CONFIG_%s=y\n' 64BIT MODULES SMP NET INET IPV6 INFINIBAND_ADDR_TRANS CONFIGFS_FS \
		FTRACE ENABLE_DEFAULT_TRACERS KUNIT
	printf "CONFIG_%s=$1\n" INFINIBAND INFINIBAND_USER_ACCESS RDMA_LOOPBACK
	part_options "$SERIES/src/$IN_TREE/Kconfig"
}

# series_compile ARCH TRIPLET y|m [OPTION...]
series_compile()
{
	local make=("$SERIES" "$1" ARCH="$1" CROSS_COMPILE="$2-" W=1)
	local core product=rdma_loopback.o

	{
		driver_options "$3"
		printf 'CONFIG_%s\n' {BLOCK,BLK_DEV,FILE_LOCKING,MULTIUSER,NETWORK_FILESYSTEMS}=y \
			{NFS_FS,SUNRPC_XPRT_RDMA,RDS,RDS_RDMA}="$3" \
			{INFINIBAND_RTRS_CLIENT,BLK_DEV_RNBD_CLIENT,SMB_SERVER}="$3" \
			SMB_SERVER_SMBDIRECT=y "${@:4}"
	} | configure "${make[@]}"
	mapfile -t core < <(sed -n 's|^--- a/\(.*\)\.c$|\1.o|p' patches/*.patch | sort -u)
	kmake "${make[@]}" -s prepare
	no_warnings kmake "${make[@]}" -s "${core[@]}"
	[[ $3 == m ]] || product=built-in.a
	rm -rf "${SERIES:?}/$1/$IN_TREE"
	no_warnings kmake "${make[@]}" -s KBUILD_CHECKSRC=1 CHECK="$SPARSE" "$IN_TREE/"
	inside "$COMPILER" env -C "$SERIES/$1/$IN_TREE" "$2-nm" $product | grep ' [Tt] lb_'
}

# compile_so_far PATCH...: the driver that these make, with every symbol switched on. One
# that has no prompt yet is given one. If all have theirs, nothing may be missing from the link.
compile_so_far()
{
	local kconfig=$SERIES/src/$IN_TREE/Kconfig no_prompt='^\t(bool|tristate)$' finished=1

	apply_patches "$SERIES" "$@"
	! grep -qP "$no_prompt" "$kconfig" || finished=
	sed -Ei "s/$no_prompt/& \"Unfinished\"/" "$kconfig"
	driver_options m | configure "$SERIES" x86_64
	no_warnings kmake "$SERIES" x86_64 -s W=1 "$IN_TREE/"
	inside "$COMPILER" nm -u "$SERIES/x86_64/$IN_TREE/rdma_loopback.o" >"$RESULTS/undefined"
	[[ -z $finished ]] || ! grep -E 'lb_|rdma_loopback' "$RESULTS/undefined"
}

series_each_patch()
{
	local patch applied=()

	# The other checks want the whole series. Each check has a shell of its own.
	trap 'apply_patches "$SERIES" "$SERIES"/series/*/*.patch' EXIT
	for patch in "$SERIES"/series/*/*.patch; do
		applied+=("$patch")
		grep -q "^+++ b/$IN_TREE/" "$patch" || continue
		echo "${patch#"$SERIES"/series/}"
		compile_so_far "${applied[@]}"
	done
}

# One suite is enough to show that the kernel's lib.mk drives their Makefile.
series_selftests()
{
	local output=$SERIES/selftests

	rm -rf "$output"
	mkdir "$output"
	no_warnings inside "$(root debian13)" make -s -j "$(nproc)" OUTPUT="$output" \
		-C "$SERIES/src/tools/testing/selftests/rdma_loopback" "$output/transfer_test"
}

# With rdma-core's own warnings, and as one of its providers.
series_provider()
{
	local tree output=$SERIES/rdma-core builder

	tree=$(rdma_core_source trixie)
	builder=$(root rdma-core)
	rm -rf "$output"
	cp -r "$tree" "$output"
	inside "$COMPILER" --setenv RDMA_CORE "$output" \
		scripts/series.sh "$(linux_source)" "$output/series" >/dev/null
	cat "$output"/series/rdma-core/*.patch | inside "$builder" patch -s -p 1 -F 0 -d "$output"
	inside "$builder" cmake -S "$output" -B "$output/build" -DENABLE_RESOLVE_NEIGH=0 \
		-DENABLE_WERROR=1 -DNO_MAN_PAGES=1 -DNO_PYVERBS=1
	inside "$builder" make -s -j "$(nproc)" -C "$output/build/providers/loopback"
	inside "$builder" make -s -C "$output/build/providers/rxe"
	compgen -G "$output/build/lib/libloopback-rdmav*.so"
}

# names_in_manual REGEX: each match in the pages of the current folder, once.
names_in_manual()
{
	cat ./*.rst | tr '\n' ' ' | { grep -oP -- "$1" || (($? == 1)); } | sort -u
}

# The series' pages name nothing that stays behind: no word of the list, and no page,
# source file or symbol that the tree lacks.
# shellcheck disable=SC2016 # the backquotes are the markup of the pages
series_manual()
{
	local tree=$SERIES/src name
	local behind=(lo_cm loopback_cm companion 'stock (core|kernel|linux)' 'patched core'
		'patch(es)? [0-9]+' 'out.of.tree' dkms '(apt|dnf) install' rdma-loopback
		rdma-9p-relay xrc_open 'smc=' reuse_buffer rds_transfer smc_echo 'KERNEL='
		'(``|  )(?-i:make)\b' 'tests/(?!kunit)')

	cd "$tree/Documentation/infiniband/rdma_loopback" || return
	{
		names_in_manual "(?i)$(IFS='|' && echo "${behind[*]}")"
		for name in $(names_in_manual ':doc:`([^`<]*<)?\K[^`>]+'); do
			[[ -e $name.rst ]] || echo "the page $name"
		done
		for name in $(names_in_manual '``\K\w[\w/-]*(/|\.(c|h|sh|patch))(?=``)'); do
			[[ -e $tree/$IN_TREE/$name || -e $tree/include/uapi/$name ]] || echo "$name"
		done
		for name in $(names_in_manual '\b(lb|LB)_\w+'); do
			grep -rqw -- "$name" "$tree/$IN_TREE" || echo "$name"
		done
	} | sed 's/^/The manual names what the tree lacks: /' | tee "$RESULTS/lacking"
	[[ ! -s $RESULTS/lacking ]]
}

series_sphinx()
{
	local output=$SERIES/docs/Documentation/output

	rm -rf "$SERIES/docs"
	kmake "$SERIES" docs SPHINXDIRS=infiniband htmldocs 2>&1 | tee "$RESULTS/sphinx"
	[[ $(find "$output" -path '*/rdma_loopback/index.html') ]]
	# The kernel's other pages have warnings of their own.
	! grep -E 'rdma_loopback.*(WARNING|ERROR)' "$RESULTS/sphinx"
}

check_series()
{
	begin_checks test-series
	COMPILER=$(root builder)
	say "Applying the series to a clean Linux $(backports_series)"
	apply_series "$SERIES"
	check checkpatch series_checkpatch
	check sizes series_sizes
	check fixes series_fixes
	check arm64-64k-built-in series_compile arm64 aarch64-linux-gnu y ARM64_64K_PAGES=y
	check s390x-module series_compile s390 s390x-linux-gnu m PCI=y
	check selftests series_selftests
	check provider series_provider
	check manual series_manual
	check sphinx series_sphinx
	check each-patch series_each_patch
	run_checks
}

target_test_series()
{
	read_settings 6.12 6G 0
	locked "$SERIES" check_series
}
