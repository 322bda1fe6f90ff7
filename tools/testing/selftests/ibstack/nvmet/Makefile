# SPDX-License-Identifier: GPL-2.0-only
TEST_FILES := saved-config.json
include ../group.mk
