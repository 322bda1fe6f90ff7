# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the fuzzers' tests share. The guide must be there before the modules that it watches.

must load fuzz_guide

# fuzz NAME [ARGUMENT...]
fuzz() {
	check_program "$SELFTESTS/fuzz/$1.bin" "${@:2}"
}
