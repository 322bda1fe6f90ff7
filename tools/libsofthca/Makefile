# SPDX-License-Identifier: GPL-2.0-only
# softhca's provider for libibverbs. It uses that library's private interface, so it is built
# for the installed release of rdma-core, and left out if ibverbs.h doesn't describe that one.

# Each release that ibverbs.h describes, as RELEASE:PRIVATE_ABI. The interface has changed
# under one number, so a release can't be added for its number alone.
RELEASES := 44:34 56:34 65:65

# libibverbs.so.1.MINOR.RELEASE.PATCH
LIBIBVERBS := $(notdir $(realpath $(shell $(CC) -print-file-name=libibverbs.so)))
RELEASE := $(word 5,$(subst ., ,$(LIBIBVERBS)))
PRIVATE_ABI := $(patsubst $(RELEASE):%,%,$(filter $(RELEASE):%,$(RELEASES)))
PROVIDER := libsofthca-rdmav$(PRIVATE_ABI).so

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -Wno-unused-parameter -Werror -fPIC -fvisibility=hidden -pthread
override CPPFLAGS += -D_GNU_SOURCE -DRDMA_CORE_RELEASE=$(RELEASE) -DPRIVATE_ABI=$(PRIVATE_ABI) \
	-idirafter ../../include/uapi

OBJECTS := $(patsubst %.c,%.o,$(wildcard *.c))
PRODUCTS := libsofthca-rdmav*.so $(OBJECTS) .built-for-*

ifneq ($(PRIVATE_ABI),)
all: $(PROVIDER)
else
all: clean
	@echo "Skipping libsofthca: it needs the libibverbs of one of rdma-core" \
		"$(foreach pair,$(RELEASES),$(firstword $(subst :, ,$(pair))))," \
		"and found $(if $(RELEASE),that of rdma-core $(RELEASE),none)." \
		"softhca works without it, with fewer verbs." >&2
endif

$(PROVIDER): $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -o $@ $^ -libverbs -ldl

$(OBJECTS): $(wildcard *.h) ../../include/uapi/rdma/softhca-abi.h .built-for-$(RELEASE)

# Another release starts the build afresh. Its files' dates can't tell: they are the package's.
.built-for-$(RELEASE):
	$(RM) $(PRODUCTS)
	touch $@

clean:
	$(RM) $(PRODUCTS)

.PHONY: all clean
