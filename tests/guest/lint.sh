# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make lint". The tools come from the roots, so every host gets the same verdict.

# checkout_files FIND-TEST...
checkout_files()
{
	find . \( -name .git -o -path ./build \) -prune -o -type f \( "$@" \) -printf '%P\n' | sort
}

# checkpatch [OPTION...]: check the files named on standard input.
checkpatch()
{
	local source

	source=$(linux_source)
	# Seeing our repository, it would take the kernel's source for one too.
	inside "$(root builder)" --setenv GIT_DIR /nonexistent \
		xargs -n 4 -P "$(nproc)" "$source/scripts/checkpatch.pl" \
		--root="$source" --strict --terse --show-types --no-summary "$@"
}

lint_c()
{
	checkout_files -name '*.[ch]' ! -name '*.mod.c' ! -path './provider/*' \
		! -path './tools/preload/*' | checkpatch --file
	# libibverbs and the C library choose a provider's types and the sign of its errors.
	sources {provider,tools/preload}/*.[ch] |
		checkpatch --file --ignore CAMELCASE,PREFER_KERNEL_TYPES,USE_NEGATIVE_ERRNO
}

lint_shell()
{
	checkout_files -name '*.sh' -o -name '*.bash' -o -name '*.p*rm' -o -name '*.postinst' \
		-o -path ./.ci/run |
		inside "$(root builder)" xargs shellcheck -f gcc
}

lint_man_page()
{
	inside "$(root builder)" mandoc -T lint -W warning tools/*.1
}

lint_manual()
{
	inside "$(root builder)" sphinx-build -q -W -E --keep-going Documentation "$BUILD/manual"
}

# lint_driver KERNEL
lint_driver()
{
	KERNEL=$1
	choose_kernel
	no_warnings build_driver all W=1 KBUILD_CHECKSRC=2 "CHECK=$SPARSE"
}

target_lint()
{
	local kernel

	read_settings 6.12 6G 0
	begin_checks lint
	check checkpatch lint_c
	check shellcheck lint_shell
	check mandoc lint_man_page
	check sphinx lint_manual
	for kernel in 6.1 6.12 backports; do
		check "sparse-$kernel" lint_driver $kernel
	done
	run_checks
}
