#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# apt-source.sh STATE get|cache ARGUMENT...: apt-get or apt-cache, for source packages.
# Few machines give apt the sources of their archives, so the first call copies their
# entries into the new folder STATE, turned into those. The machine's apt is left alone.
set -euo pipefail

STATE=$(realpath -m -- "$1")
OPTIONS=(-c "$STATE/conf" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$STATE/parts"
	-o Dir::State::Lists="$STATE/lists" -o Dir::Cache="$STATE" -o APT::Sandbox::User="$(id -un)")

if [[ ! -d $STATE ]]; then
	mkdir -p "$STATE"/{parts,lists/partial}
	# These hooks would record that the machine's own lists are fresh.
	echo '#clear APT::Update;' >"$STATE/conf"
	LIST='' PARTS=''
	eval "$(apt-config shell LIST Dir::Etc::SourceList/f PARTS Dir::Etc::SourceParts/d)"
	for file in "$LIST" "$PARTS"*.{list,sources}; do
		[[ -f $file && -r $file ]] || continue
		sed -E '/^deb-src/d; s/^deb\b/deb-src/; s/^Types:.*/Types: deb-src/' "$file" \
			>>"$STATE/parts/${file##*/}"
	done
	# Other people's archives often have no sources.
	apt-get "${OPTIONS[@]}" -qq update &>/dev/null || true
fi
# A binary package of another source can have the name that is asked for.
exec "apt-$2" "${OPTIONS[@]}" --only-source "${@:3}"
