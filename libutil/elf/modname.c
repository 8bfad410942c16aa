/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/modname.h"

#include "libutil/os/path.h"

bool modname_matches(const char *path, const char *name, bool or_image)
{
	static const char *const endings[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };
	const char *base = path_base(path), *rest = base;

	for (; *name; name++, rest++)
		if (*rest != *name && !(*rest && strchr("-_", *rest) && strchr("-_", *name)))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (strcmp(rest, endings[i]) == 0)
			return true;
	return or_image && !*rest && base <= path + 1;
}
