/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/mounts.h"

#include <sys/sysmacros.h>

#include "libutil/os/lines.h"
#include "libutil/os/path.h"

/* Lines are "ID PARENT MAJOR:MINOR ... - TYPE SOURCE OPTIONS". */
char *mounts_describe(const char *mountinfo, uint64_t device)
{
	char number[32], *found = NULL;
	const char *line, *tail;
	struct lines lines;

	snprintf(number, sizeof(number), " %u:%u ", major(device), minor(device));
	lines_open(&lines, path_open(AT_FDCWD, mountinfo, O_RDONLY, 0));
	while (!found && (line = lines_next(&lines)))
		if (strstr(line, number) && (tail = strstr(line, " - ")))
			found = strdup(tail + strlen(" - "));
	lines_close(&lines);
	return found;
}
