# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rdma_cm's datagrams and multicast, by its example programs.  Needs pair.sh.

# udaddy_exchanges DEVICE ADDRESS: the server answers each of the client's messages.
udaddy_exchanges() {
	local run=(udaddy -c 2 -C 10 -S 1000)

	counted "$1" recv_bytes $((2 * 2 * 10 * 1000)) \
		converse cm_listening 7174 "${run[@]}" -- "${run[@]}" -s "$2"
}

# mckey_delivers DEVICE ADDRESS: the receiver has posted its receives when it joins.
mckey_delivers() {
	local run=(mckey -m 239.1.2.3 -b "$2" -C 10 -S 1000) receiver

	spawn stdbuf -oL "${run[@]}" >"$SCRATCH/receiver"
	receiver=$!
	wait_for grep -q "joined dgid" "$SCRATCH/receiver"
	counted "$1" recv_bytes $((10 * 1000)) "${run[@]}" -s
	wait $receiver
}
