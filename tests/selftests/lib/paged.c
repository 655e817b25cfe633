// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "paged.h"

__u8 *map_fresh(void *where, size_t size, int flags, int fd)
{
	void *mem = mmap(where, size, PROT_READ | PROT_WRITE,
			 flags | MAP_NORESERVE | (where ? MAP_FIXED : 0) |
			 (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	must(mem != MAP_FAILED);
	return mem;
}

void ep_adopt(struct endpoint *ep, __u8 *mem, size_t size, bool implicit)
{
	must(!ibv_dereg_mr(ep->mr));
	ep->buf = mem;
	ep->size = size;
	ep->mr = implicit ? ibv_reg_mr(ep->pd, NULL, SIZE_MAX, ACCESS_PAGED) :
			    ibv_reg_mr(ep->pd, mem, size, ACCESS_PAGED);
	must(ep->mr);
	ep->self.rkey = ep->mr->rkey;
	ep->self.addr = (uintptr_t)mem;
}

bool use_small_pages(void *mem, size_t size)
{
	if (access("/sys/kernel/mm/transparent_hugepage", F_OK))
		return false;
	must(!madvise(mem, size, MADV_NOHUGEPAGE));
	return true;
}

bool is_resident(const void *mem)
{
	unsigned char resident;

	must(!mincore((void *)mem, 1, &resident));
	return resident & 1;
}

int count_pagers(void)
{
	char name[32];
	int count = 0;
	glob_t tasks;

	must(!glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &tasks));
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		FILE *file = fopen(tasks.gl_pathv[i], "r");

		if (!file)
			continue;
		count += fgets(name, sizeof(name), file) && !strcmp(name, "rdma_lb_pager\n");
		fclose(file);
	}
	globfree(&tasks);
	return count;
}

int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, __u32 flags,
	   struct ibv_sge sge)
{
	const struct ib_uverbs_attr attrs[] = {
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_PD_HANDLE, .data = pd->handle },
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_ADVICE, .len = sizeof(__u64), .data = advice },
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_FLAGS, .len = sizeof(__u64), .data = flags },
		{ .attr_id = UVERBS_ATTR_ADVISE_MR_SGE_LIST, .len = sizeof(sge),
		  .data = (uintptr_t)&sge },
	};
	__u64 command[(sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(attrs)) / sizeof(__u64)];
	const struct ib_uverbs_ioctl_hdr header = {
		.length = sizeof(command),
		.object_id = UVERBS_OBJECT_MR,
		.method_id = UVERBS_METHOD_ADVISE_MR,
		.num_attrs = sizeof(attrs) / sizeof(*attrs),
		.driver_id = RDMA_DRIVER_RXE,
	};

	memcpy(mempcpy(command, &header, sizeof(header)), attrs, sizeof(attrs));
	return ioctl(pd->context->cmd_fd, RDMA_VERBS_IOCTL, command) ? errno : 0;
}
