#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "rdma-loopback run" runs for the make targets: makes the guest a test
# machine, runs COMMAND, and unloads the driver.

export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root USER=root LANG=C.UTF-8
export KSELFTEST=/usr/local/lib/guest
# The suites try the providers as they are.
unset TMPDIR LD_PRELOAD ASAN_OPTIONS
# shellcheck source=/dev/null
. /usr/local/lib/guest/environment

set_up_machine()
{
	local i

	umask 022
	ulimit -l unlimited -n 65536
	ulimit -S -c 0 -s 8192
	echo 7 >/proc/sys/kernel/printk
	mkdir -p /run/lock
	chmod 1777 /run/lock /tmp /var/tmp

	echo guest >/proc/sys/kernel/hostname
	printf '%s\n' '127.0.0.1 localhost guest' '::1 localhost' >/etc/hosts
	: >/etc/resolv.conf
	for i in 1 2; do
		echo "user$i:x:100$i:100$i::/tmp:/bin/bash" >>/etc/passwd
		echo "user$i:*:::::::" >>/etc/shadow
		echo "user$i:x:100$i:" >>/etc/group
	done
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
	# Lockdep stops at its first report, whatever the words of that are.
	if grep -qsE 'debug_locks: +0$' /proc/lockdep_stats; then
		echo 'BUG: lockdep has stopped' >/dev/kmsg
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

set -e
set_up_machine
cd "$FOLDER"
[[ ${UNLOADED-} ]] || modprobe rdma_loopback
set +e

# Without job control, a "kill 0" would end this script too.
[[ -t 0 ]] || apart=(setsid --wait)
"${apart[@]}" bash -c "$COMMAND"
status=$?
kill -KILL -1 2>/dev/null
unload_and_check
exit $status
