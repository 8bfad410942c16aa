/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up samples, and prints the hot images and functions as plain lines, for a serial console. */
#ifndef TALLY_CONTROL_HOT_H
#define TALLY_CONTROL_HOT_H

#include "libdb/format/record.h"

/* A zeroed one is empty. */
struct hot {
	struct hot_image *images;
	size_t image_count;
	uint64_t samples;
};

/* The index of an image, or -1 if memory runs out. */
int hot_image(struct hot *h, const struct db_image *image);

/* These return false if memory runs out.  hot_print_functions() discards the offsets. */
bool hot_add(struct hot *h, int image, uint64_t offset, uint64_t samples);
bool hot_print_images(const struct hot *h, size_t max_rows);
bool hot_print_functions(struct hot *h, const char *session_dir, size_t max_rows);

void hot_clear(struct hot *h);

#endif
