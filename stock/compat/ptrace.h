/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_COMPAT_PTRACE_H
#define LB_COMPAT_PTRACE_H

#include <linux/ptrace.h>

int lb_ptrace_init(void);
void lb_ptrace_exit(void);
bool lb_may_read_maps(struct task_struct *task);

#define ptrace_may_access(task, mode) ({			\
	BUILD_BUG_ON((mode) != PTRACE_MODE_READ_FSCREDS);	\
	lb_may_read_maps(task);					\
})

#endif /* LB_COMPAT_PTRACE_H */
