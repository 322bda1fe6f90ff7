// SPDX-License-Identifier: GPL-2.0-only
/* The corners of reservations, with three hosts. Namespace 1 has them, on test_disk. */
#include "lib/host.h"

#define HOSTS	3
#define KEY(n)	(0x100ULL + (n))

enum { A, B, C };
enum { REGISTER, UNREGISTER, REPLACE };
enum { ACQUIRE, PREEMPT, ABORT };
enum { RELEASE, CLEAR };
enum { IGNORE_KEY = 8 };
enum { WRITE_ONLY = 1, EXCLUSIVE, WRITE_REGISTRANTS, REGISTRANTS, WRITE_ALL, ALL };
enum { NO_NOTICE, UNREGISTERED, RELEASED, CLEARED };

struct report {
	uint32_t generation;
	uint8_t type, count, reserved[58];
	struct {
		uint16_t cntlid;
		uint8_t holds, reserved[5];
		uint64_t key;
		char hostid[16], reserved2[32];
	} hosts[HOSTS];
};

struct notice {
	uint64_t count;
	uint8_t type, more, reserved[2];
	uint32_t nsid;
};

static struct controller hosts[HOSTS];

static struct sqe command(struct queue *io, uint8_t opcode, uint32_t dw10, uint64_t key,
			  uint64_t other)
{
	/* Release needs only 8 bytes, but older releases of Linux's host send 16. */
	struct sqe sqe = new_command(io, opcode, 1, 16);

	memcpy(io->data, (uint64_t[]){ key, other }, 16);
	sqe.dw10 = dw10;
	return sqe;
}

static int run(int host, uint8_t opcode, uint32_t dw10, uint64_t key, uint64_t other)
{
	return execute(&hosts[host].io, command(&hosts[host].io, opcode, dw10, key, other));
}

static int acquire(int host, int action, int type, uint64_t victim)
{
	return run(host, OP_ACQUIRE, action | type << 8, KEY(host), victim);
}

static int release(int host, int action, int type)
{
	return run(host, OP_RELEASE, action | type << 8, KEY(host), 0);
}

static int get_report(uint32_t len, uint32_t extended)
{
	struct sqe sqe = new_command(&hosts[A].io, OP_REPORT, 1, len);

	sqe.dw10 = len / 4 - 1;
	sqe.dw11 = extended;
	return execute(&hosts[A].io, sqe);
}

static struct report report(void)
{
	tap_require(get_report(sizeof(struct report), 1) == SC_SUCCESS);
	return *(struct report *)hosts[A].io.data;
}

/* @wanted is the type, and a letter for each registrant, which is a capital for a holder. */
static bool state_is(const char *wanted)
{
	struct report now = report();
	char text[HOSTS + 2] = { '0' + now.type };

	for (int i = 0; i < now.count && i < HOSTS; i++)
		text[1 + i] = now.hosts[i].hostid[0] + (now.hosts[i].holds ? 0 : 'a' - 'A');
	if (strcmp(text, wanted))
		tap_diag("the state is %s", text);
	return !strcmp(text, wanted);
}

static struct notice next_notice(int host)
{
	struct queue *admin = &hosts[host].admin;

	tap_require(execute(admin, log_command(admin, LOG_RESERVATION, 64)) == SC_SUCCESS);
	return *(struct notice *)admin->data;
}

/* Each host has had just that notice. */
static bool told(int a, int b, int c)
{
	const int wanted[] = { a, b, c };
	bool right = true;

	for (int host = A; host < HOSTS; host++) {
		struct notice notice = next_notice(host);

		right &= notice.type == wanted[host] && !notice.more;
	}
	return right;
}

/* All three have registered, and A holds a reservation of @type, unless that is 0. */
static void start(int type)
{
	tap_require(!run(A, OP_REGISTER, REPLACE | IGNORE_KEY, 0, KEY(A)) && !release(A, CLEAR, 0));
	for (int host = A; host < HOSTS; host++) {
		tap_require(!run(host, OP_REGISTER, REGISTER, 0, KEY(host)));
		while (next_notice(host).type)
			;
	}
	tap_require(!type || !acquire(A, ACQUIRE, type, 0));
}

static void registering(void)
{
	uint32_t before;

	start(0);
	before = report().generation;
	tap_ok(!run(A, OP_REGISTER, REGISTER, 0, KEY(A)) && state_is("0abc"), "the same key again");
	tap_equal(SC_CONFLICT, run(A, OP_REGISTER, REGISTER, 0, 9), "but not another");
	tap_equal(SC_CONFLICT, run(A, OP_REGISTER, REPLACE, 9, 9), "replacing a wrong key");
	tap_equal(SC_CONFLICT, run(A, OP_REGISTER, UNREGISTER, 9, 0), "unregistering one");
	tap_ok(!run(B, OP_REGISTER, UNREGISTER | IGNORE_KEY, 9, 0) && state_is("0ac"),
	       "unless the key is ignored");
	tap_equal(SC_CONFLICT, run(B, OP_REGISTER, REPLACE, KEY(B), 9), "a stranger replaces none");
	tap_equal(SC_CONFLICT, acquire(B, ACQUIRE, EXCLUSIVE, 0), "nor acquires");
	tap_equal(SC_CONFLICT, release(B, CLEAR, 0), "nor clears");
	tap_ok(!acquire(A, ACQUIRE, EXCLUSIVE, 0) && !run(A, OP_REGISTER, REPLACE, KEY(A), 9) &&
	       state_is("2Ac") && report().hosts[0].key == 9, "a new key keeps the reservation");
	tap_equal(3, report().generation - before, "the generation counts the registrations");
}

static void bad_fields(void)
{
	start(0);
	tap_equal(SC_FIELD, run(A, OP_REGISTER, 3, KEY(A), 0), "an unknown action of Register");
	tap_equal(SC_FIELD, run(A, OP_REGISTER, 1 << 30, 0, KEY(A)), "a reserved power-loss state");
	tap_equal(SC_FIELD, acquire(A, 3, EXCLUSIVE, 0), "an unknown action of Acquire");
	tap_equal(SC_FIELD, acquire(A, IGNORE_KEY, EXCLUSIVE, 0), "Acquire can't ignore the key");
	tap_equal(SC_FIELD, acquire(A, ACQUIRE, 0, 0), "type 0");
	tap_equal(SC_FIELD, acquire(A, ACQUIRE, 7, 0), "type 7");
	tap_equal(SC_FIELD, release(A, 2, 0), "an unknown action of Release");
	tap_equal(SC_FIELD, release(A, CLEAR | IGNORE_KEY, 0), "Release can't ignore the key");
	tap_equal(SC_HOST_ID_FORMAT, get_report(4096, 0), "a report with short host IDs");
	tap_ok(get_report(8, 1) == SC_SUCCESS && hosts[A].io.data[5] == HOSTS,
	       "a short report still has the count");
}

static void releasing(void)
{
	start(EXCLUSIVE);
	tap_ok(!acquire(A, ACQUIRE, EXCLUSIVE, 0), "the holder may acquire again");
	tap_equal(SC_CONFLICT, acquire(A, ACQUIRE, WRITE_ONLY, 0), "but no other type");
	tap_equal(SC_CONFLICT, acquire(B, ACQUIRE, EXCLUSIVE, 0), "and nobody else may");
	tap_ok(!release(B, RELEASE, EXCLUSIVE) && state_is("2Abc"), "another's release is idle");
	tap_equal(SC_FIELD, release(A, RELEASE, WRITE_ONLY), "a release of the wrong type");
	tap_ok(!release(A, RELEASE, EXCLUSIVE) && state_is("0abc") && told(0, 0, 0),
	       "an exclusive reservation ends quietly");
	start(REGISTRANTS);
	tap_ok(!run(A, OP_REGISTER, UNREGISTER, KEY(A), 0) && state_is("0bc") &&
	       told(0, RELEASED, RELEASED), "a shared one ends with its holder, and others hear");
	start(ALL);
	tap_ok(!acquire(B, ACQUIRE, ALL, 0) && !run(A, OP_REGISTER, UNREGISTER, KEY(A), 0) &&
	       !run(B, OP_REGISTER, UNREGISTER, KEY(B), 0) && state_is("6C") &&
	       !run(C, OP_REGISTER, UNREGISTER, KEY(C), 0) && state_is("0"),
	       "one that all hold ends with the last");
	start(WRITE_ALL);
	tap_ok(!release(B, RELEASE, WRITE_ALL) && state_is("0abc") && told(RELEASED, 0, RELEASED),
	       "or when any releases it");
	start(EXCLUSIVE);
	tap_ok(!release(B, CLEAR, 0) && state_is("0") && told(CLEARED, 0, CLEARED), "Clear");
}

static void preemptions(void)
{
	start(EXCLUSIVE);
	tap_equal(SC_FIELD, acquire(B, PREEMPT, EXCLUSIVE, 0), "preempting key 0");
	tap_equal(SC_CONFLICT, acquire(B, PREEMPT, EXCLUSIVE, 9), "or a key that nobody has");
	tap_ok(!acquire(B, PREEMPT, WRITE_ONLY, KEY(C)) && state_is("2Ab") &&
	       told(0, 0, UNREGISTERED), "a mere registrant is removed");
	start(EXCLUSIVE);
	tap_ok(!acquire(B, PREEMPT, EXCLUSIVE, KEY(A)) && state_is("2Bc") &&
	       told(UNREGISTERED, 0, 0), "the holder's key takes the reservation");
	tap_ok(!acquire(B, PREEMPT, ALL, KEY(B)) && state_is("6BC") && told(0, 0, RELEASED),
	       "the holder changes the type with its own");
	start(ALL);
	tap_ok(!acquire(B, PREEMPT, EXCLUSIVE, KEY(A)) && state_is("6BC"),
	       "where all hold it, a key removes a holder");
	tap_ok(!acquire(B, PREEMPT, EXCLUSIVE, 0) && state_is("2B") &&
	       told(UNREGISTERED, 0, UNREGISTERED), "and 0 removes all others");
	start(0);
	tap_ok(!run(C, OP_REGISTER, REPLACE, KEY(C), KEY(A)) &&
	       !acquire(B, PREEMPT, EXCLUSIVE, KEY(A)) && state_is("0b"),
	       "with no reservation, all who have the key are removed");
}

static void aborting(void)
{
	struct queue *victim = &hosts[A].io, *first = &hosts[B].io, *second = &hosts[C].io;

	start(EXCLUSIVE);
	run_shell("echo 1 >" DISK_HOLD);
	submit(victim, rw_command(victim, OP_WRITE, 0, 1), 0);
	tap_require(parameter_reaches(DISK_HELD, 1));
	submit(first, command(first, OP_ACQUIRE, ABORT | EXCLUSIVE << 8, KEY(B), KEY(A)), 0);
	tap_require(wait_until(next_notice(A).type == UNREGISTERED, 1000));
	submit(second, command(second, OP_ACQUIRE, ABORT | EXCLUSIVE << 8, KEY(C), KEY(A)), 0);
	tap_equal(SC_CONFLICT, execute(victim, rw_command(victim, OP_WRITE, 8, 1)),
		  "the next write of a preempted host is refused at once");
	/* execute() requires that no other command of the queue has completed. */
	tap_ok(!execute(first, rw_command(first, OP_READ, 8, 1)) &&
	       execute(second, rw_command(second, OP_READ, 8, 1)) == SC_CONFLICT,
	       "Preempt and Abort waits for the one in the backend, even if it comes second");
	run_shell("echo 0 >" DISK_HOLD);
	tap_ok(!next_status(victim) && !next_status(first) && next_status(second) == SC_CONFLICT,
	       "and completes after it");
}

/* The writes of 1 MiB stay behind the first, until they have all of the queue's buffers. */
static void aborting_a_waiting_write(void)
{
	struct queue *victim = &hosts[A].io, *other = &hosts[B].io;
	const int writes = 17;
	int aborted = 0;

	start(0);
	run_shell("echo 1 >" DISK_HOLD);
	for (int i = 0; i < writes; i++)
		submit(victim, rw_command(victim, OP_WRITE, 0, DATA_SIZE / BLOCK), 0);
	tap_require(parameter_reaches(DISK_HELD, 1));
	tap_require(!execute(victim, new_command(victim, OP_FLUSH, 1, 0)));
	submit(other, command(other, OP_ACQUIRE, ABORT | EXCLUSIVE << 8, KEY(B), KEY(A)), 0);
	tap_require(wait_until(next_notice(A).type == UNREGISTERED, 1000));
	run_shell("echo 0 >" DISK_HOLD);
	for (int i = 0; i < writes; i++)
		aborted += next_status(victim) == SC_PREEMPTED;
	tap_ok(!next_status(other) && aborted &&
	       !execute(victim, rw_command(victim, OP_WRITE, 0, 1)),
	       "a write that waits for a buffer is aborted, though no reservation refuses it");
}

static int mask_feature(uint8_t opcode, uint32_t nsid, uint32_t id, uint32_t value)
{
	struct sqe sqe = new_command(&hosts[B].admin, opcode, nsid, 0);

	sqe.dw10 = id;
	sqe.dw11 = value;
	return execute(&hosts[B].admin, sqe);
}

static void make_notices(int count)
{
	while (count--)
		tap_require(!acquire(A, ACQUIRE, ALL, 0) && !release(A, RELEASE, ALL));
}

static void notice_log(void)
{
	struct queue *admin = &hosts[B].admin;
	struct notice first, last;

	start(0);
	submit(admin, new_command(admin, OP_ASYNC_EVENT, 0, 0), 0);
	make_notices(70);
	tap_ok(!next_status(admin) && admin->last.result == 0x800006, "a notice is an event");
	first = next_notice(B);
	tap_ok(first.type == RELEASED && first.nsid == 1 && first.more == 63, "the log holds 64");
	tap_ok(!execute(admin, new_command(admin, OP_ASYNC_EVENT, 0, 0)), "the next is announced");
	do
		last = next_notice(B);
	while (last.more);
	tap_equal(69, last.count - first.count, "the last one's count shows those that were lost");

	tap_require(!mask_feature(OP_SET_FEATURES, UINT32_MAX, FEATURE_NOTICE_MASK, 1 << RELEASED));
	make_notices(1);
	tap_ok(!mask_feature(OP_GET_FEATURES, 1, FEATURE_NOTICE_MASK, 0) &&
	       admin->last.result == 1 << RELEASED && !next_notice(B).type,
	       "notices can be masked");
	tap_equal(SC_FIELD, mask_feature(OP_SET_FEATURES, 1, FEATURE_NOTICE_MASK, 1), "a bad mask");
	tap_equal(SC_NOT_CHANGEABLE, mask_feature(OP_SET_FEATURES, 1, FEATURE_PERSISTENCE, 1),
		  "persistence can't be turned on");
}

static int as_stranger(uint8_t opcode, uint32_t dw10, uint64_t key)
{
	struct controller ctrl;
	int status;

	controller_open(&ctrl);
	status = execute(&ctrl.io, command(&ctrl.io, opcode, dw10, key, key));
	controller_close(&ctrl);
	return status;
}

static void identities(void)
{
	start(EXCLUSIVE);
	host_id[0] = 'A';
	tap_ok(!as_stranger(OP_ACQUIRE, EXCLUSIVE << 8, KEY(A)), "a host is one on any controller");
	host_nqn[0] = 'x';
	tap_equal(SC_CONFLICT, as_stranger(OP_ACQUIRE, EXCLUSIVE << 8, KEY(A)),
		  "its ID is no use under another name");
	host_id[0] = 0;
	tap_equal(SC_NO_HOST_ID, as_stranger(OP_REGISTER, REGISTER, 9), "a host needs an ID");
}

int main(void)
{
	for (int host = A; host < HOSTS; host++) {
		memset(host_id, 0, sizeof(host_id));
		host_id[0] = 'A' + host;
		controller_open(&hosts[host]);
	}
	registering();
	bad_fields();
	releasing();
	preemptions();
	aborting();
	aborting_a_waiting_write();
	notice_log();
	identities();
	return tap_finish();
}
