#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# series.sh KSRC OUTPUT: write the patches that add the driver to the kernel tree KSRC,
# which is only read. Each series gets a numbered folder of OUTPUT. If RDMA_CORE names a
# tree of that project, the provider's patch for it goes to OUTPUT/rdma-core.
#
# This file says what goes into which patch. A file that it does not name goes with the
# rest of its folder, or else into the last patch of the core driver.
set -euo pipefail
shopt -s inherit_errexit extglob

DRIVER_IDS=include/uapi/rdma/ib_user_ioctl_verbs.h
STRICT_ABI=rdma_user_loopback.h
MANUAL=Documentation/infiniband/rdma_loopback
SELFTESTS=tools/testing/selftests/rdma_loopback

# The other pages are about what a kernel tree lacks, and stay behind.
PAGES=(usage features checking debugging fault-injection infiniband security design)

# The numbers of the patches in patches/ that are not fixes, by the series that they are in.
ADDRESSES='000[1-4]'
FOR_THE_DRIVER='0010|0011|0021|0022|0023|0024'
FOR_STRICT_MODE=0020

add_kernel_patches()
{
	apply "$ADDRESSES|$FOR_THE_DRIVER|$FOR_STRICT_MODE" -v
	end_series fixes
	apply "$ADDRESSES"
	end_series loopback-addresses
	apply "$FOR_THE_DRIVER"
	end_series preparation
}

# The entry is the paragraph that has a status line. It names only files that TREE has.
write_maintainers()
{
	local entry

	entry=$(awk -v RS= '/\nS:\t/' MAINTAINERS | while IFS= read -r line; do
		[[ $line != F:* || -e $TREE/${line#F:$'\t'} ]] || continue
		echo "$line"
	done)
	cp "$KSRC/MAINTAINERS" "$TREE"
	insert_before MAINTAINERS 'RDMAVT - RDMA verbs software' "$entry"$'\n'
}

begin_core()
{
	install -m 644 driver/uapi/rdma/!("$STRICT_ABI") "$TREE/include/uapi/rdma"
	sed -i '/^enum rdma_driver_id {/,/^};/s/^};/\tRDMA_DRIVER_LOOPBACK,\n&/' "$TREE/$DRIVER_IDS"
	commit 'RDMA/loopback: Add the ABI and a driver ID' <<-EOF
		rdma_loopback is a RoCE device for programs on one host. A send is one
		copy into the peer's memory, with no packets in between.

		Describe the rings and the doorbell that the driver shares with its
		provider in rdma-core.
	EOF

	stage
	mkdir -p "$TREE/$DRIVER"
	write_maintainers
	insert_before drivers/infiniband/Kconfig 'source "drivers/infiniband/sw/rxe/Kconfig"' \
		"source \"$DRIVER/Kconfig\""
	# shellcheck disable=SC2016 # for make
	printf 'obj-$(CONFIG_RDMA_LOOPBACK)\t\t+= loopback/\n' \
		>>"$TREE/drivers/infiniband/sw/Makefile"
}

add_core_layers()
{
	local UNFINISHED=RDMA_LOOPBACK

	add_code 'Add the object tables' loopback_helper device/{context,limits} <<-EOF
		Start with the tables in which a request finds its peer's objects, and
		the rule for how long those objects live.

		Each patch adds its files to the Makefile, and compiles. The Kconfig
		symbol gets its prompt in the patch that lets the module link.
	EOF
	add_code 'Add the formats of requests' abi/ <<-EOF
		Requests come from the driver's provider or from the kernel. Both are
		converted to one private form.
	EOF
	add_code 'Add error causes, counters and tracepoints' trace/ <<-EOF
		There is no wire to capture, but the driver sees both ends of every
		request. Let it say why one failed, and count and trace what it does.
	EOF
	add_code 'Add memory regions, key checks and the copy' memory/ <<-EOF
		The driver copies between different users' pages, so every access goes
		through one key check and one copy loop.
	EOF
	add_code 'Add work and completion queues' queue/ <<-EOF
		User space can write to its rings at any time, so nothing in them is
		trusted.
	EOF
	add_code 'Add the states of a QP and its send queue' \
		engine/{sq,complete,state,reset,runner} <<-EOF
		Take requests off a send queue, complete them, and flush a QP that has
		failed. One CPU at a time runs a QP.
	EOF
	add_code 'Work out which devices reach each other' \
		device/{gids,segment,flood,bridge} <<-EOF
		Devices of different network namespaces reach each other if frames
		would pass between their netdevs. Addresses and routes play no part,
		as a container can choose its own. A work item follows the topology,
		so that a message only tests two bits.
	EOF
	add_code 'Add routes, datagrams and multicast' engine/{route,datagram,mcast} <<-EOF
		Find the peer of a request, as its address would lead a packet there.
	EOF
	add_code 'Add the responder' engine/{responder,line} <<-EOF
		Check what a request may do at its peer, and move its data. This runs
		on the requester's CPU.
	EOF
	add_code 'Add the requester and its scheduling' engine/ <<-EOF
		A request runs when it is posted. One that cannot run yet stays at the
		head of its queue, and is retried by the QP's RNR and timeout rules.
	EOF
	add_code 'Add the verbs for queues' verbs/{qp,cq,srq,post,doorbell} <<-EOF
		Add the operations on QPs, CQs and SRQs, for user space and for the
		kernel's upper layers, and the doorbell through which a process posts.
	EOF
	add_code 'Add the other verbs' verbs/ <<-EOF
		Add contexts, memory regions, windows, address handles, the queries and
		the files in sysfs.
	EOF
}

# Prints the staged files and folders that belong to no absent part.
the_rest()
{
	local name

	for name in "$STAGE"/!(tests); do
		name=${name##*/}
		[[ " $ABSENT " == *" RDMA_LOOPBACK_${name^^}"?(_ABI)" "* ]] || echo "$name"
	done
}

add_core()
{
	begin_core
	add_core_layers
	# shellcheck disable=SC2046 # no name has a space
	add_code 'Add the module, and let it be configured' $(the_rest) <<-EOF
		Register the device "lo" on the loopback netdev, and let "rdma link add"
		make more on other netdevs.
	EOF
	stage RDMA_LOOPBACK_KUNIT_TEST
	add_code 'Add KUnit tests' tests/ <<-EOF
		Test the parts whose corner cases are hard to reach through the verbs.
	EOF
	end_series core
}

# add_part NAME SUBJECT: a series of one patch. The rest of the message is on standard input.
add_part()
{
	stage "RDMA_LOOPBACK_${1^^}"
	add_code "$2" "$1/"
	end_series "$1"
}

add_strict_layers()
{
	local UNFINISHED=RDMA_LOOPBACK_STRICT

	install -m 644 "driver/uapi/rdma/$STRICT_ABI" "$TREE/include/uapi/rdma"
	write_maintainers
	add_code 'Add the reports of strict mode' strict/{finding,report,letters,observer} <<-EOF
		A program can pass on a forgiving device and fail on an adapter. Strict
		mode finds such mistakes. Start with the report that takes the findings.
	EOF
	add_code 'Add the node for reports and the status of QPs' \
		strict/{checker,held,node,status,tell} <<-EOF
		Through /dev/infiniband/loopback, a user reads the findings about their
		own processes, and sees what their own QPs wait for.
	EOF
	add_code 'Let strict mode see what a process does' strict/{stale,trap,watch,cq} <<-EOF
		Add the means to notice that a process polls a CQ, touches a buffer, or
		unmaps memory that is still registered.
	EOF
	add_code 'Let strict mode choose when a request runs' strict/{choice,delay,relaxed} <<-EOF
		No one timing is the worst for every mistake, so a seed chooses among
		those that the verbs allow.
	EOF
}

add_strict()
{
	apply "$FOR_STRICT_MODE"
	stage RDMA_LOOPBACK_STRICT
	add_strict_layers
	add_code "Add strict mode's checks of requests" strict/ <<-EOF
		Delay each request for as long as an adapter might, and report what the
		program has done to its buffers and queues in that time.
	EOF
	end_series strict
}

add_parts()
{
	add_part split 'Copy long messages on two CPUs' <<-EOF
		One CPU's copy bounds the bandwidth. Let an idle CPU take a part of it.
	EOF
	add_part xrc 'Add the XRC transport' <<-EOF
		MPI libraries use XRC to save QPs, and no software device offers it.
	EOF
	add_part paging 'Add on-demand paging' <<-EOF
		Let a process register memory without pinning it. A request that meets
		an absent page waits while a worker fetches it.
	EOF
	add_part configfs 'Add settings of devices in configfs' <<-EOF
		Let root take a port down and lower a device's limits, so that programs
		can be tested against both.
	EOF
	add_part fault 'Add fault rules' <<-EOF
		Let root make chosen requests fail, vanish or wait, so that the error
		paths of programs and of the kernel's users can be tested. Also let
		root cut the path between two devices, or make it slow or lossy.
	EOF
	add_part profile 'Let a device behave as a certain adapter' <<-EOF
		Programs pass on a generous device and fail on an adapter. Add the
		settings that make a device refuse what a given adapter would, and CQ
		moderation. The table of adapters stays in user space.
	EOF
	add_part infiniband 'Add InfiniBand ports' <<-EOF
		Many programs address their peers by LID, and do not start on RoCE. Let a
		device have an InfiniBand port, with a subnet administrator that is just
		enough for rdma_cm and IPoIB.
	EOF
	add_part capture 'Add tracepoints for packet captures' <<-EOF
		There are no packets, but developers know how to read them. Describe
		each request as the RoCE packets that an adapter would have sent.
	EOF
	add_strict
	stage RDMA_LOOPBACK_RXE_ABI
	add_code "Serve rxe's provider too" rxe/ <<-EOF
		Every release of rdma-core has a provider for rxe. Accept its rings, and
		take its driver ID, so that the device works without a new rdma-core.
	EOF
	end_series rxe-abi
}

# add_selftests WHAT FILE...: in as many patches as they need. The rest of each message is
# on standard input.
add_selftests()
{
	local message files first last

	message=$(cat)
	while read -ra files; do
		cp --parents -t "$TREE/$SELFTESTS" "${files[@]}"
		first=${files[0]##*/} last=${files[-1]##*/}
		commit "selftests/rdma_loopback: Add $1, from $first to $last" <<<"$message"
	done < <(batches 1200 "${@:2}")
}

add_tests()
(
	mkdir -p "$TREE/$SELFTESTS"
	write_maintainers
	insert_before tools/testing/selftests/Makefile 'TARGETS += resctrl' \
		'TARGETS += rdma_loopback'
	cd tests/selftests
	printf '%s\n' '# SPDX-License-Identifier: GPL-2.0' '*_test' >"$TREE/$SELFTESTS/.gitignore"
	cp Makefile "$TREE/$SELFTESTS"
	# shellcheck disable=SC2046 # no name has a space
	add_selftests helpers $(sources !(*_test|*_test.c|Makefile)) <<-EOF
		The suites share these helpers, which make and connect endpoints through
		libibverbs.
	EOF
	add_selftests suites ./*_test.c <<-EOF
		They drive the device through libibverbs, and check data, completions
		and events against what an adapter gives.
	EOF
)

# Each page comes without the passages that are marked as out of tree.
add_manual()
{
	local page title

	mkdir -p "$TREE/$MANUAL"
	write_maintainers
	insert_before Documentation/infiniband/index.rst '   sysfs' '   rdma_loopback/index'
	sed '/^\.\. toctree::/,$d' Documentation/index.rst >"$TREE/$MANUAL/index.rst"
	printf '%s\n' '.. toctree::' '   :maxdepth: 1' '' >>"$TREE/$MANUAL/index.rst"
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
		echo "   $page" >>"$TREE/$MANUAL/index.rst"
		title=$(sed -n '/^==/{n;p;q}' "Documentation/$page.rst")
		commit "docs: rdma_loopback: Add the page $page" <<<"Add \"$title\" to the driver's manual."
	done
}

write_provider_patch()
{
	local TREE=$SCRATCH/rdma-core list=kernel-headers/CMakeLists.txt rxe=providers/rxe/rxe.c

	(cd "$RDMA_CORE" && borrow CMakeLists.txt $list $rxe)
	mkdir "$TREE/kernel-headers/rdma"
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
	write_series rdma-core
}

HERE=$(realpath "$(dirname "$0")")
# shellcheck source=scripts/sources.sh
. "$HERE/sources.sh"
# shellcheck source=scripts/series-tree.sh
. "$HERE/series-tree.sh"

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

cd "$HERE/.."
NAME=$(git config user.name || echo 'rdma_loopback developers')
EMAIL=$(git config user.email || echo rdma_loopback@example.org)
# The sender's hooks, signing and format settings are not for the scratch repository.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
TREE=$SCRATCH/linux STAGE=$SCRATCH/stage SERIES_COUNT=0
ABSENT=$(echo RDMA_LOOPBACK_{KUNIT_TEST,SPLIT,XRC,PAGING,CONFIGFS,FAULT,PROFILE} \
	RDMA_LOOPBACK_{INFINIBAND,CAPTURE,STRICT,RXE_ABI})

mapfile -t changed < <(sed -n 's|^--- a/||p' patches/*.patch | sort -u)
(cd "$KSRC" && borrow MAINTAINERS drivers/infiniband/{Kconfig,sw/Makefile} $DRIVER_IDS \
	Documentation/infiniband/index.rst tools/testing/selftests/Makefile "${changed[@]}")
rm -rf "$OUTPUT"/[0-9][0-9]-*/

add_kernel_patches
add_core
add_parts
lost=$(staged '' | still_to_come)
[[ -z $lost ]] || die "No patch has these files of the driver: $lost"
add_tests
end_series selftests
add_manual
end_series manual
[[ -z ${RDMA_CORE-} ]] || write_provider_patch
