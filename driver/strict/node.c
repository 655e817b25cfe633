// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/infiniband/loopback, through which any user can read a report or the state of QPs.
 * It is separate from the uverbs files, because both of those can span several devices. A
 * file's private data is its report, once it has one.
 */

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/poll.h>

#include "strict/checker.h"
#include "strict/hooks.h"
#include "strict/status.h"

#ifdef LB_OUT_OF_TREE
#include "compat/ptrace.h"
#endif

static struct lb_report *lb_report_in(struct file *file)
{
	/* Pairs with lb_node_check(). */
	return smp_load_acquire(&file->private_data);
}

static int lb_node_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int lb_node_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		lb_report_close(file->private_data);
	return 0;
}

static ssize_t lb_node_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct lb_report *report = lb_report_in(file);
	struct lb_report_entry entry;

	if (!report || size < sizeof(entry) || (u64)*position % sizeof(entry))
		return -EINVAL;
	if (!lb_report_read(report, (u64)*position / sizeof(entry), &entry))
		return 0;
	if (copy_to_user(to, &entry, sizeof(entry)))
		return -EFAULT;
	*position += sizeof(entry);
	return sizeof(entry);
}

static __poll_t lb_node_poll(struct file *file, poll_table *table)
{
	struct lb_report *report = lb_report_in(file);
	__poll_t events = 0;

	if (!report)
		return EPOLLERR;
	poll_wait(file, &report->wait, table);
	if (READ_ONCE(report->count) * sizeof(*report->entries) > READ_ONCE(file->f_pos))
		events |= EPOLLIN | EPOLLRDNORM;
	if (READ_ONCE(report->nr_letters))
		events |= EPOLLPRI;
	return events;
}

static int lb_node_check(struct file *file)
{
	struct lb_report *report = lb_report_open();

	if (IS_ERR(report))
		return PTR_ERR(report);
	if (!cmpxchg(&file->private_data, NULL, report))
		return 0;
	lb_report_close(report);
	return -EBUSY;
}

/* Returns the finding that has the name, or an error. */
static int lb_node_finding(const void __user *from)
{
	struct lb_word name;
	int i;

	if (copy_from_user(&name, from, sizeof(name)))
		return -EFAULT;
	for (i = 0; i < LB_NR_FINDINGS; i++)
		if (!strncmp(name.text, lb_findings[i].name, sizeof(name.text)))
			return i;
	return -ENOENT;
}

static int lb_node_suppress(struct lb_report *report, const void __user *from)
{
	int finding = lb_node_finding(from);

	if (finding < 0)
		return finding;
	set_bit(finding, &report->suppressed);
	return 0;
}

static int lb_node_totals(struct lb_report *report, void __user *to)
{
	struct lb_report_totals totals;

	spin_lock_irq(&report->lock);
	totals = report->totals;
	spin_unlock_irq(&report->lock);
	return copy_to_user(to, &totals, sizeof(totals)) ? -EFAULT : 0;
}

static int lb_node_device(struct lb_report *report, struct lb_entry_device __user *user)
{
	struct lb_report_entry entry;
	u32 index;

	BUILD_BUG_ON(sizeof(user->name) != sizeof(*report->devices));

	if (get_user(index, &user->index))
		return -EFAULT;
	if (!lb_report_read(report, index, &entry))
		return -ENOENT;
	index = array_index_nospec(index, ARRAY_SIZE(report->devices));
	return copy_to_user(user->name, report->devices[index], sizeof(user->name)) ? -EFAULT : 0;
}

static int lb_node_next_qp(struct lb_qp_status __user *user)
{
	struct lb_qp_status status;
	u32 cursor;
	int err;

	err = get_user(cursor, &user->cursor) ?: lb_next_qp_status(cursor, &status);
	if (err)
		return err;
	return copy_to_user(user, &status, sizeof(status)) ? -EFAULT : 0;
}

static long lb_node_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct lb_report *report = lb_report_in(file);

	switch (command) {
	case LB_IOCTL_CHECK:
		return lb_node_check(file);
	case LB_IOCTL_SUPPRESS:
		return report ? lb_node_suppress(report, (void __user *)arg) : -EINVAL;
	case LB_IOCTL_TOTALS:
		return report ? lb_node_totals(report, (void __user *)arg) : -EINVAL;
	case LB_IOCTL_OBSERVE:
		return lb_observer_open();
	case LB_IOCTL_POLL:
		return lb_hear_of_poll((void __user *)arg);
	case LB_IOCTL_NEXT_MESSAGE:
		return report ? lb_report_receive(report, (void __user *)arg) : -EINVAL;
	case LB_IOCTL_ENTRY_DEVICE:
		return report ? lb_node_device(report, (void __user *)arg) : -EINVAL;
	case LB_IOCTL_NEXT_QP:
		return lb_node_next_qp((void __user *)arg);
	case LB_IOCTL_QP_CQS:
		return lb_tell_cqs((void __user *)arg);
	case LB_IOCTL_KNOWS_FINDING:
		return min_t(int, lb_node_finding((void __user *)arg), 0);
	case LB_IOCTL_SEED:
		return report ? lb_held_begin_run(report, (void __user *)arg) : -EINVAL;
	case LB_IOCTL_HELD:
		return report ? lb_held_tell(report, (void __user *)arg) : -EINVAL;
	default:
		return -ENOTTY;
	}
}

static const struct file_operations lb_node_fops = {
	.owner = THIS_MODULE,
	.open = lb_node_open,
	.release = lb_node_release,
	.read = lb_node_read,
	.poll = lb_node_poll,
	.unlocked_ioctl = lb_node_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice lb_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.nodename = LB_NODE,
	.mode = 0666,
	.fops = &lb_node_fops,
};

int __init lb_strict_init(void)
{
#ifdef LB_OUT_OF_TREE
	int err = lb_ptrace_init();

	if (err)
		return err;
	err = misc_register(&lb_node);
	if (err)
		lb_ptrace_exit();
	return err;
#else
	return misc_register(&lb_node);
#endif
}

void lb_strict_exit(void)
{
	misc_deregister(&lb_node);
#ifdef LB_OUT_OF_TREE
	lb_ptrace_exit();
#endif
}
