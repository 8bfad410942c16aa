/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A Lua function has no name of its own.  It gets the one on the line that defines it; without the
 * source, the one that its first caller used; and otherwise one with the number of that line.
 */
#ifndef TALLY_DAEMON_SCRIPT_LUA_NAME_H
#define TALLY_DAEMON_SCRIPT_LUA_NAME_H

#include "daemon/script/language.h"

/*
 * "source" is the start of what the prototype has as that.  See lua_function.h for the caller.
 * Returns whether the name is the function's own, and not one that depends on its caller.
 */
bool lua_name_find(struct reading *r, const uint8_t *prototype, const char *source,
		   const uint8_t *caller, size_t at, char name[SCRIPT_MAX_TEXT]);

#endif
