# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The two ends of a connection on $ADDRESS, each driven by cm_steps.
# shellcheck disable=SC2034 # for the suites

readonly PORT=7471
readonly CONNECT=(resolve route qp connect)
readonly ACCEPT=(request qp accept)

# server STEP...: listen, and take the steps in the background.  Sets $server_pid.
server() {
	rm -f "$SCRATCH/listening"
	spawn cm_steps "${LISTEN_ADDRESS:-$ADDRESS}" $PORT "listen=${BACKLOG:-8}" \
		"touch=$SCRATCH/listening" "$@" &>"$SCRATCH/server"
	server_pid=$!
	defer cat "$SCRATCH/server"
	wait_for test -e "$SCRATCH/listening"
}

client() {
	cm_steps "$ADDRESS" $PORT "$@" | tee "$SCRATCH/client"
}

# saw server|client REGEX
saw() {
	expect_match "$(<"$SCRATCH/$1")" "$2"
}
