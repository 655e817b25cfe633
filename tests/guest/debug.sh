# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# The debug kernel: the source of Debian's backports, the patch series and debug.config.
#
# All checkouts share one tree in $DEBUG, under its lock, so that only what
# differs is rebuilt. Each keeps a copy of its result in $BUILD/debug.

DEBUG=$CACHE/debug
IN_TREE=drivers/infiniband/sw/loopback

# kmake TREE OBJECTS [MAKE-ARGUMENT...]
kmake()
{
	# A fixed stamp, or every build would link the kernel again.
	inside "$COMPILER" --setenv KBUILD_BUILD_TIMESTAMP 2026-01-01 \
		--setenv KBUILD_BUILD_HOST builder --setenv KBUILD_BUILD_VERSION 1 \
		make -j "$(nproc)" -C "$1/src" O="$1/$2" "${@:3}"
}

# configure TREE OBJECTS [MAKE-ARGUMENT...]: tinyconfig and the options on
# standard input, every one of which must take effect.
configure()
{
	local config=$1/$2/.config wanted lost

	wanted=$(grep -E '^(# )?CONFIG_')
	kmake "$@" -s tinyconfig >/dev/null
	echo "$wanted" >>"$config"
	kmake "$@" -s olddefconfig >/dev/null 2>&1
	# Of several lines for one option the last counts. One that is off may be absent.
	lost=$(awk '{ match($0, /CONFIG_[A-Za-z0-9_]+/); name = substr($0, RSTART, RLENGTH) }
		NR == FNR { wanted[name] = /^#/ ? "" : $0; next }
		/^CONFIG_/ { got[name] = $0 }
		END { for (name in wanted) if (wanted[name] != got[name]) print name }' \
		- "$config" <<<"$wanted")
	[[ -z $lost ]] || die "These options did not take effect: ${lost//$'\n'/ }."
}

# link_tree DIR SOURCE
link_tree()
{
	cp -al "$2/." "$1"
}

# write_series TREE: this checkout's patches, in TREE/series.
write_series()
{
	local source

	source=$(linux_source)
	mkdir -p "$1"
	inside "$COMPILER" scripts/series.sh "$source" "$1/series" >/dev/null
}

# apply_patches TREE PATCH...: make TREE/src a clean tree with these applied, leaving
# alone the files that are right already.
apply_patches()
{
	local source stage=$1/stage file

	source=$(linux_source)
	cached "$1/src" link_tree "$source" >/dev/null

	# Files that an earlier series changed start clean as well.
	sed -n 's|^--- a/||p' "${@:2}" >>"$1/changed"
	sort -u -o "$1/changed" "$1/changed"
	rm -rf "$stage"
	while read -r file; do
		[[ ! -e $source/$file ]] || install -D -m 644 "$source/$file" "$stage/$file"
	done <"$1/changed"
	cat "${@:2}" | inside "$COMPILER" patch -s -p 1 -F 0 -d "$stage"
	[[ $1 != "$DEBUG" ]] || echo 'GCOV_PROFILE := y' >>"$stage/$IN_TREE/Makefile"

	# rsync replaces files, so the clean tree's side of a hard link stays clean.
	inside "$COMPILER" rsync -r --checksum --delete --filter='R **/*loopback/**' \
		--filter='R /include/uapi/rdma/*loopback*' --filter='P *' "$stage/" "$1/src"
}

# apply_series TREE
apply_series()
{
	write_series "$1"
	apply_patches "$1" "$1"/series/*/*.patch
}

# part_options KCONFIG: switch on all that is optional in it.
part_options()
{
	sed -n 's/^config \(RDMA_LOOPBACK_.*\)/CONFIG_\1=y/p' "$1"
}

debug_options()
{
	cat "$GUEST/debug.config"
	echo CONFIG_RDMA_LOOPBACK=m
	part_options Kconfig
	[[ $RXE_ABI ]] || echo '# CONFIG_RDMA_LOOPBACK_RXE_ABI is not set'
}

compile_debug_kernel()
{
	apply_series "$DEBUG"
	debug_options | configure "$DEBUG" obj
	say "Building the debug kernel (the first time takes about 30 CPU-minutes)"
	logged "$BUILD/debug/build.log" kmake "$DEBUG" obj bzImage modules
	! grep -A 8 "$IN_TREE/.*warning:" "$BUILD/debug/build.log" >&2 ||
		say "The driver does not compile cleanly"
}

# install_debug_kernel DIR
install_debug_kernel()
{
	compile_debug_kernel
	kmake "$DEBUG" obj -s INSTALL_MOD_PATH="$1/usr" DEPMOD=true modules_install
	rm "$1"/usr/lib/modules/*/build
	cp "$DEBUG"/obj/{arch/x86/boot/bzImage,include/config/kernel.release} "$1"
	# gcov needs the notes and the source of the very build that ran.
	cp -r "$DEBUG/src/$IN_TREE" "$1/source"
	(cd "$DEBUG/obj/$IN_TREE" && find . -name '*.gcno' | cpio -pd --quiet "$1/notes")
}

# debug_kernel: print the folder of the kernel for the checkout as it is now.
debug_kernel()
{
	{ driver_sources && sources patches scripts/series*.sh "$GUEST"/debug.*; } |
		xargs -d '\n' sha256sum | current "$BUILD/debug/${RXE_ABI:+rxe-}kernel" locked_debug_install
}

locked_debug_install()
{
	locked "$DEBUG" install_debug_kernel "$1"
}

choose_debug_kernel()
{
	COMPILER=$(root builder)
	INSTALLED=$(debug_kernel)
	RELEASE=$(<"$INSTALLED/kernel.release")
	VMLINUZ=$INSTALLED/bzImage
	KDIR=$DEBUG/obj
}

add_debug_driver()
{
	local module

	cp -rl "$INSTALLED/usr" "$OVERLAY"
	[[ $OUT_OF_TREE ]] || return 0
	rm -r "$OVERLAY/usr/lib/modules/$RELEASE/kernel/$IN_TREE"
	module=$(locked "$DEBUG" build_driver all GCOV_PROFILE=y)
	add_module "$module"
}
