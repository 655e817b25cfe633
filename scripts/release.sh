#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The files of a release, which .github/workflows/release.yml publishes and action.sh takes.
#
#	release.sh pack OUTPUT			those of one processor, from what is in build/
#	release.sh join OUTPUT FOLDER...	those of all, with their checksums
#	release.sh notes TAG			print the changelog of that release
#	release.sh inputs			print a checksum of each source of the bundle
set -euo pipefail
shopt -s inherit_errexit
# The order of files must be the same on every machine.
export LC_ALL=C

TOP=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/sources.sh
. "$TOP/scripts/sources.sh"

die()
{
	printf '%s\n' "$*" >&2
	exit 2
}

inputs()
(
	cd "$TOP"
	{ dkms_sources && core_sources && tool_sources &&
		sources Containerfile scripts/{boot,bundle,server}.sh tests/guest/roots/bundle.list; } |
		sort -u | xargs -d '\n' sha256sum
)

# archive FILE FOLDER NAME: it unpacks to the folder NAME.
archive()
{
	tar -c -a -f "$1" -C "$2" --owner 0 --group 0 --mode 'u+w,go=u-w' --transform "s,^\.,$3,S" .
}

# The names have no version, so that the address of the latest release stays the same.
pack()
{
	local name=rdma-loopback-bundle machine

	read -r _ machine <build/bundle/format
	mkdir -- "$1"
	archive "$1/$name-$machine.tar.gz" build/bundle $name
	archive "$1/$name-$machine-sources.tar" build/debian-sources $name-sources
	cp -t "$1" build/deb/{,*/}*.deb build/rpm/*.rpm
}

# Each processor's folder has the packages that suit all, and the last one's are kept.
join()
{
	local folder sums

	mkdir -- "$1"
	for folder in "${@:2}"; do
		cp -t "$1" -- "$folder"/*
	done
	inputs >"$1/bundle-inputs"
	sums=$(cd -- "$1" && sha256sum -- *)
	echo "$sums" >"$1/SHA256SUMS"
}

notes()
{
	local version

	version=$(cd "$TOP" && project_version)
	[[ $1 == "v$version" ]] || die "The action looks for the tag v$version, and this is ${1@Q}."
	awk -v version="$version" '/^## / { on = $2 "" == version ""; next } on { print; found = 1 }
		END { exit !found }' "$TOP/CHANGELOG.md" || die "CHANGELOG.md has no section $version."
}

case ${1-}:$# in
pack:2 | join:[3-9] | notes:2 | inputs:1) "$@" ;;
*) die "Usage: $0 pack OUTPUT | join OUTPUT FOLDER... | notes TAG | inputs" ;;
esac
