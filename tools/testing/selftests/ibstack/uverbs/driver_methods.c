// SPDX-License-Identifier: GPL-2.0-only
/* A driver's own objects, methods and attributes. Nothing here is particular to our core. */
#include <endian.h>
#include <fcntl.h>

#include "lib/uvt.h"

static struct raw raw;

static int sum_cells(const uint32_t *cells, size_t count, uint64_t *sum)
{
	struct method m;

	method_init(&m, UVT_OBJECT_CELL, UVT_METHOD_CELL_SUM);
	method_in(&m, UVT_ATTR_CELLS, cells, count * sizeof(*cells));
	method_out(&m, UVT_ATTR_RESULT, sum, sizeof(*sum));
	return method_run(&raw, &m);
}

static int destroy_cell(uint32_t cell)
{
	struct method m;

	method_init(&m, UVT_OBJECT_CELL, UVT_METHOD_CELL_DESTROY);
	method_object(&m, UVT_ATTR_HANDLE, cell);
	return method_run(&raw, &m);
}

static void try_cells(void)
{
	int before = uvt_live();
	uint32_t cells[21];
	uint64_t sum;

	for (int i = 0; i < 21; i++)
		tap_require(!uvt_create(&raw, UVT_OBJECT_CELL, i + 1, &cells[i]));
	tap_ok(!sum_cells(cells, 2, &sum) && sum == 3, "two handles, in the attribute itself");
	tap_ok(!sum_cells(cells, 20, &sum) && sum == 210, "twenty handles");
	tap_errno(EINVAL, sum_cells(cells, 21, &sum), "more than the method takes");
	tap_errno(EINVAL, sum_cells(cells, 0, &sum), "fewer");
	tap_errno(0, destroy_cell(cells[15]), "the default destroy method");
	tap_errno(ENOENT, sum_cells(cells, 20, &sum), "a list with a stale handle");
	tap_errno(0, destroy_cell(cells[0]), "which has let go of the others");
	tap_ok(uvt_create(&raw, UVT_OBJECT_CELL, 0, cells) == EDOM && uvt_live() == before + 19,
	       "a creation that fails at its end is undone");
}

static void try_mailbox(void)
{
	int before = uvt_live();
	uint64_t value;
	uint32_t fd;

	tap_ok(!uvt_create(&raw, UVT_OBJECT_MAILBOX, 77, &fd) && read(fd, &value, 8) == 8 &&
	       value == 77 && fcntl(fd, F_GETFD) == FD_CLOEXEC, "an object that is a descriptor");
	tap_ok(!close(fd) && uvt_live() == before, "closing it destroys it");
}

static void echo_init(struct method *m, uint64_t *sum)
{
	method_init(m, UVT_OBJECT_TOOLS, UVT_METHOD_ECHO);
	method_out(m, UVT_ATTR_RESULT, sum, 2 * sizeof(*sum));
}

static int echo_u64(uint16_t id, uint64_t value)
{
	uint64_t sum[2];
	struct method m;

	echo_init(&m, sum);
	method_u64(&m, id, value);
	return method_run(&raw, &m);
}

static int echo_choice(uint8_t choice, const uint64_t *words, size_t size, uint64_t *sum)
{
	struct method m;

	echo_init(&m, sum);
	method_in(&m, UVT_ATTR_CHOICE, words, size)->attr_data.enum_data.elem_id = choice;
	return method_run(&raw, &m);
}

static void try_attributes(void)
{
	uint64_t sum[2] = { 9, 9 }, words[3] = { 10, 3, 0 };
	uint8_t bytes[1000];
	struct method m;

	echo_init(&m, sum);
	tap_ok(!method_run(&raw, &m) && sum[0] == -1ULL && !sum[1], "defaults, and a zeroed tail");

	memset(bytes, 2, sizeof(bytes));
	method_object(&m, UVT_ATTR_HANDLE, raw_cq(&raw, -1, 0));
	method_u64(&m, UVT_ATTR_SIGNED, -128);
	method_u32(&m, UVT_ATTR_FLAGS, 0x5);
	method_in(&m, UVT_ATTR_BYTES, bytes, sizeof(bytes));
	method_object(&m, UVT_ATTR_RAW_FD, 40);
	tap_ok(!method_run(&raw, &m) && sum[0] == UVERBS_OBJECT_CQ - 128 + 5 + 2000 + 40,
	       "any handle, a constant, flags, copied bytes and a raw descriptor");

	tap_errno(EINVAL, echo_u64(UVT_ATTR_SIGNED, 128), "a constant above its type");
	tap_errno(EINVAL, echo_u64(UVT_ATTR_SIGNED, -129), "one below");
	tap_errno(EINVAL, echo_u64(UVT_ATTR_FLAGS, 1ULL << 32), "an unknown flag");

	tap_ok(!echo_choice(0, words, 4, sum) && sum[0] == 9, "one kind of an enum attribute");
	tap_ok(!echo_choice(1, words, 8, sum) && sum[0] == 19, "the other, cut short");
	tap_ok(!echo_choice(1, words, 24, sum) && sum[0] == 22, "and padded");
	words[2] = 1;
	tap_errno(EOPNOTSUPP, echo_choice(1, words, 24, sum),
		  "but not with data that it doesn't know");
	tap_errno(EOPNOTSUPP, echo_choice(2, words, 4, sum), "a kind that is not there");
}

static void try_merging(void)
{
	uint32_t cqe = 0, vectors = 0;
	struct method m;

	method_init(&m, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
	method_object(&m, UVERBS_ATTR_CREATE_CQ_HANDLE, 0);
	method_u32(&m, UVERBS_ATTR_CREATE_CQ_CQE, 5);
	method_u64(&m, UVERBS_ATTR_CREATE_CQ_USER_HANDLE, 0);
	method_u32(&m, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, 2);
	method_out(&m, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &cqe, sizeof(cqe));
	method_u64(&m, UVT_ATTR_VALUE, 100);
	tap_ok(!method_run(&raw, &m) && cqe == 105, "a driver's attribute on the core's method");

	method_init(&m, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT);
	method_out(&m, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, &vectors, sizeof(vectors));
	tap_ok(!method_run(&raw, &m) && vectors == 3, "the driver answers for a shared context");

	method_init(&m, UVT_OBJECT_ABSENT, UVT_METHOD_RESET);
	tap_errno(EPROTONOSUPPORT, method_run(&raw, &m),
		  "an object that the device does not support");
	method_init(&m, UVT_OBJECT_TOOLS, UVT_METHOD_NEEDS_ABSENT);
	method_object(&m, UVT_ATTR_HANDLE, 0);
	tap_errno(EPROTONOSUPPORT, method_run(&raw, &m), "a method that needs such an object");
}

static void try_marshalling(void)
{
	struct ib_user_path_rec path;
	struct uvt_marshalled out;
	struct method m;

	for (size_t i = 0; i < sizeof(path); i++)
		((uint8_t *)&path)[i] = i + 1;
	path.raw_traffic = 1;
	path.reversible = 1;
	path.mtu = 4;
	method_init(&m, UVT_OBJECT_TOOLS, UVT_METHOD_MARSHAL);
	method_in(&m, UVT_ATTR_BYTES, &path, sizeof(path));
	method_u32(&m, UVT_ATTR_FLAGS, 0x5a);
	method_out(&m, UVT_ATTR_RESULT, &out, sizeof(out));
	tap_require(!method_run(&raw, &m));

	tap_ok(!memcmp(&out.path, &path, sizeof(path)), "a path record comes back whole");
	tap_ok(out.ah.dlid == be16toh(path.dlid) && out.ah.is_global &&
	       out.ah.grh.hop_limit == path.hop_limit && !memcmp(out.ah.grh.dgid, path.dgid, 16),
	       "an address in the ABI's form");
	tap_ok(out.qp.qkey == 0x5a && out.qp.path_mtu == 4 &&
	       !memcmp(&out.qp.ah_attr, &out.ah, sizeof(out.ah)), "and a QP's attributes");
}

int main(void)
{
	uint64_t value;
	uint32_t fd;

	uvt_open(&raw);
	try_cells();
	try_mailbox();
	try_attributes();
	try_merging();
	if (!getenv("NO_MARSHALLING"))
		try_marshalling();

	tap_require(!uvt_create(&raw, UVT_OBJECT_MAILBOX, 1, &fd));
	raw_close(&raw);
	tap_ok(uvt_live() == 0 && read(fd, &value, 8) < 0 && errno == EIO,
	       "closing the device destroys the rest, an open descriptor's object too");
	return tap_finish();
}
