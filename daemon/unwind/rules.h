/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rule for each address, worked out once.  The cache has a bounded size and starts afresh when
 * it is full; a few binaries stay open to fill it, and the least recently used is closed first.
 */
#ifndef TALLY_DAEMON_UNWIND_RULES_H
#define TALLY_DAEMON_UNWIND_RULES_H

#include "daemon/tasks/maps.h"
#include "daemon/unwind/arch.h"
#include "libutil/base/intern.h"
#include "libutil/base/intmap.h"

struct rules {
	struct intmap index; /* from an image and an offset in it to a rule's number, plus 1 */
	struct intern_set distinct; /* most addresses have one of a few rules */
	size_t memory;
	uint64_t overflows; /* times that it has started afresh */

	struct list open; /* least recently used first */
	size_t open_count, max_open, max_table_bytes;
	struct intmap unreadable; /* the images and threads through which they failed to open */
};

/* "memory" is for the cache.  The tables of open binaries may take 8 times that. */
void rules_init(struct rules *r, size_t memory, size_t max_open);
void rules_free(struct rules *r);

/*
 * The rule for an address in a mapping that has its image, valid until the next call.  The thread
 * is for opening the binary.  A rule with RULE_UNSEEN has nothing else.
 */
const struct rule *rules_find(struct rules *r, const struct mapping *m, uint32_t tid,
			      uint64_t address, unsigned question);

/* The binary of such a mapping, until the next call of either; or NULL. */
struct code *rules_code(struct rules *r, const struct mapping *m, uint32_t tid);

/* Closes the binaries that have not been read since the last call, so that none stays pinned. */
void rules_tidy(struct rules *r);

#endif
