/* SPDX-License-Identifier: GPL-2.0 */
/* The one table of what real adapters allow. */
#ifndef CLI_ADAPTERS_H
#define CLI_ADAPTERS_H

#include <stdbool.h>

enum adapter { CONNECTX, E810, BNXT, ADAPTERS };

enum figure {
	INFINIBAND, MAX_INLINE, MAX_SGE, MAX_SGE_RD, MAX_QP_WR, SQ_BYTES, SQ_RC_HEADER,
	SQ_UD_HEADER, MAX_CQE, READS_IN, READS_OUT, MAX_MESSAGE, MAX_MR_MIB, MTU, ROCE_LID,
	HAS_UC, HAS_XRC, HAS_ATOMICS, HAS_FLUSH, HAS_SRQ, MAX_SRQ_WR, MAX_SRQ_SGE, HAS_SRQ_RESIZE,
	HAS_WINDOWS, HAS_MULTICAST, MAX_GROUP_QPS, HAS_PAGING, HAS_REREG, HAS_EMPTY_MR, HAS_QP_EX,
	CQ_EX_FLAGS, HAS_MODERATION, HAS_ERROR_FIELDS,
	MAX_QP, MAX_CQ, MAX_MR, MAX_PD, MAX_SRQ, MAX_MW, MAX_AH,
	FIGURES
};

enum figure_kind {
	LIMIT,		/* more allows more */
	SWITCH,
	MASK,
	QUIRK,		/* a number that is no limit, and that portable programs cannot count on */
	LINK_LAYER,	/* 1 for InfiniBand */
};

struct figure_row {
	/* Of the driver's setting. */
	const char *name;
	enum figure_kind kind;
	/* What the driver takes. */
	long long least, most;
	/* With no source, an adapter has no figure, and the driver keeps its default. */
	struct {
		long long value;
		const char *source;
	} of[ADAPTERS];
};

extern const char * const adapter_names[ADAPTERS];
extern const struct figure_row figure_rows[FIGURES];

#endif
