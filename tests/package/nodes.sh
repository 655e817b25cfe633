#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "run --nodes", "exec", "net", --forward and --fault do. Those functions that are
# given to in_guest run on node0.
# shellcheck disable=SC2016 # the guest's shell expands its own script

# shellcheck source=tests/package/lib.sh
. "$(dirname "$0")/lib.sh"

nodes_are_apart() {
	expect_eq "$HOSTNAME $RDMA_LOOPBACK_NODE $RDMA_LOOPBACK_NODES" 'node0 0 node0 node1 node2'
	expect_eq "$(on node2 sh -c 'uname -n; ls /sys/class/infiniband; getent hosts node1' | xargs)" \
		'node2 node2 self2 10.0.0.2 node1'
	expect_eq "$(on 10.0.0.2 ibv_devices | awk 'NR > 2 { print $1 }' | xargs)" 'node1 self1'
	touch /dev/shm/mine
	refute on node1 test -e /dev/shm/mine
	refute on node1 grep -x "$(</proc/sys/kernel/random/boot_id)" /proc/sys/kernel/random/boot_id
	expect_eq "$(on node1 ./echo_test)" '4096 bytes came back through self1'
	expect_eq "$(./echo_test)" '4096 bytes came back through self0'

	# By GID: the link-local one of RoCE v1, and IPv4.
	for gid in 0 "$(gid_index node0 10.0.0.1)"; do
		spawn ibv_rc_pingpong -g "$gid" -n 1
		wait_for tcp_listening 18515
		expect_error "Couldn't connect" on node1 ibv_rc_pingpong -g "$gid" 127.0.0.1
		on node1 ibv_rc_pingpong -g "$gid" -n 1 node0
		wait $!
	done
	expect_eq "$(counter node0 recv_bytes)" 8192
}

exec_is_like_a_local_command() {
	local script='printf "%s\0" "$@" "$PWD" "$TMPDIR" "$LD_LIBRARY_PATH"; id; ulimit -s; cat; exit 3'
	local words=('' 'a  b' '$(touch x)' --each)

	ulimit -S -s 20000
	export TMPDIR=/var/tmp LD_LIBRARY_PATH=/nowhere
	refute bash -c "$script" - "${words[@]}" <<<input >local
	exits 3 rdma-loopback exec node1 -- bash -c "$script" - "${words[@]}" <<<input
	cmp local out
	exits 143 rdma-loopback exec NODE1 -- sh -c 'kill $$'
	expect_eq "$(rdma-loopback exec node2 'x=$(uname -n);' echo '$x')" node2
	exits 127 rdma-loopback exec node1 -- no-such-command
	exits 2 rdma-loopback exec node3 -- true
	grep 'the nodes are node0 to node2' err
	exits 125 setpriv --no-new-privs rdma-loopback exec node1 -- true
	grep 'forbids new privileges' err
}

each_labels_and_signals() {
	local status=0

	# node2 fails once node1 has been reaped.
	exits 5 rdma-loopback exec --each -- sh -c 'case $RDMA_LOOPBACK_NODE in
		0) cat; echo oh >&2; printf "no "; sleep 0.1; printf end ;;
		1) echo $$ >first; exit 5 ;;
		2) cat; until [ -s first ] && [ ! -e /proc/$(cat first) ]; do sleep 0.1; done; exit 6
		esac' <<<input
	expect_eq "$(<out)" $'node0: input\nnode0: no end'
	grep -x 'node0: oh' err
	grep 'failed on node1, with status 5' err

	spawn rdma-loopback exec --each -- sh -c 'echo ready; exec sleep inf' >out
	wait_for prints '^3$' grep -c ready out
	kill $!
	wait $! || status=$?
	expect_eq $status 143

	exits 125 bash -c "exec rdma-loopback exec --each -- sh -c 'echo oh >&2' 2>/dev/full"
}

basics() {
	mkdir inner
	cd inner
	ln -s ../echo_test .
	nodes_are_apart
	exec_is_like_a_local_command
	each_labels_and_signals
}

nodes_and_exec() {
	cc -o echo_test "$GIVEN/examples/echo_test.c" -libverbs -lrdmacm
	in_guest basics --nodes 3
}

# read_from NODE: sets TOOK and GOT, by an RDMA READ.
read_from() {
	echo "$1" >&"${CLIENT[1]}"
	read -r -t 60 TOOK GOT <&"${CLIENT[0]}"
}

# expect_read NODE RESULT
expect_read() {
	read_from "$1"
	expect_eq "$GOT" "$2"
}

# knock NODE: nothing listens on the port, so a node that hears this refuses it.
knock() {
	[[ $(timeout 3 bash -c ": </dev/tcp/$1/9" 2>&1) == *refused* ]]
}

# How many datagrams node1 has had for a port that nobody listens on.
strays() {
	on node1 awk '$1 == "Udp:" && $3 ~ /[0-9]/ { print $3 }' /proc/net/snmp
}

# datagrams_that_arrive SEED: of 400, with a quarter lost.
datagrams_that_arrive() {
	local before i

	rdma-loopback net loss node1 25% --seed "$1"
	before=$(strays)
	for i in {1..400}; do
		echo "$i" >/dev/udp/10.0.0.2/9
	done
	echo $(($(strays) - before))
}

cuts() {
	rdma-loopback net cut node1 node0
	expect_read node2 node2
	knock node2
	refute knock node1
	expect_match "$(on node2 ./reads <<<node1)" ' node1$'

	# A request outlives a short cut.
	echo node1 >&"${CLIENT[1]}"
	refute read -r -t 0.3 <&"${CLIENT[0]}"
	on node0 /dev/rdma-loopback/bundle/rdma-loopback net heal
	read -r -t 60 TOOK GOT <&"${CLIENT[0]}"
	expect_eq "$GOT" node1
	knock node1
}

delays() {
	local start

	rdma-loopback net delay node2 60ms
	rdma-loopback net delay node0 node2 0.04s
	expect_eq "$(rdma-loopback net)" $'delay node2 60ms\ndelay node0 node2 40ms'
	expect_read node2 node2
	((TOOK >= 200))
	rdma-loopback net delay node0 node2 0
	rdma-loopback net delay node2 400ms
	expect_eq "$(rdma-loopback net)" 'delay node2 400ms'
	start=${EPOCHREALTIME/./}
	refute bash -c ': </dev/tcp/node2/9'
	((${EPOCHREALTIME/./} - start >= 800000))
	rdma-loopback net heal
}

losses() {
	local arrived i

	arrived=$(datagrams_that_arrive 7)
	((arrived > 250 && arrived < 350))
	expect_eq "$(datagrams_that_arrive 7)" "$arrived"
	(($(datagrams_that_arrive 8) != arrived))
	expect_eq "$(rdma-loopback net)" 'loss node1 25% --seed 8'
	for i in {1..12}; do
		expect_read node1 node1
	done
	(($(cat /sys/kernel/config/rdma_loopback/paths/*/lost) > 0))
	rdma-loopback net heal
}

crashes() {
	local status=0

	spawn on node2 python3 -c 'import socket, time
connection = socket.create_server(("", 7001)).accept()
time.sleep(600)'
	wait_for on node2 sh -c 'ss -Hltn | grep -q :7001'
	exec 3</dev/tcp/node2/7001
	rdma-loopback net crash node2
	wait $! || status=$?
	expect_eq $status 137
	expect_eq "$(rdma-loopback net)" 'crash node2'
	# A goodbye would have flushed the request, and closed the socket.
	expect_read node2 'transport retry counter exceeded'
	prints ':7001' ss -Htn state established
	expect_read node1 node1

	rdma-loopback net heal
	expect_eq "$(rdma-loopback net)" ''
	expect_match "$(on node2 ./reads <<<node1)" ' node1$'
}

wrong_faults() {
	expect_error 'no action' rdma-loopback net mend
	expect_error 'usage: .* crash NODE' rdma-loopback net crash node1 node2
	expect_error 'two different' rdma-loopback net cut node1 1
	expect_error 'not a time' rdma-loopback net delay node1 20
	expect_error 'not a percentage' rdma-loopback net loss node1 nan
	expect_error 'only loss' rdma-loopback net cut node1 --seed 1
}

faults() {
	local node

	for node in node1 node2; do
		spawn on $node ./reads $node.ready
	done
	wait_for test -e node1.ready -a -e node2.ready
	coproc CLIENT { exec ./reads; }
	expect_read node1 node1
	expect_read node2 node2
	cuts
	delays
	losses
	crashes
	wrong_faults
}

net() {
	build reads
	exits 1 rdma-loopback net
	grep 'net works inside' err
	in_guest faults --nodes 3
}

# The file "stop" ends it.
start_guest() {
	spawn rdma-loopback run "${@:2}" -- sh -c "$1; until [ -e stop ]; do sleep 0.2; done" </dev/null
}

# is_greeted [COMMAND...]: a client, which runs under that command, is let in.
is_greeted() {
	local name

	name=$(grep -o -m 1 'rdma-loopback/.*' /proc/net/unix)
	"$@" python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX)
s.connect("\0" + sys.argv[1])
print("yes" if s.recv(1) else "no")' "$name"
}

# This needs two users, so it runs as a guest's root. The guest within has a mock for QEMU,
# which only says that its second port is ready.
strangers_stay_out() {
	local qemu

	qemu=$SCRATCH/qemu-system-$(uname -m)
	echo '#!/bin/bash
		[[ $* =~ port2,fd=([0-9]+) ]] && head -c 12 /dev/zero >&"${BASH_REMATCH[1]}"
		exec sleep inf' >"$qemu"
	chmod +x "$qemu"
	PATH=$SCRATCH:$PATH spawn /dev/rdma-loopback/bundle/rdma-loopback run -- true
	wait_for grep -q @rdma-loopback /proc/net/unix
	expect_eq "$(is_greeted)" yes
	expect_eq "$(is_greeted setpriv --reuid 65534)" no
	expect_eq "$(is_greeted unshare --mount)" no
}

visits() {
	local first second status=0

	build reads
	exits 125 rdma-loopback exec -- true
	grep 'no guest running' err
	start_guest 'rdma-loopback exec node1 -- ./reads ready &
		until [ -e ready ]; do sleep 0.1; done
		{ echo node1; sleep inf; } | ./reads >connected & :' --nodes 2
	first=$!
	wait_for test -s connected

	exits 0 rdma-loopback status
	grep -A 1 -E '^node0 QP [0-9]+: RC, RTS' out | grep -E 'peer: +node1 QP [0-9]+, RTS, pid'
	head -c 1M /dev/urandom >data
	TEXT=here exits 3 rdma-loopback exec node1 -- sh -c 'cat; echo $(uname -n) $TEXT >&2; exit 3' <data
	cmp data out
	expect_eq "$(<err)" 'node1 here'
	spawn rdma-loopback exec node1 -- sh -c 'touch visiting; exec sleep inf'
	wait_for test -e visiting
	kill $!
	wait $! || status=$?
	expect_eq $status 143

	# timeout leaves the process group that the signal is sent to.
	spawn rdma-loopback exec --each -- timeout 600 sh -c 'echo ready; exec sleep inf' >out
	wait_for prints '^2$' grep -c ready out
	kill $!
	wait_for not kill -0 $!

	start_guest : --root --memory 512M
	second=$!
	wait_for prints 2 grep -c '00010000.*@rdma-loopback' /proc/net/unix
	exits 2 rdma-loopback exec -- true
	grep -e "--guest $first: rdma-loopback run --nodes 2" err
	expect_eq "$(rdma-loopback exec --guest $second 0 'id -u; uname -n' | xargs)" '0 localhost'
	exits 125 rdma-loopback status --guest 1
	call_there strangers_stay_out rdma-loopback exec --guest $second
	touch stop
	wait $first
	wait $second
}

# The service on port 7001 echoes, and that on 7002 is not forwarded.
reaches_the_host() {
	local talk='import socket, sys, threading
s = socket.create_connection(("127.0.0.1", 7001))
def send():
    s.sendall(open("data", "rb").read())
    s.shutdown(socket.SHUT_WR)
threading.Thread(target=send).start()
sys.stdout.buffer.write(s.makefile("rb").read())'

	# This one is never read, and must hold up no other.
	spawn bash -c 'exec cat /dev/zero >/dev/tcp/127.0.0.1/7001'
	on node1 python3 -c "$talk" | cmp - data
	expect_error refused bash -c ': </dev/tcp/127.0.0.1/7002'
	expect_eq "$(cat </dev/tcp/127.0.0.1/7003)" ''
	expect_eq "$(cd /sys/class/net && echo *)" 'eth0 lo'
	# This ends with the command, while much is still on its way.
	cat data{,,,,} >/dev/tcp/127.0.0.1/7004
}

forwards() {
	head -c 3M /dev/urandom >data
	spawn python3 -c 'import socket, socketserver
class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(65536):
            self.request.sendall(data)
other = socket.create_server(("127.0.0.1", 7002))
socketserver.ThreadingTCPServer(("127.0.0.1", 7001), Echo).serve_forever()'
	wait_for tcp_listening 7001
	spawn python3 -c 'import socket, sys, time
connection = socket.create_server(("127.0.0.1", 7004)).accept()[0]
while data := connection.recv(65536):
    sys.stdout.buffer.write(data)
    time.sleep(0.02)' >last
	wait_for tcp_listening 7004
	in_guest reaches_the_host --nodes 2 --forward 7001 --forward 7003 --forward 7004
	wait $!
	cat data{,,,,} | cmp - last
	grep 'cannot connect to port 7003 of this machine: Connection refused' err
}

# Only node0's second READ from node1 fails.
checks_and_captures() {
	build reads
	exits 4 rdma-loopback run --nodes 2 --each --json report.json --capture traffic.pcapng \
		--fault device=node0,destination=node1,nth=2,status=rem_access_err \
		--fault opcode=flush -- sh -c './reads $RDMA_LOOPBACK_NODE.ready &
		until [ -e 0.ready ] && [ -e 1.ready ]; do sleep 0.1; done
		[ $RDMA_LOOPBACK_NODE = 0 ] || exit 0
		echo node0 node0 node1 node1 | ./reads
		exit 4'
	expect_eq "$(cut -d ' ' -f 1,3- out | xargs)" \
		'node0: node0 node0: node0 node0: node1 node0: remote access error'
	grep 'in reads on node0' err
	grep '"node": "node0"' report.json
	grep "the fault 'opcode=flush' never happened" err
	refute grep "the fault 'device" err
	prints '10.0.0.1.[0-9]+ > 10.0.0.2.4791' tcpdump -n -r traffic.pcapng
	LC_ALL=C grep -qaP '\x00\x00\x02node1\x00' traffic.pcapng
}

nodes_have_one_adapter() {
	prints 'max_sge:\s+6$' on node1 ibv_devinfo -v -d mlx5_0
	prints 'max_sge:\s+6$' on node1 ibv_devinfo -v -d self1
	spawn ibv_rc_pingpong -d mlx5_0 -g 0 -n 1
	wait_for tcp_listening 18515
	on node1 ibv_rc_pingpong -d mlx5_0 -g 0 -n 1 node0
	wait $!
	expect_eq "$(counter node0 recv_bytes)" 4096
}

wrong_rule() {
	exits 2 rdma-loopback run --fault nth=1,probability=200 -- touch ran
	grep "probability cannot be '200'" err
	grep "'200' is not a whole number from 0 to 100" err
	refute test -e ran
}

run_case "nodes are apart, and exec and --each reach them" in_scratch nodes_and_exec
run_case "net cuts, delays, loses and crashes" in_scratch net
run_case "exec and status from the host" in_scratch visits
run_case "--forward" in_scratch forwards
run_case "--check, --capture and --fault with --each" in_scratch checks_and_captures
run_case "--like and --name" in_scratch in_guest nodes_have_one_adapter --nodes 2 --like bnxt \
	--name mlx5_0
run_case "a wrong --fault" in_scratch wrong_rule
finish
