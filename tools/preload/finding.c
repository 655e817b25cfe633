// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "finding.h"

#define CLEAN(array) clean_text(array, sizeof(array))

/* Scripts match these names and suppress by them: never change one. */
const struct kind_of_finding kinds[NR_KINDS] = {
	[BUFFER_CHANGED] = {
		"buffer-changed", LEVEL_FINDING,
		"Leave the buffer alone until you have polled the completion, or send the data inline."
	},
	[RESULT_USED_EARLY] = {
		"result-used-early", LEVEL_FINDING,
		"Poll the completion before touching the buffer."
	},
	[RECV_BUFFER_USED] = {
		"recv-buffer-used", LEVEL_FINDING,
		"Prepare the buffer before you post the receive, and leave it alone until you have polled the completion."
	},
	[BUFFER_FREED] = {
		"buffer-freed", LEVEL_FINDING,
		"Free a buffer only after its requests have completed, or after you have destroyed their QP."
	},
	[ARM_RACE] = {
		"arm-race", LEVEL_FINDING,
		"After ibv_req_notify_cq(), poll the CQ until it is empty, and only then wait for an event."
	},
	[UNACKED_EVENTS] = {
		"unacked-events", LEVEL_FINDING,
		"Call ibv_ack_cq_events() for every event that ibv_get_cq_event() returns."
	},
	[DESTROY_FAILED] = {
		"destroy-failed", LEVEL_NOTE,
		"Destroy QPs and windows first, then CQs, SRQs, MRs and AHs, then channels and PDs. Check each result."
	},
	[WRONG_KEY] = {
		"wrong-key", LEVEL_FINDING,
		"Put an MR's lkey into SGEs, and give its rkey to the peer. On EFA the two differ."
	},
	[LID_ONLY] = {
		"lid-only", LEVEL_FINDING,
		"Set is_global and the GRH. To test for InfiniBand alone, use rdma-loopback run --like connectx-ib."
	},
	[DESTROYED_IN_FLIGHT] = {
		"destroyed-in-flight", LEVEL_NOTE,
		"If the request matters, poll its completion before you destroy the QP."
	},
	[LEAK] = {
		"leak", LEVEL_NOTE,
		"Destroy each object when you are done with it."
	},
};

const struct kind_of_finding *kind_named(const char *name)
{
	for (int i = 0; i < NR_KINDS; i++)
		if (!strcmp(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}

char *printable(char *text)
{
	for (char *next = text; *next; next++)
		if (*next < ' ' || *next > '~')
			*next = '?';
	return text;
}

static void clean_text(char *text, size_t size)
{
	text[size - 1] = 0;
	printable(text);
}

void calls_clean(struct calls *calls)
{
	CLEAN(calls->title);
	CLEAN(calls->source);
	calls->count %= MAX_FRAMES + 1;
	for (size_t i = 0; i < calls->count; i++) {
		CLEAN(calls->frames[i].function);
		CLEAN(calls->frames[i].file);
		CLEAN(calls->frames[i].object);
		/* It is shown only within a URI, which can encode any byte. */
		calls->frames[i].in_repository[sizeof(calls->frames->in_repository) - 1] = 0;
	}
}

void finding_clean(struct finding *finding)
{
	CLEAN(finding->entry.comm);
	CLEAN(finding->entry.name.text);
	CLEAN(finding->entry.text);
	CLEAN(finding->entry.fix);
	CLEAN(finding->node);
	finding->level %= NR_LEVELS;
	for (int i = 0; i < NR_STACKS; i++)
		calls_clean(&finding->stacks[i]);
}

void finding_set_stream(struct finding *finding, int fd)
{
	struct stat status = {};

	fstat(fd, &status);
	finding->stream[0] = status.st_dev;
	finding->stream[1] = status.st_ino;
}

void frame_print(FILE *out, const struct frame *frame)
{
	if (*frame->function)
		fprintf(out, "%s at ", frame->function);
	if (frame->line)
		fprintf(out, "%s:%llu", frame->file, frame->line);
	else
		fprintf(out, "%s+%#llx", frame->object, frame->address);
}

void calls_print(FILE *out, const struct calls *calls)
{
	if (calls->count)
		fprintf(out, "    %s:\n", calls->title);
	for (size_t i = 0; i < calls->count; i++) {
		fputs("      ", out);
		frame_print(out, &calls->frames[i]);
		fputs("\n", out);
		if (!i && *calls->source)
			fprintf(out, "        | %s\n", calls->source);
	}
}

static void print_whole(FILE *out, const struct finding *finding)
{
	const struct lb_report_entry *entry = &finding->entry;

	fprintf(out, "%s%s: %s\n    in %s", finding->level == LEVEL_ERROR ? "error " : "",
		entry->name.text, entry->text, entry->comm);
	if (*finding->node)
		fprintf(out, " on %s", finding->node);
	if (entry->flags & LB_ENTRY_HAS_WR_ID)
		fprintf(out, ", wr_id 0x%llx", entry->wr_id);
	if (entry->vendor_err)
		fprintf(out, ", vendor_err %u", entry->vendor_err);
	fputs("\n", out);
	for (int i = 0; i < NR_STACKS; i++)
		calls_print(out, &finding->stacks[i]);
	if (*entry->fix)
		fprintf(out, "    fix: %s\n", entry->fix);
}

static void print_note(FILE *out, const struct finding *note)
{
	fprintf(out, "note %s: %s", note->entry.name.text, note->entry.text);
	for (const struct calls *calls = note->stacks; calls < note->stacks + NR_STACKS; calls++)
		if (calls->count) {
			fprintf(out, "; %s ", calls->title);
			frame_print(out, calls->frames);
		}
	fputs("\n", out);
}

void finding_print(int fd, const struct finding *finding)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	if (finding->level == LEVEL_NOTE)
		print_note(out, finding);
	else
		print_whole(out, finding);
	fclose(out);
	for (ssize_t done = 0, now; done < (ssize_t)size; done += now) {
		now = write(fd, text + done, size - done);
		if (now <= 0)
			break;
	}
	free(text);
}
