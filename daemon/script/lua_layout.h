/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How Lua 5.1, 5.3 and 5.4 lay out their objects, for the word size of this build. */
#ifndef TALLY_DAEMON_SCRIPT_LUA_LAYOUT_H
#define TALLY_DAEMON_SCRIPT_LUA_LAYOUT_H

#define LUA_TYPE sizeof(void *)				    /* the offset of any object's type */
#define LUA_STRING_TEXT (sizeof(void *) == 8 ? 24 : 16)	    /* its length is in the word before */
#define LUA_PROTOTYPE_SIZE (sizeof(void *) == 8 ? 120 : 80) /* as far as it is read */

/* Offsets of fields, or 0 for one that a version lacks. */
struct lua_layout {
	uint8_t minor;
	uint8_t current_call, outermost_call, error_jump, state_pc; /* in a state */
	uint8_t call_size, function, pc, previous;		    /* in a record of a call */
	uint8_t prototype;					    /* in a closure */
	uint8_t first_line, code_size, code, constants, lines, source;
	uint8_t local_count, locals, upvalues;
	uint8_t op_call, op_get_upvalue, op_get_global, op_get_field, op_get_method;
};

static inline unsigned lua_opcode(const struct lua_layout *l, uint32_t instruction)
{
	return instruction & (l->minor == 4 ? 0x7f : 0x3f);
}

#endif
