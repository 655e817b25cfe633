# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# Compiles the checkout for a guest, natively but inside the guest's root.
# What the guest is to have goes into $OVERLAY, which it unpacks over its root.

# Linux 7.3 asks of sparse a keyword and a constant strlen that Debian's lacks.
# Run it by KBUILD_CHECKSRC: C= is dropped with Debian's 7.3 headers, which lack
# a script that it calls.
SPARSE="sparse -D__typeof_unqual__=__typeof__ '-D__builtin_strlen(s)=(sizeof(s) - 1)'"

# choose_kernel [ROOT-NAME]: from KERNEL, set ROOT, RELEASE, VMLINUZ and KDIR,
# and COMPILER, the root that builds this kernel's modules.
choose_kernel()
{
	local name=debian13 pattern="$KERNEL.*"

	case $KERNEL in
	6.1) name=debian12 ;;
	6.12) name=${1:-$name} ;;
	6.12-rt) name=debian13-rt pattern='6.12.*-rt-amd64' ;;
	esac
	install_host_packages
	mkdir -p "$BUILD/$KERNEL"
	# The long build comes first, so that another run can make the root meanwhile.
	[[ $KERNEL != debug ]] || choose_debug_kernel
	ROOT=$(root "$name")
	[[ $KERNEL != debug ]] || return 0
	RELEASE=$(find "$ROOT/usr/lib/modules" -maxdepth 1 -name "$pattern" -printf %f)
	VMLINUZ=$(find "$ROOT/boot" "$ROOT/usr/lib/modules/$RELEASE" -maxdepth 1 \
		-name "vmlinuz-$RELEASE" -o -name vmlinuz.unsigned)
	KDIR=/usr/lib/modules/$RELEASE/build
	COMPILER=$ROOT
}

# link_sources FROM DIR: mirror in DIR the files of FROM named on standard
# input, so that each kernel has objects of its own. Kbuild's MO= would do
# this, but is newer than Linux 6.12.
link_sources()
{
	local file

	mkdir -p "$2"
	find "$2" -type l -delete
	while read -r file; do
		[[ $file != */* ]] || mkdir -p "$2/${file%/*}"
		ln -s "$1/$file" "$2/$file"
	done
}

# kbuild DIR [MAKE-ARGUMENT...]: build the out-of-tree module in DIR.
kbuild()
{
	inside "$COMPILER" make -s -j "$(nproc)" -C "$KDIR" M="$1" "${@:2}" modules 2>&1 |
		sed '/^Skipping BTF generation/d; /checker-valid.sh: No such/d; /sparse.* is not available/d' >&2
}

# build_module [MAKE-ARGUMENT...]
# shellcheck disable=SC2120 # the other parts pass some
build_module()
{
	local dir=$BUILD/$KERNEL/module

	say "Building rdma_loopback for Linux $RELEASE"
	module_sources | link_sources "$TOP" "$dir"
	kbuild "$dir" ${W:+"W=$W"} "$@"
}

# add_module FILE
add_module()
{
	install -D -m 644 -t "$OVERLAY/usr/lib/modules/$RELEASE/updates" "$1"
}

add_driver()
{
	if [[ $KERNEL == debug ]]; then
		add_debug_driver
		return
	fi
	build_module
	add_module "$BUILD/$KERNEL/module/rdma_loopback.ko"
	[[ $CORE == stock ]] || add_core
}

# build_core OUTPUT: what "make core" does, with a source that cannot be written to.
build_core()
{
	local source

	source=$(core_source "$RELEASE")
	say "Building the patched rdma_cm for Linux $RELEASE"
	inside "$COMPILER" --ro-bind "$source" "$source" --setenv GNUMAKEFLAGS -s \
		scripts/core.sh "$KDIR" "$source" "$1" >&2
}

add_core()
{
	local key built

	key=$({ echo "$RELEASE" && core_sources | xargs cat; } | digest)
	find "$BUILD/$KERNEL" -maxdepth 1 -name 'core-*' ! -name "core-$key*" -exec rm -r {} +
	built=$(cached "$BUILD/$KERNEL/core-$key" build_core)
	add_module "$built/rdma_cm.ko"
}

# Debian's kernels come without siw.
add_siw()
{
	local dir=$BUILD/$KERNEL/siw series=${KERNEL%-rt} source

	source=$(linux_source "${series/debug/7.3}")/drivers/infiniband/sw/siw
	say "Building siw for Linux $RELEASE"
	(cd "$source" && sources .) | link_sources "$source" "$dir"
	kbuild "$dir" CONFIG_RDMA_SIW=m
	add_module "$dir/siw.ko"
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

# Build our provider. With PROVIDER=loopback, the guest's programs use it.
add_provider()
{
	local output=$BUILD/programs/${ROOT##*/}/provider tree

	tree=$(rdma_core_source "$(suite_of_guest)")
	say "Building the provider"
	mkdir -p "$output" "$OVERLAY/usr/local/lib"
	locked "$output" inside "$ROOT" --ro-bind "$tree" "$tree" --setenv CFLAGS '-O2 -g -Werror' \
		scripts/provider.sh "$tree" "$output" -j "$(nproc)" all sanitized >&2
	cp "$output"/*.so "$OVERLAY/usr/local/lib"
	[[ $PROVIDER == rxe ]] || RDMAV_DRIVERS=/usr/local/lib/libloopback pass RDMAV_DRIVERS
}

# build_retranslate DIR
build_retranslate()
{
	cp "$GUEST"/retranslate/* "$1"
	if [[ $KERNEL == debug ]]; then
		locked "$DEBUG" kbuild "$1" W=1
	else
		kbuild "$1" W=1
	fi
}

# The module that an emulated guest needs; its source says why.
add_retranslate()
{
	local key built

	key=$(cat "$VMLINUZ" "$GUEST"/retranslate/* | digest)
	find "$BUILD/$KERNEL" -maxdepth 1 -name 'retranslate-*' ! -name "*-$key*" -exec rm -r {} +
	built=$(cached "$BUILD/$KERNEL/retranslate-$key" build_retranslate)
	cp "$built/retranslate.ko" "$OVERLAY/usr/local/lib/guest"
}

# make_index DIR
make_index()
{
	local modules=usr/lib/modules/$RELEASE

	mkdir -p "$1/lib/modules"
	[[ ! -d $ROOT/$modules ]] || cp -rs "$ROOT/$modules" "$1/lib/modules"
	find "$1" -type l -name 'modules.*' ! -name modules.order \
		! -name modules.builtin ! -name '*.modinfo' -delete
	cp -rsf "$OVERLAY/$modules" "$1/lib/modules"
	inside "$ROOT" depmod -b "$1" "$RELEASE"
	find "$1/lib" -type f -name 'modules.*' -exec mv -t "$1" {} +
	rm -r "${1:?}/lib"
}

# Let modprobe know the added modules. depmod would take minutes under
# emulation, and its result depends on little of what is in them.
index_modules()
{
	local modules=$OVERLAY/usr/lib/modules/$RELEASE key index

	[[ -d $modules ]] || return 0
	key=$(cd "$modules" && find . -name '*.ko' | sort | xargs modinfo |
		grep -E '^(name|alias|depends|softdep):' | digest)
	index=$(cached "$ROOT.index-$RELEASE-$key" make_index)
	cp "$index"/* "$modules"
}

# add_programs FOLDER...: build each folder's programs and put them on PATH.
add_programs()
{
	local folder output goals cppflags=

	say "Building the programs in $*"
	mkdir -p "$OVERLAY/usr/local/bin"
	for folder; do
		goals=()
		if [[ $folder == tools ]]; then
			goals=(all sanitized)
		else
			cppflags="-isystem $(linux_source 7.3)/tools/testing/selftests"
		fi
		output=$BUILD/programs/${ROOT##*/}/$folder
		mkdir -p "$output"
		locked "$output" inside "$ROOT" --setenv CPPFLAGS "$cppflags" \
			make -s -j "$(nproc)" -C "$folder" OUTPUT="$output" "${goals[@]}" >&2
		find "$output" -maxdepth 1 -type f -executable \
			-exec cp -t "$OVERLAY/usr/local/bin" {} +
	done
}
