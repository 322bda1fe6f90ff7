# SPDX-License-Identifier: GPL-2.0-only
include ../group.mk

programs = $(patsubst %,$(OUTPUT)/%.bin,$(1))
$(call programs,failures operations regions stream): $(call objects,softhca/lib/ends.c)
$(call programs,connections): $(call objects,cm/lib/ends.c)
$(call programs,transactions): $(call objects,mad/lib/ends.c)
