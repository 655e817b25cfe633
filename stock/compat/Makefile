# SPDX-License-Identifier: GPL-2.0
#
# What only a build outside the kernel's tree needs. Stable kernels carry
# backports, so this looks at the headers and not at version numbers.

CONFIG_RDMA_LOOPBACK := m

# PARTS takes the place of Kconfig. It names the optional parts to build, or is "none".
lb-all-parts := capture configfs fault infiniband paging profile split strict xrc
lb-parts := $(filter-out none,$(or $(strip $(PARTS)),$(lb-all-parts)))
ifneq ($(filter-out $(lb-all-parts),$(lb-parts)),)
$(error PARTS must be "none", or any of: $(lb-all-parts))
endif
lb-parts += $(if $(filter fault infiniband profile,$(lb-parts)),configfs)

# Without a driver ID of its own, it always serves rxe's provider.
lb-symbols := $(addprefix CONFIG_RDMA_LOOPBACK_,RXE_ABI $(shell echo $(lb-parts) | tr a-z A-Z))
$(foreach symbol,$(lb-symbols),$(eval $(symbol) := y))
ccflags-y += $(patsubst %,-D%=1,$(lb-symbols))

rdma_loopback-$(CONFIG_RDMA_LOOPBACK_XRC) += stock/compat/xrc.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_STRICT) += stock/compat/ptrace.o
rdma_loopback-$(CONFIG_RDMA_LOOPBACK_INFINIBAND) += stock/compat/parent.o
rdma_loopback-y += stock/compat/smc.o
rdma_loopback-y += stock/companion/backlog.o stock/companion/cm.o stock/companion/companion.o stock/companion/end.o \
		   stock/companion/gid.o stock/companion/guard.o stock/companion/wire.o
ccflags-y += -DLB_OUT_OF_TREE -I$(src)/stock -I$(src)/driver -I$(src)/driver/uapi

# $(call lb-probe,MACRO,TEXT,HEADER): define LB_HAVE_MACRO if HEADER has TEXT.
lb-probe = $(shell grep -qsF -- '$(2)' $(srctree)/include/$(3) && echo -DLB_HAVE_$(1))

lb-features := \
	$(call lb-probe,DMAH,struct ib_dmah,rdma/ib_verbs.h) \
	$(call lb-probe,DMA_BUF_UNLOCKED,dma_buf_vmap_unlocked,linux/dma-buf.h) \
	$(call lb-probe,FLUSH,IB_WR_FLUSH,rdma/ib_verbs.h) \
	$(call lb-probe,GUP_VMAS,struct vm_area_struct **vmas$(comma) int *locked,linux/mm.h) \
	$(call lb-probe,HRTIMER_SETUP,void hrtimer_setup,linux/hrtimer.h) \
	$(call lb-probe,ITER_H,struct ib_block_iter,rdma/iter.h) \
	$(call lb-probe,IW_CM_UNBIND_QP,iw_cm_unbind_qp,rdma/iw_cm.h) \
	$(call lb-probe,MUTEX_WAITER,first_waiter,linux/mutex_types.h) \
	$(call lb-probe,ODP_FLUSH,IB_ODP_SUPPORT_FLUSH,rdma/ib_verbs.h) \
	$(call lb-probe,RANDOM_U8,get_random_u8,linux/random.h) \
	$(call lb-probe,RESIZE_USER_CQ,resize_user_cq,rdma/ib_verbs.h) \
	$(call lb-probe,RESTRACK_DETAILS,show_details,rdma/restrack.h) \
	$(call lb-probe,UMEM_GET_VA,ib_umem_get_va,rdma/ib_umem.h) \
	$(call lb-probe,VIRT_DMA_TO_PTR,ib_virt_dma_to_ptr,rdma/ib_verbs.h)

ccflags-y += $(lb-features)
