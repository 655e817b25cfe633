#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# install.sh install|uninstall: add the module to the kernel in KDIR, or take it
# away. The kernel's modules_install has no opposite, and each release has its
# own idea of the folder and the compression.
set -eu
PATH=$PATH:/usr/sbin:/sbin

# A kernel can have become unfit since the module was installed.
scripts/check-kernel.sh "$KDIR" || [ "$?:$1" = 3:uninstall ]
release=$(sed -n 's/^#define UTS_RELEASE "\(.*\)"/\1/p' "$KDIR/include/generated/utsrelease.h")
folder=${DESTDIR-}/lib/modules/$release/updates

if [ "$1" = install ]; then
	install -v -D -m 644 -t "$folder" rdma_loopback.ko
elif [ -d "$folder" ]; then
	rm -fv "$folder/rdma_loopback.ko"
	rmdir --ignore-fail-on-non-empty "$folder"
fi
# A staged tree is indexed by whoever installs it.
[ -n "${DESTDIR-}" ] || depmod "$release"
