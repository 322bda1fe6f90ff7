# SPDX-License-Identifier: GPL-2.0-only
CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wmissing-prototypes

all: agent on

agent on: %: %.c message.c message.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< message.c

.PHONY: all
