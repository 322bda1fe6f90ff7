/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of device_test share: the mock HCA, and the suites. */
#ifndef DEVICE_TEST_H
#define DEVICE_TEST_H

#include <rdma/ib_cache.h>

#include "../../../../compat/testing.h"
#include "../lib/endpoint.h"
#include "../lib/mock_hca.h"
#include "../lib/tap.h"

/* No driver in the guest has this ID. */
#define MOCK_DRIVER	RDMA_DRIVER_VMW_PVRDMA

enum { IB_PORT = 1, ROCE_PORT, OLD_IB_PORT, MOCK_PORTS = OLD_IB_PORT };

#define MOCK_GIDS	8
#define MOCK_PKEYS	4
#define MOCK_PREFIX	0xfe80000000000012ULL

struct hardware_gid {
	bool used;
	union ib_gid gid;
	enum ib_gid_type type;
	u16 vlan;
	u8 mac[ETH_ALEN];
};

/**
 * struct mock - the state of a mock's hardware, which tests set and read
 * @dev: the RDMA device
 * @ethernet_caps: the core_cap_flags of ROCE_PORT
 * @state: the state of every port
 * @lmc: the LID mask control of every port
 * @asks_for_speed: query_port of ROCE_PORT calls ib_get_eth_speed(), which takes rtnl
 * @asking: completed just before that call
 * @pkeys: the P_Key table of every port
 * @ib_gids: the GID table of the InfiniBand ports
 * @roce_gids: the GID table of ROCE_PORT, as the core has written it
 * @stat_reads: how often the statistics have been read
 * @fail_countdown: if N and not 0, the Nth call of maybe_fail() from now returns an error
 * @slave: the bond's slave in the last create_ah or modify_qp, or "-"
 * @drained: the QP of the last drain_sq
 * @create_ah_hook: if set, create_ah calls it
 * @srq_limit: the limit in the last modify_srq
 * @cq_count: the moderation count in the last modify_cq
 * @completions: how many completions poll_cq has yet to return
 */
struct mock {
	struct ib_device dev;
	u32 ethernet_caps;
	enum ib_port_state state;
	u8 lmc;
	bool asks_for_speed;
	struct completion asking;
	u16 pkeys[MOCK_PKEYS];
	union ib_gid ib_gids[MOCK_GIDS];
	struct hardware_gid roce_gids[MOCK_GIDS];
	u64 stat_reads;
	int fail_countdown;

	char slave[IFNAMSIZ];
	struct ib_qp *drained;
	void (*create_ah_hook)(const struct ib_gid_attr *sgid_attr);
	u32 srq_limit;
	u16 cq_count;
	atomic_t completions;
};

static inline struct mock *to_mock(struct ib_device *dev)
{
	return container_of(dev, struct mock, dev);
}

void mock_add_verbs(struct mock *mock);
struct rdma_ah_attr make_ah_attr(const struct ib_gid_attr *from, u32 flow_label);

/* How often dealloc_driver has been called. */
extern atomic_t mocks_freed;

struct mock *mock_alloc(struct net_device *ndev);
struct mock *mock_add(const char *name, struct net_device *ndev);
void mock_dispatch(struct mock *mock, u32 port, enum ib_event_type type);

void test_lifecycle(void);
void test_caches(void);
void test_ports(void);
void test_objects(void);
void test_drivers(void);
void test_netlink(void);

#endif
