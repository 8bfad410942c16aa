/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/spelling.h"

#define LONG_WORD 7 /* from this length, two slips are allowed */
#define LEAST_STEM 3

/* The letters added, dropped, changed or swapped between the two; or "most" + 1 if that is more. */
static size_t count_slips(const char *a, const char *b, size_t most)
{
	size_t fewest = most + 1;

	while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b)) {
		a++;
		b++;
	}
	if (!*a || !*b)
		return MIN(strlen(a) + strlen(b), fewest);
	if (most) {
		size_t added = count_slips(a + 1, b, most - 1),
		       dropped = count_slips(a, b + 1, most - 1);
		size_t step = a[0] == b[1] && a[1] == b[0] ? 2 : 1;
		size_t changed = count_slips(a + step, b + step, most - 1);

		fewest = 1 + MIN(MIN(added, dropped), changed);
	}
	return fewest;
}

void spelling_consider_as(struct spelling *s, const char *word, const char *meant)
{
	size_t length = strlen(s->typed), most = length >= LONG_WORD ? 2 : 1;
	size_t slips = count_slips(s->typed, word, most);
	bool is_stem = length >= LEAST_STEM && strncmp(word, s->typed, length) == 0;

	if ((slips <= most || is_stem) && (!s->best || slips < s->slips)) {
		s->best = meant;
		s->slips = slips;
	}
}

void spelling_consider(struct spelling *s, const char *word)
{
	spelling_consider_as(s, word, word);
}
