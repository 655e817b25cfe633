# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Boots a throwaway guest with no network card and runs one command in it.

SHARES=()
KERNEL_OPTIONS=()

# make_image DIR
make_image()
{
	say "Making the disk image of ${ROOT##*/}"
	# In the sandbox, the files of whoever made the root belong to root.
	bwrap --unshare-user --uid 0 --gid 0 --dev-bind / / \
		mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d "$ROOT" "$1/disk" 16G
}

# make_initramfs DIR: busybox, and the modules that reach the disks.
make_initramfs()
{
	local files=$1/files count=10 module

	install -D "$ROOT/usr/bin/busybox" "$files/bin/busybox"
	install "$GUEST/inside/initramfs.sh" "$files/init"
	mkdir "$files/modules"
	[[ $KERNEL == debug ]] ||
		inside "$ROOT" modprobe -S "$RELEASE" --show-depends -a virtio_pci \
			virtio_blk virtio_console ext4 9pnet_virtio 9p |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			xz -dcf "$ROOT/$module" >"$files/modules/$count.ko"
			((++count))
		done
	(cd "$files" && find . | cpio -o -H newc -R 0:0 --quiet) >"$1/cpio"
	rm -r "$files"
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

# QEMU's options are separated by commas, and take two for a literal one.
escaped()
{
	printf %s "${1//,/,,}"
}

has_kvm()
{
	[[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

# Prints QEMU's options for the processor, one a line.
processor()
{
	# With ERMS or FSRM, copies use an instruction that is emulated slowly.
	local emulated=max,-erms,-fsrm,-la57

	if [[ $ICOUNT ]]; then
		printf '%s\n' -accel tcg -icount shift=0,sleep=off -cpu $emulated
	elif has_kvm; then
		printf '%s\n' -accel kvm -cpu host
	else
		printf '%s\n' -accel tcg,thread=multi -cpu $emulated
	fi
}

# run_qemu [QEMU-OPTION...]
run_qemu()
{
	local options port i
	# The guest ends at once, rather than hangs, when its kernel is in trouble.
	local cmdline=(console=ttyS0 loglevel=5 printk.devkmsg=on mitigations=off
		no_timer_check tsc=reliable panic=-1 oops=panic softlockup_panic=1
		sysctl.kernel.hung_task_panic=1 kunit.autorun=0)
	# The emulator translates a library anew at each address that it is loaded at.
	cmdline+=(norandmaps "${KERNEL_OPTIONS[@]}")

	mapfile -t options < <(processor)
	for i in "${!SHARES[@]}"; do
		options+=(-virtfs "local,path=$(escaped "${SHARES[i]}"),mount_tag=share$i,security_model=none,multidevs=remap")
	done
	for port in stdout stderr status; do
		options+=(-chardev "file,id=$port,path=$(escaped "$JOB/$port")"
			-device "virtserialport,chardev=$port,name=$port")
	done
	say "Booting Linux $RELEASE"
	timeout --foreground "$TIMEOUT" qemu-system-x86_64 -M q35 -nodefaults -nic none \
		-display none -no-reboot -smp "$CPUS" -m "$MEMORY" \
		-name guest,debug-threads=on -pidfile "$JOB/pid" \
		-kernel "$VMLINUZ" -initrd "$INITRAMFS/cpio" -append "${cmdline[*]}" \
		-drive "file=$(escaped "$IMAGE/disk"),format=raw,if=virtio,snapshot=on" \
		-drive "file=$(escaped "$JOB/overlay.tar"),format=raw,if=virtio,readonly=on" \
		-chardev "file,id=console,path=$(escaped "$RESULTS/console.log")" \
		-serial chardev:console -device virtio-serial-pci "${options[@]}" "$@"
}

# The steps before boot that can fail. They stand apart because callers test
# boot's status, which turns off the shell's stop on errors.
prepare_boot()
{
	IMAGE=$(cached "$ROOT.image" make_image)
	INITRAMFS=$(cached "$ROOT.initramfs-$KERNEL-$(digest <"$GUEST/inside/initramfs.sh")" \
		make_initramfs)
	index_modules
	has_kvm && return
	add_retranslate
	# The kernel patches itself as it boots, so init starts the other CPUs after that module.
	KERNEL_OPTIONS+=(maxcpus=1 noreplace-smp)
}

# boot COMMAND [QEMU-OPTION...]: run COMMAND, a line of bash, in the guest, and
# return its exit status; 124 after TIMEOUT seconds; 125 if the guest died.
# The kernel's messages go to $RESULTS/console.log.
boot()
{
	# shellcheck disable=SC2034 # read by pass
	local COMMAND=$1 readers status=0

	pass KERNEL COMMAND FOLDER RESULTS
	declare -p SHARES >>"$OVERLAY/usr/local/lib/guest/environment"
	tar -c -f "$JOB/overlay.tar" -C "$OVERLAY" --owner=0 --group=0 --mode=go=u,go-w .

	# The shell holds both pipes open, so the readers end even if QEMU never starts.
	mkfifo "$JOB/stdout" "$JOB/stderr"
	cat "$JOB/stdout" &
	readers=($!)
	cat "$JOB/stderr" >&2 &
	readers+=($!)
	run_qemu "${@:2}" 7>"$JOB/stdout" 8>"$JOB/stderr" || status=$?
	wait "${readers[@]}"

	if ((status == 124)); then
		say "The guest was stopped after TIMEOUT=$TIMEOUT seconds"
		return 124
	elif [[ ! -s $JOB/status ]]; then
		say "The guest died; see $RESULTS/console.log"
		return 125
	fi
	return "$(<"$JOB/status")"
}
