/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/debuginfod.h"

#include "libutil/os/dynlib.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"

/* The library brings in all of curl, so it is loaded only for those who use it. */
#define LIBRARY "libdebuginfod.so.1"

typedef int find_function(void *client, const unsigned char *id, int size, char **path);

static void *client;
static void *(*begin)(void);
static find_function *finders[2];

static void load(void)
{
	const struct dynlib_function functions[] = {
		{ "debuginfod_begin", &begin },
		{ "debuginfod_find_debuginfo", &finders[DEBUGINFOD_DEBUG_FILE] },
		{ "debuginfod_find_executable", &finders[DEBUGINFOD_EXECUTABLE] },
		{ 0 },
	};

	if (dynlib_load(&(struct dynlib){ .soname = LIBRARY, .functions = functions }))
		client = begin();
	if (!client)
		log_line("warning: DEBUGINFOD_URLS is set, but " LIBRARY
			 " cannot be used; install libdebuginfod1");
}

const char *debuginfod_fetch(const struct elfid *id, enum debuginfod_kind kind, bool verbose)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	static bool tried;
	char *path = NULL;
	int fd;

	if (!servers || !*servers || id->kind != ELFID_BUILD_ID)
		return NULL;
	if (!tried)
		load();
	tried = true;
	if (!client)
		return NULL;
	fd = finders[kind](client, id->bytes, id->size, &path);
	if (fd < 0) {
		if (verbose)
			log_line("asking debuginfod for %s: %s", elfid_hex(id).text, strerror(-fd));
		return NULL;
	}
	close(fd);
	return memory_intern_taken(path);
}
