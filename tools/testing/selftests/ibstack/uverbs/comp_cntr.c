// SPDX-License-Identifier: GPL-2.0-only
/* The methods for completion counters. */
#include "lib/offloads.h"

enum { CREATE, DESTROY, MODIFY, READ, METHOD_QUERY_CAPS = 8, METHOD_QP_ATTACH = 2 };
enum { SUCCESSES, ERRORS };
enum { SET, ADD };
enum { SEND = 1, RECV = 2, RDMA_READ = 4, REMOTE_WRITE = 0x20 };

static struct raw raw;

static uint32_t create(void)
{
	struct method m;

	method_init(&m, OBJECT_COMP_CNTR, CREATE);
	method_object(&m, 0, 0);
	tap_require(!method_run(&raw, &m));
	return m.attrs[0].data;
}

static void begin(struct method *m, uint16_t method, uint32_t cntr)
{
	method_init(m, OBJECT_COMP_CNTR, method);
	method_object(m, 0, cntr);
}

static int destroy(uint32_t cntr)
{
	struct method m;

	begin(&m, DESTROY, cntr);
	return method_run(&raw, &m);
}

static int modify(uint32_t cntr, uint64_t entry, uint64_t op, uint64_t value)
{
	struct method m;

	begin(&m, MODIFY, cntr);
	method_u64(&m, 1, entry);
	method_u64(&m, 2, op);
	method_u64(&m, 3, value);
	return method_run(&raw, &m);
}

static uint64_t value_of(uint32_t cntr, uint64_t entry)
{
	struct method m;
	uint64_t value;

	begin(&m, READ, cntr);
	method_u64(&m, 1, entry);
	method_out(&m, 2, &value, sizeof(value));
	tap_require(!method_run(&raw, &m));
	return value;
}

static int attach(uint32_t qp, uint32_t cntr, uint32_t ops)
{
	struct method m;

	method_init(&m, UVERBS_OBJECT_QP, METHOD_QP_ATTACH);
	method_object(&m, 0, qp);
	method_object(&m, 1, cntr);
	method_u32(&m, 2, ops);
	return method_run(&raw, &m);
}

static void test_caps(void)
{
	uint32_t counters, ops;
	struct method m;
	uint64_t max;

	method_init(&m, UVERBS_OBJECT_DEVICE, METHOD_QUERY_CAPS);
	method_out(&m, 0, &counters, sizeof(counters));
	method_out(&m, 1, &max, sizeof(max));
	method_out(&m, 2, &ops, sizeof(ops));
	tap_ok(!method_run(&raw, &m) && counters == 77 && max == UINT32_MAX && ops == 0x1f,
	       "the limits are the driver's");
}

int main(void)
{
	uint32_t a, b, pd, cq, qp;

	raw_context(&raw, OFFLOADS, 0);
	test_caps();
	a = create();
	b = create();
	tap_ok(!modify(a, SUCCESSES, SET, 5) && !modify(a, SUCCESSES, ADD, 1ULL << 32) &&
	       !modify(a, ERRORS, ADD, 3) && value_of(a, SUCCESSES) == (1ULL << 32) + 5 &&
	       value_of(a, ERRORS) == 3 && !value_of(b, SUCCESSES), "each value is changed apart");
	tap_errno(EINVAL, modify(a, 1ULL << 32, SET, 0), "an entry is not cut to 32 bits");

	pd = raw_pd(&raw);
	cq = raw_cq(&raw, -1, 0);
	qp = raw_qp(&raw, IB_UVERBS_QPT_RC, pd, cq);
	tap_ok(attach(qp, a, 0) == EINVAL && attach(qp, a, 0x40) == EINVAL,
	       "attaching needs operations, and known ones");
	tap_ok(!attach(qp, a, SEND | RECV) && driver_saw("attach ops=0x3 before=0x0 listed=1"),
	       "the driver finds the counter in the QP");
	tap_errno(EBUSY, attach(qp, b, RECV | RDMA_READ), "an operation has one counter");
	tap_errno(EOPNOTSUPP, attach(qp, b, RDMA_READ | REMOTE_WRITE), "the driver can refuse");
	tap_ok(!destroy(b) && !attach(qp, a, RDMA_READ), "which leaves both free");
	tap_errno(EBUSY, destroy(a), "an attached counter can't be destroyed");
	tap_ok(!method_destroy(&raw, UVERBS_OBJECT_QP, qp) && !destroy(a), "until its QP is");

	/* The newer object must wait for the older one. The test then checks for leaks. */
	qp = raw_qp(&raw, IB_UVERBS_QPT_RC, pd, cq);
	tap_require(!attach(qp, create(), SEND));
	return tap_finish();
}
