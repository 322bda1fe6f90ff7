// SPDX-License-Identifier: GPL-2.0-only
/* move DEVICE NAMESPACE NAME: moves and renames a device in one step, which rdma(8) cannot. */
#include <fcntl.h>

#include "nldev.h"

int main(int argc, char **argv)
{
	struct nldev_message msg;
	int fd = nldev_open(), err;

	tap_require(argc == 4);
	nldev_begin(&msg, RDMA_NLDEV_CMD_SET, 0);
	nldev_put_u32(&msg, RDMA_NLDEV_ATTR_DEV_INDEX, nldev_index_of(fd, argv[1]));
	nldev_put_u32(&msg, RDMA_NLDEV_NET_NS_FD, open(argv[2], O_RDONLY));
	nldev_put_string(&msg, RDMA_NLDEV_ATTR_DEV_NAME, argv[3]);
	err = nldev_call(fd, &msg, NULL, NULL);
	if (err)
		puts(strerror(-err));
	return !!err;
}
