/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/module_image.h"

#include <sys/utsname.h>

#include "daemon/images/kernel/cache.h"
#include "daemon/images/kernel/module_sysfs.h"
#include "daemon/images/kernel/running.h"
#include "libdb/cache/symfile.h"

#define ATTEMPTS 2

/* A module's symbols: for each an offset, a type and a name. */
struct symbols {
	struct module module; /* a copy, with its own sections: a pause may change the table */
	struct buf list;
	uint64_t core_hash;
	uint64_t last[MODULE_PARTS]; /* offsets */
};

/* Those that one reading of kallsyms is for.  It lists each module's symbols together. */
struct reading {
	struct symbols *items, *current;
	size_t count, begun;
};

static struct symbols symbols_for(const struct module *module)
{
	struct symbols s = { .module = *module };

	s.module.sections = (struct buf){ 0 };
	buf_add(&s.module.sections, module->sections.data, module->sections.size);
	return s;
}

static void free_symbols(struct symbols *s)
{
	buf_free(&s->module.sections);
	buf_free(&s->list);
}

static bool take_symbol(void *context, const struct symlist_entry *entry)
{
	struct reading *r = context;
	struct symbols *s = NULL;
	uint64_t offset;

	for (size_t i = 0; entry->module && !s && i < r->count; i++)
		if (strcmp(entry->module, r->items[i].module.name) == 0)
			s = &r->items[i];
	if (!s)
		return r->begun < r->count;
	r->begun += s != r->current;
	r->current = s;
	if (!module_offset(&s->module, entry->address, &offset) || !symlist_is_code(entry))
		return true;
	buf_add_varint(&s->list, offset);
	buf_add_byte(&s->list, (uint8_t)entry->type);
	buf_add_string(&s->list, entry->name);
	s->last[offset >= DB_MODULE_INIT] = MAX(s->last[offset >= DB_MODULE_INIT], offset);
	if (offset < DB_MODULE_INIT)
		s->core_hash += hash_string(offset, entry->name);
	return true;
}

/* A function ends where a section starts.  The last of all may at most fill its page. */
static void add_ends(struct symfile_writer *out, struct symbols *s)
{
	uint64_t last_start[MODULE_PARTS] = { 0 };

	for (const char *line = buf_text(&s->module.sections); *line;
	     line = strchr(line, '\n') + 1) {
		uint64_t offset = strtoull(line, NULL, 16);

		symfile_add(out, offset, 'd', "");
		last_start[offset >= DB_MODULE_INIT] =
			MAX(last_start[offset >= DB_MODULE_INIT], offset);
	}
	for (int i = 0; i < MODULE_PARTS; i++)
		if (s->last[i] && s->last[i] >= last_start[i])
			symfile_add(out, module_page_end(s->last[i]), 'd', "");
}

static void keep_symbols(struct symbols *s, const struct elfid *id, const struct session *session)
{
	struct cursor in = cursor_over(s->list.data, s->list.size);
	struct symfile_writer out;

	if (!in.left || s->list.failed || s->module.sections.failed ||
	    symfile_begin(&out, session, id) < 0)
		return;
	while (in.left) {
		uint64_t offset = cursor_varint(&in);
		char type = (char)cursor_byte(&in);

		symfile_add(&out, offset, type, cursor_string(&in));
	}
	add_ends(&out, s);
	symfile_finish(&out, 0);
}

/* Sets an identity that is empty from the symbols. */
static void keep_at_once(const struct module *module, struct elfid *id,
			 const struct session *session)
{
	struct symbols symbols = symbols_for(module);

	running_kernel_symbols(KALLSYMS_PATH, take_symbol,
			       &(struct reading){ .items = &symbols, .count = 1 });
	if (!id->size && symbols.list.size) {
		elfid_of_hash(symbols.core_hash, id);
		id->kind = ELFID_SYMBOL_HASH;
	}
	if (symbols.last[MODULE_INIT] || !kept_exists(session, id, KEPT_SYMBOLS))
		keep_symbols(&symbols, id, session);
	free_symbols(&symbols);
}

static long long count_uevents(void)
{
	long long count = 0;

	file_read_number(MODULES_EVENTS_PATH, &count);
	return count;
}

/* kallsyms is read by position, so a module that comes or goes meanwhile can hide symbols. */
static bool read_undisturbed(struct reading *r, struct db_pause pause)
{
	for (int attempt = 0; r->count && attempt < ATTEMPTS; attempt++) {
		long long before = count_uevents();

		*r = (struct reading){ .items = r->items, .count = r->count };
		for (size_t i = 0; i < r->count; i++)
			buf_clear(&r->items[i].list);
		if (running_kernel_symbols_paced(KALLSYMS_PATH, take_symbol, r, pause) == 0 &&
		    count_uevents() == before)
			return true;
	}
	return false;
}

void module_image_keep_symbols(struct modules *m, const struct session *session, bool uses_cache,
			       struct db_pause pause)
{
	struct reading r = { 0 };

	for (size_t i = 0; i < m->count; i++) {
		struct module *module = &m->items[i];

		if (module->needs_symbols &&
		    !kept_exists(session, &module->build_id, KEPT_SYMBOLS) &&
		    !(uses_cache && cache_fetch(CACHE_MODULES, session, &module->build_id)) &&
		    modules_is_loaded(module) && ARRAY_RESERVE(r.items, r.count))
			r.items[r.count++] = symbols_for(module);
		module->needs_symbols = false;
	}
	/* A list that is in doubt serves this session, as some machines never lack uevents. */
	uses_cache &= read_undisturbed(&r, pause);
	for (size_t i = 0; i < r.count; i++) {
		const struct module *module = &r.items[i].module;

		/* Another build may have taken its name and its place meanwhile. */
		if (module_sysfs_instance(module->name) == module->instance)
			keep_symbols(&r.items[i], &module->build_id, session);
		if (uses_cache)
			cache_store(CACHE_MODULES, session, &module->build_id);
		free_symbols(&r.items[i]);
	}
	free(r.items);
}

struct image *module_image(struct module *module, struct htable *images,
			   const struct session *session)
{
	struct db_image description = { .kind = DB_IMAGE_MODULE };
	bool loaded = modules_is_loaded(module);
	bool loading = module->parts[MODULE_INIT].until == MODULES_FOR_EVER;
	char name[1 + sizeof(module->name)];
	struct utsname system;

	if (!module->has_sysfs && loaded)
		module_sysfs_read(module);
	description.id = module->build_id;
	if (module->has_sysfs && loaded && (loading || !description.id.size))
		keep_at_once(module, &description.id, session);
	else
		module->needs_symbols = module->has_sysfs && loaded;

	snprintf(name, sizeof(name), "/%s", module->name);
	uname(&system);
	description.name = name;
	description.version = system.release;
	description.sections = buf_text(&module->sections);
	return image_find(images, &description);
}
