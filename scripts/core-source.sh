#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# core-source.sh KDIR KSRC TREE: fill the empty folder TREE with the patched
# source of rdma_cm for the kernel in KDIR. If KSRC is empty, the source comes
# from Debian's or Ubuntu's packages and is kept under $SOURCES. The status is 2
# if the headers are missing.
set -euo pipefail
shopt -s inherit_errexit

readonly KDIR=$1 TREE=$3 CORE=drivers/infiniband/core
TOP=$(realpath "$(dirname "$0")/..")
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

# unavailable PACKAGE VERSION
unavailable()
{
	refuse "The source of this kernel, $1 $2, cannot be fetched:" \
		"run 'apt update', or set KSRC to the folder of that source."
}

# from_tarball PACKAGE VERSION FILE DECOMPRESSOR: a binary package has the source, in FILE.
from_tarball()
{
	local file=$3

	if [[ $(dpkg-query -Wf '${db:Status-Status} ${Version}' "$1" 2>&1) != "installed $2" ]]; then
		apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$1=$2" || unavailable "$1" "$2"
		dpkg-deb --fsys-tarfile ./*.deb | tar -xO ".$file" >tarball
		file=tarball
	fi
	tar -x -I "$4" -f "$file" -C wanted --no-same-owner --strip-components=1 \
		"$1/Makefile" "$1/$CORE"
}

# from_source_package PACKAGE VERSION
from_source_package()
{
	"$TOP/scripts/apt-source.sh" apt get -qq --download-only source "$1=$2" || unavailable "$1" "$2"
	# apt has checked it against the archive's signature.
	dpkg-source -q --no-check --no-copy -x ./*.dsc whole
	(cd whole && cp -r --parents Makefile $CORE ../wanted)
}

# Sets KSRC. The headers' package and the source's are made by one upload.
fetch()
{
	local owner origin upload name how

	owner=$(dpkg-query -S "$(realpath "$KDIR/Makefile")" 2>/dev/null) ||
		refuse "The headers in '$KDIR' are not from a Debian package," \
			"so set KSRC to the folder of that kernel's source."
	origin=$(dpkg-query -Wf '${source:Package}' "${owner%%:*}")
	upload=$(dpkg-query -Wf '${source:Version}' "${owner%%:*}")
	KSRC=${SOURCES:?}/$upload

	if ! grep -q UTS_UBUNTU_RELEASE_ABI "$KDIR/include/generated/utsrelease.h"; then
		name=linux-source-${VERSION%.*}
		how=(from_tarball "$name" "$upload" "/usr/src/$name.tar.xz" 'xz -T 0')
	elif [[ $origin == linux ]]; then
		# Ubuntu's 6.8.0 keeps that name when its SUBLEVEL has become 12.
		name=linux-source-${upload%%-*}
		how=(from_tarball "$name" "$upload" "/usr/src/$name/$name.tar.bz2" bzip2)
	else
		# Its HWE and cloud kernels have no linux-source, and two may share a version.
		name=$origin KSRC+=-$origin
		how=(from_source_package "$name" "$upload")
	fi
	[[ ! -d $KSRC ]] || return 0

	echo "Fetching $name $upload" >&2
	mkdir -p "$SOURCES"
	SCRATCH=$(mktemp -d "$SOURCES/fetch.XXXXXX")
	trap 'rm -r "$SCRATCH"' EXIT
	mkdir "$SCRATCH/wanted"
	(cd "$SCRATCH"; "${how[@]}") >&2
	mv -T "$SCRATCH/wanted" "$KSRC"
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
cp "$TOP"/stock/rdma_cm/{Kbuild,mark.c} "$TOP/stock/companion/core_mark.h" "$TREE"
for patch in $(cd "$TOP" && core_patches); do
	if [[ $patch == patches/0002-* ]] && ! grep -q RDMA_DRIVER_RXE "$TREE/$CORE/cma.c"; then
		patch=stock/rdma_cm/backports/no-rxe-case.patch
	fi
	apply "$TOP/$patch"
done
grep -q restricted_node_type "$TREE/$CORE/cma_priv.h" ||
	apply "$TOP/stock/rdma_cm/backports/no-restricted-node-type.patch"
