#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's verbs programs on the distribution's core and softhca.
# timeout: 300
# slow: it rests on the distribution's core
# takes: 15
. "${0%/*}/../lib.sh"
. "$SELFTESTS/stock/lib.sh"

use_stock_provider
stack distro softhca
roce_pair softhca
check_programs
check_ipv6
finish
