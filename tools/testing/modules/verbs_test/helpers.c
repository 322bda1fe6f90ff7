// SPDX-License-Identifier: GPL-2.0-only
/* Functions that need no device. test_helpers() passes on Linux's own core too. */
#include <rdma/ib.h>
#include <rdma/ib_addr.h>
#include <rdma/iter.h>

#include "verbs_test.h"

#define MAX_ELEMENTS 3

/* DMA address and length; a length of 0 ends the list. */
struct elements {
	u64 at[MAX_ELEMENTS][2];
};

static int make_list(struct scatterlist *sg, const struct elements *list)
{
	int n;

	sg_init_table(sg, MAX_ELEMENTS);
	for (n = 0; n < MAX_ELEMENTS && list->at[n][1]; n++) {
		sg_dma_address(&sg[n]) = list->at[n][0];
		sg_dma_len(&sg[n]) = list->at[n][1];
	}
	return n;
}

static u64 pages[4];
static int pages_set;

static int set_page(struct ib_mr *mr, u64 page)
{
	if (pages_set == ARRAY_SIZE(pages))
		return -ENOMEM;
	pages[pages_set++] = page;
	return 0;
}

static void test_sg_to_pages(bool full)
{
	static const struct {
		const char *name;
		struct elements list;
		unsigned int skip;
		int mapped;
		unsigned int length, offset;
		u64 pages[ARRAY_SIZE(pages)];
	} cases[] = {
		{ "ends inside pages", {{{ 0x1800, 0x800 }, { 0x5000, 0x1010 }}}, 0,
		  2, 0x1810, 0, { 0x1000, 0x5000, 0x6000 } },
		{ "elements that continue", {{{ 0x1000, 0x100 }, { 0x1100, 0x1000 }}}, 0,
		  2, 0x1100, 0, { 0x1000, 0x2000 } },
		{ "a gap after an element", {{{ 0x1000, 0x100 }, { 0x5000, 0x1000 }}}, 0,
		  1, 0x100, 0, { 0x1000 } },
		{ "a gap before an element", {{{ 0x1000, 0x1000 }, { 0x5100, 0x100 }}}, 0,
		  1, 0x1000, 0, { 0x1000 } },
		{ "an offset", {{{ 0x1000, 0x2000 }}}, 0x1004, 1, 0xffc, 0, { 0x2000 } },
		{ "a full MR", {{{ 0x1000, 0x1000 }, { 0x8000, 0x5000 }}}, 0,
		  1, 0x4000, 0x3000, { 0x1000, 0x8000, 0x9000, 0xa000 } },
		{ "a full MR in the first element", {{{ 0x1000, 0x8000 }}}, 0x10,
		  0, 0x3ff0, 0x4000, { 0x1000, 0x2000, 0x3000, 0x4000 } },
	}, *c;
	struct scatterlist sg[MAX_ELEMENTS];
	struct ib_mr mr = { .page_size = SZ_4K };
	unsigned int offset;
	int mapped;

	for (c = cases; c < cases + ARRAY_SIZE(cases); c++) {
		if (full == !c->offset)
			continue;
		memset(pages, 0, sizeof(pages));
		pages_set = 0;
		offset = c->skip;
		mapped = ib_sg_to_pages(&mr, sg, make_list(sg, &c->list), &offset, set_page);
		ok(mapped == c->mapped && mr.iova == c->list.at[0][0] + c->skip &&
		   mr.length == c->length && offset == c->offset &&
		   !memcmp(pages, c->pages, sizeof(pages)),
		   "ib_sg_to_pages: %s: %d elements, %llu bytes, offset %u", c->name, mapped,
		   mr.length, offset);
	}
}

/* Linux's core leaves the last page that fitted out of the length and the offset. */
void test_full_mr(void)
{
	test_sg_to_pages(true);
}

static void test_page_sizes(void)
{
	static const struct {
		const char *name;
		struct elements list;
		u64 iova, length, sizes, best;
		u64 blocks[3];
	} cases[] = {
		{ "huge pages", {{{ 0x400000, SZ_2M }, { 0xa00000, SZ_2M }}}, 0x200000, SZ_4M,
		  SZ_4K | SZ_2M | SZ_1G, SZ_2M, { 0x400000, 0xa00000 } },
		{ "part of huge pages",
		  {{{ 0x600000 - PAGE_SIZE, PAGE_SIZE }, { 0xa00000, PAGE_SIZE }}},
		  0x400010 - PAGE_SIZE, PAGE_SIZE, PAGE_SIZE | SZ_2M, SZ_2M,
		  { 0x400000, 0xa00000 } },
		{ "a shifted address", {{{ 0x400000, 2 * PAGE_SIZE }}}, 0x200000 + PAGE_SIZE,
		  2 * PAGE_SIZE, PAGE_SIZE | SZ_2M, PAGE_SIZE, { 0x400000, 0x400000 + PAGE_SIZE } },
		{ "a jump", {{{ 0x400000, SZ_64K }, { 0x800000, SZ_64K }}}, 0, SZ_128K,
		  SZ_4K | SZ_64K | SZ_2M, SZ_64K, { 0x400000, 0x800000 } },
		{ "a jump between aligned halves", {{{ 0x400000, SZ_4K }, { 0x801000, SZ_4K }}}, 0,
		  SZ_8K, SZ_4K | SZ_8K, SZ_4K, { 0x400000, 0x801000 } },
		{ "no size fits", {{{ 0x400000, SZ_4K }, { 0x800000, SZ_4K }}}, 0, SZ_8K, SZ_2M },
	}, *c;
	struct scatterlist sg[MAX_ELEMENTS];
	struct ib_block_iter iter;

	for (c = cases; c < cases + ARRAY_SIZE(cases); c++) {
		struct ib_umem umem = { .address = c->iova, .length = c->length };
		u64 blocks[ARRAY_SIZE(c->blocks)] = {}, best;
		int n = 0;

		umem.sgt_append.sgt.sgl = sg;
		umem.sgt_append.sgt.nents = make_list(sg, &c->list);
		best = ib_umem_find_best_pgsz(&umem, c->sizes, c->iova);
		if (best)
			rdma_umem_for_each_dma_block(&umem, &iter, best)
				blocks[min(n++, 2)] = rdma_block_iter_dma_address(&iter);
		ok(best == c->best && !memcmp(blocks, c->blocks, sizeof(blocks)),
		   "page size and blocks: %s", c->name);
	}
}

static void test_transitions(void)
{
	const int to_init = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT;
	const int to_rtr = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	const int responder = IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
	const struct {
		enum ib_qp_type type;
		enum ib_qp_state from, to;
		int mask;
		bool legal;
	} cases[] = {
		{ IB_QPT_RC, IB_QPS_RESET, IB_QPS_INIT, to_init | IB_QP_ACCESS_FLAGS, true },
		{ IB_QPT_RC, IB_QPS_RESET, IB_QPS_INIT, to_init, false },
		{ IB_QPT_UD, IB_QPS_RESET, IB_QPS_INIT, to_init | IB_QP_QKEY, true },
		{ IB_QPT_GSI, IB_QPS_RESET, IB_QPS_INIT, to_init | IB_QP_QKEY, false },
		{ IB_QPT_RC, IB_QPS_RESET, IB_QPS_RTR, to_rtr | responder, false },
		{ IB_QPT_RC, IB_QPS_INIT, IB_QPS_RTR, to_rtr | responder | IB_QP_ALT_PATH, true },
		{ IB_QPT_UC, IB_QPS_INIT, IB_QPS_RTR, to_rtr | responder, false },
		{ IB_QPT_XRC_INI, IB_QPS_INIT, IB_QPS_RTR, to_rtr, true },
		{ IB_QPT_XRC_TGT, IB_QPS_INIT, IB_QPS_RTR, to_rtr, false },
		{ IB_QPT_XRC_TGT, IB_QPS_RTR, IB_QPS_RTS, IB_QP_TIMEOUT | IB_QP_SQ_PSN, true },
		{ IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE, true },
		{ IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, IB_QP_AV, false },
		{ IB_QPT_RC, IB_QPS_SQD, IB_QPS_SQD, IB_QP_AV | IB_QP_TIMEOUT, true },
		{ IB_QPT_UD, IB_QPS_SQE, IB_QPS_RTS, IB_QP_STATE | IB_QP_CUR_STATE, true },
		{ IB_QPT_RC, IB_QPS_ERR, IB_QPS_RTS, IB_QP_STATE, false },
		{ IB_QPT_RC, IB_QPS_ERR, IB_QPS_ERR, IB_QP_STATE, true },
		{ IB_QPT_RC, IB_QPS_ERR, IB_QPS_RESET, IB_QP_STATE, true },
		{ IB_QPT_RC, IB_QPS_RESET, IB_QPS_ERR, IB_QP_STATE, false },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		if (ib_modify_qp_is_ok(cases[i].from, cases[i].to, cases[i].type, cases[i].mask) !=
		    cases[i].legal)
			break;
	ok(i == ARRAY_SIZE(cases), "%d of %zu QP transitions", i, ARRAY_SIZE(cases));
}

static void test_header_version(void)
{
	union rdma_network_hdr hdr = { .roce4grh = { .version = 4, .ihl = 5, .ttl = 9 } };
	int plain = ib_get_rdma_header_version(&hdr), false_v4;

	hdr.ibgrh.version_tclass_flow = cpu_to_be32(6 << 28);
	false_v4 = ib_get_rdma_header_version(&hdr);
	ip_send_check(&hdr.roce4grh);
	ok(plain == 4 && false_v4 == 6 && ib_get_rdma_header_version(&hdr) == 4,
	   "the checksum tells an IPv4 header from a GRH that looks like one");
}

static void test_address_sizes(void)
{
	struct __kernel_sockaddr_storage any = { .ss_family = AF_IB };
	struct sockaddr_in6 small = { .sin6_family = AF_INET };
	int fits = rdma_addr_size_in6(&small);

	small.sin6_family = AF_IB;
	ok(fits == sizeof(struct sockaddr_in) && !rdma_addr_size_in6(&small) &&
	   rdma_addr_size_kss(&any) == sizeof(struct sockaddr_ib),
	   "an address has a size only if it fits where it lies");
}

void test_helpers(void)
{
	test_address_sizes();
	test_sg_to_pages(false);
	test_page_sizes();
	test_transitions();
	test_header_version();
	ok(ib_rate_to_mult(IB_RATE_40_GBPS) == 16 && mult_to_ib_rate(40) == IB_RATE_100_GBPS &&
	   ib_rate_to_mbps(IB_RATE_56_GBPS) == 56250 && ib_rate_to_mbps(IB_RATE_400_GBPS) == 425000,
	   "rates");
	ok(ib_rate_to_mult(IB_RATE_PORT_CURRENT) == -1 && ib_rate_to_mbps(99) == -1 &&
	   mult_to_ib_rate(3) == IB_RATE_PORT_CURRENT && ib_wc_status_msg(-1),
	   "values that are no rate or status");
}
