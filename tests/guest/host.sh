# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What every script on the host's side shares: where things are kept, messages,
# and steps whose results are cached.

set -euo pipefail
shopt -s inherit_errexit extglob
export LC_ALL=C.UTF-8
PATH=$PATH:/usr/sbin:/sbin

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
GUEST=$TOP/tests/guest
# CACHE is shared by all of a user's checkouts, BUILD belongs to this one.
CACHE=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/rdma_loopback")
BUILD=$TOP/build
mkdir -p "$CACHE" "$BUILD"

say()
{
	printf '==> %s\n' "$*" >&2
}

die()
{
	printf '%s\n' "$*" >&2
	exit 2
}

# digest: a short name for the contents of standard input.
digest()
{
	sha256sum | cut -c 1-12
}

# locked NAME COMMAND...: run COMMAND while no one else holds the lock NAME.
locked()
{
	(
		flock --nonblock 9 || {
			say "Waiting for another run to finish with ${1##*/}"
			flock 9
		}
		"${@:2}"
	) 9>"$1.lock"
}

fill()
{
	[[ ! -e $1 ]] || return 0
	rm -rf "$1.new"
	mkdir "$1.new"
	("$2" "$1.new" "${@:3}") >&2
	mv "$1.new" "$1"
}

# cached DIR FUNCTION ARGUMENT...: print DIR, after "FUNCTION FOLDER ARGUMENT..."
# has filled it if it was not there. DIR appears whole or not at all and never
# changes afterwards, so reading it takes no lock.
cached()
{
	[[ -e $1 ]] || locked "$1" fill "$@"
	echo "$1"
}

# current STEM FUNCTION ARGUMENT...: the same for a result of what is on standard input,
# kept beside STEM. Those of other inputs go once no run that has asked for them can
# still be starting.
current()
{
	local dir

	dir=$1-$(digest)
	touch -c "$dir"
	find "${1%/*}" -maxdepth 1 -name "${1##*/}-*" ! -name "${dir##*/}*" -mmin +60 -exec rm -r {} +
	cached "$dir" "${@:2}" </dev/null
}

# logged LOG COMMAND...: keep COMMAND's output in LOG, show that it is alive,
# and show the end of the log if it fails.
logged()
{
	local log=$1 ticker status=0

	(
		while sleep 30 3>&-; do
			printf '    %.100s\n' "$(tail -n 1 "$log")" >&3
		done
	) 3>&2 >/dev/null 2>&1 9>&- &
	ticker=$!
	"${@:2}" >"$log" 2>&1 || status=$?
	kill "$ticker"
	if ((status)); then
		tail -n 40 "$log" >&2
		die "That step failed; its whole output is in $log."
	fi
}

# shellcheck source=tests/guest/archive.sh
. "$GUEST/archive.sh"
# shellcheck source=tests/guest/root.sh
. "$GUEST/root.sh"
