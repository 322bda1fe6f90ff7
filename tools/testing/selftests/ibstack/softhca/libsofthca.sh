#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# libsofthca serves softhca with no variable set, and the stock provider does without it.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

CONFIG=/etc/libibverbs.d/rxe.driver
BUILT=/build/tree/tools/libsofthca
# libibverbs.so.1.MINOR.RELEASE.PATCH
LIBIBVERBS=$(realpath /usr/lib/*/libibverbs.so.1)
IFS=. read -r _ _ _ _ RELEASE _ <<<"${LIBIBVERBS##*/}"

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
overshot='roce0: a CQ was polled past its last completion'
if [ "$RELEASE" = 44 ]; then
	check "the log names that provider's fault" logged "$overshot"
else
	check "the log blames no provider that polls correctly" not logged "$overshot"
fi
unset RDMAV_DRIVERS

# To libsofthca, the same libibverbs under the next release's name is that release.
mkdir next
cp "$LIBIBVERBS" "next/libibverbs.so.1.99.$((RELEASE + 1)).0"
ln -sr next/* next/libibverbs.so.1
export LD_LIBRARY_PATH=$PWD/next
check "with another release of rdma-core, the stock provider serves" served_by stock
check "and nothing is said" equal '' "$(ibv_devices 2>&1 >/dev/null)"
RDMAV_DRIVERS=$BUILT/libsofthca check "unless libsofthca was asked for" \
	prints "libsofthca: not used: it is for rdma-core $RELEASE," ibv_devices
unset LD_LIBRARY_PATH

must cp $CONFIG saved
defer cp saved $CONFIG
default_provider remove
check "removal leaves the stock provider's file as it came" equal 'driver rxe' "$(<$CONFIG)"
check "and that provider serves" served_by stock
default_provider add /usr/local/lib
check "a library that was not built is not named" equal 'driver rxe' "$(<$CONFIG)"

mkdir lib
cp $BUILT/libsofthca-rdmav*.so lib
default_provider add $BUILT
default_provider add "$PWD/lib"
check "a second installation replaces the first" equal 1 "$(grep -c '^driver.*softhca' $CONFIG)"
check "in any folder" served_by libsofthca
mv lib/* lib/libsofthca-rdmav1.so
check "if the library is for another private ABI, the stock provider serves" served_by stock
rm -r lib
check "if the library is lost, the stock provider serves" served_by stock

mkdir source
cp $BUILT/Makefile $BUILT/libsofthca-rdmav*.so source
check "the build skips a release that it does not know" \
	prints 'Skipping libsofthca.* rdma-core 999' make -C source RELEASE=999
check "and leaves no library to be installed" equal Makefile "$(ls source)"
finish
