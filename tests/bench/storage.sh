# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# NFS, NVMe-oF and 9p, served from memory, and driven by fio.

# shellcheck source=tests/integration/lib/9p.sh
. "$LIB/9p.sh"
# shellcheck source=tests/integration/lib/nfs.sh
. "$LIB/nfs.sh"
# shellcheck source=tests/integration/lib/nvme.sh
. "$LIB/nvme.sh"

STORE_SIZE=64M

# fio_result JOB: print the job's MiB/s, reads and writes together.
fio_result() {
	awk -F ';' -v job="$1" '$3 == job { printf "%f\n", ($7 + $48) / 1024 }' "$FIO_OUTPUT"
}

# record_fio NAME PEER FILE
record_fio() {
	FIO_OUTPUT=$SCRATCH/fio
	fio --max-jobs=4 --minimal --output="$FIO_OUTPUT" --filename="$3" \
		--size=$STORE_SIZE --direct=1 --ioengine=libaio --iodepth=8 \
		--thread --time_based --runtime=1 --gtod_reduce=1 --invalidate=0 \
		--name=sequential --rw=rw --bs=1M \
		--name=random --rw=randrw --bs=4k --stonewall
	record "$1" 1048576 "$2" fio_result sequential
	record "$1" 4096 "$2" fio_result random
}

# over_each FUNCTION: call "FUNCTION PEER rdma|tcp ADDRESS" in a scope of its own.
over_each() {
	local peer transport

	for peer in ${CONTENDERS/siw/}; do
		[[ $peer != provider ]] || continue
		transport=rdma
		[[ $peer != tcp ]] || transport=tcp
		(
			begin_scope
			"$1" "$peer" $transport "${ADDRESS[$peer]}"
		)
	done
}

nfs_over() {
	nfs_mount "$2" "$3" "$SCRATCH/client"
	record_fio nfs "$1" "$SCRATCH/client/file"
}

prepare_nfs() {
	[[ ! ${NFS_EXPORT:-} ]] || return 0
	nfs_serve "$SCRATCH/export"
	head -c $STORE_SIZE /dev/zero >"$NFS_EXPORT/file"
}

measure_nfs() {
	prepare_nfs
	over_each nfs_over
}

nvme_over() {
	nvme_serve "$2" "$3" "$NVME_STORE" $STORE_SIZE
	nvme_connect "$2" "$3" >/dev/null
	record_fio nvme "$1" "$NVME_DISK"
}

prepare_nvme() {
	[[ ! ${NVME_STORE:-} ]] || return 0
	mount_at "$SCRATCH/store" -t tmpfs store
	NVME_STORE=$SCRATCH/store/file
	head -c $STORE_SIZE /dev/zero >"$NVME_STORE"
}

measure_nvme() {
	prepare_nvme
	over_each nvme_over
}

p9_over() {
	local relay=()

	[[ $2 == tcp ]] || relay=(--msize "$LARGE")
	p9_serve "$2" "$3" "$SCRATCH/9p-export" "${relay[@]}"
	head -c $STORE_SIZE /dev/zero >"$P9_EXPORT/file"
	p9_mount "$2" "$3" "$SCRATCH/9p" "msize=$LARGE"
	record_fio 9p "$1" "$SCRATCH/9p/file"
	[[ $1 == loopback ]] || return 0
	# The relay's own way to the server, which it cannot beat.
	p9_mount unix "$P9_SOCKET" "$SCRATCH/9p-unix" "msize=$LARGE"
	record_fio 9p_unix "$1" "$SCRATCH/9p-unix/file"
}

measure_9p() {
	over_each p9_over
}
