# SPDX-License-Identifier: GPL-2.0
#
# Reads samples.csv.  Writes medians.csv for programs, and performance.csv and
# performance-ratios.csv for people, and shows those two.

BEGIN {
	FS = ","
	KIB = 1024; MIB = 1024 * KIB; GIB = 1024 * MIB
	split("loopback rxe siw tcp memcpy provider", peers, " ")
}

NR > 1 {
	sample[$2, $3, $4][$1] = $5 + 0
	sizes[$2][$3]
}

# Three significant digits, never with an exponent.
function figure(x) {
	return sprintf("%.*f", x >= 99.95 || x == 0 ? 0 : x >= 9.995 ? 1 : x >= 0.9995 ? 2 : 3, x)
}

function size_name(bytes) {
	bytes += 0
	return bytes >= GIB ? bytes / GIB " GiB" : bytes >= MIB ? bytes / MIB " MiB" : \
	       bytes >= KIB ? bytes / KIB " KiB" : bytes " B"
}

# Sets MEDIAN, LOWEST and HIGHEST.
function summarise(values,    sorted, n) {
	n = asort(values, sorted)
	MEDIAN = (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
	LOWEST = sorted[1]
	HIGHEST = sorted[n]
}

function spread(scale) {
	return figure(MEDIAN * scale) " (" figure(LOWEST * scale) "-" figure(HIGHEST * scale) ")"
}

# A row for each size of a measure.  With "rate", MiB/s become 1000 messages/s.
function rows(measure, label, rate,    order, n, i, p, key, line, scale) {
	if (!(measure in sizes))
		return
	n = asorti(sizes[measure], order, "@ind_num_asc")
	for (i = 1; i <= (rate ? 1 : n); i++) {
		scale = rate ? MIB / order[i] / 1000 : 1
		line = "\"" sprintf(label, size_name(order[i])) "\""
		for (p = 1; p in peers; p++) {
			key = measure SUBSEP order[i] SUBSEP peers[p]
			line = line ","
			if (key in sample) {
				summarise(sample[key])
				line = line spread(scale)
			}
		}
		print line > FIGURES
	}
}

# How many times better the driver is than the best of the rivals, which ran the
# measure "base".  Each round gives one ratio, so drift between rounds cancels.
function ratio(label, measure, bytes, base, rivals, who,
	       ours, names, round, i, key, gain, gains) {
	ours = measure SUBSEP bytes SUBSEP (who ? who : "loopback")
	if (!(ours in sample))
		return
	split(rivals, names, " ")
	for (round in sample[ours]) {
		for (i in names) {
			key = base SUBSEP bytes SUBSEP names[i]
			if (!(key in sample) || !(round in sample[key]))
				continue
			gain = sample[ours][round] / sample[key][round]
			if (measure ~ /latency$/)
				gain = 1 / gain
			if (!(round in gains) || gain < gains[round])
				gains[round] = gain
		}
	}
	if (!length(gains))
		return
	summarise(gains)
	print "\"" label "\"," spread(1) > RATIOS
}

function both_ratios(label, measure, bytes, rivals) {
	ratio(label, measure, bytes, measure, rivals)
	ratio("With our provider: " label, measure, bytes, measure, rivals, "provider")
}

function storage_ratios(measure, name, rival, rival_name) {
	ratio(name " 1 MiB sequential, against " rival_name, measure, MIB, measure, rival)
	ratio(name " 4 KiB random, against " rival_name, measure, 4 * KIB, measure, rival)
}

function write_medians(    key, field) {
	print "measure,bytes,peer,median,lowest,highest" > "medians.csv"
	PROCINFO["sorted_in"] = "@ind_str_asc"
	for (key in sample) {
		split(key, field, SUBSEP)
		summarise(sample[key])
		printf "%s,%s,%s,%f,%f,%f\n", field[1], field[2], field[3],
		       MEDIAN, LOWEST, HIGHEST > "medians.csv"
	}
}

function write_figures(    measure) {
	print "Measure,rdma_loopback,rxe,siw,TCP,Limit,Our provider" > FIGURES
	rows("write", "WRITE %s (MiB/s)")
	rows("read", "READ %s (MiB/s)")
	rows("paging", "WRITE %s, on demand (MiB/s)")
	rows("split", "WRITE %s, other CPUs idle (MiB/s)")
	rows("busy_cpus", "WRITE %s, other CPUs busy (MiB/s)")
	rows("one_cpu", "WRITE %s, other CPUs offline (MiB/s)")
	rows("send", "SEND %s (MiB/s)")
	if ("write" in sizes && 64 in sizes["write"])
		rows("write", "WRITE %s (1000/s)", 1)
	rows("pairs", "WRITE %s, two pairs (1000/s)", 1)
	rows("crowd", "WRITE %s, in a crowd (1000/s)", 1)
	rows("debug", "WRITE %s, optional parts idle (1000/s)", 1)
	rows("core", "WRITE %s, the core alone (1000/s)", 1)
	rows("latency", "SEND latency %s (us)")
	rows("event_latency", "SEND latency %s, with events; limit: eventfd (us)")
	rows("qp", "QPs made and destroyed (1/s)")
	rows("cq", "CQs made and destroyed (1/s)")
	rows("connect", "Connections made and ended (1/s)")
	rows("ucx_rate", "UCX %s; limit: shared memory (1/s)")
	rows("ucx_bandwidth", "UCX %s; limit: shared memory (MiB/s)")
	rows("ucx_latency", "UCX latency %s; limit: shared memory (us)")
	rows("nfs", "NFS %s (MiB/s)")
	rows("nvme", "NVMe-oF %s (MiB/s)")
	rows("9p", "9p %s (MiB/s)")
	rows("9p_unix", "9p %s, straight to the server's socket (MiB/s)")
	rows("small_mr_time", "Registering %s (ms)")
	rows("huge_mr_time", "Registering %s of huge pages (ms)")
	rows("small_mr_memory", "MR of %s (bytes a page)")
	rows("huge_mr_memory", "MR of %s of huge pages (bytes a page)")
	rows("qp_memory", "QP without its rings (bytes)")
	rows("ring_memory", "A ring beyond its pages (bytes)")
	rows("idle", "CPU use when idle (%%)")
	rows("idle_crowd", "CPU use with an idle crowd (%%)")
	for (measure in sizes)
		if (measure ~ /^strict /)
			rows(measure, "Strict mode: " substr(measure, 8) " (times as long)")
		else if (measure ~ /^shape /)
			rows(measure, "Shape " substr(measure, 7) ", %s (1000/s)")
}

function write_ratios() {
	print "Comparison,Times as fast" > RATIOS
	ratio("WRITE 1 MiB, against memcpy", "write", MIB, "write", "memcpy")
	ratio("WRITE 1 MiB, against the better of rxe and siw", "write", MIB, "write", "rxe siw")
	both_ratios("WRITE 64 B, against the better of rxe and siw", "write", 64, "rxe siw")
	both_ratios("SEND latency 64 B, against the better of rxe and siw", "latency", 64, "rxe siw")
	both_ratios("Latency with events, against eventfd", "event_latency", 64, "memcpy")
	both_ratios("Making a QP, against the better of rxe and siw", "qp", "", "rxe siw")
	both_ratios("Making a CQ, against the better of rxe and siw", "cq", "", "rxe siw")
	both_ratios("Connecting, against the better of rxe and siw", "connect", "", "rxe siw")
	both_ratios("UCX 64 B, against shared memory", "ucx_rate", 64, "memcpy")
	both_ratios("UCX latency 64 B, against shared memory", "ucx_latency", 64, "memcpy")
	both_ratios("UCX 1 MiB, against shared memory", "ucx_bandwidth", MIB, "memcpy")
	both_ratios("UCX 1 MiB, against TCP", "ucx_bandwidth", MIB, "tcp")
	ratio("READ 1 MiB, against WRITE", "read", MIB, "write", "loopback")
	ratio("SEND 1 MiB, against WRITE", "send", MIB, "write", "loopback")
	ratio("On demand, against pinned", "paging", MIB, "write", "loopback")
	ratio("WRITE 16 MiB, other CPUs idle, against offline",
	      "split", 16 * MIB, "one_cpu", "loopback")
	ratio("WRITE 16 MiB, other CPUs busy, against offline",
	      "busy_cpus", 16 * MIB, "one_cpu", "loopback")
	ratio("Two pairs on two CPUs, against one", "pairs", 64, "write", "loopback")
	ratio("In a crowd, against alone", "crowd", 64, "write", "loopback")
	ratio("Optional parts idle, against the core alone", "debug", 64, "core", "loopback")
	storage_ratios("nfs", "NFS", "rxe", "rxe")
	storage_ratios("nvme", "NVMe-oF", "rxe", "rxe")
	storage_ratios("nfs", "NFS", "tcp", "TCP")
	storage_ratios("nvme", "NVMe-oF", "tcp", "TCP")
	storage_ratios("9p", "9p", "tcp", "TCP")
	ratio("9p 1 MiB sequential with no relay, against TCP", "9p_unix", MIB, "9p", "tcp")
	ratio("9p 4 KiB random with no relay, against TCP", "9p_unix", 4096, "9p", "tcp")
}

function show(file,    line, cell, n, i, out) {
	close(file)
	print ""
	fflush()
	out = "column -t -s '|'"
	while ((getline line < file) > 0) {
		n = patsplit(line, cell, "([^,]*)|(\"[^\"]*\")")
		for (i = 1; i <= n; i++)
			printf "%s%s", gensub(/"/, "", "g", cell[i]), i < n ? "|" : "\n" | out
	}
	close(out)
}

END {
	FIGURES = "performance.csv"
	RATIOS = "performance-ratios.csv"
	write_medians()
	write_figures()
	write_ratios()
	show(FIGURES)
	show(RATIOS)
}
