// SPDX-License-Identifier: GPL-2.0
/*
 * Applies a check's rules. A process does so to know whether it fails. Each check does so
 * again, as an outer one has rules of its own.
 */
#include <stdlib.h>
#include <string.h>

#include "finding.h"

/*
 * Whether @text is what the pattern before @end names, in which '*' stands for anything. It may
 * go on with a version, a compiler's suffix or parameters, as in libucp.so.0 and send(int).
 */
static bool matches(const char *pattern, const char *end, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (pattern != end || !strchr(".(", *text)) {
		if (pattern != end && *pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (pattern != end && *pattern == *text) {
			pattern++;
			text++;
		} else if (after_star && *retry) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return true;
}

/* A path may be given from any of its folders on. */
static bool matches_path(const char *pattern, const char *end, const char *path)
{
	while (!matches(pattern, end, path)) {
		path = strchr(path, '/');
		if (!path++)
			return false;
	}
	return true;
}

static bool passes_through(const struct finding *finding, const char *pattern, const char *end)
{
	for (int i = 0; i < NR_STACKS; i++)
		for (size_t j = 0; j < finding->stacks[i].count; j++) {
			const struct frame *frame = &finding->stacks[i].frames[j];

			if (matches(pattern, end, frame->function) ||
			    matches_path(pattern, end, frame->object) ||
			    matches_path(pattern, end, frame->file))
				return true;
		}
	return false;
}

/* Whether a line of @variable covers @finding. Each is "NAME", or "NAME:PATTERN". */
static bool is_ruled(const char *variable, const struct finding *finding)
{
	for (const char *line = getenv(variable) ?: ""; *line; line += strspn(line, "\n")) {
		const char *colon = line + strcspn(line, ":\n");
		const char *end = colon + strcspn(colon, "\n");

		if (matches(line, colon, finding->entry.name.text) &&
		    (colon == end || passes_through(finding, colon + 1, end)))
			return true;
		line = end;
	}
	return false;
}

bool finding_stands(struct finding *finding)
{
	const struct kind_of_finding *kind = kind_named(finding->entry.name.text);

	if (finding->level == LEVEL_ERROR)
		return true;
	if (kind)
		finding->level = is_ruled(FAIL_VARIABLE, finding) ? LEVEL_FINDING : kind->level;
	return !is_ruled(SUPPRESS_VARIABLE, finding);
}
