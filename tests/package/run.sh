#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "rdma-loopback run" does, apart from files.
# shellcheck disable=SC2016 # the guest's shell expands its own script

# shellcheck source=tests/package/lib.sh
. "$(dirname "$0")/lib.sh"

streams_and_status() {
	head -c 3M /dev/urandom >data
	exits 3 rdma-loopback run -- sh -c 'cat; head -c 100000 data >/dev/stderr; exit 3' <data
	cmp data out
	cmp <(head -c 100000 data) err
}

same_surroundings() {
	local script='printf "%s\0" "$@" "$TEXT" "$PWD"; id -u; id -g; umask; ulimit -n -s'
	local words=('' 'a  b' '$(touch x)' '*' $'\n\xff' --root "$(printf '%100000s' .)")

	umask 027
	ulimit -S -n 777
	TEXT=$'"\n$x' bash -c "$script" - "${words[@]}" >local
	TEXT=$'"\n$x' exits 0 rdma-loopback run -- bash -c "$script; touch now" - "${words[@]}"
	cmp local out
	expect_eq "$(<err)" ''
	[[ ! now -ot local ]]
}

one_output_and_a_lost_reader() {
	local script='for i in $(seq 200); do echo out $i; echo err $i >&2; done; exec yes'

	exits 141 bash -o pipefail -c 'rdma-loopback run -- sh -c "$0" 2>&1 | head -n 401' "$script"
	diff out <(sh -c "$script" 2>&1 | head -n 401)
}

signals_reach_the_command() {
	local status=0

	spawn rdma-loopback run -- sh -c \
		'trap "echo got it" USR1; echo ready; until [ -e go-on ]; do sleep 0.1; done
		trap : TERM; sh -c "echo child; exec sleep inf"; trap - TERM; kill $$' >out
	wait_for grep -q ready out
	kill -USR1 $!
	wait_for grep -q 'got it' out
	touch go-on
	wait_for grep -q child out
	kill -TERM $!
	wait $! || status=$?
	expect_eq $status 143
}

# on_terminal SCRIPT: start bash on one. Its keys are written to descriptor 3.
on_terminal() {
	echo "$1" >session
	mkfifo keys
	exec 3<>keys
	spawn bash -c 'exec env --default-signal=INT script -qefc "exec bash session" out <keys'
}

# The script ends with the command, as it does with a local one.
interrupt_ends_script() {
	local status=0

	printf '\003' >&3
	wait $! || status=$?
	expect_eq $status 130
	refute test -e went-on
}

terminal() {
	echo 'stty size; read line; echo "<$line>"; exec sleep inf' >asks
	on_terminal 'stty rows 31 cols 97; stty -g >before; trap "stty -g >after" EXIT
		rdma-loopback run --check -- sh asks; touch went-on'
	wait_for grep -qs '^31 97' out
	printf 'typo\177ed\r' >&3
	wait_for grep -q '^<typed>' out
	interrupt_ends_script
	cmp before after
}

# The terminal is not raw then, and its signal is for the command's children too.
interrupt_in_a_pipeline() {
	on_terminal 'rdma-loopback run --check -- bash -c "sh -c \"echo ready; exec sleep inf\"; :" | cat
		touch went-on'
	wait_for grep -qs '^ready' out
	interrupt_ends_script
}

ordinary_limits() {
	guest 0 'expect_eq "$(ulimit -l) $(ulimit -Hl) $(nproc)" "unlimited unlimited 2"
		expect_eq "$(ls /sys/class/infiniband /sys/class/net | grep -v : | xargs)" "lo lo"
		spawn ibv_rc_pingpong -g 0 -n 1 -s $((9 << 20))
		wait_for tcp_listening 18515
		ibv_rc_pingpong -g 0 -n 1 -s $((9 << 20)) 127.0.0.1'
}

limit_binds_root() {
	guest 0 'expect_eq "$(id -u) $(ulimit -l) $(nproc)" "0 64 1"
		expect_error "register MR" ibv_rc_pingpong -g 0 -s $((1 << 20)) 127.0.0.1' \
		--root --memlock ' 64kib ' --cpus 1 --memory 512m
	# What the driver has refused is not worth a word if the command succeeds.
	expect_eq "$(<err)" ''
}

failure_is_explained() {
	guest 1 'spawn ibv_rc_pingpong -g 0 -s 8
		wait_for tcp_listening 18515
		ibv_rc_pingpong -g 0 -s 4096 127.0.0.1'
	grep -E '^rdma-loopback: the driver says: .*QP [0-9]+.* 4096 bytes' err
}

check_finds_a_mistake() {
	cc -g -o faulty "$GIVEN/tests/integration/reuse_buffer.c" -libverbs
	exits 66 rdma-loopback run --check -- sh -c 'for i in $(seq 20); do ./faulty; done'
	# The program and the check write at the same time, and their lines stay whole.
	expect_eq "$(grep -c '^buffer-changed: QP [^:]*: the buffer [^:]* before the request completed$' err)" 20
	expect_eq "$(grep -A 1 'post at .*/reuse_buffer.c:63$' err | grep -c '| if (ibv_post_send(')" 20
}

# Without the library, doctor would name the faults of this machine's rdma-core.
mends_rxes_provider() {
	guest 0 'omits rdma-core /dev/rdma-loopback/bundle/rdma-loopback doctor
		prints "^limited rdma-core" env -u LD_PRELOAD /dev/rdma-loopback/bundle/rdma-loopback doctor'
}

# The report is kept even where the command's own files are not.
check_takes_its_options() {
	cc -o faulty "$GIVEN/tests/integration/reuse_buffer.c" -libverbs
	exits 66 rdma-loopback run --throwaway --json ../report.json --sarif ../check.sarif \
		--runs 3 --seed 0 -- ./faulty
	grep 'run 1 of 3 failed' err
	grep '"ruleId": "buffer-changed"' ../check.sarif
	expect_eq "$(grep -c '"name": "buffer-changed"' ../report.json)" 1
	# The program notices its mistake too.
	echo 'buffer-changed: main' >rules
	exits 1 rdma-loopback run --suppress stale-mr --suppress rules -- ./faulty
	grep '0 findings' err
}

# Two messages of four packets, and an ACK for each.
captures() {
	guest 0 'spawn ibv_rc_pingpong -g 0 -n 1
		wait_for tcp_listening 18515
		ibv_rc_pingpong -g 0 -n 1 127.0.0.1
		wait $!' --capture traffic.pcap
	expect_eq "$(<err)" 'rdma-loopback: 10 packets written, 0 events lost'
	expect_eq "$(tcpdump -n -r traffic.pcap udp port 4791 | wc -l)" 10
}

bundle_has_the_tools() {
	exits 0 $BUNDLE/rdma-loopback run -- $BUNDLE/rdma-loopback doctor
	grep -E '^ok +127\.0\.0\.1 +lo has it, over RoCE' out
	grep -E '^ok +memlock' out
	exits 1 $BUNDLE/rdma-loopback capture -w pcap
	grep 'must be run as root' err
	# RHEL 9 has the oldest C library that it must work with.
	expect_eq "$(objdump -T $BUNDLE/bin/examine | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)" \
		GLIBC_2.34
}

root_mounts_nfs() {
	head -c 1M /dev/urandom >data
	guest 0 '. "$LIB/nfs.sh"
		before=$(counter lo read_bytes)
		nfs_serve /srv/nfs
		nfs_mount rdma 127.0.0.1 /mnt/nfs
		dd if=data of=/mnt/nfs/data bs=1M conv=fsync
		cmp data /srv/nfs/data
		(($(counter lo read_bytes) - before >= 1 << 20))
		modprobe -a $(basename -s .ko /lib/modules/*/*.ko | grep -v -e -intel -e ssse3)' --root
}

# Each holds the same port until all have it, and only then moves its data.
eight_at_once() {
	local i pids=()

	mkdir started
	for i in {1..8}; do
		mkdir "$i"
		(cd "$i" && WAIT_SECONDS=600 guest 0 'spawn ibv_rc_pingpong -g 0 -n 10
			wait_for tcp_listening 18515
			read -r number
			touch "../started/$number"
			wait_for ls ../started/{1..8} &>/dev/null
			ibv_rc_pingpong -g 0 -n 10 127.0.0.1 >&2
			wait $!
			echo "$number: $(counter lo send_bytes)"' --writable ../started --memory 512M <<<"$i") &
		pids+=($!)
	done
	for i in {1..8}; do
		wait "${pids[i - 1]}"
		expect_eq "$(tail -n 1 "$i/out")" "$i: $((20 * 4096))"
	done
}

no_such_command() {
	exits 127 rdma-loopback run -- no-such-command
	grep 'cannot run no-such-command' err
}

guest_dies() {
	guest 125 'echo c >/proc/sysrq-trigger' --root --console console
	grep 'the guest stopped before the command ended' err
	grep 'Kernel panic' console
}

out_of_memory() {
	exits 137 rdma-loopback run --memory 256M -- tail /dev/zero
	grep 'ran out of memory: give it more than 256M with --memory' err
}

# user.sh has made RHEL's path a link to this.
rhels_qemu() {
	ln -s "$(command -v qemu-system-x86_64)" /tmp/qemu-kvm
	defer rm /tmp/qemu-kvm
	exits 3 env PATH=/usr/local/bin rdma-loopback run -- /bin/sh -c 'exit 3'
}

server_dies() {
	local status=0

	spawn rdma-loopback run -- sh -c 'touch ready; exec sleep inf' 2>err
	wait_for test -e ready
	kill -ABRT "$(grep -l ^ld.so /proc/[0-9]*/comm | sed -n '1s/[^0-9]//gp')"
	wait $! || status=$?
	expect_eq $status 125
	grep "file server has died" err
	wait_for nothing_is_left
}

# The alarm is that of --timeout, which so comes when the command is ready for it.
timeout_says_what_waits() {
	local status=0

	cc -o hangs "$GIVEN/tests/package/hangs.c" -libverbs
	spawn rdma-loopback run --timeout 600 --json report.json -- setsid ./hangs >out 2>err
	wait_for grep -q ready out
	kill -ALRM $!
	wait $! || status=$?
	cat err
	expect_eq $status 124
	grep -E '^lo QP [0-9]+: RC, RTS, strict, pid [0-9]+ \(hangs\)' err
	grep -E '^ +waits: +send with wr_id 0x7' err
	expect_match "$(tail -n 1 err)" 'stopped by --timeout'
	grep '"status": 137' report.json
}

timeout_leaves_nothing() {
	exits 124 rdma-loopback run --timeout 1 -- sleep inf
	grep 'stopped by --timeout' err
	wait_for nothing_is_left
}

# refuses STATUS REGEX ARGUMENT...
refuses() {
	exits "$1" rdma-loopback run "${@:3}"
	expect_match "$(<err)" "$2"
}

bad_input() {
	refuses 2 usage
	refuses 2 'unrecognized option' --fast -- true
	refuses 2 "size such as .*not '64'" --memlock 64 -- true
	refuses 2 'at least 256M' --memory 1M -- true
	refuses 2 'number of CPUs' --cpus 0 -- true
	refuses 2 'not a folder' --writable /etc/passwd -- true
	refuses 2 'at most 16 folders' --writable={.,.,.,.}/{.,.,.,.} -- true
	refuses 2 '/ cannot be' --root --writable / -- true
	refuses 2 'neither a folder nor a raw ext4 image' --files /etc/passwd -- true
	refuses 2 'number of nodes from 1 to 256' --nodes 257 -- true
	refuses 2 'needs --nodes' --each -- true
	refuses 2 'not a TCP port' --forward 65536 -- true
	refuses 2 'at most 64 ports' --forward={1..65} -- true
	refuses 2 'needs settings such as' --fault ../../x=1 -- true
	refuses 2 'needs settings such as' --fault nth=1, -- true
	refuses 2 'none of the profiles' --like mlx5 -- true
	refuses 2 'no name for a device' --name a/b -- true
	refuses 2 'needs a file' --capture - -- true
	refuses 125 'missing/file: No such' --json missing/file -- true
	(ulimit -n 700 && refuses 125 'ulimit -Hn' -- true)
	refuses 125 'no bundle in missing' --bundle missing -- true
	echo '2 x86_64' >format
	refuses 125 "too old for this tool: build a new one with 'make bundle'" --bundle . -- true
	echo '5 x86_64' >format
	refuses 125 'newer than this tool' --bundle . -- true
	echo '4 aarch64' >format
	refuses 125 'is for aarch64' --bundle . -- true
	cp -rs $BUNDLE cut
	rm cut/kernel
	head -c 100000 $BUNDLE/kernel >cut/kernel
	[[ $(uname -m) != x86_64 ]] || refuses 125 damaged --emulate --bundle cut -- true
	exits 125 env PATH=/usr/local/bin rdma-loopback run --bundle $BUNDLE -- true
	grep 'install QEMU' err
}

like_an_adapter() {
	cc -o echo_test "$GIVEN/examples/echo_test.c" -libverbs -lrdmacm
	guest 1 'expect_eq "$(ls /sys/class/infiniband)" mlx5_0
		prints "through mlx5_0" ./echo_test
		/dev/rdma-loopback/bundle/rdma-loopback probe >rest || true
		/dev/rdma-loopback/bundle/rdma-loopback probe --like bnxt' --like e810 --name mlx5_0
	# All else of the profile holds on the user's own provider, which is rxe's.
	expect_eq "$(grep -v differs rest | xargs)" 'mlx5_0 e810 rereg no yes'
	grep -E '^max_inline_data +101 +96$' out
	grep -F 'mlx5_0: refused: max_inline_data is 4096' err | grep -F '(profile e810)'
}

# options_in_manual COMMAND: those that the manual page describes for it.
options_in_manual() {
	sed -n "/^\.SS $1\b/,/^\.S[HS] /{/^\.T[PQ]/{n;p}}" "$GIVEN/rdma-loopback.1" |
		sed 's/\\-/-/g' | grep -oE -- '--[a-z-]+' || true
}

help_and_version() {
	local command

	expect_match "$(rdma-loopback --version)" '^rdma-loopback [0-9]+\.[0-9]+$'
	grep -Fx "## $(rdma-loopback --version | cut -d ' ' -f 2)" "$GIVEN/CHANGELOG.md"
	for command in add attach capture check doctor exec net probe profiles run status; do
		prints "^  $command " rdma-loopback --help
		exits 0 rdma-loopback $command --help
		grep "^Usage: rdma-loopback $command" out
		diff out <(rdma-loopback help $command)
		diff <(grep -oP '^  (-\w,|   ) \K--[a-z-]+' out | sort) \
			<({ echo --help && options_in_manual $command; } | sort -u)
	done
}

run_case "input, outputs and status" in_scratch streams_and_status
run_case "arguments, variables, folder, user and limits" in_scratch same_surroundings
run_case "one output keeps its order, and may lose its reader" in_scratch one_output_and_a_lost_reader
run_case "signals reach the command" in_scratch signals_reach_the_command
run_case "a terminal: its size, editing and Ctrl-C" in_scratch terminal
run_case "Ctrl-C in a pipeline" in_scratch interrupt_in_a_pipeline
run_case "no memlock limit, and one device" in_scratch ordinary_limits
run_case "--memlock binds root too" in_scratch limit_binds_root
run_case "a failure is explained" in_scratch failure_is_explained
run_case "--check finds a mistake" in_scratch check_finds_a_mistake
run_case "--json, --sarif, --runs and --suppress" in_scratch check_takes_its_options
run_case "the command has the library" in_scratch mends_rxes_provider
run_case "--capture" in_scratch captures
run_case "the bundle's tool has doctor and capture" in_scratch bundle_has_the_tools
run_case "--root mounts NFS, and loads each module" in_scratch root_mounts_nfs
run_case "--like and --name" in_scratch like_an_adapter
run_case "eight at once" in_scratch eight_at_once
run_case "no such command" in_scratch no_such_command
run_case "the guest dies" in_scratch guest_dies
run_case "the guest runs out of memory" in_scratch out_of_memory
run_case "a file server dies" in_scratch server_dies
run_case "RHEL's name for QEMU" in_scratch rhels_qemu
run_case "--timeout says what waits" in_scratch timeout_says_what_waits
run_case "--timeout leaves no process behind" in_scratch timeout_leaves_nothing
run_case "bad input" in_scratch bad_input
run_case "--help and --version" in_scratch help_and_version
finish
