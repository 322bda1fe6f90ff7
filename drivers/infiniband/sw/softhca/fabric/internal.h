/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The InfiniBand link: a simulated subnet of HCAs, switches and routers, joined by
 * cables. It has three layers, and each calls only those before it:
 *
 *   subnet/  nodes, ports and cables, and the forwarding of packets between them
 *   agents/  each node's subnet and performance management agents
 *   .        this folder: live HCAs, and configfs, which makes nodes and cables
 *
 * A live HCA is a node that is also a softhca device. Its management packets go up to
 * the RDMA core like any others, and the core hands them to the agents through
 * process_mad. Every other node passes them straight to its agents.
 *
 *   main.c            starts and stops the link
 *   hca.c             registers and unregisters a live HCA's device
 *   hca_verbs.c       that device's verbs for ports, GIDs, P_Keys and MADs
 *   hca_link.c        what the transport calls to send through the fabric
 *   configfs.c        the configfs tree, and the settings of the whole fabric
 *   configfs_node.c   a node's folder
 *   configfs_cable.c  a cable's folder
 *
 * subnet/subnet.h gives the order of the locks.
 */
#ifndef SOFTHCA_FABRIC_INTERNAL_H
#define SOFTHCA_FABRIC_INTERNAL_H

#include <linux/configfs.h>

#include "fabric/agents/agents.h"
#include "fabric/subnet/subnet.h"

/* The capability bits that modify_port may change. The others belong to the node. */
#define FABRIC_SOFTWARE_CAPS	(IB_PORT_SM | IB_PORT_SM_DISABLED | IB_PORT_CM_SUP | \
				 IB_PORT_SNMP_TUNNEL_SUP | IB_PORT_DEVICE_MGMT_SUP | \
				 IB_PORT_VENDOR_CLASS_SUP | IB_PORT_BOOT_MGMT_SUP)

/* hca.c */
int fabric_hca_register(struct fabric_node *node);
void fabric_hca_unregister(struct fabric_node *node);

/* hca_verbs.c */
extern const struct ib_device_ops fabric_hca_verbs;
void fabric_update_software_caps(struct fabric_endport *endport, u32 set, u32 clear);

/* hca_link.c */
extern const struct softhca_link_ops fabric_hca_link_ops;

/* configfs.c */
int fabric_configfs_init(void);
void fabric_configfs_exit(void);
int fabric_configfs_parse_number(const char *page, u64 min, u64 max, u64 *value);
int fabric_configfs_parse_address(const char *page, union fabric_address *address);
ssize_t fabric_configfs_show_address(char *page, const union fabric_address *address);

/* configfs_node.c */
extern const struct config_item_type fabric_configfs_nodes_type;
struct fabric_node *fabric_configfs_node(struct config_item *item);

/* configfs_cable.c */
struct config_item *fabric_configfs_make_cable(struct config_group *node, const char *name);

#endif
