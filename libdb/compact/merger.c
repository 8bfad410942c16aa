/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/compact/merger.h"

static int number_group(struct merger *m, struct db_context context, uint32_t event,
			uint32_t window)
{
	struct db_group group = { .event = event,
				  .cpu = context.cpu,
				  .window = m->keeps_windows ? window : 0 };
	struct buf encoded = { 0 };

	context.cpu = DB_NONE;
	db_context_encode(&context, &encoded);
	group.context = cursor_over(encoded.data, encoded.size);
	db_group_encode(&group, &m->scratch);
	m->scratch.failed |= encoded.failed;
	buf_free(&encoded);
	return intern_buf(&m->keys, &m->scratch);
}

static struct db_group describe_group(const void *keys, uint32_t number)
{
	struct cursor in = intern_key(keys, number);

	return db_group_take(&in);
}

static bool add_row(struct merger *m, uint32_t group, uint64_t offset, uint64_t count,
		    uint64_t value)
{
	const struct intmap_slot *slot;

	if (count > UINT32_MAX) {
		struct db_group alone = describe_group(&m->keys, group);
		struct db_rows row = db_rows_begin(value, NULL, 1);

		db_rows_add(&row, offset, count, value);
		db_rows_finish(&row, &alone, &m->large);
		return !m->large.failed;
	}
	while (!m->rows.slots || !(slot = intmap_count(&m->rows, offset, group, (uint32_t)count)))
		if (!intmap_grow(&m->rows))
			return false;
	return !value || intmap_add_sum(&m->rows, slot, value);
}

static int add_counts(struct merger *m, struct db_samples block, const struct liveness *liveness,
		      bool only_totals)
{
	struct db_counts counts = { .block = block };
	bool has_memory = true;
	int result;

	while (has_memory && db_counts_next_group(&counts)) {
		struct db_context c = only_totals ? DB_NO_CONTEXT : counts.context;
		uint32_t process = (uint32_t)c.region_tgid;
		/* Addresses in the generated code of a process mean nothing without it. */
		bool loses_addresses =
			only_totals || (liveness && c.region_end &&
					!liveness->lives(liveness->context, process, process));
		int group;

		if (liveness && !liveness->lives(liveness->context, c.tgid, c.tid))
			db_context_drop(&c, db_attributes_with(DB_ATTR_OF_THREAD));
		if (loses_addresses)
			db_context_drop(&c, db_attributes_with(DB_ATTR_OF_FRAME));
		group = number_group(m, c, counts.event, counts.window);
		has_memory = group >= 0;
		while (has_memory && db_counts_next_row(&counts))
			has_memory =
				add_row(m, (uint32_t)group, loses_addresses ? 0 : counts.offset,
					counts.count, counts.value);
	}
	result = db_counts_end(&counts);
	return has_memory ? result : -ENOMEM;
}

static int add_calls(struct merger *m, struct cursor in)
{
	for (struct db_call call; db_call_decode(&call, &in);) {
		uint32_t known = intern_count(&m->keys);
		int number;

		db_call_encode(&(struct db_call){ call.kind, call.function, call.caller, 0, 0 },
			       &m->scratch);
		if (!ARRAY_RESERVE(m->calls, known) ||
		    (number = intern_buf(&m->keys, &m->scratch)) < 0)
			return -ENOMEM;
		if (intern_count(&m->keys) > known)
			m->calls[number] = (struct db_call){ 0 };
		m->calls[number].count += call.count;
		m->calls[number].ns += call.ns;
	}
	return in.bad ? -EILSEQ : 0;
}

int merger_add(struct merger *m, struct db_samples block, const struct liveness *liveness)
{
	if (block.type == BLOCK_COUNTS)
		return add_counts(m, block, liveness, false);
	m->stacks.merges_windows = !m->keeps_windows;
	return block.type == BLOCK_STACKS ? stacks_decode(&m->stacks, block.in)
					  : add_calls(m, block.in);
}

int merger_add_totals(struct merger *m, struct db_samples block)
{
	return add_counts(m, block, NULL, true);
}

size_t merger_bytes(const struct merger *m)
{
	return m->keys.bytes + intmap_bytes(&m->rows) + m->large.size + stacks_bytes(&m->stacks);
}

void merger_encode(const struct merger *m, const struct db_stamp *stamp, struct buf *out)
{
	enum block_type type = m->calls		     ? BLOCK_CALLS
			       : m->stacks.tree.last ? BLOCK_STACKS
						     : BLOCK_COUNTS;
	size_t block;

	if (type == BLOCK_COUNTS && !m->rows.slots && !m->large.size)
		return;
	block = block_begin_samples(out, type, stamp);
	if (type == BLOCK_STACKS)
		stacks_encode(&m->stacks, NULL, out);
	buf_add(out, m->large.data, m->large.size);
	if (m->rows.slots)
		rows_encode(&m->rows, describe_group, &m->keys, out);
	for (uint32_t i = 0; m->calls && i < intern_count(&m->keys); i++) {
		struct cursor key = intern_key(&m->keys, i);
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
	intern_clear(&m->keys);
	intmap_free(&m->rows);
	buf_free(&m->large);
	buf_free(&m->scratch);
	free(m->calls);
	*m = (struct merger){ 0 };
}
