/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The session's copy of one JIT's perf map, or of its jitdump as such a map.  It holds every line
 * that the map has had, each once, since older samples may be of code that a later version no
 * longer lists.
 */
#ifndef TALLY_DAEMON_IMAGES_JITCOPY_H
#define TALLY_DAEMON_IMAGES_JITCOPY_H

#include "libdb/session/session.h"
#include "libdb/session/writer.h"

#define JITCOPY_MAX_SIZE                                                                           \
	(64 << 20) /* of a map; and of a copy, or half of the quota if that is less */

/* How much of the map is in the copy.  Zeroed at first. */
struct jitcopy {
	uint64_t taken; /* whole lines from the map's start... */
	uint32_t crc;	/* ...and their checksum, which tells growth from rewriting */
	uint64_t size;	/* of the copy */
	bool is_plain;	/* the copy is just those lines, so the next ones are new to it */
	int64_t seen_ctime_ns;
};

/*
 * Adds what the map has gained before "end".  "is_final" says that nothing more will be written to
 * it, so that a last line needs no end.  False if there is no room.
 */
bool jitcopy_update(struct jitcopy *c, const struct session *session, uint64_t key, int map,
		    uint64_t end, bool is_final, struct db_pause pause);

#endif
