// SPDX-License-Identifier: GPL-2.0
/* The messages that wait for the owner of a report. The driver does not interpret them. */

#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "strict/report.h"

/* A struct lb_message that is no larger than it need be. It is charged to its sender. */
struct lb_letter {
	struct list_head node;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	u32 size;
	u8 data[];
};

static struct lb_letter *lb_letter_alloc(const struct lb_report *report, u32 size)
{
	struct lb_letter *letter = kvzalloc(struct_size(letter, data, size), GFP_KERNEL_ACCOUNT);

	if (!letter)
		return NULL;
	letter->pid = pid_nr_ns(task_tgid(current), ns_of_pid(report->owner));
	get_task_comm(letter->comm, current->group_leader);
	letter->size = size;
	return letter;
}

static int lb_letter_post(struct lb_report *report, struct lb_letter *letter)
{
	int err;

	spin_lock_irq(&report->lock);
	err = report->closed ? -EPIPE : report->nr_letters == LB_REPORT_LETTERS ? -EAGAIN : 0;
	if (!err) {
		list_add_tail(&letter->node, &report->letters);
		WRITE_ONCE(report->nr_letters, report->nr_letters + 1);
		wake_up(&report->wait);
	}
	spin_unlock_irq(&report->lock);
	return err;
}

static bool lb_has_room(const struct lb_report *report)
{
	return READ_ONCE(report->nr_letters) < LB_REPORT_LETTERS;
}

/* Only a fatal signal ends the wait, as a repeat would give other reports the message twice. */
int lb_report_send(struct lb_report *report, const void __user *from, u32 size)
{
	struct lb_letter *letter = lb_letter_alloc(report, size);
	int err = -EFAULT;

	if (!letter)
		return -ENOMEM;
	if (!copy_from_user(letter->data, from, size))
		do {
			err = wait_event_killable(report->wait, lb_has_room(report)) ?:
			      lb_letter_post(report, letter);
		} while (err == -EAGAIN);
	if (err)
		kvfree(letter);
	return err;
}

/* This never waits, as an owner need not know of messages. */
void lb_report_note_unobserved(struct lb_report *report)
{
	struct lb_letter *letter = lb_letter_alloc(report, 0);

	if (letter && lb_letter_post(report, letter))
		kvfree(letter);
}

static struct lb_letter *lb_letter_take(struct lb_report *report)
{
	struct lb_letter *letter;

	spin_lock_irq(&report->lock);
	letter = list_first_entry_or_null(&report->letters, struct lb_letter, node);
	if (letter) {
		list_del(&letter->node);
		WRITE_ONCE(report->nr_letters, report->nr_letters - 1);
		wake_up(&report->wait);
	}
	spin_unlock_irq(&report->lock);
	return letter;
}

int lb_report_receive(struct lb_report *report, struct lb_message __user *to)
{
	struct lb_letter *letter = lb_letter_take(report);
	bool failed;

	if (!letter)
		return -ENOENT;
	failed = put_user(letter->pid, &to->pid) || put_user(letter->size, &to->size) ||
		 copy_to_user(to->comm, letter->comm, sizeof(to->comm)) ||
		 copy_to_user(to->data, letter->data, letter->size);
	kvfree(letter);
	return failed ? -EFAULT : 0;
}

/* Drop what waits, and fail the senders from now on. */
void lb_report_refuse_letters(struct lb_report *report)
{
	struct lb_letter *letter;

	spin_lock_irq(&report->lock);
	report->closed = true;
	spin_unlock_irq(&report->lock);
	while ((letter = lb_letter_take(report)))
		kvfree(letter);
}
