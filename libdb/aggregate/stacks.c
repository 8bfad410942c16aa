/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/aggregate/stacks.h"

#include "libdb/aggregate/order.h"

#define FIRST_CAPACITY 256
#define BYTES_PER_NODE (sizeof(struct stack_node) + 2 * sizeof(uint32_t))

static inline bool is_same(const struct stack_node *a, const struct stack_node *b)
{
	return a->offset == b->offset && a->parent == b->parent && a->place == b->place;
}

/*
 * A node is hashed by its whole path, and not by its parent's number.  So the slots of all of a
 * stack are known at once, and their cache misses overlap.
 */
static inline uint32_t hash_step(uint32_t parent, uint64_t offset, uint64_t image_key)
{
	return (uint32_t)hash_mix(((uint64_t)parent << 32) + offset + image_key);
}

static inline uint32_t *home_of(const struct stacks *s, uint32_t hash)
{
	return &s->index[hash & (2 * s->capacity - 1)];
}

static inline uint32_t *slot_for(const struct stacks *s, const struct stack_node *key,
				 uint32_t hash)
{
	while (*home_of(s, hash) && !is_same(&s->nodes[*home_of(s, hash) - 1], key))
		hash++;
	return home_of(s, hash);
}

/* "hashes" has room for one to each node. */
static void fill_index(struct stacks *s, uint32_t *hashes)
{
	for (uint32_t i = 0; i < s->count; i++) {
		const struct stack_node *node = &s->nodes[i];
		uint32_t hash = node->parent == STACKS_ROOT
					? hash_step(0, node->offset, node->place)
					: hash_step(hashes[node->parent], node->offset,
						    s->places[node->place]->image->key);

		for (hashes[i] = hash; *home_of(s, hash);)
			hash++;
		*home_of(s, hash) = i + 1;
	}
}

bool stacks_reserve(struct stacks *s, size_t depth, size_t limit)
{
	uint32_t capacity = MAX(s->capacity, FIRST_CAPACITY), *index;
	struct stack_node *nodes;
	size_t bytes;

	while (s->count + depth >= capacity)
		capacity *= 2;
	bytes = s->bytes + (capacity - s->capacity) * BYTES_PER_NODE;
	if (bytes > limit || capacity == s->capacity)
		return bytes <= limit;
	nodes = realloc(s->nodes, capacity * sizeof(*nodes));
	s->nodes = nodes ? nodes : s->nodes;
	index = nodes ? calloc(2 * (size_t)capacity, sizeof(*index)) : NULL;
	if (!index)
		return false;
	free(s->index);
	s->index = index;
	s->capacity = capacity;
	s->bytes = bytes;
	/* At least half of the nodes are still free. */
	fill_index(s, (uint32_t *)(void *)(nodes + s->count));
	return true;
}

static uint32_t node_for(struct stacks *s, struct stack_node key, uint32_t hash)
{
	uint32_t *slot = slot_for(s, &key, hash);

	if (!*slot) {
		s->nodes[s->count] = key;
		*slot = ++s->count;
	}
	return *slot - 1;
}

static const struct stack_place *place_for(struct stacks *s, const struct frame *frame,
					   const struct db_owner *process)
{
	uint64_t start = frame->region_start;
	uint32_t tgid = frame->region_end ? process->region_tgid : 0;
	uint64_t hash = frame->region_end ? hash_mix(start + tgid) : frame->image->key;
	struct db_owner region = *process;
	struct stack_place *place;

	htable_for_each_match(node, &s->place_table, hash) {
		place = container_of(node, struct stack_place, node);
		if (place->image == frame->image && place->region_start == start &&
		    place->region_tgid == tgid)
			return place;
	}
	place = ARRAY_RESERVE(s->places, s->place_count) ? calloc(1, sizeof(*place)) : NULL;
	if (place && frame->region_end) {
		region.region_start = start;
		region.region_end = frame->region_end;
		db_owner_encode(&region, &place->region);
	}
	if (!place || place->region.failed) {
		if (place)
			buf_free(&place->region);
		free(place);
		return NULL;
	}
	place->image = image_get(frame->image);
	place->image->counted = true;
	place->number = s->place_count;
	place->region_start = start;
	place->region_tgid = tgid;
	s->places[s->place_count++] = place;
	s->bytes += sizeof(*place) + place->region.capacity + sizeof(struct image);
	htable_insert(&s->place_table, &place->node, hash);
	return place;
}

/* Sets hashes[n] for the node that is n frames from the root. */
static void prefetch_path(const struct stacks *s, const struct frame *frames, size_t depth,
			  uint32_t *hashes)
{
	for (size_t n = 1; n <= depth; n++) {
		const struct frame *frame = &frames[depth - n];

		hashes[n] = hash_step(hashes[n - 1], frame->offset, frame->image->key);
		__builtin_prefetch(home_of(s, hashes[n]));
	}
	for (size_t n = 1; n <= depth; n++)
		__builtin_prefetch(&s->nodes[MAX(*home_of(s, hashes[n]), 1) - 1]);
}

bool stacks_add(struct stacks *s, uint32_t context, enum db_stack_end end,
		const struct frame *frames, size_t depth, const struct db_owner *process,
		uint64_t count)
{
	const struct stack_place *place = NULL;
	uint32_t hashes[1 + DB_MAX_DEPTH], at;

	hashes[0] = hash_step(0, context, end);
	prefetch_path(s, frames, depth, hashes);
	at = node_for(s, (struct stack_node){ context, STACKS_ROOT, end, 0 }, hashes[0]);
	for (size_t n = 1; n <= depth; n++) {
		const struct frame *frame = &frames[depth - n];

		if (!place || place->image != frame->image || frame->region_end)
			place = place_for(s, frame, process);
		if (!place)
			return false;
		at = node_for(s, (struct stack_node){ frame->offset, at, place->number, 0 },
			      hashes[n]);
	}
	s->nodes[at].count += count;
	s->samples += count;
	return true;
}

/* Writes each place with its distinct offsets, and gives each node the number of its own. */
static void encode_places(const struct stacks *s, const uint32_t *sorted, size_t count,
			  uint32_t *numbers, struct buf *out)
{
	const uint32_t *at = sorted, *end = sorted + count;
	struct buf steps = { 0 };
	uint32_t numbered = 0;

	buf_add_varint(out, s->place_count);
	for (uint32_t place = 0; place < s->place_count; place++) {
		const struct buf *region = &s->places[place]->region;
		uint32_t first = numbered;

		for (uint64_t last = 0; at < end && s->nodes[*at].place == place; at++) {
			uint64_t offset = s->nodes[*at].offset;

			if (numbered == first || offset != last) {
				buf_add_varint(&steps, offset - last);
				numbered++;
			}
			numbers[*at] = numbered - 1;
			last = offset;
		}
		db_stacks_add_place(out, s->places[place]->image->key,
				    cursor_over(region->data, region->size), numbered - first);
		buf_add(out, steps.data, steps.size);
		out->failed |= steps.failed;
		buf_clear(&steps);
	}
	buf_free(&steps);
}

static uint32_t encode_run(const struct stacks *s, uint32_t first, const uint32_t *numbers,
			   struct buf *out)
{
	uint32_t end = first + 1;

	while (end < s->count && s->nodes[end].parent == end - 1 && !s->nodes[end - 1].count)
		end++;
	db_stacks_add_run(out, first - s->nodes[first].parent, end - first);
	for (uint32_t i = first; i < end; i++)
		buf_add_varint(out, numbers[i]);
	buf_add_varint(out, s->nodes[end - 1].count);
	return end;
}

void stacks_encode(const struct stacks *s, context_describer *describe, const void *state,
		   struct buf *out)
{
	uint32_t *numbers = calloc(3 * (size_t)s->count + 1, sizeof(*numbers)), *frames;
	uint32_t count = 0;

	out->failed |= !numbers;
	if (!numbers)
		return;
	frames = numbers + s->count;
	for (uint32_t i = 0; i < s->count; i++)
		if (s->nodes[i].parent != STACKS_ROOT)
			frames[count++] = i;
	encode_places(s, order_sort(ORDER_ITEMS(s->nodes, place), frames, count), count, numbers,
		      out);
	for (uint32_t i = 0; i < s->count;) {
		const struct stack_node *node = &s->nodes[i];
		struct db_group group;

		if (node->parent != STACKS_ROOT) {
			i = encode_run(s, i, numbers, out);
			continue;
		}
		group = describe(state, (uint32_t)node->offset);
		db_stacks_add_root(out, &group, (enum db_stack_end)node->place);
		i++;
	}
	free(numbers);
}

void stacks_clear(struct stacks *s)
{
	for (uint32_t i = 0; i < s->place_count; i++) {
		image_put(s->places[i]->image);
		buf_free(&s->places[i]->region);
	}
	htable_clear(&s->place_table, htable_free_node);
	free(s->places);
	free(s->nodes);
	free(s->index);
	*s = (struct stacks){ 0 };
}
