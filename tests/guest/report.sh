# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# Judges a run: the kernel's log, and the suites' KTAP output.

# The time limit is that of inside/suite.sh.
RUNNER='run_kselftest.sh --override-timeout 0'

# check_console LOG: fail, showing the first one, if the kernel reported a fault.
check_console()
{
	tr -d '\r' <"$1" | awk '
		{ text = $0; sub(/^\[[ 0-9.]+\] /, "", text) }
		text ~ /^guest: running / && !left { during = substr(text, 16) }
		!found && text ~ /^(-+\[ cut here|WARNING:|(\[ )?BUG[: ]|Oops|kernel BUG|general protection|UBSAN:|Kernel panic|INFO: (task|trying|rcu)|rcu: INFO:|watchdog: BUG|unreferenced object|unregister_netdevice: waiting)/ {
			print "The kernel reported a fault" (during ? " during " during : "") ":"
			found = 1
			left = 80
		}
		left { print; left-- }
		END { exit found }' >&2 && return
	echo "The whole log is $1." >&2
	return 1
}

# count_results LOG: print the cases that passed, failed, were skipped, and were planned.
count_results()
{
	awk '
		BEGIN { plan = -1 }
		/^1\.\.[0-9]+/ { plan = substr($1, 4) + 0 }
		/^1\.\.0 .*# SKIP/ { plan = skip = 1 }
		/^ok / { if (/# SKIP/) skip++; else pass++ }
		/^not ok / { fail++ }
		END { print pass + 0, fail + 0, skip + 0, plan }' "$1"
}

# The same for KUnit's nested suites. A case that is missing counts as an error.
count_kunit_results()
{
	local source

	source=$(linux_source)
	{ inside "$COMPILER" python3 -B "$source/tools/testing/kunit/kunit.py" parse "$1" || true; } |
		awk 'function count(name) {
				return match($0, name ": [0-9]+") ? substr($0, RSTART + length(name) + 2) + 0 : 0
			}
			/Testing complete/ {
				pass = count("passed"); skip = count("skipped")
				fail = count("failed") + count("crashed") + count("errors")
			}
			END { print pass + 0, fail + 0, skip + 0, pass + fail + skip }'
}

# judge_suite NAME STATUS SECONDS: print the suite's line and add to the totals.
# A suite fails as a whole if it ends in any way that its own results do not explain.
judge_suite()
{
	local log=$RESULTS/$1.log counter=count_results pass fail skip plan unexpected trouble=

	[[ $1 != kunit ]] || counter=count_kunit_results
	read -r pass fail skip plan < <($counter "$log")
	unexpected=$(unexpected_skips "$1" "$log")

	if [[ $2 == died ]]; then
		trouble="the guest stopped"
	elif (($2 == 124)); then
		trouble="timed out"
	elif ((plan <= 0)); then
		trouble="planned no test (exit status $2)"
	elif ((pass + fail + skip != plan)); then
		trouble="gave $((pass + fail + skip)) of $plan results (exit status $2)"
	elif (($2 && !fail && !($2 == 4 && skip))); then
		trouble="exit status $2"
	elif [[ $unexpected ]]; then
		trouble="an unexpected skip"
	fi
	[[ -z $trouble ]] || ((++fail))

	printf '%-4s %-24s %4d passed %3d failed %3d skipped %4d s%s\n' \
		"$( ((fail)) && echo FAIL || echo ok)" "$1" "$pass" "$fail" "$skip" "$3" \
		"${trouble:+  $trouble}"
	[[ -z $unexpected ]] || echo "     ${unexpected//$'\n'/$'\n'     }"
	if [[ $VERBOSE ]]; then
		:
	elif ((fail)); then
		sed -E '/^(ok |# +(RUN|OK) |$)/d; s/^/     /' "$log" | tail -n 60
	else
		sed -n '/^\(ok \|1\.\.0 \).*# SKIP/s/^/     /p' "$log"
	fi
	((passed += pass, failed += fail, skipped += skip)) || true
}

# judge_suites COUNT: read the output of kselftest's runner, keep each suite's in
# $RESULTS, and leave the totals in $JOB/totals.
judge_suites()
{
	local left=$1 passed=0 failed=0 skipped=0 name='' line status start

	while IFS= read -r line; do
		case $line in
		'# selftests: suites: '*)
			name=${line##* } start=$SECONDS
			exec 5>"$RESULTS/$name.log"
			((left--))
			;;
		*'ok '+([0-9])" selftests: suites: $name"*)
			case $line in
			*'# TIMEOUT'*) status=124 ;;
			*'# exit='*) status=${line##*=} ;;
			*'not ok'*) status=1 ;;
			*'# SKIP'*) status=4 ;;
			*) status=0 ;;
			esac
			judge_suite "$name" "$status" $((SECONDS - start))
			name=
			;;
		'TAP version '* | 1..*) ;;
		'#'*)
			[[ $name ]] || continue
			printf '%s\n' "${line:2}" >&5
			[[ -z $VERBOSE ]] || printf '%s\n' "${line:2}"
			;;
		*) printf '%s\n' "$line" ;;
		esac
	done
	[[ -z $name ]] || judge_suite "$name" died 0
	((!left)) || echo "FAIL $left suites never ran"
	echo "$passed $((failed + left)) $skipped" >"$JOB/totals"
}

# install_suites FOLDER NAME=PROGRAM...: as a collection for kselftest's runner.
install_suites()
{
	local entry

	mkdir -p "$1/suites"
	for entry in "${@:2}"; do
		echo "suites:${entry%%=*}"
		install /dev/stdin "$1/suites/${entry%%=*}" <<-END
			#!/bin/bash
			exec env -C ${FOLDER@Q} "\$PWD/../suite.sh" ${entry%%=*} $SUITE_TIMEOUT \\
				${CHECK:+rdma-loopback check --allow-unchecked --} ${entry#*=}
		END
	done >"$1/kselftest-list.txt"
}

# run_suites NAME=PROGRAM...: boot, run them, and end with the totals.
# Sets FAILED to the number of failures.
run_suites()
{
	install_suites "$OVERLAY/usr/local/lib/guest" "$@"
	pass VERBOSE CASES
	prepare_boot
	judge_run $# boot "/usr/local/lib/guest/$RUNNER${AFTERWARDS:+; $AFTERWARDS}"
}

# judge_run COUNT COMMAND...: the command boots a guest that runs so many suites.
judge_run()
{
	local passed failed skipped

	{ "${@:2}" || touch "$JOB/failed"; } | judge_suites "$1"
	read -r passed failed skipped <"$JOB/totals"
	if ! check_console "$RESULTS/console.log" || [[ -e $JOB/failed && $failed == 0 ]]; then
		((++failed))
	fi
	echo "$passed passed, $failed failed, $skipped skipped"
	FAILED=$failed
}
