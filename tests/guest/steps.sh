# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs many make targets as one test, two at a time, and adds up their totals.

STEPS_AT_ONCE=2
# The suites that take longest: other people's programs, and the largest sizes.
# shellcheck disable=SC2034 # for the lists of steps
LONG='large limits load_tools middleware perftest_modes podman rdma_core valkey'
# shellcheck disable=SC2034 # the same
SELFTESTS=$(cd "$TOP/tests/selftests" && basename -s _test.c -- *_test.c | xargs)

# begin_steps NAME: their logs go to that folder of the build folder. STEPS picks some.
begin_steps()
{
	LOGS=$BUILD/$1
	STEP_NAMES=() KNOWN_STEPS=
	WANTED_STEPS=$(tr ',A-Z' ' a-z' <<<"${STEPS-}" | xargs)
	rm -rf "$LOGS"
	mkdir "$LOGS"
	# The guests have more CPUs than the host. One that is woken must not displace its
	# waker, which holds the lock that it would then spin on.
	chrt --batch --pid 0 $$
	install_host_packages
}

# A step that gives no totals counts as one test, and one that fails never counts as clean.
run_step()
{
	local log=$LOGS/$1.log start=$SECONDS status=0 passed failed skipped

	say "$1: started at $start s"
	make -C "$TOP" --no-print-directory "${@:2}" </dev/null &>"$log" || status=$?
	read -r passed _ failed _ skipped _ < <(
		grep -Ex '[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped' "$log" | tail -n 1 ||
			echo "$((!status)) passed, 0 failed, 0 skipped")
	((!status || failed)) || failed=1
	echo "$1 $passed $failed $skipped $((SECONDS - start))" >"$LOGS/$1.totals"
	flock "$LOGS" sed "s/^/[$1] /" "$log"
}

# step NAME MAKE-ARGUMENT...: start it once there is room. Its output shows when it ends.
step()
{
	KNOWN_STEPS+=" $1"
	[[ -z $WANTED_STEPS || " $WANTED_STEPS " == *" $1 "* ]] || return 0
	while (($(jobs -rp | wc -l) >= STEPS_AT_ONCE)); do
		wait -n || true
	done
	STEP_NAMES+=("$1")
	run_step "$@" &
}

# For a reader who is shown only the end. A suite's cause comes last, and a fault's first.
repeat_failures()
{
	{
		grep -A 8 -E 'reported a fault|the guest (stopped before|was stopped)' "$LOGS/$1.log"
		grep -B 6 -E '^ *not ok ' "$LOGS/$1.log"
		grep -E '^ *FAIL ' "$LOGS/$1.log"
	} | sed "s/^/[$1] /" || true
}

# Ends with the totals, and fails if a step did.
end_steps()
{
	local name

	wait
	for name in $WANTED_STEPS; do
		[[ "$KNOWN_STEPS " == *" $name "* ]] ||
			die "STEPS names '$name', which is not one of:$KNOWN_STEPS."
	done
	for name in "${STEP_NAMES[@]}"; do
		repeat_failures "$name"
	done
	for name in "${STEP_NAMES[@]}"; do
		cat "$LOGS/$name.totals" || echo "$name 0 1 0 0"
	done | awk '{ printf "%-4s %-17s %5d s\n", $3 ? "FAIL" : "ok", $1, $5 }
		{ passed += $2; failed += $3; skipped += $4 }
		END {
			printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
			exit failed > 0
		}'
}
