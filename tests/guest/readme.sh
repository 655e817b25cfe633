# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make test-readme": the README's commands, each on a new Debian machine.

# Files there have their real owners, as sudo and apt need, so it takes root.
make_machine()
{
	local mirror

	mirror=$(debian_mirror)
	logged "$RESULTS/machine.log" as_root mmdebstrap --variant=minbase --include=sudo,git \
		--aptopt='Acquire::Retries 3' --aptopt='APT::Get::Assume-Yes true' \
		--dpkgopt=force-unsafe-io trixie "$JOB/machine" "deb $mirror trixie main"
}

# on_new_machine PART: the parts share a clone and a cache, as a user's commands would.
on_new_machine()
{
	as_root cp -a "$JOB/machine" "$JOB/$1"
	as_root unshare --mount --pid --ipc --uts --kill-child tests/package/newcomer.sh \
		"$JOB/$1" "$JOB/home" "$CACHE/newcomer" $((EUID ? EUID : 1000)) "$1" </dev/null
	as_root rm -rf --one-file-system "$JOB/$1"
}

target_test_readme()
{
	local part

	read_settings 6.12 2G 0
	begin_checks test-readme
	new_job
	trap 'as_root rm -rf --one-file-system "$JOB"' EXIT
	say "Making a new Debian machine"
	make_machine
	mkdir -p "$JOB/home" "$CACHE/newcomer"
	ROOT=$(root user)
	make_repository "$JOB/home/repository.git"
	for part in demo install test; do
		check $part on_new_machine $part
	done
	run_checks
}
