/* SPDX-License-Identifier: GPL-2.0-only */
/* The configuration of Debian's kernel, less what a program cannot have or clang cannot build. */
#include_next <generated/autoconf.h>

/* These patch the running code. */
#undef CONFIG_DYNAMIC_DEBUG
#undef CONFIG_DYNAMIC_DEBUG_CORE
#undef CONFIG_EVENT_TRACING
#undef CONFIG_HAVE_STATIC_CALL
#undef CONFIG_HAVE_STATIC_CALL_INLINE
#undef CONFIG_JUMP_LABEL
#undef CONFIG_LIVEPATCH
#undef CONFIG_PARAVIRT
#undef CONFIG_PARAVIRT_SPINLOCKS
#undef CONFIG_PARAVIRT_XXL
#undef CONFIG_PREEMPT_DYNAMIC
#undef CONFIG_TRACEPOINTS
#undef CONFIG_XEN_PV

/* These describe gcc. */
#undef CONFIG_CC_HAS_ASM_GOTO_OUTPUT
#undef CONFIG_CC_HAS_ASM_GOTO_TIED_OUTPUT
#undef CONFIG_CC_HAS_NAMED_AS
#undef CONFIG_CC_IS_GCC
#undef CONFIG_USE_X86_SEG_SUPPORT

/* The sanitizers check these things. */
#undef CONFIG_FORTIFY_SOURCE
#undef CONFIG_HARDENED_USERCOPY

/* Nothing that comes from the wire meets these. */
#undef CONFIG_CGROUP_RDMA
#undef CONFIG_DEBUG_FS
#undef CONFIG_FS_DAX
#undef CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP
#undef CONFIG_SYSFS
#undef CONFIG_ZONE_DEVICE
