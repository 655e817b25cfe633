#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What each file in configfs accepts and refuses.  The selftests check what the
# settings do.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"

# FILE DEFAULT LOWEST HIGHEST
readonly RULE_NUMBERS='qp any 1 16777214
pid any 0 4194304
nth 0 0 4294967295
every 0 0 4294967295
probability 100 0 100
seed 0 0 4294967295
delay_us 1000 0 60000000
enable 0 0 1'
readonly PATH_NUMBERS='loss_ppm 0 0 1000000
delay_us 0 0 60000000
seed 0 0 4294967295
enable 0 0 1'
readonly DEVICE_NUMBERS='defer_us 0 0 60000000
max_pd 16384 0 16384
max_cq 16384 0 16384
max_qp 16384 0 16384
max_srq 16384 0 16384
max_mr 131072 0 131072
max_mw 16384 0 16384
max_ah 16384 0 16384
max_inline_data 512 0 1024
max_sge 32 1 32
max_qp_wr 32767 1 32768
max_cqe 524287 1 4194303'

# inside FOLDER COMMAND...: in a new folder, which concerns no real device.
inside() {
	configure "$1/probe"
	cd "$CONFIG/$1/probe"
	defer cd /
	: >"$SCRATCH/reasons"
	echo "configfs.sh: start" >/dev/kmsg
	"${@:2}"
	reasons_are_logged
}

# reads FILE VALUE
reads() {
	local value

	read -r value <"$1"
	expect_eq "$value" "$2"
}

# takes FILE TEXT [VALUE]: the file accepts the text, and then shows the value.
takes() {
	printf %s "$2" >"$1"
	reads "$1" "${3:-$2}"
}

# refuses FILE TEXT REASON: the value stays, and the log gives the reason.
refuses() {
	local before

	read -r before <"$1"
	if echo "$2" 2>/dev/null >"$1"; then
		fail "$1 accepts '$2'"
	fi
	reads "$1" "$before"
	echo "rdma_loopback: probe/$1: $3" >>"$SCRATCH/reasons"
}

# The log is read once for a case, because starting a program is slow.
reasons_are_logged() {
	local log reason

	[[ -s $SCRATCH/reasons ]] || return 0
	# shellcheck disable=SC2016 # for sed
	log=$(dmesg --notime | sed -n 'H; /^configfs.sh: start$/h; ${g;p}')
	while read -r reason; do
		[[ $log == *"$reason"* ]] || fail "the log lacks: $reason"
		log=${log#*"$reason"}
	done <"$SCRATCH/reasons"
}

numbers() {
	local file default lowest highest bad

	[[ ! -e device ]] || takes device nowhere
	while read -r file default lowest highest; do
		reads "$file" "$default"
		takes "$file" "$lowest"
		takes "$file" "$highest"
		for bad in $((lowest - 1)) $((highest + 1)) 1x; do
			refuses "$file" "$bad" \
				"'$bad' is not a whole number from $lowest to $highest"
		done
	done <<<"$1"
}

# words FILE DEFAULT OTHER...
words() {
	local word

	reads "$1" "$2"
	for word in "${@:2}"; do
		takes "$1" "$word"
	done
	refuses "$1" nonsense "'nonsense' is not one of: "
	refuses "$1" 1 "'1' is not one of:"
}

rule_words() {
	words action error drop delay break fail_qp fail_cq fail_mr
	words event qp_fatal qp_req_err qp_access_err
	words opcode any send{,_with_imm,_with_inv} rdma_write{,_with_imm} rdma_read{,_with_inv} \
		{,masked_}atomic_{cmp_and_swp,fetch_and_add} \
		local_inv bind_mw reg_mr flush atomic_write
	words status general_err loc_{len,qp_op,prot,access}_err rem_{inv_req,access,op,abort}_err \
		{wr_flush,mw_bind,bad_resp,retry_exc,rnr_retry_exc,fatal,resp_timeout}_err
	refuses status success "'success' is not one of:"
	refuses action any "'any' is not one of:"
}

as_people_type() {
	takes qp 0x00001a 26
	takes qp 0X1B 27
	takes qp 010 10
	takes qp $' \t28 \r\n' 28
	takes qp +29 29
	takes qp ANY any
	takes opcode IBV_WR_RDMA_WRITE rdma_write
	takes opcode $'Send\n' send
	takes status IBV_WC_REM_ACCESS_ERR rem_access_err
	takes event IBV_EVENT_QP_REQ_ERR qp_req_err
	reads device any
	takes device $' Not_Yet \n' Not_Yet
	takes device $'Any\n' any
}

not_one_word() {
	local file bad long

	printf -v long %064d 0
	for file in device destination opcode nth; do
		for bad in '' ' ' '1 2' "$long"; do
			refuses "$file" "$bad" "write one word, of at most 63 characters"
		done
	done
	for bad in 0.5 50% 1e1 0x %n 99999999999999999999; do
		refuses probability "$bad" "'$bad' is not a whole number"
	done
}

fabric_names() {
	reads fabric none
	takes fabric $' Kind \n' Kind
	refuses fabric 'a b' "write one word"
	takes fabric None none
}

long_device_name() {
	expect_error "File name too long" mkdir "$CONFIG/devices/$(printf %064d 0)"
	prints "a device's name has at most 63 characters" dmesg
}

counts_are_read_only() {
	local file

	for file in hits matches; do
		refute takes "$file" 1
		reads "$file" 0
	done
}

only_for_root() {
	local user=(setpriv --reuid 65534 --regid 65534 --clear-groups)

	expect_error "Permission denied" "${user[@]}" mkdir ../mine
	expect_error "Permission denied" "${user[@]}" rmdir ../probe
	expect_error "Permission denied" "${user[@]}" tee "$1" <<<1
	reads "$1" 0
}

holds_the_module() {
	expect_error "in use" rmmod rdma_loopback
}

run_case "a rule's numbers" inside rules numbers "$RULE_NUMBERS"
run_case "a rule's words" inside rules rule_words
run_case "a path's numbers" inside paths numbers "$PATH_NUMBERS"
run_case "a device's numbers" inside devices numbers "$DEVICE_NUMBERS"
run_case "a device's port" inside devices words port up down
run_case "a device's speed" inside devices words speed 100 10 20 40 56 200 400
run_case "a device's fabric" inside devices fabric_names
run_case "values as people type them" inside rules as_people_type
run_case "values that are not one word or number" inside rules not_one_word
run_case "a device name that is too long" long_device_name
run_case "counts are read-only" inside rules counts_are_read_only
run_case "rules are only for root" inside rules only_for_root enable
run_case "paths are only for root" inside paths only_for_root enable
run_case "devices are only for root" inside devices only_for_root defer_us
run_case "a folder holds the module" inside rules holds_the_module
finish
