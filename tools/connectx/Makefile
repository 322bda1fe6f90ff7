# SPDX-License-Identifier: GPL-2.0-only
# The card's layouts come from the kernel's mlx5_ifc.h, in the folder MLX5_HEADERS.
# SANITIZE=1 builds connectx-sanitized, with ASan and UBSan.
MLX5_HEADERS ?= /lib/modules/$(shell uname -r)/source/include/linux/mlx5

CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -D_GNU_SOURCE -I. -I../../include/uapi -isystem $(MLX5_HEADERS) \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter

ifeq ($(SANITIZE),1)
KIND := -sanitized
override CFLAGS += -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
override LDFLAGS += -static-libasan -static-libubsan
endif

OBJS := $(patsubst %.c,%$(KIND).o,$(wildcard *.c */*.c))

all: connectx$(KIND)

connectx$(KIND): $(OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(OBJS): %$(KIND).o: %.c $(wildcard *.h */*.h)
	$(CC) $(CFLAGS) -c -o $@ $<

clean:
	$(RM) connectx connectx-sanitized *.o */*.o

.PHONY: all clean
