/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Identical code folding.  A linker (--icf) or a compiler may give several functions one copy of
 * their code, and nothing in a sample says which of them was called.  Such a symbol is named
 * "f (or g, h)".  Plain aliases of one function keep a single name.
 */
#ifndef TALLY_REPORT_SYMBOLS_FOLDING_H
#define TALLY_REPORT_SYMBOLS_FOLDING_H

#include "report/symbols/image.h"

/* For an image whose symbols are finished.  Afterwards only folded symbols have "aliases". */
void folding_mark(struct image *image);

#endif
