# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Compares a suite's skips with expected-skips, which describes its own format.

EXPECTED_SKIPS=$GUEST/expected-skips

# Sets SET_UP to what the guest really has, as some settings do nothing on some kernels.
read_set_up()
{
	SET_UP=([KERNEL]=$KERNEL [CORE]=$CORE [PROVIDER]=$PROVIDER [OUT_OF_TREE]=0
		[CHECK]=${CHECK:-0} [MEMORY]=$MEMORY [CPUS]=$CPUS [PARTS]=${PARTS// /+})
	case $KERNEL in
	debug) SET_UP[CORE]=patched SET_UP[OUT_OF_TREE]=${OUT_OF_TREE:-0} ;;
	6.1 | 6.12 | 6.12-rt | arm64) ;;
	*) SET_UP[KERNEL]=backports ;;
	esac
}

# Prints the conditions that describe this run.
describe_set_up()
{
	local name

	printf %s "KERNEL=${SET_UP[KERNEL]} CORE=${SET_UP[CORE]} PROVIDER=${SET_UP[PROVIDER]}"
	for name in OUT_OF_TREE CHECK; do
		[[ ${SET_UP[$name]} == 0 ]] || printf ' %s' "$name=${SET_UP[$name]}"
	done
	[[ $PARTS == all ]] || printf ' %s' "PARTS=${SET_UP[PARTS]}"
}

# set_up_is CONDITIONS: the status is 1 if one is false, and 2 if one is malformed.
set_up_is()
{
	local conditions condition found status=0

	[[ $1 != any ]] || return 0
	read -ra conditions <<<"$1"
	for condition in "${conditions[@]}"; do
		[[ $condition =~ ^([A-Z_]+)(!?=)(.+)$ && ${SET_UP[${BASH_REMATCH[1]}]-} ]] || return 2
		[[ ,${BASH_REMATCH[3]}, == *,"${SET_UP[${BASH_REMATCH[1]}]}",* ]] && found='=' || found='!='
		[[ $found == "${BASH_REMATCH[2]}" ]] || status=1
	done
	return $status
}

# skips_in LOG: print "CASE (REASON)" for each. Scripts have put the reason there already,
# and KUnit indents its cases.
skips_in()
{
	sed -nE 's/^1\.\.0 .*# SKIP *(.*)/all cases (\1)/p
		s/^ *ok [0-9]+ (.*) # SKIP *$/\1/p
		s/^ *ok [0-9]+ (.*) ?# SKIP *(.*)/\1(\2)/p' "$1"
}

# is_listed SKIP PATTERN...: only * is special in a pattern.
is_listed()
{
	local pattern

	for pattern in "${@:2}"; do
		printf -v pattern %q "$pattern"
		# shellcheck disable=SC2053 # it is a pattern
		[[ $1 != ${pattern//'\*'/*} ]] || return 0
	done
	return 1
}

# unexpected_skips SUITE LOG: print what the list lacks, or what is wrong with it.
unexpected_skips()
{
	local -A SET_UP
	local form='^([^|]*[^| ]) +\| ([^| ]+) +\| (.+)$' list=${EXPECTED_SKIPS#"$TOP"/}
	local line number=0 status suite pattern expected=() missing=()

	read_set_up
	while read -r line; do
		((++number))
		[[ $line == [!#]* ]] || continue
		status=2
		if [[ $line =~ $form ]]; then
			suite=${BASH_REMATCH[2]} pattern=${BASH_REMATCH[3]} status=0
			set_up_is "${BASH_REMATCH[1]}" || status=$?
		fi
		((status != 2)) || echo "Line $number of $list is malformed."
		((status)) || [[ $suite != "$1" ]] || expected+=("$pattern")
	done <"$EXPECTED_SKIPS"

	while read -r line; do
		is_listed "$line" "${expected[@]}" || missing+=("$(describe_set_up) | $1 | $line")
	done < <(skips_in "$2")
	((!${#missing[@]})) ||
		printf '%s\n' "If the suite is right to skip here, add this to $list:" "${missing[@]}"
}
