/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/compact/merger.h"

#include "libdb/format/calls.h"

struct merged_call {
	uint64_t count, ns;
};

/* The number of what is in the scratch buffer, or -1. */
static int take_key(struct merger *m)
{
	int number = owners_number_of(&m->keys, &m->scratch, true);

	buf_clear(&m->scratch);
	return number;
}

static int group_number(struct merger *m, const struct db_counts *group)
{
	buf_add_le32(&m->scratch, group->event);
	buf_add_le32(&m->scratch, group->cpu);
	db_owner_encode(&group->owner, &m->scratch);
	return take_key(m);
}

static struct db_group describe_group(const void *keys, uint32_t number)
{
	struct db_group group = { .owner = owners_encoded(keys, number) };

	group.event = cursor_le32(&group.owner);
	group.cpu = cursor_le32(&group.owner);
	return group;
}

static int add_row(struct merger *m, int group, uint64_t offset, uint64_t count)
{
	if (group < 0)
		return -ENOMEM;
	if (count > UINT32_MAX) {
		struct db_group alone = describe_group(&m->keys, (uint32_t)group);
		struct db_rows row = { .out = &m->large };

		alone.rows = 1;
		db_counts_add_group(&m->large, &alone);
		db_rows_add(&row, offset, count);
		db_rows_end(&row);
		count = 0;
	}
	while (!m->rows.slots ||
	       (count && !rows_add(&m->rows, (uint32_t)group, offset, (uint32_t)count)))
		if (!rows_grow(&m->rows))
			return -ENOMEM;
	return m->large.failed ? -ENOMEM : 0;
}

int merger_add_total(struct merger *m, uint32_t event, uint64_t count)
{
	struct db_counts group = { .owner = DB_NO_OWNER, .event = event, .cpu = DB_NONE };

	return add_row(m, group_number(m, &group), 0, count);
}

int merger_add_counts(struct merger *m, struct cursor in, const struct census *census)
{
	struct db_counts counts = { .in = in, .owner = DB_NO_OWNER };
	int result = 0;

	while (result == 0 && db_counts_next_group(&counts)) {
		struct db_counts group = counts;
		struct db_owner *owner = &group.owner;
		/* Addresses in the generated code of a process mean nothing without it. */
		bool placeless =
			census && owner->region_end &&
			!census->lives(census->context, owner->region_tgid, owner->region_tgid);
		int number;

		if (census && !census->lives(census->context, owner->tgid, owner->tid))
			owner->tid = DB_NONE;
		if (placeless)
			owner->region_end = 0;
		number = group_number(m, &group);
		while (result == 0 && db_counts_next_row(&counts))
			result = add_row(m, number, placeless ? 0 : counts.offset, counts.count);
	}
	return counts.in.bad ? -EILSEQ : result;
}

int merger_add_calls(struct merger *m, struct cursor in)
{
	struct db_call call;

	while (db_call_decode(&call, &in)) {
		int number;

		db_call_encode(&(struct db_call){ call.kind, call.function, call.caller, 0, 0 },
			       &m->scratch);
		number = take_key(m);
		if (number < 0 || !ARRAY_RESERVE(m->calls, m->call_count))
			return -ENOMEM;
		if ((size_t)number == m->call_count)
			m->calls[m->call_count++] = (struct merged_call){ 0 };
		m->calls[number].count += call.count;
		m->calls[number].ns += call.ns;
	}
	return in.bad ? -EILSEQ : 0;
}

struct tree_place {
	struct image *image;
	struct db_owner process;
};

struct tree_offset {
	uint64_t value;
	uint32_t place;
};

/* A block of stacks, as it is being read. */
struct tree {
	struct merger *merger;
	bool failed;
	struct tree_place *places;
	struct tree_offset *offsets;
	struct stack_node *nodes; /* each one's "offset" is an index into those above */
	size_t place_count, offset_count, node_count;
	struct frame frames[DB_MAX_DEPTH];
};

static struct image *stand_in(struct merger *m, uint64_t key)
{
	struct image *image;

	htable_for_each_match(node, &m->images, key)
		if (container_of(node, struct image, node)->key == key)
			return container_of(node, struct image, node);
	image = calloc(1, sizeof(*image));
	if (image) {
		image->key = key;
		image->refs = 1;
		htable_insert(&m->images, &image->node, key);
	}
	return image;
}

static void take_place(void *context, uint64_t key, const struct db_owner *region)
{
	struct tree *t = context;
	struct image *image = stand_in(t->merger, key);

	t->failed |= !image || !ARRAY_RESERVE(t->places, t->place_count);
	if (!t->failed)
		t->places[t->place_count++] = (struct tree_place){ image, *region };
}

static void take_offset(void *context, uint64_t value)
{
	struct tree *t = context;

	t->failed |= !ARRAY_RESERVE(t->offsets, t->offset_count);
	if (!t->failed)
		t->offsets[t->offset_count++] =
			(struct tree_offset){ value, (uint32_t)t->place_count - 1 };
}

static void add_node(struct tree *t, struct stack_node node)
{
	t->failed |= !ARRAY_RESERVE(t->nodes, t->node_count);
	if (!t->failed)
		t->nodes[t->node_count++] = node;
}

static void take_root(void *context, const struct db_counts *group, enum db_stack_end end)
{
	struct tree *t = context;
	int number = group_number(t->merger, group);

	t->failed |= number < 0;
	add_node(t, (struct stack_node){ (uint64_t)number, STACKS_ROOT, end, 0 });
}

static void take_node(void *context, size_t parent, size_t offset_number, uint64_t count)
{
	struct tree *t = context;
	const struct db_owner *process = &DB_NO_OWNER;
	struct stacks *stacks = &t->merger->stacks;
	const struct stack_node *node;
	size_t depth = 0;

	add_node(t, (struct stack_node){ offset_number, (uint32_t)parent, 0, 0 });
	if (t->failed || !count)
		return;
	for (node = &t->nodes[t->node_count - 1]; node->parent != STACKS_ROOT;
	     node = &t->nodes[node->parent]) {
		const struct tree_offset *offset = &t->offsets[node->offset];
		const struct tree_place *place = &t->places[offset->place];

		t->frames[depth++] =
			(struct frame){ place->image, offset->value, place->process.region_start,
					place->process.region_end };
		process = place->process.region_end ? &place->process : process;
	}
	t->failed = !stacks_reserve(stacks, depth, SIZE_MAX) ||
		    !stacks_add(stacks, (uint32_t)node->offset, (enum db_stack_end)node->place,
				t->frames, depth, process, count);
}

int merger_add_stacks(struct merger *m, struct cursor in)
{
	struct tree t = { .merger = m };
	int result = db_stacks_read(in, &(struct db_stacks_reader){ &t, take_place, take_offset,
								    take_root, take_node });

	free(t.places);
	free(t.offsets);
	free(t.nodes);
	return t.failed ? -ENOMEM : result;
}

size_t merger_bytes(const struct merger *m)
{
	return m->keys.bytes + rows_bytes(&m->rows) + m->stacks.bytes +
	       m->call_count * sizeof(*m->calls);
}

void merger_encode(const struct merger *m, const struct db_stamp *stamp, struct buf *out)
{
	size_t block;

	if (!m->rows.slots && !m->stacks.samples && !m->call_count)
		return;
	block = block_begin(out, m->rows.slots	 ? BLOCK_COUNTS
				 : m->call_count ? BLOCK_CALLS
						 : BLOCK_STACKS);
	db_stamp_encode(stamp, out);
	if (m->rows.slots)
		rows_encode(&m->rows, describe_group, &m->keys, out);
	buf_add(out, m->large.data, m->large.size);
	if (m->stacks.samples)
		stacks_encode(&m->stacks, describe_group, &m->keys, out);
	for (uint32_t i = 0; i < m->call_count; i++) {
		struct cursor key = owners_encoded(&m->keys, i);
		struct db_call call;

		db_call_decode(&call, &key);
		call.count = m->calls[i].count;
		call.ns = m->calls[i].ns;
		db_call_encode(&call, out);
	}
	block_end(out, block);
}

void merger_clear(struct merger *m)
{
	stacks_clear(&m->stacks);
	htable_clear(&m->images, htable_free_node);
	owners_clear(&m->keys);
	rows_free(&m->rows);
	buf_free(&m->large);
	buf_free(&m->scratch);
	free(m->calls);
	*m = (struct merger){ 0 };
}
