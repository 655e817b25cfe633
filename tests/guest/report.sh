# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# Judges a run: the kernel's log, and the suites' KTAP output.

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

	[[ -z $VERBOSE ]] || cat "$log"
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

# judge_run COMMAND...: COMMAND boots a guest in which inside/suites.sh runs SUITES.
# Each is judged as it ends. This ends with the totals, and fails if anything did.
judge_run()
{
	local passed=0 failed=0 skipped=0 missed=0 name status seconds endings guest

	exec {endings}< <("$@")
	guest=$!
	for name in "${SUITES[@]%%=*}"; do
		if read -r -u $endings status seconds; then
			judge_suite "$name" "$status" "$seconds"
		elif [[ -e $RESULTS/$name.log ]]; then
			judge_suite "$name" died 0
		else
			((++missed, ++failed))
		fi
	done
	cat <&$endings
	((!missed)) || echo "FAIL $missed suites never ran"
	wait $guest && status=0 || status=$?
	if ! check_console "$RESULTS/console.log" || ((status && !failed)); then
		((++failed))
	fi
	show_totals
}

show_totals()
{
	echo "$passed passed, $failed failed, $skipped skipped"
	((!failed))
}
