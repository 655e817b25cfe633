// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../guest/channel.h"
#include "devinfo.h"
#include "machine.h"
#include "profile.h"

const char * const profile_names[] = {
	"connectx", "connectx-ib", "e810", "bnxt", "portable", NULL
};

static long long value_of(enum figure figure, enum adapter adapter)
{
	const struct figure_row *row = &figure_rows[figure];

	return row->of[adapter].source ? row->of[adapter].value : UNSET;
}

/* What all of the adapters allow. */
static long long portable_value(enum figure figure)
{
	enum figure_kind kind = figure_rows[figure].kind;
	long long least = UNSET;

	for (enum adapter adapter = 0; adapter < ADAPTERS && kind != QUIRK; adapter++) {
		long long value = value_of(figure, adapter);

		if (value == UNSET)
			continue;
		if (kind == MASK)
			least &= value;
		else if (least == UNSET || value < least)
			least = value;
	}
	return least;
}

/* What the adapters have in common, as any other is likely to have it too. */
static long long common_value(enum figure figure)
{
	for (enum adapter adapter = 1; adapter < ADAPTERS; adapter++)
		if (value_of(figure, adapter) != value_of(figure, 0))
			return UNSET;
	return value_of(figure, 0);
}

bool profile_find(struct profile *profile, const char *name)
{
	const char * const *known = profile_names;
	enum adapter adapter = 0;

	while (*known && strcasecmp(*known, name))
		known++;
	if (!*known)
		return false;
	while (adapter < ADAPTERS &&
	       strncmp(*known, adapter_names[adapter], strlen(adapter_names[adapter])))
		adapter++;

	snprintf(profile->name, sizeof(profile->name), "%s", *known);
	for (enum figure figure = 0; figure < FIGURES; figure++)
		profile->values[figure] = adapter < ADAPTERS ? value_of(figure, adapter) :
							       portable_value(figure);
	profile->values[INFINIBAND] = !!strstr(*known, "-ib");
	return true;
}

bool profile_of_maker(struct profile *profile, const char *device, long long vendor,
		      long long part)
{
	/* Resellers put their own IDs on cards. Mellanox's parts before Connect-IB are mlx4's. */
	static const struct {
		const char *prefix;
		long long vendor, first_part, last_part;
	} makers[ADAPTERS] = {
		[CONNECTX] = { "mlx5_", 0x02c9, 4113, 0xffff },
		[E810] = { "irdma", 0x8086, 0x1591, 0x159b },
		[BNXT] = { "bnxt_re", 0x14e4, 0, 0xffff },
	};

	for (enum adapter i = 0; i < ADAPTERS; i++)
		if (!strncmp(device, makers[i].prefix, strlen(makers[i].prefix)) ||
		    (vendor == makers[i].vendor && part >= makers[i].first_part &&
		     part <= makers[i].last_part))
			return profile_find(profile, adapter_names[i]);

	for (enum figure figure = 0; figure < FIGURES; figure++)
		profile->values[figure] = common_value(figure);
	return false;
}

void profile_load(struct profile *profile, const char *like)
{
	struct words names = {};
	FILE *file;

	if (profile_find(profile, like))
		return;
	file = fopen(like, "re");
	if (!file && errno == ENOENT) {
		for (size_t i = 0; profile_names[i]; i++)
			words_add(&names, "%s", profile_names[i]);
		errx(EXIT_USAGE, "'%s' is no file, and none of the profiles: %s", like,
		     words_join(&names, ' '));
	}
	if (!file)
		err(EXIT_USAGE, "%s", like);
	devinfo_read(profile, file, like);
	fclose(file);
}

void profile_fit(struct profile *profile)
{
	const char *comma = "";

	for (enum figure figure = 0; figure < FIGURES; figure++) {
		const struct figure_row *row = &figure_rows[figure];

		if (profile->values[figure] <= row->most)
			continue;
		if (!*comma)
			fprintf(stderr, "%s: %s has more than this driver, so these are lowered:",
				program_invocation_short_name, profile->name);
		fprintf(stderr, "%s %s from %lld to %lld", comma, row->name,
			profile->values[figure], row->most);
		profile->values[figure] = row->most;
		comma = ",";
	}
	if (*comma)
		fputc('\n', stderr);
}

void profile_settings(const struct profile *profile, struct words *settings)
{
	words_add(settings, "profile=%s", profile->name);
	/* A driver without the InfiniBand port lacks the file. */
	if (profile->values[INFINIBAND] > 0)
		words_add(settings, "link_layer=InfiniBand");
	for (enum figure figure = 0; figure < FIGURES; figure++)
		if (figure != INFINIBAND && profile->values[figure] != UNSET)
			words_add(settings, "%s=%lld", figure_rows[figure].name,
				  profile->values[figure]);
}

char *figure_text(enum figure figure, long long value, char text[FIGURE_TEXT_SIZE])
{
	enum figure_kind kind = figure_rows[figure].kind;

	if (value == UNSET)
		return strcpy(text, "-");
	if (kind == SWITCH)
		return strcpy(text, value ? "yes" : "no");
	if (kind == LINK_LAYER)
		return strcpy(text, value ? "InfiniBand" : "Ethernet");
	snprintf(text, FIGURE_TEXT_SIZE, kind == MASK ? "%#llx" : "%lld", value);
	return text;
}

/* The kernel would take a % for a format, and the name is also that of a folder. */
const char *device_name_from(const char *text)
{
	if (!name_is_plain(text) || strlen(text) >= NAME_SIZE)
		errx(EXIT_USAGE,
		     "'%s' is no name for a device: begin with a letter or a digit, and use up to %d of those, '_', '.' and '-'",
		     text, NAME_SIZE - 1);
	return text;
}
