/* SPDX-License-Identifier: GPL-2.0 */
/* Regions whose memory belongs to another driver. */
#ifndef LB_MEMORY_DMABUF_H
#define LB_MEMORY_DMABUF_H

#include "memory/pages.h"

int lb_dmabuf_import(struct lb_pages *pages, struct ib_device *ibdev, int fd, u64 end);
void lb_dmabuf_release(struct lb_dmabuf *import);

#endif /* LB_MEMORY_DMABUF_H */
