# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# Chooses the suites of a run, and makes the guest's command that runs them.

UNDER_CHECK='rdma-loopback check --allow-unchecked --'

# The suites that cannot run without these optional parts of the driver. In the other suites,
# a case that needs a part skips.
declare -A PARTS_NEEDED=(
	[capture]=capture [check]=strict [configfs]='fault strict' [debugging]='capture strict'
	[device_settings]=fault [fault]=fault [fault_injection]=fault [innocent]='paging strict'
	[infiniband]='fault infiniband' [infiniband_programs]='capture infiniband profile'
	[mistake]=strict [paging]=paging [path]='fault strict' [podman]=strict [providers]=strict
	[profiles]='paging profile xrc'
	[report]='fault strict' [segments]='fault strict' [split]='paging split' [stall]=paging
	[stress]='fault paging xrc' [strict_stress]=strict [timing]=strict [check_runs]=strict
	[check_library]='paging strict xrc' [xrc]='strict xrc')

# can_run SUITE
can_run()
{
	local part

	for part in ${PARTS_NEEDED[$1]-}; do
		[[ $PARTS == all || " $PARTS " == *" $part "* ]] || return 1
	done
}

# named_tests VARIABLE NAME...: print the variable's words, each of which is a NAME.
named_tests()
{
	local name names

	read -ra names < <(tr ',\nA-Z' '  a-z' <<<"${!1-}" && echo)
	for name in "${names[@]}"; do
		[[ " ${*:2} " == *" $name "* ]] || die "$1 names '$name', which is not one of: ${*:2}."
	done
	echo "${names[*]}"
}

# select_tests NAME=PROGRAM...: set SUITES to those that TESTS names, or else to all,
# less those that EXCEPT names.
select_tests()
{
	local entry name wanted unwanted

	SUITES=()
	wanted=$(named_tests TESTS all "${@%%=*}")
	[[ " $wanted " != *' all '* ]] || wanted=
	unwanted=$(named_tests EXCEPT "${@%%=*}")
	for name in ${wanted:-${@%%=*}}; do
		for entry; do
			[[ $entry != "$name="* || " $unwanted " == *" $name "* ]] || SUITES+=("$entry")
		done
	done
	((${#SUITES[@]})) || die "EXCEPT leaves nothing to run."
}

# Prints NAME=PROGRAM for each.
selftests()
{
	basename -s _test.c tests/selftests/*_test.c | sed 's/.*/&=&_test/'
}

choose_suites()
{
	local file name i all=()

	[[ $KERNEL != debug ]] || all+=(kunit=/usr/local/lib/guest/kunit.sh)
	mapfile -t -O ${#all[@]} all < <(selftests)
	for file in tests/integration/*.sh; do
		name=$(basename "$file" .sh)
		[[ $name == lib ]] || all+=("$name=bash $file")
	done
	select_tests "${all[@]}"
	for i in "${!SUITES[@]}"; do
		can_run "${SUITES[i]%%=*}" || unset 'SUITES[i]'
	done
	((${#SUITES[@]})) || die "Those suites need parts of the driver that PARTS leaves out."
}

# The last step before a guest boots to run SUITES.
prepare_suites()
{
	[[ " ${SUITES[*]}" != *' valkey='* ]] || add_valkey
	pass VERBOSE CASES CHECK
	prepare_boot
}

# suites_command [ROOT]: ROOT is where the guest sees the overlay.
# shellcheck disable=SC2120 # arm64.sh passes it
suites_command()
{
	printf '%q ' "${1-}/usr/local/lib/guest/suites.sh" "$RESULTS" "$SUITE_TIMEOUT" \
		"${SUITES[@]/=/=${CHECK:+$UNDER_CHECK }}"
}
