# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
rdma_provider(loopback
  ask.c
  batch.c
  cq.c
  device.c
  domain.c
  memory.c
  qp.c
  receive.c
  ring.c
  send.c
)
