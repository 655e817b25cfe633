#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# boot.sh OUTPUT MACHINE KERNEL PROGRAMS: write the part of a bundle that boots.
# PROGRAMS is the folder of "make -C tools static".
# Each line of input is a module's file and its parameters, in the order of loading.
set -euo pipefail

readonly OUTPUT=$1 MACHINE=$2 KERNEL=$3 PROGRAMS=$4
FILES=$(mktemp -d)
trap 'rm -r "$FILES"' EXIT

mkdir "$FILES/modules"
install "$PROGRAMS/init" "$FILES"
install "$PROGRAMS"/{rdma-loopback,librdma-loopback.so} "$OUTPUT"
install -D -t "$OUTPUT/bin" "$PROGRAMS"/{enter,examine}
while read -r file parameters; do
	name=$(basename "$file" .xz)
	[[ ! -e $FILES/modules/$name ]] || continue
	xz -dcf "$file" >"$FILES/modules/$name"
	echo "$name $parameters"
done >"$FILES/modules/list"
# Not compressed, which would cost an emulated guest a second.
(cd "$FILES" && find . -mindepth 1 | cpio -o -H newc -R 0:0 --quiet) >"$OUTPUT/initramfs"

# An arm64 kernel does not decompress itself; QEMU does that.
if [[ $MACHINE == aarch64 ]]; then
	gzip -dcf "$KERNEL" | gzip -n
else
	cat "$KERNEL"
fi >"$OUTPUT/kernel"

format=$(awk '$2 == "BUNDLE_FORMAT" { print $3 }' "$(dirname "$0")/../tools/guest/channel.h")
echo "$format $MACHINE" >"$OUTPUT/format"
