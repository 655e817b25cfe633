#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What action.yml does. Its inputs are in INPUT_MODE and INPUT_BUNDLE.
set -euo pipefail

: "${KVM_NODE:=/dev/kvm}" "${SYSFS_ROOT:=/sys}"

warn()
{
	echo "::warning::$*"
}

die()
{
	echo "::error::$*"
	exit 1
}

# Not an error, because the guest may yet serve.
give_up()
{
	echo "$*"
	exit 1
}

have()
{
	command -v "$1" >/dev/null
}

as_root()
{
	if [[ $(id -u) == 0 ]]; then
		"$@"
	else
		sudo -n "$@"
	fi
}

apt_get()
{
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@"
}

install_packages()
{
	# One broken source among the runner's many fails the update, and does no harm.
	[[ -e $WORK/updated ]] || apt_get update || true
	: >"$WORK/updated"
	apt_get --no-install-recommends install "$@"
}

# unlike_guest REASON: "auto" gives every job the same device, so it takes the guest then.
unlike_guest()
{
	[[ $MODE == module ]] || give_up "$*"
	warn "$*"
}

# A program that takes the first device must get lo.
want_lo_alone()
{
	local path others=()

	for path in "$SYSFS_ROOT"/class/infiniband/*; do
		[[ ! -e $path || $path == */lo ]] || others+=("${path##*/}")
	done
	((!${#others[@]})) || unlike_guest "The runner has other RDMA devices: ${others[*]}."
}

# Some of GitHub's machines have Azure's adapter, and a job cannot choose. The network
# has another driver, and stays up. On a user's own runner, the adapter may be wanted.
remove_mana()
{
	[[ ${RUNNER_ENVIRONMENT-} == github-hosted && -e $SYSFS_ROOT/module/mana_ib ]] || return 0
	as_root rmmod mana_ib || warn "The driver of Azure's RDMA adapter could not be unloaded."
}

core_is_patched()
{
	[[ -e $SYSFS_ROOT/module/rdma_cm/version ]]
}

# It is loaded and not installed, so a runner that outlives the job boots with its own.
patch_core()
{
	! core_is_patched || return 0
	if "${BUILD[@]}" core && as_root rmmod rdma_ucm rdma_cm; then
		as_root insmod build/core/rdma_cm.ko || true
	fi
	as_root modprobe rdma_ucm
	core_is_patched ||
		unlike_guest "Without the patched core, lo_cm serves 127.0.0.1, over iWARP."
}

load_module()
{
	local release

	release=$(uname -r)
	as_root true || give_up "The job cannot become root."
	have apt-get || give_up "The kernel's headers are installed with apt, which is not here."
	# Asked first, to spare a container job the downloads and the build.
	[[ $(setpriv --dump) =~ bounding\ set:[a-z_0-9,\ ]*sys_module ]] ||
		give_up "The job may not load modules."

	install_packages "linux-headers-$release" gcc make kmod libc6-dev pkgconf iproute2 \
		ibverbs-providers ibverbs-utils libibverbs-dev librdmacm-dev libjson-c-dev \
		libtraceevent-dev libtracefs-dev patch bzip2 xz-utils
	if ! as_root modprobe -qa ib_core ib_uverbs rdma_ucm; then
		install_packages "linux-modules-extra-$release"
		as_root modprobe -a ib_core ib_uverbs rdma_ucm
	fi
	remove_mana
	want_lo_alone

	# From a copy, because the action may be checked out in the job's workspace.
	cd "$TOP"
	. scripts/sources.sh
	mkdir "$WORK/source"
	{ dkms_sources && core_sources && sources tools scripts/install.sh; } | sort -u |
		xargs cp --parents -t "$WORK/source"
	cd "$WORK/source"
	# The job's CC, ARCH or DESTDIR are meant for its own build.
	BUILD=(env -i "PATH=$PATH" make -s -j "$(nproc)")
	patch_core
	"${BUILD[@]}"
	"${BUILD[@]}" -C tools
	as_root "${BUILD[@]}" install
	as_root modprobe rdma_loopback
	[[ $MODE == module ]] || want_lo_alone
	as_root "${BUILD[@]}" -C tools install

	# Later steps inherit their limits from the runner, which started this one.
	# This runs in a subshell, which $$ does not name.
	if ((!PPID)) || ! as_root prlimit --pid $PPID --memlock=unlimited ||
		! as_root prlimit --pid $BASHPID --memlock=unlimited; then
		warn "The limit on registered memory (ulimit -l) could not be raised."
	fi
	# It fails if, say, an adapter has taken 127.0.0.1 from lo_cm.
	rdma-loopback doctor
}

build_bundle()
{
	local engine

	BUNDLE=$WORK/bundle
	for engine in docker podman; do
		have $engine || continue
		(cd "$TOP" && $engine build -f Containerfile --output "$BUNDLE" .) && return
	done
	die "No docker or podman could build the bundle: name one in the input 'bundle'."
}

provide_guest()
{
	local machine package

	machine=$(uname -m)
	case $machine in
	x86_64) package=qemu-system-x86 ;;
	aarch64) package=qemu-system-arm ;;
	*) die "The guest needs x86_64 or aarch64, and this runner is $machine." ;;
	esac
	# The guest's programs use this machine's libibverbs, and so its providers.
	install_packages $package ibverbs-providers ||
		warn "$package and ibverbs-providers could not be installed."
	have "qemu-system-$machine" ||
		die "The guest needs qemu-system-$machine: install it in an earlier step."
	# After the packages, whose udev rules would undo it.
	if [[ -e $KVM_NODE && ! -w $KVM_NODE ]]; then
		as_root chown "$(id -u)" "$KVM_NODE" || warn "Without $KVM_NODE, the guest is emulated."
	fi
	[[ $BUNDLE ]] || build_bundle
	echo "$BUNDLE" >>"$GITHUB_PATH"
}

# finish MODE PREFIX
finish()
{
	printf '%s\n' "mode=$1" "run=$2" >>"$GITHUB_OUTPUT"
	exit 0
}

[[ $(uname -s) == Linux ]] || die "rdma_loopback needs a Linux runner."
TOP=$(realpath "$(dirname "$0")/..")

shopt -s nocasematch
[[ ${INPUT_MODE-} =~ ^[[:space:]]*(auto|module|guest)?[[:space:]]*$ ]] ||
	die "The input 'mode' must be auto, module or guest, not ${INPUT_MODE@Q}."
shopt -u nocasematch
MODE=${BASH_REMATCH[1],,}

# Checked even if the module will serve, or a mistake would wait for the day it does not.
read -r BUNDLE <<<"${INPUT_BUNDLE-}"
if [[ $BUNDLE ]]; then
	[[ -f $BUNDLE/rdma-loopback ]] ||
		die "The input 'bundle' must be a folder that 'make bundle' wrote, not ${BUNDLE@Q}."
	[[ -x $BUNDLE/rdma-loopback ]] ||
		die "The bundle has lost its files' modes, as artifacts do: pass it on in a tar file."
	BUNDLE=$(realpath -- "$BUNDLE")
fi

WORK=$(mktemp -d "$RUNNER_TEMP/rdma-loopback.XXXXXX")

if [[ $MODE != guest ]]; then
	# Testing the status directly would turn off the stop on errors within.
	set +e
	(set -e && load_module)
	status=$?
	set -e
	((status)) || finish module ''
	[[ $MODE != module ]] ||
		die "The module cannot serve this job, for the reason above. 'mode: auto' would use a guest."
	echo "::notice::The module cannot serve this job, so the device is only in 'rdma-loopback run'."
fi
provide_guest
finish guest 'rdma-loopback run --'
