// SPDX-License-Identifier: GPL-2.0-only
/* Brings two cards to where a driver would: connected QPs with receives posted, and keys. */
#include <err.h>
#include <linux/pci_regs.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

enum { PAGE_EQ = NUM_SEND_QUEUES, PAGE_CQ, PAGE_SRQ, PAGE_RQ };

#define LOG_RECEIVES	4
#define LOG_STRIDE	5
/* The first of their types */
#define PD		1
#define EQ		1
#define CQ		1
#define SRQ		1
#define DOMAIN		1

struct card cards[2];
u8 *memory;
void (*on_command)(const u8 *in, size_t length);

static struct card *card;
static u8 in[2 * PAGE_BYTES];

/* Runs the command that has been filled in, with @extra bytes after its fixed part. */
static void run(const char *name, size_t extra)
{
	const struct command_type *type = command_named(name);
	u8 out[16] = {};

	set_bits(in, COMMAND_OPCODE, type->opcode);
	if (command_execute(card, in, type->in_length + extra, out, sizeof(out)))
		errx(EXIT_FAILURE, "%s has failed with status %#x", name, out[0]);
	if (on_command && !card->number)
		on_command(in, type->in_length + extra);
	memset(in, 0, sizeof(in));
}

static u64 page(unsigned int index)
{
	return page_of(card->number, index);
}

static void make_event_queues(void)
{
	SET(create_eq_in, in, eq_context_entry.log_eq_size, 6);
	SET(create_eq_in, in, eq_context_entry.uar_page, UAR);
	SET(create_eq_in, in, event_bitmask[0], UINT64_MAX);
	SET(create_eq_in, in, pas[0], page(PAGE_EQ));
	run("CREATE_EQ", 8);

	SET(create_cq_in, in, cq_context.log_cq_size, 6);
	SET(create_cq_in, in, cq_context.uar_page, UAR);
	SET(create_cq_in, in, cq_context.c_eqn_or_apu_element, EQ);
	SET(create_cq_in, in, cq_context.dbr_addr, record_of(card->number, PAGE_CQ));
	SET(create_cq_in, in, pas[0], page(PAGE_CQ));
	run("CREATE_CQ", 8);
}

/* Its table has been filled in. */
static void make_key(unsigned int mode, u64 length)
{
	u8 *context = ADDR(create_mkey_in, in, memory_key_mkey_entry);

	context[offsetof(struct mlx5_wqe_mkey_context_seg, access_flags)] = ~3;
	SET(mkc, context, access_mode_1_0, mode);
	SET(mkc, context, en_rinval, 1);
	SET(mkc, context, qpn, ANY_QP);
	SET(mkc, context, pd, PD);
	SET(mkc, context, len, length);
	SET(mkc, context, log_page_size, PAGE_SHIFT);
	SET(mkc, context, translations_octword_size, 4);
	SET(create_mkey_in, in, translations_octword_actual_size, 4);
	run("CREATE_MKEY", 4 * OCTWORD);
}

/* The paged key lacks its last page. */
static void make_keys(void)
{
	u8 *table = ADDR(create_mkey_in, in, klm_pas_mtt);

	make_key(MLX5_MKC_ACCESS_MODE_PA, MEMORY_BYTES);
	for (size_t i = 0; i < 3; i++)
		set_be(table + 8 * i, 8, page(DATA_PAGE + i) | MTT_READ | MTT_WRITE);
	make_key(MLX5_MKC_ACCESS_MODE_MTT, 4 * PAGE_BYTES);
	for (size_t i = 0; i < 2; i++)
		mlx5dv_set_data_seg((void *)(table + OCTWORD * i), 2 * PAGE_BYTES, PAGED_KEY, i);
	make_key(MLX5_MKC_ACCESS_MODE_KLMS, 4 * PAGE_BYTES);
}

/* Each WQE has an unused segment or a header, and a data segment. */
static void post_receives(unsigned int index)
{
	struct mlx5_wqe_data_seg *segments = (void *)(memory + page(index));

	for (size_t i = 0; i < 2 * BIT(LOG_RECEIVES); i++)
		mlx5dv_set_data_seg(&segments[i], 2 * PAGE_BYTES, PAGED_KEY, 0);
	set_be(memory + record_of(card->number, index), 4, BIT(LOG_RECEIVES));
}

static void describe_wq(u8 *wq, unsigned int index, unsigned int log_size, unsigned int log_stride)
{
	SET(wq, wq, wq_type, MLX5_WQ_TYPE_CYCLIC);
	SET(wq, wq, pd, PD);
	SET(wq, wq, uar_page, UAR);
	SET(wq, wq, log_wq_sz, log_size);
	SET(wq, wq, log_wq_stride, log_stride);
	SET(wq, wq, dbr_addr, record_of(card->number, index));
	SET(wq, wq, pas[0], page(index));
}

static void modify_qp(const char *name, unsigned int queue)
{
	u8 *context = ADDR(rts2rts_qp_in, in, qpc);
	u8 *path = ADDR(qpc, context, primary_address_path);

	SET(rts2rts_qp_in, in, qpn, FIRST_QP + queue);
	SET(qpc, context, rre, 1);
	SET(qpc, context, rwe, 1);
	SET(qpc, context, rae, 1);
	SET(qpc, context, rlky, 1);
	SET(qpc, context, mtu, IBV_MTU_1024);
	SET(qpc, context, log_msg_max, LOG_MAX_MESSAGE);
	SET(qpc, context, remote_qpn, FIRST_QP + queue);
	SET(qpc, context, log_rra_max, 1);
	SET(qpc, context, log_sra_max, 1);
	SET(qpc, context, retry_count, 2);
	SET(qpc, context, rnr_retry, 2);
	SET(qpc, context, min_rnr_nak, 1);
	SET(qpc, context, primary_address_path.ack_timeout, 8);
	SET(ads, path, vhca_port_num, 1);
	SET(ads, path, rlid, 2 - card->number);
	SET(ads, path, rgid_rip[15], 2 - card->number);
	SET(ads, path, rmac_31_0, 2 - card->number);
	run(name, 0);
}

static void make_qp(unsigned int queue, unsigned int type)
{
	u8 *context = ADDR(create_qp_in, in, qpc);

	SET(qpc, context, st, type);
	SET(qpc, context, pd, PD);
	SET(qpc, context, uar_page, UAR);
	SET(qpc, context, cqn_snd, CQ);
	SET(qpc, context, cqn_rcv, CQ);
	SET(qpc, context, cs_res, 1);
	SET(qpc, context, log_sq_size, LOG_SEND_BLOCKS);
	SET(qpc, context, log_rq_size, LOG_RECEIVES);
	SET(qpc, context, log_rq_stride, LOG_STRIDE - LOG_SEGMENT);
	SET(qpc, context, dbr_addr, record_of(card->number, queue));
	SET(create_qp_in, in, pas[0], page(queue));
	run("CREATE_QP", 8);
	post_receives(queue);
	modify_qp("RST2INIT_QP", queue);
	modify_qp("INIT2RTR_QP", queue);
	modify_qp("RTR2RTS_QP", queue);
}

static void make_dct(void)
{
	u8 *context = ADDR(create_dct_in, in, dct_context_entry);

	describe_wq(ADDR(create_rmp_in, in, ctx.wq), PAGE_SRQ, LOG_RECEIVES, LOG_STRIDE);
	run("CREATE_RMP", 8);
	post_receives(PAGE_SRQ);
	SET(dctc, context, port, 1);
	SET(dctc, context, mtu, IBV_MTU_1024);
	SET(dctc, context, pd, PD);
	SET(dctc, context, cqn, CQ);
	SET(dctc, context, srqn_xrqn, SRQ);
	SET(dctc, context, rre, 1);
	SET(dctc, context, rwe, 1);
	SET(dctc, context, rae, 1);
	run("CREATE_DCT", 0);
}

static void make_nic_queues(void)
{
	run("ALLOC_TRANSPORT_DOMAIN", 0);
	SET(create_tis_in, in, ctx.transport_domain, DOMAIN);
	run("CREATE_TIS", 0);
	SET(create_sq_in, in, ctx.cqn, CQ);
	SET(create_sq_in, in, ctx.tis_lst_sz, 1);
	SET(create_sq_in, in, ctx.tis_num_0, 1);
	describe_wq(ADDR(create_sq_in, in, ctx.wq), QUEUE_ETHERNET, LOG_SEND_BLOCKS,
		    MLX5_SEND_WQE_SHIFT);
	run("CREATE_SQ", 8);
	SET(modify_sq_in, in, sqn, ETHERNET_SQ);
	SET(modify_sq_in, in, ctx.state, MLX5_SQC_STATE_RDY);
	run("MODIFY_SQ", 0);

	SET(create_rq_in, in, ctx.cqn, CQ);
	describe_wq(ADDR(create_rq_in, in, ctx.wq), PAGE_RQ, LOG_RECEIVES, LOG_STRIDE);
	run("CREATE_RQ", 8);
	SET(modify_rq_in, in, rqn, ETHERNET_RQ);
	SET(modify_rq_in, in, ctx.state, MLX5_RQC_STATE_RDY);
	run("MODIFY_RQ", 0);
	post_receives(PAGE_RQ);
}

/* Every frame goes to the one RQ, by way of a hash. */
static void make_steering(void)
{
	u8 *entry = ADDR(set_fte_in, in, flow_context);

	SET(create_rqt_in, in, rqt_context.rqt_max_size, 1);
	SET(create_rqt_in, in, rqt_context.rqt_actual_size, 1);
	set_be(in + IFC_BYTES(create_rqt_in), 4, ETHERNET_RQ);
	run("CREATE_RQT", 4);
	SET(create_tir_in, in, ctx.disp_type, MLX5_TIRC_DISP_TYPE_INDIRECT);
	SET(create_tir_in, in, ctx.indirect_table, 1);
	SET(create_tir_in, in, ctx.rx_hash_field_selector_outer.selected_fields, 0xf);
	run("CREATE_TIR", 0);
	run("CREATE_FLOW_TABLE", 0);
	SET(create_flow_group_in, in, table_id, 1);
	run("CREATE_FLOW_GROUP", 0);
	SET(set_fte_in, in, table_id, 1);
	SET(flow_context, entry, group_id, 1);
	SET(flow_context, entry, destination_list_size, 1);
	set_be(ADDR(flow_context, entry, destination), 4,
	       MLX5_IFC_FLOW_DESTINATION_TYPE_TIR << 24 | 1);
	run("SET_FLOW_TABLE_ENTRY", IFC_BYTES(dest_format_struct));
	SET(set_flow_table_root_in, in, table_id, 1);
	run("SET_FLOW_TABLE_ROOT", 0);
}

/* The card's LID, and the last byte of its GID and of its MAC address, are its number plus one. */
static void give_address(void)
{
	set_bits(card->port.info, PI_LID, card->number + 1);
	set_bits(card->port.info, PI_STATE, PORT_ACTIVE);
	card->port.roce_enabled = true;
	SET(set_roce_address_in, in, roce_address.source_l3_address[15], card->number + 1);
	SET(set_roce_address_in, in, roce_address.source_mac_31_0, card->number + 1);
	SET(set_roce_address_in, in, roce_address.roce_version, 2);
	SET(set_roce_address_in, in, roce_address.roce_l3_type, 1);
	run("SET_ROCE_ADDRESS", 0);
}

static void make_objects(void)
{
	give_address();
	run("ALLOC_UAR", 0);
	run("ALLOC_PD", 0);
	run("ALLOC_XRCD", 0);
	run("CREATE_UCTX", 0);
	make_event_queues();
	make_keys();
	make_qp(QUEUE_RC, MLX5_QPC_ST_RC);
	make_qp(QUEUE_UC, MLX5_QPC_ST_UC);
	make_qp(QUEUE_UD, MLX5_QPC_ST_UD);
	make_qp(QUEUE_DCI, MLX5_QPC_ST_DCI);
	make_dct();
	make_nic_queues();
	make_steering();
}

void set_up(bool ethernet)
{
	int fd = memfd_create("guest", 0);

	if (ftruncate(fd, MEMORY_BYTES))
		err(EXIT_FAILURE, "cannot make the guest's memory");
	memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	link_init(cards, ARRAY_SIZE(cards));
	for (card = cards; card < cards + ARRAY_SIZE(cards); card++)
		card_init(card, card - cards, ethernet);
	for (card = cards; card < cards + ARRAY_SIZE(cards); card++) {
		dma_map(&card->dma, 0, MEMORY_BYTES, PROT_READ | PROT_WRITE, fd, 0);
		pci_write_config(card, PCI_COMMAND, &(u8) { PCI_COMMAND_MASTER }, 1);
		run("ENABLE_HCA", 0);
		run("INIT_HCA", 0);
	}
	for (card = cards; card < cards + ARRAY_SIZE(cards); card++)
		make_objects();
}
