# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # for the suites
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
