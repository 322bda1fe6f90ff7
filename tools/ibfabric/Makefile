# SPDX-License-Identifier: GPL-2.0-only
CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -D_GNU_SOURCE -I../../include/uapi -Wall -Wextra -Wshadow -Wmissing-prototypes

OBJS := $(patsubst %.c,%.o,$(wildcard *.c))

all: ibfabric

ibfabric: $(OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(OBJS): $(wildcard *.h)

clean:
	$(RM) ibfabric $(OBJS)

.PHONY: all clean
