/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/select/saved.h"

#include "libdb/session/session.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/select/load.h"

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
	int dir = path_open(AT_FDCWD, load_session_path(session_dir, name), O_RDONLY | O_DIRECTORY,
			    0);

	if (dir >= 0)
		close(dir);
	return dir >= 0;
}
