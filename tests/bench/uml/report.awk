# SPDX-License-Identifier: GPL-2.0
#
# Reads the samples of bench_lists, and prints a table of the best of each figure, as CSV.

BEGIN { FS = OFS = "," }

function raise(key, value) {
	if (value > best[key])
		best[key] = value
}

NR > 1 {
	row = ($3 < 1024 ? $3 " KiB" : $3 / 1024 " MiB") OFS $2
	if (!((row, "memcpy") in best))
		rows[++count] = row
	raise(row SUBSEP $1, $4)
	raise(row SUBSEP "memcpy", $5)
}

function against_memcpy(row, cpus) {
	return sprintf("%d (%.2f)", best[row, cpus], best[row, cpus] / best[row, "memcpy"])
}

END {
	print "WRITE,Pages,memcpy (MiB/s),One CPU,Two CPUs"
	for (i = 1; i <= count; i++)
		print rows[i], best[rows[i], "memcpy"], against_memcpy(rows[i], 1),
		      against_memcpy(rows[i], 2)
}
