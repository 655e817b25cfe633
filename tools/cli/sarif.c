// SPDX-License-Identifier: GPL-2.0
/*
 * GitHub shows a result only at a file of the repository, and refuses a log in which one has
 * no location. So a result stands at the innermost call in the repository, and failing that at
 * whatever is known of it. A process chooses its paths, so it is the one that follows them.
 */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect.h"
#include "driver.h"
#include "report.h"
#include "sarif.h"

static struct json_object *add_item(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static struct json_object *add_array(struct json_object *parent, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(parent, key, array);
	return array;
}

static void add_message(struct json_object *parent, const char *key, const char *text)
{
	json_text(json_add_object(parent, key), "text", text);
}

/* Tests often run in a build folder. Outside any repository, the current folder stands in. */
void sarif_prepare(void)
{
	char root[PATH_MAX], folder[PATH_MAX], marker[PATH_MAX + sizeof("/.git")];

	if (!getcwd(root, sizeof(root)) || !strcmp(root, "/"))
		*root = 0;
	for (strcpy(folder, root); *folder; *strrchr(folder, '/') = 0) {
		snprintf(marker, sizeof(marker), "%s/.git", folder);
		if (!access(marker, F_OK)) {
			strcpy(root, folder);
			break;
		}
	}
	setenv(REPOSITORY_VARIABLE, root, true);
}

static void add_uri(struct json_object *object, const char *path)
{
	char uri[sizeof("file://") + 3 * PATH_MAX], *end = stpcpy(uri, *path == '/' ? "file://" : "");

	for (; *path; path++)
		end += sprintf(end, isalnum((unsigned char)*path) || strchr("/-._~", *path) ?
			       "%c" : "%%%02X", (unsigned char)*path);
	json_text(object, "uri", uri);
}

static void set_location(struct json_object *location, const struct frame *frame)
{
	struct json_object *physical = json_add_object(location, "physicalLocation"), *region;
	const char *file = frame->line ? frame->file : frame->object;

	add_uri(json_add_object(physical, "artifactLocation"),
		*frame->in_repository ? frame->in_repository : *file ? file : "unknown");
	region = json_add_object(physical, "region");
	json_number(region, "startLine", frame->line ?: 1);
	json_number(region, "startColumn", 1);
	json_number(region, "endLine", frame->line ?: 1);
}

static const struct frame *own_frame(const struct calls *calls)
{
	for (size_t i = 0; i < calls->count; i++)
		if (calls->frames[i].line && *calls->frames[i].in_repository)
			return &calls->frames[i];
	return NULL;
}

static void add_location(struct json_object *result, const struct finding *finding)
{
	/* A request's other stack may be only that of the poll at which the mistake showed. */
	int best = finding->entry.flags & LB_ENTRY_HAS_WR_ID ? ORIGIN : MISTAKE;
	const struct calls *first = &finding->stacks[best];
	const struct calls *second = &finding->stacks[best == ORIGIN ? MISTAKE : ORIGIN];
	const struct frame *frame = own_frame(first) ?: own_frame(second);
	struct frame program = {};

	if (!frame && (first->count || second->count))
		frame = first->count ? first->frames : second->frames;
	strcpy(program.object, finding->entry.comm);
	set_location(add_item(add_array(result, "locations")), frame ?: &program);
}

/* A flow goes forward in time, and so from the outermost call inwards. */
static void add_steps(struct json_object *steps, const struct calls *calls)
{
	for (size_t i = calls->count; i--;) {
		const struct frame *frame = &calls->frames[i];
		struct json_object *location;
		char text[sizeof(calls->title) + sizeof(frame->function)];

		if (!frame->line)
			continue;
		location = json_add_object(add_item(steps), "location");
		set_location(location, frame);
		snprintf(text, sizeof(text), "%s %s", calls->title, frame->function);
		add_message(location, "message", text);
	}
}

static void add_flow(struct json_object *result, const struct finding *finding)
{
	struct json_object *steps = json_object_new_array(), *flow;

	for (int i = 0; i < NR_STACKS; i++)
		add_steps(steps, &finding->stacks[i]);
	if (!json_object_array_length(steps)) {
		json_object_put(steps);
		return;
	}
	flow = add_item(add_array(result, "codeFlows"));
	json_object_object_add(add_item(add_array(flow, "threadFlows")), "locations", steps);
}

/* Returns the item of @array that agrees with @wanted in both keys, or NULL. */
static struct json_object *twin_in(struct json_object *array, struct json_object *wanted,
				   const char *key, const char *other_key)
{
	for (size_t i = 0; i < json_object_array_length(array); i++) {
		struct json_object *item = json_object_array_get_idx(array, i);

		if (json_object_equal(json_object_object_get(item, key),
				      json_object_object_get(wanted, key)) &&
		    json_object_equal(json_object_object_get(item, other_key),
				      json_object_object_get(wanted, other_key)))
			return item;
	}
	return NULL;
}

static void add_rule(struct json_object *rules, const struct lb_report_entry *entry)
{
	struct json_object *rule = json_object_new_object();
	const char *fix = *entry->fix ? entry->fix : entry->name.text;

	json_text(rule, "id", entry->name.text);
	add_message(rule, "shortDescription", entry->name.text);
	add_message(rule, "fullDescription", fix);
	add_message(rule, "help", fix);
	if (twin_in(rules, rule, "id", "id"))
		json_object_put(rule);
	else
		json_object_array_add(rules, rule);
}

/* Many tests can make one mistake, which is to be shown once. */
static void add_result(struct json_object *results, const struct finding *finding)
{
	struct json_object *result = json_object_new_object(), *twin;
	const struct lb_report_entry *entry = &finding->entry;
	char text[sizeof(entry->text) + sizeof(entry->comm) + sizeof(entry->fix) + 16];

	snprintf(text, sizeof(text), "In %s, %s. %s", entry->comm, entry->text, entry->fix);
	json_text(result, "ruleId", entry->name.text);
	json_text(result, "level", finding->level == LEVEL_FINDING ? "error" : "note");
	add_message(result, "message", text);
	add_location(result, finding);
	add_flow(result, finding);
	json_number(result, "occurrenceCount", entry->count ?: 1);

	twin = twin_in(results, result, "ruleId", "locations");
	if (!twin) {
		json_object_array_add(results, result);
		return;
	}
	json_object_int_inc(json_object_object_get(twin, "occurrenceCount"), entry->count);
	json_object_put(result);
}

void sarif_write(int fd)
{
	struct json_object *log = json_object_new_object(), *run, *tool, *rules, *results;

	json_text(log, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
	json_text(log, "version", "2.1.0");
	run = add_item(add_array(log, "runs"));
	tool = json_add_object(json_add_object(run, "tool"), "driver");
	json_text(tool, "name", "rdma-loopback");
	json_text(tool, "version", VERSION);
	rules = add_array(tool, "rules");
	results = add_array(run, "results");
	for (size_t i = 0; i < collected_count(); i++)
		if (collected(i) && collected(i)->level != LEVEL_ERROR) {
			add_rule(rules, &collected(i)->entry);
			add_result(results, collected(i));
		}
	if (json_write(fd, log) || close(fd))
		err(EXIT_NO_CHECK, "cannot write the SARIF file");
}
