# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153 # the other parts set ROOT
#
# Runs one command in a guest on a Debian root, by way of "rdma-loopback run".

SHARES=() INTERACTIVE=
# A kernel that is stuck ends the guest, too.
KERNEL_OPTIONS=(loglevel=5 printk.devkmsg=on softlockup_panic=1 sysctl.kernel.hung_task_panic=1
	kunit.autorun=0)

# make_image DIR
make_image()
{
	say "Making the disk image of ${ROOT##*/}"
	# In the sandbox, the files of whoever made the root belong to root.
	bwrap --unshare-user --uid 0 --gid 0 --dev-bind / / \
		mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d "$ROOT" "$1/disk" 16G
}

# make_boot DIR RETRANSLATE SERVER-ROOT: a bundle that only reaches the disks. The root has
# the rest.
make_boot()
{
	inside "$ROOT" scripts/server.sh "$1/server" x86_64 "$3"
	{
		realpath --relative-to="$TOP" "$2/retranslate.ko"
		[[ $KERNEL == debug ]] ||
			inside "$ROOT" modprobe -S "$RELEASE" --show-depends -a virtio_pci \
				virtio_blk virtio_console ext4 virtiofs configfs |
			awk '$1 == "insmod" { print $2 }'
	} | inside "$ROOT" scripts/boot.sh "$1" x86_64 "$VMLINUZ" "$STATIC"
}

# Sets JOB, a folder for this run alone, and OVERLAY within it.
new_job()
{
	JOB=$(mktemp -d "$BUILD/job.XXXXXX")
	trap 'rm -rf "$JOB"' EXIT
	OVERLAY=$JOB/overlay
	mkdir -p "$OVERLAY/usr/local/lib/guest"
	cp "$GUEST"/inside/* "$OVERLAY/usr/local/lib/guest"
}

# pass NAME...: give the guest's command those of these variables that are set.
pass()
{
	local name

	for name; do
		[[ -z ${!name-} ]] || printf 'export %s=%q\n' "$name" "${!name}"
	done >>"$OVERLAY/usr/local/lib/guest/environment"
}

# share FOLDER: let the guest read and write FOLDER, at the path it has here.
share()
{
	SHARES+=("$1")
}

# Bind each virtual CPU to one of the CPUs that we may use.
pin_cpus()
{
	local allowed task name

	read -ra allowed < <(taskset -pc $$ | sed 's/.*: //' | tr , '\n' |
		awk -F - '{ for (i = $1; i <= $NF; i++) printf "%d ", i } END { print "" }')
	until [[ -s $RESULTS/console.log ]]; do
		[[ -d $JOB ]] || return 0
		sleep 0.2
	done
	for task in /proc/"$(<"$JOB/pid")"/task/*; do
		name=$(<"$task/comm")
		[[ $name =~ ^CPU\ ([0-9]+)/ ]] || continue
		taskset -pc "${allowed[BASH_REMATCH[1] % ${#allowed[@]}]}" "${task##*/}" >/dev/null
	done
}

# The steps before boot that can fail. They stand apart because callers test
# boot's status, which turns off the shell's stop on errors.
prepare_boot()
{
	local module server

	IMAGE=$(cached "$ROOT.image" make_image)
	STATIC=$(build_programs tools static)/static
	module=$(retranslate)
	server=$(root server)
	BOOT=$(cat "$VMLINUZ" "$STATIC"/* "$module"/*.ko scripts/{boot,server}.sh "$GUEST/boot.sh" |
		current "$BUILD/$KERNEL/boot" make_boot "$module" "$server")
	index_modules
}

# launch FOLDER TOOL ARGUMENT...: "TOOL run" in FOLDER, with the settings. It takes the
# place of its shell.
launch()
{
	say "Booting Linux $RELEASE"
	exec setpriv --pdeathsig KILL env -i -C "$1" PATH="$PATH" ${TMPDIR:+"TMPDIR=$TMPDIR"} \
		"$2" run --console "$RESULTS/console.log" \
		--root --cpus "$CPUS" --memory "$MEMORY" --timeout "$TIMEOUT" \
		"${KERNEL_OPTIONS[@]/#/--kernel-option=}" "${@:3}"
}

# The tool would pass Ctrl-C on, to a guest that may be stuck. So it dies with this shell.
launch_unattended()
{
	launch "$@" </dev/null &
	wait $!
}

# boot COMMAND: run COMMAND, a line of bash, in the guest, and return its exit
# status; 124 after TIMEOUT seconds; 125 if the guest died.
# The kernel's messages go to $RESULTS/console.log.
boot()
{
	# shellcheck disable=SC2034 # read by pass
	local COMMAND=$1 arguments
	local qemu=(-name 'guest,debug-threads=on' -pidfile "$JOB/pid"
		-drive 'file=overlay.tar,format=raw,if=virtio,readonly=on')

	[[ -z $ICOUNT ]] || qemu+=(-icount 'shift=0,sleep=off')
	arguments=("$JOB" "$BOOT/rdma-loopback" --files "$IMAGE/disk"
		${ICOUNT:+--emulate} "${SHARES[@]/#/--writable=}" "${qemu[@]/#/--qemu-option=}" --
		/bin/sh -c '/bin/tar -x -b 512 -f /dev/vdb -C / && exec /usr/local/lib/guest/init.sh')
	pass KERNEL COMMAND FOLDER RESULTS
	tar -c -f "$JOB/overlay.tar" -C "$OVERLAY" --owner=0 --group=0 --mode=go=u,go-w .
	if [[ $INTERACTIVE ]]; then
		(launch "${arguments[@]}")
	else
		# On a terminal, a program might start a pager, and it has no input.
		{ launch_unattended "${arguments[@]}" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
	fi
}
