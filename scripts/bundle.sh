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

OUTPUT=$(realpath -m -- "$1")
SCRIPTS=$(dirname "$0")
readonly RELEASE=$2
[[ $RELEASE == *-arm64 ]] && MACHINE=aarch64 || MACHINE=x86_64
WORK=$(mktemp -d)
trap 'rm -rf "$WORK" "$OUTPUT.new"' EXIT
MODULES=$WORK/lib/modules/$RELEASE

# needed MODPROBE-ARGUMENT...: the files that it would load, in order.
needed()
{
	modprobe -C /dev/null -S "$RELEASE" --show-depends "$@" | awk '$1 == "insmod" { print $2 }'
}

# Checking signatures and BTF would take an emulated guest seconds.
add_module()
{
	xz -dcf "$1" >"$WORK/whole"
	"$MACHINE-linux-gnu-objcopy" -g -R .BTF -R .BTF.base "$WORK/whole" \
		"$MODULES/$(basename "$1" .xz)"
}

mkdir -p "$MODULES"
files=$(needed -a "${AT_BOOT[@]}" ib_uverbs rdma_ucm "${ON_DEMAND[@]}" | sort -u)
for file in $files "${@:3}"; do
	add_module "$file"
done
cp "/lib/modules/$RELEASE"/modules.{builtin,builtin.modinfo,order} "$MODULES"
depmod -b "$WORK" "$RELEASE"

env -u MAKEFLAGS make -s -j "$(nproc)" -C "$SCRIPTS/../tools" static OUTPUT="$WORK" \
	CC="$MACHINE-linux-gnu-gcc" PKG_CONFIG="$MACHINE-linux-gnu-pkgconf"

rm -rf "$OUTPUT.new"
mkdir -p "$OUTPUT.new"
{
	[[ $MACHINE != x86_64 ]] || needed -d "$WORK" retranslate
	needed -d "$WORK" -a "${AT_BOOT[@]}" rdma_loopback
} | sed 's/rdma_loopback\.ko$/& dyndbg=+p/' |
	"$SCRIPTS/boot.sh" "$OUTPUT.new" "$MACHINE" "/boot/vmlinuz-$RELEASE" "$WORK/static"
"$SCRIPTS/server.sh" "$OUTPUT.new/server" "$MACHINE" /
cp -r "$WORK/lib/modules" "$OUTPUT.new"
cp /usr/bin/busybox "$OUTPUT.new/bin/modprobe"
# Whoever passes a bundle on owes the source of these. That of a signed image has only the
# signatures, so the kernel's is named by its headers.
# shellcheck disable=SC2016 # for dpkg
dpkg-query -Wf '${source:Package} ${source:Version}\n' linux-{image,headers}-"$RELEASE" \
	busybox-static libc6-dev libjson-c-dev libtraceevent-dev libtracefs-dev \
	virtiofsd libcap-ng0 libgcc-s1 libseccomp2 | sort -u >"$OUTPUT.new/debian-sources"

size=$(du -sb "$OUTPUT.new" | cut -f 1)
if ((size > MAX_BYTES)); then
	echo "The bundle would have $size bytes, and may have $MAX_BYTES." >&2
	exit 1
fi
rm -rf "$OUTPUT"
mv "$OUTPUT.new" "$OUTPUT"
