#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "make demo" shows. It starts at the top of the checkout.

. tests/integration/lib.sh
. tests/integration/lib/nfs.sh
. tests/integration/lib/9p.sh

show()
{
	printf '\n$ %s\n' "$*"
	"$@"
}

DEVICE=$(localhost_device)

bytes_moved()
{
	local kind total=0

	for kind in send write read; do
		total=$((total + $(counter "$DEVICE" ${kind}_bytes)))
	done
	echo "$total"
}

# copy_through MOUNT EXPORT: the file arrives whole, and by way of the device.
copy_through()
{
	local before moved

	show findmnt -o SOURCE,FSTYPE,OPTIONS "$1"
	before=$(bytes_moved)
	show dd if=/tmp/file of="$1/file" bs=1M conv=fsync
	show cmp /tmp/file "$2/file"
	moved=$(($(bytes_moved) - before))
	((moved >= $(stat -c %s /tmp/file))) || fail "The device moved only $moved bytes."
	echo "The server's copy is identical, and $DEVICE moved $moved bytes."
}

show ibv_devices

perftest=(ib_write_bw -d lo -s 1M -n 2000 -F)
spawn "${perftest[@]}" >/dev/null
server=$!
wait_for tcp_listening 18515
show "${perftest[@]}" 127.0.0.1
wait $server

head -c 16M /dev/urandom >/tmp/file

printf '\n==> NFS over RDMA on 127.0.0.1\n'
nfs_serve /srv/nfs
nfs_mount rdma 127.0.0.1 /mnt/nfs
copy_through /mnt/nfs /srv/nfs

printf '\n==> 9p over RDMA on 127.0.0.1\n'
p9_serve rdma 127.0.0.1 /srv/9p
p9_mount rdma 127.0.0.1 /mnt/9p
copy_through /mnt/9p /srv/9p
