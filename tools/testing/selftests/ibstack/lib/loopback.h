/* SPDX-License-Identifier: GPL-2.0-only */
/* An RC QP on roce0 that is connected to itself, to see memory as the HCA sees it. */
#ifndef LOOPBACK_H
#define LOOPBACK_H

#include <infiniband/verbs.h>

#include "verbs_util.h"

#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

struct loopback_qp {
	struct ibv_pd *pd;
	struct ibv_qp *qp;
	struct ibv_mr *bounce;
};

/* @size is that of the largest transfer, and of the bounce buffer. */
void loopback_open(struct loopback_qp *loopback, int gid_index, size_t size);
/* Reads all of @mr into the bounce buffer, or writes it from there. */
void loopback_transfer(struct loopback_qp *loopback, struct ibv_mr *mr, enum ibv_wr_opcode opcode);
/* Whether the HCA finds in @mr what the process has at that address. */
bool hca_agrees(struct loopback_qp *loopback, struct ibv_mr *mr);

#endif
