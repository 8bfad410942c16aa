/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code as text, through libopcodes, for whichever architectures that was built with. */
#ifndef TALLY_REPORT_OUTPUT_ANNOTATE_DISASSEMBLER_H
#define TALLY_REPORT_OUTPUT_ANNOTATE_DISASSEMBLER_H

#include "report/symbols/image.h"

struct disassembler;

/* For an image that has an object.  options are those of objdump's -M, or NULL. */
struct disassembler *disassembler_open(const struct image *image, const char *options,
				       struct errmsg *err);
void disassembler_close(struct disassembler *d);

/* Sets the text, which lasts until the next call.  Returns the length, or 0 if there is no code. */
size_t disassembler_next(struct disassembler *d, uint64_t address, const char **text);

/*
 * If the last instruction is a jump, a branch or a return: how many instructions run before that
 * takes effect, which is 2 with a delay slot.  Otherwise 0.  Sets where it leads, or UINT64_MAX if
 * it does not say.
 */
unsigned disassembler_jump(struct disassembler *d, uint64_t *target);

#endif
