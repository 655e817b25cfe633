// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "driver.h"
#include "nodes.h"
#include "report.h"
#include "runs.h"
#include "stack.h"

/* The entries that have been shown, each with its stack or a null. */
static struct json_object *stacks;
static bool has_findings;

/* An @index of -1 reads on from the last such read. */
static bool read_entry(int driver, off_t index, struct lb_report_entry *entry)
{
	ssize_t got = index < 0 ? read(driver, entry, sizeof(*entry)) :
				  pread(driver, entry, sizeof(*entry), index * sizeof(*entry));

	if (got < 0)
		err(EXIT_NO_CHECK, "cannot read the report");
	if (got)
		printable(entry->comm);
	return got;
}

/* The name of the cluster's node that the entry came from, or NULL. */
static const char *node_of_entry(int driver, unsigned int index)
{
	struct lb_entry_device device = { .index = index };

	return ioctl(driver, LB_IOCTL_ENTRY_DEVICE, &device) ? NULL : node_of_device(device.name);
}

static const char *prefix(const struct lb_report_entry *entry)
{
	return entry->flags & LB_ENTRY_IS_FINDING ? "" : "error ";
}

/* One write for each entry, as the command shares the stream. */
static void show_entry(const struct lb_report_entry *entry, const struct json_object *stack,
		       const char *node)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		err(EXIT_NO_CHECK, "cannot show the report");
	fprintf(out, "%s%s: %s\n    in %s", prefix(entry), entry->name.text, entry->text,
		entry->comm);
	if (node)
		fprintf(out, " on %s", node);
	if (entry->flags & LB_ENTRY_HAS_WR_ID)
		fprintf(out, ", wr_id 0x%llx", entry->wr_id);
	if (entry->vendor_err)
		fprintf(out, ", vendor_err %u", entry->vendor_err);
	for (size_t i = 0; stack && i < json_object_array_length(stack); i++)
		fprintf(out, "\n    %s %s", i ? "          " : "posted by:",
			json_object_get_string(json_object_array_get_idx(stack, i)));
	if (*entry->fix)
		fprintf(out, "\n    fix: %s", entry->fix);
	fclose(out);
	fprintf(stderr, "%s\n", text);
	free(text);
}

void report_follow(int driver)
{
	struct lb_report_entry entry;
	size_t index;

	stacks = stacks ?: json_object_new_array();
	for (index = json_object_array_length(stacks); read_entry(driver, -1, &entry); index++) {
		json_object_array_add(stacks, stack_of_entry(driver, index));
		show_entry(&entry, json_object_array_get_idx(stacks, index),
			   node_of_entry(driver, index));
		has_findings |= entry.flags & LB_ENTRY_IS_FINDING;
	}
}

bool report_has_findings(void)
{
	return has_findings;
}

static struct json_object *entry_to_json(const struct lb_report_entry *entry,
					 struct json_object *stack, const char *node)
{
	struct json_object *object = json_object_new_object();

	json_text(object, "name", entry->name.text);
	json_number(object, "count", entry->count);
	json_number(object, "pid", entry->pid);
	json_text(object, "process", entry->comm);
	if (node)
		json_text(object, "node", node);
	if (entry->qp_num)
		json_number(object, "qp", entry->qp_num);
	if (entry->flags & LB_ENTRY_HAS_WR_ID)
		json_wr_id(object, entry->wr_id);
	if (entry->vendor_err)
		json_number(object, "vendor_err", entry->vendor_err);
	json_text(object, "text", entry->text);
	if (*entry->fix)
		json_text(object, "fix", entry->fix);
	if (stack)
		json_object_object_add(object, "stack", json_object_get(stack));
	return object;
}

static void print_totals(const struct lb_report_totals *totals, size_t findings, size_t errors)
{
	if (totals->lost_findings || totals->lost_errors)
		warnx("the report is full: %llu more findings and %llu more errors are lost",
		      totals->lost_findings, totals->lost_errors);
	if (totals->unchecked)
		warnx("a process was not checked, as this user may not debug it: try as root");
	else if (!totals->checked)
		warnx("nothing was checked, as the command opened no device of rdma_loopback");
	warnx("%zu finding%s, %zu error%s", findings, findings == 1 ? "" : "s",
	      errors, errors == 1 ? "" : "s");
}

int report_finish(int driver, int json, int command_status, bool allow_unchecked)
{
	struct json_object *findings = json_object_new_array(), *errors = json_object_new_array();
	struct json_object *report = json_object_new_object();
	struct lb_report_totals totals;
	struct lb_report_entry entry;
	bool found;

	report_follow(driver);
	for (off_t i = 0; read_entry(driver, i, &entry); i++) {
		json_object_array_add(entry.flags & LB_ENTRY_IS_FINDING ? findings : errors,
				      entry_to_json(&entry, json_object_array_get_idx(stacks, i),
						    node_of_entry(driver, i)));
		if (entry.count > 1)
			warnx("%s%s came %llu times in pid %d", prefix(&entry), entry.name.text,
			      entry.count, entry.pid);
	}
	if (ioctl(driver, LB_IOCTL_TOTALS, &totals))
		err(EXIT_NO_CHECK, "cannot read the report");
	found = json_object_array_length(findings);
	print_totals(&totals, json_object_array_length(findings), json_object_array_length(errors));

	json_object_object_add(report, "findings", findings);
	json_object_object_add(report, "errors", errors);
	json_number(report, "lost_findings", totals.lost_findings);
	json_number(report, "lost_errors", totals.lost_errors);
	json_number(report, "checked", totals.checked);
	json_number(report, "unchecked", totals.unchecked);
	json_number(report, "status", command_status);
	runs_add_to_json(report);
	if (json < 0)
		json_object_put(report);
	else if (json_write(json, report) || close(json))
		err(EXIT_NO_CHECK, "cannot write the JSON file");

	if (found)
		return EXIT_FINDINGS;
	if (command_status || allow_unchecked || (totals.checked && !totals.unchecked))
		return command_status;
	warnx("the check was incomplete, so it fails unless you give --allow-unchecked");
	return EXIT_NO_CHECK;
}
