// SPDX-License-Identifier: GPL-2.0
/*
 * The way of a finding to standard error and to the check. It is noted under the lock, and
 * delivered when its thread leaves. One of a name from one origin is delivered only once.
 */
#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "preload.h"

#define MOST_TOLD	1024

struct news {
	struct news *next, *next_pending;
	struct lb_report_entry entry;
	struct blame blame;
	enum level level;
	bool is_drivers;
	__u64 id;
	__u64 count;			/* written under the library's lock */
};

/* Guards the symboliser, and each delivered news. It comes before the library's lock. */
static pthread_mutex_t telling = PTHREAD_MUTEX_INITIALIZER;
static struct news *told;
static int nr_told;
static __thread struct news *pending;

void telling_lock(void)
{
	inside++;
	pthread_mutex_lock(&telling);
}

void telling_unlock(bool forget)
{
	if (forget) {
		told = NULL;
		nr_told = 0;
	}
	pthread_mutex_unlock(&telling);
	inside--;
}

/* Count an occurrence. If it is the first, return its news for the caller to fill. */
static struct news *begin(const char *name, enum level level, const struct blame *blame)
{
	struct news *news, **last;
	struct timespec now;

	for (news = told; news; news = news->next)
		if (news->blame.stacks[ORIGIN] == blame->stacks[ORIGIN] &&
		    !strcmp(news->entry.name.text, name)) {
			POKE(news->count, news->count + 1);
			return NULL;
		}
	/* Notes must not crowd findings out. */
	if (nr_told >= (level == LEVEL_FINDING ? MOST_TOLD : MOST_TOLD / 4))
		return NULL;

	nr_told++;
	clock_gettime(CLOCK_MONOTONIC, &now);
	news = allocate(sizeof(*news));
	*news = (struct news){
		.next = told, .blame = *blame, .level = level, .count = 1,
		/* A pid can be used again, and an exec keeps it. */
		.id = now.tv_sec * 1000000000ULL + now.tv_nsec + nr_told,
	};
	SET(news->entry.name.text, name);
	POKE(told, news);
	for (last = &pending; *last; last = &(*last)->next_pending)
		;
	*last = news;
	return news;
}

void tell(const struct blame *blame, const char *format, ...)
{
	const struct kind_of_finding *kind = &kinds[blame->kind];
	struct news *news = begin(kind->name, kind->level, blame);
	struct lb_report_entry *entry;
	va_list args;
	int length;

	if (!news)
		return;
	entry = &news->entry;
	SET(entry->fix, kind->fix);
	prctl(PR_GET_NAME, entry->comm);
	entry->qp_num = blame->qp_num;
	if (blame->wr_id) {
		entry->wr_id = *blame->wr_id;
		entry->flags = LB_ENTRY_HAS_WR_ID;
	}
	if (blame->qp_num)
		length = sprintf(entry->text, "QP %u (pid %d): ", blame->qp_num, getpid());
	else
		length = sprintf(entry->text, "pid %d: ", getpid());
	va_start(args, format);
	vsnprintf(entry->text + length, sizeof(entry->text) - length, format, args);
	va_end(args);
}

void tell_drivers(const struct lb_report_entry *entry, const struct blame *blame)
{
	enum level level = entry->flags & LB_ENTRY_IS_FINDING ? LEVEL_FINDING : LEVEL_ERROR;
	struct news *news = begin(entry->name.text, level, blame);

	if (!news)
		return;
	news->entry = *entry;
	news->is_drivers = true;
}

static struct finding *compose(const struct news *news)
{
	struct finding *finding = allocate(sizeof(*finding));
	const char *node = getenv("RDMA_LOOPBACK_NODE");

	finding->entry = news->entry;
	finding->id = news->id;
	finding->level = news->level;
	finding->is_drivers = news->is_drivers;
	if (node && getenv("RDMA_LOOPBACK_NODES"))
		snprintf(finding->node, sizeof(finding->node), "node%s", node);
	for (int i = 0; i < NR_STACKS; i++)
		if (news->blame.stacks[i]) {
			SET(finding->stacks[i].title, news->blame.titles[i] ?: "");
			symbolise(news->blame.stacks[i], &finding->stacks[i]);
		}
	finding_clean(finding);
	return finding;
}

/* A check gets what its rules suppress too, as that stands in for the driver's entry. */
static bool deliver(struct news *news)
{
	struct finding *finding;
	bool fails;

	if (news->blame.titles[MISTAKE] && !news->blame.stacks[MISTAKE])
		news->blame.stacks[MISTAKE] = stack_here();
	news->entry.count = 1;
	finding = compose(news);
	fails = finding_stands(finding) && finding->level == LEVEL_FINDING;
	if (fails)
		finding_set_stream(finding, STDERR_FILENO);
	/* A process that outlives its check must not fail. */
	fails &= observer_send(finding, sizeof(*finding));
	if (fails)
		finding_print(STDERR_FILENO, finding);
	free(finding);
	return fails;
}

bool deliver_pending(void)
{
	int error = errno, cancel_state;
	bool fails = false;

	if (!pending)
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	telling_lock();
	for (; pending; pending = pending->next_pending)
		fails |= observer_is_open() && deliver(pending);
	if (fails)
		process_fail();
	telling_unlock(false);
	pthread_setcancelstate(cancel_state, NULL);
	errno = error;
	return fails;
}

void await_deliveries(void)
{
	telling_lock();
	telling_unlock(false);
}

void deliver_counts(void)
{
	for (struct news *news = PEEK(told); news; news = news->next)
		if (PEEK(news->count) > 1)
			observer_send(&(struct recount){ news->id, PEEK(news->count) },
				      sizeof(struct recount));
}

bool is_wanted(enum kind kind, struct stack *origin)
{
	struct news news = { .level = kinds[kind].level, .blame.stacks[ORIGIN] = origin };
	struct finding *finding;
	bool wanted;

	if (origin && PEEK(origin->asked) & 1 << kind)
		return PEEK(origin->wanted) & 1 << kind;
	SET(news.entry.name.text, kinds[kind].name);
	telling_lock();
	finding = compose(&news);
	wanted = finding_stands(finding);
	free(finding);
	if (origin) {
		POKE(origin->wanted, origin->wanted | wanted << kind);
		POKE(origin->asked, origin->asked | 1 << kind);
	}
	telling_unlock(false);
	return wanted;
}
