# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Undoing things.  The suite is a scope and so is each case.  When a scope ends,
# however it ends, its deferred commands run, last first.

# Opens a scope in this shell or subshell, with $SCRATCH as its empty folder.
begin_scope() {
	deferred=()
	trap end_scope EXIT
	trap 'exit 143' TERM INT
	SCRATCH=$(mktemp -d)
	defer rm -rf --one-file-system "$SCRATCH"
}

# A clean-up that fails is a failure, but the others still run.
end_scope() {
	local status=$? i

	set +e
	for ((i = ${#deferred[@]} - 1; i >= 0; i--)); do
		eval "${deferred[i]}" && continue
		echo "clean-up failed: ${deferred[i]}" >&2
		status=1
	done
	exit "$status"
}

# defer COMMAND...
defer() {
	deferred+=("${*@Q}")
}

# spawn COMMAND...: run in the background until the scope ends.  $! names the
# process, and "wait PID" gives its status.
spawn() {
	"$@" &
	defer stop $!
}

# stop PID [SIGNAL]: end a child of this shell, if it still runs, and reap it.
stop() {
	kill -s "${2:-KILL}" "$1" 2>/dev/null || true
	wait "$1" 2>/dev/null || true
}

# mount_at FOLDER MOUNT_ARGUMENT...: mount until the scope ends.
mount_at() {
	mkdir -p "$1"
	mount "${@:2}" "$1"
	defer unmount "$1"
}

# unmount FOLDER: unless it is unmounted already.  The mount table is asked, not
# the folder, whose server may be gone.
unmount() {
	! grep -qF " $1 " /proc/mounts || umount --no-canonicalize --internal-only "$1"
}

# to_file FILE COMMAND...
to_file() {
	"${@:2}" >"$1"
}

# with_other_cpus_offline COMMAND...: they come back when the scope ends.
with_other_cpus_offline() {
	local file

	for file in /sys/devices/system/cpu/cpu[1-9]*/online; do
		[[ $(<"$file") == 1 ]] || continue
		echo 0 >"$file"
		defer to_file "$file" echo 1
	done
	"$@"
}
