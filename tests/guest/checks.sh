# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Checks that need no guest, reported as suites are. TESTS picks them by name.

# begin_checks TARGET
begin_checks()
{
	install_host_packages
	RESULTS=$BUILD/$1
	rm -rf "$RESULTS"
	mkdir "$RESULTS"
	CHECKS=()
}

# check NAME COMMAND...
check()
{
	CHECKS+=("$1=$(printf '%q ' "${@:2}")")
}

# no_warnings COMMAND...: it succeeds, and neither the compiler nor sparse complains.
no_warnings()
{
	local log=$RESULTS/diagnostics

	"$@" 2>&1 | tee "$log"
	! grep -qiE '(warning|error):' "$log"
}

# judge_check NAME STATUS SECONDS: for one that prints no KTAP.
judge_check()
{
	if (($2)); then
		printf 'FAIL %-24s %4d s\n' "$1" "$3"
		tail -n 60 "$RESULTS/$1.log" | sed 's/^/     /'
		((++failed))
	else
		printf 'ok   %-24s %4d s\n' "$1" "$3"
		((++passed))
	fi
}

run_checks()
{
	# shellcheck disable=SC2034 # the judges count in these
	local entry name start status judge passed=0 failed=0 skipped=0

	select_tests "${CHECKS[@]}"
	for entry in "${SUITES[@]}"; do
		name=${entry%%=*} start=$SECONDS status=0 judge=judge_check
		# In the background, because testing a command's status directly
		# would turn off the shell's stop on errors within it.
		eval "${entry#*=}" &>"$RESULTS/$name.log" &
		wait $! || status=$?
		! grep -q '^TAP version' "$RESULTS/$name.log" || judge=judge_suite
		$judge "$name" $status $((SECONDS - start))
	done
	show_totals
}
