# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The driver's settings in configfs.

readonly CONFIG=/sys/kernel/config/rdma_loopback

needs_configfs() {
	[[ -d $CONFIG ]] || skip "the driver lacks the part configfs"
}

# configure FOLDER [FILE=VALUE...]: make rules/NAME or devices/NAME, until the
# scope ends, and write to it.
configure() {
	local setting

	needs_configfs
	mkdir "$CONFIG/$1"
	defer unconfigure "$1"
	for setting in "${@:2}"; do
		echo "${setting#*=}" >"$CONFIG/$1/${setting%%=*}"
	done
}

# unconfigure FOLDER: unless it is gone already.
unconfigure() {
	[[ ! -d $CONFIG/$1 ]] || rmdir "$CONFIG/$1"
}

# has_fired RULE
has_fired() {
	(($(<"$CONFIG/rules/$1/hits") > 0))
}
