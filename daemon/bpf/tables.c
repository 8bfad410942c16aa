/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bpf/tables.h"

#include "daemon/bpf/shorten.h"
#include "daemon/unwind/compile.h"
#include "libutil/os/clock.h"

#define RELOAD_NS (4 * NS_PER_SEC) /* after so long, the kernel may have evicted an entry */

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

bool tables_agree(struct tables *t, const struct walk *w, uint32_t number, const struct rule *rule)
{
	struct agreement *known =
		&t->agreements[hash_mix((uintptr_t)rule) % ARRAY_SIZE(t->agreements)];
	uint32_t overflows = (uint32_t)w->rules->overflows;
	struct short_rule shortened;

	if (known->rule == rule && known->number == number && known->overflows == overflows)
		return true;
	if (number - SHORT_FIRST >= intern_count(&t->rules) || !shorten_rule(rule, &shortened) ||
	    memcmp(intern_item(&t->rules, number - SHORT_FIRST), &shortened, sizeof(shortened)) !=
		    0)
		return false;
	*known = (struct agreement){ rule, number, overflows };
	return true;
}

/* Whether this key was loaded after the sample was taken.  If not, notes it as loaded now. */
static bool test_and_set_loaded(struct tables *t, uint64_t key, uint64_t sample_time)
{
	struct load *load = &t->loads[hash_mix(key) % ARRAY_SIZE(t->loads)];

	if (load->key == key && load->time > sample_time)
		return true;
	*load = (struct load){ key, clock_ns() };
	return false;
}

/* It takes the place of any that it overlaps, or else a free one, or else one by chance. */
static void load_mapping(struct tables *t, uint32_t tgid, struct code_mapping wanted,
			 uint64_t chance)
{
	struct process_code process = { 0 };
	struct code_mapping *place = &process.mappings[chance % PROCESS_MAPPINGS];

	program_get(t->program, MAP_PROCESSES, &tgid, &process);
	for (struct code_mapping *m = process.mappings + PROCESS_MAPPINGS;
	     m-- > process.mappings;) {
		/*
		 * Generated code has a usual rule only for as long as there is no exception to it.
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

/*
 * From the code's table.  Go's own rules come before that, and so are left to be asked one by one.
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

/* A direct-mapped filter of recent keys.  Returns whether the key was in it, and inserts it. */
static bool test_and_set_recent(struct tables *t, uint64_t key)
{
	uint64_t hash = hash_mix(key);
	uint32_t *slot = &t->recent[hash % ARRAY_SIZE(t->recent)], before = *slot;

	*slot = (uint32_t)(hash >> 32);
	return *slot == before;
}

/*
 * True if the chunk gives the rule of this number at the address.  A row that disagrees is cleared,
 * so that the program turns to the address's own entry.
 */
static bool load_chunk(struct tables *t, const struct walk *w, const struct mapping *m,
		       uint64_t address, uint64_t place, uint16_t number, bool may_compile)
{
	uint64_t key = place / CHUNK_SIZE, linked;
	struct chunk chunk;
	struct chunk_row *row = chunk.rows + CHUNK_ROWS - 1;
	bool is_loaded = program_get(t->program, MAP_CHUNKS, &key, &chunk);
	struct code *code = is_loaded || !may_compile ? NULL : rules_code(w->rules, m, w->tid);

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

static uint32_t number_for(struct tables *t, const struct walk *w, const struct mapping *m,
			   const struct native_frame *frame, bool *is_usual)
{
	const struct rule *rule = rules_find(w->rules, m, w->tid, frame->pc, frame->question);
	bool is_generated = m->binary->kind == DB_IMAGE_ANON;

	*is_usual = is_generated && (rule->flags & RULE_UNSEEN);
	return is_generated && w->jit_omits_frame_pointers
		       ? number_of_short(t, &(struct short_rule){ .flags = SHORT_ENDS })
		       : number_of(t, rule);
}

/*
 * A return address comes again and again, and gets an entry of its own.  Interrupted addresses
 * seldom do, and need a chunk; but compiling one costs as much as several walks, so that waits for
 * the second sample in it.
 */
void tables_load_frame(struct tables *t, uint32_t tgid, const struct walk *w,
		       const struct native_frame *frame, bool is_lacking)
{
	bool is_exact = frame->question & RULE_EXACT, is_generated, is_usual = false, is_wanted;
	uint64_t within = frame->pc - !is_exact, key, place;
	const struct mapping *m = maps_find(w->maps, within);
	struct code_mapping mapping;
	uint32_t number = SHORT_UNKNOWN;

	if (!m || !m->image)
		return;
	is_generated = m->binary->kind == DB_IMAGE_ANON;
	key = is_generated ? hash_mix(m->made_at + tgid) : m->image->key;
	mapping =
		(struct code_mapping){ m->start, key / CHUNK_SIZE * CHUNK_SIZE + maps_offset(m, 0),
				       (uint32_t)MIN(m->end - m->start, UINT32_MAX),
				       SHORT_UNKNOWN };
	key = ADDRESS_KEY(frame->pc + mapping.shift, is_exact);
	place = within + mapping.shift;
	is_wanted =
		is_lacking
			? !test_and_set_loaded(t, key, w->time)
			: !is_exact && !test_and_set_recent(t, key ^ hash_mix(w->time / RELOAD_NS));
	if (is_wanted || is_generated)
		number = number_for(t, w, m, frame, &is_usual);
	if (is_usual)
		mapping.usual_rule = number;
	if (!test_and_set_loaded(t, hash_mix(mapping.shift + mapping.usual_rule) + m->start + tgid,
				 w->time))
		load_mapping(t, tgid, mapping, hash_mix(w->time));
	if (!is_wanted)
		return;
	if (is_lacking && !is_generated) {
		bool is_second = is_exact && test_and_set_recent(t, ~(place / CHUNK_SIZE));

		if (load_chunk(t, w, m, within, place, (uint16_t)number, is_second))
			return;
	}
	program_set(t->program, MAP_ADDRESSES, &key, &number);
}

void tables_free(struct tables *t)
{
	intern_clear(&t->rules);
}
