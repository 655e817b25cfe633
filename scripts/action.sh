#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# action.sh device|bundle: those steps of action.yml, which sets the variables.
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
		libtraceevent-dev libtracefs-dev patch bzip2 xz-utils dpkg-dev
	if ! as_root modprobe -qa ib_core ib_uverbs rdma_ucm; then
		install_packages "linux-modules-extra-$release"
		as_root modprobe -a ib_core ib_uverbs rdma_ucm
	fi
	remove_mana
	want_lo_alone

	# From a copy, because the action may be checked out in the job's workspace.
	cd "$TOP"
	mkdir "$WORK/source"
	{ dkms_sources && core_sources && tool_sources && sources scripts/install.sh; } | sort -u |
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

# Prints the address of the release of this version, if the action's repository is known.
own_release()
{
	local repository=${ACTION_REPOSITORY-} origin version

	# The runner names no repository for a submodule.
	if [[ -z $repository && -e $TOP/.git ]]; then
		origin=$(git config --file "$(git rev-parse --resolve-git-dir "$TOP/.git")/config" \
			remote.origin.url) || return 0
		origin=${origin/#"git@${GITHUB_SERVER_URL#*//}:"/$GITHUB_SERVER_URL/}
		[[ $origin == "$GITHUB_SERVER_URL"/* ]] || return 0
		repository=${origin#"$GITHUB_SERVER_URL"/}
		repository=${repository%/}
	fi
	[[ $repository ]] || return 0
	version=$(cd "$TOP" && project_version)
	echo "$GITHUB_SERVER_URL/${repository%.git}/releases/download/v$version"
}

# fetch RELEASE NAME: into $WORK.
fetch()
{
	curl --fail --silent --show-error --location --globoff --proto '=https' --retry 3 \
		--connect-timeout 30 --output "$WORK/$2" --url "$1/$2"
}

# is_published NAME: the release has this checksum for it. The contents are on standard input.
is_published()
{
	local sum

	sum=$(sha256sum)
	grep -qFx -e "${sum%% *}  $1" "$WORK/SHA256SUMS"
}

# take_release RELEASE [own]: fails if there is no bundle to be had, and ends the step if
# there is a wrong one.
take_release()
{
	local name=rdma-loopback-bundle-$MACHINE.tar.gz

	# A container may lack these, and one without apt may have them.
	install_packages curl ca-certificates || true
	fetch "$1" SHA256SUMS || return
	# A commit after the tag has the same version.
	if [[ ${2-} ]] && ! "$TOP/scripts/release.sh" inputs | is_published bundle-inputs; then
		echo "The release was built from other sources than this action's."
		return 1
	fi
	fetch "$1" "$name" || return
	is_published "$name" <"$WORK/$name" || die "$name does not have its checksum in ${1@Q}."
	mkdir "$WORK/bundle"
	tar -x -z -f "$WORK/$name" -C "$WORK/bundle" --strip-components 1 --no-same-owner ||
		die "$name cannot be unpacked."
	BUNDLE=$WORK/bundle
}

# Sets BUNDLE, or leaves it to the next steps.
find_bundle()
{
	local own

	[[ -z $BUNDLE ]] || return 0
	if [[ $RELEASE ]]; then
		take_release "$RELEASE" || die "The bundle cannot be fetched from ${RELEASE@Q}."
		return
	fi
	own=$(own_release)
	[[ -z $own ]] || take_release "$own" own || echo "So the bundle does not come from $own."
}

# The cache finds an entry by its folder too, so that is the same in every job.
ask_cache()
{
	local folder=$RUNNER_TEMP/rdma-loopback-bundle sum

	rm -rf "$folder"
	sum=$("$TOP/scripts/release.sh" inputs | sha256sum)
	set_outputs "folder=$folder" "key=rdma-loopback-bundle-$MACHINE-${sum%% *}"
}

install_qemu()
{
	local package

	case $MACHINE in
	x86_64) package=qemu-system-x86 ;;
	aarch64) package=qemu-system-arm ;;
	*) die "The guest needs x86_64 or aarch64, and this runner is $MACHINE." ;;
	esac
	# The guest's programs use this machine's libibverbs, and so its providers.
	install_packages $package ibverbs-providers ||
		warn "$package and ibverbs-providers could not be installed."
	have "qemu-system-$MACHINE" || PATH=$PATH:/usr/libexec have qemu-kvm ||
		die "The guest needs qemu-system-$MACHINE: install it in an earlier step."
	# After the packages, whose udev rules would undo it.
	if [[ -e $KVM_NODE && ! -w $KVM_NODE ]]; then
		as_root chown "$(id -u)" "$KVM_NODE" || warn "Without $KVM_NODE, the guest is emulated."
	fi
}

set_outputs()
{
	printf '%s\n' "$@" >>"$GITHUB_OUTPUT"
}

# All are checked even if the module will serve, or a mistake would wait for the day it does not.
read_inputs()
{
	shopt -s nocasematch
	[[ ${INPUT_MODE-} =~ ^[[:space:]]*(auto|module|guest)?[[:space:]]*$ ]] ||
		die "The input 'mode' must be auto, module or guest, not ${INPUT_MODE@Q}."
	shopt -u nocasematch
	MODE=${BASH_REMATCH[1],,}

	[[ ${INPUT_RELEASE-} =~ ^[[:space:]]*(https://[^[:cntrl:]]*[^/[:space:]])?/?[[:space:]]*$ ]] ||
		die "The input 'release' must be an https address, not ${INPUT_RELEASE@Q}."
	RELEASE=${BASH_REMATCH[1]}

	read -r BUNDLE <<<"${INPUT_BUNDLE-}"
	[[ $BUNDLE ]] || return 0
	[[ -z $RELEASE ]] || die "Give the input 'bundle' or 'release', not both."
	[[ -f $BUNDLE/rdma-loopback ]] ||
		die "The input 'bundle' must be a folder that 'make bundle' wrote, not ${BUNDLE@Q}."
	[[ -x $BUNDLE/rdma-loopback ]] ||
		die "The bundle has lost its files' modes, as artifacts do: pass it on in a tar file."
	BUNDLE=$(realpath -- "$BUNDLE")
}

step_device()
{
	local status

	read_inputs
	MACHINE=$(uname -m)
	WORK=$(mktemp -d "$RUNNER_TEMP/rdma-loopback.XXXXXX")

	if [[ $MODE != guest ]]; then
		# Testing the status directly would turn off the stop on errors within.
		set +e
		(set -e && load_module)
		status=$?
		set -e
		if ((!status)); then
			set_outputs mode=module run=
			return
		fi
		[[ $MODE != module ]] ||
			die "The module cannot serve this job, for the reason above. 'mode: auto' would use a guest."
		echo "::notice::The module cannot serve this job, so the device is only in 'rdma-loopback run'."
	fi

	install_qemu
	find_bundle
	if [[ $BUNDLE ]]; then
		echo "$BUNDLE" >>"$GITHUB_PATH"
	else
		ask_cache
	fi
	set_outputs mode=guest 'run=rdma-loopback run --'
}

build_bundle()
{
	local engine

	for engine in docker podman; do
		have $engine || continue
		# A restore or a build that failed may have left a part.
		rm -rf "$BUILD_FOLDER"
		# Docker's old builder has no --output.
		(cd "$TOP" && DOCKER_BUILDKIT=1 $engine build -f Containerfile --output "$BUILD_FOLDER" .) &&
			return
	done
	die "No docker or podman could build the bundle. Ubuntu's docker.io needs docker-buildx." \
		"A job that has neither needs the input 'release' or 'bundle'."
}

step_bundle()
{
	[[ $CACHE_HIT == true ]] || build_bundle
	echo "$BUILD_FOLDER" >>"$GITHUB_PATH"
}

[[ $(uname -s) == Linux ]] || die "rdma_loopback needs a Linux runner."
TOP=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/sources.sh
. "$TOP/scripts/sources.sh"
"step_$1"
