# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make test-bundle": the ways to get "rdma-loopback run", and what it does on a
# user's machine.

# on_users_machine ROOT-NAME WAY PATH SUITE [BWRAP-OPTION...]: that machine has no checkout,
# but PATH, from which tests/package/user.sh installs in that WAY.
on_users_machine()
{
	local root helpers path binds=("${@:5}")

	root=$(root "$1")
	helpers=$(kselftest)
	for path in CHANGELOG.md Documentation examples tests tools/rdma-loopback.1; do
		binds+=(--ro-bind "$TOP/$path" "/srv/${path##*/}")
	done
	bwrap --unshare-all --die-with-parent --uid 0 --gid 0 --cap-add ALL \
		--overlay-src "$root" --tmp-overlay / --proc /proc --dev /dev --chdir /srv \
		"${binds[@]}" --bind "$3" /srv/given --ro-bind "$helpers" /srv/kselftest \
		--clearenv --setenv PATH /usr/sbin:/usr/bin --setenv LC_ALL C.UTF-8 \
		--setenv KSELFTEST /srv/kselftest --setenv CASES "${CASES-}" \
		--setenv VERBOSE "$VERBOSE" tests/package/user.sh "$2" "tests/package/$4.sh" </dev/null
}

# Unless a check of this job has built it already.
bundle_once()
{
	[[ $BUILD/bundle/format -nt $OVERLAY ]] || bundle bundle
}

# sanitized SUITE [BWRAP-OPTION...]: the other checks use the bundle's own tool.
sanitized()
{
	local programs

	bundle_once
	programs=$(ROOT=$(root user) build_programs tools sanitized)
	mkdir "$JOB/$1"
	cp -r "$BUILD/bundle" "$programs/rdma-loopback-sanitized" "$JOB/$1"
	on_users_machine user sanitized "$JOB/$1" "$@"
}

# The user's machine has no MPI. The guest gets it with the files of the suites' root.
check_cluster()
{
	local root

	root=$(root debian13)
	inside "$root" mpicc -o "$JOB/mpi_ranks" tests/integration/mpi_ranks.c
	sanitized cluster --ro-bind "$root" /srv/debian --ro-bind "$JOB/mpi_ranks" /srv/mpi_ranks
}

check_example()
{
	bundle_once
	on_users_machine user bundle "$BUILD/bundle" example
}

check_clone()
{
	ROOT=$(root user)
	make_repository "$JOB/repository.git"
	inside "$ROOT" git clone -q "file://$JOB/repository.git" "$JOB/clone"
	env -u MAKEFLAGS make -C "$JOB/clone" bundle
	on_users_machine user clone "$JOB/clone" example
}

check_deb()
{
	bundle_once
	inside "$(root debian13)" --setenv RDMA_CORE "$(rdma_core_source trixie)" \
		scripts/deb.sh "$JOB/deb"
	dpkg-deb -x "$JOB"/deb/rdma-loopback-bundle_*.deb "$JOB/unpacked"
	diff -r "$BUILD/bundle" "$JOB/unpacked/usr/lib/rdma-loopback/bundle"
	on_users_machine user deb "$JOB/deb" example
}

check_rpm()
{
	bundle_once
	inside "$(root rpm)" --tmpfs /var/tmp scripts/rpm.sh "$JOB/rpm" --nodeps
	on_users_machine rpm rpm "$JOB/rpm" example
}

check_rpm_spec()
{
	suite_inside "$(root rpm)" --tmpfs /usr/src --tmpfs /var/tmp bash tests/package/rpm.sh
}

# buildah is podman's builder, and can do without a network namespace or cgroups.
check_container()
{
	local buildah=(buildah --root "$JOB/images" --runroot "$JOB/state" --storage-driver vfs)
	local root mirror container

	install_host_packages buildah
	root=$(root base)
	mirror=$(debian_mirror)
	container=$("${buildah[@]}" from scratch)
	"${buildah[@]}" add -q "$container" "$root" /
	"${buildah[@]}" commit -q --rm "$container" localhost/base
	"${buildah[@]}" build --isolation chroot --pull-never -f Containerfile \
		--build-arg BASE=localhost/base --build-arg MIRROR="$mirror" --output "$JOB/built" .
	"${buildah[@]}" rmi --all
	on_users_machine user bundle "$JOB/built" example
}

check_sources()
{
	suite_inside "$(root debian13)" bash tests/package/sources.sh
}

check_harness()
{
	suite_inside "$(root user)" bash tests/package/harness.sh
}

check_action()
{
	suite_inside "$(root user)" --cap-drop ALL bash tests/package/action.sh
}

# fetch_actionlint DIR: Debian does not have it.
fetch_actionlint()
{
	micromamba create -q -y -p "$1/prefix" --override-channels -c conda-forge --no-deps actionlint
	cp "$1/prefix/bin/actionlint" "$1"
	rm -r "$1/prefix"
}

# It checks an action where a workflow uses it, so this lays the example out as it says,
# beside our own workflows.
check_workflow()
{
	local project=$JOB/project tool

	if ! command -v micromamba >/dev/null; then
		printf '%s\n' 'TAP version 13' '1..0 # SKIP actionlint is fetched with micromamba'
		return
	fi
	tool=$(cached "$CACHE/actionlint" fetch_actionlint)
	mkdir -p "$project/.git"
	install -D -t "$project/.github/workflows" examples/workflow.yml .github/workflows/*
	install -t "$project" action.yml
	install -D -t "$project/rdma_loopback" action.yml
	inside "$(root builder)" --chdir "$project" "$tool/actionlint"
}

target_test_bundle()
{
	local name

	read_settings 6.12 2G 0
	begin_checks test-bundle
	new_job
	check run sanitized run
	check files sanitized files
	check nodes sanitized nodes
	check scale sanitized scale
	for name in cluster example sources harness action workflow clone deb rpm rpm_spec container; do
		check $name check_$name
	done
	run_checks
}
