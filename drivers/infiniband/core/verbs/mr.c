// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory regions (MRs). An MR lets the device access a range of memory, which work
 * requests name by the MR's local or remote key. Unlike most objects, struct ib_mr is
 * allocated and freed by the driver.
 */
#include "verbs/internal.h"

#define DMABUF_ACCESS \
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
	 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_OPTIONAL)

void ibcore_init_mr(struct ib_mr *mr, struct ib_pd *pd, enum ib_mr_type type,
		    struct ib_uobject *uobject)
{
	mr->device = pd->device;
	mr->pd = pd;
	mr->type = type;
	mr->uobject = uobject;
	/* Clear these, because mlx5 reuses MRs from a cache without clearing them. */
	mr->dm = NULL;
	mr->sig_attrs = NULL;
	mr->need_inval = false;
	OPTIONAL_FIELD(mr, dmah) = NULL;
	atomic_inc(&pd->usecnt);
	ibcore_res_init_in_pd(&mr->res, RDMA_RESTRACK_MR, pd, uobject);
	ibcore_res_add(pd->device, &mr->res);
}

static int check_range(struct ib_device *device, const struct ibcore_mr_attr *attr)
{
	const char *cause;

	if (attr->length > U64_MAX - attr->start || attr->length > U64_MAX - attr->iova)
		cause = "run past the end of the address space";
	else if (offset_in_page(attr->start ^ attr->iova))
		cause = "differ in their offset within a page";
	else
		return 0;
	ibdev_info_ratelimited(device,
			       "registration refused: address %#llx and iova %#llx, with length %llu, %s\n",
			       attr->start, attr->iova, attr->length, cause);
	return -EINVAL;
}

int ibcore_check_mr_access(struct ib_device *device, unsigned int access)
{
	int err = ib_check_mr_access(device, access);
	const char *cause;

	if (!err)
		return 0;
	if (err == -EOPNOTSUPP)
		cause = "the device lacks on-demand paging, or this kind of flush";
	else if (access & ~IB_ACCESS_SUPPORTED)
		cause = "it has an unknown flag";
	else
		cause = "remote writes and atomics need LOCAL_WRITE too";
	ibdev_info_ratelimited(device, "registration refused: access %#x: %s\n", access, cause);
	return err;
}

/* @mr is what the driver has returned, and may be an error pointer. */
static struct ib_mr *init_user_mr(struct ib_mr *mr, struct ib_pd *pd,
				  const struct ibcore_mr_attr *attr, struct ib_uobject *uobject)
{
	if (IS_ERR(mr))
		return mr;
	mr->iova = attr->iova;
	mr->length = attr->length;
	ibcore_init_mr(mr, pd, IB_MR_TYPE_USER, uobject);
	OPTIONAL_FIELD(mr, dmah) = attr->dmah;
	if (attr->dmah)
		atomic_inc(&attr->dmah->usecnt);
	return mr;
}

struct ib_mr *ibcore_reg_user_mr(struct ib_pd *pd, const struct ibcore_mr_attr *attr,
				 struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	struct ib_mr *mr;
	int err;

	if (!device->ops.reg_user_mr)
		return ERR_PTR(-EOPNOTSUPP);
	err = check_range(device, attr);
	if (err)
		return ERR_PTR(err);
	err = ibcore_check_mr_access(device, attr->access);
	if (err)
		return ERR_PTR(err);

	mr = device->ops.reg_user_mr(pd, attr->start, attr->length, attr->iova, attr->access,
				     attr->dmah, udata);
	return init_user_mr(mr, pd, attr, uobject);
}

struct ib_mr *ibcore_reg_dmabuf_mr(struct ib_pd *pd, int fd, const struct ibcore_mr_attr *attr,
				   struct ib_uobject *uobject, struct uverbs_attr_bundle *attrs)
{
	struct ib_device *device = pd->device;
	struct ib_mr *mr;
	int err;

	if (!device->ops.reg_user_mr_dmabuf)
		return ERR_PTR(-EOPNOTSUPP);
	err = check_range(device, attr);
	if (err)
		return ERR_PTR(err);
	if (attr->access & ~DMABUF_ACCESS)
		return ERR_PTR(-EINVAL);
	err = ibcore_check_mr_access(device, attr->access);
	if (err)
		return ERR_PTR(err);

	mr = device->ops.reg_user_mr_dmabuf(pd, attr->start, attr->length, attr->iova, fd,
					    attr->access, attr->dmah, attrs);
	return init_user_mr(mr, pd, attr, uobject);
}

/**
 * ib_reg_user_mr() - register memory of the calling process, for a kernel module
 * @pd: the protection domain
 * @start: its address in the process
 * @length: its length in bytes
 * @virt_addr: the address by which work requests will name @start
 * @mr_access_flags: enum ib_access_flags
 *
 * Return: the MR or an error pointer.
 */
struct ib_mr *ib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 virt_addr,
			     int mr_access_flags)
{
	struct ibcore_mr_attr attr = { start, length, virt_addr, mr_access_flags };

	return ibcore_reg_user_mr(pd, &attr, NULL, NULL);
}
EXPORT_SYMBOL(ib_reg_user_mr);

static int check_rereg(struct ib_mr *mr, int flags, struct ib_pd *pd,
		       const struct ibcore_mr_attr *attr)
{
	int err;

	if (!mr->device->ops.rereg_user_mr || flags & ~IB_MR_REREG_SUPPORTED)
		return -EOPNOTSUPP;
	if (!flags || mr->type != IB_MR_TYPE_USER || pd->device != mr->device)
		return -EINVAL;
	if (flags & IB_MR_REREG_TRANS) {
		err = check_range(mr->device, attr);
		if (err)
			return err;
	}
	if (flags & IB_MR_REREG_ACCESS)
		return ibcore_check_mr_access(mr->device, attr->access);
	return 0;
}

struct ib_mr *ibcore_rereg_user_mr(struct ib_mr *mr, int flags, struct ib_pd *pd,
				   const struct ibcore_mr_attr *attr, struct ib_udata *udata)
{
	u64 length = flags & IB_MR_REREG_TRANS ? attr->length : mr->length;
	u64 iova = flags & IB_MR_REREG_TRANS ? attr->iova : mr->iova;
	struct ib_device *device = mr->device;
	struct ib_pd *old_pd = mr->pd;
	struct ib_mr *new;
	int err;

	if (!(flags & IB_MR_REREG_PD))
		pd = old_pd;
	err = check_rereg(mr, flags, pd, attr);
	if (err)
		return ERR_PTR(err);

	/* Hide the MR from "rdma resource" while it changes. */
	ibcore_res_del(device, &mr->res);
	new = device->ops.rereg_user_mr(mr, flags, attr->start, attr->length, attr->iova,
					attr->access, pd, udata);
	/* The driver returns NULL if it has changed @mr in place, else a new MR or an error. */
	if (!new) {
		mr->pd = pd;
		mr->iova = iova;
		mr->length = length;
		atomic_inc(&pd->usecnt);
		atomic_dec(&old_pd->usecnt);
	}
	ibcore_res_add(device, &mr->res);
	if (!new)
		return mr;
	if (IS_ERR(new))
		return new;

	new->iova = iova;
	new->length = length;
	ibcore_init_mr(new, pd, IB_MR_TYPE_USER, mr->uobject);
	/* The command's udata was for the re-registration. A driver may refuse it here. */
	if (udata)
		*udata = (struct ib_udata){};
	err = ib_dereg_mr_user(mr, udata);
	if (err) {
		ib_dereg_mr_user(new, udata);
		return ERR_PTR(err);
	}
	return new;
}

/**
 * ib_alloc_mr() - allocate an MR for fast registration
 * @pd: the protection domain
 * @mr_type: IB_MR_TYPE_MEM_REG, or IB_MR_TYPE_SG_GAPS for lists with gaps
 * @max_num_sg: the most pages or elements that it can map
 *
 * The MR is empty. ib_map_mr_sg() and an IB_WR_REG_MR request give it memory.
 *
 * Return: the MR or an error pointer.
 */
struct ib_mr *ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type mr_type, u32 max_num_sg)
{
	struct ib_mr *mr;

	if (!pd->device->ops.alloc_mr)
		return ERR_PTR(-EOPNOTSUPP);
	if (mr_type != IB_MR_TYPE_MEM_REG && mr_type != IB_MR_TYPE_SG_GAPS)
		return ERR_PTR(-EINVAL);
	mr = pd->device->ops.alloc_mr(pd, mr_type, max_num_sg);
	if (IS_ERR(mr))
		return mr;
	ibcore_init_mr(mr, pd, mr_type, NULL);
	return mr;
}
EXPORT_SYMBOL(ib_alloc_mr);

/**
 * ib_alloc_mr_integrity() - allocate an MR that checks or adds T10 protection information
 * @pd: the protection domain
 * @max_num_data_sg: the most elements of data that it can map
 * @max_num_meta_sg: the most elements of protection information; not 0
 *
 * Return: the MR or an error pointer.
 */
struct ib_mr *ib_alloc_mr_integrity(struct ib_pd *pd, u32 max_num_data_sg, u32 max_num_meta_sg)
{
	const struct ib_device_ops *ops = &pd->device->ops;
	struct ib_sig_attrs *sig_attrs;
	struct ib_mr *mr;

	if (!ops->alloc_mr_integrity || !ops->map_mr_sg_pi)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_num_meta_sg)
		return ERR_PTR(-EINVAL);
	sig_attrs = kzalloc(sizeof(*sig_attrs), GFP_KERNEL);
	if (!sig_attrs)
		return ERR_PTR(-ENOMEM);

	mr = ops->alloc_mr_integrity(pd, max_num_data_sg, max_num_meta_sg);
	if (IS_ERR(mr)) {
		kfree(sig_attrs);
		return mr;
	}
	ibcore_init_mr(mr, pd, IB_MR_TYPE_INTEGRITY, NULL);
	mr->sig_attrs = sig_attrs;
	return mr;
}
EXPORT_SYMBOL(ib_alloc_mr_integrity);

/*
 * If the driver refuses, a program keeps its MR and may try again. Kernel modules never
 * try again, and irdma does refuse while it resets. So the core forgets a kernel MR even
 * if the driver has refused, and the module can still free its PD.
 */
int ib_dereg_mr_user(struct ib_mr *mr, struct ib_udata *udata)
{
	bool user = mr->uobject;
	struct ib_sig_attrs *sig_attrs = mr->sig_attrs;
	struct ib_dmah *dmah = OPTIONAL_FIELD(mr, dmah);
	struct ib_device *device = mr->device;
	struct ib_pd *pd = mr->pd;
	struct ib_dm *dm = mr->dm;
	int err;

	ibcore_res_del(device, &mr->res);
	err = device->ops.dereg_mr(mr, udata);
	if (err && user) {
		ibcore_res_add(device, &mr->res);
		return err;
	}
	kfree(sig_attrs);
	if (dm)
		atomic_dec(&dm->usecnt);
	if (dmah)
		atomic_dec(&dmah->usecnt);
	atomic_dec(&pd->usecnt);
	return err;
}
EXPORT_SYMBOL(ib_dereg_mr_user);

/**
 * ib_map_mr_sg() - load a fast-registration MR with as much of a scatterlist as fits
 * @mr: the MR
 * @sg: a DMA-mapped list
 * @sg_nents: its number of elements
 * @sg_offset: NULL, or the bytes to skip; updated as by ib_sg_to_pages()
 * @page_size: the MR's page size, a power of two
 *
 * Return: the number of elements that were mapped whole, or a negative errno.
 */
int ib_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int sg_nents, unsigned int *sg_offset,
		 unsigned int page_size)
{
	if (!mr->device->ops.map_mr_sg)
		return -EOPNOTSUPP;
	if (!is_power_of_2(page_size))
		return -EINVAL;
	mr->page_size = page_size;
	return mr->device->ops.map_mr_sg(mr, sg, sg_nents, sg_offset);
}
EXPORT_SYMBOL(ib_map_mr_sg);

/**
 * ib_map_mr_sg_pi() - load an integrity MR with data and protection information
 * @mr: the MR
 * @data_sg: the data, DMA-mapped
 * @data_sg_nents: its number of elements
 * @data_sg_offset: NULL, or the bytes to skip at its start
 * @meta_sg: the protection information, DMA-mapped
 * @meta_sg_nents: its number of elements
 * @meta_sg_offset: NULL, or the bytes to skip at its start
 * @page_size: the MR's page size
 *
 * Return: 0 if all of both lists was mapped, or a negative errno.
 */
int ib_map_mr_sg_pi(struct ib_mr *mr, struct scatterlist *data_sg, int data_sg_nents,
		    unsigned int *data_sg_offset, struct scatterlist *meta_sg, int meta_sg_nents,
		    unsigned int *meta_sg_offset, unsigned int page_size)
{
	if (mr->type != IB_MR_TYPE_INTEGRITY)
		return -EOPNOTSUPP;
	mr->page_size = page_size;
	return mr->device->ops.map_mr_sg_pi(mr, data_sg, data_sg_nents, data_sg_offset, meta_sg,
					    meta_sg_nents, meta_sg_offset);
}
EXPORT_SYMBOL(ib_map_mr_sg_pi);

int ib_check_mr_status(struct ib_mr *mr, u32 check_mask, struct ib_mr_status *mr_status)
{
	if (!mr->device->ops.check_mr_status)
		return -EOPNOTSUPP;
	return mr->device->ops.check_mr_status(mr, check_mask, mr_status);
}
EXPORT_SYMBOL(ib_check_mr_status);

/**
 * ib_advise_mr() - advise the driver about on-demand memory, for example to prefetch it
 * @pd: the protection domain
 * @advice: what to do
 * @flags: IB_UVERBS_ADVISE_MR_FLAG_FLUSH to wait until it is done
 * @sg_list: the ranges, each with the local key of its MR
 * @num_sge: their number
 *
 * Return: 0 or a negative errno.
 */
int ib_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		 struct ib_sge *sg_list, u32 num_sge)
{
	if (!pd->device->ops.advise_mr)
		return -EOPNOTSUPP;
	if (!num_sge)
		return 0;
	return pd->device->ops.advise_mr(pd, advice, flags, sg_list, num_sge, NULL);
}
EXPORT_SYMBOL(ib_advise_mr);
