# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The quickest proof that rdma_cm works on an address.  Needs pair.sh.

# rping closes its event channel under its own thread as it ends, and that thread
# then sometimes sets the exit status. Any other complaint is a failure.
# RPING_PREFIX may hold the words that run it elsewhere.
calm_rping() {
	local output status=0

	# shellcheck disable=SC2086 # it is a list
	output=$(command ${RPING_PREFIX-} rping "$@" 2>&1) || status=$?
	echo "$output"
	if [[ $output == *'rdma_get_cm_event: Bad file descriptor'* ]]; then
		refute grep -Ev 'Bad file descriptor|DISCONNECT EVENT|^wait for RDMA_READ_ADV|^ping data' \
			<<<"$output"
	else
		return $status
	fi
}

# rping_pair ADDRESS [CLIENT_OPTION...]: 10 pings of 1000 bytes, each checked.
rping_pair() {
	local options=(-a "$1" -p 7174 -C 10 -S 1000 -V)

	converse cm_listening 7174 calm_rping -s "${options[@]}" -- \
		calm_rping -c "${options[@]}" "${@:2}"
}

# serves DEVICE ADDRESS [CLIENT_OPTION...]: the server's reads go through DEVICE.
serves() {
	counted "$1" read_bytes 10000 rping_pair "${@:2}"
}

# own_qps DEVICE ADDRESS: both ends move their QPs through the states themselves.
own_qps() {
	local options=(-q -a "$2" -p 7174 -C 10 -S 1000 -V)

	counted "$1" read_bytes 10000 converse cm_listening 7174 \
		calm_rping -s "${options[@]}" -- calm_rping -c "${options[@]}"
}
