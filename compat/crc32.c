// SPDX-License-Identifier: GPL-2.0-only
/* See crc32.h. */
#include <crypto/hash.h>

#undef crc32_le

/* Below this, saving the vector registers costs more than the tables do. */
#define MIN_VECTOR_LEN	256

static struct crypto_shash *tfm __ro_after_init;

/* The state of the crypto API's crc32 is the CRC so far. */
u32 compat_crc32_le(u32 crc, const void *data, size_t len)
{
	u8 room[sizeof(struct shash_desc) + sizeof(crc)] __aligned(ARCH_SLAB_MINALIGN);
	struct shash_desc *desc = (struct shash_desc *)room;
	u32 *state = shash_desc_ctx(desc);

	desc->tfm = tfm;
	*state = crc;
	if (len < MIN_VECTOR_LEN || crypto_shash_update(desc, data, len))
		return crc32_le(crc, data, len);
	return *state;
}

int __init compat_crc32_init(void)
{
	tfm = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(tfm)) {
		pr_err("cannot get the crypto API's crc32: %pe\n", tfm);
		return PTR_ERR(tfm);
	}
	if (WARN_ON(crypto_shash_descsize(tfm) != sizeof(u32))) {
		crypto_free_shash(tfm);
		return -EINVAL;
	}
	return 0;
}

void compat_crc32_exit(void)
{
	crypto_free_shash(tfm);
}

MODULE_SOFTDEP("pre: crypto-crc32");
