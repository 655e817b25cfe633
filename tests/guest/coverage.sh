# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# "make coverage": which of the driver's lines the suites run.

# Leaves an annotated copy of each source file in $RESULTS/lines.
report_coverage()
{
	local source=$DEBUG/src/$IN_TREE counts

	[[ -d $RESULTS/counts ]] || die "The guest left no line counts."
	cp -r "$INSTALLED/notes/." "$RESULTS/counts"
	mapfile -t counts < <(find "$RESULTS/counts" -name '*.gcno' ! -path '*/counts/tests/*')
	mkdir "$RESULTS/lines"
	inside "$COMPILER" --ro-bind "$INSTALLED/source" "$source" env -C "$RESULTS/lines" \
		gcov --preserve-paths --relative-only --source-prefix "$source" "${counts[@]}" |
		awk -F "[':% ]+" '
			/^File / { file = $2 }
			/^Lines executed/ && file { print file, int($3 * $5 / 100 + 0.5), $5; file = "" }' |
		sort | awk '
			function row(name, run, all) {
				printf "%-28s %5d of %5d lines %6.1f%%\n", name, run, all, 100 * run / all
			}
			{ row($1, $2, $3); run += $2; all += $3 }
			END { row("total", run, all) }' | tee "$RESULTS/summary"
	say "The lines that never ran are marked ##### in $RESULTS/lines"
}

target_coverage()
{
	local status=0

	read_settings debug 6G 3600
	[[ $KERNEL == debug && -z $OUT_OF_TREE ]] ||
		die "Only the debug kernel's own driver counts lines: leave out KERNEL and OUT_OF_TREE."
	choose_suites
	prepare_all coverage
	prepare_suites
	judge_run boot "$(suites_command); /usr/local/lib/guest/gcov.sh" || status=$?
	report_coverage
	return $status
}
