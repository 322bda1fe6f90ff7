# SPDX-License-Identifier: GPL-2.0-only
include ../group.mk

# Their seeds give only the fields that matter.
CFLAGS += -Wno-missing-field-initializers

# The fuzzers speak through the other groups' clients.
programs = $(patsubst %,$(OUTPUT)/%.bin,$(1))
$(call programs,packets rings uverbs): $(call objects,uverbs/lib/raw.c)
$(call programs,packets rings): $(call objects,fuzz/hca/hca.c)
$(call programs,packets cm): $(call objects,softhca/lib/peer.c)
$(call programs,cm ucma): $(call objects,fuzz/ucma/calls.c)
$(call programs,nvme): $(call objects,nvmet/lib/command.c nvmet/lib/connection.c)
$(call programs,settings): $(call objects,device/lib/nldev.c)
