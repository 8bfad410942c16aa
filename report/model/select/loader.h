/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readers of counts, of stacks and of calls share. */
#ifndef TALLY_REPORT_MODEL_SELECT_LOADER_H
#define TALLY_REPORT_MODEL_SELECT_LOADER_H

#include "libdb/session/reader.h"
#include "report/model/select/load.h"

struct loader {
	struct profile *profile;
	const struct spec *spec;
	const struct load_options *options;
	const char *session_dir; /* of the session being read */
	struct db_snapshot *snapshot;
	const struct db_file *file;    /* being read */
	const struct db_file **by_key; /* those that have an image's record */
	size_t by_key_count;
	const char *root;	/* of the archive that it is in, or NULL */
	size_t fold_at;		/* the number of leaves at which equal ones are next added up */
	struct strlist aliases; /* pairs: a path in this session, and that of the same build in an
				   earlier one */

	struct db_moment *moments; /* one for each of the session's windows */
	uint32_t *interval_of;	   /* likewise: its index in the profile, or DB_NONE if it is not
				      selected */
	size_t window_count;
	uint32_t window_flags;
	uint32_t interval; /* of the block being read; DB_NONE if it has no window */
};

void loader_choose_windows(struct loader *l, const struct db_snapshot *snapshot);

/* Takes a block's stamp.  False if the block is not selected. */
bool loader_enter_block(struct loader *l, struct cursor *payload);

/* The owner gives the region, for anonymous code. */
struct image *loader_image(struct loader *l, const struct db_image *image,
			   const struct db_owner *owner);

/* Sets all of a leaf but its address and count.  False if the group is not selected. */
bool loader_select(struct loader *l, const struct db_image *image, const struct db_counts *group,
		   struct leaf *leaf);

/* Adds up equal leaves if there are many.  A long session holds the same ones over and over. */
void loader_relax(struct loader *l);

/* Moves samples that are read with the counts to leaves that have their callers.  0 or -errno. */
int loader_take_stacks(struct loader *l, struct cursor payload);

/* Sets "by_key", for the caller to free. */
void loader_index_files(struct loader *l);

#endif
