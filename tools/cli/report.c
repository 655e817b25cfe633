// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collect.h"
#include "driver.h"
#include "report.h"
#include "runs.h"

/* Many tests in a row give the same notes. */
#define NOTES_SHOWN 8

static void add_stack(struct json_object *object, const char *key, const struct calls *calls)
{
	struct json_object *lines;

	if (!calls->count)
		return;
	lines = json_object_new_array();
	for (size_t i = 0; i < calls->count; i++) {
		char line[sizeof(struct frame)];
		FILE *out = fmemopen(line, sizeof(line), "w");

		if (!out)
			err(EXIT_NO_CHECK, NULL);
		frame_print(out, &calls->frames[i]);
		fclose(out);
		json_object_array_add(lines, json_object_new_string(line));
	}
	json_object_object_add(object, key, lines);
}

static struct json_object *finding_to_json(const struct finding *finding)
{
	const struct lb_report_entry *entry = &finding->entry;
	struct json_object *object = json_object_new_object();

	json_text(object, "name", entry->name.text);
	json_number(object, "count", entry->count);
	json_number(object, "pid", entry->pid);
	json_text(object, "process", entry->comm);
	if (*finding->node)
		json_text(object, "node", finding->node);
	if (entry->qp_num)
		json_number(object, "qp", entry->qp_num);
	if (entry->flags & LB_ENTRY_HAS_WR_ID)
		json_wr_id(object, entry->wr_id);
	if (entry->vendor_err)
		json_number(object, "vendor_err", entry->vendor_err);
	json_text(object, "text", entry->text);
	if (*entry->fix)
		json_text(object, "fix", entry->fix);
	add_stack(object, "stack", &finding->stacks[ORIGIN]);
	add_stack(object, "mistake_stack", &finding->stacks[MISTAKE]);
	return object;
}

static void add_level(struct json_object *report, const char *key, enum level level)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < collected_count(); i++)
		if (collected(i) && collected(i)->level == level)
			json_object_array_add(array, finding_to_json(collected(i)));
	json_object_object_add(report, key, array);
}

static void write_json(int json, const struct lb_report_totals *totals, int command_status)
{
	struct json_object *report = json_object_new_object(), *names = json_object_new_array();
	const struct words *unreached = collected_unreached();

	add_level(report, "findings", LEVEL_FINDING);
	add_level(report, "errors", LEVEL_ERROR);
	add_level(report, "notes", LEVEL_NOTE);
	json_number(report, "lost_findings", totals->lost_findings);
	json_number(report, "lost_errors", totals->lost_errors);
	json_number(report, "checked", totals->checked);
	json_number(report, "unchecked", totals->unchecked);
	for (size_t i = 0; i < unreached->count; i++)
		json_object_array_add(names, json_object_new_string(unreached->items[i]));
	json_object_object_add(report, "without_library", names);
	json_number(report, "status", command_status);
	runs_add_to_json(report);
	if (json_write(json, report) || close(json))
		err(EXIT_NO_CHECK, "cannot write the JSON file");
}

static bool repeats_a_note(size_t index)
{
	const struct finding *note = collected(index), *other;

	while (index--) {
		other = collected(index);
		if (other && !strcmp(other->entry.name.text, note->entry.name.text) &&
		    !memcmp(other->stacks[ORIGIN].frames, note->stacks[ORIGIN].frames,
			    sizeof(struct frame)))
			return true;
	}
	return false;
}

static void print_notes(void)
{
	size_t count = 0;

	for (size_t i = 0; i < collected_count(); i++)
		if (collected(i) && collected(i)->level == LEVEL_NOTE && !repeats_a_note(i) &&
		    count++ < NOTES_SHOWN)
			finding_print(STDERR_FILENO, collected(i));
	if (count > NOTES_SHOWN)
		warnx("%zu more note%s: see --json", count - NOTES_SHOWN,
		      count == NOTES_SHOWN + 1 ? "" : "s");
}

static void print_repeats(void)
{
	for (size_t i = 0; i < collected_count(); i++) {
		const struct finding *finding = collected(i);

		if (finding && finding->level != LEVEL_NOTE && finding->entry.count > 1)
			warnx("%s%s came %llu times in pid %d",
			      finding->level == LEVEL_ERROR ? "error " : "",
			      finding->entry.name.text, finding->entry.count, finding->entry.pid);
	}
}

static void print_totals(const struct lb_report_totals *totals)
{
	size_t findings = collected_at(LEVEL_FINDING), errors = collected_at(LEVEL_ERROR);
	char *unreached = words_join(collected_unreached(), ' ');

	if (totals->lost_findings || totals->lost_errors)
		warnx("the report is full: %llu more findings and %llu more errors are lost",
		      totals->lost_findings, totals->lost_errors);
	if (*unreached)
		warnx("only the driver checked these, as the library did not reach them: %s",
		      unreached);
	free(unreached);
	if (totals->unchecked)
		warnx("a process was not checked, as this user may not debug it: try as root");
	else if (!totals->checked)
		warnx("nothing was checked, as the command opened no device of rdma_loopback");
	warnx("%zu finding%s, %zu error%s", findings, findings == 1 ? "" : "s",
	      errors, errors == 1 ? "" : "s");
}

bool report_has_findings(void)
{
	return collected_at(LEVEL_FINDING) || collected_lost(LEVEL_FINDING);
}

int report_finish(int driver, int json, int command_status, bool allow_unchecked)
{
	struct lb_report_totals totals;

	collect_rest(driver);
	if (ioctl(driver, LB_IOCTL_TOTALS, &totals))
		err(EXIT_NO_CHECK, "cannot read the report");
	totals.lost_findings += collected_lost(LEVEL_FINDING);
	print_notes();
	print_repeats();
	print_totals(&totals);
	if (json >= 0)
		write_json(json, &totals, command_status);

	if (report_has_findings())
		return EXIT_FINDINGS;
	if (command_status || allow_unchecked || (totals.checked && !totals.unchecked))
		return command_status;
	warnx("the check was incomplete, so it fails unless you give --allow-unchecked");
	return EXIT_NO_CHECK;
}
