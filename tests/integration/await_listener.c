// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into a server and its client, this holds each rdma_connect() back
 * until one more rdma_listen() has returned. LISTENER_SEMAPHORE names the pair.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <rdma/rdma_cma.h>

static void use_semaphore(int (*operation)(sem_t *semaphore))
{
	sem_t *semaphore = sem_open(getenv("LISTENER_SEMAPHORE") ?: "", O_CREAT, 0600, 0);

	if (semaphore == SEM_FAILED || operation(semaphore))
		err(1, "LISTENER_SEMAPHORE");
	sem_close(semaphore);
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	typeof(rdma_listen) *real = dlsym(RTLD_NEXT, __func__);

	if (real(id, backlog))
		return -1;
	use_semaphore(sem_post);
	return 0;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	typeof(rdma_connect) *real = dlsym(RTLD_NEXT, __func__);

	use_semaphore(sem_wait);
	return real(id, param);
}
