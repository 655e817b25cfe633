// SPDX-License-Identifier: GPL-2.0
/*
 * A process that has our library hears of the driver's findings too. It adds the call stacks,
 * prints them on its own standard error, and sends them here. So the driver's entry waits a
 * while for that message, which then takes its place.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collect.h"
#include "driver.h"
#include "hang.h"
#include "machine.h"
#include "nodes.h"
#include "report.h"

/* Of each level, and of programs without the library. The driver has as much room. */
#define ROOM		256
/* A process that sleeps or has crashed sends nothing. */
#define PATIENCE_MS	3000

static struct item {
	struct finding *finding;
	bool is_suppressed;
	long entry;			/* its index in the driver's report, or -1 */
	unsigned int claims;		/* messages about that entry */
	long long due;			/* when to print it, or 0 if that is done */
} *items;
static size_t nr_items, nr_entries, kept[NR_LEVELS], lost[NR_LEVELS];
static struct words unreached;

static struct item *add_item(const struct finding *finding)
{
	struct finding *copy = malloc(sizeof(*copy));

	items = reallocarray(items, nr_items + 1, sizeof(*items));
	if (!items || !copy)
		err(EXIT_NO_CHECK, NULL);
	*copy = *finding;
	items[nr_items] = (struct item){ .finding = copy, .entry = -1 };
	return &items[nr_items++];
}

/* Notes come at the end. A process whose standard error is ours has printed its own. */
static void show(struct item *item)
{
	static struct finding own;

	item->due = 0;
	finding_set_stream(&own, STDERR_FILENO);
	if (!item->is_suppressed && item->finding->level != LEVEL_NOTE &&
	    memcmp(own.stream, item->finding->stream, sizeof(own.stream)))
		finding_print(STDERR_FILENO, item->finding);
}

static void take_entry(int driver, const struct lb_report_entry *entry)
{
	struct lb_entry_device device = { .index = nr_entries };
	struct item *item = add_item(&(struct finding){
		.entry = *entry,
		.level = entry->flags & LB_ENTRY_IS_FINDING ? LEVEL_FINDING : LEVEL_ERROR,
	});

	if (!ioctl(driver, LB_IOCTL_ENTRY_DEVICE, &device))
		snprintf(item->finding->node, sizeof(item->finding->node), "%s",
			 node_of_device(device.name) ?: "");
	finding_clean(item->finding);
	item->entry = nr_entries++;
	item->is_suppressed = !finding_stands(item->finding);
	if (entry->flags & LB_ENTRY_IS_OBSERVED)
		item->due = now_ms() + PATIENCE_MS;
	else
		show(item);
}

static void take_entries(int driver)
{
	struct lb_report_entry entry;
	ssize_t got;

	while ((got = read(driver, &entry, sizeof(entry))) > 0)
		take_entry(driver, &entry);
	if (got)
		err(EXIT_NO_CHECK, "cannot read the report");
}

static struct item *entry_for(const struct finding *finding)
{
	for (struct item *item = items; finding->is_drivers && item != items + nr_items; item++)
		if (item->entry >= 0 && item->finding->entry.pid == finding->entry.pid &&
		    !strcmp(item->finding->entry.name.text, finding->entry.name.text))
			return item;
	return NULL;
}

static void take_finding(struct finding *finding)
{
	struct item *item = entry_for(finding);
	bool stands = finding_stands(finding);

	if (item && !item->claims++) {
		if (finding->level == LEVEL_ERROR)
			finding->entry = item->finding->entry;
		*item->finding = *finding;
		item->is_suppressed = !stands;
		if (item->due)
			show(item);
		return;
	}
	if (!stands || finding->level == LEVEL_ERROR)
		return;
	if (kept[finding->level] == ROOM) {
		lost[finding->level]++;
		return;
	}
	kept[finding->level]++;
	show(add_item(finding));
}

static void take_count(const struct lb_message *message)
{
	struct recount recount;

	memcpy(&recount, message->data, sizeof(recount));
	for (size_t i = 0; i < nr_items; i++)
		if (items[i].finding->id == recount.id &&
		    items[i].finding->entry.pid == message->pid)
			items[i].finding->entry.count = recount.count;
}

static void take_unreached(const char *name)
{
	for (size_t i = 0; i < unreached.count; i++)
		if (!strcmp(unreached.items[i], name))
			return;
	if (unreached.count < ROOM)
		words_add(&unreached, "%s", name);
}

/* A message of another size is from another version of the library. */
static void take_message(struct lb_message *message)
{
	static struct finding finding;

	if (message->size == sizeof(struct wait_news)) {
		hang_take_news(message->pid, message->data);
		return;
	}
	if (message->size == sizeof(struct recount)) {
		take_count(message);
		return;
	}
	if (message->size != sizeof(finding)) {
		take_unreached(printable(message->comm));
		return;
	}
	memcpy(&finding, message->data, sizeof(finding));
	memcpy(finding.entry.comm, message->comm, sizeof(message->comm));
	finding.entry.pid = message->pid;
	finding_clean(&finding);
	take_finding(&finding);
}

/* An entry is older than the message about it. The limit keeps a flood from starving signals. */
static void take_some(int driver)
{
	static struct lb_message message;

	for (int i = 0; i < ROOM; i++) {
		bool got = !ioctl(driver, LB_IOCTL_NEXT_MESSAGE, &message);

		take_entries(driver);
		if (!got)
			return;
		take_message(&message);
	}
}

int collect_news(int driver)
{
	take_some(driver);
	for (size_t i = 0; i < nr_items; i++) {
		long long left = items[i].due - now_ms();

		if (items[i].due && left > 0)
			return left;
		if (items[i].due)
			show(&items[i]);
	}
	return -1;
}

void collect_rest(int driver)
{
	struct lb_report_entry entry;

	take_some(driver);
	for (struct item *item = items; item != items + nr_items; item++) {
		if (item->due)
			show(item);
		/* The driver also counts what a process that was killed could not tell. */
		if (item->entry >= 0 && item->claims <= 1 &&
		    pread(driver, &entry, sizeof(entry), item->entry * sizeof(entry)) > 0)
			item->finding->entry.count = entry.count;
	}
}

size_t collected_count(void)
{
	return nr_items;
}

const struct finding *collected(size_t index)
{
	return items[index].is_suppressed ? NULL : items[index].finding;
}

size_t collected_at(enum level level)
{
	size_t count = 0;

	for (size_t i = 0; i < nr_items; i++)
		count += collected(i) && collected(i)->level == level;
	return count;
}

size_t collected_lost(enum level level)
{
	return lost[level];
}

const struct words *collected_unreached(void)
{
	return &unreached;
}
