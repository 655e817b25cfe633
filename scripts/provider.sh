#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# provider.sh TREE OUTPUT [MAKE-ARGUMENT...]: build OUTPUT/libloopback-rdmavN.so against
# TREE, the source of rdma-core. If that is empty, apt fetches the installed release's.
set -euo pipefail

die()
{
	printf '%s\n' "$*" >&2
	exit 2
}

# fetch_archive VERSION: upstream's, into the current folder.
fetch_archive()
{
	local apt=("$TOP/scripts/apt-source.sh" apt) upload

	# The installed upload may have left the archive.
	upload=$("${apt[@]}" cache showsrc rdma-core |
		awk -v wanted="$1-" '$1 == "Version:" && index($2, wanted) == 1 { print $2 }' | tail -n 1)
	[[ $upload ]] && "${apt[@]}" get -qq --download-only --tar-only source "rdma-core=$upload"
}

# fetch_tree: set TREE. Upstream's archive is enough, as a distribution keeps the private ABI.
fetch_tree()
{
	local version

	# shellcheck disable=SC2016 # for dpkg
	version=$(dpkg-query -Wf '${source:Version}' libibverbs-dev) ||
		die "Install libibverbs-dev, or name rdma-core's source: make provider RDMA_CORE=<folder>."
	version=${version%-*}
	TREE=$OUTPUT/rdma-core-$version
	[[ ! -d $TREE ]] || return 0

	rm -rf "$TREE.new"
	mkdir "$TREE.new"
	(cd "$TREE.new" && fetch_archive "$version") ||
		die "apt cannot fetch the source of rdma-core $version." \
			"Name a tree of it: make provider RDMA_CORE=<folder>."
	rm -r "$TREE.new/apt"
	tar -x -f "$TREE.new"/rdma-core_*.orig.tar.* -C "$TREE.new" --strip-components=1 \
		--no-same-owner
	mv "$TREE.new" "$TREE"
}

TOP=$(realpath "$(dirname "$0")/..")
TREE=$1
OUTPUT=$(realpath -m -- "$2")
mkdir -p "$OUTPUT"
[[ $TREE ]] || fetch_tree
[[ -f $TREE/libibverbs/driver.h ]] || die "RDMA_CORE must be the source of rdma-core, and '$TREE' is not."
# What a provider sees of libibverbs can change with any release.
release=$(pkgconf --modversion libibverbs | cut -d . -f 3) || die "Install libibverbs-dev and pkgconf."
((release >= 39)) || die "The provider needs rdma-core 39 or later, and release $release is installed."
grep -q "^set(PACKAGE_VERSION \"$release\." "$TREE/CMakeLists.txt" ||
	die "The installed rdma-core is release $release, and '$TREE' is the source of another."

# Through links, make never sees a path that has a space. Another tree starts it afresh.
TREE=$(realpath -- "$TREE")
[[ $(readlink "$OUTPUT/tree") == "$TREE" ]] || rm -rf "$OUTPUT"/{include,*.so}
ln -sfn "$TREE" "$OUTPUT/tree"
ln -sfn "$TOP/provider" "$OUTPUT/source"
env -u MAKEFLAGS -u RDMA_CORE make -s -C "$OUTPUT" -f source/Makefile "${@:3}"
