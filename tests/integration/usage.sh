#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The recipes in Documentation/usage.rst and stock-kernels.rst, run as they are printed.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/adapter.sh
. "$LIB/adapter.sh"
# shellcheck source=tests/integration/lib/export.sh
. "$LIB/export.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/netns.sh
. "$LIB/netns.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

# The command through which a recipe passes before it is run.
EDIT=(cat)

rping() {
	calm_rping "$@"
}

# A reader waits until a server is up, however long a loaded machine takes.
server_is_up() {
	[[ ! ${diod-} ]] || unix_listening /run/diod.socket || return
	tcp_listening 18515 || prints "LISTEN .* pid " rdma resource show cm_id ||
		prints Linux nvme list
}

# follow SECTION REGEX [PAGE]: every command succeeds, and the output matches.
follow() {
	# shellcheck disable=SC2016 # for the recipe
	recipe "${3-usage}" "$1" | "${EDIT[@]}" | sed -E 's/^sleep .*/wait_for server_is_up/
		s/^(ib|rping).* &$/& servers+=($!)/' >"$SCRATCH/recipe"
	(
		servers=()
		# shellcheck source=/dev/null
		. "$SCRATCH/recipe"
		for pid in "${servers[@]}"; do
			wait "$pid"
		done
		wait
	) >"$SCRATCH/output"
	expect_match "$(<"$SCRATCH/output")" "$2"
}

# checking REGEX CHECK COMMAND...: the command follows a recipe; see check_at.
checking() {
	EDIT=(check_at "$1" "$2")
	"${@:3}"
	expect_checked
}

# nvme.sh in lib, and rds.sh, say which locks these two users take in both orders.
follow_unordered() {
	ignore_lock_order
	follow "$@"
}

# The recipe leaves the port mapper running, as a reader's machine may need it.
nfs_recipe() {
	defer service rpcbind stop
	follow NFS "/mnt/nfs +127.0.0.1:/"
	expect_eq "$(</proc/fs/nfsd/threads)" 0
}

nfs_is_closed() {
	grants_nothing /mnt/nfs /srv/nfs
	as_user user2 touch /mnt/nfs/claimed
	expect_eq "$(stat -c %U:%G /srv/nfs/claimed)" nobody:nogroup
	# Any user can send from such a port.
	defer unmount "$SCRATCH"
	expect_error "access denied" \
		mount -t nfs -o vers=3,nolock,proto=tcp,noresvport 127.0.0.1:/srv/nfs "$SCRATCH"
}

# Over RDMA, any user could pass for any other on that export.  The client's lines
# give way to a look at the server's ports.
nfs_beside_an_export() {
	mount_at "$SCRATCH/other" -t tmpfs other
	mkdir -p /etc/exports.d
	echo "$SCRATCH/other 127.0.0.1(rw,no_subtree_check,fsid=1)" >/etc/exports.d/other.exports
	defer exportfs -ua
	defer rm /etc/exports.d/other.exports
	defer service rpcbind stop
	EDIT=(sed '/^mount -t nfs/,/^umount .mnt/c cat /proc/fs/nfsd/portlist')
	follow NFS "tcp 2049"
	refute grep rdma "$SCRATCH/output"
}

# diod keeps no client within the export, so it must not be root itself.
p9_is_closed() {
	grants_nothing /mnt/9p /srv/9p
	expect_eq "$(ps -o ruser=,euser=,suser= -p "$diod" | xargs)" "nobody nobody nobody"
}

nvme_recipe() {
	adapter
	checking "^nvme disconnect" "not_heard 4420" follow_unordered "NVMe over Fabrics" \
		" Linux .*disconnected 1 controller"
}

parameter() {
	[[ $KERNEL != debug ]] || skip "there is no companion in tree"
	defer modprobe rdma_loopback
	defer rmmod rdma_loopback
	follow "Module parameters" '^$' stock-kernels
	expect_eq "$(ls /sys/class/infiniband)" lo
}

run_case "loading" follow Usage "link lo/1 state ACTIVE"
run_case "verbs programs" follow "Verbs programs" "1000 iters in .* 65536 +5000 "
run_case "rdma_cm" follow rdma_cm "ping data: rdma-ping-2"
run_case "links" follow Links "ping data: rdma-ping-2"
run_case "NFS, where no user can plant a setuid file" checking ^umount nfs_is_closed nfs_recipe
run_case "NFS opens no other export to RDMA" nfs_beside_an_export
run_case "9p, where no user can plant a setuid file" \
	checking ^umount p9_is_closed follow 9p "/mnt/9p +127.0.0.1"
run_case "NVMe over Fabrics, which no adapter reaches" nvme_recipe
run_case "RDS" follow_unordered RDS " write_bytes [1-9]"
run_case "module parameter" parameter
finish
