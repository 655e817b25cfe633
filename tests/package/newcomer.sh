#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# newcomer.sh MACHINE HOME CACHE UID PART: as root, in namespaces of its own, enter the
# Debian system in MACHINE. There, clone the repository in HOME as an ordinary user who
# may use sudo, and run that PART of readme.sh.
set -euo pipefail

readonly HOME_THERE=/home/user

cd "$1"
# Not chroot, in which nobody can make a user namespace.
mount --rbind . .
cd "$1"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t devpts -o ptmxmode=666 devpts dev/pts
mount --mkdir --bind "$2" .$HOME_THERE
mount --mkdir --bind "$3" .$HOME_THERE/.cache
pivot_root . mnt
umount --lazy /mnt
hash -r

echo "127.0.0.1 localhost $HOSTNAME" >/etc/hosts
useradd --non-unique --uid "$4" --no-create-home --shell /bin/bash user
chown user: $HOME_THERE{,/.cache}
chown -R user: $HOME_THERE/repository.git
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
echo 'debconf debconf/frontend select Noninteractive' | debconf-set-selections
# It has the host's network and kernel, so it starts no service and can load no module.
install /dev/stdin /usr/sbin/policy-rc.d <<<$'#!/bin/sh\nexit 101'
# shellcheck disable=SC2016 # for that shell
env -i -C $HOME_THERE HOME=$HOME_THERE PATH=/usr/local/bin:/usr/bin LANG=C.UTF-8 \
	setpriv --bounding-set -sys_module --reuid user --regid user --init-groups bash -ec '
		[[ -d rdma_loopback ]] || git clone -q "file://$PWD/repository.git" rdma_loopback
		cd rdma_loopback
		bash tests/package/readme.sh "$0"' "$5"
