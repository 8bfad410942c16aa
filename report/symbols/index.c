/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/index.h"

#include <dirent.h>
#include <sys/vfs.h>

#include "libutil/elf/modname.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"

#define PROC_MAGIC 0x9fa0
#define SYSFS_MAGIC 0x62656572

struct index {
	const char *dir;
	struct entry {
		const char *dir, *name;
	} * entries;
	size_t count;
};

static struct index *indexes;
static size_t index_count;

static bool is_folder(const char *dir, const struct dirent *entry)
{
	struct stat st;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return lstat(memory_intern_taken(path_join(dir, entry->d_name)), &st) == 0 &&
	       S_ISDIR(st.st_mode);
}

/* Follows no link to a folder: in a target's root those lead out to the host's. */
static void walk(struct index *index, const char *dir, int depth)
{
	struct dirent **list = NULL;
	struct statfs fs;
	int count;

	if (depth > INDEX_MAX_DEPTH ||
	    (statfs(dir, &fs) == 0 && (fs.f_type == PROC_MAGIC || fs.f_type == SYSFS_MAGIC)))
		return;
	count = scandir(dir, &list, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		const char *name = list[i]->d_name;

		if (index->count < INDEX_MAX_FILES && !is_folder(dir, list[i]))
			*APPEND(index->entries, index->count) =
				(struct entry){ dir, memory_intern(name) };
		else if (index->count < INDEX_MAX_FILES && strcmp(name, ".") != 0 &&
			 strcmp(name, "..") != 0)
			walk(index, memory_intern_taken(path_join(dir, name)), depth + 1);
		free(list[i]);
	}
	free(list);
}

static const struct index *index_of(const char *dir)
{
	struct index *index;

	for (size_t i = 0; i < index_count; i++)
		if (strcmp(indexes[i].dir, dir) == 0)
			return &indexes[i];
	index = APPEND(indexes, index_count);
	*index = (struct index){ .dir = memory_intern(dir) };
	walk(index, index->dir, 0);
	if (index->count == INDEX_MAX_FILES)
		log_line("warning: only the first %d files under %s are searched; give a narrower "
			 "folder",
			 INDEX_MAX_FILES, dir);
	return index;
}

bool index_search(const char *dir, const char *name, bool module,
		  bool (*try)(void *context, const char *path), void *context)
{
	struct index index = *index_of(dir);

	name = memory_intern(name);
	for (size_t i = 0; i < index.count; i++) {
		const struct entry *entry = &index.entries[i];

		if ((module ? modname_matches(entry->name, name, false) : entry->name == name) &&
		    try(context, memory_intern_taken(path_join(entry->dir, entry->name))))
			return true;
	}
	return false;
}
