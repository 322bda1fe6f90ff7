/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The base of every mock HCA (host channel adapter): a device with one active
 * InfiniBand port, and verbs that succeed without moving any data.
 *
 * ib_set_device_ops() keeps the first operation that it is given for each slot. So a
 * mock sets the operations that it tests, and then lets the base fill in the rest:
 *
 *	struct ib_device *dev = mock_hca_alloc();
 *
 *	if (!dev)
 *		return -ENOMEM;
 *	ib_set_device_ops(dev, &my_ops);
 *	mock_hca_init(dev);
 *	mock_hca_add_verbs(dev, MOCK_HCA_PD | MOCK_HCA_CQ | MOCK_HCA_QP);
 *	return mock_hca_register(dev, "mine%d", NULL);
 *
 * The base is a header and not a module, because tests also load mocks on the
 * distribution's core with plain insmod. For the same reason it calls only the
 * standard API.
 */
#ifndef MODULES_MOCK_HCA_H
#define MODULES_MOCK_HCA_H

#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

/* What the base reports as max_cqe and max_qp_wr. */
#define MOCK_HCA_QUEUE_SIZE	32

/**
 * enum mock_hca_verbs - the kinds of object that the base can create and destroy
 * @MOCK_HCA_UCONTEXT: user contexts. The device gets a uverbs node, and its module can be
 *	unloaded while programs have that node open.
 * @MOCK_HCA_PD: protection domains
 * @MOCK_HCA_CQ: completion queues, of the size that was asked for
 * @MOCK_HCA_QP: queue pairs, numbered from 2
 * @MOCK_HCA_SRQ: shared receive queues
 * @MOCK_HCA_AH: address handles, which remember their DLID for mock_hca_ah_dlid()
 * @MOCK_HCA_MR: user memory regions, which pin nothing
 *
 * A mock names the kinds that it wants, because the core treats a device according to
 * which operations it has. The base has no post_send or poll_cq: a ULP (upper layer
 * protocol) attaches to a mock only if the mock brings a data path of its own.
 */
enum mock_hca_verbs {
	MOCK_HCA_UCONTEXT	= BIT(0),
	MOCK_HCA_PD		= BIT(1),
	MOCK_HCA_CQ		= BIT(2),
	MOCK_HCA_QP		= BIT(3),
	MOCK_HCA_SRQ		= BIT(4),
	MOCK_HCA_AH		= BIT(5),
	MOCK_HCA_MR		= BIT(6),
};

/* ib_alloc_device() wants a driver's struct. This one serves mocks that add no field. */
struct mock_hca {
	struct ib_device ib;
};

struct mock_hca_ah {
	struct ib_ah ib;
	u32 dlid;
};

/* The default operations. A mock's own operation may call one, and add to what it does. */

static inline int mock_hca_query_device(struct ib_device *dev, struct ib_device_attr *attr,
					struct ib_udata *udata)
{
	*attr = (struct ib_device_attr) {
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_cqe = MOCK_HCA_QUEUE_SIZE,
		.max_qp_wr = MOCK_HCA_QUEUE_SIZE,
	};
	return 0;
}

static inline int mock_hca_get_port_immutable(struct ib_device *dev, u32 port,
					      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	return 0;
}

/* The sizes of the tables follow get_port_immutable, which a mock may have overridden. */
static inline int mock_hca_query_port(struct ib_device *dev, u32 port, struct ib_port_attr *attr)
{
	struct ib_port_immutable immutable = {};
	int err;

	err = dev->ops.get_port_immutable(dev, port, &immutable);
	if (err)
		return err;
	attr->state = IB_PORT_ACTIVE;
	attr->gid_tbl_len = immutable.gid_tbl_len;
	attr->pkey_tbl_len = immutable.pkey_tbl_len;
	return 0;
}

static inline int mock_hca_query_gid(struct ib_device *dev, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = dev->node_guid;
	return 0;
}

static inline int mock_hca_query_pkey(struct ib_device *dev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static inline int mock_hca_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static inline void mock_hca_ucontext_nop(struct ib_ucontext *context)
{
}

static inline int mock_hca_pd_nop(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static inline int mock_hca_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
				     struct uverbs_attr_bundle *attrs)
{
	cq->cqe = attr->cqe;
	return 0;
}

static inline int mock_hca_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return 0;
}

/* For the table of a mock that calls comp_handler whether or not the CQ is armed. */
static inline int mock_hca_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

/* Numbers 0 and 1 belong to the management QPs. Each source file has its own counter. */
static inline int mock_hca_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr,
				     struct ib_udata *udata)
{
	static atomic_t last_qpn = ATOMIC_INIT(1);

	qp->qp_num = atomic_inc_return(&last_qpn);
	return 0;
}

static inline int mock_hca_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return 0;
}

static inline int mock_hca_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr,
				      struct ib_udata *udata)
{
	return 0;
}

static inline int mock_hca_destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	return 0;
}

static inline int mock_hca_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
				     struct ib_udata *udata)
{
	container_of(ah, struct mock_hca_ah, ib)->dlid = rdma_ah_get_dlid(attr->ah_attr);
	return 0;
}

static inline int mock_hca_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/*
 * Each region gets a new key, so that a test sees when a region has been replaced.
 * Each source file has its own counter.
 */
static inline struct ib_mr *mock_hca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
						 int access, OPTIONAL_PARAM(struct ib_dmah *, dmah)
						 struct ib_udata *udata)
{
	struct ib_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	static atomic_t last_key;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->lkey = atomic_inc_return(&last_key);
	mr->rkey = mr->lkey;
	return mr;
}

static inline int mock_hca_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

/**
 * mock_hca_ah_dlid() - find where an address handle leads
 * @ah: a handle that mock_hca_create_ah() has made
 *
 * Return: its destination LID.
 */
static inline u32 mock_hca_ah_dlid(struct ib_ah *ah)
{
	return container_of(ah, struct mock_hca_ah, ib)->dlid;
}

/**
 * mock_hca_alloc() - allocate the device of a mock that has no fields of its own
 *
 * A mock with fields calls ib_alloc_device() for its own struct.
 *
 * Return: the device, or NULL.
 */
static inline struct ib_device *mock_hca_alloc(void)
{
	struct mock_hca *hca = ib_alloc_device(mock_hca, ib);

	return hca ? &hca->ib : NULL;
}

/**
 * mock_hca_init() - give a device all that registration needs
 * @dev: the device, with the mock's own operations already set
 *
 * @dev becomes a channel adapter with one port and one completion vector; the caller may
 * change those fields afterwards. The base answers each query of the device, the port, the
 * GID and the P_Key for which the mock has no operation.
 */
static inline void mock_hca_init(struct ib_device *dev)
{
	static const struct ib_device_ops query_ops = {
		.owner = THIS_MODULE,
		.query_device = mock_hca_query_device,
		.get_port_immutable = mock_hca_get_port_immutable,
		.query_port = mock_hca_query_port,
		.query_gid = mock_hca_query_gid,
		.query_pkey = mock_hca_query_pkey,
	};

	dev->node_type = RDMA_NODE_IB_CA;
	dev->phys_port_cnt = 1;
	dev->num_comp_vectors = 1;
	ib_set_device_ops(dev, &query_ops);
}

/**
 * mock_hca_add_verbs() - let a device create and destroy some kinds of object
 * @dev: the device, with the mock's own operations already set
 * @verbs: a mask of &enum mock_hca_verbs
 *
 * An operation or an object size that the mock has set stays.
 */
static inline void mock_hca_add_verbs(struct ib_device *dev, unsigned int verbs)
{
	static const struct ib_device_ops ucontext_ops = {
		.alloc_ucontext = mock_hca_alloc_ucontext,
		.dealloc_ucontext = mock_hca_ucontext_nop,
		.disassociate_ucontext = mock_hca_ucontext_nop,
		.size_ib_ucontext = sizeof(struct ib_ucontext),
	};
	static const struct ib_device_ops pd_ops = {
		.alloc_pd = mock_hca_pd_nop,
		.dealloc_pd = mock_hca_pd_nop,
		.size_ib_pd = sizeof(struct ib_pd),
	};
	static const struct ib_device_ops cq_ops = {
		.create_cq = mock_hca_create_cq,
		.destroy_cq = mock_hca_destroy_cq,
		.size_ib_cq = sizeof(struct ib_cq),
	};
	static const struct ib_device_ops qp_ops = {
		.create_qp = mock_hca_create_qp,
		.destroy_qp = mock_hca_destroy_qp,
		.size_ib_qp = sizeof(struct ib_qp),
	};
	static const struct ib_device_ops srq_ops = {
		.create_srq = mock_hca_create_srq,
		.destroy_srq = mock_hca_destroy_srq,
		.size_ib_srq = sizeof(struct ib_srq),
	};
	static const struct ib_device_ops ah_ops = {
		.create_ah = mock_hca_create_ah,
		.create_user_ah = mock_hca_create_ah,
		.destroy_ah = mock_hca_destroy_ah,
		INIT_RDMA_OBJ_SIZE(ib_ah, mock_hca_ah, ib),
	};
	static const struct ib_device_ops mr_ops = {
		.reg_user_mr = mock_hca_reg_user_mr,
		.dereg_mr = mock_hca_dereg_mr,
	};

	if (verbs & MOCK_HCA_UCONTEXT)
		ib_set_device_ops(dev, &ucontext_ops);
	if (verbs & MOCK_HCA_PD)
		ib_set_device_ops(dev, &pd_ops);
	if (verbs & MOCK_HCA_CQ)
		ib_set_device_ops(dev, &cq_ops);
	if (verbs & MOCK_HCA_QP)
		ib_set_device_ops(dev, &qp_ops);
	if (verbs & MOCK_HCA_SRQ)
		ib_set_device_ops(dev, &srq_ops);
	if (verbs & MOCK_HCA_AH)
		ib_set_device_ops(dev, &ah_ops);
	if (verbs & MOCK_HCA_MR)
		ib_set_device_ops(dev, &mr_ops);
}

/**
 * mock_hca_register() - register a device, or else free it
 * @dev: the device
 * @name: its name, or a pattern with one "%d"
 * @dma_device: the device that does its DMA, or NULL if DMA addresses are kernel addresses
 *
 * Return: 0, or the error of ib_register_device(), after which @dev is gone.
 */
static inline int mock_hca_register(struct ib_device *dev, const char *name,
				    struct device *dma_device)
{
	int err = ib_register_device(dev, name, dma_device);

	if (err)
		ib_dealloc_device(dev);
	return err;
}

/**
 * mock_hca_remove() - unregister a device and free it
 * @dev: a registered device that has no dealloc_driver operation
 */
static inline void mock_hca_remove(struct ib_device *dev)
{
	ib_unregister_device(dev);
	ib_dealloc_device(dev);
}

#endif
