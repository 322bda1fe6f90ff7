/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of a transfer: a QP on a device's first port, with a buffer. Errors end the program. */
#ifndef FABRIC_SIDE_H
#define FABRIC_SIDE_H

#include "verbs_util.h"

#define SIDE_DEPTH	64
#define SIDE_QKEY	0x1234

struct side {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	int lid;
};

void *need(void *result, const char *what);
void must(int error, const char *what);
void open_side(struct side *s, const char *device, enum ibv_qp_type type, size_t bytes);
void open_deep_side(struct side *s, const char *device, enum ibv_qp_type type, size_t bytes,
		    int depth);
void connect_side(struct side *s, const struct side *peer, int sl, int timeout);

#endif
