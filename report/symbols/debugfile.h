/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the separate debug file of a binary.  One from another build is refused. */
#ifndef TALLY_REPORT_SYMBOLS_DEBUGFILE_H
#define TALLY_REPORT_SYMBOLS_DEBUGFILE_H

#include "report/symbols/image.h"

/* For image->object.  NULL if there is none. */
struct object *debugfile_find(const struct image *image, const struct search *search);

/* The name in the object's debug link, or NULL.  Sets *crc unless that is NULL. */
const char *debugfile_link(const struct object *object, uint32_t *crc);

/* Such as ".build-id/ab/cdef.debug"; interned. */
const char *debugfile_name_for(const struct elfid *id);

/* The file that dwz has moved the common parts of this one's DWARF to, or NULL. */
struct object *debugfile_find_shared(const struct object *object, const struct search *search);

#define DEBUGFILE_DIR "/usr/lib/debug"

/* The .dwp of an image with DWARF, or NULL.  Each unit in it is known by its own id. */
struct object *debugfile_find_package(const struct image *image, const struct search *search);

#endif
