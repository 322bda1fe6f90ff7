// SPDX-License-Identifier: GPL-2.0-only
/* Two verbs endpoints in one process, and the cases that run on them. */
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <sys/param.h>
#include <unistd.h>

#include "endpoints.h"

struct end a, b;
static jmp_buf case_ended;
static const char *skipped_because;

void fail_case(const char *file, int line, const char *what)
{
	tap_diag("%s:%d: %s (errno: %s)", file, line, what, strerror(errno));
	longjmp(case_ended, 1);
}

void skip_unless(bool possible, const char *why)
{
	if (possible)
		return;
	skipped_because = why;
	longjmp(case_ended, 1);
}

void open_end(struct end *end, const char *device, const char *gid_index)
{
	char name[IBV_SYSFS_NAME_MAX];
	struct ibv_port_attr port;
	int access = ALL_ACCESS;

	end->port = 1;
	tap_require(sscanf(device, "%63[^/]/%hhu", name, &end->port) > 0);
	end->context = open_rdma_device(name);

	tap_require(!ibv_query_device_ex(end->context, NULL, &end->device));
	tap_require(!ibv_query_port(end->context, end->port, &port));
	end->lid = port.lid;
	end->needs_grh = port.link_layer == IBV_LINK_LAYER_ETHERNET ||
			 port.flags & IBV_QPF_GRH_REQUIRED;
	end->gid_index = atoi(gid_index);
	tap_require(!ibv_query_gid(end->context, end->port, end->gid_index, &end->gid));
	if (end->device.orig_attr.max_mw)
		access |= IBV_ACCESS_MW_BIND;
	end->pd = ibv_alloc_pd(end->context);
	end->channel = ibv_create_comp_channel(end->context);
	end->memory = aligned_alloc(PAGE, MEMORY_SIZE);
	tap_require(end->pd && end->channel && end->memory);
	end->mr = ibv_reg_mr(end->pd, end->memory, MEMORY_SIZE, access);
	tap_require(end->mr);
	memset(end->memory, 0, MEMORY_SIZE);
}

void open_ends(int argc, char **argv)
{
	tap_require(argc >= 5);
	open_end(&a, argv[1], argv[2]);
	open_end(&b, argv[3], argv[4]);
	fill_pattern(a.memory, MEMORY_SIZE, 1);
}

void destroy_qp(struct end *end)
{
	tap_require(!end->qp || !ibv_destroy_qp(end->qp));
	tap_require(!end->srq || !ibv_destroy_srq(end->srq));
	tap_require(!end->cq || !ibv_destroy_cq(end->cq));
	tap_require(!end->ah || !ibv_destroy_ah(end->ah));
	end->qp = NULL;
	end->srq = NULL;
	end->cq = NULL;
	end->ah = NULL;
}

void run_case(const char *name, void (*run)(void))
{
	run_case_then(name, run, NULL);
}

void run_case_then(const char *name, void (*run)(void), void (*clean_up)(void))
{
	skipped_because = NULL;
	if (!setjmp(case_ended)) {
		run();
		tap_ok(true, "%s", name);
	} else if (skipped_because) {
		tap_skip(name, skipped_because);
	} else {
		tap_ok(false, "%s", name);
	}
	if (clean_up)
		clean_up();
	destroy_qp(&a);
	destroy_qp(&b);
	memset(b.memory, 0, MEMORY_SIZE);
}

bool both_have(unsigned int device_cap_flags)
{
	return a.device.orig_attr.device_cap_flags & b.device.orig_attr.device_cap_flags &
	       device_cap_flags;
}

bool both_have_atomics(void)
{
	return a.device.orig_attr.atomic_cap != IBV_ATOMIC_NONE &&
	       b.device.orig_attr.atomic_cap != IBV_ATOMIC_NONE;
}

struct qp_options qp_defaults(enum ibv_qp_type type)
{
	return (struct qp_options) {
		.type = type, .mtu = IBV_MTU_1024, .access = ALL_ACCESS, .cqe = 255,
		.timeout = 14, .retry_cnt = 7, .rnr_retry = 7, .rd_atomic = 4,
	};
}

uint8_t quick_timeout(void)
{
	uint8_t timeout = 12;

	for (int factor = slowdown(); factor > 1; factor /= 2)
		timeout++;
	return timeout;
}

static bool try_create_qp(struct end *end, struct qp_options options)
{
	const struct ibv_device_attr *device = &end->device.orig_attr;
	struct ibv_srq_init_attr srq = {
		.attr = { .max_wr = 7, .max_sge = MIN(device->max_srq_sge, 4) },
	};
	uint32_t sges = MIN(device->max_sge, 4);
	struct ibv_qp_init_attr_ex init = {
		.qp_type = options.type,
		.cap = { 63, 63, sges, sges, options.inline_size },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = end->pd,
	};

	destroy_qp(end);
	end->cq = ibv_create_cq(end->context, options.cqe, NULL, end->channel, 0);
	expect(end->cq);
	if (options.srq) {
		end->srq = ibv_create_srq(end->pd, &srq);
		expect(end->srq);
	}
	if (options.send_ops) {
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		init.send_ops_flags = options.send_ops;
	}
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	init.srq = end->srq;
	end->qp = ibv_create_qp_ex(end->context, &init);
	return end->qp;
}

void create_qp(struct end *end, struct qp_options options)
{
	expect(try_create_qp(end, options));
}

bool both_have_qps(struct qp_options options)
{
	return try_create_qp(&a, options) && try_create_qp(&b, options);
}

void start_qp(struct end *end, struct qp_options options, union ibv_gid gid, uint32_t qpn)
{
	struct ibv_qp_attr attr = {
		.port_num = end->port, .qkey = QKEY, .qp_access_flags = options.access,
		.path_mtu = options.mtu, .dest_qp_num = qpn,
		.rq_psn = FIRST_PSN, .sq_psn = FIRST_PSN, .min_rnr_timer = 12,
		.max_rd_atomic = options.rd_atomic, .max_dest_rd_atomic = options.rd_atomic,
		.timeout = options.timeout, .retry_cnt = options.retry_cnt,
		.rnr_retry = options.rnr_retry,
		.ah_attr = { .is_global = a.needs_grh || b.needs_grh, .port_num = end->port,
			     .dlid = end == &a ? b.lid : a.lid,
			     .grh = { .dgid = gid, .sgid_index = end->gid_index,
				      .hop_limit = 64 } },
	};

	if (options.type == IBV_QPT_UD) {
		end->ah = end->ah ?: ibv_create_ah(end->pd, &attr.ah_attr);
		expect(end->ah);
	}
	expect(!qp_connect(end->qp, &attr));
}

void connect_with(struct qp_options options)
{
	create_qp(&a, options);
	create_qp(&b, options);
	start_qp(&a, options, b.gid, b.qp->qp_num);
	start_qp(&b, options, a.gid, a.qp->qp_num);
}

void connect_ends(enum ibv_qp_type type)
{
	connect_with(qp_defaults(type));
}

int set_state(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return ibv_modify_qp(end->qp, &attr, IBV_QP_STATE);
}

enum ibv_qp_state state_of(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect(!ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

struct ibv_sge local_sge(struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge) { (uintptr_t)end->memory + offset, length, end->mr->lkey };
}

struct ibv_send_wr make_wr(enum ibv_wr_opcode opcode, struct ibv_sge *sge, size_t offset)
{
	struct ibv_send_wr wr = {
		.opcode = opcode, .send_flags = IBV_SEND_SIGNALED,
		.sg_list = sge, .num_sge = !!sge,
	};

	if (a.qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.ah = a.ah;
		wr.wr.ud.remote_qpn = b.qp->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = (uintptr_t)b.memory + offset;
		wr.wr.atomic.rkey = b.mr->rkey;
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)b.memory + offset;
		wr.wr.rdma.rkey = b.mr->rkey;
	}
	return wr;
}

void post_send(struct end *end, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	expect(!ibv_post_send(end->qp, wr, &bad));
}

void post_recv_list(struct end *end, uint64_t id, struct ibv_sge *sge, int count)
{
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = sge, .num_sge = count }, *bad;

	expect(!(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			    ibv_post_recv(end->qp, &wr, &bad)));
}

void post_recv(struct end *end, uint64_t id, size_t offset, uint32_t length)
{
	struct ibv_sge sge = local_sge(end, offset, length);

	post_recv_list(end, id, &sge, 1);
}

void send_bytes(uint32_t length)
{
	struct ibv_sge sge = local_sge(&a, 0, length);
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND, &sge, 0);

	post_send(&a, &wr);
}

struct ibv_wc next_wc(struct end *end)
{
	struct ibv_wc wc;

	expect(wait_for_wc(end->cq, &wc));
	return wc;
}

struct ibv_wc expect_wc(struct end *end, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_wc(end);

	if (wc.status != status)
		tap_diag("%s got '%s', not '%s'", end == &a ? "a" : "b",
			 ibv_wc_status_str(wc.status), ibv_wc_status_str(status));
	expect(wc.status == status && wc.qp_num == end->qp->qp_num);
	return wc;
}

bool cq_is_empty(struct end *end)
{
	struct ibv_wc wc;

	return !ibv_poll_cq(end->cq, 1, &wc);
}

void expect_event(struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;

	expect(wait_for_async_event(end->context, type, &event));
}

uint64_t hw_counter(struct end *end, const char *name)
{
	uint64_t tick = clock_ns(CLOCK_MONOTONIC_COARSE);
	char path[512], text[32] = "";
	int fd;

	/* Linux's core asks the driver for its counters only once in each tick. */
	if (getenv("DISTRO_CORE"))
		expect(wait_until(clock_ns(CLOCK_MONOTONIC_COARSE) != tick, 500));
	snprintf(path, sizeof(path), "%s/ports/%u/hw_counters/%s",
		 end->context->device->ibdev_path, end->port, name);
	fd = open(path, O_RDONLY);
	expect(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	return strtoull(text, NULL, 10);
}

void wait_for_counter(struct end *end, const char *name, uint64_t value)
{
	expect(wait_until(hw_counter(end, name) >= value, 200));
}

void fill_pattern(uint8_t *p, size_t length, unsigned int seed)
{
	for (size_t i = 0; i < length; i++) {
		seed = seed * 1664525 + 1013904223;
		p[i] = seed >> 24 | 1;
	}
}

bool is_zero(const uint8_t *p, size_t length)
{
	return !length || (!p[0] && !memcmp(p, p + 1, length - 1));
}
