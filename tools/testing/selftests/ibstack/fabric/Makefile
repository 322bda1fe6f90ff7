# SPDX-License-Identifier: GPL-2.0-only
TEST_FILES := topologies

include ../group.mk
