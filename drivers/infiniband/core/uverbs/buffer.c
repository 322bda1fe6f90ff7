// SPDX-License-Identifier: GPL-2.0-only
/*
 * The buffers that a program gives a driver for a queue. An attribute of the method that creates
 * the queue may describe one, in the program's memory or in a dma-buf. The core only accepts
 * these attributes. A driver that has a use for one asks for it here, and gets a umem.
 */

#include <rdma/ib_umem.h>

#include "uverbs/internal.h"

/**
 * uverbs_get_buffer_desc() - read an attribute that describes a buffer
 * @attrs_bundle: the method's attributes
 * @attr_id: the attribute's ID
 * @desc: receives it
 *
 * Return: 0; -ENOENT if the attribute is absent, and then @desc is unchanged; -EINVAL for an
 * unknown flag; or -EFAULT.
 */
int uverbs_get_buffer_desc(const struct uverbs_attr_bundle *attrs_bundle, u16 attr_id,
			   struct ib_uverbs_buffer_desc *desc)
{
	int err = uverbs_copy_from(desc, attrs_bundle, attr_id);

	if (err)
		return err;
	desc->optional_flags &= IB_UVERBS_BUFFER_DESC_OPTIONAL_FLAGS_KNOWN_MASK;
	return desc->flags & ~IB_UVERBS_BUFFER_DESC_FLAGS_KNOWN_MASK ? -EINVAL : 0;
}
EXPORT_SYMBOL(uverbs_get_buffer_desc);

/**
 * ib_umem_get_desc() - pin a buffer, and map it for DMA
 * @device: the device
 * @desc: the buffer
 * @access: enum ib_access_flags
 *
 * Return: the umem or an error pointer.
 */
struct ib_umem *ib_umem_get_desc(struct ib_device *device, const struct ib_uverbs_buffer_desc *desc,
				 int access)
{
	struct ib_umem_dmabuf *buf;

	if (desc->flags & ~IB_UVERBS_BUFFER_DESC_FLAGS_KNOWN_MASK)
		return ERR_PTR(-EINVAL);
	if (overflows_type(desc->addr, unsigned long) || overflows_type(desc->length, size_t))
		return ERR_PTR(-EOVERFLOW);

	switch (desc->type) {
	case IB_UVERBS_BUFFER_TYPE_VA:
		return ib_umem_get(device, desc->addr, desc->length, access);
	case IB_UVERBS_BUFFER_TYPE_DMABUF:
		buf = ib_umem_dmabuf_get_pinned(device, desc->addr, desc->length, desc->fd, access);
		return IS_ERR(buf) ? ERR_CAST(buf) : &buf->umem;
	default:
		return ERR_PTR(-EINVAL);
	}
}
EXPORT_SYMBOL(ib_umem_get_desc);

/* The umem of @desc, for which reading the attributes has returned @err. NULL for -ENOENT. */
static struct ib_umem *get_described(struct ib_device *device,
				     const struct ib_uverbs_buffer_desc *desc, int err, size_t size,
				     int access)
{
	if (err)
		return err == -ENOENT ? NULL : ERR_PTR(err);
	if (desc->length < size)
		return ERR_PTR(-EINVAL);
	return ib_umem_get_desc(device, desc, access);
}

/**
 * ib_umem_get_attr() - pin all of the buffer that an attribute describes
 * @device: the device
 * @attrs: the method's attributes, or NULL
 * @attr_id: the attribute's ID
 * @size: the least length that the buffer must have
 * @access: enum ib_access_flags
 *
 * Return: the umem, an error pointer, or NULL if the attribute is absent.
 */
struct ib_umem *ib_umem_get_attr(struct ib_device *device, const struct uverbs_attr_bundle *attrs,
				 u16 attr_id, size_t size, int access)
{
	struct ib_uverbs_buffer_desc desc;
	int err = attrs ? uverbs_get_buffer_desc(attrs, attr_id, &desc) : -ENOENT;

	return get_described(device, &desc, err, size, access);
}
EXPORT_SYMBOL(ib_umem_get_attr);

/* As ib_umem_get_attr(), but without the attribute it pins @size bytes at @addr. */
struct ib_umem *ib_umem_get_attr_or_va(struct ib_device *device,
				       const struct uverbs_attr_bundle *attrs, u16 attr_id,
				       u64 addr, size_t size, int access)
{
	struct ib_umem *umem = ib_umem_get_attr(device, attrs, attr_id, size, access);

	return umem ?: ib_umem_get(device, addr, size, access);
}
EXPORT_SYMBOL(ib_umem_get_attr_or_va);

/* A CQ's buffer may also come in parts: an address, or a dma-buf and an offset; and a length. */
static int get_cq_buffer_desc(const struct uverbs_attr_bundle *attrs,
			      struct ib_uverbs_buffer_desc *desc)
{
	bool whole = uverbs_attr_is_valid(attrs, UVERBS_ATTR_CREATE_CQ_BUF_UMEM);
	bool va = uverbs_attr_is_valid(attrs, UVERBS_ATTR_CREATE_CQ_BUFFER_VA);
	bool fd = uverbs_attr_is_valid(attrs, UVERBS_ATTR_CREATE_CQ_BUFFER_FD);
	bool offset = uverbs_attr_is_valid(attrs, UVERBS_ATTR_CREATE_CQ_BUFFER_OFFSET);
	bool length = uverbs_attr_is_valid(attrs, UVERBS_ATTR_CREATE_CQ_BUFFER_LENGTH);

	if (!va && !fd && !offset && !length)
		return uverbs_get_buffer_desc(attrs, UVERBS_ATTR_CREATE_CQ_BUF_UMEM, desc);
	if (whole || !length || va == fd || fd != offset)
		return -EINVAL;

	*desc = (struct ib_uverbs_buffer_desc){
		.type = va ? IB_UVERBS_BUFFER_TYPE_VA : IB_UVERBS_BUFFER_TYPE_DMABUF,
		.addr = uverbs_attr_u64(attrs, va ? UVERBS_ATTR_CREATE_CQ_BUFFER_VA :
						    UVERBS_ATTR_CREATE_CQ_BUFFER_OFFSET),
		.length = uverbs_attr_u64(attrs, UVERBS_ATTR_CREATE_CQ_BUFFER_LENGTH),
	};
	return fd ? uverbs_get_raw_fd(&desc->fd, attrs, UVERBS_ATTR_CREATE_CQ_BUFFER_FD) : 0;
}

/* As ib_umem_get_attr(), for the attributes of the method that creates a CQ. */
struct ib_umem *ib_umem_get_cq_buf(struct ib_device *device, const struct uverbs_attr_bundle *attrs,
				   size_t size, int access)
{
	struct ib_uverbs_buffer_desc desc;
	int err = attrs ? get_cq_buffer_desc(attrs, &desc) : -ENOENT;

	return get_described(device, &desc, err, size, access);
}
EXPORT_SYMBOL(ib_umem_get_cq_buf);

/* As ib_umem_get_cq_buf(), but without those attributes it pins @size bytes at @addr. */
struct ib_umem *ib_umem_get_cq_buf_or_va(struct ib_device *device,
					 const struct uverbs_attr_bundle *attrs, u64 addr,
					 size_t size, int access)
{
	struct ib_umem *umem = ib_umem_get_cq_buf(device, attrs, size, access);

	return umem ?: ib_umem_get(device, addr, size, access);
}
EXPORT_SYMBOL(ib_umem_get_cq_buf_or_va);

ADD_UVERBS_ATTRIBUTES_SIMPLE(cq_buffers, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE,
			     UVERBS_ATTR_UMEM(UVERBS_ATTR_CREATE_CQ_BUF_UMEM, UA_OPTIONAL),
			     UVERBS_IN(UVERBS_ATTR_CREATE_CQ_BUFFER_VA, u64),
			     UVERBS_ATTR_RAW_FD(UVERBS_ATTR_CREATE_CQ_BUFFER_FD),
			     UVERBS_IN(UVERBS_ATTR_CREATE_CQ_BUFFER_OFFSET, u64),
			     UVERBS_IN(UVERBS_ATTR_CREATE_CQ_BUFFER_LENGTH, u64));

ADD_UVERBS_ATTRIBUTES_SIMPLE(qp_buffers, UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE,
			     UVERBS_ATTR_UMEM(UVERBS_ATTR_CREATE_QP_BUF_UMEM, UA_OPTIONAL),
			     UVERBS_ATTR_UMEM(UVERBS_ATTR_CREATE_QP_RQ_BUF_UMEM, UA_OPTIONAL),
			     UVERBS_ATTR_UMEM(UVERBS_ATTR_CREATE_QP_SQ_BUF_UMEM, UA_OPTIONAL));

const struct uverbs_definitions uverbs_cq_buffer_defs = { &cq_buffers };
const struct uverbs_definitions uverbs_qp_buffer_defs = { &qp_buffers };
