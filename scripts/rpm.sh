#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rpm.sh OUTPUT [RPMBUILD-OPTION...]: build the RPM packages, and that of the
# bundle if build/bundle is there. Where rpm does not keep the list of what is
# installed, as on Debian, give --nodeps.
set -euo pipefail

die()
{
	printf '%s\n' "$*" >&2
	exit 2
}

[[ ${1-} == [!-]* ]] || die "Usage: $0 OUTPUT [RPMBUILD-OPTION...]"
OUTPUT=$(realpath -m -- "$1")
cd "$(dirname "$0")/.."
. scripts/sources.sh

SPEC=rpm/rdma-loopback.spec
command -v rpmbuild >/dev/null ||
	die "Install what the packages are built with: sudo dnf install rpm-build;" \
		"sudo dnf builddep $SPEC"
VERSION=$(sed -n 's/^Version: *//p' $SPEC)

TREE=$(mktemp -d)
trap 'rm -rf "$TREE"' EXIT
mkdir "$TREE/SOURCES"
# The packages' modes must not depend on the umask of the checkout.
TAR=(tar -c --mode 'u+w,go=u-w')
{ dkms_sources && tool_sources && sources CHANGELOG.md COPYING scripts/sources.sh; } |
	"${TAR[@]}" -z -f "$TREE/SOURCES/rdma-loopback-$VERSION.tar.gz" -T - \
		--transform "s,^,rdma-loopback-$VERSION/,"
OPTIONS=()
if [[ -d build/bundle ]]; then
	"${TAR[@]}" -f "$TREE/SOURCES/rdma-loopback-bundle-$VERSION.tar" build/bundle/.
	OPTIONS=(--with bundle)
fi

# Variables given to make are not meant for the spec.
env -u MAKEFLAGS -u DESTDIR -u OUTPUT rpmbuild -bb --define "_topdir $TREE" \
	--define "_sourcedir $TREE/SOURCES" --define "_rpmdir $TREE/RPMS" \
	"${OPTIONS[@]}" "${@:2}" $SPEC
mkdir -p "$OUTPUT"
rm -f "$OUTPUT"/rdma-{loopback,9p-relay}-*.rpm
find "$TREE/RPMS" -name '*.rpm' -exec cp -v -t "$OUTPUT" {} +
