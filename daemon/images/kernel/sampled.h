/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * For a command, the session keeps only the kernel's functions that have been sampled: a few
 * kilobytes, where all of them take megabytes.  Later commands add to that list.
 */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_SAMPLED_H
#define TALLY_DAEMON_IMAGES_KERNEL_SAMPLED_H

#include "daemon/images/kernel/namer.h"
#include "libdb/session/session.h"
#include "libutil/elf/elfid.h"

#define SAMPLED_GRANULE 16		       /* bytes of code for each bit */
#define SAMPLED_MAX_TEXT (UINT64_C(128) << 20) /* samples further on get no name */

/* Zeroed, it is not in use.  A build without BPF may call only the inline function. */
struct sampled_symbols {
	struct namer namer;
	uint8_t *bitmap; /* of what has been sampled since the last flush; NULL if not in use */
	size_t used;	 /* its bytes from here on are 0 */
};

/* The first leaves it unused if the kernel will name no address. */
void sampled_symbols_open(struct sampled_symbols *s);
void sampled_symbols_close(struct sampled_symbols *s);

static inline void sampled_symbols_note(struct sampled_symbols *s, uint64_t offset)
{
	size_t bit = (size_t)(offset / SAMPLED_GRANULE);

	if (!BPF_IS_BUILT || !s->bitmap || offset >= SAMPLED_MAX_TEXT)
		return;
	s->bitmap[bit / 8] |= (uint8_t)(1U << bit % 8);
	s->used = MAX(s->used, bit / 8 + 1);
}

/*
 * Adds to the session's list, which must not be a whole one.  "text" is where offset 0 is.  0 or
 * -errno.
 */
int sampled_symbols_keep(struct sampled_symbols *s, const struct session *session,
			 const struct elfid *id, uint64_t text);

#endif
