/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/base/glob.h"

#include <fnmatch.h>
#include <locale.h>

bool glob_matches(const char *pattern, const char *name)
{
	static locale_t utf8;
	locale_t usual;
	bool matches = fnmatch(pattern, name, 0) == 0;

	if (matches || !strpbrk(pattern, "?["))
		return matches;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	usual = uselocale(utf8);
	matches = fnmatch(pattern, name, 0) == 0;
	uselocale(usual);
	return matches;
}
