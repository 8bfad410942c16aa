/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The image table: each thing that holds code, once, for as long as something refers to it. */
#ifndef TALLY_DAEMON_IMAGES_IMAGE_H
#define TALLY_DAEMON_IMAGES_IMAGE_H

#include "libdb/aggregate/rows.h"
#include "libdb/format/record.h"
#include "libdb/session/session.h"
#include "libutil/base/intmap.h"

/* An image's part of a batch of counts. */
struct image_counts {
	size_t first_window; /* of its batch, when the table was made */
	struct intmap rows;  /* see rows.h */
	struct list link;    /* in the batch, while there are rows */
	uint64_t samples;
};

struct image {
	struct hnode node;
	struct htable *table;
	unsigned refs;
	struct buf record; /* encoded */
	uint64_t key;

	/* Puts in the session what a report will need to name the samples.  May be NULL. */
	void (*keep)(const struct image *image, const struct session *session);

	uint32_t told_in, told_as;	  /* these belong to watchers.c */
	bool counted;			  /* set when a batch first refers to it */
	bool provisional;		  /* its identity is still being worked out */
	bool was_examined;		  /* for an interpreter... */
	struct interpreter *interpreter;  /* ...which is NULL, or from malloc() */
	bool held;			  /* by the build-id cache */
	struct image_counts live, sealed; /* these belong to store.c */
};

/* A frame of a stack: an address in an image, or a line of a script's function. */
struct frame {
	struct image *image;
	uint64_t offset;
	uint64_t region_start, region_end; /* of its mapping, for anonymous code; otherwise 0 */
	const char *function;		   /* of a script; otherwise NULL */
};

/* Returns a new reference, or NULL when memory runs out. */
struct image *image_find(struct htable *table, const struct db_image *description);

/*
 * A new image, of a file whose identity is not known yet.  image_identify() gives it one, unless
 * its samples have had to be written without.  Then two images in the table may be equal.
 */
struct image *image_provisional(struct htable *table, const struct db_image *description);
void image_identify(struct image *image, const struct elfid *id);

/* Its strings belong to the image. */
struct db_image image_describe(const struct image *image);

static inline struct image *image_get(struct image *image)
{
	if (image)
		image->refs++;
	return image;
}

void image_put(struct image *image); /* takes NULL */

#endif
