#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What scripts/action.sh does on each kind of runner. It needs no guest and no
# privilege: the script's PATH holds only mocks and a few harmless programs.
# shellcheck disable=SC2016 # the mocks expand their own scripts

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

TOP=$(realpath "$(dirname "$0")/../..")
readonly TOP RELEASE=6.11.0-test
readonly AS_MODULE=$'mode=module\nrun=' AS_GUEST=$'mode=guest\nrun=rdma-loopback run --'

# mock NAME [SCRIPT]: a program that logs its call, and runs SCRIPT unless it is
# told to fail. While sudo runs, the line in the log begins with "root".
mock() {
	cat >"$SCRATCH/bin/$1" <<-EOF
		#!/bin/bash
		SCRATCH=${SCRATCH@Q}
		echo "\$(<"\$SCRATCH/user") $1 \$*" >>"\$SCRATCH/calls"
		! grep -qEf "\$SCRATCH/failing" <<<"$1 \$*" || exit 1
		${2-}
	EOF
	chmod +x "$SCRATCH/bin/$1"
}

# failing REGEX: the calls that match fail from now on.
failing() {
	echo "$1" >>"$SCRATCH/failing"
}

without() {
	(cd "$SCRATCH/bin" && rm "$@")
}

# machine NAME [SYSTEM]: what uname says.
machine() {
	mock uname "case \$1 in -m) echo $1 ;; -s) echo ${2:-Linux} ;; -r) echo $RELEASE ;; esac"
}

# A virtual machine with sudo, docker and podman, on which everything works.
runner() {
	local name

	cd "$SCRATCH"
	mkdir -p bin temp workspace sys/{class/infiniband,module/rdma_cm}
	touch calls failing output path
	echo user >user
	for name in cp dirname env find grep mkdir mktemp nproc realpath rm sort true xargs; do
		ln -s "$(type -P $name)" bin
	done
	for name in apt-get chown prlimit qemu-system-x86_64; do
		mock $name
	done
	mock insmod ': >"$SCRATCH/sys/module/rdma_cm/version"'
	mock rmmod '[[ $1 != mana_ib ]] || rm -r "$SCRATCH"/sys/{class/infiniband/mana_0,module/mana_ib}'
	mock modprobe '[[ $1 == rdma_loopback ]] || exit 0
		mkdir -p "$SCRATCH/sys/class/infiniband/lo"
		[[ -e $SCRATCH/sys/module/rdma_cm/version ]] || mkdir -p "$SCRATCH/sys/class/infiniband/lo_cm"'
	machine x86_64
	mock id 'echo 1001'
	mock rdma-loopback 'echo $PPID >"$SCRATCH/doctors-parent"'
	mock sudo 'echo root >"$SCRATCH/user"; trap "echo user >\"\$SCRATCH/user\"" EXIT; "${@:2}"'
	mock setpriv 'echo "Capability bounding set: chown,sys_module,sys_rawio"'
	mock make 'echo "$PWD ${CC-}" >>"$SCRATCH/builds"'
	for name in docker podman; do
		mock $name '[[ -e scripts/action.sh ]] && mkdir "$5"'
	done
}

# Root with no sudo and no engine, and without the right to load modules.
container() {
	runner
	without sudo docker podman
	echo root >user
	mock id 'echo 0'
	mock setpriv 'echo "Capability bounding set: chown,sys_chroot"'
}

# adapter DEVICE MODULE
adapter() {
	mkdir "sys/class/infiniband/$1" "sys/module/$2"
}

devices() {
	(cd sys/class/infiniband && echo *)
}

# bundle NAME: make one in the workspace.
bundle() {
	install -D /dev/null "$SCRATCH/workspace/$1/rdma-loopback"
}

# action [VARIABLE=VALUE...]: run the step's own line, as a runner does. The
# ":" keeps bash from making an exec that the line does not ask for.
action() {
	local step

	step=$(sed -n 's/^      run: //p' "$TOP/action.yml")
	RUNNER=$BASHPID
	env -i -C "$SCRATCH/workspace" PATH="$SCRATCH/bin" GITHUB_ACTION_PATH="$TOP" \
		GITHUB_OUTPUT="$SCRATCH/output" GITHUB_PATH="$SCRATCH/path" \
		RUNNER_TEMP="$SCRATCH/temp" KVM_NODE="$SCRATCH/kvm" SYSFS_ROOT="$SCRATCH/sys" "$@" \
		"$BASH" --noprofile --norc -eo pipefail -c "$step; :" &>"$SCRATCH/log"
}

# gives OUTPUTS [VARIABLE=VALUE...]
gives() {
	action "${@:2}" || fail "$(cat log calls)"
	expect_eq "$(<output)" "$1"
	: >output
}

# refuses REGEX [VARIABLE=VALUE...]: it fails with this error, and gives the job nothing.
refuses() {
	refute action "${@:2}"
	expect_match "$(tail -n 1 log)" "^::error::.*$1"
	expect_eq "$(cat output path)" ''
}

# called REGEX...: there were such calls, in this order.
called() {
	local regex line

	for regex; do
		while read -r line; do
			[[ ! $line =~ ^$regex$ ]] || continue 2
		done
		fail "no call '$regex' at its place in: $(<calls)"
	done <calls
}

not_called() {
	refute grep -E "^[a-z]+ ($1)" calls
}

loads_module() {
	runner
	gives "$AS_MODULE"
	called 'root apt-get .* update' \
		"root apt-get .* install linux-headers-$RELEASE .*ibverbs-providers.*" \
		'user make .* core' 'root rmmod rdma_ucm rdma_cm' 'root insmod build/core/rdma_cm.ko' \
		'root modprobe rdma_ucm' 'user make -s -j [0-9]+' 'root make -s -j [0-9]+ install' \
		'root modprobe rdma_loopback' 'root make .* -C tools install' 'user rdma-loopback doctor'
	not_called 'docker|podman|apt-get.*(qemu|modules-extra)'
	expect_eq "$(<path)" ''
	expect_eq "$(devices)" lo
}

# The next job of a runner that outlives its jobs.
loads_again() {
	runner
	gives "$AS_MODULE"
	: >calls
	gives "$AS_MODULE"
	not_called 'rmmod|insmod|make .* core'
}

# removes_mana MODE
removes_mana() {
	runner
	adapter mana_0 mana_ib
	gives "$AS_MODULE" RUNNER_ENVIRONMENT=github-hosted INPUT_MODE="$1"
	called 'root rmmod mana_ib' 'root modprobe rdma_loopback'
	expect_eq "$(devices)" lo
}

# keeps_adapter DEVICE MODULE ENVIRONMENT
keeps_adapter() {
	runner
	adapter "$1" "$2"
	gives "$AS_GUEST" RUNNER_ENVIRONMENT="$3"
	grep "other RDMA devices: $1" log
	not_called 'rmmod|insmod|make'
	gives "$AS_MODULE" RUNNER_ENVIRONMENT="$3" INPUT_MODE=module
	grep "^::warning::.*other RDMA devices: $1" log
	not_called "rmmod $2"
}

mana_stays() {
	runner
	adapter mana_0 mana_ib
	failing '^rmmod mana_ib'
	gives "$AS_GUEST" RUNNER_ENVIRONMENT=github-hosted
}

# stock_core REGEX: that call fails, and so lo_cm would serve 127.0.0.1.
stock_core() {
	runner
	failing "$1"
	gives "$AS_GUEST"
	not_called 'modprobe rdma_loopback'
	expect_match "$(grep -E '^root (rmmod|modprobe)' calls | tail -n 1)" 'modprobe.* rdma_ucm$'
	gives "$AS_MODULE" INPUT_MODE=module
	grep '^::warning::.*lo_cm' log
	expect_eq "$(devices)" 'lo lo_cm'
}

# As when modprobe.d has companion=1.
device_comes_late() {
	runner
	mock modprobe '[[ $1 != rdma_loopback ]] || mkdir "$SCRATCH"/sys/class/infiniband/lo{,_cm}'
	gives "$AS_GUEST"
	grep 'other RDMA devices: lo_cm' log
}

builds_apart() {
	local folder compiler

	runner
	gives "$AS_MODULE" CC=cross-gcc
	read -r folder compiler < <(sort -u builds | xargs)
	expect_match "$folder" "^$SCRATCH/temp/"
	expect_eq "$compiler" ''
	(cd "$folder" && ls Makefile Kbuild scripts/{check-kernel,core,install}.sh tools/cli/main.c)
	expect_eq "$(ls -A workspace)" ''
}

raises_memlock() {
	runner
	gives "$AS_MODULE"
	called "root prlimit --pid $RUNNER --memlock=unlimited" \
		"root prlimit --pid $(<doctors-parent) --memlock=unlimited"
	refute grep ::warning log
	failing ^prlimit
	gives "$AS_MODULE"
	grep '^::warning::.*ulimit -l' log
}

installs_extra_modules() {
	runner
	mock apt-get '[[ $* != *modules-extra* ]] || : >"$SCRATCH/extra"'
	mock modprobe '[[ -e $SCRATCH/extra ]]'
	gives "$AS_MODULE"
	called "root apt-get .* install linux-modules-extra-$RELEASE" 'root modprobe .*rdma_ucm'
	expect_eq "$(grep -c '^root apt-get .* update' calls)" 1
}

survives_update() {
	runner
	failing '^apt-get .* update'
	gives "$AS_MODULE"
}

root_without_sudo() {
	container
	mock setpriv 'echo "Capability bounding set: sys_module"'
	gives "$AS_MODULE"
}

# falls_back REGEX NEXT: when that call fails, NEXT is not made.
falls_back() {
	runner
	failing "$1"
	refuses 'module cannot serve' INPUT_MODE=module
	not_called "docker|$2"
	gives "$AS_GUEST" INPUT_MODE=auto
	grep ^::notice:: log
	refute grep ^::error:: log
}

provides_guest() {
	runner
	gives "$AS_GUEST" INPUT_MODE=guest
	called 'root apt-get .* install qemu-system-x86 ibverbs-providers' \
		"user docker build -f Containerfile --output $(<path) \\."
	expect_match "$(<path)" "^$SCRATCH/temp/"
	not_called 'modprobe|make|podman|chown'
}

# uses_podman COMMAND...: after COMMAND has put docker out of use.
uses_podman() {
	runner
	"$@"
	gives "$AS_GUEST" INPUT_MODE=guest
	called "user podman build -f Containerfile --output $(<path) \\."
}

takes_bundle() {
	runner
	bundle '-my $(bundle)'
	gives "$AS_GUEST" INPUT_MODE=guest INPUT_BUNDLE=' -my $(bundle) '
	expect_eq "$(<path)" "$SCRATCH/workspace/-my \$(bundle)"
	not_called 'docker|podman'
}

in_container() {
	container
	refuses "name one in the input 'bundle'"
	bundle given
	gives "$AS_GUEST" INPUT_BUNDLE=given
	grep 'may not load modules' log
	not_called 'modprobe|make|apt-get.*linux-'
}

# only_own_qemu REASON PROGRAM: without it, the guest serves if QEMU is there.
only_own_qemu() {
	runner
	without "$2"
	gives "$AS_GUEST"
	grep "$1" log
	: >path
	without qemu-system-x86_64
	refuses 'needs qemu-system-x86_64'
}

other_machines() {
	runner
	machine s390x
	refuses 'this runner is s390x' INPUT_MODE=guest
	machine arm64 Darwin
	refuses 'needs a Linux runner'
	machine aarch64
	mock qemu-system-aarch64
	gives "$AS_GUEST" INPUT_MODE=guest
	called 'root apt-get .* install qemu-system-arm .*'
}

opens_kvm() {
	runner
	touch kvm
	gives "$AS_GUEST" INPUT_MODE=guest
	not_called chown
	chmod 0 kvm
	[[ ! -w kvm ]] || skip "root can write to any file"
	gives "$AS_GUEST" INPUT_MODE=guest
	called 'root apt-get .* install qemu.*' "root chown 1001 $SCRATCH/kvm"
	failing ^chown
	gives "$AS_GUEST" INPUT_MODE=guest
	grep '^::warning::.*emulated' log
}

reads_mode() {
	runner
	gives "$AS_GUEST" INPUT_MODE=$' Guest\t\n'
	gives "$AS_MODULE" INPUT_MODE=AUTO
	gives "$AS_MODULE" INPUT_MODE=' '
}

bad_inputs() {
	local mode

	runner
	for mode in vm 'gu est' $'guest\nmodule' '*'; do
		refuses 'must be auto, module or guest, not' INPUT_MODE="$mode"
	done
	refuses "'make bundle' wrote, not 'missing'" INPUT_BUNDLE=missing
	bundle artifact
	chmod -x workspace/artifact/rdma-loopback
	refuses "lost its files' modes" INPUT_BUNDLE=artifact
	not_called 'sudo|apt-get'
}

run_case "loads the module" loads_module
run_case "loads it a second time" loads_again
for mode in auto module; do
	run_case "removes the mana_0 of GitHub's runner: $mode" removes_mana $mode
done
run_case "keeps the mana_0 of a user's runner" keeps_adapter mana_0 mana_ib self-hosted
run_case "keeps any other adapter" keeps_adapter mlx5_0 mlx5_ib github-hosted
run_case "falls back: mana_0 cannot be removed" mana_stays
run_case "falls back: a second device comes with the module" device_comes_late
run_case "stock core: the patched one does not build" stock_core '^make .* core'
run_case "stock core: it is in use" stock_core '^rmmod .*rdma_cm'
run_case "stock core: the patched one is refused" stock_core ^insmod
run_case "builds apart from the job's files and variables" builds_apart
run_case "raises the runner's memlock limit, or warns" raises_memlock
run_case "installs linux-modules-extra if it must" installs_extra_modules
run_case "survives a broken apt source" survives_update
run_case "as root without sudo" root_without_sudo
run_case "falls back: no headers" falls_back '^apt-get .*linux-headers' modprobe
run_case "falls back: no RDMA core" falls_back '^modprobe .*ib_core' make
run_case "falls back: the build fails" falls_back ^make 'modprobe rdma_loopback'
run_case "falls back: the module is refused" falls_back '^modprobe rdma_loopback' prlimit
run_case "falls back: the device does not work" falls_back '^rdma-loopback doctor' chown
run_case "provides the guest" provides_guest
run_case "podman, without docker" uses_podman without docker
run_case "podman, when docker fails" uses_podman failing ^docker
run_case "takes a bundle" takes_bundle
run_case "in a container" in_container
run_case "without root" only_own_qemu 'cannot become root' sudo
run_case "without apt" only_own_qemu 'apt, which is not here' apt-get
run_case "other machines" other_machines
run_case "opens /dev/kvm" opens_kvm
run_case "reads the mode in any case" reads_mode
run_case "refuses bad inputs before it changes anything" bad_inputs
finish
