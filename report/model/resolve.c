/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/resolve.h"

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/glob.h"
#include "report/base/memory.h"
#include "report/base/sort.h"
#include "report/symbols/demangle.h"
#include "report/symbols/dwarf.h"
#include "report/symbols/folding.h"
#include "report/symbols/loading.h"

#define GLOB_CHARACTERS "*?[\\"

static uint64_t location_key(const void *item, unsigned n)
{
	const struct location *location = *(struct location *const *)item;

	return n ? location->offset : location->image->serial;
}

/* Makes the location that of the innermost inlined function, with the others around it. */
static void split_inlined(struct location *location, const struct inlining *inlining)
{
	const struct symbol *real = location->symbol;

	for (; inlining; inlining = inlining->outer) {
		struct location *outer = memory_lasting(sizeof(*outer));

		*outer = *location;
		outer->symbol = real;
		outer->source = inlining->called_at;
		location->symbol = image_inlined(location->image, inlining->name,
						 inlining->declared, location->address);
		location->outer = outer;
		location = outer;
	}
}

/* For one image. */
struct resolver {
	struct dwarf *dwarf;
	unsigned what;
	struct symbol *latest;
};

/* False unless it is in code that a jitdump lists. */
static bool resolve_generated(const struct resolver *r, struct location *location)
{
	const struct jitcode *j = &location->image->jit;
	const struct jit_piece *piece = jitcode_piece(j, location->offset, &location->address);
	struct source_line declared = { 0 };

	if (piece && (r->what & RESOLVE_LINES)) {
		declared = jitcode_line(j, piece, piece->start);
		location->source = jitcode_line(j, piece, location->address);
	}
	if (piece)
		location->symbol =
			image_inlined(location->image, piece->name, declared, piece->start);
	return piece;
}

static void resolve_location(struct resolver *r, struct location *location)
{
	struct symbol *symbol;

	if (location->image->jit.count && resolve_generated(r, location))
		return;
	if (!image_address(location->image, location->offset, &location->address))
		return;
	symbol = symtab_find_again(&location->image->symbols, r->latest, location->address);
	location->symbol = r->latest = symbol;
	if (r->what & RESOLVE_LINES) {
		location->source = dwarf_location(r->dwarf, location->address);
		if (symbol && !symbol->source.file)
			symbol->source = dwarf_entry_location(r->dwarf, symbol->start);
	}
	if (r->what & RESOLVE_INLINED)
		split_inlined(location, dwarf_inlined(r->dwarf, location->address, symbol));
	if (symbol && location->image->recorded.kind == DB_IMAGE_ANON)
		location->symbol =
			image_inlined(location->image, symbol->name, symbol->source, symbol->start);
}

void resolve_load_image(struct image *image, const struct search *search, unsigned what)
{
	struct search own = *search;
	struct strlist dirs = { 0 };

	/* An archive stands in for the root.  One that the user gives is then an image path. */
	own.root = image->root ? image->root : own.root;
	if (image->root && search->root) {
		for (size_t i = 0; i < search->dirs.count; i++)
			memory_need(strlist_add(&dirs, search->dirs.items[i]));
		memory_need(strlist_add(&dirs, search->root));
		own.dirs = dirs;
	}
	image_load(image, &own, what & (RESOLVE_LINES | RESOLVE_INLINED | RESOLVE_DEBUG_FILES));
	strlist_free(&dirs);
}

/* The locations are all of one image, by rising offset. */
static void resolve_image(struct location **locations, size_t count, const struct search *search,
			  unsigned what)
{
	struct image *image = (*locations)->image;
	uint64_t *wanted = memory_zeroed(count, sizeof(*wanted));
	struct resolver r = { .what = what };

	for (size_t i = 0; i < count; i++)
		wanted[i] = locations[i]->offset;
	image->wanted = wanted;
	image->wanted_count = what & RESOLVE_ALL_SYMBOLS ? 0 : count;
	resolve_load_image(image, search, what);
	folding_mark(image);
	image->wanted = NULL;
	image->wanted_count = 0;
	free(wanted);

	r.dwarf = what & (RESOLVE_LINES | RESOLVE_INLINED) ? dwarf_open(image) : NULL;
	for (struct location **at = locations; at < locations + count; at++) {
		resolve_location(&r, *at);
		if (what & RESOLVE_NO_ADDRESSES)
			(*at)->address = (*at)->symbol ? (*at)->symbol->start : 0;
	}
	dwarf_close(r.dwarf);
}

void resolve_profile(struct profile *p, const struct search *search, unsigned what)
{
	size_t count = profile_location_count(p);
	struct location **all = memory_zeroed(count, sizeof(struct location *));

	for (uint32_t i = 0; i < count; i++)
		all[i] = profile_location(p, i);
	sort_by_keys(all, count, sizeof(struct location *), location_key, 2, NULL);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct image *image = all[first]->image;

		while (end < count && all[end]->image == image)
			end++;
		log_progress("naming", path_base(image->name), image->serial, p->images.count);
		/* A script's frames are recorded with their names. */
		if (image->recorded.kind != DB_IMAGE_SCRIPT)
			resolve_image(all + first, end - first, search, what);
	}
	log_progress(NULL, NULL, 0, 0);
	free(all);
	profile_fold(p);
}

static bool matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 ||
	       (strpbrk(pattern, GLOB_CHARACTERS) && glob_matches(pattern, name));
}

static bool is_called(const char *name, const char *pattern,
		      bool (*test)(const char *pattern, const char *name))
{
	return test(pattern, name) || test(pattern, demangle(name, DEMANGLE_NORMAL)) ||
	       test(pattern, demangle(name, DEMANGLE_SMART));
}

bool resolve_list_has(const struct strlist *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (is_called(name, names->items[i], matches))
			return true;
	return false;
}

static bool is_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static bool has_function(const struct profile *p, const char *name)
{
	const struct symbol *tried = NULL;

	for (uint32_t i = 0; i < profile_location_count(p); i++)
		for (const struct location *at = profile_location(p, i); at;
		     tried = at->symbol, at = at->outer)
			if (at->symbol && at->symbol != tried &&
			    is_called(at->symbol->name, name, is_equal))
				return true;
	return false;
}

void resolve_quote_exact_names(const struct profile *p, struct strlist *names)
{
	for (size_t i = 0; i < names->count; i++) {
		struct buf quoted = { 0 };

		if (!strpbrk(names->items[i], GLOB_CHARACTERS) || !has_function(p, names->items[i]))
			continue;
		for (const char *at = names->items[i]; *at; at++)
			buf_printf(&quoted, "%s%c", strchr(GLOB_CHARACTERS, *at) ? "\\" : "", *at);
		free(names->items[i]);
		names->items[i] = memory_check(buf_take(&quoted));
	}
}

bool resolve_is_named_in(const struct strlist *names, const struct symbol *symbol)
{
	if (!symbol || !names->count)
		return false;
	for (const struct alias *alias = symbol->aliases; alias && strstr(symbol->name, " (or ");
	     alias = alias->next)
		if (resolve_list_has(names, alias->name))
			return true;
	return resolve_list_has(names, symbol->name);
}

void resolve_filter(struct profile *p, const struct strlist *include, const struct strlist *exclude,
		    bool inlined)
{
	const struct symbol *judged = NULL;
	bool keep = !include->count;
	size_t kept = 0;

	if (!include->count && !exclude->count)
		return;
	for (size_t i = 0; i < p->sample_count; i++) {
		const struct symbol *symbol = p->samples[i].at->symbol;

		for (const struct location *in = p->samples[i].at->outer; in && !inlined;
		     in = in->outer)
			symbol = in->symbol;
		if (symbol != judged) {
			judged = symbol;
			keep = (!include->count || resolve_is_named_in(include, judged)) &&
			       !resolve_is_named_in(exclude, judged);
		}
		if (keep)
			p->samples[kept++] = p->samples[i];
	}
	p->sample_count = kept;
	profile_fold(p);
}
