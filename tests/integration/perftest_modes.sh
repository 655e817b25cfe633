#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every perftest program, on each transport and in each mode that it offers.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/integration/lib/perftest.sh
. "$LIB/perftest.sh"

ITERATIONS=20
LINK=perf0
LINK_ADDRESS=192.0.2.1

# Atomics have one size.
short_run() {
	local size=(-s 2048) bytes=2048

	[[ $1 != atomic ]] || size=() bytes=8
	perftest "${@:1:4}" $((ITERATIONS * bytes)) -n $ITERATIONS "${size[@]}" "${@:5}"
}

# mode NAME "VERB..." DEVICE ADDRESS OPTION...: SKIP may give a reason not to.
mode() {
	local kind

	for kind in bw lat; do
		if [[ ${SKIP-} ]]; then
			run_case "$1: $2 $kind" skip "$SKIP"
		else
			run_case "$1: $2 $kind" side_by_side short_run "$2" $kind "${@:3}"
		fi
	done
}

LO=(lo 127.0.0.1)
ALL="write read send atomic"

mode "RC" "$ALL" "${LO[@]}"
mode "UC" "write send" "${LO[@]}" -c UC
mode "UD" send "${LO[@]}" -c UD
# A WRITE gives its target no event to wait for.
mode "RC with events" "read send atomic" "${LO[@]}" -e
mode "UC with events" send "${LO[@]}" -c UC -e
mode "UD with events" send "${LO[@]}" -c UD -e
mode "RC with an SRQ" send "${LO[@]}" --use-srq
mode "UC with an SRQ" send "${LO[@]}" -c UC --use-srq
mode "UD with an SRQ" send "${LO[@]}" -c UD --use-srq
mode "RC on demand" "write read send" "${LO[@]}" --odp
[[ $KERNEL != 6.1 ]] || lacking="Debian 12's perftest refuses --odp with atomics"
SKIP=${lacking-} mode "RC on demand" atomic "${LO[@]}" --odp
run_case "RC both ways, with 4 QPs and lists" \
	side_by_side short_run "$ALL" bw "${LO[@]}" -b -q 4 -l 5
run_case "RC compare-and-swap" short_run atomic bw "${LO[@]}" -A CMP_AND_SWAP

# perftest refuses -R with UC.
mode "RC with -R on 127.0.0.1" "$ALL" "$(localhost_device)" 127.0.0.1 -R
dummy_link $LINK $LINK_ADDRESS
mode "RC with -R on a link" "$ALL" $LINK $LINK_ADDRESS -R
mode "UD with -R on a link" send $LINK $LINK_ADDRESS -R -c UD
finish
