#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What action.yml does. Its inputs are in INPUT_MODE and INPUT_BUNDLE.
set -euo pipefail

: "${KVM_NODE:=/dev/kvm}"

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

load_module()
{
	local release make

	release=$(uname -r)
	as_root true || give_up "The job cannot become root."
	have apt-get || give_up "The kernel's headers are installed with apt, which is not here."
	# Asked first, to spare a container job the downloads and the build.
	[[ $(setpriv --dump) =~ bounding\ set:[a-z_0-9,\ ]*sys_module ]] ||
		give_up "The job may not load modules."

	install_packages "linux-headers-$release" gcc make kmod libc6-dev pkgconf iproute2 \
		ibverbs-providers ibverbs-utils libibverbs-dev librdmacm-dev libjson-c-dev \
		libtraceevent-dev libtracefs-dev
	if ! as_root modprobe -qa ib_core ib_uverbs rdma_ucm; then
		install_packages "linux-modules-extra-$release"
		as_root modprobe -a ib_core ib_uverbs rdma_ucm
	fi

	# From a copy, because the action may be checked out in the job's workspace.
	cd "$TOP"
	. scripts/sources.sh
	mkdir "$WORK/source"
	{ dkms_sources && sources tools scripts/install.sh; } | xargs cp --parents -t "$WORK/source"
	cd "$WORK/source"
	# The job's CC, ARCH or DESTDIR are meant for its own build.
	make=(env -i "PATH=$PATH" make -s -j "$(nproc)")
	"${make[@]}"
	"${make[@]}" -C tools
	as_root "${make[@]}" install
	as_root modprobe rdma_loopback
	as_root "${make[@]}" -C tools install

	# Later steps inherit their limits from the runner, which started this one.
	# This runs in a subshell, which $$ does not name.
	if ((!PPID)) || ! as_root prlimit --pid $PPID --memlock=unlimited ||
		! as_root prlimit --pid $BASHPID --memlock=unlimited; then
		warn "The limit on registered memory (ulimit -l) could not be raised."
	fi
	# It fails if, say, an adapter of the runner has taken 127.0.0.1.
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
