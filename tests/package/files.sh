#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A command's files behave under "rdma-loopback run" as they would without it.
# shellcheck disable=SC2016 # the guest's shell expands its own script

# shellcheck source=tests/package/lib.sh
. "$(dirname "$0")/lib.sh"

# as_without FUNCTION: it prints the same, and leaves the same files, in a guest and here.
as_without() {
	local script

	script="$(declare -f "$1"); $1"
	mkdir here there
	(cd here && bash -e -c "$script" >out 2>err)
	(cd there && exits 0 rdma-loopback run -- bash -e -c "$script")
	diff -r here there
}

watched_logs() {
	local look line

	for look in 'grep -q x' 'ls -l' 'test -s' 'tail -n 1'; do
		: >"${look%% *}"
		for line in {1..1000}; do
			echo "$line"
		done >"${look%% *}" &
		while kill -0 $! 2>/dev/null; do
			$look "${look%% *}" >/dev/null || true
		done
	done
	for line in a b c; do
		(for look in {1..200}; do echo "$line$look" >>shared; done) &
	done
	wait
	sort -o shared shared
}

odd_files() {
	echo old >a
	echo 'a long old text' >b
	exec 3<a 4<b 5<>unlinked
	echo 'a longer new text' >new && mv new a
	echo new >new && mv new b
	cat - <&3
	cat - <&4

	rm unlinked
	echo 0123456789 >&5
	truncate -s 4 /dev/fd/5
	stat -L -c '%s %h' /dev/fd/5

	mkfifo fifo
	echo through >fifo &
	cat fifo
	rm fifo

	ln a hard
	setfattr -n user.colour -v blue hard
	getfattr --only-values -n user.colour a
	flock a flock -n hard echo twice || echo locked
	ln a ../linked
	rm ../linked
}

# Each step is asked for and answered through files that the guest has looked at before.
host_changes() {
	local file files=(file ../file "$HOME/file" /usr/local/etc/file)

	for file in "${files[@]}"; do
		echo first >"$file"
	done
	: >step
	spawn rdma-loopback run -- bash -c 'for step in 1 2 3 4; do
			cat "$@" 2>/dev/null | xargs echo $step
			until [[ $(<step) == $step ]]; do :; done
		done' - "${files[@]}" >out
	change 1 'echo a longer text >"$0"' "${files[@]}"
	change 2 'echo new >"$0.new"; mv "$0.new" "$0"' "${files[@]}"
	change 3 'rm "$0"' "${files[@]}"
	change 4 : file
	wait $!
	diff out - <<-END
		1 first first first first
		2 a longer text a longer text a longer text a longer text
		3 new new new new
		4
	END
}

# change STEP SCRIPT FILE...
change() {
	wait_for grep -q "^$1" out
	printf '%s\0' "${@:3}" | xargs -0 -n 1 sh -c "$2"
	echo "$1" >step
}

# nothing_is_lost SIGNAL STATUS: SIGALRM is that of --timeout.
nothing_is_lost() {
	local status=0

	cc -o maps "$GIVEN/tests/package/maps.c"
	spawn rdma-loopback run --timeout 600 -- sh -c './maps mapped stored &
		while i=$((i + 1)); do echo $i >&3; echo $i; done 3>log' >out
	wait_for grep -q mapped out
	wait_for grep -qx 100 out
	kill "-$1" $!
	wait $! || status=$?
	expect_eq $status "$2"
	wait_for nothing_is_left
	(($(wc -l <log) >= $(grep -vc mapped out)))
	cmp log <(seq "$(wc -l <log)")
	expect_eq "$(tr '\0' 0 <mapped)" stored
}

# kept_with EXPECTED OPTION...: the command writes its way to each of these places.
kept_with() {
	local place kept=()
	local -A places=([current]=. [above]=.. [home]=$HOME [linked]=link [named]=../named
		[system]=/usr/share/misc)

	mkdir ../named ../target
	ln -s ../target link
	guest 0 "for place in ${places[*]}; do echo new >\$place/file; grep new \$place/file; done" \
		--writable ../named "${@:2}"
	for place in "${!places[@]}"; do
		defer rm -f "$(realpath "${places[$place]}")/file"
		[[ ! -s ${places[$place]}/file ]] || kept+=("$place")
	done
	expect_eq "$(printf '%s\n' "${kept[@]}" | sort | xargs)" "$1"
}

root_keeps_homes() {
	kept_with 'current home named' --root
	grep -F -e "--root threw away $SCRATCH/" err
	cd ..
	guest 0 'echo new >../beside' --root
	grep -F -e '--root threw away /tmp/beside' err
}

daemons_files() {
	chmod 777 . ..
	guest 0 'setpriv --reuid 7 --regid 7 --clear-groups sh -c ": >file"; chown 8:8 file' --root
	expect_eq "$(stat -c %u:%g file)" "$(id -u):$(id -g)"
}

# The guest's root mounts each export by its tag, past the overlay.
throwaway_binds_root() {
	TOP=$SCRATCH guest 0 'for tag in $(cat /sys/fs/virtiofs/*/tag); do
			mount_at /mnt/$tag -t virtiofs $tag
			touch /mnt/$tag/{,"$TOP"/}mark 2>/dev/null || true
		done
		test -d "/mnt/host1/$TOP"' --root --throwaway
	expect_eq "$(find "$SCRATCH" -name mark)" "$PWD/mark"
}

# A script stands in for a server that a guest's kernel has misled.
servers_are_confined() {
	setpriv --landlock-access fs:refer true || skip "this kernel has no Landlock"
	cp -r $BUNDLE bundle
	install /dev/stdin bundle/server/ld.so <<-END
		#!/bin/bash
		touch ${PWD@Q}/inside ${SCRATCH@Q}/outside
		exec $BUNDLE/server/ld.so "\$@"
	END
	exits 0 rdma-loopback run --bundle bundle --throwaway -- true
	test -e inside
	refute test -e ../outside
}

# large_tree OPTION...: ten times the files that a server may have open.
large_tree() {
	mkdir -p ../tree/{1..40}
	touch ../tree/{1..40}/{1..100}
	ulimit -n 1024
	guest 0 'expect_eq "$(find ../tree -type f -size 0 | wc -l)" 4000' "$@"
}

# Three processes write to parts of one file, each in its own way.
exercisers() {
	local fio=(fio --output fio.log --filename one --size 1536k --rw randwrite
		--verify crc32c --verify_fatal 1)
	# fio's mmap ignores --offset, so it comes first.
	local jobs=(--name mapped --bs 12k --ioengine mmap
		--name direct --bs 24k --offset 1536k --direct 1
		--name written --bs 1536 --offset 3M)

	truncate -s 6M one
	guest 0 "stress-ng --verify --temp-path . --timeout 2 --access 1 --chmod 2 --fcntl 1 \
			--flock 2 --hdd 1 --hdd-bytes 4M --lockf 1 --rename 2 --seek 1 --seek-size 4M
		${fio[*]} ${jobs[*]}"
	# What the guest has verified is what the host has.
	"${fio[@]}" --verify_only "${jobs[@]}"
}

# Its log is shared through a mapping, and guarded by locks.
sqlite() {
	sqlite3 db 'PRAGMA journal_mode = WAL; CREATE TABLE t(n)'
	guest 0 'for i in 1 2 3 4; do
			seq -f "INSERT INTO t VALUES(%g);" 100 | sqlite3 -bail -cmd ".timeout 90000" db &
			writers+=($!)
		done
		for pid in "${writers[@]}"; do wait $pid; done'
	expect_eq "$(sqlite3 db 'PRAGMA integrity_check; SELECT count(n), sum(n) FROM t' | xargs)" \
		'ok 400|20200'
}

# The guest drops a file's pages when it is opened. That is no mistake until they differ.
registered_file() {
	cc -o serves "$GIVEN/tests/package/serves.c" -libverbs
	echo text >file
	exits 0 rdma-loopback run --check -- ./serves file 'cat file >/dev/null'
	expect_eq "$(<out)" text
	exits 66 rdma-loopback run --check -- ./serves file 'echo more 1<>file'
	grep ^stale-mr err
}

# Programs name their files in /tmp after them. Three are not all close by chance.
pids_differ() {
	local pids

	pids=$(for _ in 1 2 3; do rdma-loopback run -- sh -c 'echo $(($$ / 1000))' & done | sort -u)
	(($(wc -l <<<"$pids") > 1))
}

other_files() {
	local files

	install -D $BUNDLE/bin/modprobe root/bin/sh
	/usr/sbin/mke2fs -q -t ext4 -d root image 16M
	cp image before
	for files in root image; do
		exits 0 rdma-loopback run --root --files $files -- /bin/sh -c \
			"echo new >/bin/file; test ! -e /usr/bin && echo /sys/class/infiniband/* >$files.out"
		expect_eq "$(<$files.out)" /sys/class/infiniband/lo
	done
	cmp image before
	refute test -e root/bin/file
}

run_case "logs that others look at, or append to" in_scratch as_without watched_logs
run_case "replaced and unlinked files, FIFOs, links and locks" in_scratch as_without odd_files
run_case "the host's changes show at once" in_scratch host_changes
run_case "--timeout loses no write" in_scratch nothing_is_lost ALRM 124
run_case "SIGKILL loses no write" in_scratch nothing_is_lost KILL 137
run_case "writes are kept everywhere" in_scratch kept_with 'above current home linked named system'
run_case "--root keeps homes, and says what it throws away" in_scratch root_keeps_homes
run_case "--throwaway keeps the named folders" in_scratch kept_with 'current named' --throwaway
run_case "a daemon's files become the caller's" in_scratch daemons_files
run_case "--throwaway binds the guest's root" in_scratch throwaway_binds_root
run_case "a server cannot write outside its folder" in_scratch servers_are_confined
run_case "a large tree, with few descriptors" in_scratch large_tree
run_case "the same under --throwaway" in_scratch large_tree --throwaway
run_case "stress-ng and fio" in_scratch exercisers
run_case "four writers of an SQLite database" in_scratch sqlite
run_case "a registered file that another process opens" in_scratch registered_file
run_case "guests that share /tmp have different PIDs" in_scratch pids_differ
run_case "--files takes a folder or an image" in_scratch other_files
finish
