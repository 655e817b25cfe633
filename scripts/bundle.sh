#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# bundle.sh OUTPUT RELEASE MODULE...: write what "rdma-loopback run" needs, from
# the Debian kernel RELEASE that is installed here and our MODULEs, built for it.
set -euo pipefail
shopt -s inherit_errexit

readonly MAX_BYTES=70000000
# init loads these, and then the driver.
readonly AT_BOOT=(virtio_pci virtio_console virtiofs configfs)
# Other kinds of root, the kernel's RDMA users, what they store on, what tests make
# links of, and the nodes' network.
readonly ON_DEMAND=(overlay virtio_blk
	ib_umad ib_ipoib
	nfsd nfsv3 nfsv4 rpcrdma 9p 9pnet_rdma 9pnet_fd nvme-rdma nvmet-rdma
	rds_rdma smc smc_diag ib_iser ib_isert ib_srp ib_srpt target_core_file sd_mod
	ksmbd cifs nls_utf8 brd loop ext4 fuse
	dummy tun veth tcp_diag udp_diag unix_diag
	bridge cls_u32 sch_htb sch_netem)
# What this kernel need not do as it boots under emulation: test its algorithms, gather
# entropy from an emulated clock (it has the host's, by RDRAND), load keys for signatures that
# our modules have lost, look for a keyboard, and look up each function that can be traced.
readonly SKIPPED=(crypto_kdf108_init blake2s_mod_init jent_mod_init load_system_certificate_list
	i8042_init ftrace_check_for_weak_functions)
# The others have no policy here, and yet slow down each open() and exec().
readonly SECURITY_MODULES=landlock,lockdown,yama,bpf

OUTPUT=$(realpath -m -- "$1")
SCRIPTS=$(dirname "$0")
readonly RELEASE=$2
[[ $RELEASE == *-arm64 ]] && MACHINE=aarch64 || MACHINE=x86_64
WORK=$(mktemp -d)
trap 'rm -rf "$WORK" "$OUTPUT.new"' EXIT
MODULES=$WORK/lib/modules/$RELEASE
LINKED=(libc6-dev libjson-c-dev libtraceevent-dev libtracefs-dev)

# needed MODPROBE-ARGUMENT...: the files that it would load, in order.
needed()
{
	modprobe -C /dev/null -S "$RELEASE" --show-depends "$@" | awk '$1 == "insmod" { print $2 }'
}

# Checking signatures and BTF would take an emulated guest seconds. And the kernel searches all
# of a module's symbols for each of its functions, so only those of traces and depmod stay.
add_module()
{
	xz -dcf "$1" >"$WORK/whole"
	"$MACHINE-linux-gnu-nm" "$WORK/whole" |
		awk '$2 ~ /[tT]/ && $3 !~ /^__pfx_/ || $3 ~ /^__(crc|ksymtab)_/ { print $3 }' \
			>"$WORK/symbols"
	"$MACHINE-linux-gnu-objcopy" --strip-unneeded --keep-symbols "$WORK/symbols" \
		-R .BTF -R .BTF.base "$WORK/whole" "$MODULES/$(basename "$1" .xz)"
}

# build TARGET: of tools/Makefile.
build()
{
	env -u MAKEFLAGS make -s -j "$(nproc)" -C "$SCRIPTS/../tools" "$1" OUTPUT="$WORK" \
		CC="$MACHINE-linux-gnu-gcc" PKG_CONFIG="$MACHINE-linux-gnu-pkgconf"
}

# What tools/cli/qemu.c uses when it has no KVM.
add_shortcuts()
{
	local IFS=,

	build unpack
	install "$WORK/static/unpack" "$OUTPUT.new/bin"
	# It would fail each run if Debian chose another compression.
	"$OUTPUT.new/bin/unpack" "$OUTPUT.new/kernel" 1<>"$WORK/vmlinux"
	echo "cryptomgr.notests lsm=$SECURITY_MODULES initcall_blacklist=${SKIPPED[*]}" \
		>"$OUTPUT.new/emulated-options"
	LINKED+=(libzstd-dev)
}

mkdir -p "$MODULES"
files=$(needed -a "${AT_BOOT[@]}" ib_uverbs rdma_ucm "${ON_DEMAND[@]}" | sort -u)
for file in $files "${@:3}"; do
	add_module "$file"
done
cp "/lib/modules/$RELEASE"/modules.{builtin,builtin.modinfo,order} "$MODULES"
depmod -b "$WORK" "$RELEASE"

build static

rm -rf "$OUTPUT.new"
mkdir -p "$OUTPUT.new"
{
	[[ $MACHINE != x86_64 ]] || needed -d "$WORK" retranslate
	needed -d "$WORK" -a "${AT_BOOT[@]}" rdma_loopback
} | sed 's/rdma_loopback\.ko$/& dyndbg=+p/' |
	"$SCRIPTS/boot.sh" "$OUTPUT.new" "$MACHINE" "/boot/vmlinuz-$RELEASE" "$WORK/static"
[[ $MACHINE != x86_64 ]] || add_shortcuts
"$SCRIPTS/server.sh" "$OUTPUT.new/server" "$MACHINE" /
cp -r "$WORK/lib/modules" "$OUTPUT.new"
cp /usr/bin/busybox "$OUTPUT.new/bin/modprobe"
# Whoever passes a bundle on owes the source of these. That of a signed image has only the
# signatures, so the kernel's is named by its headers.
# shellcheck disable=SC2016 # for dpkg
dpkg-query -Wf '${source:Package} ${source:Version}\n' linux-{image,headers}-"$RELEASE" \
	busybox-static "${LINKED[@]}" virtiofsd libcap-ng0 libgcc-s1 libseccomp2 |
	sort -u >"$OUTPUT.new/debian-sources"

size=$(du -sb "$OUTPUT.new" | cut -f 1)
if ((size > MAX_BYTES)); then
	echo "The bundle would have $size bytes, and may have $MAX_BYTES." >&2
	exit 1
fi
rm -rf "$OUTPUT"
mv "$OUTPUT.new" "$OUTPUT"
