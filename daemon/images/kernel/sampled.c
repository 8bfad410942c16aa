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
	s->is_open = namer_open(&s->namer);
}

void sampled_symbols_close(struct sampled_symbols *s)
{
	if (s->is_open)
		namer_close(&s->namer);
	intmap_free(&s->offsets);
	s->is_open = false;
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

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct function *)a)->start, ((const struct function *)b)->start);
}

/* Both the offsets and the functions that it has at first are in order. */
static void add_new(struct functions *all, const struct namer *namer, const uint64_t *offsets,
		    size_t count, uint64_t text)
{
	size_t known = all->count, next = 0;
	struct named_function found;
	uint64_t named_to = 0;

	for (const uint64_t *at = offsets; at < offsets + count; at++) {
		while (next < known && all->items[next].end <= *at)
			next++;
		if (*at < named_to || (next < known && all->items[next].start <= *at) ||
		    !namer_find(namer, text + *at, &found) || found.start < text)
			continue;
		named_to = found.start - text + found.size;
		add(all, found.start - text, named_to, found.name);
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
	uint64_t *offsets = calloc(intmap_size(&s->offsets) + 1, sizeof(*offsets));
	struct functions all = { 0 };
	struct buf list = { 0 };
	size_t count = 0, known;
	int result = 0;

	if (!offsets)
		return -ENOMEM;
	for (const struct intmap_slot *slot = s->offsets.slots;
	     slot && slot < s->offsets.slots + s->offsets.capacity; slot++)
		if (slot->number)
			offsets[count++] = slot->key;
	array_sort(offsets, count, sizeof(*offsets), compare_offsets);
	if (file_read(session->dir, kept_path(id, KEPT_SYMBOLS).text, MAX_LIST, &list) < 0 ||
	    !symfile_read(cursor_over(list.data, list.size), take_listed, &all))
		all.count = 0;
	known = all.count;
	add_new(&all, &s->namer, offsets, count, text);
	array_sort(all.items, all.count, sizeof(*all.items), compare_functions);
	if (all.names.failed)
		result = -ENOMEM;
	else if (all.count > known || !list.size)
		result = write_list(&all, session, id, text);
	if (result == 0)
		intmap_free(&s->offsets);
	free(offsets);
	free(all.items);
	buf_free(&all.names);
	buf_free(&list);
	return result;
}
