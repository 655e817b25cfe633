// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "faults.h"
#include "notes.h"
#include "settings.h"
#include "words.h"

static struct words rules;

void faults_add(const char *rule)
{
	words_add(&rules, "%s", rule);
}

static const char *folder_of(size_t index)
{
	static char folder[48];

	snprintf(folder, sizeof(folder), "rules/fault%zu", index + 1);
	return folder;
}

static bool enable(const char *folder, const char *rule)
{
	char *rest = strdupa(rule), *value;

	/* The user's own "enable=0" is honoured. No traffic flows yet. */
	if (!setting_write(folder, "enable", "1")) {
		say("--fault needs the driver, which this guest has not loaded");
		return false;
	}
	while ((value = strsep(&rest, ","))) {
		char *file = strsep(&value, "=");

		if (setting_write(folder, file, "%s", value))
			continue;
		if (errno == EINVAL || errno == ERANGE)
			say("--fault: %s cannot be '%s'", file, value);
		else
			say("--fault: a rule has no setting '%s': see man rdma-loopback", file);
		notes_explain_rule();
		return false;
	}
	return true;
}

bool faults_enable(void)
{
	for (size_t i = 0; i < rules.count; i++)
		if (!enable(folder_of(i), rules.items[i]))
			return false;
	return true;
}

void faults_tell_unused(void)
{
	for (size_t i = 0; i < rules.count; i++)
		if (!setting_read(folder_of(i), "hits"))
			say("the fault '%s' never happened (matches: %lld)", rules.items[i],
			    setting_read(folder_of(i), "matches"));
}
