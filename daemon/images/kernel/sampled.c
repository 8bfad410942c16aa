/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/sampled.h"

#include "libdb/cache/symfile.h"

#define MAX_LIST (16 << 20)

struct function {
	uint64_t start, end;
	size_t name; /* where it is among the names */
};

struct functions {
	struct function *items;
	size_t count;
	struct buf names;
};

void sampled_symbols_open(struct sampled_symbols *s)
{
	if (namer_open(&s->namer) &&
	    !(s->bitmap = calloc(SAMPLED_MAX_TEXT / SAMPLED_GRANULE / 8, 1)))
		namer_close(&s->namer);
}

void sampled_symbols_close(struct sampled_symbols *s)
{
	if (s->bitmap)
		namer_close(&s->namer);
	free(s->bitmap);
	*s = (struct sampled_symbols){ 0 };
}

static void add(struct functions *all, uint64_t start, uint64_t end, const char *name)
{
	all->names.failed |= !ARRAY_RESERVE(all->items, all->count);
	if (!all->names.failed)
		all->items[all->count++] = (struct function){ start, end, all->names.size };
	buf_add_string(&all->names, name);
}

/* Each entry ends the one before. */
static void take_listed(void *context, uint64_t offset, char type, const char *name)
{
	struct functions *all = context;

	if (all->count && !all->items[all->count - 1].end)
		all->items[all->count - 1].end = offset;
	if (type != SYMFILE_ORIGIN && *name)
		add(all, offset, 0, name);
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct function *)a)->start, ((const struct function *)b)->start);
}

/* Appends the new functions that overlap sampled granules.  The old ones have to be in order. */
static void add_new(struct functions *all, const struct sampled_symbols *s, uint64_t text)
{
	size_t known = all->count, next = 0;
	struct named_function found;

	for (uint64_t at = 0; at / SAMPLED_GRANULE / 8 < s->used;) {
		size_t bit = (size_t)(at / SAMPLED_GRANULE);
		unsigned rest = s->bitmap[bit / 8] >> bit % 8;

		if (!(rest & 1)) {
			at = SAMPLED_GRANULE * (uint64_t)(rest ? bit + 1 : (bit | 7) + 1);
			continue;
		}
		while (next < known && all->items[next].end <= at)
			next++;
		if (next < known && all->items[next].start <= at) {
			at = all->items[next].end;
		} else if (namer_find(&s->namer, text + at, &found) && found.start >= text) {
			add(all, found.start - text, found.start - text + found.size, found.name);
			at = MAX(found.start - text + found.size, at + 1);
		} else {
			at = SAMPLED_GRANULE * (uint64_t)(bit + 1);
		}
	}
}

static int write_list(const struct functions *all, const struct session *session,
		      const struct elfid *id, uint64_t text)
{
	struct symfile_writer out;
	int result = symfile_begin(&out, session, id);

	if (result < 0)
		return result;
	symfile_add(&out, text, SYMFILE_ORIGIN, SYMFILE_PARTIAL);
	for (const struct function *f = all->items; f < all->items + all->count; f++) {
		symfile_add(&out, f->start, 't', (const char *)all->names.data + f->name);
		if (f + 1 == all->items + all->count || f[1].start > f->end)
			symfile_add(&out, f->end, 'd', "");
	}
	return symfile_finish(&out, 0);
}

int sampled_symbols_keep(struct sampled_symbols *s, const struct session *session,
			 const struct elfid *id, uint64_t text)
{
	struct functions all = { 0 };
	struct buf list = { 0 };
	size_t known;
	int result = 0;

	if (file_read(session->dir, kept_path(id, KEPT_SYMBOLS).text, MAX_LIST, &list) < 0 ||
	    !symfile_read(cursor_over(list.data, list.size), take_listed, &all))
		all.count = 0;
	known = all.count;
	add_new(&all, s, text);
	array_sort(all.items, all.count, sizeof(*all.items), compare_functions);
	if (all.names.failed)
		result = -ENOMEM;
	else if (all.count > known || !list.size)
		result = write_list(&all, session, id, text);
	if (result == 0) {
		memset(s->bitmap, 0, s->used);
		s->used = 0;
	}
	free(all.items);
	buf_free(&all.names);
	buf_free(&list);
	return result;
}
