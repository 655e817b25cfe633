#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The first process of User-Mode Linux. It prints one round of samples, and powers off.
# If it fails, the kernel panics, which gives the host a status.

set -e
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
# shellcheck source=/dev/null
. /usr/local/lib/guest/environment

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ip link set lo up
insmod /usr/local/lib/guest/rdma_loopback.ko
bench_lists >>"$RESULTS/samples.csv"
busybox poweroff -f
