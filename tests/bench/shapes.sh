# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Each way to use the verbs, at sizes that nothing is tuned to.

SHAPES="write list wr inline sges window paging uc xrc read atomic send srq ud qps threads"

# shape_runs_on PEER SHAPE BYTES
shape_runs_on() {
	case $1,$2,$3 in
	*,inline,48000 | *,ud,48000 | *,atomic,48000) false ;;
	# siw connects only through rdma_cm, and rxe pages only from Linux 6.15 on.
	tcp,* | siw,* | rxe,paging,*) false ;;
	*,xrc,*) [[ $1 == provider ]] ;;
	esac
}

# shape PEER SHAPE BYTES [DEVICE]: rxe's first GID is a link-local one, which it cannot route.
shape() {
	local gid=0 bytes=$3

	[[ $1 != rxe ]] || gid=1
	[[ $2 != atomic ]] || bytes=8
	as_peer "$1" bench_shapes "${4:-${DEVICE[$1]}}" $gid "$2" "$bytes"
}

# on_infiniband PEER BYTES
on_infiniband() {
	infiniband_port bench_port
	shape "$1" write "$2" bench_port
}

measure_shapes() {
	local name size peer

	for size in 208 48000; do
		for peer in $CONTENDERS; do
			for name in $SHAPES; do
				! shape_runs_on "$peer" "$name" $size ||
					record "shape $name" $size "$peer" shape "$peer" "$name" $size
			done
			[[ ${DEVICE[$peer]-} != lo ]] ||
				record "shape infiniband" $size "$peer" on_infiniband "$peer" $size
		done
	done
}
