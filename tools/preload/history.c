// SPDX-License-Identifier: GPL-2.0
/* Gives the driver's findings their call stacks. */
#include "objects.h"

#define MEMORY 256

/* With _GNU_SOURCE, the name leads to a function of glibc 2.38. */
unsigned long old_strtoul(const char *text, char **end, int base) __asm__("strtoul");

static struct event {
	enum deed deed;
	__u64 first, last;
	const struct stack *stack;
} events[MEMORY];
static size_t nr_events;

/* For each finding, the deed to look for, and the words that come before its address or key. */
static const struct clue {
	const char *name, *title, *words;
	enum deed deed;
} clues[] = {
	{ "stale-mr", "unmapped by", "page at ", UNMAPPED },
	{ "mr-in-use", "deregistered by", "MR ", DEREGISTERED },
	{ "window-in-use", "freed by", "window ", FREED_WINDOW },
	{ "ah-in-use", "destroyed by", "AH", DESTROYED_AH },
};

void history_add(enum deed deed, __u64 first, __u64 last, const struct stack *stack)
{
	events[nr_events++ % MEMORY] = (struct event){ deed, first, last, stack };
}

static const struct stack *doer_of(enum deed deed, __u64 value)
{
	for (size_t i = nr_events; i && nr_events - i < MEMORY; i--) {
		const struct event *event = &events[(i - 1) % MEMORY];

		if (event->deed == deed && event->first <= value && value <= event->last)
			return event->stack;
	}
	return NULL;
}

static __u64 number_after(const struct lb_report_entry *entry, const char *words)
{
	const char *found = strstr(entry->text, words);

	return found && !strncmp(found + strlen(words), "0x", 2) ?
	       old_strtoul(found + strlen(words), NULL, 16) : 0;
}

static void find_mistake(const struct lb_report_entry *entry, struct blame *blame)
{
	__u64 instruction = number_after(entry, "by the code at ");

	if (instruction) {
		blame->titles[MISTAKE] = "touched by";
		blame->stacks[MISTAKE] = stack_of_instruction((void *)instruction);
	}
	if (!strcmp(entry->name.text, kinds[BUFFER_CHANGED].name))
		blame->titles[MISTAKE] = "changed before";
	for (const struct clue *clue = clues; clue < clues + sizeof(clues) / sizeof(*clues); clue++)
		if (!strcmp(entry->name.text, clue->name)) {
			__u64 value = number_after(entry, clue->words);

			blame->stacks[MISTAKE] = doer_of(clue->deed, value);
			blame->titles[MISTAKE] = blame->stacks[MISTAKE] ? clue->title : NULL;
		}
}

static void explain(const struct lb_observation *observation)
{
	const struct lb_report_entry *entry = &observation->entry;
	const struct mr *mr = mr_find(number_after(entry, "key "));
	struct qp *qp = qp_find(entry->qp_num);
	struct request *request = NULL;
	struct blame blame = {};

	if (qp && entry->flags & LB_ENTRY_HAS_WR_ID)
		request = qp_request(qp, observation);
	if (request) {
		request->is_blamed = true;
		blame.titles[ORIGIN] = "posted by";
		blame.stacks[ORIGIN] = request->stack;
	} else if (mr) {
		blame.titles[ORIGIN] = "registered by";
		blame.stacks[ORIGIN] = mr->object.made;
	}
	find_mistake(entry, &blame);
	tell_drivers(entry, &blame);
}

void history_explain(void)
{
	struct lb_observation observation;

	while (observer_has_news() && observer_read(&observation))
		explain(&observation);
}
