# SPDX-License-Identifier: GPL-2.0-only
include ../group.mk

# Their seeds give only the fields that matter.
CFLAGS += -Wno-missing-field-initializers

# Code that only some of the fuzzers use.
programs = $(patsubst %,$(OUTPUT)/%.bin,$(1))
$(call programs,packets rings): $(call objects,fuzz/hca/hca.c)
$(call programs,cm ucma): $(call objects,fuzz/ucma/calls.c)
$(call programs,nvme): $(call objects,nvmet/lib/auth.c nvmet/lib/command.c nvmet/lib/connection.c)
