/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names the sampled offsets of one image, with no library.  It reads each symbol once and keeps
 * only the best for each offset, so its memory follows the samples and not the symbols.
 */
#ifndef TALLY_CONTROL_NAMES_H
#define TALLY_CONTROL_NAMES_H

#include "libdb/format/record.h"
#include "libutil/elf/naming.h"

struct candidate {
	const char *name;    /* NULL if there is none; "" only ends the symbol before */
	uint64_t start, end; /* as offsets; without a size, the end is only a limit */
	enum symbol_rank rank;
};

struct named_offset {
	uint64_t offset, samples;
	struct candidate function;
	struct candidate label; /* the nearest symbol below, while the search lasts */
};

/*
 * Sets the function of each offset.  They must rise, and start with no candidates.  The names point
 * into the result, which is for names_release().  Symbols come from the session's copies, or else
 * from the file itself if it is still the build that ran.
 */
struct cursor names_find(const char *session_dir, const struct db_image *image,
			 struct named_offset *offsets, size_t count);
void names_release(struct cursor file);

#endif
