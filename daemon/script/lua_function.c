/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/lua_function.h"

#include "daemon/script/lua_name.h"

#define ABSOLUTE_LINE (-128)

/* Lua 5.4 has the change at each instruction, and now and then a pair of an index and a line. */
static bool read_line_changes(const struct reading *r, const uint8_t *prototype, uint32_t *lines,
			      size_t count)
{
	const struct lua_layout *l = r->interpreter->layout;
	int8_t *changes = script_read_array(&r->memory, script_word(prototype + l->lines), count);
	uintptr_t pair = script_word(prototype + l->lines + sizeof(void *));
	uint32_t line = script_int(prototype + l->first_line);
	bool ok = changes;

	for (size_t i = 0; ok && i < count; lines[i++] = line) {
		if (changes[i] != ABSOLUTE_LINE) {
			line = (uint32_t)((int64_t)line + changes[i]);
		} else {
			ok = script_read(&r->memory, pair + 4, &line, 4);
			pair += 8;
		}
	}
	free(changes);
	return ok;
}

/* Code that has been stripped has none. */
static bool read_lines(const struct reading *r, const uint8_t *prototype, uint32_t *lines,
		       size_t count)
{
	const struct lua_layout *l = r->interpreter->layout;

	if (!script_int(prototype + l->code_size + 4))
		return true;
	return l->minor == 4 ? read_line_changes(r, prototype, lines, count)
			     : script_read(&r->memory, script_word(prototype + l->lines), lines,
					   4 * count);
}

static uint64_t identify(const struct reading *r, uintptr_t address, const uint8_t *prototype)
{
	const struct lua_layout *l = r->interpreter->layout;
	uintptr_t words[] = { address,
			      script_word(prototype + l->code),
			      script_word(prototype + l->source),
			      script_int(prototype + l->code_size),
			      script_int(prototype + l->first_line),
			      prototype[LUA_TYPE] };

	return reading_identify(r, words, ARRAY_SIZE(words));
}

const struct script_function *lua_function_find(struct reading *r, uintptr_t address,
						const uint8_t *prototype, const uint8_t *caller,
						size_t at)
{
	const struct lua_layout *l = r->interpreter->layout;
	uint32_t length = script_int(prototype + l->code_size), *code, *lines;
	char name[SCRIPT_MAX_TEXT], source[SCRIPT_MAX_TEXT] = "=[stripped]";
	uint64_t identity = identify(r, address, prototype);
	uint64_t at_site = hash_mix(identity + (caller ? script_word(caller + l->code) + at : 0));
	struct script_function like = { .identity = identity,
					.name = name,
					.first_line = script_int(prototype + l->first_line),
					.code = script_word(prototype + l->code),
					.code_size = 4 * (uintptr_t)length + 1,
					.count = MIN(length, SCRIPT_MAX_INSTRUCTIONS) };
	const struct script_function *known = script_functions_find(&r->functions, like.identity);
	uintptr_t text = script_word(prototype + l->source);
	struct script_function *f = NULL;
	uint8_t again[LUA_PROTOTYPE_SIZE];

	if (!known && r->is_late)
		known = script_functions_find(&r->functions, at_site);
	if (known || prototype[LUA_TYPE] != (l->minor == 4 ? 10 : 9))
		return known;
	code = script_read_array(&r->memory, like.code, 4 * (size_t)like.count);
	lines = calloc(like.count + 1, sizeof(*lines));
	if (text && !script_read_text(&r->memory, text + LUA_STRING_TEXT, source))
		*source = 0;
	/* A late reading may have the wrong caller, so a name from that holds only for its call. */
	if (!lua_name_find(r, prototype, source, caller, at, name) && r->is_late)
		like.identity = at_site;

	/* Its parts are its own only if it has not been freed meanwhile. */
	if (code && lines && read_lines(r, prototype, lines, like.count) &&
	    script_read(&r->memory, address, again, sizeof(again)) &&
	    identify(r, address, again) == identity)
		f = script_functions_add(&r->functions, r->memory.tid, &like,
					 *source == '@' || *source == '=' ? source + 1
									  : "[string]");
	for (size_t i = 0; f && i < f->count; i++) {
		script_function_set_line(f, i, lines[i]);
		if (lua_opcode(l, code[i]) - l->op_call < 2)
			f->instructions[i] |= SCRIPT_MARK;
	}
	free(code);
	free(lines);
	return f;
}
