#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Process 1 of the guest: sets the machine up, runs COMMAND, sends its output
# and exit status to the host, and stops the machine.

export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root USER=root LANG=C.UTF-8
# shellcheck source=/dev/null
. /usr/local/lib/guest/environment

mount_file_systems()
{
	local i

	mount -t proc proc /proc
	mount -t sysfs sys /sys
	# An empty /sys/kernel/config is there only once configfs is.
	[[ -d /sys/kernel/config ]] || modprobe configfs
	mkdir /dev/pts /dev/shm
	mount -t devpts -o ptmxmode=666 none /dev/pts
	mount -t tmpfs none /dev/shm
	mount -t tmpfs -o mode=755 none /run
	mkdir -m 1777 /run/lock
	mount -t cgroup2 none /sys/fs/cgroup
	mount -t configfs none /sys/kernel/config
	mount -t debugfs none /sys/kernel/debug
	mount -t tracefs none /sys/kernel/tracing
	chmod 1777 /tmp /var/tmp
	for i in "${!SHARES[@]}"; do
		mkdir -p "${SHARES[i]}"
		mount -t 9p -o trans=virtio,msize=512000,cache=mmap "share$i" "${SHARES[i]}"
	done
}

set_up_machine()
{
	local retranslate=/usr/local/lib/guest/retranslate.ko cpu

	[[ ! -e $retranslate ]] || insmod $retranslate
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	mount_file_systems
	for cpu in /sys/devices/system/cpu/cpu[1-9]*/online; do
		[[ ! -e $cpu ]] || echo 1 >"$cpu"
	done
	echo 7 >/proc/sys/kernel/printk
	ulimit -l unlimited -n 65536

	echo guest >/proc/sys/kernel/hostname
	printf '%s\n' '127.0.0.1 localhost guest' '::1 localhost' >/etc/hosts
	: >/etc/resolv.conf
	for i in 1 2; do
		echo "user$i:x:100$i:100$i::/tmp:/bin/bash" >>/etc/passwd
		echo "user$i:*:::::::" >>/etc/shadow
		echo "user$i:x:100$i:" >>/etc/group
	done
	ip link set lo up
}

# port NAME: the device of the host's channel NAME.
port()
{
	local name

	until name=$(grep -lx "$1" /sys/class/virtio-ports/*/name); do
		sleep 0.1
	done
	name=${name%/name}
	echo "/dev/${name##*/}"
}

# Unloading is part of every run: it is when most leaks and stale references show.
unload_and_check()
{
	local leaks=/sys/kernel/debug/kmemleak

	[[ -d /sys/module/rdma_loopback ]] || [[ -e $leaks ]] || return 0
	echo 'guest: running the final unload' >/dev/kmsg
	if [[ -d /sys/module/rdma_loopback ]] && ! rmmod rdma_loopback; then
		echo 'BUG: rdma_loopback cannot be unloaded' >/dev/kmsg
	fi
	[[ -e $leaks ]] || return 0
	# kmemleak reports an object once it is 5 seconds old and two scans
	# have seen the same contents. It refuses to scan if it has given up.
	sleep 5
	{ echo scan >$leaks && echo scan >$leaks; } || echo 'BUG: kmemleak is off' >/dev/kmsg
	head -n 400 $leaks | while IFS= read -r line; do
		echo "$line" >/dev/kmsg
	done
}

run_command()
{
	cd "$FOLDER" || return
	if [[ -z ${UNLOADED-} ]]; then
		modprobe rdma_loopback || return
	fi
	if [[ -n ${INTERACTIVE-} ]]; then
		setsid --ctty --wait bash -c "$COMMAND" <>/dev/hvc0 >&0 2>&0
	else
		setsid --wait bash -c "$COMMAND" </dev/null
	fi
}

trap 'echo b >/proc/sysrq-trigger' EXIT
set -e
set_up_machine
set +e

# A channel can be opened only once, and programs reopen /dev/stdout at will.
exec 3> >(exec cat >"$(port stdout)")
stdout=$!
exec 4> >(exec cat >"$(port stderr)" 3>&-)
stderr=$!
(run_command) >&3 2>&4 3>&- 4>&-
status=$?
exec 3>&- 4>&-

killall5 -9 -o "$stdout" -o "$stderr"
unload_and_check
wait "$stdout" "$stderr"
sync
echo "$status" >"$(port status)"
