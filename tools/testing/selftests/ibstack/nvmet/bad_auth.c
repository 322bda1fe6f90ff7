// SPDX-License-Identifier: GPL-2.0-only
/* Hosts that skip, botch, stall or repeat their authentication. The host has both keys. */
#include <stddef.h>

#include "lib/host.h"

#define SET_HOST(line)	run_shell("cd $NVMET/hosts/*test.ibstack:host && " line)
#define TIMEOUT		"/sys/module/ib_nvmet/parameters/connect_timeout"
#define DO_NOT_RETRY	0x8000
#define DH_LEN		256	/* in ffdhe2048 */

enum { FAILED = 1, NO_PROTOCOL, NO_CHANNEL, NO_HASH, NO_GROUP, BAD_PAYLOAD, OUT_OF_TURN };

static struct controller ctrl;
static struct queue *const admin = &ctrl.admin, *const io = &ctrl.io;

static int send_message(struct queue *queue, const void *message, size_t len)
{
	memcpy(queue->data, message, len);
	return execute(queue, auth_command(queue, FABRICS_AUTH_SEND, len));
}

static int receive(struct queue *queue, uint32_t len)
{
	return execute(queue, auth_command(queue, FABRICS_AUTH_RECEIVE, len));
}

/* Returns the controller's answer. */
static struct chap say(struct queue *queue, const void *message, size_t len)
{
	tap_require(send_message(queue, message, len) == SC_SUCCESS);
	tap_require(receive(queue, 4096) == SC_SUCCESS);
	return *(struct chap *)queue->data;
}

static struct chap get_challenge(struct queue *queue)
{
	struct negotiate negotiate = default_negotiate();
	struct chap challenge = say(queue, &negotiate, sizeof(negotiate));

	tap_require(challenge.header.id == MESSAGE_CHALLENGE);
	return challenge;
}

static struct chap get_reply(struct queue *queue)
{
	struct chap challenge = get_challenge(queue);

	return reply_to(&challenge);
}

static bool authenticates(struct queue *queue)
{
	struct chap reply = get_reply(queue);

	return say(queue, &reply, sizeof(reply)).header.id == MESSAGE_SUCCESS1;
}

static int keep_alive(void)
{
	return execute(admin, new_command(admin, OP_KEEP_ALIVE, 0, 0));
}

static int get_property(void)
{
	struct sqe sqe = new_command(admin, OP_FABRICS, FABRICS_PROPERTY_GET, 0);

	sqe.dw11 = PROPERTY_CSTS;
	return execute(admin, sqe);
}

/* Failure1 must answer the message, and the queue must stay shut. Starts a new one. */
static void fails(const void *message, size_t len, int explanation, const char *what)
{
	const uint8_t *answer = admin->data;

	say(admin, message, len);
	if (!tap_ok(answer[1] == MESSAGE_FAILURE1 && answer[6] == 1 && answer[7] == explanation &&
		    get_property() != SC_SUCCESS, "%s", what))
		tap_diag("message %#x, explanation %u", answer[1], answer[7]);
	queue_close(admin);
	admin_connect(&ctrl);
}

static void every_queue(void)
{
	struct queue rival;
	struct sqe sqe;
	int open = 0;

	admin_connect(&ctrl);
	tap_ok(admin->last.result & CONNECT_AUTHENTICATE, "Connect asks for authentication");
	for (int code = 0; code <= UINT8_MAX; code++) {
		if (code != OP_FABRICS)
			open += execute(admin, new_command(admin, code, 0, 0)) != SC_AUTHENTICATE;
		if (code != FABRICS_CONNECT && code != FABRICS_AUTH_SEND &&
		    code != FABRICS_AUTH_RECEIVE)
			open += execute(admin, new_command(admin, OP_FABRICS, code, 0)) !=
				SC_AUTHENTICATE;
	}
	tap_equal(0, open, "until then every other command is refused");
	queue_open(io, 1);
	tap_equal(SC_SEQUENCE, execute(io, connect_command(io, ctrl.cntlid)), "so is an I/O queue");
	queue_close(io);

	tap_ok(authenticates(admin), "the right response succeeds");
	set_cc(admin, CC_ENABLE);
	tap_require(csts_becomes(admin, CSTS_READY));
	io_connect(&ctrl);
	tap_ok(io->last.result & CONNECT_AUTHENTICATE, "an I/O queue is asked too");
	tap_equal(SC_AUTHENTICATE, execute(io, rw_command(io, OP_READ, 0, 1)), "and can't read");
	queue_open(&rival, 1);
	tap_ok(execute(&rival, connect_command(&rival, ctrl.cntlid)) == SC_SEQUENCE &&
	       !(rival.last.status & DO_NOT_RETRY) &&
	       !execute_feature(admin, OP_SET_FEATURES, FEATURE_QUEUES, 0),
	       "nor make the true host give up");
	queue_close(&rival);
	say(io, &(struct header){ .type = 9 }, sizeof(struct header));
	tap_ok(target_disconnects(io) && keep_alive() == SC_SUCCESS,
	       "its failure ends it, and spares the controller");

	queue_open(io, 1);
	sqe = connect_command(io, ctrl.cntlid);
	tap_require(wait_until(execute(io, sqe) == SC_SUCCESS, 10000));
	tap_ok(authenticates(io) && execute(io, rw_command(io, OP_READ, 0, 1)) == SC_SUCCESS,
	       "it reads once it has authenticated");
}

static void later_exchanges(void)
{
	struct chap reply = get_reply(admin);
	long start;

	tap_equal(SC_SUCCESS, keep_alive(), "a queue works while it authenticates again");
	start = now_ms();
	tap_require(say(admin, &reply, sizeof(reply)).header.id == MESSAGE_SUCCESS1);
	get_challenge(admin);
	tap_ok(now_ms() - start >= 950, "the next exchange waits for a second");
	tap_ok(say(admin, &reply, sizeof(reply)).header.id == MESSAGE_FAILURE1,
	       "an old response is no use");
	tap_ok(target_disconnects(admin) && target_disconnects(io), "and ends the controller");
}

static void bad_commands(void)
{
	struct negotiate negotiate = default_negotiate();
	struct sqe sqe = auth_command(admin, FABRICS_AUTH_SEND, 8);

	sqe.dw10 ^= 1 << 24;
	tap_equal(SC_FIELD, execute(admin, sqe), "another security protocol");
	sqe.dw10 = PROTOCOL_DHCHAP ^ 1 << 8;
	tap_equal(SC_FIELD, execute(admin, sqe), "a wrong protocol-specific field");
	tap_equal(SC_FIELD, send_message(admin, "", 0), "an empty message");
	tap_equal(SC_FIELD, execute(admin, auth_command(admin, FABRICS_AUTH_SEND, 8192)),
		  "one of 8 KiB");
	tap_equal(SC_SEQUENCE, receive(admin, 4096), "a Receive with nothing due");
	tap_require(send_message(admin, &negotiate, sizeof(negotiate)) == SC_SUCCESS);
	tap_ok(receive(admin, 47) == SC_FIELD && receive(admin, 48) == SC_SUCCESS,
	       "a Challenge that doesn't fit stays due");
	fails(&negotiate, sizeof(negotiate), OUT_OF_TURN, "a second Negotiate");
}

static void bad_negotiations(void)
{
	static const struct {
		size_t offset;
		uint8_t value, explanation;
		const char *what;
	} cases[] = {
#define AT(field) offsetof(struct negotiate, field)
		{ AT(header.type), 2, OUT_OF_TURN, "a message of an unknown type" },
		{ AT(secure_channel), 1, NO_CHANNEL, "a secure channel" },
		{ AT(protocols), 0, BAD_PAYLOAD, "no protocol" },
		{ AT(protocols), 2, BAD_PAYLOAD, "more protocols than the message holds" },
		{ AT(protocol), 2, NO_PROTOCOL, "another protocol" },
		{ AT(nr_hashes), 0, NO_HASH, "no hash" },
		{ AT(nr_hashes), 31, BAD_PAYLOAD, "too many hashes" },
		{ AT(nr_groups), 0, NO_GROUP, "no group" },
		{ AT(nr_groups), 255, BAD_PAYLOAD, "too many groups" },
	};
	struct negotiate negotiate;
	struct chap challenge;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		negotiate = default_negotiate();
		((uint8_t *)&negotiate)[cases[i].offset] = cases[i].value;
		fails(&negotiate, sizeof(negotiate), cases[i].explanation, cases[i].what);
	}
	negotiate = default_negotiate();
	fails(&negotiate, 3, BAD_PAYLOAD, "half a header");
	fails(&negotiate, sizeof(negotiate) - 1, BAD_PAYLOAD, "a short Negotiate");

	SET_HOST("echo 'hmac(sha384)' >dhchap_hash && echo ffdhe2048 >dhchap_dhgroup");
	negotiate.nr_hashes = 1;
	fails(&negotiate, sizeof(negotiate), NO_HASH, "only a weaker hash than the host's");
	negotiate.hashes[0] = 3;
	negotiate.nr_groups = 1;
	fails(&negotiate, sizeof(negotiate), NO_GROUP, "only a weaker group");
	negotiate.groups[0] = 2;
	challenge = say(admin, &negotiate, sizeof(negotiate));
	tap_ok(challenge.hash == 3 && challenge.group == 2 && challenge.dh_len == 384,
	       "stronger ones will do");
	queue_close(admin);
	admin_connect(&ctrl);
	SET_HOST("echo 'hmac(sha256)' >dhchap_hash");
}

static void bad_dh_values(void)
{
	static const struct { uint8_t fill, last; const char *what; } cases[] = {
		{ 0, 0, "a DH value of 0" }, { 0, 1, "of 1" }, { 0xff, 0xfe, "above the prime" },
	};
	struct { struct chap chap; uint8_t value[DH_LEN]; } reply;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		reply.chap = get_reply(admin);
		reply.chap.dh_len = DH_LEN;
		memset(reply.value, cases[i].fill, DH_LEN);
		reply.value[DH_LEN - 1] = cases[i].last;
		fails(&reply, sizeof(reply), BAD_PAYLOAD, cases[i].what);
	}
	reply.chap = get_reply(admin);
	fails(&reply, sizeof(reply), BAD_PAYLOAD, "none, where a group was chosen");
	SET_HOST("echo null >dhchap_dhgroup");
}

static void bad_replies(void)
{
	struct chap reply = get_reply(admin), challenge;

	reply.value[HASH_LEN - 1] ^= 1;
	fails(&reply, sizeof(reply), FAILED, "a response that is one bit off");
	fails(&reply, sizeof(reply), OUT_OF_TURN, "a Reply without a Challenge");
	reply = get_reply(admin);
	fails(&reply, sizeof(reply) - 1, BAD_PAYLOAD, "a short Reply");
	reply = get_reply(admin);
	reply.hash_len = 0;
	fails(&reply, sizeof(reply), BAD_PAYLOAD, "a response of no length");
	reply = get_reply(admin);
	reply.header.t_id++;
	fails(&reply, sizeof(reply), BAD_PAYLOAD, "another transaction");
	reply = get_reply(admin);
	reply.header.id = MESSAGE_SUCCESS2;
	fails(&reply, sizeof(reply), OUT_OF_TURN, "Success2 in place of a Reply");

	challenge = get_challenge(admin);
	reply = reply_to(&challenge);
	reply.challenges = 1;
	reply.seqnum = 1;
	memcpy(reply.challenge, challenge.value, HASH_LEN);
	fails(&reply, sizeof(reply), BAD_PAYLOAD, "the controller's own challenge");

	reply = get_reply(admin);
	reply.challenges = 1;
	reply.seqnum = 1;
	tap_require(say(admin, &reply, sizeof(reply)).header.id == MESSAGE_SUCCESS1);
	tap_equal(SC_AUTHENTICATE, get_property(), "a mutual exchange needs its Success2");
	reply.header.type = AUTH_COMMON;
	reply.header.id = MESSAGE_FAILURE2;
	tap_ok(send_message(admin, &reply, 8) == SC_SUCCESS && target_disconnects(admin),
	       "and Failure2 ends the queue");
}

static void stalled_hosts(void)
{
	run_shell("echo 3 >" TIMEOUT);
	admin_connect(&ctrl);
	tap_ok(target_disconnects(admin), "a host that never begins is dropped");
	run_shell("echo 30 >" TIMEOUT);
	admin_connect(&ctrl);
	tap_require(authenticates(admin));
	run_shell("echo 3 >" TIMEOUT);
	get_challenge(admin);
	tap_ok(target_disconnects(admin), "so is one that stalls when it authenticates again");
	run_shell("echo 30 >" TIMEOUT);
}

int main(void)
{
	every_queue();
	later_exchanges();
	admin_connect(&ctrl);
	bad_commands();
	bad_negotiations();
	bad_dh_values();
	bad_replies();
	stalled_hosts();
	return tap_finish();
}
