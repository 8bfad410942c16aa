/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/resolve.h"

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/base/sort.h"
#include "report/symbols/demangle.h"
#include "report/symbols/dwarf.h"

static int compare_places(const void *left, const void *right)
{
	const struct leaf *a = *(struct leaf *const *)left, *b = *(struct leaf *const *)right;

	return a->image != b->image ? COMPARE(a->image->serial, b->image->serial)
				    : COMPARE(a->address, b->address);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;

	return a->image != b->image ? COMPARE(a->image->serial, b->image->serial)
				    : COMPARE(a->offset, b->offset);
}

/* Makes the site that of the innermost inlined function, with the others around it. */
static void split_inlined(struct site *site, const struct inlining *inlining)
{
	const struct symbol *real = site->symbol;

	for (; inlining; inlining = inlining->outer) {
		struct site *outer = memory_lasting(sizeof(*outer));

		*outer = *site;
		outer->symbol = real;
		outer->location = inlining->called_at;
		site->symbol = image_inlined(site->image, inlining->name, inlining->declared,
					     site->address);
		site->outer = outer;
		site = outer;
	}
}

/* For one image. */
struct resolver {
	struct dwarf *dwarf;
	unsigned what;
	struct symbol *latest;
};

static void resolve_site(struct resolver *r, struct site *site)
{
	struct symbol *symbol;

	if (!image_address(site->image, site->offset, &site->address))
		return;
	symbol = symtab_find_again(&site->image->symbols, r->latest, site->address);
	site->symbol = r->latest = symbol;
	if (r->what & RESOLVE_LINES) {
		site->location = dwarf_location(r->dwarf, site->address);
		if (symbol && !symbol->location.file)
			symbol->location = dwarf_entry_location(r->dwarf, symbol->start);
	}
	if (r->what & RESOLVE_INLINED)
		split_inlined(site, dwarf_inlined(r->dwarf, site->address, symbol));
	if (symbol && site->image->recorded.kind == DB_IMAGE_ANON)
		site->symbol =
			image_inlined(site->image, symbol->name, symbol->location, symbol->start);
}

/* Returns the first of the next image. */
static struct leaf **resolve_leaves(struct resolver *r, struct leaf **next,
				    const struct image *image)
{
	struct site site = { 0 };

	for (; *next && (*next)->image == image; next++) {
		struct leaf *leaf = *next;

		if (!site.image || site.offset != leaf->address) {
			site = (struct site){ .image = leaf->image, .offset = leaf->address };
			resolve_site(r, &site);
		}
		leaf->address = site.address;
		if (r->what & RESOLVE_NO_ADDRESSES)
			leaf->address = site.symbol ? site.symbol->start : 0;
		leaf->symbol = site.symbol;
		leaf->location = site.location;
		leaf->outer = site.outer;
	}
	return next;
}

/* Goes by image and then by offset, as far as those fit. */
static uint64_t key_of(const struct image *image, uint64_t offset)
{
	const uint64_t most_serial = (1 << 16) - 1, most_offset = (UINT64_C(1) << 48) - 1;

	if (image->serial >= most_serial)
		return UINT64_MAX;
	return (uint64_t)image->serial << 48 | MIN(offset, most_offset);
}

static uint64_t key_of_place(UNUSED void *context, const void *leaf)
{
	const struct leaf *l = *(struct leaf *const *)leaf;

	return key_of(l->image, l->address);
}

static uint64_t key_of_site(UNUSED void *context, const void *site)
{
	const struct site *s = *(struct site *const *)site;

	return key_of(s->image, s->offset);
}

/* The leaves and the sites are each sorted, and start with those of the image if it has any. */
static void load_image(struct image *image, struct leaf *const *leaf, struct site *const *site,
		       const struct search *search, unsigned what)
{
	struct search own = *search;
	uint64_t *wanted = NULL;
	size_t count = 0;

	while (!(what & RESOLVE_ALL_SYMBOLS)) {
		bool has_leaf = *leaf && (*leaf)->image == image;
		bool has_site = *site && (*site)->image == image;

		if (has_leaf && (!has_site || (*leaf)->address < (*site)->offset))
			*APPEND(wanted, count) = (*leaf++)->address;
		else if (has_site)
			*APPEND(wanted, count) = (*site++)->offset;
		else
			break;
	}
	image->wanted = wanted;
	image->wanted_count = count;
	own.root = image->root ? image->root : own.root;
	image_load(image, &own, what & (RESOLVE_LINES | RESOLVE_INLINED | RESOLVE_DEBUG_FILES));
	image->wanted = NULL;
	image->wanted_count = 0;
	free(wanted);
}

/* These two are by image and offset, and end with NULL. */
static struct leaf **sorted_leaves(const struct profile *p)
{
	struct leaf **leaves = memory_zeroed(p->leaf_count + 1, sizeof(struct leaf *));

	for (size_t i = 0; i < p->leaf_count; i++)
		leaves[i] = &p->leaves[i];
	sort_by_key(leaves, p->leaf_count, sizeof(struct leaf *), key_of_place, NULL,
		    compare_places);
	return leaves;
}

static struct site **sorted_sites(const struct profile *p)
{
	struct site **sites = memory_zeroed(p->sites.count + 1, sizeof(struct site *));
	size_t count = 0;

	htable_for_each(node, &p->sites)
		sites[count++] = container_of(node, struct site, node);
	sort_by_key(sites, count, sizeof(struct site *), key_of_site, NULL, compare_sites);
	return sites;
}

void resolve_profile(struct profile *p, const struct search *search, unsigned what)
{
	struct leaf **leaves = sorted_leaves(p), **leaf = leaves;
	struct site **sites = sorted_sites(p), **site = sites;
	bool wants_dwarf = what & (RESOLVE_LINES | RESOLVE_INLINED);

	while (*leaf || *site) {
		bool leaf_first =
			!*site || (*leaf && (*leaf)->image->serial < (*site)->image->serial);
		struct image *image = leaf_first ? (*leaf)->image : (*site)->image;
		struct resolver r = { .what = what };

		say_progress("naming", path_base(image->name), image->serial, p->images.count);
		load_image(image, leaf, site, search, what);
		r.dwarf = wants_dwarf ? dwarf_open(image) : NULL;
		leaf = resolve_leaves(&r, leaf, image);
		while (*site && (*site)->image == image)
			resolve_site(&r, *site++);
		dwarf_close(r.dwarf);
	}
	say_progress(NULL, NULL, 0, 0);
	free(leaves);
	free(sites);
	profile_fold(p);
}

static bool has_name(const struct strlist *names, const char *name)
{
	return strlist_has(names, name) || strlist_has(names, demangle(name, DEMANGLE_NORMAL)) ||
	       strlist_has(names, demangle(name, DEMANGLE_SMART));
}

bool resolve_is_named_in(const struct strlist *names, const struct symbol *symbol)
{
	if (!symbol || !names->count)
		return false;
	for (const struct alias *alias = symbol->aliases; alias && strstr(symbol->name, " (or ");
	     alias = alias->next)
		if (has_name(names, alias->name))
			return true;
	return has_name(names, symbol->name);
}

void resolve_filter(struct profile *p, const struct strlist *include, const struct strlist *exclude,
		    bool inlined)
{
	const struct symbol *judged = NULL;
	bool keep = !include->count;
	size_t kept = 0;

	if (!include->count && !exclude->count)
		return;
	for (size_t i = 0; i < p->leaf_count; i++) {
		const struct symbol *symbol = p->leaves[i].symbol;

		for (const struct site *in = p->leaves[i].outer; in && !inlined; in = in->outer)
			symbol = in->symbol;
		if (symbol != judged) {
			judged = symbol;
			keep = (!include->count || resolve_is_named_in(include, judged)) &&
			       !resolve_is_named_in(exclude, judged);
		}
		if (keep)
			p->leaves[kept++] = p->leaves[i];
	}
	p->leaf_count = kept;
	profile_fold(p);
}
