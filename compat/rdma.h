/* SPDX-License-Identifier: GPL-2.0-only */
/* The newest kernel's <rdma/> for older kernels. */
#ifndef IBSTACK_COMPAT_RDMA_H
#define IBSTACK_COMPAT_RDMA_H

#include <linux/hmm.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_umem_odp.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

struct bio_vec;
struct ib_cm_id;
struct ib_comp_cntr;
struct ib_dmah;
struct ib_port_speed_info;
struct ib_qp_attach_comp_cntr_attr;
struct ib_sa_client;
struct ib_sa_query;
struct ib_ud_header;
struct ib_user_path_rec;
struct rdma_cm_id;
struct rdma_rw_ctx;
struct sa_path_rec;
struct sa_service_rec;

/* ib_core has these on every kernel, though only newer kernels declare them. */

int _ib_copy_validate_udata_in(struct ib_udata *udata, void *req, size_t size, size_t min_size);
int _ib_copy_validate_udata_cm_fail(struct ib_udata *udata, u64 given, u64 valid);
int _ib_respond_udata(struct ib_udata *udata, const void *src, size_t len);
int ib_port_attr_to_speed_info(struct ib_port_attr *attr, struct ib_port_speed_info *info);
int ib_prepare_cm_mra(struct ib_cm_id *cm_id);
int ib_query_netdev_port(struct ib_device *ibdev, struct net_device *ndev, u32 *port);
void ib_sa_pack_service(struct sa_service_rec *rec, void *attribute);
void ib_sa_unpack_service(void *attribute, struct sa_service_rec *rec);
int ib_sa_service_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
			  struct sa_service_rec *rec, ib_sa_comp_mask comp_mask,
			  unsigned long timeout_ms, gfp_t gfp_mask,
			  void (*callback)(int status, struct sa_service_rec *recs,
					   unsigned int count, void *context),
			  void *context, struct ib_sa_query **query);
struct ib_umem_dmabuf *ib_umem_dmabuf_get_pinned_revocable_and_lock(struct ib_device *device,
								    unsigned long offset,
								    size_t size, int fd,
								    int access);
void ib_umem_dmabuf_set_revoke_locked(struct ib_umem_dmabuf *buf, void (*stop)(void *priv),
				      void *priv);
bool rdma_dev_has_raw_cap(const struct ib_device *dev);
int rdma_resolve_ib_service(struct rdma_cm_id *id, struct rdma_ucm_ib_service *ibs);
int rdma_restrict_node_type(struct rdma_cm_id *id, u8 node_type);
int rdma_rw_ctx_init_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			  const struct bio_vec *bvecs, u32 nr_bvec, struct bvec_iter iter,
			  u64 remote_addr, u32 rkey, enum dma_data_direction dir);
void rdma_rw_ctx_destroy_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			      const struct bio_vec *bvecs, u32 nr_bvec,
			      enum dma_data_direction dir);
bool rdma_uattrs_has_raw_cap(const struct uverbs_attr_bundle *attrs);
int uverbs_try_lock_object(struct ib_uobject *uobj, enum rdma_lookup_mode mode);
int uverbs_uobject_release(struct ib_uobject *uobj);

/* And these, though only older kernels declare them. */

void ib_copy_path_rec_from_user(struct sa_path_rec *dst, struct ib_user_path_rec *src);
struct ib_device *ib_device_get_by_name(const char *name, enum rdma_driver_id driver_id);
int ib_find_exact_cached_pkey(struct ib_device *device, u32 port_num, u16 pkey, u16 *index);
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len);
int ib_ud_header_unpack(void *buf, struct ib_ud_header *header);
struct ib_umem *ib_umem_get(struct ib_device *device, unsigned long addr, size_t size, int access);
__printf(3, 4) void ibdev_printk(const char *level, const struct ib_device *ibdev,
				 const char *format, ...);
struct rdma_cm_id *rdma_res_to_id(struct rdma_restrack_entry *res);

#ifndef HAVE_ib_send_cm_mra
#define IB_CM_MRA_FLAG_DELAY 0x80
#endif

/* Types that have changed */

#ifdef HAVE_u32_restrack_count
#define RESTRACK_COUNT u32
#else
#define RESTRACK_COUNT int
#endif

#ifdef HAVE_u64_umem_virt
#define UMEM_VIRT_ADDR u64
#else
#define UMEM_VIRT_ADDR unsigned long
#endif

/* Devices and ports */

#ifndef HAVE_device_net
#define _ib_alloc_device(size, ...) _ib_alloc_device(size)
#endif

/*
 * The udata with which the core asks for a device's attributes for itself. Older drivers need an
 * empty one. No header shows that change, which came in the same release as buffer descriptors.
 */
#define KERNEL_UDATA COMPAT_IF(HAVE_umem_buffers, NULL, &(struct ib_udata){})

#define RDMACG_HAS_INDEX __is_defined(HAVE_index)

#ifndef HAVE_counter_port
#define counter_bind_qp(counter, qp, port) counter_bind_qp(counter, qp)
#define counter_unbind_qp(qp, port) counter_unbind_qp(qp)
#endif

#ifndef HAVE_ib_rate_1600_gbps
#define IB_RATE_1600_GBPS 25
#endif

/*
 * DRIVERS_CHECK_RATE_LIMIT: the core lets IB_QP_RATE_LIMIT through for every type of QP. No
 * header shows that change, which came in the same release as the query of a port's speed.
 */
#ifdef HAVE_port_speed
#define DRIVERS_CHECK_RATE_LIMIT true
#else
#define DRIVERS_CHECK_RATE_LIMIT false
#define IB_EVENT_DEVICE_SPEED_CHANGE (IB_EVENT_WQ_FATAL + 1)

struct ib_port_speed_info {
	const char *str;
	int rate;
};
#endif

/* Completion queues. Older drivers have one operation for programs and the kernel. */

#ifndef HAVE_create_user_cq
#define create_user_cq create_cq
#endif

/* The last parameter of create_cq(), which is NULL for the kernel, and the udata in it */
#ifdef HAVE_create_cq_attrs
#define CREATE_CQ_ATTRS struct uverbs_attr_bundle
#define create_cq_udata(attrs) (&(attrs)->driver_udata)
#else
#define CREATE_CQ_ATTRS struct ib_udata
#define create_cq_udata(udata) (udata)
#endif

#ifdef HAVE_resize_user_cq
#define RESIZE_CQE unsigned int
#else
#define RESIZE_CQE int
#define resize_user_cq resize_cq
#endif

/* Memory. Older drivers get no DMA handle, so these drop it from calls. */

#ifndef HAVE_dmah
#define reg_user_mr(pd, start, length, iova, access, dmah, udata) \
	reg_user_mr(pd, start, length, iova, access, udata)
#define reg_user_mr_dmabuf(pd, offset, length, iova, fd, access, dmah, attrs) \
	reg_user_mr_dmabuf(pd, offset, length, iova, fd, access, attrs)

/* Never made, since the kernel has no driver that could. */
struct ib_dmah {
	atomic_t usecnt;
};
#endif

/* Whether an exporter can take back a dma-buf that a driver has pinned */
#define DMABUFS_ARE_REVOKED __is_defined(HAVE_pinned_revoke)

#ifndef HAVE_virt_dma_to_ptr
#define ib_virt_dma_to_ptr(dma) ((void *)(uintptr_t)(dma))
#endif

#ifndef HAVE_umem_buffers
#define ib_umem_get_va ib_umem_get
#endif

/*
 * On-demand paging. ib_umem_odp_access() is the access mask for a fault. ib_umem_odp_virt_pfn()
 * is an entry of a software device's umem, as from hmm_range_fault().
 */
#ifdef HAVE_odp_hmm_dma_map
static inline u64 ib_umem_odp_access(bool write)
{
	return write ? HMM_PFN_WRITE : 0;
}

static inline unsigned long ib_umem_odp_virt_pfn(const struct ib_umem_odp *odp, size_t i)
{
	return odp->map.pfn_list[i];
}
#else
static inline u64 ib_umem_odp_access(bool write)
{
	return ODP_READ_ALLOWED_BIT | (write ? ODP_WRITE_ALLOWED_BIT : 0);
}

static inline unsigned long ib_umem_odp_virt_pfn(const struct ib_umem_odp *odp, size_t i)
{
	dma_addr_t entry = odp->dma_list[i];

	if (!(entry & ~ODP_DMA_ADDR_MASK))
		return 0;
	return PHYS_PFN(__pa(entry & ODP_DMA_ADDR_MASK)) | HMM_PFN_VALID |
	       (entry & ODP_WRITE_ALLOWED_BIT ? HMM_PFN_WRITE : 0);
}
#endif

/* uverbs. Older kernels leave this structure to the core; these are the fields that we use. */

#ifndef HAVE_uverbs_file
struct ib_uverbs_file {
	struct ib_ucontext *ucontext;
	struct list_head uobjects;
};
#endif

/* The SA's service records, and the RDMA CM's events about them */

#ifndef HAVE_service_recs
#define IB_MGMT_METHOD_GET_TABLE 0x12
#define RDMA_CM_EVENT_ADDRINFO_RESOLVED 16
#define RDMA_CM_EVENT_ADDRINFO_ERROR 17
#define RDMA_CM_EVENT_USER 18
#define RDMA_CM_EVENT_INTERNAL 19

struct sa_service_rec {
	__be64 id;
	u8 gid[16];
	__be16 pkey;
	u8 reserved[2];
	__be32 lease;
	u8 key[16], name[64], data_8[16];
	__be16 data_16[8];
	__be32 data_32[4];
	__be64 data_64[2];
};
#endif

#endif
