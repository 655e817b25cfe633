# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Devices that are like an adapter.  Needs config.sh.

# With rxe's provider, our library plays user space's part in a profile.
preload_for_rxe() {
	[[ ${RDMAV_DRIVERS-} ]] || LD_PRELOAD=$(command -v librdma-loopback.so)
	export LD_PRELOAD
}

# profile_link DEVICE IPV4 PROFILE|FILE: as dummy_link, until the scope ends.
profile_link() {
	dummy_netdev "$1" "$2"
	defer unconfigure "devices/$1"
	defer remove_link "$1"
	rdma-loopback add "$1" --netdev "$1" --like "$3"
	wait_for has_gid "$1" "$2"
}
