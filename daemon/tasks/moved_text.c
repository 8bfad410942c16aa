/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/moved_text.h"

#include "libutil/os/clock.h"

#define PIECE 512
#define PIECES 8

/* Compares a few pieces.  A piece of one repeated byte proves nothing. */
static bool holds_same_code(const struct rawelf *elf, uint64_t offset, uint32_t tid,
			    const struct mapping *m)
{
	uint64_t stride = (m->end - m->start) / PIECES;
	uint8_t in_file[PIECE], in_memory[PIECE];
	bool is_proven = false;

	for (uint64_t at = 0; stride && at + PIECE <= m->end - m->start; at += stride) {
		if (rawelf_read(elf, in_file, PIECE, offset + at) < 0)
			break;
		if (procfs_read_memory(tid, m->start + at, in_memory, PIECE) != PIECE ||
		    memcmp(in_file, in_memory, PIECE) != 0)
			return false;
		is_proven |= memcmp(in_file, in_file + 1, PIECE - 1) != 0;
	}
	return is_proven;
}

void moved_text_recognize(struct maps *known, uint32_t tid, struct mapping *m)
{
	struct mapping *file;
	struct rawelf elf;
	uint64_t offset;

	if (!m->binary || m->binary->kind != DB_IMAGE_ANON || !m->binary->set->local)
		return;
	file = maps_find(known, m->start);
	file = file ? file : maps_find(known, m->start - 1);
	/* Identifying a file may keep a copy of it, which --image is to rule out. */
	if (!file || (file->binary->set->filter->count && !file->binary->listed))
		return;
	if (file->binary->kind != DB_IMAGE_FILE || !maps_image(file, tid, clock_ns()) ||
	    !binary_open(file->binary, file->image, &(struct mapping_use){ .tid = tid }, &elf))
		return;
	offset = maps_offset(file, m->start);
	if (holds_same_code(&elf, offset, tid, m)) {
		binary_put(m->binary);
		m->binary = binary_get(file->binary);
		m->offset = offset;
		m->is_copy = true;
	}
	close(elf.fd);
}
