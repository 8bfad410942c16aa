/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/feedback/hits.h"

#include "report/base/memory.h"
#include "report/base/sort.h"

static uint64_t hit_key(const void *item, unsigned n)
{
	const struct hit *hit = item;

	return n == 0 ? hit->image->serial : n == 1 ? hit->function->start : hit->address;
}

struct hits hits_collect(const struct profile *p)
{
	/* A program's name also selects its libraries, whose functions may have the same names. */
	const struct image *only =
		p->meta.names_one_binary && p->sample_count ? format_one_image(p) : NULL;
	struct hits hits = { 0 };
	size_t kept = 0;

	for (const struct sample *s = p->samples; s < p->samples + p->sample_count; s++) {
		const struct image *image = s->at->image;
		const struct symbol *function = symtab_find(&image->symbols, s->at->address);

		if (image->recorded.kind == DB_IMAGE_FILE && image->object && function &&
		    (!only || image == only))
			*APPEND(hits.items, hits.count) =
				(struct hit){ image, function, s->at->address, s->count };
	}
	sort_by_keys(hits.items, hits.count, sizeof(*hits.items), hit_key, 3, NULL);
	for (size_t i = 0; i < hits.count; i++) {
		const struct hit *hit = &hits.items[i];

		if (kept && hits.items[kept - 1].image == hit->image &&
		    hits.items[kept - 1].address == hit->address)
			hits.items[kept - 1].count += hit->count;
		else
			hits.items[kept++] = *hit;
	}
	hits.count = kept;
	return hits;
}

struct hits hits_take_function(struct hits *rest)
{
	struct hits first = { rest->items, 0 };

	for (; rest->count && rest->items->function == first.items->function; rest->items++) {
		rest->count--;
		first.count++;
	}
	return first;
}

int hits_check(const struct profile *p, const struct view *view, struct errmsg *err)
{
	if (profile_is_timed(p))
		return errmsg_set(err, -EINVAL,
				  "an optimiser cannot shorten waits; leave out --time");
	return format_check_one_event(p, view, err);
}
