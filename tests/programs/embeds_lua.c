/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * embeds_lua SCRIPT ARGUMENT...: a host that lends the script two functions.  With HIDE in the
 * environment, the chunk has a name that is no file's.
 */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

static int host_burn(lua_State *state)
{
	(void)state;
	for (volatile unsigned i = 0; i < 200000; i++)
		continue;
	return 0;
}

static int host_call(lua_State *state)
{
	lua_call(state, 0, 0);
	return 0;
}

int main(int argc, char **argv)
{
	FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
	lua_State *state = luaL_newstate();
	static char text[1 << 16];
	char name[4096];
	size_t size;
	int failed;

	if (!file)
		return 2;
	size = fread(text, 1, sizeof(text), file);
	fclose(file);
	snprintf(name, sizeof(name), getenv("HIDE") ? "=%.6s" : "@%s",
		 getenv("HIDE") ? "hidden" : argv[1]);
	luaL_openlibs(state);
	lua_register(state, "host_burn", host_burn);
	lua_register(state, "host_call", host_call);
	lua_newtable(state);
	for (int i = 2; i < argc; i++) {
		lua_pushstring(state, argv[i]);
		lua_rawseti(state, -2, i - 1);
	}
	lua_setglobal(state, "arg");
	failed = luaL_loadbuffer(state, text, size, name) || lua_pcall(state, 0, 0, 0);
	if (failed)
		fprintf(stderr, "%s\n", lua_tostring(state, -1));
	lua_close(state);
	return failed;
}
