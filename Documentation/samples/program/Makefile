# SPDX-License-Identifier: GPL-2.0-only
# An ordinary verbs program. In this folder, try: iblab run -- make check
CFLAGS ?= -O2 -g -Wall
LDLIBS := -lrdmacm -libverbs

hello_rdma:

check: hello_rdma
	./hello_rdma 10.9.0.1 10.9.0.2

clean:
	$(RM) hello_rdma

.PHONY: check clean
