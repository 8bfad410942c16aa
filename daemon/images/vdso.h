/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The vdso, which exists only in memory: the collector identifies and keeps its own. */
#ifndef TALLY_DAEMON_IMAGES_VDSO_H
#define TALLY_DAEMON_IMAGES_VDSO_H

#include "daemon/images/image.h"
#include "libutil/elf/rawelf.h"

/* A new reference to the image of a vdso that is mapped at this address, or NULL. */
struct image *vdso_image(struct htable *images, uint64_t address);

/* Copies it to memory from malloc(): ours if it is the same, and otherwise the thread's. */
bool vdso_copy(const struct image *image, uint32_t tid, uint64_t start, uint64_t end,
	       struct rawelf *elf);

#endif
