#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# suites.sh RESULTS SECONDS NAME=COMMAND...: run each suite for at most so long, with its
# output in RESULTS/NAME.log. As each ends, print its exit status and the seconds it took.

for suite in "${@:3}"; do
	name=${suite%%=*} start=$SECONDS
	read -ra command <<<"${suite#*=}"
	echo "guest: running $name" >/dev/kmsg
	timeout -k 60 "$2" "${command[@]}" >>"$1/$name.log" 2>&1
	echo "$? $((SECONDS - start))"
done
