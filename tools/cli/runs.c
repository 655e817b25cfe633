// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "../preload/finding.h"
#include "commands.h"
#include "driver.h"
#include "report.h"
#include "runs.h"

#define MAX_RUNS 1000000

static const struct {
	const char *name, *words;
} releases[] = {
	[LB_RELEASE_POLL] = { "poll", "until its CQ was polled" },
	[LB_RELEASE_ARM] = { "arm", "until a CQ was armed" },
	[LB_RELEASE_SLEEP] = { "sleep", "until its thread slept" },
	[LB_RELEASE_LIMIT] = { "limit", "and nobody polled its CQ in that time" },
	[LB_RELEASE_POST] = { "post", "until a later post" },
	[LB_RELEASE_MODIFY] = { "modify", "until its QP was modified or destroyed" },
	[LB_RELEASE_EXIT] = { "exit", "until its process ended" },
};

static long wanted = 1, begun;
/* The seeds wrap around, so that --seed takes each of them. */
static uint32_t first_seed;
static bool stopped;
static struct json_object *held;

static uint32_t present_seed(void)
{
	return first_seed + begun - 1;
}

void runs_set_count(const char *text)
{
	wanted = number_from(text, "a number of runs", 1, MAX_RUNS);
}

void runs_set_seed(const char *text)
{
	first_seed = number_from(text, "a seed", 0, UINT32_MAX);
}

bool runs_begin_next(int driver)
{
	__u64 seed;

	if (stopped || begun == wanted)
		return false;
	begun++;
	seed = present_seed();
	if (ioctl(driver, LB_IOCTL_SEED, &seed))
		err(EXIT_NO_CHECK,
		    "cannot set the seed; reload rdma_loopback if it is older than this tool");
	return true;
}

void runs_stop(void)
{
	stopped = true;
}

static void show_request(struct lb_held_request *request)
{
	struct json_object *object = json_object_new_object();

	fprintf(stderr, "    %s (pid %d), QP %u: %s of %u bytes, wr_id 0x%llx",
		printable(request->comm), request->pid, request->qp_num, request->opcode.text,
		request->length, request->wr_id);
	if (request->followers)
		fprintf(stderr, ", with %u more behind it", request->followers);
	fprintf(stderr, ": held for %.1f ms, %s\n", request->held_us / 1000.0,
		releases[request->release].words);

	json_number(object, "pid", request->pid);
	json_text(object, "process", request->comm);
	json_number(object, "qp", request->qp_num);
	json_text(object, "opcode", request->opcode.text);
	json_number(object, "length", request->length);
	json_wr_id(object, request->wr_id);
	json_number(object, "followers", request->followers);
	json_number(object, "us", request->held_us);
	json_text(object, "until", releases[request->release].name);
	json_object_array_add(held, object);
}

static void show_held(int driver)
{
	struct lb_held_request request = {};

	if (ioctl(driver, LB_IOCTL_HELD, &request))
		return;
	held = json_object_new_array();
	warnx("the command failed with no finding. These requests were the last to be held:");
	do {
		if (request.release < sizeof(releases) / sizeof(*releases))
			show_request(&request);
		request.index++;
	} while (!ioctl(driver, LB_IOCTL_HELD, &request));
	warnx("--seed %d holds none. If that passes, the program counts on a request too early.",
	      LB_SEED_EARLY);
}

void runs_explain(int driver, bool has_findings)
{
	runs_stop();
	if (!has_findings)
		show_held(driver);
	if (wanted > 1 || first_seed)
		warnx("run %ld of %ld failed; --seed %u repeats its timing", begun, wanted,
		      present_seed());
}

void runs_add_to_json(struct json_object *report)
{
	json_number(report, "runs", begun);
	json_number(report, "seed", present_seed());
	if (held)
		json_object_object_add(report, "held", held);
}
