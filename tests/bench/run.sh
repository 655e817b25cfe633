#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Benchmarks the loaded driver beside its peers: run.sh FOLDER
# Documentation/performance.rst gives the method and the variables.

BENCH=$(realpath "$(dirname "$0")")
PATH=$PATH:$BENCH

# shellcheck source=tests/integration/lib.sh
. "$BENCH/../integration/lib.sh"
# shellcheck source=tests/integration/lib/config.sh
. "$LIB/config.sh"
# shellcheck source=tests/integration/lib/infiniband.sh
. "$LIB/infiniband.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"
# shellcheck source=tests/bench/network.sh
. "$BENCH/network.sh"
# shellcheck source=tests/bench/objects.sh
. "$BENCH/objects.sh"
# shellcheck source=tests/bench/setup.sh
. "$BENCH/setup.sh"
# shellcheck source=tests/bench/shapes.sh
. "$BENCH/shapes.sh"
# shellcheck source=tests/bench/storage.sh
. "$BENCH/storage.sh"
# shellcheck source=tests/bench/strict.sh
. "$BENCH/strict.sh"
# shellcheck source=tests/bench/ucx.sh
. "$BENCH/ucx.sh"

USUAL_MEASURES="latency events write verbs paging split pairs crowd setup shapes ucx nfs nvme 9p"
USUAL_MEASURES+=" registration"
OTHER_MEASURES="debug strict"
# The first is the driver itself, under our provider in the place of rxe's.
ALL_PEERS="provider rxe siw tcp"
: "${OUR_PROVIDER:=/usr/local/lib/libloopback}"

refuse() {
	echo "$*" >&2
	exit 2
}

# choice VARIABLE USUAL OTHER: print the variable's words, or the usual ones if it
# is empty.
choice() {
	local text=${!1:-$2} words word

	text=${text,,}
	read -ra words <<<"${text//[,$'\n']/ }"
	for word in "${words[@]}"; do
		[[ " $2 $3 " == *" $word "* ]] || refuse "$1: '$word' is not one of: $2 $3"
	done
	echo "${words[*]}"
}

# record NAME BYTES PEER COMMAND...: the number that the command prints is one
# sample.  BYTES is the message size, or empty.  perftest gives no figure if it
# is preempted while timing its clock, so a sample gets three tries.
# shellcheck disable=SC2031 # registration has rounds of its own.
record() {
	local try value

	for try in 1 2 3; do
		# In the background, because "||" would let the command go on after errors.
		(
			begin_scope
			"${@:4}"
		) >"$SCRATCH/value" &
		if wait $! && value=$(<"$SCRATCH/value") && [[ $value =~ ^-?[0-9.]+$ ]]; then
			echo "$round,$1,$2,$3,$value" | tee -a "$SAMPLES" >&2
			return
		fi
		echo "$1 $2, $3: try $try gave no figure." >&2
	done
	return 1
}

# calc EXPRESSION
calc() {
	awk "BEGIN { printf \"%f\n\", $1 }"
}

describe_machine() {
	echo "Linux $(uname -r), $(nproc) CPUs, $ROUNDS rounds"
	lscpu | sed -n 's/^Model name: *//p'
}

(($# == 1)) || refuse "usage: $0 FOLDER"
((EUID == 0)) || refuse "The benchmark makes devices and mounts: run it as root."
device_exists lo || refuse "There is no RDMA device lo: run modprobe rdma_loopback."
(($(nproc) >= 2)) || refuse "The benchmark needs two CPUs."
: "${ROUNDS:=5}"
[[ $ROUNDS =~ ^[1-9][0-9]*$ ]] || refuse "ROUNDS: '$ROUNDS' is not a positive number"
MEASURES=$(choice MEASURES "$USUAL_MEASURES" "$OTHER_MEASURES") || exit
[[ $MEASURES ]] || refuse "MEASURES: name at least one of: $USUAL_MEASURES $OTHER_MEASURES"
[[ $MEASURES != *debug* || -e $CORE_MODULE ]] ||
	refuse "MEASURES: debug swaps the module, and runs only under make bench."
PEERS=$(choice PEERS "$ALL_PEERS" none) || exit
PEERS=${PEERS//none/}
if [[ $PEERS == *provider* ]] && ! compgen -G "$OUR_PROVIDER-rdmav*.so" >/dev/null; then
	echo "There is no $OUR_PROVIDER-rdmav*.so, so that column stays empty." >&2
	PEERS=${PEERS//provider/}
fi
CONTENDERS="loopback $PEERS"

mkdir -p -- "$1"
RESULTS=$(realpath -- "$1")
SAMPLES=$RESULTS/samples.csv
echo "round,measure,bytes,peer,value" >"$SAMPLES"

for peer in $PEERS; do
	start_peer "$peer"
done
# Every round takes every measure, so that a slow minute hits all alike.
for ((round = 1; round <= ROUNDS; round++)); do
	for measure in $MEASURES; do
		"measure_$measure"
	done
done

describe_machine | tee "$RESULTS/performance.txt"
"$BENCH/report.sh" "$RESULTS"
