/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/maps.h"

static void hold(const struct mapping *m)
{
	binary_get(m->binary);
	image_get(m->image);
}

static void release(const struct mapping *m)
{
	image_put(m->image);
	binary_put(m->binary);
}

static uint32_t first_ending_above(const struct maps *maps, uint64_t address)
{
	uint32_t low = 0, high = maps->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (maps->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct mapping *maps_search(const struct maps *maps, uint64_t address)
{
	uint32_t index = first_ending_above(maps, address);

	return index < maps->count ? &maps->items[index] : NULL;
}

/* Replaces the items from first up to end with the pieces. */
static void splice_in(struct maps *maps, uint32_t first, uint32_t end, const struct mapping *pieces,
		      uint32_t added)
{
	uint32_t count = maps->count - (end - first) + added;

	if (count > maps->count) {
		struct mapping *items = realloc(maps->items, count * sizeof(*items));

		if (!items) {
			maps_clear(maps);
			return;
		}
		maps->items = items;
	}
	for (uint32_t i = 0; i < added; i++)
		hold(&pieces[i]);
	for (uint32_t i = first; i < end; i++)
		release(&maps->items[i]);
	memmove(&maps->items[first + added], &maps->items[end],
		(maps->count - end) * sizeof(*pieces));
	memcpy(&maps->items[first], pieces, added * sizeof(*pieces));
	maps->count = count;
	maps->last = 0;
}

void maps_insert(struct maps *maps, const struct mapping *m)
{
	uint32_t first = first_ending_above(maps, m->start), end = first, added = 0;
	struct mapping pieces[3];

	if (m->start >= m->end)
		return;
	while (end < maps->count && maps->items[end].start < m->end)
		end++;
	if (first < end && maps->items[first].start < m->start) {
		pieces[added] = maps->items[first];
		pieces[added++].end = m->start;
	}
	if (m->binary)
		pieces[added++] = *m;
	if (first < end && maps->items[end - 1].end > m->end) {
		pieces[added] = maps->items[end - 1];
		pieces[added].offset += m->end - pieces[added].start;
		pieces[added++].start = m->end;
	}
	if (added || first < end)
		splice_in(maps, first, end, pieces, added);
}

void maps_find_image(struct mapping *m, uint32_t tid, uint64_t time)
{
	struct mapping_use seen = { tid, m->start, m->end, m->made_at, time, false };
	struct image *image;

	/* The frames of one sample borrow the image, so it stays for as long as the time does. */
	if (m->image && time == m->asked_at)
		return;
	image = binary_image(m->binary, &seen);
	image_put(m->image);
	m->image = image;
	m->asked_at = seen.ask_again ? time : 0;
}

void maps_copy(struct maps *to, const struct maps *from)
{
	if (from->count)
		splice_in(to, 0, 0, from->items, from->count);
}

void maps_clear(struct maps *maps)
{
	for (uint32_t i = 0; i < maps->count; i++)
		release(&maps->items[i]);
	free(maps->items);
	*maps = (struct maps){ 0 };
}
