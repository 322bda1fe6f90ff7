// SPDX-License-Identifier: GPL-2.0-only
/*
 * The server's side of vfio-user, as QEMU's docs/interop/vfio-user.rst specifies it.
 * It never sends requests: QEMU waits for replies under its main lock, so a request to
 * read the guest's memory could deadlock. All memory must therefore come as files.
 */
#include <err.h>
#include <errno.h>
#include <linux/vfio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pci/vfio_user.h"

#define MAX_FDS			16
#define MAX_DATA		4096
#define MESSAGES_PER_CALL	64
#define CAPABILITIES \
	"{\"capabilities\":{\"max_msg_fds\":16,\"max_data_xfer_size\":4096}}"

#define FLAG_REPLY		BIT(0)
#define FLAG_NO_REPLY		BIT(4)
#define FLAG_ERROR		BIT(5)

enum {
	VFIO_USER_VERSION = 1,
	VFIO_USER_DMA_MAP = 2,
	VFIO_USER_DMA_UNMAP = 3,
	VFIO_USER_DEVICE_GET_INFO = 4,
	VFIO_USER_DEVICE_GET_REGION_INFO = 5,
	VFIO_USER_DEVICE_GET_IRQ_INFO = 7,
	VFIO_USER_DEVICE_SET_IRQS = 8,
	VFIO_USER_REGION_READ = 9,
	VFIO_USER_REGION_WRITE = 10,
	VFIO_USER_DEVICE_RESET = 13,
};

struct header {
	u16 id;
	u16 command;
	u32 size;
	u32 flags;
	u32 error;
};

struct version {
	u16 major;
	u16 minor;
	char capabilities[sizeof(CAPABILITIES)];
};

struct region_access {
	u64 offset;
	u32 region;
	u32 count;
};

/* A request becomes its own reply. */
struct message {
	struct header header;
	union {
		struct version version;
		/* Its vaddr is the offset in the file. */
		struct vfio_iommu_type1_dma_map map;
		struct {
			u32 argsz;
			u32 flags;
			u64 iova;
			u64 size;
		} unmap;
		struct vfio_device_info device;
		struct vfio_region_info region;
		struct vfio_irq_info irq;
		struct {
			u32 argsz;
			u32 flags;
			u32 index;
			u32 start;
			u32 count;
		} irqs;
		struct {
			struct region_access access;
			u8 data[MAX_DATA];
		};
	};
	int fds[MAX_FDS];
	unsigned int fd_count;
};

/* Each handler returns the size of the reply's body, or a negative errno. */

static int negotiate(struct card *card, struct message *m)
{
	if (m->version.major)
		return -ENOTSUP;
	m->version = (struct version) { .capabilities = CAPABILITIES };
	return offsetof(struct version, capabilities) + sizeof(CAPABILITIES);
}

static int map(struct card *card, struct message *m)
{
	int prot = 0;

	/* ROMs have no file, and a card has no business with them. */
	if (!m->fd_count)
		return 0;
	if (m->map.flags & VFIO_DMA_MAP_FLAG_READ)
		prot |= PROT_READ;
	if (m->map.flags & VFIO_DMA_MAP_FLAG_WRITE)
		prot |= PROT_WRITE;
	return dma_map(&card->dma, m->map.iova, m->map.size, prot, m->fds[0], m->map.vaddr);
}

static int unmap(struct card *card, struct message *m)
{
	if (m->unmap.flags & VFIO_DMA_UNMAP_FLAG_ALL)
		dma_release(&card->dma);
	else
		dma_unmap(&card->dma, m->unmap.iova, m->unmap.size);
	return sizeof(m->unmap);
}

static int describe_device(struct card *card, struct message *m)
{
	m->device.argsz = offsetof(struct vfio_device_info, cap_offset);
	m->device.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET;
	m->device.num_regions = VFIO_PCI_NUM_REGIONS;
	m->device.num_irqs = VFIO_PCI_NUM_IRQS;
	return m->device.argsz;
}

static u64 region_size(u32 index)
{
	if (index == VFIO_PCI_CONFIG_REGION_INDEX)
		return CONFIG_SPACE_SIZE;
	return index == VFIO_PCI_BAR0_REGION_INDEX ? BAR_SIZE : 0;
}

static int describe_region(struct card *card, struct message *m)
{
	m->region = (struct vfio_region_info) {
		.argsz = sizeof(m->region),
		.index = m->region.index,
		.size = region_size(m->region.index),
	};
	if (m->region.size)
		m->region.flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	return sizeof(m->region);
}

static int describe_irq(struct card *card, struct message *m)
{
	/* With VFIO_IRQ_INFO_NORESIZE, QEMU would take all vectors down to add one. */
	m->irq.flags = VFIO_IRQ_INFO_EVENTFD;
	if (m->irq.index == VFIO_PCI_MSIX_IRQ_INDEX)
		m->irq.count = NUM_VECTORS;
	else
		/* QEMU warns of a device that could not report a PCIe error. */
		m->irq.count = m->irq.index == VFIO_PCI_ERR_IRQ_INDEX;
	return sizeof(m->irq);
}

static int set_irqs(struct card *card, struct message *m)
{
	u32 start = m->irqs.start, count = m->irqs.count;

	if (m->irqs.index != VFIO_PCI_MSIX_IRQ_INDEX ||
	    !(m->irqs.flags & VFIO_IRQ_SET_ACTION_TRIGGER))
		return 0;
	if (m->irqs.flags & VFIO_IRQ_SET_DATA_NONE && !count) {
		start = 0;
		count = NUM_VECTORS;
	}
	if (count > NUM_VECTORS || start > NUM_VECTORS - count)
		return -EINVAL;
	for (u32 i = 0; i < count; i++)
		pci_set_vector(card, start + i, i < m->fd_count ? dup(m->fds[i]) : -1);
	return 0;
}

static bool is_in_region(const struct region_access *access)
{
	u64 size = region_size(access->region);

	return access->count <= MIN(size, MAX_DATA) && access->offset <= size - access->count;
}

static int read_region(struct card *card, struct message *m)
{
	if (!is_in_region(&m->access))
		return -EINVAL;
	if (m->access.region == VFIO_PCI_CONFIG_REGION_INDEX)
		memcpy(m->data, card->pci.config + m->access.offset, m->access.count);
	else
		pci_read_bar(card, m->access.offset, m->data, m->access.count);
	return sizeof(m->access) + m->access.count;
}

static int write_region(struct card *card, struct message *m)
{
	if (!is_in_region(&m->access) ||
	    m->header.size != offsetof(struct message, data) + m->access.count)
		return -EINVAL;
	if (m->access.region == VFIO_PCI_CONFIG_REGION_INDEX)
		pci_write_config(card, m->access.offset, m->data, m->access.count);
	else
		pci_write_bar(card, m->access.offset, m->data, m->access.count);
	return sizeof(m->access);
}

static int reset(struct card *card, struct message *m)
{
	card_reset(card);
	return 0;
}

static int (*const handlers[])(struct card *card, struct message *m) = {
	[VFIO_USER_VERSION] = negotiate,
	[VFIO_USER_DMA_MAP] = map,
	[VFIO_USER_DMA_UNMAP] = unmap,
	[VFIO_USER_DEVICE_GET_INFO] = describe_device,
	[VFIO_USER_DEVICE_GET_REGION_INFO] = describe_region,
	[VFIO_USER_DEVICE_GET_IRQ_INFO] = describe_irq,
	[VFIO_USER_DEVICE_SET_IRQS] = set_irqs,
	[VFIO_USER_REGION_READ] = read_region,
	[VFIO_USER_REGION_WRITE] = write_region,
	[VFIO_USER_DEVICE_RESET] = reset,
};

/* Returns 1 for a message, 0 if none waits, and -1 if the connection has ended. */
static int receive(int fd, struct message *m)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(m->fds))];
	} control;
	struct iovec iov = { &m->header, sizeof(m->header) };
	struct msghdr msg = {
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	ssize_t got = recvmsg(fd, &msg, MSG_DONTWAIT), rest;

	if (got < 0 && errno == EAGAIN)
		return 0;
	if (got <= 0)
		return -1;
	if (msg.msg_controllen) {
		m->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(m->fds, CMSG_DATA(&control.header), m->fd_count * sizeof(int));
	}

	/* The client sends a message in one go, so the rest of it comes at once. */
	rest = sizeof(m->header) - got;
	if (rest && recv(fd, (u8 *)m + got, rest, MSG_WAITALL) != rest)
		return -1;
	if (m->header.size < sizeof(m->header) || m->header.size > offsetof(struct message, fds)) {
		warnx("the client does not speak vfio-user: it sent a size of %u", m->header.size);
		return -1;
	}
	rest = m->header.size - sizeof(m->header);
	if (rest && recv(fd, &m->version, rest, MSG_WAITALL) != rest)
		return -1;
	return 1;
}

static bool answer(struct card *card, int fd, struct message *m)
{
	u16 command = m->header.command;
	int result = -ENOTSUP;

	if (command < ARRAY_SIZE(handlers) && handlers[command])
		result = handlers[command](card, m);
	if (m->header.flags & FLAG_NO_REPLY)
		return true;
	m->header.flags = result < 0 ? FLAG_REPLY | FLAG_ERROR : FLAG_REPLY;
	m->header.error = -MIN(result, 0);
	m->header.size = sizeof(m->header) + MAX(result, 0);
	return send(fd, m, m->header.size, MSG_NOSIGNAL) == m->header.size;
}

/* Answers some of the messages that wait on @fd. Returns false once the client has gone. */
bool vfio_user_serve(struct card *card, int fd)
{
	int status = 1;

	for (int i = 0; i < MESSAGES_PER_CALL && status > 0; i++) {
		struct message m = {};

		status = receive(fd, &m);
		if (status > 0 && !answer(card, fd, &m))
			status = -1;
		while (m.fd_count)
			close(m.fds[--m.fd_count]);
	}
	return status >= 0;
}
