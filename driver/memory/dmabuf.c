// SPDX-License-Identifier: GPL-2.0
/*
 * The core's ib_umem_dmabuf gives DMA addresses for a real device. We have no such device,
 * and an importer may not look up the pages behind those addresses. So we ask the exporter
 * for a CPU mapping. With some exporters, that alone does not stop the buffer from moving.
 * We therefore also attach and map it as a device would that cannot follow a move, which
 * pins it.
 */

#include <linux/dma-buf.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "memory/dmabuf.h"
#include "trace/explain.h"

MODULE_IMPORT_NS("DMA_BUF");

/* No data uses the DMA mapping. With this direction, unmapping it copies nothing back. */
#define LB_DIRECTION DMA_TO_DEVICE

struct lb_dmabuf {
	struct dma_buf *buf;
	struct dma_buf_attachment *attachment;
	struct sg_table *pin;
	struct iosys_map map;
};

/* Undo lb_dmabuf_import(), however far it got. */
void lb_dmabuf_release(struct lb_dmabuf *import)
{
	if (iosys_map_is_set(&import->map))
		dma_buf_vunmap_unlocked(import->buf, &import->map);
	if (!IS_ERR_OR_NULL(import->pin))
		dma_buf_unmap_attachment_unlocked(import->attachment, import->pin, LB_DIRECTION);
	if (!IS_ERR_OR_NULL(import->attachment))
		dma_buf_detach(import->buf, import->attachment);
	if (!IS_ERR(import->buf))
		dma_buf_put(import->buf);
	kfree(import);
}

static int lb_dmabuf_map(struct lb_dmabuf *import, struct device *dev)
{
	int err;

	import->attachment = dma_buf_attach(import->buf, dev);
	if (IS_ERR(import->attachment))
		return PTR_ERR(import->attachment);
	import->pin = dma_buf_map_attachment_unlocked(import->attachment, LB_DIRECTION);
	if (IS_ERR(import->pin))
		return PTR_ERR(import->pin);
	err = dma_buf_vmap_unlocked(import->buf, &import->map);
	return err ?: import->map.is_iomem ? -EOPNOTSUPP : 0;
}

/*
 * Map the dma-buf as the one block of @pages. It must have at least @end bytes. The caller
 * frees @pages even after a failure.
 */
int lb_dmabuf_import(struct lb_pages *pages, struct ib_device *ibdev, int fd, u64 end)
{
	struct lb_dmabuf *import;
	int err;

	pages->blocks = kzalloc_obj(*pages->blocks, GFP_KERNEL_ACCOUNT);
	import = pages->blocks ? kzalloc_obj(*import, GFP_KERNEL_ACCOUNT) : NULL;
	if (!import)
		return -ENOMEM;
	pages->dmabuf = import;

	import->buf = dma_buf_get(fd);
	if (IS_ERR(import->buf))
		return lb_refuse(ibdev, PTR_ERR(import->buf),
				 "descriptor %d is not a dma-buf", fd);
	if (end > import->buf->size)
		return lb_refuse(ibdev, -EINVAL, "an MR ends at byte %llu of a dma-buf of %zu",
				 end, import->buf->size);

	err = lb_dmabuf_map(import, &ibdev->dev);
	if (err == -ENOMEM || err == -EINTR || err == -ERESTARTSYS)
		return err;
	if (err)
		return lb_refuse(ibdev, -EOPNOTSUPP,
				 "the CPU cannot reach the memory of this dma-buf from %s: %pe",
				 import->buf->exp_name, ERR_PTR(err));

	pages->blocks[0] = (unsigned long)import->map.vaddr;
	pages->shift = BITS_PER_LONG - 1;
	return 0;
}
