# SPDX-License-Identifier: GPL-2.0-only
include ../group.mk

programs = $(patsubst %,$(OUTPUT)/%.bin,$(1))
$(call programs,card_devx card_paging card_strictness): $(call objects,softhca/lib/ends.c)
$(call programs,card_cost): $(call objects,cm/lib/ends.c)
