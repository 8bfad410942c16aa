/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The samples with their stacks, as one string of numbers.  It is written straight from the
 * profile's tree of frames, so that no second tree is held: the page merges what has equal names.
 *
 * Frames are numbered from 1 as they come, and 0 is the root.  Each sample is:
 *
 *	how far the frame that it goes on from is behind the latest
 *	how many frames it adds, which is at least one, and their functions, outermost first
 *	its context
 *	twice its slice, plus 1 on the old side; a slice is 1 + its first interval, or 0 for none
 *	its own site, and that in its script
 *	its number of samples, and in a timed profile its microseconds
 */
#ifndef TALLY_REPORT_OUTPUT_HTML_SAMPLES_H
#define TALLY_REPORT_OUTPUT_HTML_SAMPLES_H

#include "report/output/html/listings.h"

/* Adds to the functions and contexts those that it meets.  Returns the number of frames. */
uint32_t samples_write(FILE *out, const struct listings *listings, struct functions *functions,
		       struct intern_set *contexts);

#endif
