# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make bench KERNEL=uml": the driver in User-Mode Linux, a kernel that runs as an ordinary
# process, and so on the real CPU and its caches. It is built from the debug kernel's source.

UML=$CACHE/uml

compile_uml()
{
	local inputs

	inputs=$(cat "$GUEST"/uml.{config,patch} | digest)
	[[ ! -e $UML/built-$inputs ]] || return 0
	rm -f "$UML"/built-*
	apply_patches "$UML" "$GUEST/uml.patch"
	configure "$UML" obj ARCH=um <"$GUEST/uml.config"
	say "Building User-Mode Linux (the first time takes about 7 CPU-minutes)"
	logged "$UML/build.log" kmake "$UML" obj ARCH=um linux modules
	touch "$UML/built-$inputs"
}

add_uml_driver()
{
	local module

	# No other part changes how pinned pages are copied.
	module=$(build_driver "${PARTS/#all/split}" ARCH=um)
	cp "$module" "$OVERLAY/usr/local/lib/guest"
	cp "$UML/obj/linux" "$JOB"
}

# boot_uml CPUS: the sandbox has no network, and is the guest's root.
boot_uml()
{
	inside "$ROOT" --ro-bind "$OVERLAY/usr/local" /usr/local --dir /sys --dir /run \
		"$JOB/linux" mem="$MEMORY" ncpus="$1" seccomp=on con=null con0=null,fd:1 \
		rootfstype=hostfs rw init=/usr/local/lib/guest/uml.sh </dev/null
}

report_uml()
{
	{
		echo "User-Mode Linux $RELEASE on the real CPU, the best of $ROUNDS rounds"
		lscpu | sed -n 's/^Model name: *//p'
	} | tee "$RESULTS/performance.txt"
	echo
	awk -f tests/bench/uml/report.awk "$RESULTS/samples.csv" | tee "$RESULTS/performance.csv" |
		inside "$ROOT" column -t -s ,
}

bench_uml()
{
	local round cpus

	read_settings uml 512M 0
	[[ $PARTS != *paging* ]] || die "User-Mode Linux is built without what paging needs."
	setting ROUNDS 5 '[1-9][0-9]*' 'a positive number'
	install_host_packages
	mkdir -p "$UML" "$BUILD/uml"
	COMPILER=$(root builder) ROOT=$(root debian13) KDIR=$UML/obj
	locked "$UML" compile_uml
	RELEASE=$(<"$KDIR/include/config/kernel.release")
	begin_job bench
	locked "$UML" add_uml_driver
	add_programs tests/bench/uml
	choose_provider
	pass RESULTS
	echo 'cpus,pages,KiB,WRITE (MiB/s),memcpy (MiB/s)' >"$RESULTS/samples.csv"
	say "Booting User-Mode Linux $RELEASE, twice for each round"
	for ((round = 1; round <= ROUNDS; round++)); do
		for cpus in 1 2; do
			logged "$RESULTS/console.log" boot_uml $cpus
		done
	done
	report_uml
}
