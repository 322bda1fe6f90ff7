// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a controller does that stock hosts don't show: its states, events, aborts and
 * timer. Namespace 1 is an ordinary disk, and namespace 2 is /dev/mapper/slow.
 */
#include <unistd.h>

#include "lib/host.h"

#define SET_NAMESPACE_3(value) "echo " #value " >$NVMET/subsystems/$NQN/namespaces/3/enable"
#define NAMESPACE_NOTICE	0x040002
#define EVENTS_NAMESPACE	0x100

static struct controller ctrl;
static struct queue *const admin = &ctrl.admin, *const io = &ctrl.io;

static int keep_alive(void)
{
	return execute(admin, new_command(admin, OP_KEEP_ALIVE, 0, 0));
}

static void enable_notices(void)
{
	tap_require(!execute_feature(admin, OP_SET_FEATURES, FEATURE_EVENTS, EVENTS_NAMESPACE));
}

static void states(void)
{
	admin_connect(&ctrl);
	tap_equal(SC_SEQUENCE, keep_alive(), "a disabled controller takes no admin command");
	set_cc(admin, CC_ENABLE | 1 << 7);
	tap_equal(CSTS_FATAL, get_csts(admin), "a page size that it lacks is fatal");
	set_cc(admin, 0);
	tap_ok(csts_becomes(admin, 0), "until a reset");
	set_cc(admin, CC_ENABLE);
	tap_ok(csts_becomes(admin, CSTS_READY), "it becomes ready");

	io_connect(&ctrl);
	enable_notices();
	set_cc(admin, 0);
	tap_ok(target_disconnects(io) && csts_becomes(admin, 0), "a reset ends the I/O queues");
	set_cc(admin, CC_ENABLE);
	tap_ok(csts_becomes(admin, CSTS_READY) &&
	       execute_feature(admin, OP_GET_FEATURES, FEATURE_EVENTS, 0) == SC_SUCCESS &&
	       !admin->last.result, "and restores the features");

	io_connect(&ctrl);
	set_cc(admin, CC_ENABLE | CC_SHUTDOWN);
	tap_ok(target_disconnects(io) && csts_becomes(admin, CSTS_READY | CSTS_SHUT_DOWN),
	       "a shutdown ends them too, and completes");
	queue_close(admin);
}

static void pages(void)
{
	struct sqe sqe = new_command(admin, OP_IDENTIFY, 1, 4096);
	uint32_t *words = (uint32_t *)admin->data;
	uint16_t head;

	sqe.dw10 = CNS_LIST;
	tap_ok(execute(admin, sqe) == SC_SUCCESS && words[0] == 2 && words[1] == 0,
	       "the list of namespaces starts after the given one");
	tap_ok(execute(admin, log_command(admin, LOG_EFFECTS, 4096)) == SC_SUCCESS &&
	       words[OP_IDENTIFY] == 1 && words[0x80] == 0 && words[256 + OP_READ] == 1 &&
	       words[256 + OP_WRITE] == 3 && words[256 + 4] == 0, "the effects log lists commands");
	sqe = new_command(admin, OP_GET_FEATURES, 0, 16);
	sqe.dw10 = FEATURE_HOST_ID;
	sqe.dw11 = 1;
	tap_ok(execute(admin, sqe) == SC_SUCCESS && !strcmp((char *)admin->data, "the test host"),
	       "the host's ID reads back");
	tap_equal(SC_SUCCESS, execute(io, new_command(io, OP_FLUSH, UINT32_MAX, 0)),
		  "all namespaces flush");
	head = admin->last.sq_head;
	tap_ok(keep_alive() == SC_SUCCESS && admin->last.sq_head == (head + 1) % QUEUE_SIZE,
	       "the queue's head advances");
}

/* execute() insists on its own response, so a Keep Alive that passes shows that no event came. */
static void events(void)
{
	struct sqe request = new_command(admin, OP_ASYNC_EVENT, 0, 0), abort;
	uint32_t *changed = (uint32_t *)admin->data;
	int aborted = 0;
	uint16_t last;

	enable_notices();
	for (int i = 0; i < 4; i++)
		last = submit(admin, request, 0);
	tap_equal(SC_EVENT_LIMIT, execute(admin, request), "a fifth event request is one too many");

	run_shell(SET_NAMESPACE_3(1));
	tap_ok(next_status(admin) == SC_SUCCESS && admin->last.result == NAMESPACE_NOTICE,
	       "a new namespace raises a notice");
	run_shell(SET_NAMESPACE_3(0));
	tap_equal(SC_SUCCESS, keep_alive(), "which is masked until its log is read");
	tap_ok(execute(admin, log_command(admin, LOG_CHANGED, 4096)) == SC_SUCCESS &&
	       changed[0] == 3 && changed[1] == 0, "the log names the namespace once");
	tap_ok(execute(admin, log_command(admin, LOG_CHANGED, 4096)) == SC_SUCCESS &&
	       changed[0] == 0,
	       "and is empty then");
	run_shell(SET_NAMESPACE_3(1));
	tap_ok(next_status(admin) == SC_SUCCESS && admin->last.result == NAMESPACE_NOTICE,
	       "the next change raises another");

	abort = new_command(admin, OP_ABORT, 0, 0);
	abort.dw10 = last << 16;
	submit(admin, abort, 0);
	for (int i = 0; i < 2; i++) {
		int status = next_status(admin);

		aborted += admin->last.cid == last ? status == SC_ABORTED :
						     status == SC_SUCCESS && !admin->last.result;
	}
	tap_equal(2, aborted, "Abort takes back an event request");
	tap_ok(execute(admin, abort) == SC_SUCCESS && admin->last.result == 1,
	       "and says so when it aborts nothing");
}

/*
 * Large reads at full depth want twice the buffers that a queue may have. The backend holds
 * them until all have been sent.
 */
static void full_queue(void)
{
	uint32_t answered = 0;

	run_shell("dmsetup suspend --noudevsync disk");
	for (int i = 0; i < QUEUE_SIZE; i++)
		submit(io, rw_command(io, OP_READ, 0, DATA_SIZE / BLOCK / 2 + 1), 0);
	run_shell("dmsetup resume --noudevsync disk");
	while (answered != UINT32_MAX && next_status(io) == SC_SUCCESS)
		answered |= 1U << io->last.cid % QUEUE_SIZE;
	tap_ok(answered == UINT32_MAX, "a full queue of large reads is answered");
}

/* A memory window gives a program a key that can be invalidated. */
static void remote_invalidation(void)
{
	struct ibv_mw *window = ibv_alloc_mw(io->id->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr bind = { .opcode = IBV_WR_BIND_MW }, *bad;
	struct sqe read = rw_command(io, OP_READ, 0, 1);

	tap_require(window);
	bind.bind_mw.mw = window;
	bind.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	bind.bind_mw.bind_info = (struct ibv_mw_bind_info){
		io->mr, (uintptr_t)io->data, BLOCK, IBV_ACCESS_REMOTE_WRITE
	};
	tap_require(!ibv_post_send(io->id->qp, &bind, &bad));

	set_keyed(&read, (uintptr_t)io->data, BLOCK, bind.bind_mw.rkey);
	tap_ok(execute(io, read) == SC_SUCCESS && !io->invalidated, "a plain key stays valid");
	read.sgl_type = SGL_INVALIDATE;
	tap_ok(execute(io, read) == SC_SUCCESS && io->invalidated == bind.bind_mw.rkey,
	       "the response invalidates a key on request");
	tap_require(!ibv_dealloc_mw(window));
}

static void many_queues(void)
{
	const uint16_t qids[] = { 2, 3, 4, 5, 6, 64, 127, 128 };
	struct queue queues[ARRAY_SIZE(qids)];
	const int nr = ARRAY_SIZE(qids);
	int served = 0;

	for (int i = 0; i < nr; i++) {
		queue_open(&queues[i], qids[i]);
		tap_require(!execute(&queues[i], connect_command(&queues[i], ctrl.cntlid)));
	}
	for (int i = 0; i < nr; i++)
		submit(&queues[i], rw_command(&queues[i], OP_READ, i, 8), 0);
	for (int i = 0; i < nr; i++) {
		served += next_status(&queues[i]) == SC_SUCCESS;
		queue_close(&queues[i]);
	}
	tap_equal(nr, served, "more queues, up to number 128, work side by side");
}

static struct sqe slow_command(uint8_t opcode)
{
	struct sqe sqe = rw_command(io, opcode, 0, 1);

	sqe.nsid = 2;
	return sqe;
}

/* A suspended device holds the write for as long as the test likes. */
static void abandoned_write(void)
{
	struct sqe write = slow_command(OP_WRITE);

	run_shell("dmsetup suspend --noudevsync slow");
	memset(io->data, 0x5a, BLOCK);
	set_inline(&write, 0, BLOCK);
	submit(io, write, BLOCK);
	tap_equal(SC_SUCCESS, execute(io, rw_command(io, OP_READ, 0, 1)),
		  "a write that the backend holds is unanswered, and holds up no other");
	queue_close(admin);
	tap_require(target_disconnects(io));

	admin_connect(&ctrl);
	set_cc(admin, CC_ENABLE);
	tap_equal(0, get_csts(admin), "the host's next controller waits for that write");
	run_shell("dmsetup resume --noudevsync slow");
	tap_ok(csts_becomes(admin, CSTS_READY), "and is ready after it");
	io_connect(&ctrl);
	tap_ok(execute(io, slow_command(OP_READ)) == SC_SUCCESS &&
	       all_bytes_are(io->data, BLOCK, 0x5a),
	       "which has landed by then");
}

static void time_out(void)
{
	int failures = 0;

	tap_ok(execute_feature(admin, OP_SET_FEATURES, FEATURE_KATO, 1500) == SC_SUCCESS &&
	       execute_feature(admin, OP_GET_FEATURES, FEATURE_KATO, 0) == SC_SUCCESS &&
	       admin->last.result == 2000, "the keep-alive time-out is rounded up to seconds");
	for (int i = 0; i < 25 && !failures; i++) {
		failures += execute(io, rw_command(io, OP_READ, 0, 1)) != SC_SUCCESS;
		usleep(100000);
	}
	tap_equal(0, failures, "I/O keeps the controller alive");
	tap_ok(target_disconnects(admin) && target_disconnects(io), "silence ends it");
}

int main(void)
{
	states();
	controller_open(&ctrl);
	pages();
	events();
	full_queue();
	remote_invalidation();
	many_queues();
	abandoned_write();
	time_out();
	return tap_finish();
}
