/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what a mistyped word may have meant. */
#ifndef TALLY_LIBUTIL_BASE_SPELLING_H
#define TALLY_LIBUTIL_BASE_SPELLING_H

/* Set "typed", and zero the rest. */
struct spelling {
	const char *typed;
	const char *best; /* NULL until a word comes near enough */
	size_t slips;
};

/* A word is near if it differs by a slip or two, or by an ending.  Of equals, the first stays. */
void spelling_consider(struct spelling *s, const char *word);

/* The same, but "meant" is what to suggest if the word is the nearest. */
void spelling_consider_as(struct spelling *s, const char *word, const char *meant);

#endif
