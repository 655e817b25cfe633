#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# boot.sh [BUNDLE...]: what "rdma-loopback run" adds to a command. It times "true" and a small
# compile, on this machine and with each bundle's own tool. They take turns, so that a change
# in the machine's load meets them all.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

TOP=$(realpath "$(dirname "$0")/../..")
readonly TOP ROUNDS=${ROUNDS:-5}
readonly COMPILE=(cc -O2 -D_GNU_SOURCE -c tunnel.c)

die() {
	echo "$*" >&2
	exit 2
}

# sample ROW COMMAND...: add its seconds, by the clock and of CPU, to the samples of that row.
sample() {
	local TIMEFORMAT='%R %U %S'

	{ time "${@:2}" </dev/null &>output; } 2>seconds || die "${*:2} has failed: $(<output)"
	awk '{ print $1, $2 + $3 }' seconds >>"samples-$1"
}

# median ROW COLUMN
median() {
	cut -d ' ' -f "$2" "samples-$1" | sort -n |
		awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'
}

# measure NAME COMMAND...
measure() {
	local round row

	rm -f samples-*
	for ((round = 0; round < ROUNDS; round++)); do
		sample 0 env "${@:2}"
		for row in "${!TOOLS[@]}"; do
			sample "$row" "${TOOLS[row]}" run -- "${@:2}"
		done
	done
	for row in "${!PLACES[@]}"; do
		printf '%-8s %8.2f %8.2f  %s\n' "$1" "$(median "$row" 1)" "$(median "$row" 2)" \
			"${PLACES[row]}"
	done
}

[[ $ROUNDS =~ ^[1-9][0-9]*$ ]] || die "ROUNDS must be a number above 0, not '$ROUNDS'."
PLACES=('this machine' "${@:-$TOP/build/bundle}") TOOLS=()
for ((row = 1; row < ${#PLACES[@]}; row++)); do
	[[ -x ${PLACES[row]}/rdma-loopback ]] ||
		die "There is no bundle in ${PLACES[row]}: 'make bundle' writes one."
	TOOLS[row]=$(realpath -- "${PLACES[row]}/rdma-loopback")
done

WORK=$(mktemp -d)
trap 'rm -r "$WORK"' EXIT
cd "$WORK"
cp "$TOP"/tools/guest/{tunnel.c,*.h} .
printf '%-8s %8s %8s  %s\n' command seconds CPU where
measure true true
measure compile "${COMPILE[@]}"
