/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Numbers what the page takes as one function: a name in an image of some base name.  So the two
 * sides of a differential share their functions.
 */
#ifndef TALLY_REPORT_OUTPUT_HTML_FUNCTIONS_H
#define TALLY_REPORT_OUTPUT_HTML_FUNCTIONS_H

#include "report/model/stack.h"

/* A zeroed one is ready, but for the stack's profile and way to demangle. */
struct functions {
	struct stack stack;
	struct intern_set table;
};

/* For a function of f->stack. */
uint32_t functions_number(struct functions *f, struct function *function);

/* For a frame that is no function, such as STACK_CUT_SHORT. */
uint32_t functions_number_mark(struct functions *f, const char *name);

/* As an array of [name, image, kind], in the order of their numbers. */
void functions_write(FILE *out, const struct functions *f);
void functions_free(struct functions *f);

#endif
