/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings of one process: sorted, and never overlapping. */
#ifndef TALLY_DAEMON_TASKS_MAPS_H
#define TALLY_DAEMON_TASKS_MAPS_H

#include "daemon/images/binary.h"
#include "libdb/aggregate/stacks.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;	/* in the binary, of start */
	uint64_t made_at;	/* on the monotonic clock */
	uint64_t invalid_until; /* something else may have been here for samples before this time */
	struct binary *binary;	/* a reference */
	uint64_t asked_at;	/* the only time for which the image holds; 0 if it always does */
	struct image *image;	/* a reference; NULL until it is first sampled */
	bool is_copy;		/* see moved_text.h */
};

/* A zeroed set is empty.  It is kept in blocks, so that a change moves few of the mappings. */
struct maps {
	struct maps_block **blocks; /* none is empty */
	uint32_t block_count;
	uint32_t count;
	struct mapping *last; /* the latest hit, or NULL */
};

/* The first mapping that ends above the address, or NULL. */
struct mapping *maps_search(const struct maps *maps, uint64_t address);

/* The result is valid until the set changes. */
static inline struct mapping *maps_find(struct maps *maps, uint64_t address)
{
	struct mapping *m = maps->last;

	if (m && address >= m->start && address < m->end)
		return m;
	m = maps_search(maps, address);
	return m && address >= m->start ? maps->last = m : NULL;
}

void maps_find_image(struct mapping *m, uint32_t tid, uint64_t time);

/*
 * Finds the image the first time that the thread is seen to run there, which may change the
 * mapping's binary and offset.  NULL without memory.
 */
static inline struct image *maps_image(struct mapping *m, uint32_t tid, uint64_t time)
{
	if (unlikely(!m->image || m->asked_at))
		maps_find_image(m, tid, time);
	return m->image;
}

/* What an address in the mapping is recorded as. */
static inline uint64_t maps_offset(const struct mapping *m, uint64_t address)
{
	return m->binary->kind == DB_IMAGE_ANON ? address : address - m->start + m->offset;
}

/* Where the start of the file would be, were all of it mapped. */
static inline uint64_t maps_file_base(const struct mapping *m)
{
	return m->start - m->offset - m->binary->slice.start;
}

/* "region" is the mapping for anonymous code, and otherwise NULL. */
static inline struct frame maps_frame(const struct mapping *region, struct image *image,
				      uint64_t offset)
{
	return (struct frame){ image, offset, region ? region->start : 0, region ? region->end : 0,
			       NULL };
}

/*
 * Maps over whatever is there, as mmap() does, taking references of its own.  A mapping with no
 * binary only clears its range.  Without memory the set is emptied, which is safer than stale.
 */
void maps_insert(struct maps *maps, const struct mapping *mapping);

/* Into an empty set, which stays so if memory runs out. */
void maps_copy(struct maps *to, const struct maps *from);

void maps_clear(struct maps *maps);

#endif
