// SPDX-License-Identifier: GPL-2.0
/*
 * Sets lists of WRITEs against memcpy() between the same buffers: bench_lists
 * Prints one line of CSV for each size and layout.
 *
 * A system call in UML takes as long as a copy of a MiB or more, and reading the clock is one.
 * So a list is long, and only its last request is signalled.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../bench.h"
#include "layout.h"
#include "lib/work.h"

#define SHORTEST (64 * KIB)
#define LONGEST (16 * MIB)
#define LIST_BYTES (256 * MIB)
#define DEPTH (LIST_BYTES / SHORTEST)
#define TRIES 10

struct job {
	struct endpoint a, b;
	struct ibv_mr *from, *to;
	struct request list[DEPTH];
	size_t size;
};

static void make_list(struct job *job)
{
	struct request *last = &job->list[LIST_BYTES / job->size - 1];

	for (struct request *req = job->list; req <= last; req++) {
		request_init(req, &job->a, IBV_WR_RDMA_WRITE, 1, 0, job->size);
		request_target(req, (uintptr_t)job->to->addr, job->to->rkey);
		req->sge.addr = (uintptr_t)job->from->addr;
		req->sge.lkey = job->from->lkey;
		if (req != last) {
			req->wr.send_flags = 0;
			req->wr.next = &req[1].wr;
		}
	}
}

static void by_write(struct job *job)
{
	post(&job->a, job->list);
	must(send_ok(&job->a, 1));
}

static void by_memcpy(struct job *job)
{
	for (size_t done = 0; done < LIST_BYTES; done += job->size)
		keep(memcpy(job->to->addr, job->from->addr, job->size));
}

/* The best MiB/s, as the host may take the CPU away, and the first try warms the caches. */
static double speed(void (*copy)(struct job *), struct job *job)
{
	__u64 least_us = UINT64_MAX;

	memset(job->to->addr, BLANK, job->size);
	for (int i = 0; i < TRIES; i++) {
		__u64 start = now_us(), us;

		copy(job);
		us = now_us() - start;
		least_us = MIN(least_us, us);
	}
	must(is_filled(job->to->addr, job->size, 1));
	return 1e6 * (LIST_BYTES / MIB) / least_us;
}

static void compare(struct job *job, bool scattered)
{
	__u8 *buffer = lay_out(2 * LONGEST, scattered);

	fill(buffer, LONGEST, 1);
	job->from = ibv_reg_mr(job->a.pd, buffer, LONGEST, ACCESS_ALL);
	job->to = ibv_reg_mr(job->b.pd, buffer + LONGEST, LONGEST, ACCESS_ALL);
	must(job->from && job->to);

	for (job->size = SHORTEST; job->size <= LONGEST; job->size *= 4) {
		double ours, limit;

		make_list(job);
		ours = speed(by_write, job);
		limit = speed(by_memcpy, job);
		printf("%ld,%s,%zu,%.0f,%.0f\n", sysconf(_SC_NPROCESSORS_ONLN),
		       scattered ? "scattered" : "contiguous", job->size / KIB, ours, limit);
	}
}

int main(void)
{
	static struct job job;

	pair_open(&job.a, &job.b, OPTS(.depth = DEPTH, .sge = 1));
	compare(&job, false);
	compare(&job, true);
	return EXIT_SUCCESS;
}
