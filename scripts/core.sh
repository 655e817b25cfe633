#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# core.sh KDIR KSRC OUTPUT: build OUTPUT/rdma_cm.ko, the kernel's own with our
# patches. KSRC may be empty; see core-source.sh. A failure leaves no module.
set -euo pipefail

readonly KDIR=$1
OUTPUT=$(realpath -m -- "$3")

# exports SYMVERS: the versions and names of the symbols of rdma_cm.
exports()
{
	awk '$3 ~ /(^|\/)rdma_cm$/ { print $1, $2 }' "$1" | sort
}

rm -rf "$OUTPUT"
mkdir -p "$OUTPUT"
"$(dirname "$0")/core-source.sh" "$KDIR" "$2" "$OUTPUT"
# Variables given to "make core" are not meant for the kernel's build.
env -u MAKEFLAGS -u KSRC make -j "$(nproc)" -C "$KDIR" M="$OUTPUT" modules

changed=$(comm -23 <(exports "$KDIR/Module.symvers") <(exports "$OUTPUT/Module.symvers"))
if [[ $changed ]]; then
	rm "$OUTPUT/rdma_cm.ko"
	echo "The source is not that of the kernel in '$KDIR', whose modules" \
		"need another $(awk 'NR == 1 { print $2 }' <<<"$changed")()." >&2
	exit 3
fi
