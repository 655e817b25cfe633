#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# server.sh OUTPUT MACHINE ROOT: copy virtiofsd from the Debian system in ROOT, with
# its libraries and their loader, so that it runs on any distribution.
set -euo pipefail
shopt -s inherit_errexit

readonly OUTPUT=$1 MACHINE=$2 ROOT=$3

# add FILE NAME
add()
{
	local libraries library

	[[ ! -e $OUTPUT/$2 ]] || return 0
	install -D "$1" "$OUTPUT/$2"
	libraries=$("$MACHINE-linux-gnu-objdump" -p "$1" | awk '$1 == "NEEDED" { print $2 }')
	for library in $libraries; do
		add "$ROOT/usr/lib/$MACHINE-linux-gnu/$library" "${library/ld-linux*/ld.so}"
	done
}

add "$ROOT/usr/libexec/virtiofsd" virtiofsd
