/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/select/saved.h"

#include "libdb/session/session.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"

int saved_list(const char *session_dir, struct strlist *names, struct errmsg *err)
{
	struct strlist all = { 0 };
	int result =
		file_list(AT_FDCWD, memory_intern_printf("%s/" SESSION_SAMPLES, session_dir), &all);

	strlist_sort(&all);
	for (size_t i = 0; i < all.count; i++)
		memory_need(*all.items[i] == '.' || strlist_add(names, all.items[i]));
	strlist_free(&all);
	if (result < 0 && result != -ENOENT)
		return errmsg_file(err, result, "cannot list the sessions in %s", session_dir);
	return 0;
}

bool saved_exists(const char *session_dir, const char *name)
{
	int dir = path_open(AT_FDCWD, saved_path(session_dir, name), O_RDONLY | O_DIRECTORY, 0);

	if (dir >= 0)
		close(dir);
	return dir >= 0;
}

const char *saved_path(const char *session_dir, const char *name)
{
	const char *inner = memory_intern_printf("%s/" SESSION_CURRENT_PATH, name);

	if (*name != '/' && *name != '.' && !strchr(name, '/'))
		return memory_intern_printf("%s/" SESSION_SAMPLES "/%s", session_dir, name);
	return memory_intern_taken(path_absolute(access(inner, F_OK) == 0 ? inner : name));
}

const char *saved_archive_dir(const char *archive, struct errmsg *err)
{
	const char *dir = memory_intern_taken(
		path_join(memory_intern_taken(path_absolute(archive)), ARCHIVE_SESSION));

	if (access(dir, F_OK) == 0)
		return dir;
	if (errno == EACCES)
		errmsg_file(err, -errno, "cannot read the archive %s", archive);
	else
		errmsg_set(err, 0,
			   "%s is no archive, as it has no " ARCHIVE_SESSION
			   "; make one with tallyreport --archive=DIR",
			   archive);
	return NULL;
}

const char *saved_archive_default(const char *archive_dir)
{
	struct strlist names = { 0 };
	struct errmsg ignored;
	const char *name;

	saved_list(archive_dir, &names, &ignored);
	name = memory_intern(names.count == 1 ? names.items[0] : SESSION_CURRENT);
	strlist_free(&names);
	return name;
}
