// SPDX-License-Identifier: GPL-2.0-only
/*
 * bad_commands STAT: commands with a bad opcode, SGL, offset or range. STAT is the
 * sysfs file that counts the requests to namespace 1's backend.
 */
#include <fcntl.h>
#include <unistd.h>

#include "lib/host.h"

#define UNTOUCHED	0xee
#define INLINE_SIZE	4096

static struct controller ctrl;
static struct queue *const admin = &ctrl.admin, *const io = &ctrl.io;
static uint64_t blocks;

/* The command must fail with @status, and write nothing to the host. */
static void refused(struct queue *queue, struct sqe sqe, size_t in_capsule, int status,
		    const char *what)
{
	int got;

	memset(queue->data, UNTOUCHED, 2 * INLINE_SIZE);
	got = execute_with_data(queue, sqe, in_capsule);
	tap_require(all_bytes_are(queue->data, 2 * INLINE_SIZE, UNTOUCHED));
	tap_equal(status, got, what);
}

static void bad_opcodes(void)
{
	struct sqe sqe = rw_command(io, OP_READ, 0, 1);
	int wrong = 0;

	for (int opcode = 0; opcode <= UINT8_MAX; opcode++) {
		if (opcode == OP_FABRICS)
			continue;
		if (opcode > OP_READ && !strchr("\x05\x08\x09\x0c", opcode))
			wrong += execute(io, new_command(io, opcode, 1, BLOCK)) != SC_OPCODE;
		if (!opcode || !strchr("\x02\x06\x08\x09\x0a\x0c\x18", opcode))
			wrong += execute(admin, new_command(admin, opcode, 1, BLOCK)) != SC_OPCODE;
	}
	tap_equal(0, wrong, "every unknown opcode, admin and I/O");
	refused(admin, new_command(admin, OP_FABRICS, 0x22, 0), 0, SC_OPCODE,
		"an unknown Fabrics type");
	refused(io, new_command(io, OP_FABRICS, FABRICS_PROPERTY_GET, 0), 0, SC_OPCODE,
		"Property Get on an I/O queue");
	sqe.flags = 0;
	refused(io, sqe, 0, SC_FIELD, "PRPs");
	sqe.flags = FLAGS_SGL | 1;
	refused(io, sqe, 0, SC_FIELD, "a fused command");
}

static void bad_sgls(void)
{
	static const struct {
		const char *what;
		uint64_t offset;
		uint32_t len, in_capsule;
		int status;
	} cases[] = {
		{ "an offset of 2^64 - 1", UINT64_MAX, BLOCK, BLOCK, SC_SGL_OFFSET },
		{ "an offset that wraps to 0", -(uint64_t)BLOCK, BLOCK, BLOCK, SC_SGL_OFFSET },
		{ "an offset of 2^32", 1ULL << 32, BLOCK, BLOCK, SC_SGL_OFFSET },
		{ "an offset past the buffer", INLINE_SIZE + 1, BLOCK, INLINE_SIZE, SC_SGL_OFFSET },
		{ "an offset past what was sent", 1024, BLOCK, BLOCK, SC_SGL_OFFSET },
		{ "data that ends past what was sent", 1, BLOCK, BLOCK, SC_SGL_LENGTH },
		{ "in-capsule data that wasn't sent", 0, BLOCK, 0, SC_SGL_LENGTH },
		{ "a length of 2^32 - 1", 1, UINT32_MAX, BLOCK, SC_SGL_LENGTH },
		{ "less in-capsule data than the blocks", 0, BLOCK - 1, BLOCK, SC_SGL_LENGTH },
	};
	struct sqe read = rw_command(io, OP_READ, 0, 1), write = rw_command(io, OP_WRITE, 0, 1);
	int wrong = 0;

	for (int type = 0; type <= UINT8_MAX; type++) {
		write.sgl_type = type;
		if (type != SGL_INLINE && type != SGL_KEYED && type != SGL_INVALIDATE)
			wrong += execute(io, write) != SC_SGL_TYPE;
	}
	tap_equal(0, wrong, "every unknown SGL type");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		set_inline(&write, cases[i].offset, cases[i].len);
		refused(io, write, cases[i].in_capsule, cases[i].status, cases[i].what);
	}
	set_inline(&read, 0, BLOCK);
	refused(io, read, BLOCK, SC_SGL_TYPE, "a read into the capsule");
	set_keyed(&read, (uintptr_t)io->data, 2 * BLOCK, io->mr->rkey);
	refused(io, read, 0, SC_SGL_LENGTH, "a read's SGL that is longer than its blocks");
	set_keyed(&read, (uintptr_t)io->data, 0, io->mr->rkey);
	refused(io, read, 0, SC_SGL_LENGTH, "an empty SGL");
	set_keyed(&write, (uintptr_t)io->data, BLOCK - 1, io->mr->rkey);
	refused(io, write, 0, SC_SGL_LENGTH, "a write's SGL that is shorter than its blocks");
	set_keyed(&write, UINT64_MAX - 10, BLOCK, io->mr->rkey);
	refused(io, write, 0, SC_SGL_LENGTH, "a keyed SGL that wraps");
	refused(io, new_command(io, OP_FLUSH, 1, BLOCK), 0, SC_SGL_LENGTH, "a flush with data");
}

static int deallocate(uint64_t lba, uint32_t len)
{
	struct dsm_range ranges[] = { { .blocks = 8 }, { .lba = lba, .blocks = len } };
	struct sqe sqe = new_command(io, OP_DSM, 1, sizeof(ranges));

	memcpy(io->data, ranges, sizeof(ranges));
	sqe.dw10 = 1;
	sqe.dw11 = DSM_DEALLOCATE;
	return execute(io, sqe);
}

static void bad_ranges(void)
{
	const uint64_t lbas[] = { blocks - 1, blocks, 1ULL << 55, UINT64_MAX - 1, UINT64_MAX };
	const uint32_t nsids[] = { 0, 2, UINT32_MAX - 1, UINT32_MAX };
	struct sqe sqe = rw_command(io, OP_WRITE, 0, 1);
	char what[64];

	for (size_t i = 0; i < ARRAY_SIZE(lbas); i++) {
		sprintf(what, "two blocks at %#lx: every command", lbas[i]);
		tap_ok(execute(io, rw_command(io, OP_READ, lbas[i], 2)) == SC_LBA_RANGE &&
		       execute(io, rw_command(io, OP_WRITE, lbas[i], 2)) == SC_LBA_RANGE &&
		       execute(io, rw_command(io, OP_WRITE_ZEROES, lbas[i], 2)) == SC_LBA_RANGE &&
		       deallocate(lbas[i], 2) == SC_LBA_RANGE, "%s", what);
	}
	tap_equal(SC_LBA_RANGE, deallocate(1, UINT32_MAX), "deallocating 2^32 - 1 blocks");
	refused(io, rw_command(io, OP_READ, 0, DATA_SIZE / BLOCK + 1), 0, SC_FIELD,
		"a read beyond the largest transfer");
	for (size_t i = 0; i < ARRAY_SIZE(nsids); i++) {
		sqe.nsid = nsids[i];
		sprintf(what, "a write to namespace %#x", nsids[i]);
		refused(io, sqe, 0, SC_NAMESPACE, what);
	}
}

static void bad_admin_commands(void)
{
	struct sqe sqe = new_command(admin, OP_IDENTIFY, 0, 4096);

	refused(admin, sqe, 0, SC_NAMESPACE, "Identify of namespace 0");
	sqe.dw10 = 0x7f;
	refused(admin, sqe, 0, SC_FIELD, "Identify of an unknown kind");
	sqe = new_command(admin, OP_IDENTIFY, 1, 8192);
	refused(admin, sqe, 0, SC_SGL_LENGTH, "Identify into 8 KiB");

	refused(admin, log_command(admin, 0xc0, 512), 0, SC_LOG_PAGE, "an unknown log page");
	refused(admin, log_command(admin, LOG_DISCOVERY, 1024), 0, SC_LOG_PAGE,
		"the discovery log of an I/O controller");
	sqe = log_command(admin, LOG_SMART, 512);
	sqe.dw12 = 516;
	refused(admin, sqe, 0, SC_FIELD, "a log offset past the page");
	sqe.dw12 = 2;
	refused(admin, sqe, 0, SC_FIELD, "a log offset that isn't aligned");
	sqe.dw12 = -512;
	sqe.dw13 = UINT32_MAX;
	refused(admin, sqe, 0, SC_FIELD, "a log offset that wraps");
	sqe = log_command(admin, LOG_SMART, 512);
	sqe.dw14 = 1 << 23;
	refused(admin, sqe, 0, SC_FIELD, "a log offset that is an index");
	sqe = log_command(admin, LOG_SMART, 4);
	sqe.dw10 |= 0xffff0000;
	sqe.dw11 = 0xffff;
	refused(admin, sqe, 0, SC_FIELD, "a log length of 2^34");

	tap_equal(SC_FIELD, execute_feature(admin, OP_GET_FEATURES, 0x55, 0), "an unknown feature");
	tap_equal(SC_NOT_SAVEABLE,
		  execute_feature(admin, OP_SET_FEATURES, FEATURE_KATO | 1U << 31, 0),
		  "saving a feature");
	tap_equal(SC_FIELD, execute_feature(admin, OP_SET_FEATURES, FEATURE_QUEUES, UINT32_MAX),
		  "65,536 queues");
	tap_equal(SC_SEQUENCE, execute_feature(admin, OP_SET_FEATURES, FEATURE_QUEUES, 0),
		  "the number of queues once one exists");
	sqe = new_command(admin, OP_FABRICS, FABRICS_PROPERTY_GET, 0);
	refused(admin, sqe, 0, SC_FIELD, "half of a 64-bit property");
	sqe.dw11 = 0x1000;
	refused(admin, sqe, 0, SC_FIELD, "an unknown property");
}

/* These end the connection, since there is nobody or nothing to answer. */
static void fatal_capsules(void)
{
	struct sqe sqe = rw_command(io, OP_WRITE, 0, 1);

	post_capsule(io, &sqe, sizeof(sqe) - 1, 0);
	tap_ok(target_disconnects(io), "a capsule shorter than a command ends its queue");
	queue_close(admin);

	controller_open(&ctrl);
	sqe = rw_command(io, OP_WRITE, 0, 1);
	set_keyed(&sqe, (uintptr_t)io->data, BLOCK, io->mr->rkey ^ 0xff);
	submit(io, sqe, 0);
	tap_ok(target_disconnects(io), "so does a write with a wrong key");
	queue_close(admin);

	controller_open(&ctrl);
	sqe = rw_command(io, OP_WRITE, 0, 9);
	set_inline(&sqe, 0, 9 * BLOCK);
	submit(io, sqe, 9 * BLOCK);
	tap_ok(target_disconnects(io), "and a capsule that is too long");
	queue_close(admin);
}

/* What earlier commands left in the target's buffers must not show in later ones. */
static void no_stale_bytes(void)
{
	struct sqe sqe = new_command(admin, OP_IDENTIFY, 0, 4096);

	sqe.dw10 = CNS_CONTROLLER;
	tap_require(execute(admin, sqe) == SC_SUCCESS);
	tap_ok(execute(admin, log_command(admin, LOG_SMART, 4096)) == SC_SUCCESS &&
	       all_bytes_are(admin->data + 512, 4096 - 512, 0),
	       "a log reads as zeroes past its end");
	tap_require(execute(admin, sqe) == SC_SUCCESS);
	tap_ok(execute(admin, new_command(admin, OP_IDENTIFY, 7, 4096)) == SC_SUCCESS &&
	       all_bytes_are(admin->data, 4096, 0), "an inactive namespace is all zeroes");
	memset(admin->data, UNTOUCHED, DATA_SIZE);
	tap_ok(execute(admin, log_command(admin, LOG_FIRMWARE, DATA_SIZE)) == SC_SUCCESS &&
	       all_bytes_are(admin->data + 512, DATA_SIZE - 512, 0),
	       "so is the rest of a 1 MiB log");
}

static void good_offsets(void)
{
	const uint32_t offsets[] = { 1, 16, BLOCK, INLINE_SIZE - 2 * BLOCK };
	uint8_t capsule[INLINE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		struct sqe write = rw_command(io, OP_WRITE, blocks - 2, 2);

		for (size_t j = 0; j < sizeof(capsule); j++)
			capsule[j] = random();
		memcpy(io->data, capsule, sizeof(capsule));
		set_inline(&write, offsets[i], 2 * BLOCK);
		tap_ok(execute_with_data(io, write, sizeof(capsule)) == SC_SUCCESS &&
		       execute(io, rw_command(io, OP_READ, blocks - 2, 2)) == SC_SUCCESS &&
		       !memcmp(io->data, capsule + offsets[i], 2 * BLOCK),
		       "in-capsule data at offset %u reaches the last blocks", offsets[i]);
	}
}

static void read_stat(const char *path, char stat[256])
{
	int fd = open(path, O_RDONLY);

	memset(stat, 0, 256);
	tap_require(fd >= 0 && read(fd, stat, 255) > 0);
	close(fd);
}

int main(int argc, char **argv)
{
	char before[256], after[256];

	tap_require(argc == 2);
	controller_open(&ctrl);
	tap_require(execute(admin, new_command(admin, OP_IDENTIFY, 1, 4096)) == SC_SUCCESS);
	memcpy(&blocks, admin->data, sizeof(blocks));

	read_stat(argv[1], before);
	bad_opcodes();
	bad_sgls();
	bad_ranges();
	bad_admin_commands();
	fatal_capsules();
	read_stat(argv[1], after);
	tap_ok(!strcmp(before, after), "none of these reached the backend");

	controller_open(&ctrl);
	no_stale_bytes();
	good_offsets();
	read_stat(argv[1], after);
	tap_ok(strcmp(before, after), "good commands do");
	controller_close(&ctrl);
	return tap_finish();
}
