#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The recipes in Documentation/protocols.rst, run as they are printed.  Each
# compares its data, and the counters must account for it.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

readonly SIZE=$((4 << 20))

# follow SECTION [REGEX CHECK]: see check_at.
follow() {
	recipe protocols "$1" | check_at "${2-.}" "${3-true}" >"$SCRATCH/recipe"
	(
		set -x
		# shellcheck source=/dev/null
		. "$SCRATCH/recipe"
	)
	expect_checked
}

# both_ways DEVICE SECTION...: a server returns data by WRITE, and fetches by READ
# all but the little that comes with a command.
both_ways() {
	counted "$1" read_bytes $((SIZE * 9 / 10)) counted "$1" write_bytes $SIZE follow "${@:2}"
}

# shellcheck disable=SC2154,SC2206 # the recipe sets $node, a list, and $secret
iser_wants_the_secret() {
	local set=($node -o update -n)

	defer "${set[@]}" node.session.auth.username -v recipe
	defer "${set[@]}" node.session.auth.password -v "$secret"
	"${set[@]}" node.session.auth.password -v not-the-secret
	expect_error "authorization failure" iser_visit
	"${set[@]}" node.session.auth.username -v ""
	"${set[@]}" node.session.auth.password -v ""
	expect_error "authorization failure" iser_visit
}

iser_visit() {
	$node --login && $node --logout
}

iser() {
	needs ib_isert ib_iser
	defer killall -q iscsid
	both_ways "$(localhost_device)" iSER --login iser_wants_the_secret
}

srp() {
	needs ib_srpt ib_srp
	dummy_link lb0 192.0.2.1
	both_ways lb0 SRP
}

smc() {
	needs smc
	counted lo write_bytes $((256 << 10)) follow SMC-R
}

smb_is_closed() {
	local user

	ss -Hltn "sport = :445" >"$SCRATCH/sockets"
	grep -q %lo:445 "$SCRATCH/sockets"
	refute grep -v %lo:445 "$SCRATCH/sockets"
	expect_eq "$(stat -c %U /srv/smb/data)" nobody
	expect_match "$(findmnt -no OPTIONS /srv/smb)" nosuid,nodev
	# The second is ksmbd's guest account.
	defer unmount "$SCRATCH"
	for user in recipe nobody; do
		expect_error "ermission denied|cannot mount" mount -i -t cifs //127.0.0.1/share \
			"$SCRATCH" -o "rdma,ip=127.0.0.1,port=445,nosharesock,username=$user,password=secret"
	done
}

smb_direct() {
	needs ksmbd cifs
	[[ $KERNEL == debug ]] || skip "Debian builds cifs without SMB Direct"
	# One more netdev for the server to keep its TCP port off.
	dummy_netdev lb0 192.0.2.1
	both_ways lo "SMB Direct" ^umount smb_is_closed
}

rnbd_hides_other_disks() {
	local other path

	truncate -s 1M "$SCRATCH/other"
	other=$(losetup --find --show "$SCRATCH/other")
	defer losetup --detach "$other"
	for path in "$other" "../..$other"; do
		expect_error "No such file|Invalid argument" to_file \
			/sys/class/rnbd-client/ctl/map_device \
			echo "sessname=test path=ip:127.0.0.1 device_path=$path"
	done
}

# Both ends of RTRS send their data by WRITE.
rnbd() {
	needs rtrs_server rtrs_client rnbd_server rnbd_client
	counted "$(localhost_device)" write_bytes $((2 * SIZE)) \
		follow RNBD unmap_device rnbd_hides_other_disks
	refute cm_listening 1234
}

run_case "iSER" iser
run_case "SRP" srp
run_case "SMC-R" smc
run_case "SMB Direct" smb_direct
run_case "RNBD" rnbd
finish
