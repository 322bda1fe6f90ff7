// SPDX-License-Identifier: GPL-2.0-only
/* The test host's side of DH-HMAC-CHAP, with SHA-256, no group, and a key of 32 zeroes. */
#include <linux/if_alg.h>
#include <sys/socket.h>

#include "host.h"

struct sqe auth_command(struct queue *queue, uint8_t type, uint32_t len)
{
	struct sqe sqe = new_command(queue, OP_FABRICS, type, len);

	sqe.dw10 = PROTOCOL_DHCHAP;
	sqe.dw11 = len;
	return sqe;
}

struct negotiate default_negotiate(void)
{
	return (struct negotiate){
		{ AUTH_COMMON, MESSAGE_NEGOTIATE, .t_id = 7 }, .protocols = 1, .protocol = 1,
		.nr_hashes = 3, .nr_groups = 6, { 1, 2, 3 }, { 0, 1, 2, 3, 4, 5 },
	};
}

/* The kernel computes it. */
static void hmac(const void *data, size_t len, uint8_t digest[HASH_LEN])
{
	struct sockaddr_alg name = { AF_ALG, "hash", .salg_name = "hmac(sha256)" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0), hash;
	const uint8_t key[32] = {};

	tap_require(!bind(algorithm, (struct sockaddr *)&name, sizeof(name)));
	tap_require(!setsockopt(algorithm, SOL_ALG, ALG_SET_KEY, key, sizeof(key)));
	hash = accept(algorithm, NULL, NULL);
	tap_require(write(hash, data, len) == (ssize_t)len);
	tap_require(read(hash, digest, HASH_LEN) == HASH_LEN);
	close(hash);
	close(algorithm);
}

/* The right answer to @challenge, which sets no challenge of its own. */
struct chap reply_to(const struct chap *challenge)
{
	struct chap answer = { { AUTH_DHCHAP, MESSAGE_REPLY, .t_id = challenge->header.t_id },
			       .hash_len = HASH_LEN };
	char text[1024], *end = text;

	end = mempcpy(end, challenge->value, HASH_LEN);
	end = mempcpy(end, &challenge->seqnum, sizeof(challenge->seqnum));
	end = mempcpy(end, &challenge->header.t_id, sizeof(challenge->header.t_id));
	end += sprintf(end, "%cHostHost%s%c%s", 0, host_nqn, 0, getenv("NQN"));
	hmac(text, end - text, answer.value);
	return answer;
}
