/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the file that an image was recorded from.  Only one with the same identity will do. */
#ifndef TALLY_REPORT_SYMBOLS_LOCATE_H
#define TALLY_REPORT_SYMBOLS_LOCATE_H

#include "report/symbols/image.h"

#define LOCATE_OTHER_BUILD "another build than the one that ran"

/*
 * Prefers a copy that has not been stripped.  Warns and returns NULL if there is none.  *trouble
 * says why the first file that was passed over would not do, or is NULL.
 */
struct object *locate_binary(const struct image *image, const struct search *search,
			     const char **trouble);

/* Why the object cannot be the module that was sampled, or NULL. */
typedef const char *locate_objection(const struct image *image, struct object *object);

/* Leaves the warning to the caller, with what was wrong with a file in *trouble, or NULL. */
struct object *locate_module(const struct image *image, const struct search *search,
			     locate_objection *module_objection, const char **trouble);

#endif
