// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report.h"

__thread struct lb_report_entry last_entry;

int node_open(void)
{
	int node = open("/dev/" LB_NODE, O_RDONLY);

	must(node >= 0);
	return node;
}

int report_open(void)
{
	int report = node_open();

	must(!ioctl(report, LB_IOCTL_CHECK));
	return report;
}

void report_suppress(int report, const char *name)
{
	struct lb_word word = {};

	snprintf(word.text, sizeof(word.text), "%s", name);
	must(!ioctl(report, LB_IOCTL_SUPPRESS, &word));
}

struct lb_report_totals report_totals(int report)
{
	struct lb_report_totals totals;

	must(!ioctl(report, LB_IOCTL_TOTALS, &totals));
	return totals;
}

static bool next_entry(int report, __u32 flags)
{
	ssize_t got;

	do {
		got = read(report, &last_entry, sizeof(last_entry));
		must(got >= 0);
	} while (got && (last_entry.flags & flags) != flags);
	return got;
}

static bool matches(int report, __u32 flags, const char *name, const char *pattern, va_list args)
{
	char text[256];

	vsnprintf(text, sizeof(text), pattern, args);
	if (!next_entry(report, flags))
		return complain("the report has no %s", name);
	return (!strcmp(last_entry.name.text, name) && !fnmatch(text, last_entry.text, 0)) ||
	       complain("got \"%s: %s\", expected \"%s: %s\"", last_entry.name.text,
			last_entry.text, name, text);
}

bool reported(int report, const char *name, const char *pattern, ...)
{
	va_list args;
	bool same;

	va_start(args, pattern);
	same = matches(report, 0, name, pattern, args);
	va_end(args);
	return same;
}

bool found(int report, const char *name, const char *pattern, ...)
{
	va_list args;
	bool same;

	va_start(args, pattern);
	same = matches(report, LB_ENTRY_IS_FINDING, name, pattern, args);
	va_end(args);
	return same;
}

bool report_ends(int report)
{
	return !next_entry(report, 0) ||
	       complain("unexpected \"%s: %s\"", last_entry.name.text, last_entry.text);
}

bool finds_nothing(int report)
{
	return !next_entry(report, LB_ENTRY_IS_FINDING) ||
	       complain("unexpected \"%s: %s\"", last_entry.name.text, last_entry.text);
}

bool qp_status(__u32 qpn, struct lb_qp_status *status)
{
	int node = node_open(), err;

	status->cursor = qpn - 1;
	err = ioctl(node, LB_IOCTL_NEXT_QP, status);
	must(!err || errno == ENOENT);
	close(node);
	return !err && status->qp_num == qpn;
}
