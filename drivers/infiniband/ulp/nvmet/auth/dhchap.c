// SPDX-License-Identifier: GPL-2.0-only
/*
 * The controller's side of DH-HMAC-CHAP: checks each message of the host's, and writes the
 * answer. auth/internal.h shows the exchange. The cryptography is the kernel's.
 */
#include <crypto/algapi.h>
#include <linux/nvme-auth.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "auth/internal.h"

/* A key is typed as this, a digit for the hash that transforms it, a colon, and base64. */
#define NVT_KEY_PREFIX		"DHHC-1:0"

/* Every message begins so. */
struct message_header {
	u8 type;
	u8 id;
	__le16 reserved;
	__le16 t_id;
};

static struct nvme_dhchap_key *parse_key(const char *text)
{
	size_t at = str_has_prefix(text, NVT_KEY_PREFIX);

	if (!at || text[at] < '0' || text[at] > '0' + NVME_AUTH_HASH_SHA512 || text[at + 1] != ':')
		return ERR_PTR(-EINVAL);
	return nvme_auth_extract_key(text + at + 2, text[at] - '0');
}

/* Returns 0 if @text is a key as "nvme gen-dhchap-key" prints it, or an errno. */
int nvt_auth_check_key(const char *text)
{
	struct nvme_dhchap_key *key = parse_key(text);

	if (IS_ERR(key))
		return key == ERR_PTR(-ENOMEM) ? -ENOMEM : -EINVAL;
	nvme_auth_free_key(key);
	return 0;
}

/* Sets *@key, if there is a @secret, to the key that it gives the owner of @nqn. */
static int load_key(struct nvme_dhchap_key **key, const struct nvt_secret *secret, char *nqn)
{
	struct nvme_dhchap_key *raw, *transformed;

	if (!secret->text)
		return 0;
	raw = parse_key(secret->text);
	if (IS_ERR(raw))
		return PTR_ERR(raw);
	transformed = nvme_auth_transform_key(raw, nqn);
	nvme_auth_free_key(raw);
	if (IS_ERR(transformed))
		return PTR_ERR(transformed);
	*key = transformed;
	return 0;
}

/* Wipes and frees every secret of the exchange. */
void nvt_dhchap_forget_keys(struct nvt_dhchap *chap)
{
	nvme_auth_free_key(chap->host_key);
	nvme_auth_free_key(chap->ctrl_key);
	crypto_free_kpp(chap->dh);
	memzero_explicit(chap->session_key, sizeof(chap->session_key));
	chap->host_key = NULL;
	chap->ctrl_key = NULL;
	chap->dh = NULL;
}

/* Returns the controller's next message, which is zero after its header. */
static void *new_message(struct nvt_dhchap *chap, u8 type, u8 id, size_t len)
{
	struct message_header header = { .type = type, .id = id, .t_id = chap->t_id };

	memcpy_and_pad(chap->message, sizeof(chap->message), &header, sizeof(header), 0);
	chap->due = len;
	return chap->message;
}

static void give_up(struct nvt_dhchap *chap, const char *why)
{
	const struct nvt_sq *sq = chap->sq;

	pr_warn_ratelimited("queue %u of %pISc: authentication of \"%*pE\" to %s failed: %s\n",
			    sq->qid, &sq->peer_addr, (int)strlen(sq->ctrl->hostnqn),
			    sq->ctrl->hostnqn, sq->ctrl->subnqn, why);
	nvt_dhchap_forget_keys(chap);
	chap->step = NVT_DHCHAP_FAILED;
	chap->due = 0;
}

/* Ends the exchange with Failure1. The host gets @explanation, and the log gets @why. */
static bool fail(struct nvt_dhchap *chap, u8 explanation, const char *why)
{
	struct nvmf_auth_dhchap_failure_data *failure;

	give_up(chap, why);
	failure = new_message(chap, NVME_AUTH_COMMON_MESSAGES, NVME_AUTH_DHCHAP_MESSAGE_FAILURE1,
			      sizeof(*failure));
	failure->rescode = NVME_AUTH_DHCHAP_FAILURE_REASON_FAILED;
	failure->rescode_exp = explanation;
	return false;
}

static bool fail_payload(struct nvt_dhchap *chap, const char *why)
{
	return fail(chap, NVME_AUTH_DHCHAP_FAILURE_INCORRECT_PAYLOAD, why);
}

/* Takes the host's keys as they are now, and the weakest hash and group that it may use. */
static bool load_host(struct nvt_dhchap *chap, u8 *min_hash, u8 *min_group)
{
	struct nvt_ctrl *ctrl = chap->sq->ctrl;
	const struct nvt_host *host;

	guard(mutex)(&nvt_lock);
	host = nvt_subsys_find_host(ctrl->subsys, ctrl->hostnqn);
	if (!host || !host->key.text)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED, "it has no dhchap_key here");
	if (load_key(&chap->host_key, &host->key, ctrl->hostnqn) ||
	    load_key(&chap->ctrl_key, &host->ctrl_key, ctrl->subnqn))
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED, "its keys can't be loaded");
	*min_hash = READ_ONCE(host->hash);
	*min_group = READ_ONCE(host->dhgroup);
	return true;
}

/* The first ID from @min to @max that is in @offer, or -1. A higher ID is a stronger one. */
static int choose(const u8 *offer, u8 count, u8 min, u8 max)
{
	for (int id = min; id <= max; id++) {
		if (memchr(offer, id, count))
			return id;
	}
	return -1;
}

/* Makes a key pair for this exchange alone. Returns the length of @public, or an errno. */
static int make_dh_key(struct nvt_dhchap *chap, u8 group, u8 *public)
{
	struct crypto_kpp *dh;
	unsigned int len;
	int err;

	if (group == NVME_AUTH_DHGROUP_NULL)
		return 0;
	dh = crypto_alloc_kpp(nvme_auth_dhgroup_kpp(group), 0, 0);
	if (IS_ERR(dh))
		return PTR_ERR(dh);
	chap->dh = dh;
	err = nvme_auth_gen_privkey(dh, group);
	if (err)
		return err;
	len = crypto_kpp_maxsize(dh);
	if (WARN_ON_ONCE(len > NVT_MAX_DH_VALUE))
		return -EOVERFLOW;
	return nvme_auth_gen_pubkey(dh, public, len) ?: len;
}

static bool send_challenge(struct nvt_dhchap *chap, u8 hash, u8 group)
{
	struct nvmf_auth_dhchap_challenge_data *challenge;
	int dh_len;

	chap->hash = hash;
	chap->hash_len = nvme_auth_hmac_hash_len(hash);
	chap->seqnum = cpu_to_le32(nvme_auth_get_seqnum());
	if (get_random_bytes_wait(chap->challenge, chap->hash_len))
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED, "there are no random numbers");

	challenge = new_message(chap, NVME_AUTH_DHCHAP_MESSAGES, NVME_AUTH_DHCHAP_MESSAGE_CHALLENGE,
				struct_size(challenge, cval, chap->hash_len));
	dh_len = make_dh_key(chap, group, challenge->cval + chap->hash_len);
	if (dh_len < 0)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_DHGROUP_UNUSABLE,
			    "this kernel can't make a key in the DH group");
	challenge->hl = chap->hash_len;
	challenge->hashid = hash;
	challenge->dhgid = group;
	challenge->dhvlen = cpu_to_le16(dh_len);
	challenge->seqnum = chap->seqnum;
	memcpy(challenge->cval, chap->challenge, chap->hash_len);
	chap->due += dh_len;
	chap->step = NVT_DHCHAP_CHALLENGE;
	return true;
}

static bool handle_negotiate(struct nvt_dhchap *chap,
			     const struct nvmf_auth_dhchap_negotiate_data *negotiate, size_t len)
{
	const struct nvmf_auth_dhchap_protocol_descriptor *offer = NULL;
	u8 min_hash, min_group;
	int hash, group;

	if (len < sizeof(*negotiate) || !negotiate->napd ||
	    len < struct_size(negotiate, auth_protocol, negotiate->napd))
		return fail_payload(chap, "Negotiate is too short");
	if (negotiate->sc_c)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_CONCAT_MISMATCH,
			    "it asks for a secure channel, and RDMA has none");
	for (int i = 0; i < negotiate->napd && !offer; i++) {
		if (negotiate->auth_protocol[i].dhchap.authid == NVME_AUTH_DHCHAP_AUTH_ID)
			offer = &negotiate->auth_protocol[i].dhchap;
	}
	if (!offer)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_NOT_USABLE,
			    "it does not offer DH-HMAC-CHAP");
	if (offer->halen > NVME_AUTH_DHCHAP_MAX_HASH_IDS ||
	    offer->dhlen > NVME_AUTH_DHCHAP_MAX_DH_IDS)
		return fail_payload(chap, "a list in Negotiate is too long");
	if (!load_host(chap, &min_hash, &min_group))
		return false;

	hash = choose(offer->idlist, offer->halen, min_hash, NVME_AUTH_HASH_SHA512);
	if (hash < 0)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_HASH_UNUSABLE,
			    "it offers no hash as strong as its dhchap_hash");
	group = choose(offer->idlist + NVME_AUTH_DHCHAP_MAX_HASH_IDS, offer->dhlen, min_group,
		       NVME_AUTH_DHGROUP_8192);
	if (group < 0)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_DHGROUP_UNUSABLE,
			    "it offers no group as strong as its dhchap_dhgroup");
	return send_challenge(chap, hash, group);
}

/* One side's proof that it knows its key: the HMAC of a challenge and of all these. */
struct proof {
	const struct nvme_dhchap_key *key;
	const u8 *challenge;
	__le32 seqnum;
	const char *role, *own_nqn, *peer_nqn;
};

static int compute_response(const struct nvt_dhchap *chap, const struct proof *proof, u8 *response)
{
	const u8 *challenge = proof->challenge, no_secure_channel = 0;
	u8 augmented[NVME_AUTH_MAX_DIGEST_SIZE];
	struct nvme_auth_hmac_ctx hmac;
	int err = 0;

	if (chap->dh) {
		err = nvme_auth_augmented_challenge(chap->hash, chap->session_key, chap->hash_len,
						    challenge, augmented, chap->hash_len);
		challenge = augmented;
	}
	if (!err)
		err = nvme_auth_hmac_init(&hmac, chap->hash, proof->key->key, proof->key->len);
	if (!err) {
		nvme_auth_hmac_update(&hmac, challenge, chap->hash_len);
		nvme_auth_hmac_update(&hmac, (const u8 *)&proof->seqnum, sizeof(proof->seqnum));
		nvme_auth_hmac_update(&hmac, (const u8 *)&chap->t_id, sizeof(chap->t_id));
		nvme_auth_hmac_update(&hmac, &no_secure_channel, sizeof(no_secure_channel));
		nvme_auth_hmac_update(&hmac, proof->role, strlen(proof->role));
		/* A NUL parts the two names. */
		nvme_auth_hmac_update(&hmac, proof->own_nqn, strlen(proof->own_nqn) + 1);
		nvme_auth_hmac_update(&hmac, proof->peer_nqn, strlen(proof->peer_nqn));
		nvme_auth_hmac_final(&hmac, response);
	}
	memzero_explicit(augmented, sizeof(augmented));
	memzero_explicit(&hmac, sizeof(hmac));
	return err;
}

static bool host_has_proved(const struct nvt_dhchap *chap, const u8 *response)
{
	const struct nvt_ctrl *ctrl = chap->sq->ctrl;
	const struct proof proof = {
		chap->host_key, chap->challenge, chap->seqnum,
		"HostHost", ctrl->hostnqn, ctrl->subnqn,
	};
	u8 expected[NVME_AUTH_MAX_DIGEST_SIZE];
	bool right = !compute_response(chap, &proof, expected) &&
		     !crypto_memneq(expected, response, chap->hash_len);

	memzero_explicit(expected, sizeof(expected));
	return right;
}

/* Answers a Reply that was right. @challenge is the host's, or NULL if it has set none. */
static bool send_success(struct nvt_dhchap *chap, const u8 *challenge, __le32 seqnum)
{
	const struct nvt_ctrl *ctrl = chap->sq->ctrl;
	const struct proof proof = {
		chap->ctrl_key, challenge, seqnum, "Controller", ctrl->subnqn, ctrl->hostnqn,
	};
	struct nvmf_auth_dhchap_success1_data *success;

	if (challenge && !chap->ctrl_key)
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED,
			    "it challenges the controller, but has no dhchap_ctrl_key here");
	success = new_message(chap, NVME_AUTH_DHCHAP_MESSAGES, NVME_AUTH_DHCHAP_MESSAGE_SUCCESS1,
			      struct_size(success, rval, challenge ? chap->hash_len : 0));
	success->hl = chap->hash_len;
	success->rvalid = challenge ? NVME_AUTH_DHCHAP_RESPONSE_VALID : 0;
	if (challenge && compute_response(chap, &proof, success->rval))
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED, "no response can be computed");
	nvt_dhchap_forget_keys(chap);
	chap->step = challenge ? NVT_DHCHAP_CONFIRMATION : NVT_DHCHAP_SUCCESS;
	return true;
}

/*
 * Whether a big-endian DH value is above 1 and below p - 1, since any other gives a secret that
 * anyone can know. Each group's prime p begins with 64 ones. This refuses all values that do,
 * which an honest host picks once in 2^64 times.
 */
static bool dh_value_is_valid(const u8 *value, size_t len)
{
	return memchr_inv(value, 0xff, sizeof(u64)) &&
	       (memchr_inv(value, 0, len - 1) || value[len - 1] > 1);
}

static bool handle_reply(struct nvt_dhchap *chap, const struct nvmf_auth_dhchap_reply_data *reply,
			 size_t len)
{
	size_t dh_len = chap->dh ? crypto_kpp_maxsize(chap->dh) : 0;
	const u8 *challenge = reply->rval + chap->hash_len;
	const u8 *dh_value = challenge + chap->hash_len;

	if (len < struct_size(reply, rval, 2 * chap->hash_len + dh_len) ||
	    reply->hl != chap->hash_len || le16_to_cpu(reply->dhvlen) != dh_len ||
	    reply->cvalid > 1)
		return fail_payload(chap, "Reply does not fit the Challenge");
	if (dh_len && !dh_value_is_valid(dh_value, dh_len))
		return fail_payload(chap, "its DH value is out of range");
	if (dh_len && nvme_auth_gen_session_key(chap->dh, dh_value, dh_len, chap->session_key,
						chap->hash_len, chap->hash))
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED, "no session key can be made");
	if (!host_has_proved(chap, reply->rval))
		return fail(chap, NVME_AUTH_DHCHAP_FAILURE_FAILED, "its key is wrong");

	/* A challenge without a sequence number asks for no response. */
	if (!reply->cvalid || !reply->seqnum)
		return send_success(chap, NULL, 0);
	if (!crypto_memneq(challenge, chap->challenge, chap->hash_len))
		return fail_payload(chap, "it has sent the controller's challenge back");
	return send_success(chap, challenge, reply->seqnum);
}

static bool is_message(const struct message_header *header, u8 type, u8 id)
{
	return header->type == type && header->id == id;
}

/* Whether the host may send the message of DH-HMAC-CHAP @id now, and has done so. */
static bool is_next(const struct nvt_dhchap *chap, const struct message_header *header, u8 id)
{
	if (chap->due || !is_message(header, NVME_AUTH_DHCHAP_MESSAGES, id))
		return false;
	if (id == NVME_AUTH_DHCHAP_MESSAGE_REPLY)
		return chap->step == NVT_DHCHAP_CHALLENGE;
	/* Some hosts send Success2 though they have set no challenge. */
	return chap->step == NVT_DHCHAP_CONFIRMATION || chap->step == NVT_DHCHAP_DONE;
}

/**
 * nvt_dhchap_handle() - take the exchange one step on
 * @chap: the exchange, which has not failed
 * @message: what the host has sent
 * @len: its length
 *
 * Afterwards chap->step has the outcome, and chap->due tells if there is an answer.
 *
 * Context: takes nvt_lock, and may compute for long.
 */
void nvt_dhchap_handle(struct nvt_dhchap *chap, const void *message, size_t len)
{
	bool idle = chap->step == NVT_DHCHAP_IDLE || chap->step == NVT_DHCHAP_DONE;
	const struct message_header *header = message;

	if (len < sizeof(*header)) {
		fail_payload(chap, "a message is too short");
	} else if (is_message(header, NVME_AUTH_COMMON_MESSAGES,
			      NVME_AUTH_DHCHAP_MESSAGE_FAILURE2)) {
		give_up(chap, chap->step == NVT_DHCHAP_CONFIRMATION ?
			      "it refuses our dhchap_ctrl_key" : "it has given up");
	} else if (idle && is_message(header, NVME_AUTH_COMMON_MESSAGES,
				      NVME_AUTH_DHCHAP_MESSAGE_NEGOTIATE)) {
		chap->t_id = header->t_id;
		handle_negotiate(chap, message, len);
	} else if (!is_next(chap, header, NVME_AUTH_DHCHAP_MESSAGE_REPLY) &&
		   !is_next(chap, header, NVME_AUTH_DHCHAP_MESSAGE_SUCCESS2)) {
		fail(chap, NVME_AUTH_DHCHAP_FAILURE_INCORRECT_MESSAGE, "a message is out of turn");
	} else if (header->t_id != chap->t_id) {
		fail_payload(chap, "a message is of another transaction");
	} else if (header->id == NVME_AUTH_DHCHAP_MESSAGE_REPLY) {
		handle_reply(chap, message, len);
	} else {
		chap->step = NVT_DHCHAP_DONE;
	}
}
