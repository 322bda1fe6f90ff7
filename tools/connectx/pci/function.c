// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PCI function: its configuration space, its interrupts, and BAR 0. The BAR starts with
 * the init segment; each later page is a UAR, a page of doorbells. QEMU emulates the BAR's
 * address and the MSI-X table.
 */
#include <linux/pci_regs.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ethernet/ethernet.h"
#include "transport/qp.h"

#define PCI_VENDOR_MELLANOX	0x15b3
#define PCI_CLASS_ETHERNET	0x0200
#define PCI_CLASS_INFINIBAND	0x0207
#define CAP_EXPRESS		0x60
#define CAP_MSIX		0x9c
#define MSIX_TABLE		0x4000
#define MSIX_PENDING		0x5000

/* 16.35.0, as on a ConnectX-5, and revision 5 of the command interface */
#define FIRMWARE_REVISION	(35 << 16 | 16)
#define INTERFACE_REVISION	(5 << 16)
/* 32 slots of 64 bytes, as powers of two */
#define COMMAND_QUEUE_SHAPE	(5 << 4 | 6)

/* The registers of the init segment */
enum {
	REG_FIRMWARE_REVISION = 0x0000,
	REG_INTERFACE_REVISION = 0x0004,
	REG_COMMAND_QUEUE_HIGH = 0x0010,
	REG_COMMAND_QUEUE_LOW = 0x0014,
	REG_COMMAND_DOORBELL = 0x0018,
	REG_HEALTH_FIRMWARE = 0x0230,
	REG_HEALTH_SYNDROME = 0x023c,
	REG_TIMER_HIGH = 0x1000,
	REG_TIMER_LOW = 0x1004,
	REG_HEALTH_COUNTER = 0x1010,
};

#define HEALTH_FIRMWARE_ERROR	BIT(16)

/* The registers of a UAR */
enum {
	UAR_EQ_ARM = 0x40,
	UAR_EQ_UPDATE = 0x48,
	UAR_SEND = 0x800,
	UAR_SEND_STRIDE = 0x100,
};

static void set_config(struct pci *pci, u32 offset, u32 size, u32 value)
{
	value = htole32(value);
	memcpy(pci->config + offset, &value, size);
}

void pci_init(struct card *card)
{
	struct pci *pci = &card->pci;

	*pci = (struct pci) {};
	memset(pci->vectors, -1, sizeof(pci->vectors));
	set_config(pci, PCI_VENDOR_ID, 2, PCI_VENDOR_MELLANOX);
	set_config(pci, PCI_DEVICE_ID, 2, CONNECTX5_DEVICE_ID);
	set_config(pci, PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
	set_config(pci, PCI_CLASS_DEVICE, 2,
		   card->ethernet ? PCI_CLASS_ETHERNET : PCI_CLASS_INFINIBAND);
	set_config(pci, PCI_BASE_ADDRESS_0, 4,
		   PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH);
	set_config(pci, PCI_SUBSYSTEM_VENDOR_ID, 2, PCI_VENDOR_MELLANOX);
	set_config(pci, PCI_CAPABILITY_LIST, 1, CAP_EXPRESS);

	set_config(pci, CAP_EXPRESS, 2, PCI_CAP_ID_EXP | CAP_MSIX << 8);
	set_config(pci, CAP_EXPRESS + PCI_EXP_FLAGS, 2, 2);
	set_config(pci, CAP_EXPRESS + PCI_EXP_LNKCAP, 4,
		   PCI_EXP_LNKCAP_SLS_8_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT);
	set_config(pci, CAP_EXPRESS + PCI_EXP_LNKCAP2, 4, PCI_EXP_LNKCAP2_SLS_8_0GB);
	set_config(pci, CAP_EXPRESS + PCI_EXP_LNKSTA, 2,
		   PCI_EXP_LNKSTA_CLS_8_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT);

	set_config(pci, CAP_MSIX, 1, PCI_CAP_ID_MSIX);
	set_config(pci, CAP_MSIX + PCI_MSIX_FLAGS, 2, NUM_VECTORS - 1);
	set_config(pci, CAP_MSIX + PCI_MSIX_TABLE, 4, MSIX_TABLE);
	set_config(pci, CAP_MSIX + PCI_MSIX_PBA, 4, MSIX_PENDING);
}

void pci_write_config(struct card *card, u32 offset, const u8 *data, u32 length)
{
	for (u32 i = 0; i < length; i++) {
		u32 word = (offset + i) & ~1U;

		if (word == PCI_COMMAND || word == CAP_EXPRESS + PCI_EXP_DEVCTL)
			card->pci.config[offset + i] = data[i];
	}
}

bool pci_is_bus_master(const struct card *card)
{
	return card->pci.config[PCI_COMMAND] & PCI_COMMAND_MASTER;
}

/* Takes over @eventfd. */
void pci_set_vector(struct card *card, u32 vector, int eventfd)
{
	if (card->pci.vectors[vector] >= 0)
		close(card->pci.vectors[vector]);
	card->pci.vectors[vector] = eventfd;
}

void pci_interrupt(struct card *card, u32 vector)
{
	if (card->pci.vectors[vector] >= 0)
		eventfd_write(card->pci.vectors[vector], 1);
}

static u32 read_register(struct card *card, u32 offset)
{
	struct pci *pci = &card->pci;

	if (pci->unplugged)
		return UINT32_MAX;
	switch (offset) {
	case REG_FIRMWARE_REVISION:
	case REG_HEALTH_FIRMWARE:
		return FIRMWARE_REVISION;
	case REG_INTERFACE_REVISION:
		return INTERFACE_REVISION;
	case REG_COMMAND_QUEUE_HIGH:
		return get_be(pci->command_queue, 4);
	case REG_COMMAND_QUEUE_LOW:
		if (pci->crashed)
			return MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED << 8 | COMMAND_QUEUE_SHAPE;
		return (get_be(pci->command_queue + 4, 4) & -PAGE_BYTES) | COMMAND_QUEUE_SHAPE;
	case REG_HEALTH_SYNDROME:
		return pci->crashed ? HEALTH_FIRMWARE_ERROR : 0;
	case REG_TIMER_HIGH:
		return card_clock() >> 32;
	case REG_TIMER_LOW:
		return card_clock();
	case REG_HEALTH_COUNTER:
		return ++pci->health_counter;
	default:
		return 0;
	}
}

void pci_read_bar(struct card *card, u32 offset, u8 *data, u32 length)
{
	for (u32 done = 0, piece; done < length; done += piece) {
		u32 skip = (offset + done) % 4;
		u8 word[4] = {};

		piece = MIN(length - done, 4 - skip);
		set_be(word, 4, read_register(card, offset + done - skip));
		memcpy(data + done, word + skip, piece);
	}
}

static void write_register(struct card *card, u32 offset, const u8 *word)
{
	switch (offset) {
	case REG_COMMAND_QUEUE_HIGH:
		memcpy(card->pci.command_queue, word, 4);
		break;
	case REG_COMMAND_QUEUE_LOW:
		memcpy(card->pci.command_queue + 4, word, 4);
		card->pci.crashed = false;
		break;
	case REG_COMMAND_DOORBELL:
		if (!card->pci.crashed)
			command_doorbell(card, get_be(word, 4));
		break;
	}
}

static void ring_send_queue(struct card *card, u32 uar, u32 number)
{
	if (!qp_doorbell(card, uar, number) && !sq_doorbell(card, uar, number))
		card_log(card, "UAR %u has no send queue %#x", uar, number);
}

/* A send's doorbell is the start of its WQE. BlueFlame writes the rest too, which is ignored. */
static void write_uar(struct card *card, u32 uar, u32 offset, const u8 *data, u32 length)
{
	if (length == 4 && (offset == UAR_EQ_ARM || offset == UAR_EQ_UPDATE))
		eq_doorbell(card, uar, get_be(data, 4), offset == UAR_EQ_ARM);
	else if (length == 8 && offset == MLX5_CQ_DOORBELL)
		cq_doorbell(card, uar, get_be(data + 4, 4) & MASK_24, get_be(data, 4));
	else if (length == 8 && offset >= UAR_SEND && !(offset % UAR_SEND_STRIDE))
		ring_send_queue(card, uar, get_be(data + 4, 3));
}

void pci_write_bar(struct card *card, u32 offset, const u8 *data, u32 length)
{
	if (card->pci.unplugged)
		return;
	if (offset < PAGE_BYTES && length == 4)
		write_register(card, offset, data);
	else if (card->state == FIRMWARE_RUNNING)
		write_uar(card, offset / PAGE_BYTES, offset % PAGE_BYTES, data, length);
}
