/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name, the file and the lines of one of CPython's code objects. */
#ifndef TALLY_DAEMON_SCRIPT_PYTHON_CODE_H
#define TALLY_DAEMON_SCRIPT_PYTHON_CODE_H

#include "daemon/script/language.h"

#define PYTHON_TAG_BITS 3 /* that a frame's pointer to its code may have */

/*
 * Addresses are soon used again.  So a code object is known by some bytes from its file on, by the
 * hash of its name, and by the length and the end of its file's name, which may have no hash yet.
 */
#define PYTHON_CODE_FIELDS 32
#define PYTHON_LENGTH 16
#define PYTHON_STRING_HASH 24
#define PYTHON_STRING_TAIL 24

static inline int python_ascii_offset(unsigned minor)
{
	return minor < 12 ? 48 : 40;
}

/* Offsets in a code object.  The name follows the file, and from 3.11 the qualified name. */
struct python_code_layout {
	uint8_t minor;
	uint8_t first_line, file, line_table;
	uint8_t bytecode;   /* 0 where that is an object of its own */
	uint8_t returns[2]; /* opcodes */
};

/* NULL if it cannot be read any more.  The name is empty for code that Python itself hides. */
const struct script_function *python_code_find(struct reading *r,
					       const struct python_code_layout *l,
					       uintptr_t address, uintptr_t code_type);

#endif
