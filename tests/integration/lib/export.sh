# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a file server must not give to a local user.

# as_user USER COMMAND...
as_user() {
	setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

# grants_nothing MOUNT EXPORT: rdma_cm does not tell a server who connects, so any user
# can send what the kernel's client sends here for root.
grants_nothing() {
	local folder

	install -o user1 -g user1 /usr/bin/id "$2/planted"
	chown 0:0 "$1/planted" || true
	chmod 6755 "$1/planted" || true
	expect_eq "$(as_user user1 "$2/planted")" "$(id user1)"
	expect_eq "$(stat -c %U:%G "$2/planted")" user1:user1
	touch "$1/new"
	expect_eq "$(stat -c %U:%G "$2/new")" nobody:nogroup

	# Such files would be of no use either, at either end.
	install -m 4755 /usr/bin/id "$2/setuid"
	mknod -m 666 "$2/device" c 1 3
	for folder; do
		expect_eq "$(as_user user1 "$folder/setuid")" "$(id user1)"
		expect_error "Permission denied" as_user user1 cat "$folder/device"
	done
}
