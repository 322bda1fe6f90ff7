// SPDX-License-Identifier: GPL-2.0-only
/*
 * The same verbs by write(), by write commands inside an ioctl, and by the
 * ioctl's own methods. Nothing here is particular to our core.
 */
#include <sys/mman.h>

#include "raw_uverbs.h"

static void *memory;
static const char *frame;
static struct raw raw;

static void check(bool passed, const char *what)
{
	tap_ok(passed, "%s: %s", frame, what);
}

static void try_queries(void)
{
	struct ib_uverbs_query_port port_req = { .port_num = 1 };
	struct ib_uverbs_ex_query_device ex_req = {};
	struct ib_uverbs_query_device_resp plain;
	struct ib_uverbs_query_device req = {};
	struct ib_uverbs_query_port_resp port;
	struct {
		struct ib_uverbs_ex_query_device_resp ex;
		uint64_t from_the_future[8];
	} big;
	size_t least = offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps);

	check(!raw_call(&raw, CMD(QUERY_DEVICE), &req, &plain) && plain.phys_port_cnt == 1 &&
	      plain.max_qp > 0, "query the device");
	check(!raw_call(&raw, EX_CMD(QUERY_DEVICE), &ex_req, &big) &&
	      !memcmp(&big.ex.base, &plain, sizeof(plain)) &&
	      big.ex.response_length == sizeof(big.ex) && !big.from_the_future[7],
	      "the extended query agrees, and zeroes a longer response");
	check(!raw_command(&raw, EX_CMD(QUERY_DEVICE), &ex_req, sizeof(ex_req), &big, least, 0) &&
	      big.ex.response_length == least, "a shorter response is cut to fit");
	check(!raw_call(&raw, CMD(QUERY_PORT), &port_req, &port) && port.state == 4 &&
	      port.link_layer == 2 && port.flags == IB_UVERBS_QPF_GRH_REQUIRED &&
	      port.pkey_tbl_len == 1, "query the port");
}

static void try_memory(uint32_t pd)
{
	struct ib_uverbs_reg_mr reg = { 0, (uintptr_t)memory, 4096, 0x70000, pd, 1 };
	struct ib_uverbs_dealloc_pd free_pd = { raw_pd(&raw) };
	struct ib_uverbs_alloc_mw alloc_mw = { 0, pd, .mw_type = 2 };
	struct ib_uverbs_rereg_mr_resp moved;
	struct ib_uverbs_alloc_mw_resp mw;
	struct ib_uverbs_reg_mr_resp mr;
	struct ib_uverbs_rereg_mr rereg;
	uint64_t length = 0, iova = 0;
	uint32_t lkey, rkey;
	struct method m;

	check(!raw_call(&raw, CMD(REG_MR), &reg, &mr), "register memory");
	method_init(&m, UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR);
	method_object(&m, UVERBS_ATTR_QUERY_MR_HANDLE, mr.mr_handle);
	method_out(&m, UVERBS_ATTR_QUERY_MR_RESP_LKEY, &lkey, sizeof(lkey));
	method_out(&m, UVERBS_ATTR_QUERY_MR_RESP_RKEY, &rkey, sizeof(rkey));
	method_out(&m, UVERBS_ATTR_QUERY_MR_RESP_LENGTH, &length, sizeof(length));
	method_out(&m, UVERBS_ATTR_QUERY_MR_RESP_IOVA, &iova, sizeof(iova));
	check(!method_run(&raw, &m) && lkey == mr.lkey && length == 4096 && iova == 0x70000 &&
	      (m.attrs[1].flags & UVERBS_ATTR_F_VALID_OUTPUT), "the ioctl finds that region");

	rereg = (struct ib_uverbs_rereg_mr){ 0, mr.mr_handle, 2, .pd_handle = free_pd.pd_handle };
	check(!raw_call(&raw, CMD(REREG_MR), &rereg, &moved) && moved.lkey == mr.lkey &&
	      raw_call_noresp(&raw, CMD(DEALLOC_PD), &free_pd) == EBUSY,
	      "re-registration moves it to another PD");
	check(!raw_call_noresp(&raw, CMD(DEREG_MR), &mr.mr_handle) &&
	      !raw_call_noresp(&raw, CMD(DEALLOC_PD), &free_pd),
	      "which is free once the region has gone");
	check(!raw_call(&raw, CMD(ALLOC_MW), &alloc_mw, &mw) && mw.rkey &&
	      !raw_call_noresp(&raw, CMD(DEALLOC_MW), &mw.mw_handle), "a window comes and goes");
}

/* The driver's answer is the offset and the size of a ring. */
static bool ring_maps(void)
{
	size_t size = (uint32_t)raw.driver_resp[1];
	void *ring = mmap(NULL, size, PROT_READ, MAP_SHARED, raw.fd, raw.driver_resp[0]);

	return ring != MAP_FAILED && !munmap(ring, size);
}

static uint32_t try_cq(void)
{
	struct ib_uverbs_ex_create_cq req = { .cqe = 20, .comp_channel = raw_channel(&raw) };
	struct ib_uverbs_ex_create_cq_resp resp;
	struct ib_uverbs_resize_cq_resp resized;
	struct ib_uverbs_resize_cq resize;

	check(!raw_call_udata(&raw, EX_CMD(CREATE_CQ), &req, &resp) && resp.base.cqe >= 20 &&
	      resp.response_length == sizeof(resp) && ring_maps(), "create an extended CQ");
	close(req.comp_channel);
	resize = (struct ib_uverbs_resize_cq){ 0, resp.base.cq_handle, 300 };
	check(!raw_call_udata(&raw, CMD(RESIZE_CQ), &resize, &resized) && resized.cqe >= 300 &&
	      ring_maps(), "resize it, with its channel closed");
	return resp.base.cq_handle;
}

static uint32_t try_srq(uint32_t pd)
{
	struct ib_uverbs_create_srq req = { 0, 0, pd, .max_wr = 10, .max_sge = 2 };
	struct ib_uverbs_create_srq_resp resp;
	struct ib_uverbs_query_srq_resp now;
	struct ib_uverbs_query_srq query;

	check(!raw_call_udata(&raw, CMD(CREATE_SRQ), &req, &resp) && resp.max_wr >= 10 &&
	      ring_maps(),
	      "create an SRQ");
	query = (struct ib_uverbs_query_srq){ .srq_handle = resp.srq_handle };
	check(!raw_call(&raw, CMD(QUERY_SRQ), &query, &now) && now.max_wr >= 10 && now.max_sge == 2,
	      "query it");
	return resp.srq_handle;
}

static uint32_t try_qp(uint32_t pd, uint32_t cq, uint32_t srq)
{
	struct ib_uverbs_ex_create_qp req = {
		0, pd, cq, cq, srq, .max_send_wr = 9, .max_send_sge = 2, .sq_sig_all = 1,
		.qp_type = IB_UVERBS_QPT_UD, .is_srq = 1,
	};
	struct ib_uverbs_ex_modify_qp modify = { .base = { .qp_state = QPS_INIT, .port_num = 1 } };
	struct ib_uverbs_attach_mcast group = { { 0xff, 0x0e, [15] = 9 }, .mlid = 0 };
	struct ib_uverbs_ex_modify_qp_resp modified;
	struct ib_uverbs_ex_create_qp_resp resp;
	struct ib_uverbs_query_qp query = { .attr_mask = QP_QKEY };
	struct ib_uverbs_query_qp_resp now;

	check(!raw_call_udata(&raw, EX_CMD(CREATE_QP), &req, &resp) && resp.base.max_send_wr >= 9 &&
	      resp.base.qpn > 1, "create an extended QP");
	modify.base.qp_handle = resp.base.qp_handle;
	query.qp_handle = resp.base.qp_handle;
	group.qp_handle = resp.base.qp_handle;

	modify.base.attr_mask = QP_STATE | QP_PKEY_INDEX | QP_PORT | QP_QKEY;
	modify.base.qkey = 0x111;
	check(!raw_call_noresp(&raw, CMD(MODIFY_QP), &modify.base) &&
	      !raw_call(&raw, CMD(QUERY_QP), &query, &now) && now.qp_state == QPS_INIT &&
	      now.qkey == 0x111 && now.sq_sig_all, "modify and query it");
	modify.base.qkey = 0x222;
	check(!raw_call(&raw, EX_CMD(MODIFY_QP), &modify, &modified) &&
	      !raw_call(&raw, CMD(QUERY_QP), &query, &now) && now.qkey == 0x222,
	      "the extended modification");

	check(!raw_call_noresp(&raw, CMD(ATTACH_MCAST), &group) &&
	      !raw_call_noresp(&raw, CMD(ATTACH_MCAST), &group) &&
	      method_destroy(&raw, UVERBS_OBJECT_QP, group.qp_handle) == EBUSY,
	      "a QP in a multicast group is busy");
	check(!raw_call_noresp(&raw, CMD(DETACH_MCAST), &group) &&
	      raw_call_noresp(&raw, CMD(DETACH_MCAST), &group) == EINVAL,
	      "one detach undoes two attaches");
	return resp.base.qp_handle;
}

static void try_commands(const char *device, bool wrapped)
{
	struct ib_uverbs_get_context_resp context;
	struct ib_uverbs_get_context get = {};
	struct ib_uverbs_destroy_srq srq = {};
	struct ib_uverbs_destroy_qp qp = {};
	struct ib_uverbs_destroy_cq cq = {};
	uint32_t pd, reported = 1;
	uint64_t both = 1;

	frame = wrapped ? "wrapped" : "write";
	raw_open(&raw, device, RDMA_DRIVER_RXE);
	raw.wrapped = wrapped && !getenv("CONTEXT_BY_WRITE");
	check(!raw_call(&raw, CMD(GET_CONTEXT), &get, &context) && context.num_comp_vectors,
	      "get a context");
	raw.wrapped = wrapped;
	raw.async_fd = context.async_fd;
	check(raw_call(&raw, CMD(GET_CONTEXT), &get, &context) == EINVAL, "but only one");

	try_queries();
	pd = raw_pd(&raw);
	try_memory(pd);
	cq.cq_handle = try_cq();
	srq.srq_handle = try_srq(pd);
	qp.qp_handle = try_qp(pd, cq.cq_handle, srq.srq_handle);

	check(raw_call(&raw, CMD(DESTROY_CQ), &cq, &both) == EBUSY &&
	      raw_call(&raw, CMD(DESTROY_SRQ), &srq, &reported) == EBUSY &&
	      raw_call_noresp(&raw, CMD(DEALLOC_PD), &pd) == EBUSY, "what a QP uses is busy");
	check(!raw_call(&raw, CMD(DESTROY_QP), &qp, &reported) && !reported &&
	      !raw_call(&raw, CMD(DESTROY_SRQ), &srq, &reported) && !reported &&
	      !raw_call(&raw, CMD(DESTROY_CQ), &cq, &both) && !both &&
	      !raw_call_noresp(&raw, CMD(DEALLOC_PD), &pd), "destroy them all");
	raw_close(&raw);
}

static int make_cq(uint32_t *handle)
{
	struct method m;
	uint32_t cqe;
	int err;

	method_init(&m, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
	method_object(&m, UVERBS_ATTR_CREATE_CQ_HANDLE, 0);
	method_u32(&m, UVERBS_ATTR_CREATE_CQ_CQE, 5);
	method_u64(&m, UVERBS_ATTR_CREATE_CQ_USER_HANDLE, 1);
	method_u32(&m, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, 0);
	method_out(&m, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &cqe, sizeof(cqe));
	method_out(&m, UVERBS_ATTR_UHW_OUT, raw.driver_resp, 16);
	err = method_run(&raw, &m);
	*handle = m.attrs[0].data;
	return err;
}

/* libibverbs uses the methods, so the stock programs try them. Here they meet the commands. */
static void try_methods(const char *device)
{
	struct ib_uverbs_destroy_cq destroy = {};
	uint32_t vectors = 0, pd, cq, qp;
	uint64_t counts;
	struct method m;

	frame = "ioctl";
	raw_open(&raw, device, RDMA_DRIVER_RXE);
	method_init(&m, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT);
	method_out(&m, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, &vectors, sizeof(vectors));
	check(!method_run(&raw, &m) && vectors, "get a context");

	check(!make_cq(&cq) && ring_maps(), "create a CQ, with no event file");
	pd = raw_pd(&raw);
	qp = raw_qp(&raw, IB_UVERBS_QPT_RC, pd, cq);
	check(raw_count(&raw, UVERBS_OBJECT_QP) == 1 && raw_count(&raw, UVERBS_OBJECT_SRQ) == 0,
	      "a command makes a QP on it, and the handles are listed");
	destroy.cq_handle = cq;
	check(!method_destroy(&raw, UVERBS_OBJECT_QP, qp) &&
	      !raw_call(&raw, CMD(DESTROY_CQ), &destroy, &counts) &&
	      !method_destroy(&raw, UVERBS_OBJECT_PD, pd), "each encoding destroys the other's");
	raw_close(&raw);
}

int main(int argc, char **argv)
{
	memory = aligned_alloc(PAGE, PAGE);
	try_commands(argv[1], false);
	try_commands(argv[1], true);
	try_methods(argv[1]);
	return tap_finish();
}
