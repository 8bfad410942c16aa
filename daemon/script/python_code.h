/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name, the file and the lines of one of CPython's code objects. */
#ifndef TALLY_DAEMON_SCRIPT_PYTHON_CODE_H
#define TALLY_DAEMON_SCRIPT_PYTHON_CODE_H

#include "daemon/script/language.h"

#define PYTHON_TAG_BITS 3 /* that a frame's pointer to its code may have */
#define PYTHON_CODE_FIELDS                                                                         \
	32 /* bytes, from its file on, that tell one code object from another... */
#define PYTHON_STRING_HASH 24 /* ...along with this field of its name */

/* Offsets in a code object.  The name follows the file. */
struct python_code_layout {
	uint8_t minor;
	uint8_t first_line, file, line_table;
	uint8_t bytecode;   /* 0 where that is an object of its own */
	uint8_t returns[2]; /* opcodes */
};

/* NULL if it cannot be read any more.  The name is empty for code that Python itself does not show.
 */
const struct script_function *python_code_find(struct reading *r,
					       const struct python_code_layout *l,
					       uintptr_t address, uintptr_t code_type);

#endif
