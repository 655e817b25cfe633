// SPDX-License-Identifier: GPL-2.0
/*
 * A poll begins by reading the indices in the first page of the CQ's ring. If we unmap that
 * page, the next poll causes a page fault, and so tells us.
 *
 * Each trap is a file, which replaces the uverbs file in the ring's mappings. That gives
 * the mappings an address_space of their own, through which we can unmap them. It also
 * keeps the module loaded for as long as they can fault.
 */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "strict/hooks.h"
#include "strict/trap.h"

struct lb_trap {
	struct inode *inode;
	void (*wake)(u32 id, enum lb_release why);
	spinlock_t lock;	/* guards the lists; no lock is taken under it */
	struct list_head waiters;
	struct list_head remote_waiters;
};

/* Wake those in @list whose requests @mm has posted, or all of them if @mm is NULL. */
static void lb_trap_spring(struct lb_trap *trap, struct list_head *list, enum lb_release why,
			   const struct mm_struct *mm)
{
	struct lb_trap_waiter *waiter;
	LIST_HEAD(waiters);
	u32 id;

	/* Waiters that arrive meanwhile are left for the next poll, so that this loop ends. */
	spin_lock_irq(&trap->lock);
	list_splice_init(list, &waiters);
	while (!list_empty(&waiters)) {
		waiter = list_first_entry(&waiters, struct lb_trap_waiter, node);
		if (mm && READ_ONCE(waiter->mm) != mm) {
			list_move_tail(&waiter->node, list);
			continue;
		}
		list_del_init(&waiter->node);
		id = waiter->id;
		spin_unlock_irq(&trap->lock);
		trap->wake(id, why);
		spin_lock_irq(&trap->lock);
	}
	spin_unlock_irq(&trap->lock);
}

void lb_trap_note_poll(struct file *file)
{
	struct lb_trap *trap = file->private_data;

	lb_trap_spring(trap, &trap->waiters, LB_RELEASE_POLL, NULL);
}

/* The other pages are never unmapped, except by the process. */
static vm_fault_t lb_trap_fault(struct vm_fault *vmf)
{
	if (vmf->pgoff)
		return VM_FAULT_SIGBUS;
	lb_trap_note_poll(vmf->vma->vm_file);
	vmf->page = vmf->vma->vm_private_data;
	get_page(vmf->page);
	return 0;
}

static void lb_trap_open(struct vm_area_struct *vma)
{
	get_page(vma->vm_private_data);
}

/*
 * An exiting process loses its mappings before its MRs, so its last sends can still run
 * here. A forked child has the mapping too, and its exit must not end the parent's delays.
 */
static void lb_trap_close(struct vm_area_struct *vma)
{
	struct lb_trap *trap = vma->vm_file->private_data;

	lb_trap_spring(trap, &trap->waiters, LB_RELEASE_EXIT, vma->vm_mm);
	put_page(vma->vm_private_data);
}

static const struct vm_operations_struct lb_trap_vm_ops = {
	.open = lb_trap_open,
	.close = lb_trap_close,
	.fault = lb_trap_fault,
};

static int lb_trap_release(struct inode *inode, struct file *file)
{
	struct lb_trap *trap = file->private_data;

	iput(trap->inode);
	kfree(trap);
	return 0;
}

static const struct file_operations lb_trap_fops = {
	.owner = THIS_MODULE,
	.release = lb_trap_release,
};

/* @wake is called for each waiter whose time has come. It may sleep, but not fault. */
struct file *lb_trap_create(void (*wake)(u32 id, enum lb_release why))
{
	struct lb_trap *trap = kzalloc_obj(*trap, GFP_KERNEL_ACCOUNT);
	struct inode *inode;
	struct file *file;

	if (!trap)
		return ERR_PTR(-ENOMEM);
	trap->wake = wake;
	spin_lock_init(&trap->lock);
	INIT_LIST_HEAD(&trap->waiters);
	INIT_LIST_HEAD(&trap->remote_waiters);

	file = anon_inode_getfile("[" KBUILD_MODNAME "]", &lb_trap_fops, trap, O_RDWR);
	if (IS_ERR(file)) {
		kfree(trap);
		return file;
	}
	inode = alloc_anon_inode(file_inode(file)->i_sb);
	if (IS_ERR(inode)) {
		fput(file);
		return ERR_CAST(inode);
	}
	trap->inode = inode;
	file->f_mapping = inode->i_mapping;
	return file;
}

/* Take over a ring's mapping as it is made. */
void lb_trap_adopt(struct file *trap, struct vm_area_struct *vma, struct page *first)
{
	vma_set_file(vma, trap);
	vma->vm_pgoff = 0;
	vma->vm_private_data = first;
	vma->vm_ops = &lb_trap_vm_ops;
	lb_trap_open(vma);
}

/* Interrupts are off, here and in lb_trap_remove(). */
void lb_trap_add(struct file *file, struct lb_trap_waiter *waiter, bool first)
{
	struct lb_trap *trap = file->private_data;
	struct list_head *list = waiter->remote ? &trap->remote_waiters : &trap->waiters;

	spin_lock(&trap->lock);
	if (list_empty(&waiter->node))
		list_add(&waiter->node, first ? list : list->prev);
	spin_unlock(&trap->lock);
}

void lb_trap_remove(struct file *file, struct lb_trap_waiter *waiter)
{
	struct lb_trap *trap = file->private_data;

	spin_lock(&trap->lock);
	list_del_init(&waiter->node);
	spin_unlock(&trap->lock);
}

/* A poll that is under way can get past it, so no waiter may rely on the trap alone. */
void lb_trap_set(struct file *trap)
{
	unmap_mapping_range(trap->f_mapping, 0, PAGE_SIZE, false);
}

void lb_trap_note_arming(struct file *file)
{
	struct lb_trap *trap = file->private_data;

	lb_trap_spring(trap, &trap->waiters, LB_RELEASE_ARM, NULL);
	lb_trap_spring(trap, &trap->remote_waiters, LB_RELEASE_ARM, NULL);
}
