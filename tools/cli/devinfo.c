// SPDX-License-Identifier: GPL-2.0
/*
 * People paste this output from terminals, mail and logs, so its layout counts for nothing. A
 * field is a known word and a colon, anywhere, and its value is the next word on the line. Of
 * two fields with one name the first counts: the second is a further port's, or tag matching's.
 */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "../guest/channel.h"
#include "devinfo.h"
#include "machine.h"

#define MAX_FILE_SIZE	1048576
#define WORD_LETTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* With the two bytes of a no-break space, which browsers copy. */
#define BLANKS		" \t\xc2\xa0"
#define VALUE_ENDS	BLANKS "\r\n\"'`<(|"

/* In device_cap_flags_ex, whose lower half is device_cap_flags. */
#define CAP_SRQ_RESIZE		0x2000
#define CAP_XRC			0x100000
#define CQ_EX_TIMESTAMPS	0x880

struct output {
	const char *path;
	char *text;
	/* The fields that were looked for in vain. */
	struct words missing;
};

struct value {
	const char *start;
	int length;
};

/* Returns the end of the next such word after @from, or NULL. */
static const char *find_word(const struct output *output, const char *from, const char *word)
{
	for (; (from = strstr(from, word)); from++)
		if ((from == output->text || !strchr(WORD_LETTERS, from[-1])) &&
		    !strspn(from + strlen(word), WORD_LETTERS))
			return from + strlen(word);
	return NULL;
}

static struct value next_field(const struct output *output, const char *from, const char *name)
{
	while ((from = find_word(output, from, name))) {
		from += strspn(from, BLANKS);
		if (*from != ':')
			continue;
		from += 1 + strspn(from + 1, BLANKS);
		return (struct value){ from, strcspn(from, VALUE_ENDS) };
	}
	return (struct value){};
}

static struct value field(const struct output *output, const char *name)
{
	return next_field(output, output->text, name);
}

static int count_fields(const struct output *output, const char *name)
{
	struct value value = field(output, name);
	int count = 0;

	for (; value.start; count++)
		value = next_field(output, value.start, name);
	return count;
}

static bool says(struct value value, const char *word)
{
	return value.length == (int)strlen(word) && !strncasecmp(value.start, word, value.length);
}

/* The value is not repeated, as it can hold anything. */
static noreturn void refuse(const struct output *output, const char *name, const char *wanted)
{
	const char *end = field(output, name).start;
	int line = 1;

	for (const char *next = output->text; next < end; next++)
		line += *next == '\n';
	errx(EXIT_USAGE, "%s, line %d: %s must be %s", output->path, line, name, wanted);
}

/* Returns UNSET if there is no such field. */
static long long number(const struct output *output, const char *name)
{
	struct value value = field(output, name);
	unsigned long long result;
	char *end;

	if (!value.start)
		return UNSET;
	result = strtoull(value.start, &end, strncasecmp(value.start, "0x", 2) ? 10 : 16);
	/* Some drivers give a count that ibv_devinfo prints as negative. */
	if (!value.length || end != value.start + value.length ||
	    (*end == ' ' && isdigit((unsigned char)end[1]) && strspn(end + 1, "0123456789") == 3))
		refuse(output, name, "digits alone, as ibv_devinfo prints it");
	if (*value.start == '-')
		return (unsigned int)result;
	return result > LLONG_MAX ? LLONG_MAX : (long long)result;
}

static long long expected_number(struct output *output, const char *name)
{
	long long value = number(output, name);

	if (value == UNSET)
		words_add(&output->missing, "%s", name);
	return value;
}

static void take_as(struct profile *profile, struct output *output, enum figure figure,
		    const char *name, long long value)
{
	char wanted[32];

	if (value == UNSET)
		return;
	snprintf(wanted, sizeof(wanted), "at least %lld", figure_rows[figure].least);
	if (value < figure_rows[figure].least)
		refuse(output, name, wanted);
	profile->values[figure] = value;
}

static void take(struct profile *profile, struct output *output, enum figure figure)
{
	const char *name = figure_rows[figure].name;

	take_as(profile, output, figure, name, expected_number(output, name));
}

/* A count of 0 means that the card lacks the feature. Returns true if it has it. */
static bool take_feature(struct profile *profile, struct output *output, enum figure feature,
			 enum figure count)
{
	long long value = expected_number(output, figure_rows[count].name);

	if (value != UNSET)
		profile->values[feature] = !!value;
	if (value > 0)
		profile->values[count] = value;
	return value > 0;
}

static void take_limits(struct profile *profile, struct output *output)
{
	static const enum figure plain[] = {
		MAX_QP, MAX_QP_WR, MAX_SGE, MAX_CQ, MAX_CQE, MAX_MR, MAX_PD, READS_IN, READS_OUT,
		MAX_AH, MAX_MESSAGE,
	};
	long long *values = profile->values, mr_size = expected_number(output, "max_mr_size");

	for (size_t i = 0; i < sizeof(plain) / sizeof(*plain); i++)
		take(profile, output, plain[i]);
	/* Older drivers leave it 0. */
	values[MAX_SGE_RD] = number(output, "max_sge_rd") ?: UNSET;
	if (values[SQ_BYTES] != UNSET && values[MAX_QP_WR] < figure_rows[MAX_QP_WR].most)
		values[SQ_BYTES] = values[MAX_QP_WR] * 64;
	/* Most cards have no limit to speak of. */
	if (mr_size >> 20 > figure_rows[MAX_MR_MIB].most)
		values[MAX_MR_MIB] = UNSET;
	else if (mr_size != UNSET)
		values[MAX_MR_MIB] = mr_size >> 20 ?: 1;

	take_feature(profile, output, HAS_WINDOWS, MAX_MW);
	take_feature(profile, output, HAS_MULTICAST, MAX_GROUP_QPS);
	if (take_feature(profile, output, HAS_SRQ, MAX_SRQ)) {
		take(profile, output, MAX_SRQ_WR);
		take(profile, output, MAX_SRQ_SGE);
	}
}

/* Older releases print less, and then the maker's profile stands. */
static void take_features(struct profile *profile, struct output *output)
{
	long long *values = profile->values, flags = expected_number(output, "device_cap_flags");
	long long more_flags = number(output, "device_cap_flags_ex");
	struct value atomics = field(output, "atomic_cap");

	if (flags != UNSET) {
		values[HAS_XRC] = !!(flags & CAP_XRC);
		values[HAS_SRQ_RESIZE] = !!(flags & CAP_SRQ_RESIZE);
	}
	if (more_flags != UNSET)
		values[HAS_FLUSH] = !!(more_flags & CAP_ATOMIC_WRITE);
	if (atomics.start)
		values[HAS_ATOMICS] = !says(atomics, "ATOMIC_NONE");
	else
		words_add(&output->missing, "atomic_cap");
	if (field(output, "general_odp_caps").start)
		values[HAS_PAGING] = !!find_word(output, output->text, "ODP_SUPPORT");
	if (field(output, "max_cq_count").start)
		values[HAS_MODERATION] = true;
	/* With underscores only in the line that says "not supported". */
	if (find_word(output, output->text, "completion_timestamp_mask"))
		values[CQ_EX_FLAGS] &= figure_rows[CQ_EX_FLAGS].most & ~CQ_EX_TIMESTAMPS;
}

static void take_port(struct profile *profile, struct output *output)
{
	long long *values = profile->values, mtu = expected_number(output, "active_mtu");
	struct value layer = field(output, "link_layer");

	/* Very old releases say "IB". EFA's is "Unspecified". */
	values[INFINIBAND] = says(layer, "InfiniBand") || says(layer, "IB");
	if (!layer.start)
		words_add(&output->missing, "link_layer");
	else if (says(field(output, "transport"), "iWARP") ||
		 (!values[INFINIBAND] && !says(layer, "Ethernet")))
		warnx("%s is neither RoCE nor InfiniBand, and the device will be RoCE",
		      profile->name);

	if (mtu != UNSET && (mtu & (mtu - 1) || mtu > figure_rows[MTU].most))
		refuse(output, "active_mtu", "256, 512, 1024, 2048 or 4096");
	take_as(profile, output, MTU, "active_mtu", mtu);
	if (!values[INFINIBAND] && number(output, "port_lid") != UNSET)
		values[ROCE_LID] = number(output, "port_lid") ?: UNSET;
	if (count_fields(output, "link_layer") > 1)
		warnx("%s has several ports, and the device will be like the first", profile->name);
}

static void read_text(struct output *output, FILE *file)
{
	size_t size;

	output->text = calloc(1, MAX_FILE_SIZE + 2);
	if (!output->text)
		err(EXIT_FAILURE, NULL);
	size = fread(output->text, 1, MAX_FILE_SIZE + 1, file);
	if (ferror(file))
		err(EXIT_USAGE, "%s", output->path);
	if (size > MAX_FILE_SIZE)
		errx(EXIT_USAGE, "%s has more than %d bytes, and is no output of ibv_devinfo",
		     output->path, MAX_FILE_SIZE);
	if (strlen(output->text) < size)
		errx(EXIT_USAGE, "%s is not plain text: if it is UTF-16, save it as UTF-8",
		     output->path);
}

static void check_whole(const struct output *output)
{
	int devices = count_fields(output, "hca_id"), lists = count_fields(output, "max_qp_wr");

	if (devices > 1 || lists > 1)
		errx(EXIT_USAGE,
		     "%s has %d devices: keep one, as 'ibv_devinfo -v -d NAME' prints it",
		     output->path, devices > lists ? devices : lists);
	if (!lists)
		errx(EXIT_USAGE, "%s has no max_qp_wr: %s", output->path,
		     devices ? "run ibv_devinfo with -v" : "give the output of 'ibv_devinfo -v'");
}

void devinfo_read(struct profile *profile, FILE *file, const char *path)
{
	struct output output = { .path = path };
	char name[sizeof(profile->name)];
	struct value device;

	read_text(&output, file);
	check_whole(&output);
	device = field(&output, "hca_id");
	snprintf(name, sizeof(name), "%.*s", device.length, device.start ?: "");
	if (!name_is_plain(name) || !strcasecmp(name, "none"))
		strcpy(name, "card");
	if (!profile_of_maker(profile, name, number(&output, "vendor_id"),
			      number(&output, "vendor_part_id")))
		warnx("%s is of no family that has a profile, so %s is not limited", name,
		      "what ibv_devinfo does not show, such as inline data,");
	strcpy(profile->name, name);

	take_limits(profile, &output);
	take_features(profile, &output);
	take_port(profile, &output);
	if (output.missing.count) {
		char *list = words_join(&output.missing, ' ');

		warnx("%s is cut short, and these are not the card's: %s", path, list);
		free(list);
	}
	words_free(&output.missing);
	free(output.text);
}
