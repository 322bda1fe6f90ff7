// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stand-ins for the mathematics of NVMe's authentication. Every digest is all zeroes, so that a
 * script can prove itself. They still read and write the whole of each buffer that they get.
 */
#include <crypto/hash.h>
#include <crypto/kpp.h>
#include <linux/nvme.h>
#include <linux/nvme-auth.h>

#include "kernel.h"

#define KEY_LEN	32

static const char * const hash_names[] = { NULL, "sha256", "sha384", "sha512" };

static int init(struct shash_desc *desc)
{
	return 0;
}

static unsigned int dh_value_size(struct crypto_kpp *tfm)
{
	return DH_VALUE_SIZE;
}

size_t nvme_auth_hmac_hash_len(u8 hash)
{
	return 16 + 16 * hash;
}

const char *nvme_auth_hmac_name(u8 hash)
{
	return hash_names[hash];
}

ALIAS(nvme_auth_digest_name, nvme_auth_hmac_name);

const char *nvme_auth_dhgroup_kpp(u8 group)
{
	return "dh";
}

struct crypto_shash *crypto_alloc_shash(const char *name, u32 type, u32 mask)
{
	static struct shash_alg algs[ARRAY_SIZE(hash_names)];
	struct crypto_shash *tfm = kzalloc(sizeof(*tfm), GFP_KERNEL);
	u8 hash = 1;

	if (!tfm)
		return ERR_PTR(-ENOMEM);
	while (name != hash_names[hash])
		hash++;
	algs[hash].init = init;
	algs[hash].digestsize = nvme_auth_hmac_hash_len(hash);
	tfm->base.__crt_alg = &algs[hash].base;
	return tfm;
}

struct crypto_kpp *crypto_alloc_kpp(const char *name, u32 type, u32 mask)
{
	static struct kpp_alg alg = { .max_size = dh_value_size };
	struct crypto_kpp *tfm = kzalloc(sizeof(*tfm), GFP_KERNEL);

	if (!tfm)
		return ERR_PTR(-ENOMEM);
	tfm->base.__crt_alg = &alg.base;
	return tfm;
}

void crypto_destroy_tfm(void *block, struct crypto_tfm *tfm)
{
	kfree(block);
}

int crypto_shash_setkey(struct crypto_shash *tfm, const u8 *key, unsigned int len)
{
	check_readable(key, len);
	return 0;
}

int crypto_shash_update(struct shash_desc *desc, const u8 *data, unsigned int len)
{
	check_readable(data, len);
	return 0;
}

int crypto_shash_tfm_digest(struct crypto_shash *tfm, const u8 *data, unsigned int len, u8 *out)
{
	check_readable(data, len);
	memset(out, 0, crypto_shash_digestsize(tfm));
	return 0;
}

int crypto_shash_final(struct shash_desc *desc, u8 *out)
{
	return crypto_shash_tfm_digest(desc->tfm, NULL, 0, out);
}

unsigned long __crypto_memneq(const void *a, const void *b, size_t size)
{
	return memcmp(a, b, size);
}

int nvme_auth_gen_pubkey(struct crypto_kpp *tfm, u8 *key, size_t len)
{
	memset(key, 1, len);
	return 0;
}

int nvme_auth_gen_shared_secret(struct crypto_kpp *tfm, u8 *key, size_t key_len, u8 *secret,
				size_t len)
{
	check_readable(key, key_len);
	memset(secret, 0, len);
	return 0;
}

struct nvme_dhchap_key *nvme_auth_extract_key(unsigned char *text, u8 hash)
{
	struct nvme_dhchap_key *key = kzalloc(struct_size(key, key, KEY_LEN), GFP_KERNEL);

	if (!key)
		return ERR_PTR(-ENOMEM);
	key->len = KEY_LEN;
	return key;
}

struct nvme_dhchap_key *nvme_auth_transform_key(struct nvme_dhchap_key *key, char *nqn)
{
	return nvme_auth_extract_key(nqn, key->hash);
}

void nvme_auth_free_key(struct nvme_dhchap_key *key)
{
	kfree(key);
}
