/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * In-band authentication by DH-HMAC-CHAP (NVMe Base 2.1, section 8.3.4.5). A host proves on
 * each queue that it knows its key, and may ask the controller to prove that it knows another.
 * The host sends its messages with one command, and fetches the controller's with another:
 *
 *   host                       controller
 *   Negotiate           ->                   the hashes and groups that the host offers
 *                       <-     Challenge     the choice, and a challenge
 *   Reply               ->                   the response, and perhaps a challenge
 *                       <-     Success1      the response to that challenge
 *   Success2            ->                   only if there was one
 *
 * The controller may send Failure1 in place of a message, and the host Failure2. With a
 * Diffie-Hellman (DH) group, the two also agree on a session key and mix it into each challenge.
 *
 *   commands.c  the two commands, and the limits on what a host may cost
 *   dhchap.c    the messages
 */
#ifndef NVT_AUTH_INTERNAL_H
#define NVT_AUTH_INTERNAL_H

#include "nvmet.h"

#define NVT_MAX_DH_VALUE	(8192 / BITS_PER_BYTE)

enum nvt_dhchap_step {
	NVT_DHCHAP_IDLE,
	NVT_DHCHAP_CHALLENGE,
	NVT_DHCHAP_CONFIRMATION,	/* Success1 is due, and Success2 follows it */
	NVT_DHCHAP_SUCCESS,		/* Success1 is due, and ends the exchange */
	NVT_DHCHAP_DONE,
	NVT_DHCHAP_FAILED,
};

/**
 * struct nvt_dhchap - the exchange on one queue
 * @sq: the queue
 * @step: named for the controller's latest message
 * @t_id: the transaction ID, which the host chose
 * @hash: the ID of the chosen hash
 * @hash_len: its length, which is also that of a challenge and of a response
 * @host_key: the host's key, transformed
 * @ctrl_key: the controller's, or NULL if it has none
 * @dh: holds the controller's private DH key, or is NULL if there is no group
 * @session_key: the hash of the secret that DH gave both sides
 * @seqnum: the sequence number that went with @challenge
 * @challenge: the controller's challenge
 * @due: the length of @message, or 0 once the host has fetched it
 * @message: the controller's latest message
 *
 * The keys are held only from Negotiate until Reply.
 */
struct nvt_dhchap {
	struct nvt_sq *sq;
	enum nvt_dhchap_step step;
	__le16 t_id;
	u8 hash, hash_len;
	struct nvme_dhchap_key *host_key, *ctrl_key;
	struct crypto_kpp *dh;
	u8 session_key[NVME_AUTH_MAX_DIGEST_SIZE];
	__le32 seqnum;
	u8 challenge[NVME_AUTH_MAX_DIGEST_SIZE];
	size_t due;
	u8 message[sizeof(struct nvmf_auth_dhchap_challenge_data) + NVME_AUTH_MAX_DIGEST_SIZE +
		   NVT_MAX_DH_VALUE];
};

void nvt_dhchap_handle(struct nvt_dhchap *chap, const void *message, size_t len);
void nvt_dhchap_forget_keys(struct nvt_dhchap *chap);

#endif /* NVT_AUTH_INTERNAL_H */
