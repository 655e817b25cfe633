# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034 # for the guest's shell, and the suites
#
# What the suites of "rdma-loopback run" share. They run on the machine that user.sh
# leaves. A boot takes seconds, so a case asks its guest all that it can.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

readonly BUNDLE=/usr/local/lib/rdma-loopback/bundle GIVEN=$PWD

# exits STATUS COMMAND...: its outputs go to the files "out" and "err".
exits() {
	local status=0

	"${@:2}" >out 2>err || status=$?
	cat -v err | tail -n 20
	((status == $1)) || fail "status $status, not $1, after: $(tail -n 20 out | cat -v)"
}

# guest STATUS SCRIPT [OPTION...]: the script has our assertions and waits.
guest() {
	exits "$1" rdma-loopback run "${@:3}" -- bash -c ". ${LIB@Q}/../lib.sh; $2"
}

# in_scratch COMMAND...: in a folder whose name QEMU's options or a shell could misread.
in_scratch() {
	local folder="$SCRATCH/a, b=\$(c) 'é"

	mkdir "$folder"
	cd "$folder"
	"$@"
}

# Of QEMU, the file servers and their keeper.
nothing_is_left() {
	! grep -qsE '^(qemu|ld\.so|rdma-loopback)' /proc/[0-9]*/comm
}

# call_there FUNCTION COMMAND...: run a function of the suite under the command, which takes
# another after "--". The function can call the others.
call_there() {
	[[ -e functions ]] || declare -f >functions
	"${@:2}" -- bash -c '. ./functions; . "$0/../lib.sh"; "$1"' "$LIB" "$1"
}

# in_guest FUNCTION OPTION...
in_guest() {
	exits 0 call_there "$1" rdma-loopback run --timeout 280 "${@:2}"
	cat out
}

# on NODE COMMAND...: in a guest. The bundle's tool starts sooner than the sanitized one.
on() {
	/dev/rdma-loopback/bundle/rdma-loopback exec "$1" -- "${@:2}"
}

# build NAME: the program tests/package/NAME.c, in the current folder.
build() {
	cc -o "$1" "$GIVEN/tests/package/$1.c" -libverbs -lrdmacm
}
