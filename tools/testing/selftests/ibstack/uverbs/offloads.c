// SPDX-License-Identifier: GPL-2.0-only
/*
 * The methods that only newer kernels have, other than those for completion counters.
 *
 * usage: offloads ours|distro
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "lib/offloads.h"

#define UCAP	"/dev/infiniband/mlx5_perm_ctrl_local"
#define IMPORT	"/sys/module/test_offloads/parameters/import"

enum { METHOD_QUERY_PORT_SPEED = 7, CONTEXT_FD_ARR = 2, ROBUST_UDATA = 2 };
enum { DMAH_HANDLE, DMAH_CPU, DMAH_MEMORY, DMAH_PH, METHOD_DMAH_FREE = 1 };
enum { MR_HANDLE, MR_PD, MR_DMAH, MR_IOVA, MR_ADDR, MR_LENGTH, MR_ACCESS, MR_FD, MR_FD_OFFSET,
	MR_LKEY, MR_RKEY, METHOD_REG_MR = 5 };
enum { CQ_BUFFER_VA = 8, CQ_BUFFER_LENGTH, CQ_BUFFER_FD, CQ_BUFFER_OFFSET, CQ_BUFFER };

struct buffer_desc {
	uint32_t type, fd, flags, optional_flags;
	uint64_t addr, length;
};

enum { BUFFER_DMABUF, BUFFER_VA };

static struct raw raw;
static bool ours;

static int get_context(int ucap, uint64_t *support)
{
	struct method m;
	struct raw other;
	int err;

	raw_open(&other, OFFLOADS, 0);
	method_init(&m, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT);
	method_out(&m, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, support, sizeof(*support));
	if (ucap >= 0)
		method_u32(&m, CONTEXT_FD_ARR, ucap);
	err = method_run(&other, &m);
	raw_close(&other);
	return err;
}

static void test_context(void)
{
	int ucap = open(UCAP, O_RDWR);
	uint64_t support = 0;
	struct stat node;

	tap_ok(!stat(UCAP, &node) && (node.st_mode & 0777) == 0600, "only root may open a ucap");
	tap_ok(!get_context(-1, &support) && driver_saw("context caps=0x0"),
	       "a context has no ucap unless it shows one");
	tap_ok(support & ROBUST_UDATA, "the program is told that the driver checks its udata");
	tap_ok(!get_context(ucap, &support) && driver_saw("context caps=0x1"),
	       "the open file of a ucap gives it");
	tap_errno(EBADF, get_context(raw.fd, &support), "another file is refused");
	close(ucap);
}

static int query_speed(uint64_t port, uint64_t *speed)
{
	struct method m;

	method_init(&m, UVERBS_OBJECT_DEVICE, METHOD_QUERY_PORT_SPEED);
	method_u64(&m, 0, port);
	method_out(&m, 1, speed, sizeof(*speed));
	return method_run(&raw, &m);
}

static int alloc_dmah(uint32_t cpu, uint8_t ph, uint32_t *handle)
{
	struct method m;
	int err;

	method_init(&m, OBJECT_DMAH, 0);
	method_object(&m, DMAH_HANDLE, 0);
	method_u32(&m, DMAH_CPU, cpu);
	method_object(&m, DMAH_MEMORY, 0)->attr_data.enum_data.elem_id = 1;
	method_in(&m, DMAH_PH, &ph, sizeof(ph));
	err = method_run(&raw, &m);
	*handle = m.attrs[0].data;
	return err;
}

static int free_dmah(uint32_t handle)
{
	struct method m;

	method_init(&m, OBJECT_DMAH, METHOD_DMAH_FREE);
	method_object(&m, 0, handle);
	return method_run(&raw, &m);
}

static void begin_reg_mr(struct method *m, uint32_t pd, uint32_t *keys)
{
	method_init(m, UVERBS_OBJECT_MR, METHOD_REG_MR);
	method_object(m, MR_HANDLE, 0);
	method_object(m, MR_PD, pd);
	method_u64(m, MR_IOVA, 0x50010);
	method_u64(m, MR_LENGTH, 100);
	method_u32(m, MR_ACCESS, IB_UVERBS_ACCESS_LOCAL_WRITE);
	method_out(m, MR_LKEY, &keys[0], sizeof(*keys));
	method_out(m, MR_RKEY, &keys[1], sizeof(*keys));
}

static void test_regions(void)
{
	uint32_t pd = raw_pd(&raw), keys[2] = {}, dmah, mr;
	char expected[64];
	struct method m;
	cpu_set_t cpus;
	int cpu = sched_getcpu();

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	tap_require(!sched_setaffinity(0, sizeof(cpus), &cpus));
	tap_errno(EPERM, alloc_dmah(!cpu, 2, &dmah), "a DMA handle can't name another's CPU");
	tap_errno(EINVAL, alloc_dmah(cpu, 4, &dmah), "its hint has two bits");
	sprintf(expected, "dmah valid=0x7 cpu=%d memory=1 ph=2", cpu);
	tap_ok(!alloc_dmah(cpu, 2, &dmah) && driver_saw(expected), "the driver gets its hints");

	begin_reg_mr(&m, pd, keys);
	tap_errno(EINVAL, method_run(&raw, &m), "a region needs an address or a dma-buf");
	method_u64(&m, MR_ADDR, 0x20010);
	tap_ok(!method_run(&raw, &m) && keys[0] && keys[1] == keys[0] &&
	       driver_saw("mr start=0x20010 length=100 iova=0x50010 access=1 ph=-1"),
	       "the method registers memory, and returns its keys");
	method_object(&m, MR_DMAH, dmah);
	tap_ok(!method_run(&raw, &m) &&
	       driver_saw("mr start=0x20010 length=100 iova=0x50010 access=1 ph=2"),
	       "and passes on a DMA handle");
	mr = m.attrs[0].data;
	method_u64(&m, MR_FD_OFFSET, 0);
	tap_errno(EINVAL, method_run(&raw, &m), "an offset without a dma-buf is refused");
	tap_errno(EBUSY, free_dmah(dmah), "the handle can't go before the region");
	tap_ok(!method_destroy(&raw, UVERBS_OBJECT_MR, mr) && !free_dmah(dmah), "but after it");
}

static void begin_cq(struct method *m)
{
	static uint32_t cqe;

	method_init(m, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
	method_object(m, UVERBS_ATTR_CREATE_CQ_HANDLE, 0);
	method_u32(m, UVERBS_ATTR_CREATE_CQ_CQE, 8);
	method_u64(m, UVERBS_ATTR_CREATE_CQ_USER_HANDLE, 0);
	method_u32(m, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, 0);
	method_out(m, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &cqe, sizeof(cqe));
}

static void test_buffers(void)
{
	static char ring[3000];
	struct buffer_desc desc = { BUFFER_VA, .addr = (uintptr_t)ring, .length = 2000 };
	struct method m;

	begin_cq(&m);
	tap_ok(!method_run(&raw, &m) && driver_saw("cq length=0"), "a CQ needs no buffer");
	method_in(&m, CQ_BUFFER, &desc, sizeof(desc));
	tap_ok(!method_run(&raw, &m) && driver_saw("cq length=2000"), "one can be described");
	desc.length = 1000;
	tap_errno(EINVAL, method_run(&raw, &m), "too short a one is refused");
	desc.length = 2000;
	desc.flags = 1;
	tap_errno(EINVAL, method_run(&raw, &m), "and so is an unknown flag");

	begin_cq(&m);
	method_u64(&m, CQ_BUFFER_VA, (uintptr_t)ring);
	/* Linux's core ignores it. */
	if (ours)
		tap_errno(EINVAL, method_run(&raw, &m), "an address alone is refused");
	method_u64(&m, CQ_BUFFER_LENGTH, sizeof(ring));
	tap_ok(!method_run(&raw, &m) && driver_saw("cq length=3000"), "with a length it is not");
	tap_equal(0, pinned_pages(), "nothing stays pinned");
}

static int export(uint64_t offset, int *fd)
{
	struct method m;
	int err;

	method_init(&m, OBJECT_DMABUF, 0);
	method_object(&m, 0, 0);
	method_u64(&m, 1, offset);
	err = method_run(&raw, &m);
	*fd = m.attrs[0].data;
	return err;
}

/* It may close the device. */
static void test_export(void)
{
	int fd, closed_early;

	tap_errno(EINVAL, export(1 << 20, &fd), "an offset that names no memory can't be exported");
	tap_require(!export(0, &closed_early) && !export(0, &fd));
	tap_ok(lseek(fd, 0, SEEK_END) == 2 * getpagesize(), "a dma-buf has the memory's size");
	close(closed_early);
	set_parameter(IMPORT, fd);
	close(fd);
	tap_ok(driver_saw("cq length=3000"), "an importer keeps it when the program closes it");
	/* Linux's core leaks a dma-buf that outlives its context. */
	if (ours) {
		raw_close(&raw);
		tap_ok(driver_saw("revoked"), "and loses it when the program closes the device");
	}
	set_parameter(IMPORT, -1);
}

int main(int argc, char **argv)
{
	uint64_t speed = 0;

	tap_require(argc == 2);
	ours = !strcmp(argv[1], "ours");
	raw_context(&raw, OFFLOADS, 0);
	test_context();
	tap_ok(!query_speed(1, &speed) && speed == 4000, "a port's speed is the driver's");
	tap_errno(EINVAL, query_speed(2, &speed), "a port that is not there has none");
	test_regions();
	test_buffers();
	test_export();
	return tap_finish();
}
