/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session's copy of the kernel's symbols. */

#include "daemon/images/kernel/cache.h"
#include "daemon/images/kernel/kernel.h"
#include "daemon/images/kernel/module_image.h"
#include "daemon/images/kernel/running.h"
#include "libdb/cache/symfile.h"
#include "libutil/os/log.h"

struct symbol_copy {
	struct symfile_writer out;
	uint64_t text;
	bool in_code;
};

static bool copy_symbol(void *context, const struct symlist_entry *entry)
{
	struct symbol_copy *copy = context;
	bool code = symlist_is_code(entry);

	if (entry->module)
		return false;
	if (code || copy->in_code)
		symfile_add(&copy->out, entry->address - copy->text, entry->type,
			    code ? entry->name : "");
	copy->in_code = code;
	return true;
}

static bool find_origin(void *context, const struct symlist_entry *entry)
{
	*(uint64_t *)context = symlist_origin(entry);
	return !*(uint64_t *)context;
}

static int copy_list(const char *path, const struct elfid *id, const struct session *session,
		     struct db_pause pause)
{
	struct symbol_copy copy = { 0 };
	int result;

	running_kernel_symbols(path, find_origin, &copy.text);
	if (!copy.text)
		return 0;
	result = symfile_begin(&copy.out, session, id);
	if (result == 0) {
		symfile_add(&copy.out, copy.text, SYMFILE_ORIGIN, "");
		result = symfile_finish(
			&copy.out, running_kernel_symbols_paced(path, copy_symbol, &copy, pause));
	}
	return result;
}

static void complain(const struct session *session, int result)
{
	log_line("cannot keep the kernel's symbols in %s: %s", session->path,
		 result == -EDQUOT ? "they do not fit; raise --max-size, or give reports the "
				     "vmlinux or System.map"
				   : strerror(-result));
}

void kernel_keep_list(const struct kernel *k, const char *path, const struct session *session)
{
	struct elfid id = image_describe(k->image).id;
	int result = symfile_has_all(session, &id)
			     ? 0
			     : copy_list(path, &id, session, (struct db_pause){ 0 });

	if (result < 0)
		complain(session, result);
}

void kernel_keep_little(struct kernel *k)
{
	if (BPF_IS_BUILT && k->has_symbols && k->text)
		sampled_symbols_open(&k->sampled);
}

void kernel_keep_modules(struct kernel *k, const struct session *session, struct db_pause pause)
{
	module_image_keep_symbols(&k->modules, session, k->uses_cache, pause);
}

void kernel_keep(struct kernel *k, const struct session *session, struct db_pause pause)
{
	struct db_image description = image_describe(k->image);
	bool has_kallsyms = access(KALLSYMS_PATH, F_OK) == 0;
	bool uses_cache = k->uses_cache && has_kallsyms;
	int result;

	kernel_keep_modules(k, session, pause);
	if (!k->has_symbols || k->symbols_too_large || !k->image->counted ||
	    symfile_has_all(session, &description.id))
		return;
	if (BPF_IS_BUILT && k->sampled.bitmap) {
		if ((result = sampled_symbols_keep(&k->sampled, session, &description.id,
						   k->text)) < 0)
			complain(session, result);
		return;
	}
	if (uses_cache && cache_fetch(CACHE_KERNEL, session, &description.id))
		return;
	/* Without kallsyms a System.map is kept, as on another machine its path is another file. */
	result = copy_list(has_kallsyms ? KALLSYMS_PATH : description.symbols, &description.id,
			   session, pause);
	if (uses_cache && result == 0)
		cache_store(CACHE_KERNEL, session, &description.id);
	k->symbols_too_large = result == -EDQUOT;
	if (result < 0)
		complain(session, result);
}
