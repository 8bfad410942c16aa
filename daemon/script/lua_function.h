/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name, the file and the lines of a Lua function. */
#ifndef TALLY_DAEMON_SCRIPT_LUA_FUNCTION_H
#define TALLY_DAEMON_SCRIPT_LUA_FUNCTION_H

#include "daemon/script/language.h"
#include "daemon/script/lua_layout.h"

/*
 * NULL if it cannot be read any more.  The mark is on the instructions that call.  "caller" is the
 * prototype that called it from the instruction "at", or NULL.
 */
const struct script_function *lua_function_find(struct reading *r, uintptr_t address,
						const uint8_t *prototype, const uint8_t *caller,
						size_t at);

#endif
