/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fuzzer of ib_nvmet. main.c sets the target up, host.c makes the hosts' commands, and
 * rdma_cm.c stands in for the RDMA CM. The target is on port 2, and the hosts are on port 1.
 */
#ifndef WIRE_FUZZ_NVME_H
#define WIRE_FUZZ_NVME_H

#include <rdma/rdma_cm.h>

#include "fuzz.h"

#define HOST_PORT	1
#define SUBSYSTEM_NQN	"nqn.2025-01.example:disk"
#define PLAIN_HOST_NQN	"nqn.2025-01.example:plain"
#define KEYED_HOST_NQN	"nqn.2025-01.example:keyed"

/* A connection, as the RDMA CM has it. */
struct link {
	struct ib_qp *host_qp;
	struct rdma_cm_id *id;	/* the target's, until it destroys that */
	bool accepted;
};

/* rdma_cm.c */
bool link_connect(struct link *link, const void *private_data, u8 len);
void link_disconnect(struct link *link);

/* host.c */
void hosts_act(void);
void hosts_leave(void);

#endif
