# SPDX-License-Identifier: GPL-2.0-only
# For the Kbuild files of modules: what this kernel has, and which files here they need on it.

probed := $(file <$(IBSTACK_PROBED))
# $(call without,PROBE,FILES): those files, if the kernel fails that probe. "with" is the reverse.
without = $(if $(filter HAVE_$1,$(probed)),,$2)
with = $(if $(filter HAVE_$1,$(probed)),$2)

compat-objects := $(call without,system_bh_wq,workqueue.o)
