# SPDX-License-Identifier: GPL-2.0-only
# Builds the stack's own source into programs that libFuzzer drives, one for each entry of
# targets/. It runs in the linters' sandbox, in an empty folder: see scripts/guest/fuzz-wire.

HERE := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
TOP := $(abspath $(HERE)/../../..)
CORE := drivers/infiniband/core
SOFTHCA := drivers/infiniband/sw/softhca
NVMET := drivers/infiniband/ulp/nvmet
FUZZ := tools/testing/wire-fuzz
COMMON := $(wildcard /kernel/usr/src/*-common)

# objects PATTERN...: the objects of those sources. Each is linked only if something calls it.
objects = $(patsubst $(TOP)/%.c,%.o,$(wildcard $(addprefix $(TOP)/,$1)))
# built PATTERN...: the objects that ib_core has on this kernel, which lacks some features.
built = $(patsubst /build/tree/%,%,$(wildcard $(addprefix /build/tree/,$1)))

stack := $(filter-out %/netlink.o %/umad_dev.o, \
		$(call built,$(patsubst %,$(CORE)/%/*.o,device verbs mad sa cm) compat/core/*.o)) \
	$(call objects,$(patsubst %,$(SOFTHCA)/%/*.c,base mem transport verbs fabric/*)) \
	$(call objects,$(patsubst %,$(SOFTHCA)/roce/%.c,icrc socket xmit)) \
	$(call objects,$(NVMET)/*.c $(NVMET)/*/*.c)
# What the kernel has as plain algorithms is compiled from its source.
linux := $(patsubst %,lib/%.o,bitmap ctype find_bit hexdump hweight idr iov_iter kstrtox list_debug \
	llist radix-tree rbtree refcount scatterlist seq_buf sort string_helpers timerqueue xarray)
harness := $(call objects,$(FUZZ)/*.c $(FUZZ)/kernel/*.c)
# target_objects NAME: a target is a file or a folder.
target_objects = $(call objects,$(FUZZ)/targets/$1.c $(FUZZ)/targets/$1/*.c)
targets := $(notdir $(basename $(wildcard $(HERE)/targets/*)))

CC := clang-14
SANITIZE := -fsanitize=address,bounds,shift-exponent,bool,enum,integer-divide-by-zero \
	-fno-sanitize-recover=all
CFLAGS = -O2 -g -std=gnu11 -MD -Wall -Werror -Wno-gnu -Wno-pointer-sign \
	-Wno-address-of-packed-member -fno-PIE -fno-strict-aliasing -fno-strict-overflow \
	-fno-delete-null-pointer-checks -fno-omit-frame-pointer -funsigned-char -mno-red-zone \
	-ftrivial-auto-var-init=pattern $(SANITIZE)
CPPFLAGS = -nostdinc -I$(HERE)/kernel/include \
	$(foreach d,arch/x86/include include,-isystem $(COMMON)/$d -isystem $(COMMON)/$d/uapi) \
	$(patsubst %,-isystem /kernel/build/%,include include/generated/uapi \
		arch/x86/include/generated arch/x86/include/generated/uapi) \
	-include linux/kconfig.h -include linux/compiler_types.h -D__KERNEL__ -DMODULE \
	-DKBUILD_MODNAME='"fuzz"' -DKBUILD_BASENAME='"fuzz"' -D__KBUILD_MODNAME=kmod_fuzz
OURS = -I$(TOP)/include -I$(TOP)/include/uapi -I/build/tree/compat -idirafter $(TOP)/compat/include \
	-include $(TOP)/compat/compat.h -I$(TOP)/$(MODULE) -DSOFTHCA_VERSION=0,0,0

all: $(targets)

# Only the stack's branches guide the fuzzer.
$(stack): CFLAGS += -fsanitize=fuzzer-no-link
MODULE := $(CORE)
$(SOFTHCA)/%.o: MODULE := $(SOFTHCA)
$(NVMET)/%.o: MODULE := $(NVMET)
$(NVMET)/auth/%.o: OURS += -include $(TOP)/compat/nvmet/auth.h
tools/%.o: OURS += -I$(HERE) -I$(TOP)/$(SOFTHCA) -I$(TOP)/tools/testing/modules/lib

$(stack) $(harness) $(call target_objects,*): %.o: $(TOP)/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(OURS) $(CFLAGS) -c -o $@ $<

$(linux): %.o: lib/unpacked
	$(CC) $(CPPFLAGS) $(CFLAGS) -UMODULE -w -c -o $@ $*.c

lib/unpacked:
	tar -xf /mnt/linux/linux.tar.xz --no-same-owner --strip-components=1 --wildcards \
		--no-wildcards-match-slash '*/lib/*.[ch]'
	touch $@

all.a: $(harness) $(stack) $(linux)
	rm -f $@
	ar rcsT $@ $^

# Most of the kernel is missing. A call to it jumps to address 0, and so ends with a stack trace.
.SECONDEXPANSION:
$(targets): $$(call target_objects,$$@) $(FUZZ)/main.o all.a
	$(CC) -no-pie -fsanitize=fuzzer $(SANITIZE) -Wl,--unresolved-symbols=ignore-all -o $@ $^

-include $(shell find . -name '*.d')
