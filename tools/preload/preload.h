/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The library that "run" and "check" preload. It knows only libibverbs' public ABI: it takes
 * the place of exported verbs, and of entries in the tables of contexts, QPs and CQs.
 *
 * One lock, which enter() takes, guards all that has no lock of its own. Only a QP's
 * @posting comes before it. The provider and the dynamic loader call free() under their
 * own locks, and free() takes ours. So neither is called between enter() and leave().
 */
#ifndef PRELOAD_PRELOAD_H
#define PRELOAD_PRELOAD_H

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "finding.h"

#define EXPORT		__attribute__((__visibility__("default")))
#define SET(array, text) snprintf(array, sizeof(array), "%s", text)
#define PEEK(variable)	__atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define POKE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

/* The function of libibverbs that ours hides. */
#define NEXT_AT(name, version) ({						\
	static void *found;							\
										\
	if (!PEEK(found))							\
		POKE(found, next_verb(#name, "IBVERBS_" version));		\
	(typeof(name) *)PEEK(found);						\
})
#define NEXT(name) NEXT_AT(name, "1.1")

/* From the linker: the start and the end of our code. */
extern const char __ehdr_start[], __etext[] __attribute__((__visibility__("hidden")));

/* loader.c */
struct module {
	const char *path;		/* empty for the program */
	unsigned long bias;
};

bool has_libibverbs(void);
void *next_verb(const char *name, const char *version);
bool module_at(const void *address, struct module *module);
/* Whether the name of the file that has @address begins with @prefix. */
bool module_is(const void *address, const char *prefix);

/* adapter.c; for a context of rxe's provider */
struct ibv_context;
void adapter_take_over(struct ibv_context *ibv);

/* process.c */
/* How deep this thread is in the library, whose own calls of free() are not the program's. */
extern __thread int inside;

void enter(void);
/* Without the driver's news. Whoever calls free() may hold locks that a delivery needs. */
void enter_quietly(void);
/* Delivers what tell() has been given. Returns true if that has failed the process. */
bool leave(void);
/* These end the process if they fail. The first does not zero the memory. */
void *allocate_raw(size_t size);
void *allocate(size_t size);
/* From now on the process's status is EXIT_FINDINGS. */
void process_fail(void);
void process_end(void);

/* stack.c */
#define MAX_CALLS 32

/* Equal stacks are one object, which is never freed. */
struct stack {
	struct stack *next;
	__u64 posts;			/* requests from here */
	__u64 bytes;			/* in those of them that were read */
	__u64 left;			/* objects from here, during a review */
	__u32 asked;			/* a bit for each kind, of which @wanted has the answer */
	__u32 wanted;
	int count;
	void *calls[];			/* return addresses */
};

void stack_init(void);
/* The program's stack at its call of us. Not under the lock. */
struct stack *stack_here(void);
struct stack *stack_of_instruction(void *address);
/* False in a signal's handler, and if there is no way to tell. */
bool stack_is_free_of_signals(void);
/* For a fork. */
void stacks_lock(void);
void stacks_unlock(void);

/* symbols.c; for one thread at a time */
void symbolise(const struct stack *stack, struct calls *calls);

/* tell.c */
struct blame {
	enum kind kind;
	__u32 qp_num;
	const __u64 *wr_id;
	/* With a title but no stack, the mistake's is that of the current call. */
	const char *titles[NR_STACKS];
	const struct stack *stacks[NR_STACKS];
};

/* Under the lock. The text follows "QP 5 (pid 812): ", or "pid 812: ". */
[[gnu::format(printf, 2, 3)]]
void tell(const struct blame *blame, const char *format, ...);
void tell_drivers(const struct lb_report_entry *entry, const struct blame *blame);
bool deliver_pending(void);
/* Those that other threads are in the middle of. */
void await_deliveries(void);
/* A signal's handler may call this. */
void deliver_counts(void);
/* Whether @kind, about what @origin has posted, would be reported. Not under the lock. */
bool is_wanted(enum kind kind, struct stack *origin);
/* For a fork. */
void telling_lock(void);
void telling_unlock(bool forget);

/* observer.c */
/* Held while a device is opened, and before all other locks. */
void opening_lock(void);
void opening_unlock(void);
/* It stays closed unless this process is under a check. */
void observer_open(void);
void observer_close(void);
bool observer_is_open(void);
bool observer_send(const void *message, size_t size);
__u32 observer_openings(void);
/* If this changes during a post, the driver holds requests until it is told of a poll. */
__u32 observer_holds(void);
/* Of the QP's send CQ. The driver leaves it to us from then on. Not under the lock. */
void observer_tell_poll(__u32 qp_num);
/* Counts the WRITEs and atomics that reach this process. */
__u32 observer_writes(void);
/* Whether one has come @since that count, from any QP @except this one. */
bool observer_was_written(__u32 since, __u32 except);
bool observer_has_news(void);
bool observer_read(struct lb_observation *observation);
bool observer_ask(__u32 qp_num, struct lb_qp_status *status);

/* history.c; under the lock */
enum deed { UNMAPPED, DEREGISTERED, FREED_WINDOW, DESTROYED_AH };

/* @stack has done @deed to the addresses or keys from @first to @last. */
void history_add(enum deed deed, __u64 first, __u64 last, const struct stack *stack);
/* Take what the driver has found. enter() does so. */
void history_explain(void);

#endif
