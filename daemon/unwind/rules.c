/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/rules.h"

#define ARENA_PER_SLOT 8

struct cached_rule {
	uint64_t key; /* 0 in a free slot */
	uint32_t at;
};

struct open_binary {
	struct list link;
	uint64_t image;
	const struct arch *arch; /* NULL if it cannot be read or unwound */
	bool used;
	struct code code;
};

static const struct rule unseen = { .flags = RULE_UNSEEN };

void rules_init(struct rules *r, size_t memory, size_t max_open)
{
	*r = (struct rules){ .capacity = 256,
			     .max_open = MAX(max_open, 1),
			     .max_table_bytes = 8 * memory };
	while (2 * r->capacity * (sizeof(struct cached_rule) + ARENA_PER_SLOT) <= memory)
		r->capacity *= 2;
	list_init(&r->open);
}

static void close_binary(struct rules *r, struct open_binary *b)
{
	list_remove(&b->link);
	r->open_count--;
	code_close(&b->code);
	free(b);
}

static void close_oldest(struct rules *r)
{
	close_binary(r, container_of(list_pop(&r->open), struct open_binary, link));
}

void rules_free(struct rules *r)
{
	while (r->open_count)
		close_oldest(r);
	free(r->index);
}

void rules_tidy(struct rules *r)
{
	list_for_each(link, &r->open) {
		struct open_binary *b = container_of(link, struct open_binary, link);

		if (b->used)
			b->used = false;
		else
			close_binary(r, b);
	}
}

static struct open_binary *open_binary(struct rules *r, const struct mapping *m, uint32_t tid)
{
	struct open_binary *b;
	struct rawelf elf;
	size_t bytes = 0;

	list_for_each(link, &r->open) {
		b = container_of(link, struct open_binary, link);
		if (b->image == m->image->key)
			return b;
		bytes += fde_bytes(&b->code.frames);
	}
	while (r->open_count == r->max_open || bytes > r->max_table_bytes) {
		bytes -= fde_bytes(
			&container_of(r->open.next, struct open_binary, link)->code.frames);
		close_oldest(r);
	}
	if (!(b = malloc(sizeof(*b))) ||
	    !binary_open(m->binary, m->image,
			 &(struct sighting){ tid, m->start, m->end, 0, 0, false }, &elf)) {
		free(b);
		return NULL;
	}
	b->image = m->image->key;
	b->arch = code_open(&b->code, elf) ? arch_find(b->code.elf.machine) : NULL;
	list_append(&r->open, &b->link);
	r->open_count++;
	return b;
}

static bool work_out(struct rules *r, const struct mapping *m, uint32_t tid, uint64_t offset,
		     unsigned question, struct rule *rule)
{
	struct open_binary *b = open_binary(r, m, tid);
	uint64_t address;

	if (!b)
		return false;
	b->used = true;
	list_move_last(&r->open, &b->link);
	memset(rule, 0, sizeof(*rule));
	if (!b->arch)
		rule->flags = RULE_UNSEEN;
	else if (code_address_of(&b->code, offset, &address))
		b->arch->find_rule(&b->code, address, question, rule);
	if (rule->flags & RULE_SIGNAL)
		rule->flags |= RULE_RETURNS_HERE;
	return true;
}

static struct cached_rule *slot_for(const struct rules *r, uint64_t key)
{
	for (size_t i = (size_t)hash_mix(key);; i++) {
		struct cached_rule *slot = &r->index[i & (r->capacity - 1)];

		if (!slot->key || slot->key == key)
			return slot;
	}
}

/* Most addresses have one of a few rules.  Returns where the one at the arena's end is kept. */
static uint32_t share(struct rules *r, const struct rule *rule)
{
	size_t size = offsetof(struct rule, steps) + rule->count * sizeof(struct step);
	uint32_t *like = &r->recent[hash_bytes(0, rule, size) % RULES_RECENT];

	if (*like + size > r->used || memcmp(r->arena + *like, rule, size) != 0) {
		*like = (uint32_t)r->used;
		r->used += size;
	}
	return *like;
}

static NOINLINE const struct rule *add(struct rules *r, const struct mapping *m, uint32_t tid,
				       uint64_t offset, unsigned question, uint64_t key)
{
	struct rule *rule;

	if (r->count >= r->capacity / 4 * 3 ||
	    r->used + sizeof(*rule) > r->capacity * ARENA_PER_SLOT) {
		memset(r->index, 0, r->capacity * sizeof(*r->index));
		r->count = r->used = 0;
		r->overflows++;
	}
	rule = (struct rule *)(void *)(r->arena + r->used);
	/* A binary that is out of reach may be within that of its next process. */
	if (!work_out(r, m, tid, offset, question, rule))
		return &unseen;
	*slot_for(r, key) = (struct cached_rule){ key, share(r, rule) };
	r->count++;
	return rule;
}

const struct rule *rules_find(struct rules *r, const struct mapping *m, uint32_t tid,
			      uint64_t address, unsigned question)
{
	uint64_t offset = address - m->start + m->offset;
	/* Images have random keys, so those of two are nowhere near each other. */
	uint64_t key = m->image->key ^ (offset * RULE_QUESTIONS + question);
	const struct cached_rule *slot;

	if (m->binary->kind == DB_IMAGE_ANON)
		return &unseen;
	if (unlikely(!r->index)) {
		r->index = calloc(r->capacity, sizeof(*r->index) + ARENA_PER_SLOT);
		if (!r->index)
			return &unseen;
		r->arena = (uint8_t *)(r->index + r->capacity);
	}
	slot = slot_for(r, key);
	return likely(slot->key) ? (const struct rule *)(void *)(r->arena + slot->at)
				 : add(r, m, tid, offset, question, key);
}
