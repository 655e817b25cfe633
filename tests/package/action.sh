#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What scripts/action.sh does on each kind of runner. It needs no guest and no
# privilege: the script's PATH holds only mocks and a few harmless programs.
# shellcheck disable=SC2016 # the mocks expand their own scripts

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"

TOP=$(realpath "$(dirname "$0")/../..")
readonly TOP RELEASE=6.11.0-test
# shellcheck source=scripts/sources.sh
. "$TOP/scripts/sources.sh"
VERSION=$(cd "$TOP" && project_version)
# Where the release is if the workflow has "uses: owner/name@...", and the server's folder for it.
readonly USED=github.action_repository=owner/name
readonly OWN=server/forge.invalid/owner/name/releases/download/v$VERSION
mapfile -d '' -s 1 STEPS < <(sed '1,/^  steps:/d; s/^    - /\x0&/' "$TOP/action.yml")
OUTPUTS=$(awk '/^  [a-z]+:$/ { name = $1 } sub(/^    value:/, name)' "$TOP/action.yml")
readonly AS_MODULE=$'mode=module\nrun=' AS_GUEST=$'mode=guest\nrun=rdma-loopback run --'

# mock NAME [SCRIPT]: a program that logs its call, and runs SCRIPT unless it is
# told to fail. While sudo runs, the line in the log begins with "root".
mock() {
	install /dev/stdin "$SCRATCH/bin/$1" <<-EOF
		#!/bin/bash
		SCRATCH=${SCRATCH@Q}
		echo "\$(<"\$SCRATCH/user") $1 \$*" >>"\$SCRATCH/calls"
		while read -r regex; do
			[[ ! "$1 \$*" =~ \$regex ]] || exit 1
		done <"\$SCRATCH/failing"
		${2-}
	EOF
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
	ln -s -t bin /usr/bin/{cp,dirname,env,find,grep,gzip,mkdir,mktemp,nproc,realpath,rm,sed} \
		/usr/bin/{sha256sum,sort,tar,true,xargs}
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
		mock $name '[[ -e scripts/action.sh ]] && mkdir "$5" && echo built >"$5/rdma-loopback"'
	done
	# It serves the folder "server", and nothing else.
	mock curl 'url=${*: -1}; [[ $url == https://* ]] && cp "$SCRATCH/server/${url#*//}" "${*: -3:1}"'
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

# publish FOLDER: make a release there, as the workflow does, from mocks of what it builds.
publish() {
	local machine

	for machine in x86_64 aarch64; do
		mkdir -p made/$machine/build/{bundle,debian-sources,deb/optional,rpm}
		(
			cd made/$machine/build
			echo "2 $machine" >bundle/format
			install -m 700 /dev/stdin bundle/rdma-loopback <<<"published for $machine"
			touch debian-sources/linux.dsc deb/tool_$machine.deb deb/optional/core_all.deb \
				rpm/tool.$machine.rpm
		)
		env -C made/$machine "$TOP/scripts/release.sh" pack packed
	done
	mkdir -p "${1%/*}"
	"$TOP/scripts/release.sh" join "$1" made/*/packed
}

# own_checkout: the action is a copy from now on, which a case may change.
own_checkout() {
	ACTION_PATH=$SCRATCH/checkout
	mkdir "$ACTION_PATH"
	{ "$TOP/scripts/release.sh" inputs | cut -c 67- && printf '%s\n' scripts/{action,release}.sh; } |
		env -C "$TOP" xargs cp --parents -t "$ACTION_PATH"
}

# read_fields TEXT: set FIELD from its "key: value" lines, at any depth. A value that is an
# expression must only name something in CONTEXT.
read_fields() {
	local key text

	FIELD=()
	while read -r key text; do
		[[ ! $text =~ ^\$\{\{\ ([a-z_.-]+)\ \}\}$ ]] || text=${CONTEXT[${BASH_REMATCH[1]}]-}
		[[ $key != *: ]] || FIELD[${key%:}]=$text
	done <<<"${1/- /}"
}

# holds CONDITION: GitHub's comparisons and && are also those of bash.
holds() {
	local condition=$1

	while [[ $condition =~ (^|\ )(steps\.[a-z.-]+) ]]; do
		condition=${condition/"${BASH_REMATCH[2]}"/"'${CONTEXT[${BASH_REMATCH[2]}]-}'"}
	done
	eval "[[ $condition ]]"
}

# As for actions/cache, the path is a part of the key.
cache_step() {
	local path=${FIELD[path]}
	local entry=cache/${FIELD[key]}${path//\//_}

	case ${FIELD[uses]} in
	actions/cache/save@*) mkdir -p cache && cp -aT "$path" "$entry" ;;
	actions/cache/restore@*)
		[[ ! -e $entry ]] || { cp -aT "$entry" "$path" && echo cache-hit=true >step-output; }
		;;
	*) false ;;
	esac
}

# shell_step [VARIABLE=VALUE...]: the ":" keeps bash from making an exec that the line
# does not ask for.
shell_step() {
	local name variables=()

	for name in "${!FIELD[@]}"; do
		[[ $name != [[:upper:]]* ]] || variables+=("$name=${FIELD[$name]}")
	done
	env -i -C "$SCRATCH/workspace" PATH="$SCRATCH/bin" GITHUB_ACTION_PATH="${ACTION_PATH-$TOP}" \
		GITHUB_OUTPUT="$SCRATCH/step-output" GITHUB_PATH="$SCRATCH/path" \
		GITHUB_SERVER_URL=https://forge.invalid RUNNER_TEMP="$SCRATCH/temp" \
		KVM_NODE="$SCRATCH/kvm" SYSFS_ROOT="$SCRATCH/sys" "${variables[@]}" "$@" \
		"$BASH" --noprofile --norc -eo pipefail -c "${FIELD[run]}; :" &>>log </dev/null
}

# action [NAME=VALUE...]: take the steps of action.yml, as a runner does. A name with a
# dot is one of GitHub's context, and any other a variable.
action() {
	local -A CONTEXT FIELD
	local argument variables=() step kind name text

	for argument; do
		name=${argument%%=*}
		[[ $name == *.* ]] && CONTEXT[$name]=${argument#*=} || variables+=("$argument")
	done
	RUNNER=$BASHPID
	: >log
	for step in "${STEPS[@]}"; do
		read_fields "$step"
		holds "${FIELD[if]-always}" || continue
		: >step-output
		[[ ${FIELD[uses]-} ]] && kind=cache || kind=shell
		${kind}_step "${variables[@]}" || return
		while IFS='=' read -r name text; do
			CONTEXT[steps.${FIELD[id]}.outputs.$name]=$text
		done <step-output
	done
	read_fields "$OUTPUTS"
	printf '%s\n' "mode=${FIELD[mode]}" "run=${FIELD[run]}" >output
}

# gives OUTPUTS [NAME=VALUE...]
gives() {
	action "${@:2}" || fail "$(cat log calls)"
	expect_eq "$(<output)" "$1"
	: >output
}

# refuses REGEX [NAME=VALUE...]: it fails with this error, and gives the job nothing.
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
	gives "$AS_MODULE" RUNNER_ENVIRONMENT=github-hosted inputs.mode="$1"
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
	gives "$AS_MODULE" RUNNER_ENVIRONMENT="$3" inputs.mode=module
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
	gives "$AS_MODULE" inputs.mode=module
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
	refuses 'module cannot serve' inputs.mode=module
	not_called "docker|$2"
	gives "$AS_GUEST" inputs.mode=auto
	grep ^::notice:: log
	refute grep ^::error:: log
}

provides_guest() {
	runner
	gives "$AS_GUEST" inputs.mode=guest
	called 'root apt-get .* install qemu-system-x86 ibverbs-providers' \
		"user docker build -f Containerfile --output $(<path) \\."
	expect_match "$(<path)" "^$SCRATCH/temp/"
	not_called 'modprobe|make|podman|chown'
}

# uses_podman COMMAND...: after COMMAND has put docker out of use.
uses_podman() {
	runner
	"$@"
	gives "$AS_GUEST" inputs.mode=guest
	called "user podman build -f Containerfile --output $(<path) \\."
}

takes_bundle() {
	runner
	bundle '-my $(bundle)'
	gives "$AS_GUEST" inputs.mode=guest inputs.bundle=' -my $(bundle) '
	expect_eq "$(<path)" "$SCRATCH/workspace/-my \$(bundle)"
	not_called 'docker|podman'
}

in_container() {
	container
	refuses "input 'release' or 'bundle'"
	bundle given
	gives "$AS_GUEST" inputs.bundle=given
	grep 'may not load modules' log
	not_called 'modprobe|make|apt-get.*linux-'
}

# got TEXT: the tool that the job has on its PATH has this text. The next job starts afresh.
got() {
	expect_eq "$(<"$(<path)/rdma-loopback")" "$1"
	rm -r temp/*
	: >path
}

takes_own_release() {
	container
	publish "$OWN"
	gives "$AS_GUEST" $USED
	expect_eq "$(stat -c %a "$(<path)/rdma-loopback")" 755
	got 'published for x86_64'
	machine aarch64
	mock qemu-system-aarch64
	gives "$AS_GUEST" $USED LC_ALL=C.UTF-8
	got 'published for aarch64'
	called 'root apt-get .* install curl ca-certificates'
	refute test -e cache
}

submodule_takes_release() {
	local url

	container
	publish "$OWN"
	own_checkout
	ln -s "$(type -P git)" bin
	git init -q --separate-git-dir modules checkout
	for url in https://forge.invalid/owner/name{,.git,/} git@forge.invalid:owner/name.git; do
		git -C checkout config remote.origin.url "$url"
		gives "$AS_GUEST"
		got 'published for x86_64'
	done
	: >calls
	git -C checkout config remote.origin.url https://elsewhere.invalid/owner/name
	refuses "input 'release' or 'bundle'"
	not_called curl
}

takes_named_release() {
	local folder='mirror.invalid/a b/$(c){d,e}'

	container
	publish "server/$folder"
	own_checkout
	echo >>checkout/loopback.c
	gives "$AS_GUEST" inputs.release=" https://$folder/ " $USED
	got 'published for x86_64'
	grep -e --globoff calls
	refuses 'cannot be fetched' inputs.release=https://mirror.invalid/other
}

# damaged SCRIPT ERROR: no job takes a release that the script has changed, or builds instead.
damaged() {
	runner
	publish "$OWN"
	env -C "$OWN" bash -c "$1"
	refuses "$2" inputs.mode=guest $USED
	refuses "$2" inputs.mode=guest inputs.release="https://${OWN#*/}"
	not_called 'docker|podman'
	expect_eq "$(find temp -name rdma-loopback)" ''
}

builds_without_release() {
	runner
	gives "$AS_GUEST" inputs.mode=guest $USED
	got built
	rm -r cache
	publish "$OWN"
	own_checkout
	gives "$AS_GUEST" inputs.mode=guest $USED
	got 'published for x86_64'
	echo >>checkout/tools/guest/init.c
	gives "$AS_GUEST" inputs.mode=guest $USED
	got built
	grep 'other sources' log
}

builds_once() {
	runner
	own_checkout
	for _ in 1 2; do
		gives "$AS_GUEST" inputs.mode=guest
		got built
	done
	expect_eq "$(grep -c '^user docker' calls)" 1
	echo >>checkout/loopback.c
	gives "$AS_GUEST" inputs.mode=guest
	expect_eq "$(grep -c '^user docker' calls)" 2
	machine aarch64
	mock qemu-system-aarch64
	gives "$AS_GUEST" inputs.mode=guest
	expect_eq "$(grep -c '^user docker' calls)" 3
}

names_buildx() {
	runner
	without podman
	mock docker 'echo "$DOCKER_BUILDKIT" >"$SCRATCH/buildkit"; exit 125'
	refuses docker-buildx inputs.mode=guest
	expect_eq "$(<buildkit)" 1
	refute test -e cache
}

release_is_whole() {
	cd "$SCRATCH"
	publish out/release
	cd out/release
	expect_eq "$(sha256sum -c SHA256SUMS | sed 's/: OK$//' | xargs)" "$(echo bundle-inputs core_all.deb \
		rdma-loopback-bundle-{aarch64,x86_64}{-sources.tar,.tar.gz} tool.{aarch64,x86_64}.rpm \
		tool_{aarch64,x86_64}.deb)"
	example release-unpack
	expect_eq "$(<rdma-loopback-bundle/rdma-loopback)" "published for $(uname -m)"
	prints . "$TOP/scripts/release.sh" notes "v$VERSION"
	omits '^## ' "$TOP/scripts/release.sh" notes "v$VERSION"
	expect_error "looks for the tag v$VERSION" "$TOP/scripts/release.sh" notes "v$VERSION.1"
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
	mock qemu-kvm
	gives "$AS_GUEST"
}

other_machines() {
	runner
	machine s390x
	refuses 'this runner is s390x' inputs.mode=guest
	machine arm64 Darwin
	refuses 'needs a Linux runner'
	machine aarch64
	mock qemu-system-aarch64
	gives "$AS_GUEST" inputs.mode=guest
	called 'root apt-get .* install qemu-system-arm .*'
}

opens_kvm() {
	runner
	touch kvm
	gives "$AS_GUEST" inputs.mode=guest
	not_called chown
	chmod 0 kvm
	[[ ! -w kvm ]] || skip "root can write to any file"
	gives "$AS_GUEST" inputs.mode=guest
	called 'root apt-get .* install qemu.*' "root chown 1001 $SCRATCH/kvm"
	failing ^chown
	gives "$AS_GUEST" inputs.mode=guest
	grep '^::warning::.*emulated' log
}

reads_mode() {
	runner
	gives "$AS_GUEST" inputs.mode=$' Guest\t\n'
	gives "$AS_MODULE" inputs.mode=AUTO
	gives "$AS_MODULE" inputs.mode=' '
}

bad_inputs() {
	local mode release

	runner
	for mode in vm 'gu est' $'guest\nmodule' '*'; do
		refuses 'must be auto, module or guest, not' inputs.mode="$mode"
	done
	refuses "'make bundle' wrote, not 'missing'" inputs.bundle=missing
	bundle artifact
	chmod -x workspace/artifact/rdma-loopback
	refuses "lost its files' modes" inputs.bundle=artifact
	for release in v1.1 -K/etc/file http://mirror.invalid $'https://mirror.invalid\n::error::'; do
		refuses "'release' must be" inputs.release="$release"
	done
	bundle given
	refuses 'not both' inputs.bundle=given inputs.release=https://mirror.invalid
	not_called 'sudo|apt-get|curl'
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
run_case "a container takes the action's own release" takes_own_release
run_case "a submodule takes the release of its origin" submodule_takes_release
run_case "takes the release that is named" takes_named_release
run_case "refuses a damaged bundle" damaged 'echo >>rdma-loopback-bundle-x86_64.tar.gz' checksum
run_case "refuses a bundle that has no checksum" damaged 'sed -i /x86_64.tar.gz/d SHA256SUMS' checksum
run_case "builds if no release has these sources" builds_without_release
run_case "builds once for each source and processor" builds_once
run_case "names buildx when docker fails" names_buildx
run_case "a release has each file's checksum, and its notes" release_is_whole
run_case "without root" only_own_qemu 'cannot become root' sudo
run_case "without apt" only_own_qemu 'apt, which is not here' apt-get
run_case "other machines" other_machines
run_case "opens /dev/kvm" opens_kvm
run_case "reads the mode in any case" reads_mode
run_case "refuses bad inputs before it changes anything" bad_inputs
finish
