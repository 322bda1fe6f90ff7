# SPDX-License-Identifier: GPL-2.0-only

# Kconfig describes these. The kernel doesn't read it for an outside module, so they are
# as here unless the command line says otherwise: make CONFIG_IB_NVMET=n, or ONLY=softhca.
others := $(if $(filter softhca,$(ONLY)),n,m)
export CONFIG_IBSTACK_CORE ?= $(others)
export CONFIG_SOFTHCA ?= m
export CONFIG_IB_NVMET ?= $(others)
export CONFIG_UMMUNOTIFY ?= $(others)
export CONFIG_IBSTACK_TEST_MODULES ?= n

parts := $(foreach p,IBSTACK_CORE SOFTHCA IB_NVMET UMMUNOTIFY,$(if $(filter m,$(CONFIG_$p)),$p))
answer := $(shell ANY_KERNEL=$(ANY_KERNEL) $(src)/scripts/check-kernel $(objtree) $(parts) 2>&1)
ifneq ($(.SHELLSTATUS),0)
$(error $(answer))
endif
ifeq ($(filter IBSTACK_CORE,$(answer)),)
CONFIG_IBSTACK_CORE := n
endif

export IBSTACK_TOP := $(abspath $(src))
export IBSTACK_PROBED := $(abspath $(obj))/compat/probed.h
include-compat := -include $(src)/compat/compat.h
subdir-ccflags-y += -I$(src)/include -I$(src)/include/uapi
subdir-ccflags-y += -I$(obj)/compat $(include-compat)
subdir-ccflags-y += -idirafter $(src)/compat/include
subdir-ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Most of the tests' modules test our core.
wanted-tests := $(if $(filter m,$(CONFIG_IBSTACK_CORE)),*,flush_frees softhca_test nvmet_test)
test-modules := $(dir $(wildcard $(wanted-tests:%=$(IBSTACK_TOP)/tools/testing/modules/%/Kbuild)))

obj-$(CONFIG_IBSTACK_CORE) += drivers/infiniband/core/
obj-$(CONFIG_SOFTHCA) += drivers/infiniband/sw/softhca/
obj-$(CONFIG_IB_NVMET) += drivers/infiniband/ulp/nvmet/
obj-$(CONFIG_UMMUNOTIFY) += drivers/char/ummunotify/
obj-$(CONFIG_IBSTACK_TEST_MODULES) += $(patsubst $(IBSTACK_TOP)/%,%,$(test-modules))

# Before anything is compiled, find out what this kernel has. The two options make gcc and clang
# report every error, at the line of its probe.
filechk_probes = $(src)/compat/probe $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	-include linux/compiler_types.h $(KBUILD_CPPFLAGS) \
	$(subst $(include-compat),,$(KBUILD_CFLAGS)) -DKBUILD_MODNAME='"probes"' \
	$(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0,-ftrack-macro-expansion=0)

$(obj)/compat/probed.h: $(src)/compat/probes.c FORCE
	$(call filechk,probes)

$(addprefix $(obj)/,$(obj-m:/=)): $(obj)/compat/probed.h
clean-files := compat/probed.h
