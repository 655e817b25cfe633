# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The kernel's NFS server and client.  Source lib.sh first: whatever is set up
# here is taken down when the scope ends.

readonly NFS_RDMA_PORT=20049

# nfs_serve FOLDER: export a new tmpfs there, on all addresses, by RDMA and TCP.
# It trusts the root of any client, which suits only a guest.
nfs_serve() {
	local tracker

	NFS_EXPORT=$1
	modprobe -a nfsd rpcrdma
	mount_at "$NFS_EXPORT" -t tmpfs -o nosuid,nodev export
	mount_at /proc/fs/nfsd -t nfsd nfsd
	mount_at /run/rpc_pipefs -t rpc_pipefs rpc_pipefs
	spawn rpcbind -f
	# On Linux 7.3 it spins, and complains, for as long as the server is stopped.
	spawn nfsdcld --foreground --pipefsdir /run/rpc_pipefs --storagedir "$SCRATCH" &>/dev/null
	tracker=$!
	wait_for tcp_listening 111

	exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 "*:$NFS_EXPORT"
	defer exportfs -u "*:$NFS_EXPORT"
	spawn rpc.mountd --foreground --port 20048
	wait_for tcp_listening 20048
	nfsd_start
	defer nfsd_stop
	defer stop $tracker
}

nfsd_start() {
	rpc.nfsd --grace-time 10 --rdma=$NFS_RDMA_PORT 4
}

nfsd_stop() {
	rpc.nfsd 0
}

# nfs_mount rdma|tcp ADDRESS FOLDER [VERSION [OPTIONS]]
nfs_mount() {
	local proto=$1 host=$2 version=${4:-4.2} path=/ options=${5:-rw} family=

	if [[ $host == *:* ]]; then
		host=[$host]
		family=6
	fi
	if [[ $proto == rdma ]]; then
		options+=,port=$NFS_RDMA_PORT
	fi
	if [[ $version == 3 ]]; then
		path=$NFS_EXPORT
		options+=,nolock,mountproto=tcp$family
	fi
	mount_at "$3" -t nfs -o "nosuid,nodev,vers=$version,proto=$proto$family,$options" "$host:$path"
	expect_match "$(findmnt -no OPTIONS "$3")" ",vers=$version,.*,proto=$proto$family,"
}
