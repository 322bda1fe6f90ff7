/* SPDX-License-Identifier: GPL-2.0-only */
/* The newest kernel's <linux/nvme-auth.h>, for older kernels. Only ib_nvmet/auth gets it. */
#ifndef IBSTACK_COMPAT_NVMET_AUTH_H
#define IBSTACK_COMPAT_NVMET_AUTH_H

#include <crypto/hash.h>
#include <linux/nvme.h>
#include <linux/nvme-auth.h>
#include <linux/random.h>

#ifndef NVME_AUTH_DHCHAP_MAX_HASH_IDS
#define NVME_AUTH_DHCHAP_MAX_HASH_IDS	30
#define NVME_AUTH_DHCHAP_MAX_DH_IDS	30
#endif

#ifndef HAVE_nvme_auth_digest_size
#define NVME_AUTH_MAX_DIGEST_SIZE 64
#endif

#ifndef HAVE_nvme_auth_hmac
#define nvme_auth_extract_key(secret, hash) nvme_auth_extract_key((unsigned char *)(secret), hash)

struct nvme_auth_hmac_ctx {
	union {
		struct shash_desc desc;
		u8 room[sizeof(struct shash_desc) + HASH_MAX_DESCSIZE];
	};
	int err;
};

static inline int nvme_auth_hmac_init(struct nvme_auth_hmac_ctx *hmac, u8 hash, const u8 *key,
				      size_t len)
{
	struct crypto_shash *tfm = crypto_alloc_shash(nvme_auth_hmac_name(hash), 0, 0);

	if (IS_ERR(tfm))
		return PTR_ERR(tfm);
	hmac->desc.tfm = tfm;
	hmac->err = crypto_shash_setkey(tfm, key, len) ?: crypto_shash_init(&hmac->desc);
	if (hmac->err)
		crypto_free_shash(tfm);
	return hmac->err;
}

static inline void nvme_auth_hmac_update(struct nvme_auth_hmac_ctx *hmac, const u8 *data,
					 size_t len)
{
	hmac->err = hmac->err ?: crypto_shash_update(&hmac->desc, data, len);
}

/* The newer function can't fail. So after an error, this gives a value that matches nothing. */
static inline void nvme_auth_hmac_final(struct nvme_auth_hmac_ctx *hmac, u8 *out)
{
	struct crypto_shash *tfm = hmac->desc.tfm;

	if (hmac->err || crypto_shash_final(&hmac->desc, out))
		get_random_bytes(out, crypto_shash_digestsize(tfm));
	crypto_free_shash(tfm);
}
#endif

/* Older kernels hash the shared secret for each challenge, and the newest one does so once. */
#ifndef HAVE_nvme_auth_session_key
static inline int nvme_auth_gen_session_key(struct crypto_kpp *dh, const u8 *public, size_t len,
					    u8 *key, size_t key_len, u8 hash)
{
	struct crypto_shash *tfm = crypto_alloc_shash(nvme_auth_digest_name(hash), 0, 0);
	u8 *secret;
	int err;

	if (IS_ERR(tfm))
		return PTR_ERR(tfm);
	secret = kmalloc(len, GFP_KERNEL);
	err = secret ? nvme_auth_gen_shared_secret(dh, (u8 *)public, len, secret, len) : -ENOMEM;
	if (!err)
		err = crypto_shash_tfm_digest(tfm, secret, len, key);
	kfree_sensitive(secret);
	crypto_free_shash(tfm);
	return err;
}

#define nvme_auth_augmented_challenge compat_nvme_auth_augmented_challenge
static inline int nvme_auth_augmented_challenge(u8 hash, const u8 *key, size_t key_len,
						const u8 *challenge, u8 *out, size_t len)
{
	struct nvme_auth_hmac_ctx hmac;
	int err = nvme_auth_hmac_init(&hmac, hash, key, key_len);

	if (err)
		return err;
	nvme_auth_hmac_update(&hmac, challenge, len);
	nvme_auth_hmac_final(&hmac, out);
	memzero_explicit(&hmac, sizeof(hmac));
	return 0;
}
#endif

#endif
