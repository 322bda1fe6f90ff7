// SPDX-License-Identifier: GPL-2.0-only
/* The inputs that the fuzzer starts from: each command, each kind of WQE, and frames. */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>

#include "fuzz.h"

#define LAST_OPCODE	0xb00
#define MESSAGE_BYTES	2500

static const char *seed_folder;

static void write_seed(bool ethernet, enum step_kind kind, u16 place, const void *bytes,
		       size_t length)
{
	struct step step = { kind, 0, place, length };
	static unsigned int count;
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%u", seed_folder, count++);
	file = fopen(path, "w");
	if (!file)
		err(EXIT_FAILURE, "cannot write %s", path);
	putc(ethernet, file);
	fwrite(&step, sizeof(step), 1, file);
	fwrite(bytes, length, 1, file);
	fclose(file);
}

static void write_command(const u8 *in, size_t length)
{
	write_seed(false, STEP_COMMAND, 0, in, length);
}

/* Each command once more, with nothing but the number of an object that may exist */
static void write_bare_commands(void)
{
	static const u32 numbers[] = { 1, FIRST_QP, PAGED_KEY >> 8, DCT };
	u8 in[PAGE_BYTES + 64];

	for (u16 opcode = 0; opcode < LAST_OPCODE; opcode++) {
		const struct command_type *type = command_with_opcode(opcode);

		for (size_t i = 0; type && i < ARRAY_SIZE(numbers); i++) {
			memset(in, 0, sizeof(in));
			set_bits(in, COMMAND_OPCODE, opcode);
			SET(destroy_qp_in, in, qpn, numbers[i]);
			write_command(in, type->in_length + 16);
		}
	}
}

static size_t add_address(u8 *at, unsigned int queue)
{
	struct mlx5_wqe_av av = {
		.dqp_dct = htobe32(MLX5_EXTENDED_UD_AV |
				   (queue == QUEUE_DCI ? DCT : FIRST_QP + queue)),
		.rlid = htobe16(2), .rmac[5] = 2, .rgid[15] = 2,
	};

	if (queue != QUEUE_UD && queue != QUEUE_DCI)
		return 0;
	memcpy(at, &av, sizeof(av));
	return sizeof(av);
}

static void write_wqe(bool ethernet, unsigned int queue, u8 opcode, u8 *wqe, size_t size)
{
	mlx5dv_set_ctrl_seg((void *)wqe, 0, opcode, 0, 0, MLX5_WQE_CTRL_CQ_UPDATE, size / OCTWORD,
			    0, htobe32(INDIRECT_KEY));
	write_seed(ethernet, STEP_WQE, queue, wqe, size);
}

static void write_request(bool ethernet, unsigned int queue, u8 opcode)
{
	bool is_atomic = opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_FA;
	bool is_send = opcode == MLX5_OPCODE_SEND_IMM || opcode == MLX5_OPCODE_SEND_INVAL;
	u8 wqe[256] __aligned(16) = {};
	size_t size = OCTWORD + add_address(wqe + OCTWORD, queue);
	u32 length = queue == QUEUE_UD ? 100 : MESSAGE_BYTES;

	if (!is_send) {
		set_be(wqe + size + offsetof(struct mlx5_wqe_raddr_seg, rkey), 4, INDIRECT_KEY);
		size += is_atomic ? 2 * OCTWORD : OCTWORD;
	}
	mlx5dv_set_data_seg((void *)(wqe + size), is_atomic ? 8 : length, PAGED_KEY, 0);
	write_wqe(ethernet, queue, opcode, wqe, size + OCTWORD);
}

static void write_umr(void)
{
	u8 wqe[192] __aligned(16) = {};
	struct mlx5_wqe_umr_ctrl_seg *control = (void *)(wqe + OCTWORD);

	control->flags = MLX5_WQE_UMR_CTRL_FLAG_INLINE;
	control->klm_octowords = htobe16(4);
	mlx5dv_set_data_seg((void *)(wqe + 128), PAGE_BYTES, PAGED_KEY, 0);
	write_wqe(false, QUEUE_RC, MLX5_OPCODE_UMR, wqe, sizeof(wqe));
}

/* TCP over IPv4, as a frame and as a WQE that the card segments */
static void write_tcp(void)
{
	u8 frame[54] = { [12] = 8, [14] = 0x45, [17] = 40, [23] = IPPROTO_TCP, [46] = 0x50 };
	u8 wqe[112] __aligned(16) = {};
	struct mlx5_wqe_eth_seg *eth = (void *)(wqe + OCTWORD);

	write_seed(true, STEP_FRAME, 0, frame, sizeof(frame));
	eth->cs_flags = MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM;
	eth->mss = htobe16(1000);
	eth->inline_hdr_sz = htobe16(sizeof(frame));
	memcpy(wqe + OCTWORD + offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start), frame,
	       sizeof(frame));
	mlx5dv_set_data_seg((void *)(wqe + 96), MESSAGE_BYTES, PAGED_KEY, 0);
	write_wqe(true, QUEUE_ETHERNET, MLX5_OPCODE_TSO, wqe, sizeof(wqe));
}

static void write_packet(enum service service, unsigned int flags, u32 qpn)
{
	struct packet packet = {
		.service = service, .flags = flags | IS_ONLY, .pkey = 0xffff, .dest_qp = qpn,
		.rkey = PAGED_KEY, .ack_request = 1,
	};
	/* An LRH from LID 1 to LID 2 */
	u8 frame[128] = { [1] = 2, [3] = 2, [7] = 1 };

	write_seed(false, STEP_FRAME, 0, frame, 8 + packet_encode(&packet, frame + 8));
}

void write_seeds(const char *folder)
{
	static const u8 opcodes[] = {
		MLX5_OPCODE_SEND_IMM, MLX5_OPCODE_SEND_INVAL, MLX5_OPCODE_RDMA_WRITE_IMM,
		MLX5_OPCODE_RDMA_READ, MLX5_OPCODE_ATOMIC_CS, MLX5_OPCODE_ATOMIC_FA,
	};
	static const unsigned int kinds[] = { IS_SEND, IS_WRITE, IS_READ, IS_ATOMIC, IS_ACK };

	seed_folder = folder;
	on_command = write_command;
	set_up(false);
	write_bare_commands();
	for (unsigned int queue = 0; queue < QUEUE_ETHERNET; queue++)
		for (size_t i = 0; i < 2 * ARRAY_SIZE(opcodes); i++)
			write_request(i % 2, queue, opcodes[i / 2]);
	write_umr();
	write_tcp();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		write_packet(SERVICE_RC, kinds[i], FIRST_QP + QUEUE_RC);
		write_packet(SERVICE_DC, kinds[i], DCT);
	}
	write_seed(false, STEP_MEMORY, 0, "\0\0\0\0", 4);
	write_seed(false, STEP_BAR, (UAR * PAGE_BYTES + MLX5_CQ_DOORBELL) / 4, "\0\0\0\0\0\0\0\1",
		   8);
}
