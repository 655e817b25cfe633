#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Devices that are like an adapter: "add", "profiles" and "probe", and what each profile
# refuses.  card.txt is made up, in the layout of "ibv_devinfo -v".

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/profile.sh
. "$LIB/profile.sh"

readonly CARD=$LIB/../card.txt ADDRESS=198.51.100.1 RC=2 UC=3 UD=4 GIB=$((1 << 30))
readonly SPOILT='send 0xff 0xdeadbeef recv 0x7f 0xdeadbeef'

# gives RESULT WHAT [NUMBER...]: see try_verb.c.
gives() {
	local result

	result=$(try_verb card "${@:2}")
	[[ $result == "$1" ]] || fail "${*:2} gives '$result', and not '$1'"
}

# up_to LIMIT RESULT WHAT [NUMBER...]: N stands for the limit, and then for one more.
up_to() {
	local words=("${@:3}")

	gives ok "${words[@]/#N/$1}"
	gives "$2" "${words[@]/#N/$(($1 + 1))}"
}

# like PROFILE CHECK: the device "card" is so, and the probe agrees.
like() {
	local log=/sys/kernel/debug/dynamic_debug/control

	profile_link card $ADDRESS "$1"
	echo 'module rdma_loopback +p' >$log
	defer eval "echo 'module rdma_loopback -p' >$log"
	"$2"
	prints '^vendor_id: 0xffffff$' eval 'ibv_devinfo -d card | xargs -L 1'
	[[ ! ${RDMAV_DRIVERS-} ]] || rdma-loopback probe --like "$1" card
}

is_explained() {
	try_verb card "${@:2}"
	dmesg | grep -F -- "$1"
}

# explained TEXT WHAT [NUMBER...]: again if need be, as an earlier case may have used up
# the rate that the log allows.
explained() {
	wait_for is_explained "$@"
}

as_every_adapter() {
	gives "$SPOILT" failure
	gives EINVAL mr 0 0
	gives ok mr 1 0
}

connectx() {
	gives ok inline 800
	up_to 828 EINVAL inline N
	gives 60 spare_inline
	up_to 16 EINVAL reads N 1
	up_to 16 EINVAL reads 1 N
	gives EINVAL qp $RC 32768
	explained 'max_send_wr is 32768, and a send queue holds 8192 requests' qp $RC 32768
	up_to 8192 EINVAL qp $RC N
	up_to 16384 EINVAL qp $UD N
	gives ok qp $UC 1
	gives 'local length error' message $((GIB + 4))
	explained "over the limit of $GIB (profile connectx)" message $((GIB + 4))
	gives 'local protection error' message $GIB
	up_to 30 EINVAL sges N 1
	up_to 31 EINVAL srq 1 N
	gives EINVAL srq_resize
	gives ok cq 600000
	gives success atomic
	gives ok window
	as_every_adapter
}

e810() {
	gives EINVAL inline 256
	explained "max_inline_data is 256, and the device's limit is 101 (profile e810)" inline 256
	up_to 101 EINVAL inline N
	up_to 13 EINVAL sges 1 N
	up_to 4063 EINVAL qp $RC N
	up_to 127 EINVAL reads 255 N
	up_to 8 ENOMEM group N
	gives EOPNOTSUPP qp $UC 1
	gives EOPNOTSUPP srq 1 1
	explained 'refused: the device has no SRQs (profile e810)' srq 1 1
	gives EOPNOTSUPP window
	# The RDMA core refuses this by itself, as it does for the card.
	gives "$([[ $KERNEL == 6.1 ]] && echo EINVAL || echo EOPNOTSUPP)" paging
	# Where the post is not refused, the driver fails the request.
	expect_eq "$(env -u RDMAV_DRIVERS try_verb card atomic)" \
		'local QP operation error'
	expect_eq "$(</sys/class/infiniband/card/ports/1/lid)" 0x1
	as_every_adapter
}

bnxt() {
	up_to 96 EINVAL inline N
	up_to 6 EINVAL srq 4351 N
	gives EOPNOTSUPP group 1
	as_every_adapter
}

portable() {
	up_to 96 EINVAL inline N
	up_to 16 EINVAL reads N 1
	up_to 4063 EINVAL qp $RC N
	gives EOPNOTSUPP srq 1 1
	gives EOPNOTSUPP group 1
}

from_a_file() {
	up_to 828 EINVAL inline N
	up_to 4096 EINVAL qp $RC N
	up_to 20 EINVAL sges N 1
	up_to 4 EINVAL reads N 8
	up_to 1023 EINVAL srq N 21
	gives success read_sges 3
	gives 'local QP operation error' read_sges 4
	gives success message 16384
	gives 'local length error' message 16385
	explained 'over the limit of 16384 (profile mlx5_7)' message 16385
	prints 'active_mtu:\s+1024' ibv_devinfo -d card
}

# verbs_of_user_space [COMMAND...]: the RDMA core passes too little of these on to the driver.
verbs_of_user_space() {
	"$@"
	preload_for_rxe
	profile_link card $ADDRESS e810
	gives EOPNOTSUPP cq_ex 0x7f
	gives ok cq_ex 0x3f
	gives EOPNOTSUPP qp_ex
	gives EOPNOTSUPP moderation 4 100
	gives EINVAL atomic
	rdma-loopback add card --netdev card --like bnxt
	gives EOPNOTSUPP qp_ex 0x40
	gives EOPNOTSUPP cq_ex 0
	rdma-loopback add card --netdev card --like connectx
	gives ok cq_ex 0x7f
	gives ok qp_ex
	gives ok moderation 2 4095
	gives EINVAL moderation 2 4096
}

without_a_profile() {
	profile_link card $ADDRESS e810
	rdma-loopback add card --netdev card
	refute test -e $CONFIG/devices/card
	up_to 512 EINVAL inline N
	up_to 128 EINVAL reads N N
	up_to 32767 EINVAL qp $RC N
	gives 'send 0x1 0 recv 0x80 0' failure
	gives ok mr 0 0
	gives ok srq_resize
	gives EOPNOTSUPP moderation 4 100

	expect_error 'no profile is meant for card' rdma-loopback probe card
	refute rdma-loopback probe --like e810 card >"$SCRATCH/differences"
	grep -E '^max_inline_data +512 +101$' "$SCRATCH/differences"
	grep -E '^deepest RC queue +32767 +4063$' "$SCRATCH/differences"
}

nfs_works() {
	profile_link card $ADDRESS portable
	nfs_serve "$SCRATCH/export"
	nfs_mount rdma $ADDRESS "$SCRATCH/mount"
	head -c 1M /dev/urandom >"$SCRATCH/data"
	dd if="$SCRATCH/data" of="$SCRATCH/mount/file" bs=1M conv=fsync
	cmp "$SCRATCH/data" "$NFS_EXPORT/file"
	expect_growth card read_bytes 0 1000000
	expect_error 'has the device card, which is in use' rdma-loopback add other --netdev card
}

add_replaces_and_refuses() {
	local tool=rdma-loopback-sanitized

	defer $tool add lo
	$tool add mlx5_0 --like ConnectX
	expect_eq "$(</sys/class/infiniband/mlx5_0/profile)" connectx
	refute device_exists lo

	dummy_link other $ADDRESS
	expect_error 'there is a device other already' $tool add other --like e810
	expect_error "there is no netdev 'absent'" $tool add card --netdev absent
	expect_error 'is no name for a device' $tool add ../rules/x
	expect_error 'is no name for a device' $tool add 'mlx5_%d'
	expect_error 'none of the profiles: connectx ' $tool add card --like e811
	expect_error 'must be run as root' setpriv --reuid user1 rdma-loopback add card
	expect_eq "$(ls $CONFIG/devices) $(</sys/class/infiniband/mlx5_0/parent)" 'mlx5_0 lo'
}

# reads_alike SED-SCRIPT
reads_alike() {
	sed -E "$1" "$CARD" >pasted
	rdma-loopback-sanitized profiles pasted 2>&1 | diff - plain
}

# refused REGEX SED-SCRIPT
refused() {
	sed -E "$2" "$CARD" >pasted
	expect_error "$1" rdma-loopback-sanitized profiles pasted
}

files_as_people_paste_them() {
	cd "$SCRATCH"
	rdma-loopback-sanitized profiles "$CARD" &>plain
	grep 'lowered: max_qp from 131072 to 16384$' plain
	grep -E '^max_sge +20$' plain
	grep -E '^cq_ex_flags +0x7f$' plain
	reads_alike 's/$/\r/; 1s/^/\xef\xbb\xbfme@box:~$ ibv_devinfo -v -d mlx5_7\r\n/'
	reads_alike 's/^/> >   /; s/\t/\xc2\xa0 /g'
	reads_alike 's/^/2026-01-02T03:04:05Z node3: /'
	reads_alike ':a; N; $!ba; s/\s+/ /g; s/.*/"&"/'

	refused 'has 2 devices' "\$r $CARD"
	refused 'run ibv_devinfo with -v' '/max_/d'
	refused "give the output of 'ibv_devinfo -v'" d
	refused 'line 9: max_qp_wr must be digits alone' 's/16384/16,384/'
	refused 'line 15: max_sge must be at least 1' 's/\t20$/ 0/'
	refused 'if it is UTF-16' 's/./&\x00/g'
	expect_error 'more than 1048576 bytes' rdma-loopback-sanitized profiles /dev/zero
	head -n 40 "$CARD" >pasted
	prints 'cut short.*: max_msg_sz active_mtu link_layer$' eval 'rdma-loopback profiles pasted 2>&1'
}

# The table says how much the driver takes, and so does the driver.
our_own_output_and_ceilings() {
	cd "$SCRATCH"
	ibv_devinfo -v -d lo | sed -E '/mtu|lid|flags/!s/(max_\w+:\s+)[1-9][0-9]*$/\199999999/' >huge
	profile_link card $ADDRESS huge
	prints 'max_cqe:\s+4194303$' ibv_devinfo -v -d card
	gives ok qp $RC 32768
}

the_manual_is_right() {
	rdma-loopback profiles | diff - <(block adapters-table) -b
}

run_case "connectx" like connectx connectx
run_case "e810" like e810 e810
run_case "bnxt" like bnxt bnxt
run_case "portable" like portable portable
run_case "a card's own output" like "$CARD" from_a_file
run_case "extended CQs and QPs, and moderation" verbs_of_user_space
run_case "the same with rxe's provider" verbs_of_user_space unset RDMAV_DRIVERS
run_case "without a profile nothing changes" without_a_profile
run_case "NFS within the lowest limits" nfs_works
run_case "add replaces lo, and loses nothing when it refuses" add_replaces_and_refuses
run_case "files as people paste them" files_as_people_paste_them
run_case "figures above ours are lowered to what the driver takes" our_own_output_and_ceilings
run_case "the manual has the table" the_manual_is_right
finish
