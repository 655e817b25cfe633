#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# check-kernel.sh KDIR: say what to do if the driver cannot be built for the
# kernel in KDIR, which the compiler would say in pages of errors. The status is
# 2 if the headers are missing, and 3 if the kernel is unfit.
set -eu

kdir=$1
version=$kdir/include/generated/uapi/linux/version.h
config=$kdir/include/config/auto.conf

unfit()
{
	printf '%s\n' "$*" >&2
	exit 3
}

enabled()
{
	grep -q "^CONFIG_$1=[ym]" "$config"
}

# declared NAME HEADER. The headers that do not depend on the configuration may
# be in another folder, which a link or the Makefile names.
declared()
{
	common=$(sed -n 's|^include \(.*\)/Makefile$|\1|p' "$kdir/Makefile")
	(cd "$kdir" && grep -qsw "$1" "include/$2" "source/include/$2" "$common/include/$2")
}

if [ ! -f "$version" ] || [ ! -f "$config" ]; then
	printf '%s %s\n' "There are no kernel headers in '$kdir': install them" \
		"(on Debian, apt install linux-headers-$(uname -r)) or set KDIR to their folder." >&2
	exit 2
fi

too_old()
{
	unfit "rdma_loopback needs Linux 6.1 or later, or 5.14 with a recent RDMA stack, and" \
		"'$kdir' is for $((code >> 16)).$((code >> 8 & 255))$1:" \
		"install a newer kernel, or use 'make run'."
}

# An older kernel may have backports, as RHEL 9's 5.14 has. This flag, from 5.19,
# is the newest part of the RDMA core that compat/ does not supply. A later kernel
# is not asked, so that a change of name there is not taken for age.
code=$(sed -n 's/^#define LINUX_VERSION_CODE //p' "$version")
[ "$code" -ge $((0x060100)) ] || declared IBK_ALLOW_USER_UNREG rdma/ib_verbs.h ||
	too_old " with an old one"
# Backports of RDMA leave the rest of a kernel as old as it was.
[ "$code" -ge $((0x050e00)) ] || too_old ""

enabled 64BIT ||
	unfit "rdma_loopback needs a 64-bit kernel, and '$kdir' is for a 32-bit one:" \
		"install a 64-bit kernel, or use 'make run'."

for option in INFINIBAND INFINIBAND_USER_ACCESS INFINIBAND_ADDR_TRANS CONFIGFS_FS; do
	enabled $option ||
		unfit "The kernel in '$kdir' lacks CONFIG_$option, which RDMA on this device needs:" \
			"install a kernel that has it, or use 'make run'."
done

# NVIDIA's stack replaces the RDMA core with modules that all need mlx_compat, and whose
# structures are not those of the kernel's headers. For a kernel that has just arrived,
# DKMS may not have built them yet.
release=$(sed -n 's/^#define UTS_RELEASE "\(.*\)"/\1/p' "$kdir/include/generated/utsrelease.h")
set -- /var/lib/dkms/mlnx-of*kernel/*/source/dkms.conf
if grep -qs '/ib_core\.ko[^:]*:.*/mlx_compat\.ko' "/lib/modules/$release/modules.dep" ||
	{ [ -e "$1" ] && [ -d "/lib/modules/$release" ]; }; then
	unfit "MLNX_OFED or DOCA replaces the RDMA core of Linux $release, and rdma_loopback" \
		"loads only on the kernel's own: remove that stack, or use 'rdma-loopback run'."
fi
