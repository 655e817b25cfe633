#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# main.sh TARGET: what "make TARGET" does for the targets that use a guest
# or its roots.
# Settings come from the environment; Documentation/contributing.rst lists them.

# shellcheck source=tests/guest/host.sh
. "$(dirname "$0")/host.sh"
. "$TOP/scripts/sources.sh"
. "$GUEST/build.sh"
. "$GUEST/programs.sh"
. "$GUEST/debug.sh"
. "$GUEST/uml.sh"
. "$GUEST/boot.sh"
. "$GUEST/suites.sh"
. "$GUEST/report.sh"
. "$GUEST/skips.sh"
. "$GUEST/checks.sh"
. "$GUEST/coverage.sh"
. "$GUEST/lint.sh"
. "$GUEST/headers.sh"
. "$GUEST/series.sh"
. "$GUEST/package.sh"
. "$GUEST/bundle.sh"
. "$GUEST/user.sh"
. "$GUEST/readme.sh"
. "$GUEST/arm64.sh"

# setting NAME DEFAULT PATTERN DESCRIPTION: check NAME, after trimming it.
setting()
{
	local -n value=$1

	read -r value <<<"${value-}"
	value=${value:-$2}
	[[ $value =~ ^($3)$ ]] || die "$1 must be $4, not '$value'."
}

# switch NAME: leave NAME empty when it is off.
switch()
{
	local -n on=$1

	setting "$1" 0 '0|1' '0 or 1'
	on=${on#0}
}

# read_settings KERNEL MEMORY TIMEOUT: these are the target's defaults.
read_settings()
{
	local part='capture|configfs|fault|infiniband|paging|profile|split|strict|xrc'
	local name='[a-z0-9][a-z0-9.+-]+'

	KERNEL=${KERNEL:+${KERNEL,,}}
	setting KERNEL "$1" "[0-9]+\.[0-9]+|6\.12-rt|backports|debug|$1" \
		'6.1, 6.12, 6.12-rt, backports or debug, or uml for "make bench"'
	setting MEMORY "$2" '[1-9][0-9]*[MmGg]' 'a size such as 512M or 6G'
	setting TIMEOUT "$3" '[0-9]+' 'a number of seconds, or 0 for no limit'
	setting SUITE_TIMEOUT 1800 '[0-9]+' 'a number of seconds, or 0 for no limit'
	setting CPUS 2 '[1-9]|1[0-6]' 'a number from 1 to 16'
	setting PACKAGES '' "($name( +$name)*)?" 'names of Debian packages'
	CORE=${CORE:+${CORE,,}}
	setting CORE "$USUAL_CORE" 'stock|patched' 'stock or patched'
	PROVIDER=${PROVIDER:+${PROVIDER,,}}
	setting PROVIDER "$USUAL_PROVIDER" 'rxe|loopback' 'rxe or loopback'
	RXE_ABI=${RXE_ABI:-1}
	switch RXE_ABI
	[[ $RXE_ABI || $KERNEL$PROVIDER == debugloopback ]] ||
		die "RXE_ABI=0 needs KERNEL=debug and PROVIDER=loopback."
	PARTS=$(tr ',A-Z' ' a-z' <<<"${PARTS-}" | xargs -n 1 | sort -u | xargs)
	setting PARTS all "all|none|($part)( ($part))*" "all, none, or any of: ${part//|/ }"
	[[ $PARTS == all || $KERNEL != debug ]] || die "The debug kernel's driver has all its parts."
	switch CHECK
	switch VERBOSE
	switch ICOUNT
	switch OUT_OF_TREE
}

# begin_job TARGET: with an empty folder RESULTS.
begin_job()
{
	new_job
	RESULTS=$BUILD/$KERNEL/$1${OUT_OF_TREE:+-out-of-tree}
	[[ $CORE == "$USUAL_CORE" ]] || RESULTS+=-$CORE
	[[ $PROVIDER == "$USUAL_PROVIDER" ]] || RESULTS+=-$PROVIDER
	[[ $RXE_ABI ]] || RESULTS+=-only
	[[ $PARTS == all ]] || RESULTS+=-parts-${PARTS// /-}
	rm -rf "$RESULTS"
	mkdir "$RESULTS"
}

# prepare TARGET [ROOT-NAME]: start a job whose guest sees the checkout.
prepare()
{
	choose_kernel "${@:2}"
	begin_job "$1"
	share "$TOP"
}

# prepare_driver TARGET [ROOT-NAME]: the same, with the driver and the tools in the guest.
prepare_driver()
{
	prepare "$@"
	add_driver
	add_programs tools
}

# prepare_all TARGET: and with all that the suites need.
prepare_all()
{
	prepare_driver "$1"
	add_test_programs
	choose_provider sanitized
}

# run_command COMMAND: exit with its status, or with 125 if it succeeded
# and the kernel reported a fault.
run_command()
{
	local status=0

	prepare_boot
	boot "$1" || status=$?
	check_console "$RESULTS/console.log" || ((status)) || status=125
	exit "$status"
}

target_module()
{
	read_settings 6.12 6G 0
	choose_kernel
	build_driver "$PARTS" ${C:+"KBUILD_CHECKSRC=$C" "CHECK=$SPARSE"} >/dev/null
}

target_demo()
{
	read_settings 6.12 2G 900
	prepare_driver demo demo
	choose_provider
	run_command /usr/local/lib/guest/demo.sh
}

# What "make test" runs unless it is told otherwise. CI runs the rest.
QUICK='atomic cause counter cq dmabuf error extended flush mistake mr multicast port provider
	queue rereg retry srq state transfer uc ud window xrc 9p cm doctor listeners nfs roce
	infiniband infiniband_programs'

target_test()
{
	read_settings 6.12 6G 7200
	[[ ${TESTS-}${EXCEPT-}${CASES-} ]] || TESTS=$QUICK
	choose_suites
	prepare_all "test${CHECK:+-checked}"
	# A stock kernel's only sanitizer: red zones and poison on every slab object.
	[[ $KERNEL == debug ]] || KERNEL_OPTIONS+=(slub_debug=FZP)
	prepare_suites
	judge_run boot "$(suites_command)"
}

# The caller's folder is where the guest's command starts.
share_folder()
{
	local wanted=${FOLDER:-.}

	FOLDER=$(cd "$CALLER" && realpath -e -- "$wanted" 2>/dev/null) || true
	[[ -d $FOLDER ]] || die "FOLDER must be a folder, and '$wanted' is not."
	case $FOLDER/ in
	// | /usr/ | /usr/local/ | /usr/@(bin|sbin|lib)/* | /etc/ | /@(dev|proc|sys)/*)
		die "FOLDER cannot be $FOLDER, which would hide the guest's own."
		;;
	"$TOP"/*) ;;
	*) share "$FOLDER" ;;
	esac
}

target_run()
{
	[[ ${CMD-} == *[![:space:]]* ]] || die "Say what to run: make run CMD='ibv_devices'."
	read_settings 6.12 6G 0
	share_folder
	prepare_all run
	[[ -z $CHECK ]] || CMD="$UNDER_CHECK bash -c ${CMD@Q}"
	run_command "$CMD"
}

target_shell()
{
	read_settings 6.12 6G 0
	share_folder
	prepare_all shell
	pass TERM
	# shellcheck disable=SC2034 # read by boot
	INTERACTIVE=1 run_command "echo 'Leave the shell to stop the guest.'; exec bash -i"
}

# For the benchmark to compare with.
add_core_alone()
{
	local module

	module=$(build_driver none)
	install -m 644 "$module" "$OVERLAY/usr/local/lib/guest/core.ko"
}

target_bench()
{
	read -r KERNEL <<<"${KERNEL-}"
	if [[ ${KERNEL,,} == uml ]]; then
		bench_uml
		return
	fi
	read_settings 6.12 12G 0
	prepare_driver bench
	add_programs tests/bench
	add_siw
	[[ ${PEERS:-provider} != *[Pp][Rr][Oo][Vv]* ]] || add_provider
	[[ ${MEASURES-} != *[Dd][Ee][Bb][Uu][Gg]* ]] || add_core_alone
	pass MEASURES ROUNDS PEERS
	pin_cpus &
	run_command "tests/bench/run.sh ${RESULTS@Q}"
}

# stress TARGET
stress()
{
	read_settings debug 6G 0
	prepare_all "$1"
	pass SEED DURATION ROUNDS
	run_command "tests/stress/${1/-/_}.sh"
}

CALLER=${CALLER:-$PWD}
[[ ${1-} == @(run|shell) ]] || FOLDER=$TOP
cd "$TOP"

# What the README installs. The others compare with rxe, or stress what is underneath.
case ${1-} in
demo | test | run | shell) USUAL_CORE=patched USUAL_PROVIDER=loopback ;;
*) USUAL_CORE=stock USUAL_PROVIDER=rxe ;;
esac

case ${1-} in
fuzz | soak) stress "$1" ;;
fuzz-cm) OUT_OF_TREE=1 stress "$1" ;;
module | test | run | shell | bench | demo | coverage | lint | bundle | \
	test-@(headers|series|package|bundle|readme|arm64))
	"target_${1/-/_}"
	;;
*) die "Usage: $0 TARGET; 'make help' lists the targets." ;;
esac
