/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An interpreter's memory, for the length of one sample.  None of it can be trusted, and it may
 * change between any two reads.
 */
#ifndef TALLY_DAEMON_SCRIPT_MEMORY_H
#define TALLY_DAEMON_SCRIPT_MEMORY_H

#define SCRIPT_MAX_TEXT 1024 /* bytes of a name or a path */

struct script_memory {
	uint32_t tid;
	bool is_closed; /* views come only from the pieces, and never from the live process */

	struct piece {
		uintptr_t address;
		size_t size;
		const uint8_t *bytes;
	} * pieces;
	size_t count, latest;
	struct buf copies; /* which never moves */
};

/* Forgets all pieces.  A zeroed struct needs only this. */
void script_memory_begin(struct script_memory *m, uint32_t tid);
void script_memory_free(struct script_memory *m);

/* Borrows bytes that were copied at the sample. */
void script_memory_add(struct script_memory *m, uintptr_t address, const void *bytes, size_t size);

/*
 * For what changes as the script runs.  The bytes as of the sample if those are at hand, or else as
 * they were when first asked for; or NULL.  They last until the next sample.
 */
const uint8_t *script_view(struct script_memory *m, uintptr_t address, size_t size);

/* For what does not change.  These read it as it is now; a number that cannot be read is 0. */
bool script_read(const struct script_memory *m, uintptr_t address, void *out, size_t size);
uintptr_t script_read_word(const struct script_memory *m, uintptr_t address);

/* Likewise, into memory for the caller to free, with a NUL after it; or NULL. */
void *script_read_array(const struct script_memory *m, uintptr_t address, size_t size);

/* False unless it ends within the limit. */
bool script_read_text(const struct script_memory *m, uintptr_t address, char out[SCRIPT_MAX_TEXT]);

/* Fields of a view, at any alignment. */
uintptr_t script_word(const uint8_t *bytes);
uint32_t script_int(const uint8_t *bytes);

#endif
