# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# diod, the relay and the kernel's 9p client.  Source lib.sh first: whatever is
# set up here is taken down when the scope ends.

# The same number for both transports, whose ports are separate.
readonly P9_PORT=5640

# p9_serve rdma|tcp ADDRESS FOLDER [RELAY_OPTION...]: export a new tmpfs there.
p9_serve() {
	P9_SOCKET=$SCRATCH/diod.socket
	P9_EXPORT=$3
	mount_at "$P9_EXPORT" -t tmpfs -o nosuid,nodev export
	if [[ $1 == tcp ]]; then
		spawn diod --foreground --no-auth --export "$3" --listen "$2:$P9_PORT"
		wait_for tcp_listening $P9_PORT
		return
	fi
	spawn diod --foreground --no-auth --export "$3" --listen "$P9_SOCKET"
	wait_for unix_listening "$P9_SOCKET"
	spawn rdma-9p-relay --address "$2" "${@:4}" "$P9_SOCKET"
	wait_for cm_listening $P9_PORT
}

# p9_mount rdma|tcp|unix ADDRESS FOLDER [OPTIONS]
p9_mount() {
	modprobe -a 9p 9pnet_rdma 9pnet_fd
	mount_at "$3" -t 9p -o nosuid,nodev \
		-o "trans=$1,port=$P9_PORT,aname=$P9_EXPORT,uname=root,${4:-rw}" "$2"
	expect_match "$(findmnt -no OPTIONS "$3")" ",trans=$1(,|\$)"
}
