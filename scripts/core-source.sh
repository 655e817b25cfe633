#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# core-source.sh KDIR KSRC TREE: fill the empty folder TREE with the patched
# source of rdma_cm for the kernel in KDIR. If KSRC is empty, the source comes
# from Debian's packages and is kept under $SOURCES. The status is 2 if the
# headers are missing.
set -euo pipefail
shopt -s inherit_errexit

readonly KDIR=$1 TREE=$3 CORE=drivers/infiniband/core
TOP=$(dirname "$0")/..
KSRC=$2
# shellcheck source=scripts/sources.sh
. "$TOP/scripts/sources.sh"

refuse()
{
	printf '%s\n' "$*" >&2
	exit 3
}

headers_version()
{
	awk '$2 ~ /^LINUX_VERSION_(MAJOR|PATCHLEVEL|SUBLEVEL)$/ { print $3 }' \
		"$KDIR/include/generated/uapi/linux/version.h" | paste -sd .
}

source_version()
{
	awk '$1 ~ /^(VERSION|PATCHLEVEL|SUBLEVEL)$/ && $2 == "=" { print $3 }' \
		"$KSRC/Makefile" | paste -sd .
}

# tarball PACKAGE VERSION FOLDER: write the kernel's source, compressed.
tarball()
{
	if [[ $(dpkg-query -Wf '${db:Status-Status} ${Version}' "$1" 2>&1) == "installed $2" ]]; then
		cat "/usr/src/$1.tar.xz"
		return
	fi
	(cd "$3" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$1=$2" >&2) ||
		refuse "The source of this kernel, $1 $2, cannot be fetched:" \
			"run 'apt update', or set KSRC to the folder of that source."
	dpkg-deb --fsys-tarfile "$3"/*.deb | tar -xO "./usr/src/$1.tar.xz"
}

# Sets KSRC. The headers' package and the source's are made by one upload.
fetch()
{
	local package=linux-source-${VERSION%.*} owner upload

	owner=$(dpkg-query -S "$(realpath "$KDIR/Makefile")" 2>/dev/null) ||
		refuse "The headers in '$KDIR' are not from a Debian package," \
			"so set KSRC to the folder of that kernel's source."
	upload=$(dpkg-query -Wf '${Version}' "${owner%%:*}")
	KSRC=${SOURCES:?}/$upload
	[[ ! -d $KSRC ]] || return 0

	echo "Fetching $package $upload" >&2
	mkdir -p "$SOURCES"
	SCRATCH=$(mktemp -d "$SOURCES/fetch.XXXXXX")
	trap 'rm -r "$SCRATCH"' EXIT
	tarball "$package" "$upload" "$SCRATCH" >"$SCRATCH/tarball"
	xz -dc -T 0 <"$SCRATCH/tarball" |
		tar -x -C "$SCRATCH" --no-same-owner "$package/Makefile" "$package/$CORE"
	mv -T "$SCRATCH/$package" "$KSRC"
}

apply()
{
	patch -s -N -p 1 -F 0 -r - --no-backup-if-mismatch -d "$TREE" <"$1" >&2 ||
		refuse "The patch ${1##*/} does not apply to the cma.c of Linux $VERSION."
}

"$TOP/scripts/check-kernel.sh" "$KDIR"
grep -qx CONFIG_INFINIBAND=m "$KDIR/include/config/auto.conf" ||
	refuse "The kernel in '$KDIR' has rdma_cm built in, so no module can replace it."
VERSION=$(headers_version)
[[ $KSRC ]] || fetch
[[ -f $KSRC/Makefile && -f $KSRC/$CORE/cma.c ]] ||
	refuse "KSRC must be the top folder of a kernel's source, and '$KSRC' has no $CORE/cma.c."
# ib_core reads rdma_cm's private structure, and no symbol version guards that.
[[ $(source_version) == "$VERSION" ]] ||
	refuse "The source in '$KSRC' is Linux $(source_version), but the kernel in '$KDIR' is" \
		"$VERSION: rdma_cm must be built from the source of that very kernel."

install -D -m 644 -t "$TREE/$CORE" "$KSRC/$CORE"/{*.h,cma*.c}
cp "$TOP"/core/{Kbuild,mark.c} "$TOP/companion/core_mark.h" "$TREE"
for patch in $(cd "$TOP" && core_patches); do
	if [[ $patch == patches/0002-* ]] && ! grep -q RDMA_DRIVER_RXE "$TREE/$CORE/cma.c"; then
		patch=core/backports/no-rxe-case.patch
	fi
	apply "$TOP/$patch"
done
grep -q restricted_node_type "$TREE/$CORE/cma_priv.h" ||
	apply "$TOP/core/backports/no-restricted-node-type.patch"
