// SPDX-License-Identifier: GPL-2.0-only
/*
 * The discovery subsystem. A host connects to it to read a log page that lists the
 * subsystems of the port, and referrals to other discovery services. This file builds that
 * page and tells hosts when it changes. Callers hold nvt_lock.
 */
#include <linux/netdevice.h>

#include "nvmet.h"

static_assert(sizeof(struct nvmf_disc_rsp_page_hdr) == 1024);
static_assert(sizeof(struct nvmf_disc_rsp_page_entry) == 1024);

struct nvt_subsys nvt_discovery;
static u64 generation;	/* the log page's Generation Counter */

/* The well-known name works whether or not the subsystem has been given its own. */
bool nvt_is_discovery_nqn(const char *nqn)
{
	lockdep_assert_held(&nvt_lock);
	return !strcmp(nqn, NVME_DISC_SUBSYS_NAME) || !strcmp(nqn, nvt_discovery.nqn);
}

static void entry_fill(struct nvmf_disc_rsp_page_entry *entry, const struct nvt_address *addr,
		       const char *nqn, enum nvme_subsys_type type)
{
	entry->trtype = addr->trtype;
	entry->adrfam = addr->adrfam;
	entry->subtype = type;
	entry->treq = addr->treq;
	entry->portid = cpu_to_le16(addr->portid);
	entry->cntlid = cpu_to_le16(NVME_CNTLID_DYNAMIC);
	entry->asqsz = cpu_to_le16(NVME_AQ_DEPTH);
	strscpy(entry->trsvcid, addr->trsvcid);
	strscpy(entry->subnqn, nqn);
	strscpy(entry->traddr, addr->traddr);
	if (addr->trtype == NVMF_TRTYPE_RDMA) {
		entry->tsas.rdma.qptype = NVMF_RDMA_QPTYPE_CONNECTED;
		entry->tsas.rdma.prtype = NVMF_RDMA_PRTYPE_NOT_SPECIFIED;
		entry->tsas.rdma.cms = NVMF_RDMA_CMS_RDMA_CM;
	}
}

/* Prints the address that @sq arrived at. A link-local one gets its scope, as in addr_traddr. */
static void print_local_address(char *text, size_t size, const struct nvt_sq *sq)
{
	int len = scnprintf(text, size, "%pISc", &sq->local_addr);
	const struct net_device *netdev;

	if (!nvt_addr_is_link_local(&sq->local_addr))
		return;
	guard(rcu)();
	netdev = dev_get_by_index_rcu(sq->port->net, sq->ifindex);
	if (netdev)
		scnprintf(text + len, size - len, "%%%s", netdev->name);
}

/*
 * Fills an entry for a subsystem on the port of @sq. It gives the address that the host
 * connected to, since the port's own may be a wildcard.
 */
static void local_entry_fill(struct nvmf_disc_rsp_page_entry *entry, const struct nvt_sq *sq,
			     const char *nqn, enum nvme_subsys_type type)
{
	entry_fill(entry, &sq->port->addr, nqn, type);
	entry->treq |= NVMF_TREQ_DISABLE_SQFLOW;
	if (!entry->trsvcid[0])
		strscpy(entry->trsvcid, __stringify(NVME_RDMA_IP_PORT));
	memset(entry->traddr, 0, sizeof(entry->traddr));
	print_local_address(entry->traddr, sizeof(entry->traddr), sq);
}

/* The most bytes that nvt_discovery_log_fill() can write for @port. */
size_t nvt_discovery_log_max(struct nvt_port *port)
{
	return struct_size_t(struct nvmf_disc_rsp_page_hdr, entries,
			     1 + list_count_nodes(&port->links) +
			     list_count_nodes(&port->referrals));
}

/*
 * Writes the log page, and returns its length. It lists the discovery subsystem itself, the
 * port's subsystems that allow the host, and the port's referrals.
 */
size_t nvt_discovery_log_fill(struct nvt_cmd *cmd, void *page)
{
	struct nvmf_disc_rsp_page_hdr *log = page;
	struct nvt_address *referral;
	struct nvt_sq *sq = cmd->sq;
	struct nvt_subsys_link *link;
	size_t nr = 0;

	lockdep_assert_held(&nvt_lock);
	local_entry_fill(&log->entries[nr++], sq, nvt_discovery.nqn, NVME_NQN_CURR);
	list_for_each_entry(link, &sq->port->links, entry) {
		if (nvt_subsys_allows(link->subsys, sq->ctrl->hostnqn))
			local_entry_fill(&log->entries[nr++], sq, link->subsys->nqn, NVME_NQN_NVME);
	}
	list_for_each_entry(referral, &sq->port->referrals, entry)
		entry_fill(&log->entries[nr++], referral, NVME_DISC_SUBSYS_NAME, NVME_NQN_DISC);

	log->genctr = cpu_to_le64(generation);
	log->numrec = cpu_to_le64(nr);
	return struct_size(log, entries, nr);
}

/* Tells the discovery controllers on @port that their log page has changed. */
void nvt_discovery_port_changed(const struct nvt_port *port)
{
	struct nvt_ctrl *ctrl;
	unsigned long cntlid;

	lockdep_assert_held(&nvt_lock);
	generation++;
	xa_for_each(&nvt_discovery.ctrls, cntlid, ctrl) {
		if (ctrl->port == port)
			nvt_notice_raise(ctrl, NVT_NOTICE_DISCOVERY);
	}
}

/*
 * Tells the discovery controllers on each port that offers @subsys. Call it when the allowed
 * hosts of @subsys change, or with &nvt_discovery when that is renamed.
 */
void nvt_discovery_subsys_changed(const struct nvt_subsys *subsys)
{
	struct nvt_port *port;

	list_for_each_entry(port, &nvt_ports, addr.entry) {
		if (subsys == &nvt_discovery || nvt_port_find_link(port, subsys->nqn))
			nvt_discovery_port_changed(port);
	}
}
