/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for a kernel module: from its .ko, or else from the kallsyms that were kept. */
#ifndef TALLY_REPORT_SYMBOLS_MODULE_H
#define TALLY_REPORT_SYMBOLS_MODULE_H

#include "report/symbols/image.h"

void module_load(struct image *image, const struct search *search);

#endif
