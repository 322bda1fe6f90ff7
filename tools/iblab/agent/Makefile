# SPDX-License-Identifier: GPL-2.0-only
CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wmissing-prototypes

agent: agent.c
