#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma-9p-relay itself, between a scripted client and a scripted server, and
# under the kernel's client when the server dies.  It is built with ASan and
# UBSan here; 9p.sh runs the build that users get.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/9p.sh
. "$LIB/9p.sh"
# shellcheck source=tests/integration/lib/io.sh
. "$LIB/io.sh"
# shellcheck source=tests/integration/lib/pair.sh
. "$LIB/pair.sh"

readonly RELAY=rdma-9p-relay-sanitized PORT=$P9_PORT
readonly CONNECT=(resolve route qp connect established)
readonly RLERROR=7 TVERSION=100 RVERSION=101 RERROR=107 TFLUSH=108 RFLUSH=109 TWRITE=118 RWRITE=119
readonly NOTAG=65535 EIO=5
LAUNCHER=()

# start_relay [OPTION...]: for the server on $SCRATCH/socket.  Sets $relay.
start_relay() {
	cd "$SCRATCH"
	wait_for unix_listening "$SCRATCH/socket"
	defer refute grep -E 'Sanitizer|runtime error' "$SCRATCH/log"
	defer cat "$SCRATCH/log"
	spawn "${LAUNCHER[@]}" $RELAY "$@" socket 2>log
	relay=$!
	logged "listening on"
}

# relay SERVER_COMMAND [OPTION...]: the command serves each connection on its
# standard input and output.
relay() {
	cd "$SCRATCH"
	spawn socat "UNIX-LISTEN:$SCRATCH/socket,fork" "SYSTEM:$1"
	start_relay --msize 4096 "${@:2}"
}

logged() {
	wait_for grep -q "$1" log
}

# in_time COMMAND...: a caller that is left asleep ends with status 137.
in_time() {
	timeout --foreground --signal KILL "$WAIT_SECONDS" "$@"
}

client() {
	in_time cm_steps "${ADDRESS:-127.0.0.1}" $PORT "$@"
}

# number BYTES VALUE: as escapes for printf's %b, like the two that follow.
number() {
	local i

	for ((i = 0; i < $1; i++)); do
		printf '\\x%02x' $(($2 >> 8 * i & 255))
	done
}

# string TEXT
string() {
	local i

	number 2 ${#1}
	for ((i = 0; i < ${#1}; i++)); do
		printf '\\x%02x' "'${1:i:1}"
	done
}

# header SIZE TYPE TAG
header() {
	number 4 "$1"
	number 1 "$2"
	number 2 "$3"
}

# p9 TYPE TAG [BODY]: print a whole message.  Each byte of BODY is an escape.
p9() {
	local body=${3-}

	printf %b "$(header $((7 + ${#body} / 4)) "$1" "$2")$body"
}

# version TYPE NAME
version() {
	p9 "$1" $NOTAG "$(number 4 4096; string "$2")"
}

# flush TAG OLD_TAG
flush() {
	p9 $TFLUSH "$1" "$(number 2 "$2")"
}

# failure DIALECT TAG
failure() {
	case $1 in
	9P2000.L) p9 $RLERROR "$2" "$(number 4 $EIO)" ;;
	9P2000.u) p9 $RERROR "$2" "$(string 'Input/output error'; number 4 $EIO)" ;;
	9P2000) p9 $RERROR "$2" "$(string 'Input/output error')" ;;
	esac
}

# message FILE SIZE [SIZE_FIELD]
message() {
	printf %b "$(header "${3:-$2}" $TWRITE 0)" >"$1"
	head --bytes $(($2 - 7)) /dev/urandom >>"$1"
}

echoes() {
	message smallest 7
	message largest 4096
	rm -f replies
	client "${CONNECT[@]}" send=smallest send=largest receive=replies receive=replies
	cat smallest largest | cmp - replies
}

relays() {
	relay cat "$@"
	counted "$(localhost_device)" send_bytes $((2 * 4103)) echoes
}

on_ipv6() {
	ADDRESS=::1 relays --address ::1
}

# The server answers nothing until it has all eight, more than the relay's depth.
in_flight_together() {
	local i sends=() receives=()

	relay "head --bytes 8000 >held; cat held -" --depth 2
	for i in {1..8}; do
		message "request$i" 1000
		sends+=("send=request$i")
		receives+=(receive=replies)
	done
	client "${CONNECT[@]}" "${sends[@]}" "${receives[@]}"
	cat request? | cmp - replies
}

# negotiates PROPOSED PASSED_ON
negotiates() {
	relay cat
	p9 $TVERSION $NOTAG "$(number 4 "$1")" >request
	client "${CONNECT[@]}" send=request receive=reply
	p9 $TVERSION $NOTAG "$(number 4 "$2")" | cmp - reply
}

# bad_request LOG_MESSAGE: the file "bad" ends its own connection and no other.
bad_request() {
	local bystander

	message good 100
	spawn cm_steps 127.0.0.1 $PORT "${CONNECT[@]}" touch=up await=go send=good receive=reply
	bystander=$!
	wait_for test -e up

	# The send may fail as well, or succeed before the relay has looked at it.
	client "${CONNECT[@]}" send=bad disconnected 2>error || grep "completed with" error
	logged "$1"
	touch go
	wait $bystander
	cmp good reply
	wait_for cmp good served
}

# refuses_request LOG_MESSAGE SIZE [SIZE_FIELD]
refuses_request() {
	relay "tee -a served"
	message bad "${@:2}"
	bad_request "$1"
}

refuses_fragment() {
	relay "tee -a served"
	printf %b "$(number 4 4)" >bad
	bad_request "request of 4 bytes is not one 9P message"
}

# refuses_reply LOG_MESSAGE SIZE [SIZE_FIELD]
refuses_reply() {
	relay "head --bytes 7 >/dev/null; cat bad"
	message bad "${@:2}"
	message request 7
	client "${CONNECT[@]}" send=request receive=reply
	failure 9P2000 0 | cmp - reply
	logged "$1"
}

# converse STEP...: a step is a file to send, or "-" to add a reply to "replies".
# One more request follows, so that a reply too many shows, and must fail.
converse() {
	local step steps=()

	p9 $TWRITE 999 >last
	for step in "$@" last -; do
		if [[ $step == - ]]; then
			steps+=(receive=replies)
		else
			steps+=("send=$step")
		fi
	done
	client "${CONNECT[@]}" "${steps[@]}"
}

# writes TAG...: make the requests "writeTAG", of 7 bytes each.
writes() {
	local tag

	for tag; do
		p9 $TWRITE "$tag" >"write$tag"
	done
}

# The server's choice counts, not the client's offer.
fails_in_dialect() {
	relay "head --bytes 21 >/dev/null; cat chosen; head --bytes 14 >/dev/null"
	version $TVERSION 9P2000.L >offer
	version $RVERSION "$1" >chosen
	writes 65534 0
	converse offer - write65534 write0 - -
	{ cat chosen; failure "$1" 65534; failure "$1" 0; failure "$1" 999; } | cmp - replies
	expect_eq "$(grep -c 'the server closed the connection' log)" 1
}

fails_version() {
	relay "head --bytes 21 >/dev/null"
	version $TVERSION 9P2000.L >offer
	converse offer - offer -
	{ version $RVERSION unknown; version $RVERSION unknown; failure 9P2000 999; } | cmp - replies
}

# The server answers 4, flushes 3, and dies within its reply to 1.
fails_only_the_unanswered() {
	relay "head --bytes 46 >/dev/null; cat answers; head --bytes 9 half"
	writes 1 3 4 6
	flush 2 3 >flush3
	flush 5 6 >flush6
	flush 7 1 >flush1
	{ p9 $RWRITE 4; p9 $RFLUSH 2; } >answers
	p9 $RWRITE 1 "$(number 4 0)" >half
	converse write6 write3 write4 flush3 flush6 write1 - - - - - flush1 -
	{
		cat answers
		failure 9P2000 6
		p9 $RFLUSH 5
		failure 9P2000 1
		p9 $RFLUSH 7
		failure 9P2000 999
	} | cmp - replies
}

# A Linux caller that is killed gives its tag up before the flush is answered.
flush_spares_a_later_request() {
	relay "head --bytes 16 >/dev/null; cat answer; head --bytes 7 >/dev/null; cat flushed"
	writes 1
	flush 2 1 >flush1
	p9 $RWRITE 1 >answer
	p9 $RFLUSH 2 >flushed
	converse write1 flush1 - write1 - -
	{ cat answer flushed; failure 9P2000 1; failure 9P2000 999; } | cmp - replies
}

version_ends_earlier_requests() {
	relay "head --bytes 28 >/dev/null; cat chosen"
	writes 1
	version $TVERSION 9P2000.L >offer
	version $RVERSION 9P2000.L >chosen
	converse write1 offer -
	{ cat chosen; failure 9P2000.L 999; } | cmp - replies
}

# mount_fails ERROR DIALECT SERVER_COMMAND: busybox names the error, as util-linux does not.
mount_fails() {
	relay "$3"
	version $RVERSION "$2" >chosen
	modprobe -a 9p 9pnet_rdma
	mkdir mount
	expect_error "$1" in_time busybox mount -t 9p -o "trans=rdma,port=$PORT" 127.0.0.1 mount
}

attach_fails() {
	mount_fails "Input/output error" "$1" \
		"head --bytes 21 >/dev/null; cat chosen; head --bytes 7 >/dev/null"
}

start_diod() {
	rm -f "$SCRATCH/socket"
	spawn diod --foreground --no-auth --export "$P9_EXPORT" --listen "$SCRATCH/socket"
	diod=$!
	wait_for unix_listening "$SCRATCH/socket"
}

is_stopped() {
	omits '^[^T]' ps -L -o state= -p "$1"
}

# The writes are more than the socket holds, so the relay is stuck in one of them.
diod_dies() {
	local i fd files=() callers=()

	P9_EXPORT=$SCRATCH/export
	mount_at "$P9_EXPORT" -t tmpfs export
	start_diod
	start_relay
	p9_mount rdma 127.0.0.1 "$SCRATCH/mount"
	for i in {0..5}; do
		exec {fd}>"mount/file$i"
		files+=("$fd")
		defer eval "exec $fd>&-"
	done
	kill -STOP $diod
	wait_for is_stopped $diod
	for i in "${!files[@]}"; do
		spawn dd if=/dev/zero bs=120K count=1 1>&"${files[i]}" 2>"error$i"
		callers+=($!)
		defer cat "$SCRATCH/error$i"
		wait_for grep -q p9_client_rpc "/proc/$!/stack"
	done
	spawn mkdir mount/outstanding 2>error
	wait_for grep -q p9_client_rpc "/proc/$!/stack"
	stop $diod

	wait_for grep -q 'Input/output error' error
	# Linux 6.12 turns a write's error into a count of 0, which dd calls a full disk.
	for i in "${!callers[@]}"; do
		wait_for grep -q 'error writing' "error$i"
		refute wait "${callers[i]}"
	done
	expect_error 'Input/output error' in_time mkdir mount/later
	for fd in "${files[@]}"; do
		exec {fd}>&-
	done
	in_time umount --no-canonicalize --internal-only "$SCRATCH/mount"
	wait_for prints " 1 VmPin:\s+0 kB" holdings

	start_diod
	p9_mount rdma 127.0.0.1 "$SCRATCH/mount"
	mkdir mount/again
	test -d "$P9_EXPORT/again"
}

no_server() {
	relay cat
	mv socket away
	client resolve route qp connect rejected
	logged "cannot connect to socket: No such file"
	mv away socket
	echoes
}

# The patched core keeps such a client from the relay.
loopback_only() {
	dummy_link lb0 192.0.2.1
	relay cat
	ADDRESS=192.0.2.1 client resolve route qp connect rejected
	if core_is_patched; then
		refute grep client log
	else
		logged "client 192.0.2.1 .*refused: not a loopback address"
	fi
}

all_addresses() {
	dummy_link lb0 192.0.2.1
	relay cat --address 0.0.0.0
	ADDRESS=192.0.2.1 counted lb0 send_bytes $((2 * 4103)) echoes
	echoes
}

holdings() {
	local files=("/proc/$relay/fd"/*) threads=("/proc/$relay/task"/*)

	echo "${#files[@]} ${#threads[@]} $(grep VmPin "/proc/$relay/status")"
}

# librdmacm keeps a device open once it has been used.
frees_clients() {
	local idle

	relay cat
	echoes
	wait_for prints " 1 VmPin:\s+0 kB" holdings
	idle=$(holdings)
	refute client "${CONNECT[@]}" send=largest die
	refute client resolve route qp connect pending die
	client "${CONNECT[@]}" disconnect disconnected
	wait_for prints "^$idle\$" holdings
}

# Only here does the relay exit, and so have its memory searched for leaks.
device_removed() {
	local status=0

	dummy_link lb0 192.0.2.1
	relay cat --address 192.0.2.1
	ADDRESS=192.0.2.1 echoes
	wait_for prints " 1 VmPin:\s+0 kB" holdings
	rdma link del lb0
	wait $relay || status=$?
	expect_eq $status 1
	logged "cannot listen any longer"
}

memlock_limit() {
	ulimit -l 1024
	# Root would be exempt from the limit.
	LAUNCHER=(setpriv --bounding-set -ipc_lock)
	relay cat --depth 1024
	client resolve route qp connect rejected
	logged "cannot lock 4198400 bytes (see ulimit -l)"
}

command_line() {
	prints "^Usage: " $RELAY --help
	expect_error "Usage: " $RELAY
	expect_error "Usage: " $RELAY one two
	expect_error "port must be a number from 1 to 65535, not '65536'" $RELAY -p 65536 s
	expect_error "msize must be a number from 4096 to 1048576" $RELAY -m 8192k s
	expect_error "depth must be a number from 1 to 1024, not ''" $RELAY -d "" s
	expect_error "address must be an IPv4 or IPv6 address" $RELAY -a 127.0.0.256 s
	expect_error "path must have 1 to 107 bytes" $RELAY "$(printf %0108d 0)"
	relay cat --port " $PORT "
	expect_error "port $PORT: the port is in use" $RELAY socket
}

run_case "relays the smallest and the largest message" relays
run_case "listens on ::1" on_ipv6
run_case "requests are in flight together" in_flight_together
run_case "a large msize is lowered" negotiates 4097 4096
run_case "a small msize is kept" negotiates 4095 4095
run_case "an oversized request" refuses_request "larger than the limit of 4096 bytes" 4097
run_case "a request shorter than it says" refuses_request "not one 9P message" 100 101
run_case "a request longer than it says" refuses_request "not one 9P message" 100 99
run_case "a request shorter than a header" refuses_fragment
run_case "an oversized reply" refuses_reply "reply of 4097 bytes is outside" 4097
run_case "a reply shorter than a header" refuses_reply "reply of 3 bytes is outside" 7 3
run_case "a reply that is cut short" refuses_reply "server closed the connection" 100 101
for dialect in 9P2000.L 9P2000.u 9P2000; do
	run_case "the server dies: requests fail in $dialect" fails_in_dialect $dialect
	run_case "the server dies: Linux reads the error in $dialect" attach_fails $dialect
done
run_case "the server dies: a version is refused" fails_version
run_case "the server dies: Linux reads the refusal" \
	mount_fails "Remote I/O error" 9P2000.L "head --bytes 21 >/dev/null"
run_case "the server dies: only unanswered requests fail" fails_only_the_unanswered
run_case "the server dies: a flush spares a later request" flush_spares_a_later_request
run_case "the server dies: a version ends earlier requests" version_ends_earlier_requests
run_case "the server dies: callers wake, and a new mount works" diod_dies
run_case "no server" no_server
run_case "by default only loopback clients" loopback_only
run_case "0.0.0.0 serves every device" all_addresses
run_case "a client that goes leaves nothing" frees_clients
run_case "the device is removed" device_removed
run_case "the memory lock limit" memlock_limit
run_case "the command line" command_line
finish
