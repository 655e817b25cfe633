// SPDX-License-Identifier: GPL-2.0

#include <linux/anon_inodes.h>
#include <linux/kfifo.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>

#include "device/device.h"
#include "strict/observer.h"
#include "strict/report.h"

/**
 * struct lb_observer - the files of LB_IOCTL_OBSERVE
 * @users: one for all files, and each checker
 * @files: their number
 * @mm: the process's address space
 * @page: which the process maps. The driver relies on nothing that it reads there.
 * @reports: take the messages, while a file is open
 * @nr_reports: their number
 * @lock: guards @unread, and the counts in @page; no lock is taken under it
 * @unread: what does not fit is dropped, as the reports have it anyway
 */
struct lb_observer {
	struct kref users;
	refcount_t files;
	struct mm_struct *mm;
	struct lb_observer_page *page;
	struct lb_report *reports[LB_MAX_NESTED];
	unsigned int nr_reports;
	spinlock_t lock;	/* see above */
	DECLARE_KFIFO(unread, struct lb_observation, 16);
};

/* Those that have a file, indexed by the address of their @mm. */
static DEFINE_XARRAY_FLAGS(lb_observers, XA_FLAGS_ACCOUNT);

static void lb_observer_free(struct kref *users)
{
	struct lb_observer *observer = container_of(users, struct lb_observer, users);

	free_page((unsigned long)observer->page);
	mmdrop(observer->mm);
	kfree(observer);
}

/* @observer may be NULL. */
void lb_observer_put(struct lb_observer *observer)
{
	if (observer)
		kref_put(&observer->users, lb_observer_free);
}

/* The calling process is opening a device under a check. Get its observer, or NULL. */
struct lb_observer *lb_observer_adopt(void)
{
	struct lb_observer *observer;

	xa_lock(&lb_observers);
	observer = xa_load(&lb_observers, (unsigned long)current->mm);
	if (observer)
		kref_get(&observer->users);
	xa_unlock(&lb_observers);
	if (!observer)
		return NULL;

	spin_lock_irq(&observer->lock);
	WRITE_ONCE(observer->page->openings, observer->page->openings + 1);
	spin_unlock_irq(&observer->lock);
	return observer;
}

void lb_observer_tell(struct lb_observer *observer, const struct lb_observation *observation)
{
	unsigned long flags;

	spin_lock_irqsave(&observer->lock, flags);
	kfifo_in(&observer->unread, observation, 1);
	WRITE_ONCE(observer->page->unread, kfifo_len(&observer->unread));
	spin_unlock_irqrestore(&observer->lock, flags);
}

void lb_observer_count_hold(struct lb_observer *observer)
{
	spin_lock_irq(&observer->lock);
	WRITE_ONCE(observer->page->holds, observer->page->holds + 1);
	spin_unlock_irq(&observer->lock);
}

/* Interrupts are off. */
void lb_observer_count_write(struct lb_observer *observer, u32 writer)
{
	struct lb_observer_page *page = observer->page;

	spin_lock(&observer->lock);
	if (page->writer != writer) {
		WRITE_ONCE(page->last_of_others, page->writes);
		/* The process reads these two in the other order. */
		smp_store_release(&page->writer, writer);
	}
	WRITE_ONCE(page->writes, page->writes + 1);
	spin_unlock(&observer->lock);
}

static ssize_t lb_observer_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct lb_observer *observer = file->private_data;
	struct lb_observation observation;
	bool got;

	if (size < sizeof(observation))
		return -EINVAL;
	spin_lock_irq(&observer->lock);
	got = kfifo_out(&observer->unread, &observation, 1);
	WRITE_ONCE(observer->page->unread, kfifo_len(&observer->unread));
	spin_unlock_irq(&observer->lock);
	if (!got)
		return 0;
	return copy_to_user(to, &observation, sizeof(observation)) ? -EFAULT : sizeof(observation);
}

static ssize_t lb_observer_write(struct file *file, const char __user *from, size_t size,
				 loff_t *position)
{
	struct lb_observer *observer = file->private_data;
	ssize_t result = -EPIPE;
	unsigned int i;
	int err;

	if (!size || size > LB_MESSAGE_SIZE)
		return -EINVAL;
	/* The reports cover this process, and not whoever has been given its file. */
	if (current->mm != observer->mm)
		return -EPERM;
	for (i = 0; i < observer->nr_reports; i++) {
		err = lb_report_send(observer->reports[i], from, size);
		if (!err)
			result = size;
		else if (err != -EPIPE)
			return err;
	}
	return result;
}

static int lb_observer_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct lb_observer *observer = file->private_data;
	struct page *page = virt_to_page(observer->page);

	return vm_map_pages(vma, &page, 1);
}

static void lb_observer_close(struct lb_observer *observer)
{
	if (!refcount_dec_and_test(&observer->files))
		return;
	xa_cmpxchg(&lb_observers, (unsigned long)observer->mm, observer, NULL, 0);
	lb_reports_put(observer->reports, observer->nr_reports);
	lb_observer_put(observer);
}

static int lb_observer_release(struct inode *inode, struct file *file)
{
	lb_observer_close(file->private_data);
	return 0;
}

static const struct file_operations lb_observer_fops = {
	.owner = THIS_MODULE,
	.release = lb_observer_release,
	.read = lb_observer_read,
	.write = lb_observer_write,
	.mmap = lb_observer_mmap,
};

static int lb_observer_publish(struct lb_observer *observer)
{
	if (!observer->page)
		return -ENOMEM;
	if (!observer->nr_reports)
		return -ENOENT;
	return xa_insert(&lb_observers, (unsigned long)observer->mm, observer, GFP_KERNEL);
}

static struct lb_observer *lb_observer_create(void)
{
	struct lb_observer *observer = kzalloc_obj(*observer, GFP_KERNEL_ACCOUNT);
	int err;

	BUILD_BUG_ON(sizeof(*observer->page) > PAGE_SIZE);

	if (!observer)
		return ERR_PTR(-ENOMEM);
	kref_init(&observer->users);
	refcount_set(&observer->files, 1);
	spin_lock_init(&observer->lock);
	INIT_KFIFO(observer->unread);
	observer->mm = current->mm;
	mmgrab(observer->mm);
	observer->page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	observer->nr_reports = lb_reports_join(observer->reports, false);

	err = lb_observer_publish(observer);
	if (!err)
		return observer;
	lb_observer_close(observer);
	return ERR_PTR(err);
}

/* Returns a descriptor. An observer asks for another if its program has closed the first. */
int lb_observer_open(void)
{
	struct lb_observer *observer;
	int fd;

	xa_lock(&lb_observers);
	observer = xa_load(&lb_observers, (unsigned long)current->mm);
	if (observer && !refcount_inc_not_zero(&observer->files))
		observer = NULL;
	xa_unlock(&lb_observers);
	observer = observer ?: lb_observer_create();
	if (IS_ERR(observer))
		return PTR_ERR(observer);

	fd = anon_inode_getfd("[" KBUILD_MODNAME "]", &lb_observer_fops, observer,
			      O_RDWR | O_CLOEXEC);
	if (fd < 0)
		lb_observer_close(observer);
	return fd;
}
