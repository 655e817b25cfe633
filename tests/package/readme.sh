#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# readme.sh demo|install|test: those commands of the README, as they are written, on the
# machine that newcomer.sh leaves.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

# commands NAME: print the block that follows the comment <!-- NAME -->.
commands() {
	sed -n "/^<!-- $1 -->\$/,/^\`\`\`\$/p" README.md | sed '1,2d; $d' | grep . ||
		fail "the README has no block named $1"
}

# follow NAME: run them. Their output is also in $SCRATCH/NAME.
follow() {
	local block

	block=$(commands "$1")
	bash -e -c "$block" 2>&1 | tee "$SCRATCH/$1"
}

# lists_lo_alone FILE: it has the output of ibv_devices.
lists_lo_alone() {
	expect_eq "$(awk 'NF == 2 && $2 ~ /^[0-9a-f]+$/ { print $1 }' "$1")" lo
}

part_demo() {
	# No block may escape this file.
	expect_eq "$(grep -B 1 -x '```sh' README.md | grep -vx -e '```sh' -e -- | sort | xargs)" \
		"$(printf '<!-- %s -->\n' demo example install module test | xargs)"
	follow demo
	lists_lo_alone "$SCRATCH/demo"
	grep -E '^ *1048576 +2000 ' "$SCRATCH/demo"
	expect_eq "$(grep -c "^The server's copy is identical, and lo moved" "$SCRATCH/demo")" 2
}

part_test() {
	follow test
	expect_match "$(tail -n 1 "$SCRATCH/test")" '^[1-9][0-9]* passed, 0 failed'
}

# Debian's kernel, of which uname speaks as if it were running.
install_kernel() {
	sudo apt-get -qq update
	sudo INITRD=No apt-get -qq --no-install-recommends install linux-image-amd64
	RELEASE=$(ls /lib/modules)
	sudo mv /usr/bin/uname /usr/bin/uname.real
	sudo install /dev/stdin /usr/bin/uname <<-END
		#!/bin/sh
		[ "\$*" != -r ] || exec echo $RELEASE
		exec uname.real "\$@"
	END
}

# after_reboot SCRIPT: run it on that kernel, with this machine's modules.
after_reboot() {
	local bundle=$SCRATCH/bundle

	mkdir "$bundle"
	make -s -j "$(nproc)" -C tools static OUTPUT="$SCRATCH"
	cp -r build/bundle/server "$bundle"
	/sbin/modprobe -S "$RELEASE" --show-depends -a virtio_{pci,console} virtiofs overlay configfs |
		awk '$1 == "insmod" { print $2 }' |
		scripts/boot.sh "$bundle" x86_64 "/boot/vmlinuz-$RELEASE" "$SCRATCH/static"
	# One CPU does without tools/guest/retranslate.
	sudo "$bundle/rdma-loopback" run --root --cpus 1 --timeout 600 -- bash -e -c "$1"
}

# These take real users and groups, which the machine of user.sh does not have.
run_has_its_callers_rights() {
	local user dropped

	user=$(id -u)
	sudo install -d -g users -m 770 /srv/shared
	sudo setpriv --reuid "$user" --regid user --groups users rdma-loopback run -- \
		sh -ec 'echo kept >/srv/shared/file; ! touch /etc/not-mine'
	expect_eq "$(sudo stat -c '%u %s' /srv/shared/file)" "$user 5"
	refute test -e /etc/not-mine
	# As the root of a container that has dropped one capability, or all.
	for dropped in mknod all; do
		sudo env -C / setpriv --bounding-set -$dropped rdma-loopback run -- touch /$dropped
		test -e /$dropped
	done
}

part_install() {
	install_kernel
	follow install
	follow example
	grep -Fx '100% tests passed, 0 tests failed out of 1' "$SCRATCH/example"
	git clean -fdx examples
	run_has_its_callers_rights

	after_reboot "$(commands module); rdma-loopback doctor" | tee "$SCRATCH/module"
	lists_lo_alone "$SCRATCH/module"
	grep -E '^ok +127\.0\.0\.1 +lo has it, over RoCE' "$SCRATCH/module"
	grep -E '^ok +provider .* our own provider' "$SCRATCH/module"
}

"part_$1"
# None of them has needed backports, whose kernels come and go.
refute compgen -G "$HOME/.cache/rdma_loopback/backports"
omits backports cat "$HOME"/.cache/rdma_loopback/*/etc/apt/sources.list
