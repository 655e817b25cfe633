// SPDX-License-Identifier: GPL-2.0
/*
 * A stock kernel does not export ptrace_may_access(), but calls it when a task's "maps" in
 * procfs is opened. The mount is private, so that no user can change what a name leads to.
 */

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/workqueue.h>

#include "compat/ptrace.h"

static struct vfsmount *lb_proc;

bool lb_may_read_maps(struct task_struct *task)
{
	struct file *file;
	char path[24];

	snprintf(path, sizeof(path), "%d/maps", task_pid_nr(task));
	file = file_open_root_mnt(lb_proc, path, O_RDONLY, 0);
	if (IS_ERR(file))
		return false;
	fput(file);
	return true;
}

static long __init lb_mount_proc(void *unused)
{
	/* It is built in, so there is no reference to put. */
	struct file_system_type *type = get_fs_type("proc");

	lb_proc = type ? kern_mount(type) : ERR_PTR(-ENODEV);
	return PTR_ERR_OR_ZERO(lb_proc);
}

/* A procfs shows its mounter's PID namespace, and modprobe may run in a container. */
int __init lb_ptrace_init(void)
{
	return work_on_cpu(raw_smp_processor_id(), lb_mount_proc, NULL);
}

void lb_ptrace_exit(void)
{
	kern_unmount(lb_proc);
}
