# SPDX-License-Identifier: GPL-2.0-only
TEST_FILES := $(wildcard saved-on-*.json)
include ../group.mk
