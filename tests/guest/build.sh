# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# Compiles the modules for a guest, natively but inside the guest's root.
# What the guest is to have goes into $OVERLAY, which it unpacks over its root.

# Linux 7.3 asks of sparse a keyword and a constant strlen that Debian's lacks.
# Run it by KBUILD_CHECKSRC: C= is dropped with Debian's 7.3 headers, which lack
# a script that it calls.
SPARSE="sparse -D__typeof_unqual__=__typeof__ '-D__builtin_strlen(s)=(sizeof(s) - 1)'"

# choose_kernel [ROOT-NAME]: from KERNEL, set ROOT, RELEASE, VMLINUZ and KDIR,
# and COMPILER, the root that builds this kernel's modules. KERNEL=backports becomes
# the number of that series.
choose_kernel()
{
	local name pattern

	install_host_packages
	[[ $KERNEL != backports ]] || KERNEL=$(backports_series)
	name=debian13-$KERNEL pattern="$KERNEL.*"
	case $KERNEL in
	6.1) name=debian12 ;;
	6.12) name=${1:-debian13} ;;
	debug) name=debian13 ;;
	6.12-rt) pattern='6.12.*-rt-amd64' ;;
	esac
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

# compile_driver DIR [MAKE-ARGUMENT...]
compile_driver()
{
	say "Building rdma_loopback for Linux $RELEASE"
	module_sources | link_sources "$TOP" "$1"
	kbuild "$1" ${W:+"W=$W"} "${@:2}"
}

# build_driver PARTS [MAKE-ARGUMENT...]: print the module's file.
build_driver()
{
	local dir=$BUILD/$KERNEL/module choice=()

	[[ $1 == all ]] || dir+=-${1// /-} choice=("PARTS=$1")
	locked "$dir" compile_driver "$dir" "${choice[@]}" "${@:2}"
	echo "$dir/rdma_loopback.ko"
}

# add_module FILE
add_module()
{
	install -D -m 644 -t "$OVERLAY/usr/lib/modules/$RELEASE/updates" "$1"
}

add_driver()
{
	local module folder

	if [[ $KERNEL == debug ]]; then
		add_debug_driver
		return
	fi
	module=$(build_driver "$PARTS")
	add_module "$module"
	[[ $CORE == patched ]] || return 0
	folder=$(patched_core)
	add_module "$folder/rdma_cm.ko"
}

# build_core OUTPUT [SOURCE]: what "make core" does, with a source that cannot be written to.
build_core()
{
	local source

	source=${2:-$(kernel_source "$ROOT" "$RELEASE")}
	say "Building the patched rdma_cm for Linux $RELEASE"
	inside "$COMPILER" --ro-bind "$source" "$source" --setenv GNUMAKEFLAGS -s \
		scripts/core.sh "$KDIR" "$source" "$1" >&2
}

# Prints the folder of the patched rdma_cm.
patched_core()
{
	{ echo "$RELEASE" && core_sources | xargs cat; } | current "$BUILD/$KERNEL/core" build_core
}

# Debian's kernels come without siw.
add_siw()
{
	local dir=$BUILD/$KERNEL/siw series=${KERNEL%-rt} source

	source=$(linux_source "${series#debug}")/drivers/infiniband/sw/siw
	say "Building siw for Linux $RELEASE"
	(cd "$source" && sources .) | link_sources "$source" "$dir"
	kbuild "$dir" CONFIG_RDMA_SIW=m
	add_module "$dir/siw.ko"
}

# build_retranslate DIR
build_retranslate()
{
	cp tools/guest/retranslate/* "$1"
	if [[ $KERNEL == debug ]]; then
		locked "$DEBUG" kbuild "$1" ${W:+"W=$W"}
	else
		kbuild "$1" ${W:+"W=$W"}
	fi
}

# Prints the folder of the module that an emulated guest needs; its source says why.
retranslate()
{
	cat "$VMLINUZ" tools/guest/retranslate/* | current "$BUILD/$KERNEL/retranslate" build_retranslate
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
