# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Running the manual's examples, which are its code blocks that have a :name:, and
# its recipes.

MANUAL=$(realpath "$LIB/../../../Documentation")

# block NAME: print the block, without its indentation.
block() {
	awk -v name="$1" '
		inside && /^[^ ]/ { exit }
		inside && NF { print substr($0, 4); found = 1 }
		$1 == ":name:" && $2 == name { inside = 1 }
		END { exit !found }
	' "$MANUAL"/*.rst || fail "the manual has no block named $1"
}

# recipe PAGE SECTION: print the section's literal blocks.
recipe() {
	awk -v wanted="$2" '
		/^=+$/ { section = previous }
		/^[^ ]/ { literal = /::$/ && !/^\.\. / }
		literal && section == wanted && sub(/^  /, "")
		{ previous = $0 }' "$MANUAL/$1.rst"
}

# example NAME: run the block.  Any of its commands that fails is a failure.
example() {
	local commands

	commands=$(block "$1") || return
	bash -e -o pipefail -c "$commands"
}

# spawn_example NAME: the same in the background, for a block of one command.
spawn_example() {
	local command

	command=$(block "$1")
	spawn bash -c "exec $command"
}

# Addresses, keys, folders and QP numbers differ between runs, and so does padding.
generalise() {
	sed -E 's/0x[0-9a-f]+/HEX/g
		s/\b(qp=|cq=|(QP|lqpn|pdn|mrn|pid|thread|message) )[0-9]+/\1N/g
		s/for [0-9.]+ (m?s[:,])/for N \1/
		s| at /[^ ]*/| at |
		s/[[:space:]]+/ /g; s/^ | $//g'
}

# expect_shown NAME FILE: the file has each line that the block shows as output.
expect_shown() {
	local shown line

	cat "$2"
	shown=$(block "$1" | generalise)
	generalise <"$2" >"$SCRATCH/generalised"
	while read -r line; do
		grep -qF -- "$line" "$SCRATCH/generalised" || fail "the output lacks '$line'"
	done <<<"$shown"
}

# check_at REGEX CHECK: copy a recipe from standard input, so that the check runs before
# the first line that matches.  The recipe goes on whatever it finds, and so takes its
# servers down.  expect_checked gives the verdict.
check_at() {
	WHERE=$1 CHECK=$2 awk '
		!done && $0 ~ ENVIRON["WHERE"] { print "run_check " ENVIRON["CHECK"]; done = 1 }
		{ print }'
}

# In the background, as bash would ignore failures on the left of "||".
run_check() {
	(
		set +x
		begin_scope
		"$@"
	) >&2 &
	wait $! || return 0
	touch "$SCRATCH/checked"
}

expect_checked() {
	[[ -e $SCRATCH/checked ]] || fail "the check within the recipe failed, or did not run"
}
