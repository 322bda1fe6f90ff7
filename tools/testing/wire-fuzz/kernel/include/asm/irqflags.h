/* SPDX-License-Identifier: GPL-2.0-only */
/* A program may not turn interrupts off, and has none. */
#ifndef WIRE_FUZZ_IRQFLAGS_H
#define WIRE_FUZZ_IRQFLAGS_H

#include <asm/nospec-branch.h>

#define arch_local_save_flags()		0UL
#define arch_local_irq_save()		0UL
#define arch_irqs_disabled_flags(flags)	((void)(flags), false)
#define arch_irqs_disabled()		false

static inline void arch_local_irq_restore(unsigned long flags) {}
static inline void arch_local_irq_disable(void) {}
static inline void arch_local_irq_enable(void) {}
static inline void arch_safe_halt(void) {}
static inline void native_irq_enable(void) {}

#endif
