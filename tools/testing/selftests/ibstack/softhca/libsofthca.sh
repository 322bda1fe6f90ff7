#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# libsofthca serves softhca with no variable set, and the stock provider does without it.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

CONFIG=/etc/libibverbs.d/rxe.driver

# Only libsofthca tells of device memory.
served_by() {
	local provider=stock

	prints PORT_ACTIVE ibv_devinfo -v -d roce0 >devinfo || return
	! grep 'maximum available device memory' devinfo || provider=libsofthca
	equal "$1" "$provider"
}

default_provider() {
	/ibstack/scripts/package/default-provider "$@"
}

stack ours softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2

check "libsofthca is the default" served_by libsofthca
for program in send_queue extended_cq operations extensions objects; do
	check_program $program.bin "${ENDS[@]}"
done

use_stock_provider
check "RDMAV_DRIVERS=rxe picks the stock provider" served_by stock
TAP_PREFIX='stock provider: ' check_program extended_cq.bin "${ENDS[@]}"
check "the log names that provider's fault" logged 'roce0: a CQ was polled past its last completion'
unset RDMAV_DRIVERS

must cp $CONFIG saved
defer cp saved $CONFIG
default_provider remove
check "removal leaves the stock provider's file as it came" equal 'driver rxe' "$(<$CONFIG)"
check "and that provider serves" served_by stock
default_provider add /usr/local/lib
check "a library that was not built is not named" equal 'driver rxe' "$(<$CONFIG)"

mkdir lib
cp /usr/lib/libsofthca-rdmav34.so lib
default_provider add /usr/lib
default_provider add "$PWD/lib"
check "a second installation replaces the first" equal 1 "$(grep -c '^driver.*softhca' $CONFIG)"
check "in any folder" served_by libsofthca
rm -r lib
check "if the library is lost, the stock provider serves" served_by stock
finish
