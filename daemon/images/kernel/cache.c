/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/cache.h"

#include "libdb/cache/owned.h"
#include "libdb/cache/symfile.h"
#include "libutil/config/config.h"
#include "libutil/os/path.h"

static const struct {
	const char *folder;
	size_t most;
} shelves[] = { [CACHE_KERNEL] = { "kernel", 1 }, [CACHE_MODULES] = { "modules", 256 } };

static int open_shelf(enum cache_shelf shelf)
{
	char *top = config_cache_dir(), *path = top ? path_join(top, shelves[shelf].folder) : NULL;
	int dir = path ? path_make_dir(path, 0700) : -1;
	struct stat st;

	free(top);
	free(path);
	/* Root may be running with someone else's home. */
	if (dir < 0 || (fstat(dir, &st) == 0 && st.st_uid == geteuid() && !(st.st_mode & 077)))
		return dir;
	close(dir);
	return -1;
}

bool cache_fetch(enum cache_shelf shelf, const struct session *session, const struct elfid *id)
{
	int dir = open_shelf(shelf);
	bool found = dir >= 0 && symfile_import(session, id, dir) == 0;

	if (dir >= 0)
		close(dir);
	return found;
}

void cache_store(enum cache_shelf shelf, const struct session *session, const struct elfid *id)
{
	struct strlist old = { 0 };
	int dir = open_shelf(shelf);

	if (dir < 0)
		return;
	file_list(dir, ".", &old);
	for (size_t i = 0; old.count >= shelves[shelf].most && i < old.count; i++)
		if (text_ends_with(old.items[i], ".syms") && owned_kept_file(dir, old.items[i]))
			unlinkat(dir, old.items[i], 0);
	strlist_free(&old);
	symfile_export(session, id, dir);
	close(dir);
}
