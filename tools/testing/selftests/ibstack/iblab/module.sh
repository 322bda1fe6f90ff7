#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A user's kernel module is built, loaded and stopped at a breakpoint.
# machine: host
# slow: it builds a module, and boots guests of its own
# timeout: 300
# takes: 20
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

mkdir 'my ulp'
cp "$TOP"/Documentation/samples/ulp/{Kbuild,rdma_echo.c} 'my ulp'
check "the sample ULP builds" iblab build 'my ulp'

attempt run --gdb --cpus 1 -- sh -ec '
	insmod "my ulp/rdma_echo.ko"
	echo 10.9.0.1 10.9.0.2 knock >/sys/module/rdma_echo/parameters/call
	dmesg | grep rdma_echo:' <<-END
	set width 0
	break call_set
	continue
	print line
	list call_set
	delete
	break rdma_resolve_route
	continue
	backtrace 2
	detach
END
check "it loads and runs under gdb" ended_with 0
check "a breakpoint is hit in it" said out 'Breakpoint 1, call_set .* at .*rdma_echo\.c:[0-9]+'
check "gdb shows its source" said out '^[0-9]+\s+static int call_set'
check "and its variables" said out '"10.9.0.1 10.9.0.2 knock'
check "a breakpoint is hit in our core" \
	said out 'Breakpoint 2, rdma_resolve_route .*core/cma/.*\.c:[0-9]+'
check "with the user's caller" said out '^#1 .* client_handler .*rdma_echo\.c:[0-9]+'
check "the module then goes on" said out 'rdma_echo: the server answered "knock"'

mkdir driver
echo 'obj-m := driver.o' >driver/Kbuild
printf '#include <linux/module.h>\nMODULE_LICENSE("GPL");\n' >shared.h
echo '#include "../shared.h"' >driver/driver.c
check "a module may include a file from above its folder" iblab build driver

echo 'int broken = ;' >>'my ulp/rdma_echo.c'
check "the compiler's errors name the user's file" \
	fails_with '^my ulp/rdma_echo\.c:[0-9]+:[0-9]+: error' iblab build 'my ulp'
check "a folder with no module is refused" fails_with 'no Kbuild or Makefile' iblab build .
finish
