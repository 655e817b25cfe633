# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What strict mode costs: the same job plainly, and under a check. The kernel's users get a
# strict device.

# seconds COMMAND...
seconds() (
	begin_scope
	start=$EPOCHREALTIME
	"$@" >/dev/null
	calc "$EPOCHREALTIME - $start"
)

strictly() (
	begin_scope
	configure devices/lo strict=1
	! device_exists lo_cm || configure devices/lo_cm strict=1
	"$@"
)

# checked converse LISTENING PORT SERVER... -- CLIENT...: each end gets a check.
checked() {
	local word words=("${@:1:3}" rdma-loopback check)

	for word in "${@:4}"; do
		words+=("$word")
		[[ $word != -- ]] || words+=(rdma-loopback check)
	done
	"${words[@]}"
}

# slowdown checked|strictly COMMAND...
slowdown() {
	local plain strict

	plain=$(seconds "${@:2}")
	strict=$(if [[ $1 == strictly ]]; then strictly seconds "${@:2}"; else seconds "$@"; fi)
	echo "$plain s, and $strict s in strict mode" >&2
	calc "$strict / $plain"
}

# record_checked NAME LISTENING PORT SERVER... -- CLIENT...
record_checked() {
	record "strict $1" "" loopback slowdown checked converse "${@:2}"
}

# record_pair NAME LISTENING PORT COMMAND...: for programs that are their own servers.
record_pair() {
	record_checked "$@" -- "${@:4}" 127.0.0.1
}

# record_mount NAME COMMAND...
record_mount() {
	record "strict $1" "" loopback slowdown strictly "${@:2}"
}

storage_job() {
	fio --name=job --filename="$1" --size="$STORE_SIZE" --direct=1 --ioengine=libaio \
		--iodepth=8 --thread --rw=randrw --bs="$2" --io_size="$3"
}

nfs_job() (
	begin_scope
	nfs_mount rdma 127.0.0.1 "$SCRATCH/client"
	storage_job "$SCRATCH/client/file" "$@"
)

nvme_job() (
	begin_scope
	nvme_serve rdma 127.0.0.1 "$NVME_STORE" "$STORE_SIZE"
	nvme_connect rdma 127.0.0.1
	storage_job "$NVME_DISK" "$@"
)

measure_strict() {
	local job program size count
	local rping=(rping -a 127.0.0.1 -C 4000) rstream=(rstream -S 4096 -C 10 -I 2000)
	local fio=(fio --name=rdma --ioengine=rdma --port=8998 --bs=64k --size=2g)

	for job in "write_bw $SMALL 400000" "write_bw $LARGE 8000" "read_bw $SMALL 400000" \
		"send_lat $SMALL 100000" "write_lat $SMALL 100000" "read_lat $SMALL 200000"; do
		read -r program size count <<<"$job"
		record_pair "ib_$program -s $size" tcp_listening 18515 \
			"ib_$program" -d lo -F -s "$size" -n "$count"
	done
	record_pair ibv_rc_pingpong tcp_listening 18515 ibv_rc_pingpong -d lo -g 0 -n 100000
	record_pair ibv_ud_pingpong tcp_listening 18515 ibv_ud_pingpong -d lo -g 0 -n 100000
	record_pair ucx_perftest tcp_listening 13337 \
		ucx_perftest -P 0 -d lo:1 -x rc_verbs -t am_lat -D bcopy -s 1024 -n 100000
	record_checked rping cm_listening 7174 "${rping[@]}" -s -- "${rping[@]}" -c
	record_checked rstream cm_listening 7471 \
		"${rstream[@]}" -b 127.0.0.1 -- "${rstream[@]}" -s 127.0.0.1
	record_checked fio cm_listening 8998 "${fio[@]}" --rw=read -- \
		"${fio[@]}" --rw=write --hostname=127.0.0.1 --verb=write

	prepare_nfs
	record_mount "NFS 4 KiB" nfs_job 4k 32m
	record_mount "NFS 1 MiB" nfs_job 1m 1g
	prepare_nvme
	record_mount "NVMe-oF 4 KiB" nvme_job 4k 32m
	record_mount "NVMe-oF 1 MiB" nvme_job 1m 1g
}
