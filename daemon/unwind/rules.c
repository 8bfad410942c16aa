/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/rules.h"

#include "daemon/unwind/debugfile.h"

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
	*r = (struct rules){ .memory = memory,
			     .max_open = MAX(max_open, 1),
			     .max_table_bytes = 8 * memory };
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
	intmap_free(&r->unreadable);
	intmap_free(&r->index);
	intern_clear(&r->distinct);
}

void rules_tidy(struct rules *r)
{
	intmap_free(&r->unreadable);
	list_for_each(link, &r->open) {
		struct open_binary *b = container_of(link, struct open_binary, link);

		if (b->used)
			b->used = false;
		else
			close_binary(r, b);
	}
}

/* One that cannot be opened through a thread may be through another, or after the next flush. */
static struct open_binary *open_binary(struct rules *r, const struct mapping *m, uint32_t tid)
{
	struct open_binary *b;
	struct rawelf elf;
	size_t bytes = 0;

	list_for_each(link, &r->open) {
		b = container_of(link, struct open_binary, link);
		if (b->image == m->image->key)
			return b;
		bytes += code_memory(&b->code);
	}
	if (intmap_find(&r->unreadable, m->image->key, tid))
		return NULL;
	while (r->open_count == r->max_open || bytes > r->max_table_bytes) {
		bytes -= code_memory(&container_of(r->open.next, struct open_binary, link)->code);
		close_oldest(r);
	}
	if (!(b = malloc(sizeof(*b))) ||
	    !binary_open(m->binary, m->image,
			 &(struct mapping_use){ tid, m->start, m->end, 0, 0, false }, &elf)) {
		free(b);
		if (intmap_bytes(&r->unreadable) > r->memory / 16)
			intmap_free(&r->unreadable);
		intmap_number(&r->unreadable, m->image->key, tid, 1);
		return NULL;
	}
	b->image = m->image->key;
	b->arch = code_open(&b->code, elf) ? arch_find(b->code.elf.machine) : NULL;
	/* One number stands for both widths of MIPS, and of RISC-V.  x32 has x86-64's registers. */
	if (b->arch && b->code.elf.wide != (b->arch->word_size == 8) && b->arch->fp == SLOT_NONE)
		b->arch = NULL;
	if (b->arch && m->binary->seen_device) {
		struct elfid id = image_describe(m->image).id;

		debugfile_add_rules(&b->code, m->binary->path, &id);
	}
	list_append(&r->open, &b->link);
	r->open_count++;
	return b;
}

/* It is read as it is now, which is nearly always as it was. */
static void read_generated(const struct mapping *m, uint32_t tid, uint64_t address,
			   struct rule *rule)
{
	uint64_t first = MAX(m->start, address - ARCH_GENERATED_BYTES);
	uint8_t bytes[2 * ARCH_GENERATED_BYTES] = { 0 }, *at = bytes + ARCH_GENERATED_BYTES;

	procfs_read_memory(tid, first, at - (address - first),
			   (size_t)(MIN(m->end, address + ARCH_GENERATED_BYTES) - first));
	if (!arch_native()->find_generated_rule(at, rule))
		rule->flags = RULE_UNSEEN;
}

static struct open_binary *use_binary(struct rules *r, const struct mapping *m, uint32_t tid)
{
	struct open_binary *b = open_binary(r, m, tid);

	if (b) {
		b->used = true;
		list_move_last(&r->open, &b->link);
	}
	return b;
}

struct code *rules_code(struct rules *r, const struct mapping *m, uint32_t tid)
{
	struct open_binary *b = m->binary->kind == DB_IMAGE_ANON ? NULL : use_binary(r, m, tid);

	return b && b->arch ? &b->code : NULL;
}

static bool work_out(struct rules *r, const struct mapping *m, uint32_t tid, uint64_t offset,
		     unsigned question, struct rule *rule)
{
	struct open_binary *b;
	uint64_t address;

	memset(rule, 0, sizeof(*rule));
	if (ARCH_HAS_X86 && m->binary->kind == DB_IMAGE_ANON) {
		read_generated(m, tid, offset, rule);
		return true;
	}
	/* Another machine's binary will never be opened, and so that can be cached. */
	if (!(b = use_binary(r, m, tid)) && m->binary->set->local)
		return false;
	if (!b || !b->arch)
		rule->flags = RULE_UNSEEN;
	else if (code_address_of(&b->code, offset, &address))
		b->arch->find_rule(&b->code, address, question, rule);
	if (rule->flags & RULE_SIGNAL)
		rule->flags |= RULE_RETURNS_HERE;
	return true;
}

/* Images have random keys, so those of two are nowhere near each other. */
static inline uint64_t key_for(const struct mapping *m, uint32_t tid, uint64_t offset)
{
	return (unlikely(m->binary->kind == DB_IMAGE_ANON) ? hash_mix(m->made_at + tid)
							   : m->image->key) +
	       offset;
}

static NOINLINE const struct rule *add(struct rules *r, const struct mapping *m, uint32_t tid,
				       uint64_t offset, unsigned question)
{
	const struct rule *shared;
	struct rule rule;

	if (m->binary->kind == DB_IMAGE_ANON &&
	    !(ARCH_HAS_X86 && m->binary->set->local && arch_native() &&
	      arch_native()->find_generated_rule))
		return &unseen;
	if (intmap_bytes(&r->index) + (r->index.room ? 0 : intmap_growth(&r->index)) > r->memory ||
	    r->distinct.bytes > r->memory / 4) {
		intmap_free(&r->index);
		intern_clear(&r->distinct);
		r->overflows++;
	}
	if (!work_out(r, m, tid, offset, question, &rule))
		return &unseen;
	shared = intern_add(&r->distinct, &rule, rule_size(&rule), sizeof(rule));
	if (shared)
		intmap_number(&r->index, key_for(m, tid, offset), question,
			      intern_number(shared) + 1);
	return shared ? shared : &unseen;
}

const struct rule *rules_find(struct rules *r, const struct mapping *m, uint32_t tid,
			      uint64_t address, unsigned question)
{
	uint64_t offset = maps_offset(m, address);
	uint32_t number = intmap_find(&r->index, key_for(m, tid, offset), question);

	return likely(number) ? intern_item(&r->distinct, number - 1)
			      : add(r, m, tid, offset, question);
}
