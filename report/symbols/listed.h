/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for the kernel and its modules from lists of symbols, which give no sizes. */
#ifndef TALLY_REPORT_SYMBOLS_LISTED_H
#define TALLY_REPORT_SYMBOLS_LISTED_H

#include "report/symbols/image.h"

/* From the list that the collector kept.  False if there is none, or after a warning of damage. */
bool listed_load_kept(struct image *image);

/* From a System.map or a kallsyms.  Sets the origin, if that has _stext. */
int listed_load_map(struct image *image, const char *path, struct errmsg *err);

#endif
