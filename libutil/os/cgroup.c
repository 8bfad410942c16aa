/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/cgroup.h"

#include <sys/vfs.h>

#include "libutil/os/file.h"
#include "libutil/os/procfs.h"

#define CGROUP_MAGIC 0x27e0eb
#define CGROUP2_MAGIC 0x63677270

bool cgroup_is_within(const char *path, const char *wanted)
{
	size_t length = strlen(wanted);

	for (const char *at = path; (at = strstr(at, wanted)) && *at; at++)
		if ((*wanted == '/' ? at == path : at > path && at[-1] == '/') &&
		    (!at[length] || at[length] == '/' || wanted[length - 1] == '/'))
			return true;
	return false;
}

/* Each line is "NUMBER:CONTROLLERS:PATH". */
char *cgroup_of(uint32_t tgid, const char *wanted)
{
	char text[STATUS_SIZE], *rest = text, *best = NULL;
	int best_merit = -1;

	if (file_read_text(procfs_path(tgid, "cgroup").text, text, sizeof(text)) < 0)
		return NULL;
	for (char *path; (path = strsep(&rest, "\n"));) {
		const char *controllers = strsep(&path, ":") ? strsep(&path, ":") : NULL;
		int merit;

		if (!path || *path != '/')
			continue;
		merit = !path[1]				   ? 0
			: wanted && cgroup_is_within(path, wanted) ? 4
			: !*controllers				   ? 3
			: strcmp(controllers, "name=systemd") == 0 ? 2
								   : 1;
		best = merit > best_merit ? path : best;
		best_merit = MAX(merit, best_merit);
	}
	return best ? strdup(best) : NULL;
}

static bool is_in_hierarchy(char *path, size_t length)
{
	char next = path[length];
	struct statfs fs;
	bool found;

	path[length] = 0;
	found = statfs(path, &fs) == 0 && (fs.f_type == CGROUP_MAGIC || fs.f_type == CGROUP2_MAGIC);
	path[length] = next;
	return found;
}

const char *cgroup_from_typed(char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		path[--length] = 0;
	for (size_t at = 1; *path == '/' && at <= length; at++)
		if ((!path[at] || path[at] == '/') && is_in_hierarchy(path, at))
			return path[at] ? path + at : "/";
	return path;
}
