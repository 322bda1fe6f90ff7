// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registers the provider with libibverbs, recognises softhca's devices, and opens and
 * queries them.
 */

#include <dlfcn.h>
#include <infiniband/ib_user_ioctl_verbs.h>
#include <link.h>
#include <stdio.h>
#include <time.h>

#include "provider.h"

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	/*
	 * The driver reports device memory and timestamps only if there is room for its part of
	 * the response. The stock provider, which can use neither, leaves no room.
	 */
	struct {
		struct ib_uverbs_ex_query_device_resp core;
		struct softhca_alloc_context_resp driver;
	} resp = {};
	size_t resp_size = sizeof(resp);
	int err;

	err = ibv_cmd_query_device_any(context, input, attr, size, &resp, &resp_size);
	if (err)
		return err;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u",
		 (uint16_t)(resp.core.base.fw_ver >> 32), (uint16_t)(resp.core.base.fw_ver >> 16),
		 (uint16_t)resp.core.base.fw_ver);
	return 0;
}

/* Reads the clock of completion timestamps. As with cards, the whole value is in tv_nsec. */
static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	struct timespec now;

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return verb_error(EINVAL);
	if (!values->comp_mask)
		return 0;
	clock_gettime(CLOCK_MONOTONIC, &now);
	values->raw_clock = (struct timespec){ .tv_nsec = now.tv_sec * 1000000000LL + now.tv_nsec };
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	uint64_t cmd[COMMAND_WORDS(query_port)] = {};

	return ibv_cmd_query_port(context, port, attr, cmd, sizeof(cmd));
}

static void free_context(struct ibv_context *context)
{
	struct verbs_context *verbs = verbs_get_ctx(context);

	verbs_uninit_context(verbs);
	free(verbs);
}

static const struct verbs_context_ops context_ops = {
	.query_device_ex = query_device,
	.query_rt_values = query_rt_values,
	.query_port = query_port,
	.free_context = free_context,
};

static struct verbs_context *begin_context(struct ibv_device *device, int fd)
{
	return _verbs_init_and_alloc_context(device, fd, sizeof(struct softhca_context), NULL,
					     RDMA_DRIVER_RXE);
}

/* Installs our verbs in @context, or frees @context if the command failed with @err. */
static struct verbs_context *finish_context(struct verbs_context *context, int err)
{
	if (err) {
		verbs_uninit_context(context);
		return create_failed(err, context);
	}
	verbs_set_ops(context, &context_ops);
	verbs_set_ops(context, &softhca_domain_ops);
	verbs_set_ops(context, &softhca_mr_ops);
	verbs_set_ops(context, &softhca_dm_ops);
	verbs_set_ops(context, &softhca_ah_ops);
	verbs_set_ops(context, &softhca_cq_ops);
	verbs_set_ops(context, &softhca_recv_ops);
	verbs_set_ops(context, &softhca_srq_ops);
	verbs_set_ops(context, &softhca_qp_ops);
	verbs_set_ops(context, &softhca_send_ops);
	return context;
}

static struct verbs_context *alloc_context(struct ibv_device *device, int fd, void *data)
{
	uint64_t cmd[COMMAND_WORDS(get_context)] = {};
	struct {
		uint64_t core[RESPONSE_WORDS(get_context)];
		struct softhca_alloc_context_resp driver;
	} resp = {};
	struct verbs_context *context = begin_context(device, fd);
	int err;

	if (!context)
		return NULL;

	err = ibv_cmd_get_context(context, cmd, sizeof(cmd), NULL, &resp, sizeof(resp));
	/* Since match_device(), an rdma_rxe device may have taken this one's device number. */
	if (!err && resp.driver.magic != SOFTHCA_ABI_MAGIC)
		err = ENODEV;
	return finish_context(context, err);
}

static struct verbs_context *import_context(struct ibv_device *device, int fd)
{
	struct verbs_context *context = begin_context(device, fd);

	if (!context)
		return NULL;
	return finish_context(context, ibv_cmd_query_context(&context->context, NULL));
}

/* rdma_rxe has the same driver ID. Its devices are left to its own provider. */
static bool match_device(struct verbs_sysfs_dev *sysfs)
{
	char board[32];

	return ibv_read_ibdev_sysfs_file(board, sizeof(board), sysfs, "board_id") > 0 &&
	       !strcmp(board, "softhca");
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_match_ent match_table[] = {
	{ .kind = VERBS_MATCH_DRIVER_ID, .driver_id = RDMA_DRIVER_RXE },
	{}
};

static const struct verbs_device_ops device_ops = {
	.name = "softhca",
	.min_abi = SOFTHCA_ABI_VERSION,
	.max_abi = SOFTHCA_ABI_VERSION,
	.match_table = match_table,
	.match_device = match_device,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
	.alloc_context = alloc_context,
	.import_context = import_context,
};

/* Returns the release of rdma-core that the libibverbs at @path is from, or 0. */
static int release_of(const char *path)
{
	int release;

	if (!path || sscanf(basename(path), "libibverbs.so.1.%*d.%d.", &release) != 1)
		return 0;
	return release;
}

/*
 * Whether the loaded libibverbs is of the release that we were built for. Only its file name
 * tells: releases that share a number for the private ABI may lay it out differently.
 */
static bool library_is_known(void)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;
	char *path = NULL;
	bool known;

	if (library && !dlinfo(library, RTLD_DI_LINKMAP, &map))
		path = realpath(map->l_name, NULL);
	if (library)
		dlclose(library);
	known = release_of(path) == RDMA_CORE_RELEASE;
	/* Every verbs program loads this library, so stay silent unless asked. */
	if (!known && (getenv("RDMAV_DRIVERS") || getenv("VERBS_LOG_LEVEL")))
		fprintf(stderr, "libsofthca: not used: it is for rdma-core %d, and %s is not\n",
			RDMA_CORE_RELEASE, path ?: "this libibverbs");
	free(path);
	return known;
}

static void __attribute__((constructor)) register_provider(void)
{
	if (library_is_known())
		verbs_register_driver(&device_ops);
}
