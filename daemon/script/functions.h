/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What has been read of the functions of scripts.  The cache starts afresh when it is full. */
#ifndef TALLY_DAEMON_SCRIPT_FUNCTIONS_H
#define TALLY_DAEMON_SCRIPT_FUNCTIONS_H

#include "daemon/images/image.h"
#include "libutil/base/intern.h"

#define SCRIPT_MAX_INSTRUCTIONS (1 << 17) /* in a function; the later ones have no lines */
#define SCRIPT_MARK 0x8000 /* on an instruction; each language says what it stands for */

struct script_function {
	uint64_t identity; /* a hash of all that tells it from another at its address */
	struct image *file;
	const char *name;
	uint32_t first_line;
	uintptr_t code, code_size; /* its bytecode, in the process */
	uint32_t count;
	uint16_t instructions[]; /* each one's line less the first, and perhaps the mark */
};

struct script_functions {
	struct htable *images;
	struct intern_set known;
	size_t memory;
};

const struct script_function *script_functions_find(const struct script_functions *set,
						    uint64_t identity);

/*
 * Adds one with "like"'s fields and a copy of its name, in a file that the thread knows by that
 * path.  The caller sets its instructions.  NULL if memory runs out.
 */
struct script_function *script_functions_add(struct script_functions *set, uint32_t tid,
					     const struct script_function *like, const char *path);

/* Only between samples. */
void script_functions_trim(struct script_functions *set);
void script_functions_clear(struct script_functions *set);

/* An instruction beyond "count" is ignored by the first, and has the function's first line. */
void script_function_set_line(struct script_function *f, size_t instruction, uint32_t line);
uint32_t script_function_line(const struct script_function *f, size_t instruction);

static inline bool script_function_is_marked(const struct script_function *f, size_t instruction)
{
	return instruction < f->count && (f->instructions[instruction] & SCRIPT_MARK);
}

#endif
