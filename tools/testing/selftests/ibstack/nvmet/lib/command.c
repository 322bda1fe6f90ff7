// SPDX-License-Identifier: GPL-2.0-only
/* The test host's commands, well formed until a test changes them, and its controllers. */
#include <unistd.h>

#include "host.h"

char host_nqn[] = "nqn.2025-01.test.ibstack:host";
char host_id[16] = "the test host";

void set_inline(struct sqe *sqe, uint64_t offset, uint32_t len)
{
	sqe->sgl_type = SGL_INLINE;
	sqe->sgl_addr = offset;
	memset(sqe->sgl_rest, 0, sizeof(sqe->sgl_rest));
	memcpy(sqe->sgl_rest, &len, sizeof(len));
}

void set_keyed(struct sqe *sqe, uint64_t addr, uint32_t len, uint32_t key)
{
	sqe->sgl_type = SGL_KEYED;
	sqe->sgl_addr = addr;
	memcpy(sqe->sgl_rest, &len, 3);
	memcpy(sqe->sgl_rest + 3, &key, sizeof(key));
}

/* A command whose data is the first @len bytes of the queue's. */
struct sqe new_command(struct queue *queue, uint8_t opcode, uint32_t nsid, uint32_t len)
{
	struct sqe sqe = { .opcode = opcode, .flags = FLAGS_SGL, .nsid = nsid };

	set_keyed(&sqe, (uintptr_t)queue->data, len, queue->mr->rkey);
	return sqe;
}

/* Read, Write or Write Zeroes, on namespace 1. */
struct sqe rw_command(struct queue *queue, uint8_t opcode, uint64_t lba, uint32_t blocks)
{
	struct sqe sqe = new_command(queue, opcode, 1,
				     opcode == OP_WRITE_ZEROES ? 0 : blocks * BLOCK);

	sqe.dw10 = lba;
	sqe.dw11 = lba >> 32;
	sqe.dw12 = blocks - 1;
	return sqe;
}

struct sqe log_command(struct queue *queue, uint8_t lid, uint32_t len)
{
	struct sqe sqe = new_command(queue, OP_GET_LOG, UINT32_MAX, len);

	sqe.dw10 = lid | (len / 4 - 1) << 16;
	sqe.dw11 = (len / 4 - 1) >> 16;
	return sqe;
}

/* Also puts the command's struct connect_data in the queue's data. */
struct sqe connect_command(struct queue *queue, uint16_t cntlid)
{
	struct sqe sqe = new_command(queue, OP_FABRICS, FABRICS_CONNECT,
				     sizeof(struct connect_data));
	struct connect_data data = { .cntlid = cntlid };

	tap_require(getenv("NQN"));
	snprintf(data.subnqn, sizeof(data.subnqn), "%s", getenv("NQN"));
	memcpy(data.hostid, host_id, sizeof(host_id));
	memcpy(data.hostnqn, host_nqn, sizeof(host_nqn));
	memcpy(queue->data, &data, sizeof(data));
	sqe.dw10 = queue->qid << 16;
	sqe.dw11 = QUEUE_SIZE - 1;
	return sqe;
}

/* Returns the ID that it gave the command. */
uint16_t submit(struct queue *queue, struct sqe sqe, size_t data_len)
{
	sqe.cid = queue->next_cid++;
	post_capsule(queue, &sqe, sizeof(sqe), data_len);
	return sqe.cid;
}

int execute_with_data(struct queue *queue, struct sqe sqe, size_t data_len)
{
	uint16_t cid = submit(queue, sqe, data_len);
	int status = next_status(queue);

	tap_require(status == NO_RESPONSE || queue->last.cid == cid);
	return status;
}

int execute(struct queue *queue, struct sqe sqe)
{
	return execute_with_data(queue, sqe, 0);
}

int execute_feature(struct queue *admin, uint8_t opcode, uint32_t id, uint32_t value)
{
	struct sqe sqe = new_command(admin, opcode, 0, 0);

	sqe.dw10 = id;
	sqe.dw11 = value;
	return execute(admin, sqe);
}

void set_cc(struct queue *admin, uint32_t value)
{
	struct sqe sqe = new_command(admin, OP_FABRICS, FABRICS_PROPERTY_SET, 0);

	sqe.dw11 = PROPERTY_CC;
	sqe.dw12 = value;
	tap_require(execute(admin, sqe) == SC_SUCCESS);
}

uint32_t get_csts(struct queue *admin)
{
	struct sqe sqe = new_command(admin, OP_FABRICS, FABRICS_PROPERTY_GET, 0);

	sqe.dw11 = PROPERTY_CSTS;
	tap_require(execute(admin, sqe) == SC_SUCCESS);
	return admin->last.result;
}

bool csts_becomes(struct queue *admin, uint32_t value)
{
	return wait_until(get_csts(admin) == value, 10000);
}

void admin_connect(struct controller *ctrl)
{
	queue_open(&ctrl->admin, 0);
	tap_require(execute(&ctrl->admin, connect_command(&ctrl->admin, UINT16_MAX)) == SC_SUCCESS);
	ctrl->cntlid = ctrl->admin.last.result;
}

void io_connect(struct controller *ctrl)
{
	queue_open(&ctrl->io, 1);
	tap_require(execute(&ctrl->io, connect_command(&ctrl->io, ctrl->cntlid)) == SC_SUCCESS);
}

/* A ready controller with one I/O queue, and no keep-alive time-out. */
void controller_open(struct controller *ctrl)
{
	admin_connect(ctrl);
	set_cc(&ctrl->admin, CC_ENABLE);
	tap_require(csts_becomes(&ctrl->admin, CSTS_READY));
	io_connect(ctrl);
}

void controller_close(struct controller *ctrl)
{
	queue_close(&ctrl->io);
	queue_close(&ctrl->admin);
}

bool all_bytes_are(const uint8_t *bytes, size_t len, uint8_t value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, len - 1);
}

/* A step on the target's side of the test. */
void run_shell(const char *line)
{
	tap_require(system(line) == 0);
}
