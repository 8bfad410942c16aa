/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bpf/tables.h"

#include "daemon/bpf/shorten.h"
#include "daemon/unwind/compile.h"
#include "libutil/os/clock.h"

static uint16_t number_of_short(struct tables *t, const struct short_rule *rule)
{
	const void *known = intern_find(&t->rules, rule, sizeof(*rule));
	uint32_t next = SHORT_FIRST + intern_count(&t->rules);

	if (!known && next < SHORT_RULES && program_set(t->program, MAP_RULES, &next, rule))
		known = intern_add(&t->rules, rule, sizeof(*rule), sizeof(*rule));
	return known ? (uint16_t)(SHORT_FIRST + intern_number(known)) : SHORT_NEEDS_COPY;
}

static uint16_t number_of(struct tables *t, const struct rule *rule)
{
	struct short_rule shortened;

	return shorten_rule(rule, &shortened) ? number_of_short(t, &shortened) : SHORT_NEEDS_COPY;
}

bool tables_agree(const struct tables *t, uint32_t number, const struct rule *rule)
{
	struct short_rule shortened;

	return number - SHORT_FIRST < intern_count(&t->rules) && shorten_rule(rule, &shortened) &&
	       memcmp(intern_item(&t->rules, number - SHORT_FIRST), &shortened,
		      sizeof(shortened)) == 0;
}

/* Whether this has been seen to since the sample was taken.  If not, it is taken to be now. */
static bool is_learnt(struct tables *t, uint64_t key, uint64_t sample_time)
{
	struct lesson *lesson = &t->lessons[hash_mix(key) % ARRAY_SIZE(t->lessons)];

	if (lesson->key == key && lesson->time > sample_time)
		return true;
	*lesson = (struct lesson){ key, clock_ns() };
	return false;
}

/* It takes the place of any that it overlaps, or else a free one, or else one by chance. */
static void teach_mapping(struct tables *t, uint32_t tgid, struct code_mapping wanted,
			  uint64_t chance)
{
	struct process_code process = { 0 };
	struct code_mapping *place = &process.mappings[chance % PROCESS_MAPPINGS];

	program_get(t->program, MAP_PROCESSES, &tgid, &process);
	for (struct code_mapping *m = process.mappings + PROCESS_MAPPINGS;
	     m-- > process.mappings;) {
		/* Generated code has a usual rule only for as long as there is no exception to it.
		 */
		if (m->start == wanted.start && m->shift == wanted.shift &&
		    m->size == wanted.size &&
		    (m->usual_rule == wanted.usual_rule || !m->usual_rule))
			return;
		if (m->start < wanted.start + wanted.size && wanted.start < m->start + m->size)
			*m = (struct code_mapping){ 0 };
		place = m->size ? place : m;
	}
	*place = wanted;
	program_set(t->program, MAP_PROCESSES, &tgid, &process);
}

/* From the code's table.  Go's own rules come before that, and so are left to be asked one by one.
 */
static void compile_chunk(struct tables *t, struct code *code, uint64_t start, struct chunk *out)
{
	struct unwind_table others = code->table, *table = &code->table;
	uint16_t numbers[CHUNK_ROWS] = { 0 }; /* of the table's first rules */
	size_t count = 0;

	/* Rows are cheaper to add to an empty table. */
	*table = (struct unwind_table){ .base = others.base };
	compile_range(code, arch_native(), MAX(start, table->base), start + CHUNK_SIZE);
	for (uint64_t at = start; at - start < CHUNK_SIZE && count < CHUNK_ROWS;
	     at = table_next(table, at)) {
		uint32_t found = table_find(table, at);
		uint16_t number = SHORT_UNKNOWN;

		if (found >= TABLE_FIRST_RULE && found < CHUNK_ROWS && !code->go.section.size &&
		    count + 1 < CHUNK_ROWS)
			number = numbers[found] = numbers[found]
							  ? numbers[found]
							  : number_of(t, table_rule(table, found));
		if (!count || out->rows[count - 1].rule != number)
			out->rows[count++] = (struct chunk_row){ (uint16_t)(at - start), number };
	}
	while (count < CHUNK_ROWS)
		out->rows[count++] = (struct chunk_row){ CHUNK_SIZE, SHORT_UNKNOWN };
	table_clear(table);
	*table = others;
}

/* True if the chunk now gives that rule for the address.  If not, it gives none. */
static bool teach_chunk(struct tables *t, const struct walk *w, const struct mapping *m,
			uint64_t address, uint64_t place, uint16_t number)
{
	uint64_t key = place / CHUNK_SIZE, linked;
	struct chunk chunk;
	struct chunk_row *row = chunk.rows + CHUNK_ROWS - 1;
	bool is_loaded = program_get(t->program, MAP_CHUNKS, &key, &chunk);
	struct code *code = is_loaded ? NULL : rules_code(w->rules, m, w->tid);

	if (!is_loaded && (!code || !code_address_of(code, maps_offset(m, address), &linked)))
		return false;
	if (!is_loaded)
		compile_chunk(t, code, linked - place % CHUNK_SIZE, &chunk);
	while (row > chunk.rows && row->start > place % CHUNK_SIZE)
		row--;
	if (row->rule && row->rule != number) {
		row->rule = SHORT_UNKNOWN;
		is_loaded = false;
	}
	if (!is_loaded)
		program_set(t->program, MAP_CHUNKS, &key, &chunk);
	return row->rule;
}

void tables_teach(struct tables *t, uint32_t tgid, const struct walk *w,
		  const struct native_frame *frame)
{
	bool is_exact = frame->question & RULE_EXACT, is_generated;
	uint64_t within = frame->pc - !is_exact, key;
	const struct mapping *m = maps_find(w->maps, within);
	struct code_mapping mapping;
	const struct rule *rule;
	uint32_t number;

	if (!m || !m->image)
		return;
	is_generated = m->binary->kind == DB_IMAGE_ANON;
	key = is_generated ? hash_mix(m->made_at + tgid) : m->image->key;
	mapping =
		(struct code_mapping){ m->start, key / CHUNK_SIZE * CHUNK_SIZE + maps_offset(m, 0),
				       (uint32_t)MIN(m->end - m->start, UINT32_MAX),
				       SHORT_UNKNOWN };
	key = ADDRESS_KEY(frame->pc + mapping.shift, is_exact);
	rule = rules_find(w->rules, m, w->tid, frame->pc, frame->question);
	number = is_generated && w->jit_omits_frame_pointers
			 ? number_of_short(t, &(struct short_rule){ .flags = SHORT_ENDS })
			 : number_of(t, rule);
	if (is_generated && (rule->flags & RULE_UNSEEN))
		mapping.usual_rule = number;
	if (!is_learnt(t, hash_mix(mapping.shift + mapping.usual_rule) + m->start + tgid, w->time))
		teach_mapping(t, tgid, mapping, hash_mix(w->time));
	if (!is_learnt(t, key, w->time) &&
	    (is_generated ||
	     !teach_chunk(t, w, m, within, within + mapping.shift, (uint16_t)number)))
		program_set(t->program, MAP_ADDRESSES, &key, &number);
}

void tables_free(struct tables *t)
{
	intern_clear(&t->rules);
}
