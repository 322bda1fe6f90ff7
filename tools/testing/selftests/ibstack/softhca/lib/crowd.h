/* SPDX-License-Identifier: GPL-2.0-only */
/* Many pairs of QPs between the two ends. Each end's QPs share its CQ. */
#ifndef CROWD_H
#define CROWD_H

#include "ends.h"

#define MAX_CROWD 1024

/* from_a[i] is connected to from_b[i]. */
extern struct ibv_qp *from_a[MAX_CROWD], *from_b[MAX_CROWD];

/* Each QP has room for @depth sends and @depth receives. */
void connect_crowd(struct options options, int pairs, int depth);
/* Posts @count copies of @wr in one call. */
void post_copies(struct ibv_qp *qp, struct ibv_send_wr wr, int count);
/* Waits for the next successful completion of any of @end's QPs. */
struct ibv_wc crowd_completes(struct end *end);
/* As run_case(), and destroys the crowd afterwards. */
void run_crowd_case(const char *name, void (*run)(void));

#endif
