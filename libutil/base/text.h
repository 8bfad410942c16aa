/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names are their owners' text: any bytes at all.  These functions keep them harmless. */
#ifndef TALLY_LIBUTIL_BASE_TEXT_H
#define TALLY_LIBUTIL_BASE_TEXT_H

#include "libutil/base/buf.h"

/*
 * Writes text for people to read.  Each byte of a control character or of invalid UTF-8 becomes
 * \xNN.  Returns the number of characters written.
 */
size_t text_print(FILE *out, const char *text);

/* The same, for source code, whose tabs stay. */
void text_print_with_tabs(FILE *out, const char *text);

/* The same, as the value of an XML attribute, quotes included. */
void text_print_xml(FILE *out, const char *text);

/* Writes a JSON string, quotes included.  A byte of invalid UTF-8 becomes the text \xNN. */
void text_print_json(FILE *out, const char *text);

/* The length of the UTF-8 character that text starts with, or 0 if it is not a valid one. */
size_t text_decode(const char *text, unsigned *character);

/* Adds a character from U+0080 up, as UTF-8. */
void text_encode(struct buf *out, unsigned character);

/* Whether a character could steer a terminal or reorder a line. */
bool text_is_control(unsigned character);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Cuts off white space at both ends, in place. */
char *text_trim(char *text);

#endif
