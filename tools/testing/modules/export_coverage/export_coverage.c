// SPDX-License-Identifier: GPL-2.0-only
/*
 * export_coverage: records which of the functions that our ib_core exports have run, for
 * "make export-coverage", and lists them in the debugfs file "export_coverage".
 *
 * The record lasts while ib_core is unloaded and loaded again. The distribution's ib_core is
 * not watched. A copy of a function that the compiler has inlined does not count.
 */
#include <linux/bsearch.h>
#include <linux/debugfs.h>
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/sort.h>

#include "../../../../compat/testing.h"

#define MAX_FUNCTIONS	1024

/* An entry of a module's table of exports, whose type the kernel keeps to itself. */
struct export {
	int address;
	int name;
	int namespace;
};

struct function {
	char name[80];
	unsigned long address;		/* 0 if the core that is loaded lacks it */
	bool ran;
};

/* Sorted by address, and changed only while no core is watched. */
static struct function functions[MAX_FUNCTIONS];
static unsigned int count;
static struct module *watched;
static DEFINE_MUTEX(lock);

/* The call to the tracer is a function's first instruction, or follows a landing pad. */
static int compare_site(const void *key, const void *element)
{
	const struct function *function = element;
	unsigned long site = (unsigned long)key;

	if (site < function->address)
		return -1;
	return site - function->address > 8;
}

static void entered(unsigned long site, unsigned long caller, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	struct function *function;

	function = __inline_bsearch((void *)site, functions, count, sizeof(*function),
				    compare_site);
	if (function && !READ_ONCE(function->ran))
		WRITE_ONCE(function->ran, true);
}

static struct ftrace_ops tracer;

static const struct export *export_at(const struct module *mod, unsigned int i)
{
	if (i < mod->num_syms)
		return (const struct export *)mod->syms + i;
	i -= mod->num_syms;
	if (i >= module_num_gpl_syms(mod))
		return NULL;
	return (const struct export *)module_gpl_syms(mod) + i;
}

static bool is_our_core(const struct module *mod)
{
	const struct export *export;
	unsigned int i;

	for (i = 0; (export = export_at(mod, i)); i++)
		if (!strcmp(offset_to_ptr(&export->name), "ibcore_is_ibstack"))
			return true;
	return false;
}

static struct function *function_named(const char *name)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		if (!strcmp(functions[i].name, name))
			return &functions[i];
	if (count == MAX_FUNCTIONS || strscpy(functions[count].name, name) < 0)
		return NULL;
	return &functions[count++];
}

static int compare_addresses(const void *a, const void *b)
{
	const struct function *first = a, *second = b;

	return (first->address > second->address) - (first->address < second->address);
}

static int watch(struct module *mod)
{
	static unsigned long addresses[MAX_FUNCTIONS];
	const struct export *export;
	struct function *function;
	unsigned int i, found = 0;
	int err;

	for (i = 0; i < count; i++)
		functions[i].address = 0;
	for (i = 0; (export = export_at(mod, i)); i++) {
		unsigned long address = (unsigned long)offset_to_ptr(&export->address);

		if (!within_module_mem_type(address, mod, MOD_TEXT))
			continue;
		function = function_named(offset_to_ptr(&export->name));
		if (!function)
			return -ENOSPC;
		function->address = address;
		addresses[found++] = address;
	}
	sort(functions, count, sizeof(*functions), compare_addresses, NULL);

	/* Afresh: ftrace_free_filter() leaves its pointers dangling. */
	tracer = (struct ftrace_ops) { .func = entered };
	err = ftrace_set_filter_ips(&tracer, addresses, found, 0, 1);
	if (err)
		return err;
	return register_ftrace_function(&tracer);
}

static void stop_watching(void)
{
	unregister_ftrace_function(&tracer);
	ftrace_free_filter(&tracer);
	watched = NULL;
}

static int module_changed(struct notifier_block *nb, unsigned long state, void *data)
{
	struct module *mod = data;
	int err;

	guard(mutex)(&lock);

	if (state == MODULE_STATE_COMING && is_our_core(mod)) {
		err = watch(mod);
		if (!WARN(err, "cannot trace %s: %pe\n", mod->name, ERR_PTR(err)))
			watched = mod;
	} else if (state == MODULE_STATE_GOING && mod == watched) {
		stop_watching();
	}
	return NOTIFY_OK;
}

static struct notifier_block module_nb = { .notifier_call = module_changed };

static int ran_show(struct seq_file *out, void *unused)
{
	unsigned int i;

	guard(mutex)(&lock);

	for (i = 0; i < count; i++)
		if (READ_ONCE(functions[i].ran))
			seq_printf(out, "%s\n", functions[i].name);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(ran);

/* It has no exit: it stays until the guest ends. */
static int __init export_coverage_init(void)
{
	int err = register_module_notifier(&module_nb);

	if (!err)
		debugfs_create_file(KBUILD_MODNAME, 0400, NULL, NULL, &ran_fops);
	return err;
}
module_init(export_coverage_init);

MODULE_DESCRIPTION("Notes which of ibstack's exported functions run");
MODULE_LICENSE("GPL");
