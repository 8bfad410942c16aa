/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/maps.h"

#define BLOCK_LIMIT 128

struct maps_block {
	uint32_t count;
	struct mapping items[];
};

/* Of a mapping; or, in the last block, just after all of them. */
struct position {
	uint32_t block, index;
};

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

static uint64_t end_of(const struct maps_block *block)
{
	return block->items[block->count - 1].end;
}

/* For a set that is not empty. */
static struct position first_ending_above(const struct maps *maps, uint64_t address)
{
	struct position at = { 0, 0 };
	const struct maps_block *block;

	for (uint32_t high = maps->block_count - 1; at.block < high;) {
		uint32_t middle = at.block + (high - at.block) / 2;

		if (end_of(maps->blocks[middle]) <= address)
			at.block = middle + 1;
		else
			high = middle;
	}
	block = maps->blocks[at.block];
	for (uint32_t high = block->count; at.index < high;) {
		uint32_t middle = at.index + (high - at.index) / 2;

		if (block->items[middle].end <= address)
			at.index = middle + 1;
		else
			high = middle;
	}
	return at;
}

struct mapping *maps_search(const struct maps *maps, uint64_t address)
{
	struct position at;

	if (!maps->count)
		return NULL;
	at = first_ending_above(maps, address);
	return at.index < maps->blocks[at.block]->count ? &maps->blocks[at.block]->items[at.index]
							: NULL;
}

static struct maps_block *resize(struct maps_block *block, uint32_t count)
{
	return realloc(block, sizeof(*block) + count * sizeof(*block->items));
}

/* Puts a block with copies of the mappings before the one of that number.  Takes no references. */
static bool add_block(struct maps *maps, uint32_t before, const struct mapping *items,
		      uint32_t count)
{
	struct maps_block **blocks =
		realloc(maps->blocks, (maps->block_count + 1) * sizeof(struct maps_block *));
	struct maps_block *block = blocks ? resize(NULL, count) : NULL;

	maps->blocks = blocks ? blocks : maps->blocks;
	if (!block)
		return false;
	block->count = count;
	memcpy(block->items, items, count * sizeof(*items));
	memmove(&blocks[before + 1], &blocks[before],
		(maps->block_count++ - before) * sizeof(struct maps_block *));
	blocks[before] = block;
	return true;
}

static bool add_to_block(struct maps *maps, const struct mapping *m)
{
	struct position at = first_ending_above(maps, m->start);
	struct maps_block *block = maps->blocks[at.block];

	if (block->count == BLOCK_LIMIT) {
		if (!add_block(maps, at.block + 1, block->items + BLOCK_LIMIT / 2, BLOCK_LIMIT / 2))
			return false;
		block->count = BLOCK_LIMIT / 2;
		block = resize(block, block->count);
		maps->blocks[at.block] = block ? block : maps->blocks[at.block];
		at = first_ending_above(maps, m->start);
	}
	block = resize(maps->blocks[at.block], maps->blocks[at.block]->count + 1);
	if (!block)
		return false;
	maps->blocks[at.block] = block;
	memmove(&block->items[at.index + 1], &block->items[at.index],
		(block->count++ - at.index) * sizeof(*m));
	block->items[at.index] = *m;
	return true;
}

/* Into a range that is free. */
static bool add(struct maps *maps, const struct mapping *m)
{
	if (!(maps->count ? add_to_block(maps, m) : add_block(maps, 0, m, 1)))
		return false;
	hold(m);
	maps->count++;
	return true;
}

static void remove_at(struct maps *maps, struct position at)
{
	struct maps_block *block = maps->blocks[at.block];

	release(&block->items[at.index]);
	memmove(&block->items[at.index], &block->items[at.index + 1],
		(--block->count - at.index) * sizeof(*block->items));
	maps->count--;
	if (block->count)
		return;
	free(block);
	memmove(&maps->blocks[at.block], &maps->blocks[at.block + 1],
		(--maps->block_count - at.block) * sizeof(struct maps_block *));
}

static bool clear_range(struct maps *maps, uint64_t start, uint64_t end)
{
	for (struct mapping *old; (old = maps_search(maps, start)) && old->start < end;) {
		struct mapping above = *old;

		above.offset += end - above.start;
		above.start = end;
		if (old->start < start) {
			old->end = start;
			if (above.end > end)
				return add(maps, &above);
		} else if (old->end > end) {
			*old = above;
		} else {
			remove_at(maps, first_ending_above(maps, start));
		}
	}
	return true;
}

void maps_insert(struct maps *maps, const struct mapping *mapping)
{
	struct mapping m = *mapping;

	if (m.start >= m.end)
		return;
	maps->last = NULL;
	hold(&m); /* what it replaces may have the only other references */
	if (!clear_range(maps, m.start, m.end) || (m.binary && !add(maps, &m)))
		maps_clear(maps);
	release(&m);
}

/* If what has no identity is a zip, the mapping becomes one of the library in that. */
static void enter_zip(struct mapping *m, struct mapping_use *seen)
{
	struct binary *member = binary_find_member(m->binary, m->offset, seen);

	if (!member)
		return;
	binary_put(m->binary);
	m->binary = member;
	m->offset -= member->slice.start;
	image_put(m->image);
	m->image = binary_image(member, seen);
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
	if (image && m->binary->kind == DB_IMAGE_FILE && m->offset && !seen.ask_again &&
	    !image->provisional && !image_describe(image).id.size)
		enter_zip(m, &seen);
	m->asked_at = seen.ask_again ? time : 0;
}

void maps_copy(struct maps *to, const struct maps *from)
{
	for (uint32_t i = 0; i < from->block_count; i++) {
		const struct maps_block *block = from->blocks[i];

		if (!add_block(to, i, block->items, block->count)) {
			maps_clear(to);
			return;
		}
		for (uint32_t j = 0; j < block->count; j++)
			hold(&block->items[j]);
		to->count += block->count;
	}
}

void maps_clear(struct maps *maps)
{
	for (uint32_t i = 0; i < maps->block_count; i++) {
		for (uint32_t j = 0; j < maps->blocks[i]->count; j++)
			release(&maps->blocks[i]->items[j]);
		free(maps->blocks[i]);
	}
	free(maps->blocks);
	*maps = (struct maps){ 0 };
}
