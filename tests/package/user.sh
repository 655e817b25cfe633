#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# user.sh WAY SUITE: as the root of a throwaway machine, install "rdma-loopback run"
# from /srv/given. Then take away what it must not need, and run SUITE as a user.
set -euo pipefail

case $1 in
bundle)
	cp -r given /opt/bundle
	ln -s /opt/bundle/rdma-loopback /usr/local/bin
	;;
sanitized)
	install given/rdma-loopback-sanitized /usr/local/bin/rdma-loopback
	mkdir /usr/local/lib/rdma-loopback
	cp -r given/bundle /usr/local/lib/rdma-loopback
	;;
clone) make -j "$(nproc)" -C given/tools install ;;
deb) dpkg --install given/rdma-loopback{,-bundle}_*.deb ;;
rpm) rpm --install --nodeps given/rdma-loopback-{,bundle-}[0-9]*.rpm ;;
esac

rm -r /usr/bin/{apt,dpkg}* /usr/lib/apt
# Here the user owns all files, and the guest's root would become that user.
find /usr/{bin,sbin} -perm -u+s -type f -exec chmod u-s {} +
echo 'user:x:1000:1000::/home/user:/bin/bash' >>/etc/passwd
mkdir /home/user
ln -s /tmp/qemu-kvm /usr/libexec/qemu-kvm
exec bwrap --unshare-user --disable-userns --uid 1000 --gid 1000 --cap-drop ALL \
	--ro-bind / / --proc /proc --dev /dev --tmpfs /tmp --tmpfs /home/user --tmpfs /srv/given \
	--tmpfs /var/tmp --tmpfs /usr/local/etc --tmpfs /usr/share/misc \
	--setenv HOME /home/user --setenv PATH /usr/local/bin:/usr/bin bash "$2"
