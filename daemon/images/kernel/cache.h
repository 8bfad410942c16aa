/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lists of symbols in the user's cache, for the next session directory: listing them takes the
 * kernel some 100 ms, however few are wanted.  A failure here only costs that time.
 */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_CACHE_H
#define TALLY_DAEMON_IMAGES_KERNEL_CACHE_H

#include "libdb/session/session.h"
#include "libutil/elf/elfid.h"

enum cache_shelf {
	CACHE_KERNEL,  /* holds only the last */
	CACHE_MODULES, /* is emptied when it has 256 */
};

/* Copies a list into the session.  False if the cache has none that is whole. */
bool cache_fetch(enum cache_shelf shelf, const struct session *session, const struct elfid *id);

/* Copies one from the session. */
void cache_store(enum cache_shelf shelf, const struct session *session, const struct elfid *id);

#endif
