/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds an image's symbols. */
#ifndef TALLY_REPORT_SYMBOLS_LOADING_H
#define TALLY_REPORT_SYMBOLS_LOADING_H

#include "report/symbols/image.h"

/* Finds the image's symbols, the first time.  If it cannot, it warns and leaves none. */
void image_load(struct image *image, const struct search *search, bool wants_lines);

#endif
