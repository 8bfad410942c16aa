/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the frames of a script in their places among the native ones, if the two agree. */
#ifndef TALLY_DAEMON_SCRIPT_WEAVE_H
#define TALLY_DAEMON_SCRIPT_WEAVE_H

#include "daemon/script/language.h"

/*
 * Pairs the groups from "first_group" on with the frames of the loop among some native ones.  Those
 * are "whole" if no frame of the loop that runs such groups lies outside them.
 */
void weave_pair(struct reading *r, size_t first_group, size_t first_native, size_t end_native,
		bool is_whole);

/* Inserts the paired frames into the walk, with references to their files.  Returns how many. */
size_t weave_insert(struct reading *r);

#endif
