// SPDX-License-Identifier: GPL-2.0-only
/* Fuzzes the NVMe target's capsules and connection requests. It must answer each, or hang up. */

#include <malloc.h>

#include "../nvmet/lib/host.h"
#include "lib/fuzz.h"

/*
 * OPEN replaces a queue with one that has sent no Connect. A CONNECT has that command's data, and
 * a KEYED_CONNECT has it for a host that must authenticate. In a CHAP_REPLY, the response's
 * bits say where it differs from the right one.
 */
enum { CAPSULE, CONNECT, KEYED_CONNECT, CHAP_REPLY, OPEN, KINDS };
enum { ADMIN, IO, QUEUES };
enum { BUFFER = FIRST_VALUE };

#define CHECKED_BYTES	16384
#define IN_NAMESPACE	"cd /sys/kernel/config/nvmet/subsystems/$NQN/namespaces/1 && "

struct capsule {
	struct sqe sqe;
	uint16_t sqe_len, inline_len;
	uint32_t data_at;
	uint32_t data[20];	/* put in the queue's buffer, at that offset */
};

static struct controller ctrl;
static struct queue *const queues[] = { &ctrl.admin, &ctrl.io };
static bool is_open[QUEUES], changed, reserved;

static void note_queue(int n)
{
	is_open[n] = true;
	values[BUFFER + n] = (uintptr_t)queues[n]->data;
}

static void close_queue(int n)
{
	if (is_open[n])
		queue_close(queues[n]);
	is_open[n] = false;
	changed = true;
}

/* A key lies astride two words, so no value can stand for it: 0 means the queue's own. */
static void put_key(struct sqe *sqe, const struct queue *queue)
{
	for (int i = 0; i < 4 && sqe->sgl_type >= SGL_KEYED; i++)
		sqe->sgl_rest[3 + i] ^= queue->mr->rkey >> 8 * i;
}

static int send_capsule(int n, struct capsule *capsule)
{
	struct queue *queue = queues[n];
	struct sqe *sqe = &capsule->sqe;
	long start = now_ms();
	int status;

	memcpy(queue->data + capsule->data_at % 1024, capsule->data, sizeof(capsule->data));
	put_key(sqe, queue);
	sqe->cid = queue->next_cid++;
	/* Data behind a short command would make it another command, with an unknown ID. */
	if (capsule->sqe_len < sizeof(*sqe))
		post_capsule(queue, sqe, capsule->sqe_len, 0);
	else
		post_capsule(queue, sqe, sizeof(*sqe), capsule->inline_len);
	changed |= sqe->opcode == OP_FABRICS || (!queue->qid && sqe->opcode == OP_SET_FEATURES);
	reserved |= queue->qid && sqe->opcode == OP_REGISTER;
	if (!queue->qid && sqe->opcode == OP_ASYNC_EVENT) {
		changed = true;
		return 0;
	}

	do
		status = next_status(queue);
	while (status != NO_RESPONSE && queue->last.cid != sqe->cid);
	if (now_ms() - start >= PATIENCE_MS) {
		tap_diag("queue %u, opcode %#x, %u + %u bytes", queue->qid, sqe->opcode,
			 capsule->sqe_len, capsule->inline_len);
		report_finding("the target answers a command, or hangs up");
	}
	check_initialised(&queue->last, sizeof(queue->last));
	check_initialised(queue->data, CHECKED_BYTES);
	if (status == NO_RESPONSE)
		close_queue(n);
	return status ? EIO : 0;
}

/* The queue's buffer still holds the Challenge. */
static void put_response(const struct queue *queue, struct capsule *capsule)
{
	struct chap right = reply_to((struct chap *)queue->data);

	for (int i = 0; i < HASH_LEN; i++)
		((uint8_t *)capsule->data)[offsetof(struct chap, value) + i] ^= right.value[i];
}

static int run_one(const struct step *step, void *frame)
{
	bool connects = step->kind == CONNECT || step->kind == KEYED_CONNECT;
	int n = step->where, err;

	if (step->kind == OPEN) {
		close_queue(n);
		if (queue_try_open(queues[n], frame, 4))
			return REFUSED;
		note_queue(n);
		return 0;
	}
	if (!is_open[n])
		return NOT_THERE;
	host_nqn[0] = step->kind == KEYED_CONNECT || step->kind == CHAP_REPLY ? 'x' : 'n';
	if (connects)
		connect_command(queues[n], n == ADMIN ? UINT16_MAX : ctrl.cntlid);
	if (step->kind == CHAP_REPLY)
		put_response(queues[n], frame);
	host_nqn[0] = 'n';
	err = send_capsule(n, frame);
	if (!err && connects && n == ADMIN)
		ctrl.cntlid = ctrl.admin.last.result;
	return err;
}

/* A controller serves the next input too, unless this one may have changed it. */
static void end(void)
{
	if (reserved) {
		run_shell(IN_NAMESPACE "echo 0 >enable && echo 0 >resv_enable");
		run_shell(IN_NAMESPACE "echo 1 >resv_enable && echo 1 >enable");
		reserved = false;
	}
	if (!changed && is_open[ADMIN])
		return;
	close_queue(IO);
	close_queue(ADMIN);
	controller_open(&ctrl);
	note_queue(ADMIN);
	note_queue(IO);
	changed = false;
}

/* The arguments from the fifth on are the command's words from the tenth on. */
#define COMMAND(n, code, space, len, ...) \
	add_capsule(n, (struct sqe){ code, FLAGS_SGL, .nsid = space, .dw10 = __VA_ARGS__ }, len)

static struct capsule *add_capsule(int n, struct sqe sqe, uint32_t len)
{
	struct capsule capsule = { sqe, sizeof(sqe), .data_at = 0x3b0 };
	bool connect = sqe.opcode == OP_FABRICS && sqe.nsid == FABRICS_CONNECT;

	set_keyed(&capsule.sqe, ADDRESS(BUFFER + n, 0), len, 0);
	return (void *)add_step(connect ? CONNECT : CAPSULE, n, &capsule, sizeof(capsule))->bytes;
}

static struct step *step_of(struct capsule *capsule)
{
	return (void *)((char *)capsule - offsetof(struct step, bytes));
}

static void put_inline(struct capsule *capsule, uint16_t offset, uint16_t len)
{
	set_inline(&capsule->sqe, offset, len);
	capsule->inline_len = offset + len;
}

static void put_data(struct capsule *capsule, const void *data, size_t len)
{
	capsule->data_at = 0;
	memcpy(capsule->data, data, len);
}

static void seed_io(void)
{
	for (int space = 1; space <= 2; space++) {
		new_seed(space == 1 ? "I/O to a block device" : "I/O to a file");
		COMMAND(IO, OP_WRITE, space, 16 * BLOCK, 8, 0, 15);
		COMMAND(IO, OP_READ, space, 24 * BLOCK, 0, 0, 23);
		put_inline(COMMAND(IO, OP_WRITE, space, 0, 2040, 0, 1 << 30 | 1), 16, 2 * BLOCK);
		COMMAND(IO, OP_WRITE_ZEROES, space, 0, 16, 0, 7);
		COMMAND(IO, OP_FLUSH, space, 0, 0);
		put_data(COMMAND(IO, OP_DSM, space, 32, 1, DSM_DEALLOCATE),
			 (struct dsm_range[2]) { { 0, 8, 0 }, { 0, 8, 2040 } }, 32);
		COMMAND(IO, OP_WRITE, space, 8 * BLOCK, 64, 0, 7);
		COMMAND(IO, OP_COMPARE, space, 8 * BLOCK, 64, 0, 7);
		COMMAND(IO, OP_VERIFY, space, 0, 0, 0, 511);
		COMMAND(IO, OP_READ, space, 128 * BLOCK, 1920, 0, 127);
	}
}

#define RESERVE(code, dw10, len, ...) \
	put_data(COMMAND(IO, code, 1, len, dw10), (uint64_t[2]) { __VA_ARGS__ }, 16)

static void seed_reservations(void)
{
	new_seed("reservations");
	COMMAND(ADMIN, OP_SET_FEATURES, 1, 0, FEATURE_NOTICE_MASK, 2);
	RESERVE(OP_REGISTER, 0, 16, 0, 1);
	RESERVE(OP_ACQUIRE, 0x300, 16, 1);
	RESERVE(OP_REGISTER, 2, 16, 1, 2);
	COMMAND(IO, OP_WRITE, 1, BLOCK, 0);
	RESERVE(OP_ACQUIRE, 0x602, 16, 2, 2);
	COMMAND(IO, OP_REPORT, 1, 256, 63, 1);
	RESERVE(OP_RELEASE, 0x600, 8, 2);
	RESERVE(OP_RELEASE, 1, 8, 2);
	COMMAND(ADMIN, OP_GET_LOG, UINT32_MAX, 64, LOG_RESERVATION | 15 << 16);
}

static void add_message(int kind, const void *message, size_t len)
{
	struct capsule *capsule;

	capsule = COMMAND(ADMIN, OP_FABRICS, FABRICS_AUTH_SEND, len, PROTOCOL_DHCHAP, len);
	put_data(capsule, message, len);
	step_of(capsule)->kind = kind;
}

static void seed_authentication(void)
{
	struct chap answer = { { AUTH_DHCHAP, MESSAGE_REPLY, 0, 7 }, HASH_LEN, .seqnum = 1 };
	struct chap success = { { AUTH_DHCHAP, MESSAGE_SUCCESS2, 0, 7 } };
	struct negotiate negotiate = default_negotiate();

	for (int mutual = 0; mutual < 2; mutual++) {
		new_seed(mutual ? "mutual authentication" : "authentication");
		STEP(OPEN, ADMIN, struct cm_request, 0, 0, QUEUE_SIZE, QUEUE_SIZE - 1);
		step_of(COMMAND(ADMIN, OP_FABRICS, FABRICS_CONNECT, 1024, 0,
				QUEUE_SIZE - 1))->kind = KEYED_CONNECT;
		add_message(CAPSULE, &negotiate, sizeof(negotiate));
		COMMAND(ADMIN, OP_FABRICS, FABRICS_AUTH_RECEIVE, 512, PROTOCOL_DHCHAP, 512);
		answer.challenges = mutual;
		add_message(CHAP_REPLY, &answer, sizeof(answer));
		COMMAND(ADMIN, OP_FABRICS, FABRICS_AUTH_RECEIVE, 512, PROTOCOL_DHCHAP, 512);
		if (mutual)
			add_message(CAPSULE, &success, 16);
		COMMAND(ADMIN, OP_FABRICS, FABRICS_PROPERTY_SET, 0, 0, PROPERTY_CC, CC_ENABLE);
	}
}

static void seed_admin(void)
{
	static const uint8_t logs[] = {
		LOG_ERROR, LOG_SMART, LOG_FIRMWARE, LOG_CHANGED, LOG_EFFECTS, 0x0c, 0x00, 0x12,
	};

	new_seed("Identify, and logs");
	for (int cns = CNS_NAMESPACE; cns <= 8; cns++) {
		if (cns != 4)
			COMMAND(ADMIN, OP_IDENTIFY, 1, 4096, cns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
		COMMAND(ADMIN, OP_GET_LOG, UINT32_MAX, 512, logs[i] | 127 << 16);
	COMMAND(ADMIN, OP_GET_FEATURES, 0, 0, FEATURE_QUEUES);
	COMMAND(ADMIN, OP_GET_FEATURES, 0, 16, FEATURE_HOST_ID, 1);
	COMMAND(ADMIN, OP_KEEP_ALIVE, 0, 0, 0);

	new_seed("features and events");
	COMMAND(ADMIN, OP_SET_FEATURES, 0, 0, FEATURE_EVENTS, 0x100);
	COMMAND(ADMIN, OP_SET_FEATURES, 0, 0, FEATURE_KATO, 600000);
	COMMAND(ADMIN, OP_ASYNC_EVENT, 0, 0, 0);
	COMMAND(ADMIN, OP_ABORT, 0, 0, 5 << 16);
	COMMAND(ADMIN, OP_FABRICS, FABRICS_PROPERTY_GET, 0, 1, PROPERTY_CAP);
	COMMAND(ADMIN, OP_FABRICS, FABRICS_PROPERTY_SET, 0, 0, PROPERTY_CC,
		CC_ENABLE | CC_SHUTDOWN);
}

static void seed(void)
{
	end();
	seed_io();
	seed_admin();
	seed_reservations();
	seed_authentication();

	new_seed("a new controller");
	STEP(OPEN, ADMIN, struct cm_request, 0, 0, QUEUE_SIZE, QUEUE_SIZE - 1);
	COMMAND(ADMIN, OP_FABRICS, FABRICS_CONNECT, 1024, 0, QUEUE_SIZE - 1);
	COMMAND(ADMIN, OP_FABRICS, FABRICS_PROPERTY_SET, 0, 0, PROPERTY_CC, CC_ENABLE);
	COMMAND(ADMIN, OP_SET_FEATURES, 0, 0, FEATURE_QUEUES, 0x10001);
	STEP(OPEN, IO, struct cm_request, 0, 1, QUEUE_SIZE, QUEUE_SIZE - 1);
	put_inline(COMMAND(IO, OP_FABRICS, FABRICS_CONNECT, 0, 1 << 16, QUEUE_SIZE - 1), 0, 1024);
	COMMAND(IO, OP_READ, 1, BLOCK, 0);
}

int main(void)
{
	static const struct target nvme = { seed, run_one, end, KINDS, QUEUES, .inputs = 200 };

	/* Keeps buffers off the heap, whose addresses on arm64 look like the poison of pages. */
	mallopt(M_MMAP_THRESHOLD, 4096);
	return fuzz(&nvme);
}
