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

bool mounts_any_near(const char *folder, size_t length, bool (*test)(const char *description))
{
	const char *line, *tail;
	struct lines lines;
	bool found = false;

	lines_open(&lines, path_open(AT_FDCWD, MOUNTS_OWN, O_RDONLY, 0));
	while (!found && (line = lines_next(&lines))) {
		const char *place = line; /* the fifth field, with escapes for its blanks */

		for (int blanks = 0; *place && blanks < 4; place++)
			blanks += *place == ' ';
		found = (tail = strstr(line, " - ")) && test(tail + strlen(" - ")) &&
			strncmp(place, folder, MIN(length, strcspn(place, " \\"))) == 0;
	}
	lines_close(&lines);
	return found;
}
