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

# The provider needs rdma-core's source, and programs work without it. A tree that was named
# to "make provider" serves again, but one that it fetched may be from before an upgrade.
NAMED=$(realpath -qe build/provider/tree) || true
[[ $NAMED != "$(realpath -m build/provider)"/* ]] || NAMED=
if [[ ${RDMA_CORE-} ]] || scripts/provider.sh "$NAMED" build/provider; then
	RDMA_CORE=$(realpath -e -- "${RDMA_CORE:-build/provider/tree}")
	export RDMA_CORE DEB_BUILD_PROFILES="${DEB_BUILD_PROFILES-} pkg.rdma-loopback.provider"
else
	echo "So there will be no rdma-loopback-provider, and programs will use rxe's provider." >&2
fi

TREE=$(mktemp -d)
trap 'rm -rf "$TREE"' EXIT
mkdir "$TREE/source"
{ dkms_sources && core_sources &&
	sources CHANGELOG.md debian provider tools scripts/{provider,sources}.sh; } | sort -u |
	xargs cp --parents -t "$TREE/source"
if [[ -d build/bundle ]]; then
	cp -RH --parents build/bundle "$TREE/source"
	export DEB_BUILD_PROFILES="${DEB_BUILD_PROFILES-} pkg.rdma-loopback.bundle"
fi
# Variables given to "make deb" are not meant for debian/rules.
(cd "$TREE/source" && env -u MAKEFLAGS -u DESTDIR dpkg-buildpackage --build=binary --no-sign -d)
mkdir -p "$OUTPUT"/{optional,provider}
rm -f "$OUTPUT"/{,optional/,provider/}rdma-*.deb
# These two replace files of the distribution, and have folders so that they can be left out.
[[ -z ${RDMA_CORE-} ]] || mv -v "$TREE"/rdma-loopback-provider_*.deb "$OUTPUT/provider"
mv -v "$TREE"/rdma-loopback-core-dkms_*.deb "$OUTPUT/optional"
cp -v "$TREE"/*.deb "$OUTPUT"
