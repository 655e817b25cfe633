#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which source of the kernel "make bundle" and "make test" fetch, from a mock of Debian's
# archive. It needs no guest.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

readonly NAME=linux-source-6.12 ARCHIVE=$SCRATCH/archive

# describe PACKAGE VERSION
describe() {
	printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' \
		'Maintainer: test <test@localhost>' 'Description: mock'
}

# installed FILE PACKAGE VERSION: write dpkg's status.
installed() {
	{ describe "${@:2}" && echo 'Status: install ok installed'; } | install -D /dev/stdin "$1"
}

# publish VERSION: its Makefile holds the version.
publish() {
	local tree=$SCRATCH/$1

	mkdir -p "$tree"/{package/{DEBIAN,usr/src},$NAME/drivers/infiniband}
	echo "$1" >"$tree/$NAME/Makefile"
	tar -c -J -f "$tree/package/usr/src/$NAME.tar.xz" -C "$tree" $NAME
	describe $NAME "$1" >"$tree/package/DEBIAN/control"
	dpkg-deb --build "$tree/package" "$ARCHIVE" >/dev/null
}

# fetched FUNCTION ARGUMENT...: the version in the folder that the function prints. The
# host has a newer source installed, and apt's settings for another release.
fetched() {
	installed "$SCRATCH/status" $NAME 6.12.3-1
	cat >"$SCRATCH/apt.conf" <<-END
		Dir::State::status "$SCRATCH/status";
		APT::Default-Release "bookworm";
		Acquire::AllowInsecureRepositories true;
		APT::Get::AllowUnauthenticated true;
	END
	# shellcheck disable=SC2016 # for that shell
	APT_CONFIG=$SCRATCH/apt.conf XDG_CACHE_HOME=$SCRATCH MIRROR=copy:$ARCHIVE \
		bash -c '. tests/guest/host.sh; folder=$("$@"); cat "$folder/Makefile"' - "$@"
}

# source_for VERSION: of a root that has this kernel.
source_for() {
	installed "$SCRATCH/root/var/lib/dpkg/status" linux-headers-6.12.0-amd64 "$1"
	fetched kernel_source "$SCRATCH/root" 6.12.0-amd64
}

newest_offered() {
	expect_eq "$(fetched linux_source 6.12)" 6.12.2-1
}

that_of_the_root() {
	expect_eq "$(source_for 6.12.1-1)" 6.12.1-1
}

mkdir -p "$ARCHIVE/dists/trixie/main/binary-amd64"
publish 6.12.1-1
publish 6.12.2-1
(cd "$ARCHIVE" && dpkg-scanpackages --multiversion . >dists/trixie/main/binary-amd64/Packages)

run_case "the host's own packages play no part" newest_offered
run_case "a root gets the source of its own kernel" that_of_the_root
run_case "a source that is gone names the cure" expect_error 'Delete .* to move' source_for 6.12.0-1
finish
