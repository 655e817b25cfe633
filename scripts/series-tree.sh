# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# How series.sh makes a patch. TREE is a scratch repository that holds just the kernel's
# files that the patches change. STAGE holds the driver as it is in a kernel tree at the
# end of the current series, and each patch copies some of its files into TREE.

DRIVER=drivers/infiniband/sw/loopback

# The Kconfig symbols of the optional parts that are still to come, separated by spaces.
ABSENT=

die()
{
	printf '%s\n' "$*" >&2
	exit 2
}

in_tree()
{
	git -C "$TREE" -c user.name="$NAME" -c user.email="$EMAIL" "$@"
}

# commit SUBJECT: the rest of the message is on standard input.
commit()
{
	in_tree add -A
	printf '%s\n\n%s\n' "$1" "$(cat)" | in_tree commit -q -F -
}

# insert_before FILE LINE TEXT
insert_before()
{
	local number

	number=$(grep -nxF -m 1 -- "$2" "$TREE/$1") ||
		die "The series is for Linux 7.3, and $1 in KSRC lacks that release's line '$2'."
	sed -i "$((${number%%:*} - 1))r /dev/stdin" "$TREE/$1" <<<"$3"
}

# borrow FILE...: start a repository with these files of the current folder.
borrow()
{
	mkdir -p "$TREE"
	cp --parents --no-preserve=mode -t "$TREE" "$@"
	in_tree init -q
	commit 'The base' </dev/null
	in_tree tag written
}

# write_series FOLDER: the commits since the last series.
write_series()
{
	in_tree format-patch --zero-commit --no-signature -o "$OUTPUT/$1" written
	in_tree tag -f written >/dev/null
}

# end_series NAME: the folders are numbered in the order in which they apply.
end_series()
{
	((++SERIES_COUNT))
	write_series "$(printf '%02d-%s' "$SERIES_COUNT" "$1")"
}

# apply NUMBERS [-v]: those of patches/ whose number matches this regex, or all the others.
apply()
{
	sources patches | grep "${@:2}" -E "/($1)-" | xargs cat | in_tree am -q >&2 ||
		die "The series is for Linux 7.3, and the patches to the core do not apply to KSRC."
}

# stage [SYMBOL]: that part is no longer absent. Files that TREE has already are brought up
# to date, which turns the part's stubs into hooks.
stage()
{
	local symbol undefined=(-ULB_OUT_OF_TREE)

	ABSENT=$(xargs -n 1 <<<"$ABSENT" | sed "/^${1-}\$/d" | xargs)
	for symbol in $ABSENT; do
		undefined+=("-UCONFIG_$symbol")
	done
	rm -rf "$STAGE"
	mkdir "$STAGE"
	driver_sources | tar -c -T - --transform 's|^driver/||' | tar -x -C "$STAGE" --no-same-owner
	find "$STAGE" -name '*.[ch]' -exec unifdef -B -m -x 2 "${undefined[@]}" {} +
	[[ ! -d $TREE/$DRIVER ]] || (cd "$TREE/$DRIVER" && find . -name '*.[ch]') | copy_staged
}

# The names of the files are on standard input.
copy_staged()
{
	mkdir -p "$TREE/$DRIVER"
	(cd "$STAGE" && xargs -r cp --parents -t "$TREE/$DRIVER")
}

# Prints those of the names on standard input that are in STAGE, and not yet in TREE.
still_to_come()
{
	local file

	sort -u | while read -r file; do
		[[ ! -f $STAGE/$file || -e $TREE/$DRIVER/$file ]] || echo "$file"
	done
}

# staged PREFIX...: print the staged files whose names begin in one of these ways.
staged()
{
	local prefix

	for prefix; do
		find "$STAGE" -type f -path "$STAGE/$prefix*" ! -name Kbuild ! -name Kconfig \
			! -path "$STAGE/uapi/*" -printf '%P\n'
	done
}

# A header comes with the first file that includes it.
add_headers()
{
	local headers

	headers=$(grep -rhoP '^#include "\K[^"]+' "$TREE/$DRIVER" | still_to_come)
	[[ $headers ]] || return 0
	copy_staged <<<"$headers"
	add_headers
}

# write_kconfig [SYMBOL]: that symbol has no prompt or default, so nobody can switch it on.
write_kconfig()
{
	awk -v absent=" $ABSENT " -v hidden="${1-}" '
		$1 == "config" { symbol = $2 }
		index(absent, " " symbol " ") && symbol { next }
		symbol == hidden && /^\t(bool|tristate) / { $0 = "\t" $1 }
		symbol == hidden && /^\tdefault / { next }
		!NF { gap = "\n"; next }
		{ print gap $0; gap = "" }
	' Kconfig >"$TREE/$DRIVER/Kconfig"
}

# Kbuild, with only the objects whose source TREE has.
write_makefile()
{
	sed -z 's/\\\n\t*//g; s|driver/||g' Kbuild | sed '/^# Out of tree/,/^$/d' |
		awk -v absent=" $ABSENT " -v folder="$TREE/$DRIVER" '
		function exists(object,  source, found) {
			source = folder "/" substr(object, 1, length(object) - 1) "c"
			found = (getline line <source) > 0
			close(source)
			return found
		}
		!/^rdma_loopback-/ { print; next }
		match($1, /RDMA_LOOPBACK_[A-Z_]+/) &&
			index(absent, " " substr($1, RSTART, RLENGTH) " ") { next }
		{
			text = ""
			for (i = 3; i <= NF; i++) {
				if (!exists($i))
					continue
				if (!text)
					width = length(text = $1 " " $2)
				if (width + length($i) > 77) {
					text = text " \\\n\t" $i
					width = 8 + length($i)
				} else {
					text = text " " $i
					width += 1 + length($i)
				}
			}
			if (text)
				print text
		}' | sed -z 's/ifdef \w*\nendif\n//g; s/\n\n\n*/\n\n/g; s/\n*$/\n/' \
		>"$TREE/$DRIVER/Makefile"
}

# add_code SUBJECT PREFIX...: commit the staged files that begin so, with their headers and
# their lines of the Makefile. UNFINISHED may name a symbol whose code would not link yet.
add_code()
{
	staged "${@:2}" | still_to_come | copy_staged
	add_headers
	write_kconfig "${UNFINISHED-}"
	write_makefile
	commit "RDMA/loopback: $1"
}

# add_folder FROM TO
add_folder()
{
	mkdir -p "$TREE/$2"
	(cd "$1" && sources . | xargs cp --parents -t "$TREE/$2")
}

# batches LINES FILE...: print the files in groups of at most so many lines, one group a line.
batches()
{
	wc -l "${@:2}" | awk -v limit="$1" '
		$2 == "total" { next }
		sum && sum + $1 > limit { print ""; sum = 0 }
		{ printf "%s ", $2; sum += $1 }
		END { print "" }'
}
