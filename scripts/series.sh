#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# series.sh KSRC OUTPUT: write the patches that add the driver to the kernel
# tree KSRC, which is only read. They are made in a scratch repository that
# holds just the files they change. If RDMA_CORE names a tree of that project, the
# provider's patch for it goes to OUTPUT/rdma-core.
set -euo pipefail
shopt -s inherit_errexit

DRIVER=drivers/infiniband/sw/loopback
DRIVER_IDS=include/uapi/rdma/ib_user_ioctl_verbs.h
MANUAL=Documentation/infiniband/rdma_loopback
SELFTESTS=tools/testing/selftests/rdma_loopback

# The other pages are about what a kernel tree lacks, and stay behind.
PAGES=(usage features checking debugging fault-injection security design)

die()
{
	printf '%s\n' "$*" >&2
	exit 2
}

in_tree()
{
	git -C "$TREE" -c user.name="$NAME" -c user.email="$EMAIL" "$@"
}

# commit SUBJECT: the rest of the message is on standard input.
commit()
{
	in_tree add -A
	printf '%s\n\n%s\n' "$1" "$(cat)" | in_tree commit -q -F -
}

# add_code PATH...: copy these of the driver's sources, less the out-of-tree parts.
add_code()
{
	local file copy

	for file in $(sources "$@"); do
		copy=$TREE/$DRIVER/${file#driver/}
		install -D -m 644 "$file" "$copy"
		[[ $file != *.[ch] ]] || unifdef -B -m -x 2 -ULB_OUT_OF_TREE "$copy"
	done
}

# add_folder FROM TO
add_folder()
{
	mkdir -p "$TREE/$2"
	(cd "$1" && sources . | xargs cp --parents -t "$TREE/$2")
}

# Copy PAGES, less the passages that are marked as out of tree, and an index of them alone.
add_manual()
{
	local page

	mkdir -p "$TREE/$MANUAL"
	for page in "${PAGES[@]}"; do
		awk '
			/^\.\. begin out-of-tree$/ { bad += outside; outside = 1; next }
			/^\.\. end out-of-tree$/ { bad += !outside; outside = 0; next }
			outside { next }
			!NF { gap = "\n"; next }
			{ print gap $0; gap = "" }
			END { exit bad || outside }
		' "Documentation/$page.rst" >"$TREE/$MANUAL/$page.rst" ||
			die "The out-of-tree marks in Documentation/$page.rst do not pair up."
	done
	{
		sed '/^   :maxdepth:/{n;q}' Documentation/index.rst
		printf '   %s\n' "${PAGES[@]}"
	} >"$TREE/$MANUAL/index.rst"
}

# insert_before FILE LINE TEXT
insert_before()
{
	local number

	number=$(grep -nxF -m 1 -- "$2" "$TREE/$1") ||
		die "The series is for Linux 7.3, and $1 in KSRC lacks that release's line '$2'."
	sed -i "$((${number%%:*} - 1))r /dev/stdin" "$TREE/$1" <<<"$3"
}

start()
{
	local file

	for file in MAINTAINERS drivers/infiniband/{Kconfig,sw/Makefile} \
		Documentation/infiniband/index.rst tools/testing/selftests/Makefile \
		$DRIVER_IDS \
		$(sed -n 's|^--- a/||p' patches/*.patch); do
		install -D -m 644 "$KSRC/$file" "$TREE/$file"
	done
	in_tree init -q
	commit 'Linux' </dev/null
	in_tree tag base
	in_tree am -q "$PWD"/patches/*.patch >&2 ||
		die "The series is for Linux 7.3, and the patches to the core do not apply to KSRC."
}

add_driver()
{
	install -m 644 driver/uapi/rdma/* "$TREE/include/uapi/rdma"
	sed -i '/^enum rdma_driver_id {/,/^};/s/^};/\tRDMA_DRIVER_LOOPBACK,\n&/' "$TREE/$DRIVER_IDS"
	commit 'RDMA/loopback: Add the ABI and a driver ID' <<-EOF
		Describe the rings and the doorbell that the driver shares with its
		provider in rdma-core.
	EOF
	add_code driver/device/{context,device}.h loopback_helper.[ch]
	commit 'RDMA/loopback: Add the object tables' <<-EOF
		rdma_loopback is a RoCE device for programs on one host. A send is one
		copy into the peer's memory, with no packets in between.

		Start with the tables in which a request finds its peer's objects, and
		the rule for how long those objects live.
	EOF
	add_code driver/{trace,configfs,fault} driver/device/limits.[ch]
	commit 'RDMA/loopback: Add error causes, tracing and fault rules' <<-EOF
		There is no wire to capture, but the driver sees both ends of every
		request. Let it say why one failed, count and trace what it does, and
		inject faults so that programs can test their error paths.
	EOF
	add_code driver/strict
	commit 'RDMA/loopback: Add the reports of strict mode' <<-EOF
		A program can pass on a forgiving device and fail on an adapter. Add
		what takes the findings about such a program, and the means to see it
		poll a CQ and touch a buffer.
	EOF
	add_code driver/memory
	commit 'RDMA/loopback: Add memory regions, key checks and the copy' <<-EOF
		The driver copies between different users' pages, so every access goes
		through one key check and one copy loop.
	EOF
	add_code driver/abi
	commit 'RDMA/loopback: Add the formats of requests' <<-EOF
		Requests come from the driver's own provider, from the kernel, or from
		rxe's provider, which every distribution has today. All are converted
		to one private form.
	EOF
	add_code driver/queue
	commit 'RDMA/loopback: Add work and completion queues' <<-EOF
		User space can write to its rings at any time, so nothing in them is
		trusted.
	EOF
	add_code driver/engine
	commit 'RDMA/loopback: Add the engine that runs send queues' <<-EOF
		A request runs when it is posted. One that cannot run yet stays at the
		head of its queue, and is retried by the QP's RNR and timeout rules.
	EOF
	add_code driver/verbs
	commit 'RDMA/loopback: Add the verbs' <<-EOF
		Add the operations that the RDMA core calls, for user space and for the
		kernel's upper layers.
	EOF
	add_code tests/kunit
	commit 'RDMA/loopback: Add KUnit tests' <<-EOF
		Test the parts whose corner cases are hard to reach through the verbs.
	EOF

	# shellcheck disable=SC2046 # no name has a space
	add_code $(driver_sources | grep -vxE 'Kbuild|driver/uapi/rdma/.*')
	printf '%s\n' "$(sed '/^# Out of tree/,/^$/d; s|driver/||g' Kbuild)" >"$TREE/$DRIVER/Makefile"
	insert_before drivers/infiniband/Kconfig 'source "drivers/infiniband/sw/rxe/Kconfig"' \
		"source \"$DRIVER/Kconfig\""
	# shellcheck disable=SC2016 # for make
	printf 'obj-$(CONFIG_RDMA_LOOPBACK)\t\t+= loopback/\n' \
		>>"$TREE/drivers/infiniband/sw/Makefile"
	commit 'RDMA/loopback: Add the module and hook it into the build' <<-EOF
		Register the device "lo" on the loopback netdev, and let "rdma link add"
		make more on other netdevs.
	EOF
}

add_the_rest()
{
	add_folder tests/selftests $SELFTESTS
	printf '%s\n' '# SPDX-License-Identifier: GPL-2.0' '*_test' >"$TREE/$SELFTESTS/.gitignore"
	insert_before tools/testing/selftests/Makefile 'TARGETS += resctrl' \
		'TARGETS += rdma_loopback'
	commit 'selftests: Add tests for rdma_loopback' <<-EOF
		They drive the device through libibverbs, and check data, completions
		and events against what an adapter gives.
	EOF

	add_manual
	insert_before Documentation/infiniband/index.rst '   sysfs' '   rdma_loopback/index'
	commit 'docs: infiniband: Describe rdma_loopback' <<-EOF
		Add the driver's manual: use, limits, debugging, security and design.
	EOF

	# The entry is the paragraph that has a status line.
	insert_before MAINTAINERS 'RDMAVT - RDMA verbs software' \
		"$(awk -v RS= '/\nS:\t/' MAINTAINERS)"$'\n'
	commit 'MAINTAINERS: Add an entry for rdma_loopback' <<-EOF
		Cover the driver, its manual and its selftests.
	EOF
}

write_provider_patch()
{
	local TREE=$TREE/rdma-core list=kernel-headers/CMakeLists.txt rxe=providers/rxe/rxe.c

	mkdir -p "$TREE"/kernel-headers/rdma
	(cd "$RDMA_CORE" && cp --parents CMakeLists.txt $list $rxe "$TREE")
	in_tree init -q
	commit 'rdma-core' </dev/null

	add_folder provider providers/loopback
	rm "$TREE/providers/loopback/Makefile"
	cp driver/uapi/rdma/loopback-abi.h "$TREE/kernel-headers/rdma"
	sed -i 's|^add_subdirectory(providers/rxe)$|add_subdirectory(providers/loopback)\n&|' \
		"$TREE/CMakeLists.txt"
	sed -i 's|^  rdma/mlx4-abi.h$|  rdma/loopback-abi.h\n&|' "$TREE/$list"
	insert_before $rxe 'static const struct verbs_device_ops rxe_dev_ops = {' "$(
		cat <<'EOF'
/* A device of rdma_loopback can have our driver ID, and has a provider of its own. */
static bool rxe_match_device(struct verbs_sysfs_dev *sysfs_dev)
{
	char abi[16];

	return sysfs_dev->match &&
	       ibv_read_ibdev_sysfs_file(abi, sizeof(abi), sysfs_dev, "provider_abi") <= 0;
}
EOF
	)"$'\n'
	sed -i 's|^\t\.match_table = .*|&\n\t.match_device = rxe_match_device,|' "$TREE/$rxe"
	commit 'loopback: Add a provider for rdma_loopback' <<-EOF
		The device connects programs on one host, and runs a request within the
		system call that posts it. The provider knows the device by a file in
		sysfs, as its driver ID is rxe's on a kernel that serves both providers.
		rxe's provider leaves such a device alone.
	EOF
	in_tree format-patch --zero-commit --no-signature -o "$OUTPUT/rdma-core" -1
}

[[ -f ${1-}/drivers/infiniband/Kconfig && ${2-} ]] ||
	die "Name the source tree of Linux 7.3: make series KSRC=<folder>."
KSRC=$(realpath -- "$1")
OUTPUT=$(realpath -m -- "$2")
[[ ! -e $KSRC/$DRIVER ]] || die "KSRC has the driver already; name a clean tree."
if [[ ${RDMA_CORE-} ]]; then
	[[ -f $RDMA_CORE/libibverbs/driver.h ]] || die "RDMA_CORE is not the source of rdma-core."
	RDMA_CORE=$(realpath -- "$RDMA_CORE")
fi
hash git unifdef 2>/dev/null || die "Install git and unifdef, which write the series."

cd "$(dirname "$0")/.."
. scripts/sources.sh
NAME=$(git config user.name || echo 'rdma_loopback developers')
EMAIL=$(git config user.email || echo rdma_loopback@example.org)
# The sender's hooks, signing and format settings are not for the scratch repository.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
TREE=$(mktemp -d)
trap 'rm -rf "$TREE"' EXIT

start
add_driver
add_the_rest
rm -f "$OUTPUT"/[0-9][0-9][0-9][0-9]-*.patch
in_tree format-patch --zero-commit --no-signature -o "$OUTPUT" base
[[ -z ${RDMA_CORE-} ]] || write_provider_patch
