#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# suites.sh NAME=PROGRAM...: run each suite, framed for report.sh on the host.

log=/run/suite.log
prefix=${CHECK:+rdma-loopback check --}

for suite; do
	name=${suite%%=*}
	echo "guest: running $name" >/dev/kmsg
	echo "### begin $name"
	start=$SECONDS
	# Not a pipe: a daemon that the suite leaves behind would hold it open.
	rm -f $log
	: >$log
	# shellcheck disable=SC2086 # the program may come with its interpreter
	timeout -k 60 "$SUITE_TIMEOUT" $prefix ${suite#*=} >>$log 2>&1 &
	tail -n +1 -f -s 0.1 --pid $! $log
	wait $!
	printf '\n### end %d %d\n' $? $((SECONDS - start))
done
