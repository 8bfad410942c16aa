/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Perl, built for threads, on 64-bit machines; only the first thread.  The interpreter has a list
 * of stacks of contexts.  One for a subroutine or an eval has the statement that entered it.
 */
#include "daemon/script/weave.h"

#if __SIZEOF_POINTER__ == 8

/* Offsets in a stack, a context and a statement. */
#define CONTEXTS 8
#define OUTER_STACK 16
#define INNERMOST 32
#define OUTER_STATEMENT 16
#define RETURNS_TO 48
#define SUBROUTINE 72
#define LINE 36
#define STATEMENT_FIELDS 20 /* the line, and at their end the file */

/* Offsets in the bodies of a subroutine and a glob, in that of a package's stash, and in a name. */
#define OWN_STASH 32
#define GLOB 56
#define FLAGS 92
#define GLOB_NAME 32
#define GLOB_STASH 40
#define STASH_NAME 32
#define STASH_NAME_COUNT 60 /* unless 0, the name is the first of an array */
#define NAME_TEXT 8
#define HAS_OWN_NAME 0x8000
#define KEY_IS_UTF8 1

#define MAX_CONTEXTS 8192

/* The types of contexts, and flags beside them. */
enum {
	SORT = 0,
	SUB = 9,
	EVAL = 11,
	TYPE_BITS = 15,
	CALLED_REPEATEDLY = 0x10,
	EVAL_IS_BLOCK = 0x40
};

static const struct perl_layout {
	uint8_t version, context_size;
	uint16_t statement, stack; /* the current ones, in the interpreter */
} layouts[] = { { 36, 104, 208, 224 }, { 44, 104, 208, 224 } };

static bool recognize(const struct probe *p, struct interpreter *out)
{
	struct rawelf_symbol loop = probe_symbol(p, "Perl_runops_standard");
	uint64_t version;

	if (!loop.size)
		return false;
	out->loop[0] = (struct code_range){ loop.value, loop.size };
	out->globals[0] = probe_symbol(p, "PL_curinterp").value;
	version = probe_symbol(p, "PL_thr_key").value ? probe_symbol(p, "PL_version").value : 0;
	for (size_t i = 0; version && out->globals[0] && i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].version == *code_bytes(p->code, version, 1))
			out->layout = &layouts[i];
	return true;
}

static void make_plan(struct reading *r)
{
	const struct perl_layout *l = r->interpreter->layout;
	struct capture_plan plan = {
		.state = r->thread->script.state,
		.steps = {
			CAPTURE_KEEP(0, l->statement, l->stack + 8 - l->statement),
			CAPTURE_LOAD(1, 0, l->statement, 0),
			CAPTURE_KEEP(1, LINE, STATEMENT_FIELDS),
			CAPTURE_LOAD(0, 0, l->stack, 0),
			CAPTURE_KEEP(0, 0, INNERMOST + 4),
			CAPTURE_LOAD(1, 0, CONTEXTS, 0),
			CAPTURE_ADD(2, 1, -1),
			CAPTURE_INDEX(1, 0, INNERMOST, l->context_size),
			CAPTURE_KEEP(1, 0, SUBROUTINE + 8),
			CAPTURE_LOAD(3, 1, OUTER_STATEMENT, 0),
			CAPTURE_KEEP(3, LINE, STATEMENT_FIELDS),
			CAPTURE_ADD(1, 1, -l->context_size),
			CAPTURE_LOOP(8, 1, 2),
			CAPTURE_LOAD(0, 0, OUTER_STACK, 0),
			CAPTURE_LOOP(4, 0, CAPTURE_ZERO),
		},
	};

	reading_use_plan(r, &plan);
}

/* Gives a name in UTF-8.  Perl stores it in Latin-1 if it can, as a flag after the NUL says. */
static bool read_key(const struct script_memory *m, uintptr_t key, char out[SCRIPT_MAX_TEXT])
{
	struct buf text = { 0 };
	uint8_t flags = KEY_IS_UTF8;

	if (!script_read_text(m, key + NAME_TEXT, out))
		return false;
	procfs_read_memory(m->tid, key + NAME_TEXT + strlen(out) + 1, &flags, sizeof(flags));
	for (const uint8_t *at = (const uint8_t *)out; *at; at++) {
		if (*at < 0x80 || (flags & KEY_IS_UTF8))
			buf_add_byte(&text, *at);
		else
			text_encode(&text, *at);
	}
	snprintf(out, SCRIPT_MAX_TEXT, "%s", buf_text(&text));
	buf_free(&text);
	return true;
}

/* Gives "NAME::", or nothing for main and for a package without a name. */
static void read_prefix(const struct script_memory *m, uintptr_t stash, char *prefix)
{
	uintptr_t body = script_read_word(m, stash), name = script_read_word(m, body + STASH_NAME);

	if ((uint32_t)script_read_word(m, body + STASH_NAME_COUNT))
		name = script_read_word(m, name);
	if (read_key(m, name, prefix) && strcmp(prefix, "main") != 0)
		snprintf(strchr(prefix, 0), SCRIPT_MAX_TEXT - strlen(prefix), "::");
	else
		*prefix = 0;
}

static bool read_name(const struct script_memory *m, uintptr_t subroutine, char *name)
{
	uintptr_t body = script_read_word(m, subroutine), holder = script_read_word(m, body + GLOB);
	uintptr_t stash = script_read_word(m, body + OWN_STASH);
	char own[SCRIPT_MAX_TEXT];

	if (!(script_read_word(m, body + FLAGS) & HAS_OWN_NAME)) {
		body = script_read_word(m, holder);
		holder = script_read_word(m, body + GLOB_NAME);
		stash = script_read_word(m, body + GLOB_STASH);
	}
	if (!holder || !read_key(m, holder, own) || !*own)
		return false;
	read_prefix(m, stash, name);
	strncat(name, own, SCRIPT_MAX_TEXT - 1 - strlen(name));
	return true;
}

/* Code that is in no subroutine has a subroutine of 0. */
static bool add_frame(struct reading *r, uintptr_t subroutine, uintptr_t statement)
{
	const uint8_t *fields = script_view(&r->memory, statement + LINE, STATEMENT_FIELDS);
	uintptr_t words[] = { subroutine, statement,
			      fields ? script_word(fields + STATEMENT_FIELDS - 8) : 0 };
	char name[SCRIPT_MAX_TEXT] = "<main>", file[SCRIPT_MAX_TEXT];
	struct script_function like = { .identity = reading_identify(r, words, ARRAY_SIZE(words)),
					.name = name };
	const struct script_function *f = script_functions_find(&r->functions, like.identity);

	if (!f && fields && script_read_text(&r->memory, words[2], file) &&
	    script_read_word(&r->memory, statement + LINE + STATEMENT_FIELDS - 8) == words[2] &&
	    (!subroutine || read_name(&r->memory, subroutine, name)))
		f = script_functions_add(&r->functions, r->memory.tid, &like, file);
	return reading_add(r, f, fields ? script_int(fields) : 0, 0);
}

/* Moves *statement to that of the caller.  False if there is room for no more. */
static bool add_context(struct reading *r, const uint8_t *context, uintptr_t *statement)
{
	unsigned type = *context & TYPE_BITS;
	uintptr_t inner = *statement;

	if (type == SORT)
		return reading_end_group(r, 0);
	if (type != SUB && (type != EVAL || (*context & EVAL_IS_BLOCK)))
		return true;
	*statement = script_word(context + OUTER_STATEMENT);
	return add_frame(r, type == SUB ? script_word(context + SUBROUTINE) : 0, inner) &&
	       ((script_word(context + RETURNS_TO) &&
		 !(type == SUB && (*context & CALLED_REPEATEDLY))) ||
		reading_end_group(r, 0));
}

/* False if some memory could not be read. */
static bool add_stacks(struct reading *r, uintptr_t stack, uintptr_t statement)
{
	const struct perl_layout *l = r->interpreter->layout;
	unsigned left = MAX_CONTEXTS;

	for (const uint8_t *fields; stack; stack = script_word(fields + OUTER_STACK)) {
		if (!left-- || !(fields = script_view(&r->memory, stack, INNERMOST + 4)))
			return false;
		/* One read sees them all at nearly one moment. */
		if (r->is_late)
			script_view(&r->memory, script_word(fields + CONTEXTS),
				    (script_int(fields + INNERMOST) + 1U) *
					    (size_t)l->context_size);
		for (int32_t i = (int32_t)script_int(fields + INNERMOST); i >= 0; i--) {
			const uint8_t *context = script_view(&r->memory,
							     script_word(fields + CONTEXTS) +
								     (size_t)i * l->context_size,
							     SUBROUTINE + 8);

			if (!left-- || !context)
				return false;
			if (!add_context(r, context, &statement))
				return true;
		}
	}
	add_frame(r, 0, statement);
	return true;
}

static void read_perl(struct reading *r)
{
	const struct perl_layout *l = r->interpreter->layout;
	struct thread_script *known = &r->thread->script;
	const uint8_t *fields;

	if (!reading_has_loop(r) || (r->has_dropped = r->thread->tid != r->thread->process->tgid))
		return;
	if (!known->state)
		known->state = script_read_word(&r->memory, r->bias + r->interpreter->globals[0]);
	if (r->callers->capture)
		make_plan(r);
	fields = script_view(&r->memory, known->state + l->statement, l->stack + 8U - l->statement);
	if (!fields ||
	    !add_stacks(r, script_word(fields + l->stack - l->statement), script_word(fields)))
		reading_break_off(r);
	weave_pair(r, 0, r->first_native, r->walk->count, r->is_native_whole);
}

const struct language perl_language = {
	.name = "Perl", .recognize = recognize, .read = read_perl, .has_loose_groups = true
};

#endif
