# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Cases, reported in KTAP.  CASES=regex picks cases by name.  A case's output is
# shown if it fails, or with VERBOSE=1.

: "${CASE_SECONDS:=300}"
ktap_count=0

# Not before the first case, as the demo and the benchmark do without kselftest.
ktap_begin() {
	# shellcheck source=/dev/null
	. "$KSELFTEST/kselftest/ktap_helpers.sh"
	ktap_print_header
}

# ktap_result pass|fail|skip NAME: the helpers would take a name's * for a pattern.
ktap_result() {
	local -

	set -f
	"ktap_test_$1" "$2"
}

# skip REASON: end the current case.
skip() {
	echo "$*" >"$ktap_log.skip"
	exit "$KSFT_SKIP"
}

# A stuck case may be stuck in its clean-up too, so show its output right away.
ktap_watchdog() {
	sleep "$CASE_SECONDS"
	sed 's/^/# /' "$ktap_log"
	echo "# still running after $CASE_SECONDS s"
	kill -TERM -- "-$1"
}

# run_case NAME COMMAND...: run the command in a subshell with its own scope.
run_case() {
	local name=$1 status=0 start=$SECONDS pid watchdog

	[[ $name =~ ${CASES:-.} ]] || return 0
	((ktap_count++)) || ktap_begin
	ktap_log=$SCRATCH/case$ktap_count

	# Job control gives each a process group, to be signalled as a whole.
	set -m
	(
		begin_scope
		"${@:2}"
	) </dev/null &>"$ktap_log" &
	pid=$!
	ktap_watchdog $pid &
	watchdog=$!
	set +m
	# A suite that is stopped lets its case clean up first.
	trap 'kill -TERM -- -$pid -$watchdog; wait $pid; exit 143' TERM INT
	wait $pid || status=$?
	trap 'exit 143' TERM INT
	kill -KILL -- -$watchdog 2>/dev/null || true
	stop $watchdog

	if ((status == KSFT_SKIP)) && [[ -e $ktap_log.skip ]]; then
		ktap_result skip "$name ($(<"$ktap_log.skip"))"
		return
	fi
	if ((status)) || [[ ${VERBOSE:-} ]]; then
		sed 's/^/# /' "$ktap_log"
		echo "# took $((SECONDS - start)) s"
	fi
	if ((status)); then
		ktap_result fail "$name"
	else
		ktap_result pass "$name"
	fi
}

# The last line of a suite.  The plan tells a finished suite from a dead one.
finish() {
	((ktap_count)) || ktap_begin
	ktap_set_plan $ktap_count
	ktap_finished
}
