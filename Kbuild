# SPDX-License-Identifier: GPL-2.0

# Out of tree
include $(src)/stock/compat/Makefile

obj-$(CONFIG_RDMA_LOOPBACK) += rdma_loopback.o

ccflags-y += -I$(src)

rdma_loopback-y += loopback.o loopback_helper.o
rdma_loopback-y += driver/device/bridge.o driver/device/flood.o driver/device/gids.o \
	driver/device/life.o driver/device/limits.o driver/device/netns.o driver/device/segment.o
rdma_loopback-y += driver/verbs/ah.o driver/verbs/context.o driver/verbs/cq.o \
	driver/verbs/device.o driver/verbs/doorbell.o driver/verbs/mr.o driver/verbs/mw.o \
	driver/verbs/ops.o driver/verbs/pma.o driver/verbs/post.o driver/verbs/qp.o \
	driver/verbs/qp_modify.o driver/verbs/srq.o driver/verbs/sysfs.o
rdma_loopback-y += driver/engine/complete.o driver/engine/datagram.o \
	driver/engine/line.o driver/engine/mcast.o driver/engine/requester.o \
	driver/engine/reset.o driver/engine/responder.o driver/engine/retry.o \
	driver/engine/route.o driver/engine/runner.o driver/engine/schedule.o \
	driver/engine/share.o driver/engine/sq.o driver/engine/state.o driver/engine/sweep.o
rdma_loopback-y += driver/queue/cq.o driver/queue/interrupt.o driver/queue/ring.o \
	driver/queue/rq.o
rdma_loopback-y += driver/abi/address.o driver/abi/kernel.o driver/abi/opcode.o \
	driver/abi/slot.o driver/abi/user.o
rdma_loopback-y += driver/memory/access.o driver/memory/copy.o driver/memory/dmabuf.o \
	driver/memory/key.o driver/memory/pages.o driver/memory/rebind.o
rdma_loopback-y += driver/trace/counters.o driver/trace/names.o driver/trace/trace.o

rdma_loopback-$(CONFIG_RDMA_LOOPBACK_CONFIGFS) += driver/configfs/device.o \
	driver/configfs/setting.o driver/configfs/subsystem.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_FAULT) += driver/fault/configfs.o \
	driver/fault/crossing.o driver/fault/paths.o driver/fault/paths_folder.o \
	driver/fault/request.o driver/fault/rules.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_PROFILE) += driver/profile/adapter.o \
	driver/profile/moderation.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_INFINIBAND) += driver/infiniband/administrator.o \
	driver/infiniband/path.o driver/infiniband/port.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_SPLIT) += driver/split/split.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_CAPTURE) += driver/capture/packets.o \
	driver/capture/trace.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_XRC) += driver/xrc/domain.o driver/xrc/target.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_PAGING) += driver/paging/advise.o \
	driver/paging/mirror.o driver/paging/notifier.o driver/paging/pager.o \
	driver/paging/region.o driver/paging/request.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_STRICT) += driver/strict/buffers.o \
	driver/strict/checker.o driver/strict/cq.o driver/strict/delay.o \
	driver/strict/doorbell.o driver/strict/finding.o driver/strict/node.o \
	driver/strict/peer.o driver/strict/queue.o driver/strict/report.o driver/strict/run.o \
	driver/strict/stale.o driver/strict/status.o driver/strict/tell.o \
	driver/strict/choice.o driver/strict/held.o driver/strict/relaxed.o \
	driver/strict/letters.o driver/strict/observer.o driver/strict/trap.o \
	driver/paging/notifier.o
ifdef CONFIG_X86
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_STRICT) += driver/strict/watch.o
endif
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_RXE_ABI) += driver/rxe/reload.o \
	driver/rxe/requests.o

rdma_loopback-$(CONFIG_RDMA_LOOPBACK_KUNIT_TEST) += \
	tests/kunit/copy_test.o tests/kunit/key_test.o tests/kunit/table_test.o \
	tests/kunit/verbs_test.o
