# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_LOOPBACK) += rdma_loopback.o

ccflags-y += -I$(src)

rdma_loopback-y := loopback.o loopback_helper.o loopback_node.o
rdma_loopback-y += device/life.o device/limits.o device/netns.o
rdma_loopback-y += verbs/advise.o verbs/ah.o verbs/context.o verbs/cq.o verbs/device.o \
		   verbs/doorbell.o verbs/mr.o verbs/mw.o verbs/ops.o verbs/pma.o \
		   verbs/post.o verbs/qp.o verbs/qp_modify.o verbs/srq.o verbs/status.o \
		   verbs/sysfs.o
rdma_loopback-y += engine/complete.o engine/datagram.o engine/line.o engine/mcast.o \
		   engine/paging.o engine/requester.o engine/reset.o engine/responder.o \
		   engine/retry.o engine/route.o engine/runner.o engine/schedule.o \
		   engine/share.o engine/sq.o engine/state.o engine/strict_buffers.o \
		   engine/strict_hold.o engine/strict_peer.o engine/strict_queue.o \
		   engine/strict_run.o engine/sweep.o engine/wire.o engine/xrc.o
rdma_loopback-y += queue/cq.o queue/interrupt.o queue/ring.o queue/rq.o
rdma_loopback-y += abi/address.o abi/kernel.o abi/opcode.o abi/slot.o abi/user.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_RXE_ABI) += abi/rxe.o device/rxe.o
rdma_loopback-y += memory/access.o memory/copy.o memory/dmabuf.o memory/key.o \
		   memory/mirror.o memory/notifier.o memory/pager.o memory/pages.o \
		   memory/rebind.o memory/split.o memory/stale.o
rdma_loopback-y += check/checker.o check/finding.o check/report.o check/stack.o \
		   check/trap.o
rdma_loopback-$(CONFIG_X86) += check/watch.o
rdma_loopback-y += debug/configfs.o debug/counters.o debug/device_config.o \
		   debug/fault.o debug/names.o debug/rule_config.o \
		   debug/setting.o debug/trace.o

rdma_loopback-$(CONFIG_RDMA_LOOPBACK_KUNIT_TEST) += \
	tests/kunit/copy_test.o tests/kunit/key_test.o tests/kunit/table_test.o \
	tests/kunit/verbs_test.o

# Out of tree
include $(src)/compat/Makefile
