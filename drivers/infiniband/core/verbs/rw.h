/* SPDX-License-Identifier: GPL-2.0-only */
/* What rw.c and rw_bvec.c share. */
#ifndef IBCORE_VERBS_RW_H
#define IBCORE_VERBS_RW_H

#include <rdma/rw.h>

#include "verbs/internal.h"

/* How a transfer is posted: the type of its struct rdma_rw_ctx */
enum rw_type {
	RW_SINGLE,	/* as one work request */
	RW_MULTI,	/* as several */
	RW_MR,		/* through MRs */
	RW_SIGNATURE,	/* through an integrity MR */
	RW_NESTED,	/* as another context says, to which ->reg points */
};

static inline struct rdma_rw_ctx *rw_nested_ctx(const struct rdma_rw_ctx *ctx)
{
	return (struct rdma_rw_ctx *)ctx->reg;
}

#endif
