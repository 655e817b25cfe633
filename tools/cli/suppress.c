// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "../guest/channel.h"
#include "../preload/finding.h"
#include "suppress.h"

/* The rules reach each process in one variable, which the kernel limits to 128 KiB. */
#define MOST_RULE_BYTES	(100 << 10)
#define MOST_FILE_BYTES	(1024 << 10)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct lb_word word_from(const char *name)
{
	struct lb_word word = {};

	for (size_t i = 0; name[i] && i < sizeof(word.text) - 1; i++)
		word.text[i] = name[i] == '_' ? '-' : tolower((unsigned char)name[i]);
	return word;
}

static bool is_a_name(int driver, const char *name)
{
	struct lb_word word = word_from(name);

	return kind_named(word.text) || !ioctl(driver, LB_IOCTL_KNOWS_FINDING, &word);
}

static void add_rule(int driver, const char *name, const char *pattern, struct words *rules)
{
	struct lb_word word = word_from(name);
	static size_t bytes;

	/* The driver knows no stacks, and no finding of the library's. */
	if (!pattern)
		ioctl(driver, LB_IOCTL_SUPPRESS, &word);
	words_add(rules, "%s%s%s", word.text, pattern ? ":" : "", pattern ?: "");
	bytes += strlen(rules->items[rules->count - 1]) + 1;
	if (bytes > MOST_RULE_BYTES)
		errx(EXIT_USAGE, "--suppress takes at most %d KiB of rules", MOST_RULE_BYTES >> 10);
}

/* Returns the first word of @names that is not a finding's name, or NULL. */
static char *add_rules(int driver, char *names, const char *pattern, struct words *rules)
{
	for (char *name = strtok(names, NAME_SEPARATORS); name;
	     name = strtok(NULL, NAME_SEPARATORS)) {
		if (!(pattern && !strcmp(name, "*")) && !is_a_name(driver, name))
			return printable(name);
		add_rule(driver, name, pattern, rules);
	}
	return NULL;
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = 0;
	return text + strspn(text, " \t");
}

/* A '#' within a word is no comment, as the names of C++'s lambdas have one. */
static void cut_comment(char *line)
{
	for (char *mark = line; (mark = strchr(mark, '#')); mark++)
		if (mark == line || isspace((unsigned char)mark[-1])) {
			*mark = 0;
			return;
		}
}

static void add_line(int driver, const char *path, int number, char *line, struct words *rules)
{
	char *names, *pattern, *wrong;

	cut_comment(line);
	names = trim(strsep(&line, ":"));
	/* The names in a stack are made plain in the same way. */
	pattern = line ? printable(trim(line)) : NULL;
	if (pattern && (!*names || !*pattern))
		errx(EXIT_USAGE,
		     "%s:%d: a rule needs a name before its colon, and a function, a library or a source file after it",
		     path, number);
	wrong = add_rules(driver, names, pattern, rules);
	if (wrong)
		errx(EXIT_USAGE,
		     "%s:%d: no finding is named '%s'; a rule is NAME or NAME:PLACE, see man rdma-loopback",
		     path, number, wrong);
}

static void add_file(int driver, const char *path, FILE *file, struct words *rules)
{
	static char text[MOST_FILE_BYTES + 1];
	size_t size = fread(text, 1, sizeof(text), file);
	char *line = text;

	if (ferror(file))
		err(EXIT_USAGE, "%s", path);
	if (size > MOST_FILE_BYTES)
		errx(EXIT_USAGE, "%s is larger than %d MiB", path, MOST_FILE_BYTES >> 20);
	if (memchr(text, 0, size))
		errx(EXIT_USAGE, "%s is not plain text: save it as UTF-8", path);
	text[size] = 0;
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);

	for (int number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (strncmp(end, "\r\n", 2) ? !!*end : 2);

		*end = 0;
		add_line(driver, path, number, line, rules);
		line = next;
	}
}

/* Names come first, so that no file changes the meaning of a list of them. */
void suppress(int driver, const char *argument, struct words *rules)
{
	char *names = strdupa(argument), *wrong = NULL;
	FILE *file;

	for (char *name = strtok(names, NAME_SEPARATORS); name && !wrong;
	     name = strtok(NULL, NAME_SEPARATORS))
		wrong = is_a_name(driver, name) ? NULL : name;
	if (!wrong) {
		add_rules(driver, strdupa(argument), NULL, rules);
		return;
	}
	file = fopen(argument, "re");
	if (!file && errno == ENOENT)
		errx(EXIT_USAGE,
		     "no finding is named '%s', and there is no file '%s': see man rdma-loopback",
		     wrong, argument);
	if (!file)
		err(EXIT_USAGE, "%s", argument);
	add_file(driver, argument, file, rules);
	fclose(file);
}
