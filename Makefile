# SPDX-License-Identifier: GPL-2.0-only
# What people type. The kernel's build system reads Kbuild instead.

MAKEFLAGS += --no-print-directory
CACHE = $(shell bash -c '. scripts/common.sh && echo "$$CACHE"')
GIVEN_KDIR := $(KDIR)
RUNNING := /lib/modules/$(shell uname -r)/build
ifneq ($(filter install,$(MAKECMDGOALS))$(ANY_KERNEL),)
KDIR ?= $(RUNNING)
endif
# With no KDIR, the modules are built for a guest, in the cache.
ifeq ($(SYSTEM),)
KDIR ?= $(shell scripts/check-kernel $(RUNNING) >/dev/null 2>&1 && echo $(RUNNING))
endif

ifneq ($(filter-out softhca,$(ONLY)),)
$(error ONLY can be softhca, not $(ONLY))
endif
export DESTDIR PREFIX LIBDIR ONLY ANY_KERNEL SIGN_KEY SIGN_CERT

PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
KBUILD = $(MAKE) $(PARALLEL) -C $(KDIR) M=$(CURDIR) \
	$(if $(wildcard $(KDIR)/vmlinux),,CONFIG_DEBUG_INFO_BTF_MODULES=)
TOOLS := tools/ibfabric tools/libsofthca

# The guests' settings reach the scripts as typed.
override CMD := $(value CMD)
export T CMD DEBUG SYSTEM ROUNDS LAYERS MINUTES SEED GUESTS MACHINE JOBS CPUS V RECORD DEVICES KSRC
IN_GUESTS := test coverage export-coverage fuzz shell bench
ifneq ($(filter coverage fuzz,$(MAKECMDGOALS)),)
DEBUG := 1
endif

ifeq ($(KDIR),)
all modules:
	@scripts/build-guest stack | sed -n 's|^BUILD=\(.*\)|The modules are in \1/modules|p' | grep .

BUILD_OBJECT = scripts/build-guest $@ >/dev/null
else
all: modules tools

modules: kdir
	@$(KBUILD) modules

BUILD_OBJECT = $(KBUILD) $@
endif

drivers/%.o: FORCE
	@$(BUILD_OBJECT)

tools/testing/modules/%.o: FORCE
	@$(BUILD_OBJECT)

tools:
	@set -e; for dir in $(TOOLS); do $(MAKE) $(PARALLEL) -C $$dir; done

kdir:
	@scripts/check-kernel $(KDIR) >/dev/null
	@test -e $(KDIR)/Module.symvers || \
		{ echo "KDIR=$(KDIR) holds a kernel that has not been built" >&2; exit 1; }

install: modules tools
	@scripts/package/install $(KDIR)

uninstall:
	@scripts/package/uninstall $(GIVEN_KDIR)

deb: tools
	@scripts/package/mkdeb

# With no step, this installs what the host lacks, which may be Python.
host-packages:
	@scripts/setup

demo: host-packages
	@scripts/iblab run --bare $(if $(SYSTEM),--system="$$SYSTEM") \
		$(if $(filter 1,$(DEBUG)),--debug) -- /ibstack/scripts/guest/demo </dev/null

$(IN_GUESTS): host-packages
	@PYTHONPATH=tools /usr/bin/python3 -B tools/testing/runner $@

test-device:
	@scripts/test-device $$DEVICES

test-install:
	@tools/testing/install/run $(T)

compile: host-packages
	@scripts/compile-all $$T

lint:
	@scripts/lint

clean:
	@! scripts/check-kernel '$(KDIR)' >/dev/null 2>&1 || $(KBUILD) clean
	@set -e; for dir in $(TOOLS); do $(MAKE) -C $$dir clean; done
	@bash -c '. scripts/common.sh && rm -rf "$$CACHE"/*/*/builds/"$$CHECKOUT"'
	@$(RM) *.deb

help:
	@echo 'make demo       set up, build, boot a guest and show the stack at work'
	@echo 'make test       set up, build and run the tests in guests'
	@echo '    T="a b/c"     only these groups or tests; T=all adds the slow ones'
	@echo '    DEBUG=1       on a KASAN and lockdep kernel, built once'
	@echo '    SYSTEM=NAME   on one of scripts/systems; also for the other guests'
	@echo '    ROUNDS=N      N rounds in the tests that repeat a fault'
	@echo '    JOBS=N        N tests at a time'
	@echo '    CPUS=N        N processors in every guest'
	@echo '    V=1           show the output of passing checks too'
	@echo '    MINUTES=N     N minutes in the tests that can go on, such as stress/soak'
	@echo 'make test-device DEVICES="A B"   test one or two RDMA devices of this host; as root'
	@echo 'make fuzz       each fuzzer (T= picks) for MINUTES=15, on the debug kernel'
	@echo 'make coverage   every test (T= picks) on the debug kernel, then the lines that ran'
	@echo 'make export-coverage   every test (T= picks), then the exports that none ran'
	@echo '    RECORD=FILE   for either: add to that list of what has run, and judge all of it'
	@echo 'make shell      a root shell in a guest of the tests, with the stack loaded'
	@echo '    CMD="..."     run this instead, with nothing loaded; GUESTS=2 adds a peer'
	@echo '    MACHINE=KIND  such as connectx, for two modelled cards'
	@echo "make bench      measure ours and the distribution's stack in turn (T= picks)"
	@echo '    LAYERS=1      also with only the core, the driver or the target ours'
	@echo 'make lint       checkpatch, shellcheck, flake8, mypy, sparse, W=1 and the layers'
	@echo 'make compile    build for each fixed release, or the systems in T=; warnings fail'
	@echo 'make KDIR=DIR   build every module and tool for that kernel; installs nothing'
	@echo 'make            the same, for the running kernel if it is supported, else for the guest'
	@echo '    ANY_KERNEL=1  try a kernel that is not supported'
	@echo 'make install    build for the running kernel or KDIR, and install; as root'
	@echo "    ONLY=softhca  softhca and the tools, for the distribution's core; for deb too"
	@echo '    PREFIX=DIR    where the tools go (/usr/local); DESTDIR=DIR stages everything'
	@echo '    SIGN_KEY=FILE SIGN_CERT=FILE  sign the modules, for Secure Boot'
	@echo 'make uninstall  remove all that, or with KDIR the modules of that kernel'
	@echo 'make deb        a Debian package, which DKMS builds for each kernel'
	@echo 'make test-install  try those three in a clean Debian system; as root, and slow'
	@echo 'make clean      remove what was built from this checkout'
	@echo
	@echo 'scripts/iblab runs your own programs and modules in a guest.'
	@echo 'Kernels and guest programs are kept in $(CACHE) (IBSTACK_CACHE).'

.PHONY: all modules tools kdir host-packages demo $(IN_GUESTS) compile lint clean help
.PHONY: install uninstall deb test-device test-install FORCE
