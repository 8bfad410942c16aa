/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tally-session(5) describes the block. */
#include "libdb/aggregate/stacks.h"

#define LEFT_OUT (-2) /* as the number of a location */

int stacks_add_place(struct stacks *s, struct stack_place place)
{
	buf_add_le64(&s->scratch, place.image);
	buf_add(&s->scratch, place.context.at, place.context.left);
	return intern_buf(&s->places, &s->scratch);
}

struct stack_place stacks_place(const struct stacks *s, size_t number)
{
	struct stack_place place = { .context = intern_key(&s->places, number) };

	place.image = cursor_le64(&place.context);
	return place;
}

struct db_group stacks_group(const struct stacks *s, uint32_t root_label)
{
	struct cursor in = intern_key(&s->groups, root_label / DB_STACK_ENDS);

	return db_group_take(&in);
}

static uint32_t add_node(struct stacks *s, uint32_t parent, int label)
{
	uint32_t next = s->tree.last + 1;

	if (label < 0 || !ARRAY_RESERVE(s->weights, next))
		return 0;
	s->weights[next] = (struct stack_weight){ 0 };
	return stack_tree_child(&s->tree, parent, (uint32_t)label);
}

uint32_t stacks_add_root(struct stacks *s, const struct db_group *group, enum db_stack_end end)
{
	db_group_encode(group, &s->scratch);
	/* A failure stays negative. */
	return add_node(s, 0, intern_buf(&s->groups, &s->scratch) * DB_STACK_ENDS + (int)end);
}

static int add_location(struct stacks *s, uint32_t place, uint64_t offset)
{
	uint32_t count = intmap_size(&s->location_numbers);

	assert(place < intern_count(&s->places));
	if (!ARRAY_RESERVE(s->locations, count))
		return -1;
	s->locations[count] = (struct stack_location){ offset, place };
	return (int)intmap_number(&s->location_numbers, offset, place, count + 1) - 1;
}

uint32_t stacks_add_frame(struct stacks *s, uint32_t caller, uint32_t place, uint64_t offset)
{
	assert(caller);
	return add_node(s, caller, add_location(s, place, offset));
}

size_t stacks_bytes(const struct stacks *s)
{
	return s->tree.last * (sizeof(*s->tree.nodes) + sizeof(*s->weights)) +
	       intmap_bytes(&s->tree.branches) + 2 * intmap_bytes(&s->location_numbers) +
	       s->places.bytes + s->groups.bytes;
}

/* Writes each place with its offsets.  Returns each location's number in the block, or NULL. */
static uint32_t *encode_places(const struct stacks *s, uint64_t (*key_of)(uint64_t),
			       struct buf *out)
{
	uint32_t count = intmap_size(&s->location_numbers), at = 0;
	uint32_t *numbers = calloc(3 * (size_t)count + 1, sizeof(*numbers)), *order;

	if (!numbers)
		return NULL;
	order = numbers + count;
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	if (count) {
		ARRAY_SORT_INDEXES(order, count, s->locations, offset);
		ARRAY_SORT_INDEXES(order, count, s->locations, place);
	}
	buf_add_varint(out, intern_count(&s->places));
	for (uint32_t n = 0, end = 0; n < intern_count(&s->places); n++) {
		struct stack_place place = stacks_place(s, n);

		while (end < count && s->locations[order[end]].place == n)
			end++;
		buf_add_le64(out, key_of ? key_of(place.image) : place.image);
		buf_add_blob(out, place.context.at, place.context.left);
		buf_add_varint(out, end - at);
		for (uint64_t last = 0; at < end; last = s->locations[order[at++]].offset) {
			buf_add_varint(out, s->locations[order[at]].offset - last);
			numbers[order[at]] = at;
		}
	}
	return numbers;
}

void stacks_encode(const struct stacks *s, uint64_t (*key_of)(uint64_t image), struct buf *out)
{
	const struct stack_node *nodes = s->tree.nodes;
	uint32_t *numbers = encode_places(s, key_of, out);
	bool has_values = false;

	out->failed |= !numbers;
	for (uint32_t n = 1; n <= s->tree.last; n++)
		has_values |= s->weights[n].value != 0;
	for (uint32_t first = 1, last; numbers && (last = first) <= s->tree.last;
	     first = last + 1) {
		if (!nodes[first].parent) {
			struct db_group group = stacks_group(s, nodes[first].label);

			buf_add_varint(out, 0);
			db_group_encode(&group, out);
			buf_add_varint(out, has_values);
			buf_add_varint(out, nodes[first].label % DB_STACK_ENDS);
			continue;
		}
		while (last < s->tree.last && nodes[last + 1].parent == last &&
		       !s->weights[last].count)
			last++;
		buf_add_varint(out, first - nodes[first].parent);
		buf_add_varint(out, last - first + 1);
		for (uint32_t n = first; n <= last; n++)
			buf_add_varint(out, numbers[nodes[n].label]);
		buf_add_varint(out, s->weights[last].count);
		if (has_values)
			buf_add_varint(out, s->weights[last].value);
	}
	free(numbers);
}

/*
 * Translates the numbers of a block into those of the set.  Its functions return false without
 * memory.
 */
struct decoder {
	struct stacks *stacks;
	struct cursor in;
	int *locations;
	struct decoded_node {
		uint32_t node;
		uint16_t depth;
		bool has_values;
	} * nodes;
	size_t location_count, node_count;
};

static bool decode_place(struct decoder *d)
{
	struct stack_place place = { .image = cursor_le64(&d->in) };
	struct db_context context;
	bool is_left_out;
	int number = 0;

	place.context = cursor_blob(&d->in);
	if (d->in.bad || !db_context_decode(&context, place.context)) {
		cursor_fail(&d->in);
		return true;
	}
	is_left_out = place.image == STACKS_WINDOW && d->stacks->merges_windows;
	if (!is_left_out && (number = stacks_add_place(d->stacks, place)) < 0)
		return false;
	for (uint64_t left = cursor_varint(&d->in), offset = 0; left && !d->in.bad; left--) {
		offset += cursor_varint(&d->in);
		if (!ARRAY_RESERVE(d->locations, d->location_count))
			return false;
		d->locations[d->location_count++] =
			is_left_out ? LEFT_OUT : add_location(d->stacks, (uint32_t)number, offset);
	}
	return true;
}

static bool note_node(struct decoder *d, struct decoded_node node)
{
	if (!node.node || !ARRAY_RESERVE(d->nodes, d->node_count))
		return false;
	d->nodes[d->node_count++] = node;
	return true;
}

static bool decode_root(struct decoder *d)
{
	struct db_group group = db_group_take(&d->in);
	bool has_values = cursor_varint(&d->in) % 2;
	uint64_t end = cursor_varint(&d->in);
	struct db_context context;

	if (!db_group_context(&group, &context))
		cursor_fail(&d->in);
	end = end < DB_STACK_ENDS ? end : DB_STACK_CUT;
	return d->in.bad ||
	       note_node(d, (struct decoded_node){
				    stacks_add_root(d->stacks, &group, (enum db_stack_end)end), 0,
				    has_values });
}

static bool decode_run(struct decoder *d, struct decoded_node at)
{
	for (uint64_t left = cursor_varint(&d->in); left; left--) {
		uint64_t location = cursor_varint(&d->in);

		if (d->in.bad || location >= d->location_count || ++at.depth > DB_MAX_DEPTH + 1 ||
		    (at.depth == 1 && d->locations[location] == LEFT_OUT)) {
			cursor_fail(&d->in);
			break;
		}
		if (d->locations[location] != LEFT_OUT)
			at.node = add_node(d->stacks, at.node, d->locations[location]);
		if (!note_node(d, at))
			return false;
		if (left == 1) {
			d->stacks->weights[at.node].count += cursor_varint(&d->in);
			d->stacks->weights[at.node].value +=
				at.has_values ? cursor_varint(&d->in) : 0;
		}
	}
	return true;
}

int stacks_decode(struct stacks *s, struct cursor in)
{
	struct decoder d = { .stacks = s, .in = in };
	bool ok = true;

	for (uint64_t left = cursor_varint(&d.in); ok && left && !d.in.bad; left--)
		ok = decode_place(&d);
	while (ok && d.in.left) {
		uint64_t back = cursor_varint(&d.in);

		if (back > d.node_count)
			cursor_fail(&d.in);
		else
			ok = back ? decode_run(&d, d.nodes[d.node_count - (size_t)back])
				  : decode_root(&d);
	}
	free(d.locations);
	free(d.nodes);
	return !ok ? -ENOMEM : d.in.bad ? -EILSEQ : 0;
}

void stacks_clear(struct stacks *s)
{
	stack_tree_free(&s->tree);
	intmap_free(&s->location_numbers);
	intern_clear(&s->places);
	intern_clear(&s->groups);
	buf_free(&s->scratch);
	free(s->weights);
	free(s->locations);
	*s = (struct stacks){ 0 };
}
