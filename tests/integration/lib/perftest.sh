# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One run of a perftest program.  Each verb has its own port and its own
# counter, so programs of different verbs can run side by side.  That saves
# much: perftest spends most of a short run sleeping and timing its clock.

declare -rA PERFTEST_PORT=([write]=18515 [read]=18516 [send]=18517 [atomic]=18518)

# perftest VERB bw|lat DEVICE ADDRESS BYTES OPTION...: the program succeeds, and
# the device carries at least BYTES with that verb.  Without -F it would fail
# whenever it is preempted while timing its clock.
perftest() {
	local port=${PERFTEST_PORT[$1]} listening=tcp_listening prefix=()

	# With -R the server listens a second time, and the client does not wait for that.
	if [[ " ${*:6} " == *" -R "* ]]; then
		listening=cm_listening
		prefix=(env "LD_PRELOAD=$(command -v await_listener) ${LD_PRELOAD-}" "LISTENER_SEMAPHORE=/$port")
		defer rm -f "/dev/shm/sem.$port"
	fi
	counted "$3" "$1_bytes" "$5" mirrored $listening "$port" "$4" \
		"${prefix[@]}" "ib_$1_$2" -F -d "$3" -p "$port" "${@:6}"
}
