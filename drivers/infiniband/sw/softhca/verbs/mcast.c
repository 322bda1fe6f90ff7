// SPDX-License-Identifier: GPL-2.0-only
/*
 * Attaching UD QPs to multicast groups, and detaching them (IBA 11.3). A group is named by its
 * multicast GID (MGID). transport/mcast.c delivers the packets.
 *
 * A QP that is attached to a group twice gets one copy of each packet, and must be detached
 * twice. The core counts each attachment as a user of the QP until its detach has succeeded.
 */
#include "verbs/internal.h"

/* Finds @qp's attachment to @mgid or, given NULL, to any group. */
static struct softhca_mcast_member *find_member(struct softhca_device *dev, struct softhca_qp *qp,
						const union ib_gid *mgid)
{
	struct softhca_mcast_member *member;
	int bucket;

	lockdep_assert_held(&dev->mcast_lock);
	if (mgid) {
		hash_for_each_possible(dev->members, member, node, softhca_mgid_hash(mgid))
			if (member->qp == qp && !memcmp(&member->mgid, mgid, sizeof(*mgid)))
				return member;
	} else {
		hash_for_each(dev->members, bucket, member, node)
			if (member->qp == qp)
				return member;
	}
	return NULL;
}

/* Not under mcast_lock: the link may take the RTNL, whose holders take mcast_lock to attach QPs. */
static void free_member(struct softhca_mcast_member *member)
{
	const struct softhca_link_ops *link = member->port->dev->link;

	if (link->leave)
		link->leave(member->port, &member->mgid);
	kfree_rcu(member, rcu);
}

static int add_member(struct softhca_device *dev, struct softhca_mcast_member *member)
{
	struct softhca_mcast_member *existing;

	guard(mutex)(&dev->mcast_lock);
	existing = find_member(dev, member->qp, &member->mgid);
	if (existing) {
		existing->attachments++;
		return -EEXIST;
	}
	if (dev->num_members == SOFTHCA_MAX_MEMBERS)
		return -ENOMEM;
	hash_add_rcu(dev->members, &member->node, softhca_mgid_hash(&member->mgid));
	dev->num_members++;
	member->qp->num_groups++;
	return 0;
}

static int softhca_attach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	struct softhca_device *dev = to_softhca(ibqp->device);
	struct softhca_mcast_member *member;
	int err;

	if (ibqp->qp_type != IB_QPT_UD)
		return -EINVAL;
	member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;
	member->mgid = *mgid;
	member->attachments = 1;
	member->qp = to_softhca_qp(ibqp);
	member->port = READ_ONCE(member->qp->path.port);

	if (dev->link->join) {
		err = dev->link->join(member->port, mgid);
		if (err) {
			kfree(member);
			return err;
		}
	}
	err = add_member(dev, member);
	if (err)
		free_member(member);
	return err == -EEXIST ? 0 : err;
}

static int detach(struct softhca_qp *qp, const union ib_gid *mgid)
{
	struct softhca_device *dev = to_softhca(qp->ibqp->device);
	struct softhca_mcast_member *member;

	scoped_guard(mutex, &dev->mcast_lock) {
		member = find_member(dev, qp, mgid);
		if (!member)
			return -EINVAL;
		if (--member->attachments)
			return 0;
		hash_del_rcu(&member->node);
		dev->num_members--;
		qp->num_groups--;
	}
	free_member(member);
	return 0;
}

static int softhca_detach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	return detach(to_softhca_qp(ibqp), mgid);
}

void softhca_mcast_detach_all(struct softhca_qp *qp)
{
	while (qp->num_groups)
		detach(qp, NULL);
}

const struct ib_device_ops softhca_mcast_ops = {
	.attach_mcast = softhca_attach_mcast,
	.detach_mcast = softhca_detach_mcast,
};
