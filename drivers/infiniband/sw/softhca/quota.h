/* SPDX-License-Identifier: GPL-2.0-only */
/* The limit on what one user's rings and on-demand regions take. */
#ifndef SOFTHCA_QUOTA_H
#define SOFTHCA_QUOTA_H

#include <rdma/ib_quota.h>
#include <rdma/ib_verbs.h>

int softhca_quota_charge(struct ib_device *ibdev, struct ib_quota_user user, size_t bytes,
			 const char *what);
void softhca_quota_uncharge(struct ib_quota_user user, size_t bytes);

#endif
