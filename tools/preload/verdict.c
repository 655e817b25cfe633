// SPDX-License-Identifier: GPL-2.0
/*
 * Applies a check's rules. A process does so to know whether it fails. Each check does so
 * again, as an outer one has rules of its own.
 */
#include <stdlib.h>
#include <string.h>

#include "finding.h"

static bool has_line(const char *variable, const char *wanted)
{
	for (const char *line = getenv(variable) ?: ""; *line; line += strspn(line, "\n")) {
		size_t length = strcspn(line, "\n");

		if (length == strlen(wanted) && !strncmp(line, wanted, length))
			return true;
		line += length;
	}
	return false;
}

static bool is_suppressed(const struct finding *finding)
{
	return has_line(SUPPRESS_VARIABLE, finding->entry.name.text);
}

bool finding_stands(struct finding *finding)
{
	const struct kind_of_finding *kind = kind_named(finding->entry.name.text);

	if (finding->level == LEVEL_ERROR)
		return true;
	if (kind)
		finding->level = has_line(FAIL_VARIABLE, kind->name) ? LEVEL_FINDING : kind->level;
	return !is_suppressed(finding);
}
