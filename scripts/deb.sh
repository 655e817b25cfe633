#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# deb.sh OUTPUT: build the Debian packages. They are built from a copy, because
# dpkg-buildpackage cleans its folder and writes to the one above.
set -euo pipefail

OUTPUT=$(realpath -m -- "$1")
cd "$(dirname "$0")/.."
. scripts/sources.sh

# -I: of build-essential, the C++ compiler is not needed.
if ! dpkg-checkbuilddeps -I; then
	echo "Install what the packages are built with: sudo apt build-dep ./" >&2
	exit 2
fi

TREE=$(mktemp -d)
trap 'rm -rf "$TREE"' EXIT
mkdir "$TREE/source"
{ dkms_sources && core_sources && sources debian tools scripts/sources.sh; } | sort -u |
	xargs cp --parents -t "$TREE/source"
# Variables given to "make deb" are not meant for debian/rules.
(cd "$TREE/source" && env -u MAKEFLAGS -u DESTDIR dpkg-buildpackage --build=binary --no-sign -d)
mkdir -p "$OUTPUT/optional"
rm -f "$OUTPUT"/{,optional/}rdma-*.deb
# It takes lo_cm away, so installing OUTPUT/*.deb must not bring it.
mv -v "$TREE"/rdma-loopback-core-dkms_*.deb "$OUTPUT/optional"
cp -v "$TREE"/*.deb "$OUTPUT"
