/* SPDX-License-Identifier: GPL-2.0 */
/* A report has the findings and errors of one check, from all the processes that it covers. */
#ifndef LB_STRICT_REPORT_H
#define LB_STRICT_REPORT_H

#include <linux/kref.h>
#include <linux/wait.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_loopback.h>

#include "strict/held.h"

/* Findings and errors each get this much room, so that errors cannot crowd findings out. */
#define LB_REPORT_ROOM		256
#define LB_REPORT_LETTERS	32
#define LB_REPORT_SENTENCES	64
#define LB_SENTENCE_SIZE	128

/* A process joins only this many nested checks. Those further out count it as unchecked. */
#define LB_MAX_NESTED		8

/* lb_explain()'s last sentence about a QP, kept for the request that fails with that cause. */
struct lb_sentence {
	u32 qp_num;
	u32 cause;
	char text[LB_SENTENCE_SIZE];
};

/**
 * struct lb_report - the findings of a process and its descendants
 * @users: the file, and each checker
 * @rcu: a lookup, or a refused verb, can find a report that is being freed
 * @owner: that process
 * @cred: its credentials
 * @suppressed: a bit for each finding that is not looked for
 * @wait: for a new entry, and for a change of @letters
 * @lock: guards the rest; no lock but @wait's is taken under it
 * @totals: as the ABI has them
 * @run: the timing of the present run
 * @count: of @entries
 * @findings: how many of those are findings
 * @kinds: for each entry, the value by which a repeat from its process is recognised
 * @entries: in the order in which they first occurred
 * @letters: the messages that the owner has yet to take
 * @nr_letters: their number
 * @closed: the owner will take no more
 * @devices: for each entry, the name of its device
 * @sentences: by QP number
 */
struct lb_report {
	struct kref users;
	struct rcu_head rcu;
	struct pid *owner;
	const struct cred *cred;
	unsigned long suppressed;
	wait_queue_head_t wait;

	spinlock_t lock;	/* see above */
	struct lb_report_totals totals;
	struct lb_run run;
	u32 count;
	u32 findings;
	const void *kinds[2 * LB_REPORT_ROOM];
	struct lb_report_entry entries[2 * LB_REPORT_ROOM];
	struct list_head letters;
	u32 nr_letters;
	bool closed;
	char devices[2 * LB_REPORT_ROOM][IB_DEVICE_NAME_MAX];
	struct lb_sentence sentences[LB_REPORT_SENTENCES];
};

struct lb_report *lb_report_open(void);
void lb_report_close(struct lb_report *report);
unsigned int lb_reports_join(struct lb_report **reports, bool opening);
void lb_reports_put(struct lb_report **reports, unsigned int count);
void lb_report_put(struct lb_report *report);

struct lb_report_entry *lb_report_begin(struct lb_report *report, const void *kind,
					pid_t pid, bool finding);
bool lb_report_read(struct lb_report *report, u64 index, struct lb_report_entry *entry);

/* letters.c */
int lb_report_send(struct lb_report *report, const void __user *from, u32 size);
void lb_report_note_unobserved(struct lb_report *report);
int lb_report_receive(struct lb_report *report, struct lb_message __user *to);
void lb_report_refuse_letters(struct lb_report *report);

#endif /* LB_STRICT_REPORT_H */
