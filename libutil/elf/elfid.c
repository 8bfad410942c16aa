/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/elfid.h"

#include <elf.h>

#include "libutil/elf/rawelf.h"
#include "libutil/os/file.h"

#define CHUNK 4096 /* the unit of the code hash, so part of the file format */
#define QUICK_BYTES (256 << 10)
#define MAX_NOTES 64		 /* segments or sections that are searched for a build-id */
#define MAX_CODE_BYTES (1 << 30) /* hashed for one file */

bool elfid_of_notes(const void *notes, size_t size, bool big_endian, struct elfid *id)
{
	struct cursor c = cursor_over(notes, size);

	while (c.left) {
		uint64_t name_size = cursor_uint(&c, 4, big_endian);
		uint64_t id_size = cursor_uint(&c, 4, big_endian);
		uint64_t type = cursor_uint(&c, 4, big_endian);
		const uint8_t *name = cursor_take(&c, (name_size + 3) / 4 * 4);
		const uint8_t *bytes = cursor_take(&c, id_size);

		if (name && bytes && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    memcmp(name, "GNU", 4) == 0 && id_size && id_size <= ELFID_MAX_SIZE) {
			*id = (struct elfid){ .kind = ELFID_BUILD_ID, .size = (uint8_t)id_size };
			memcpy(id->bytes, bytes, id->size);
			return true;
		}
		cursor_take(&c, -id_size % 4);
	}
	return false;
}

static bool find_build_id(const struct rawelf *elf, struct elfid *id)
{
	uint8_t notes[CHUNK];
	struct rawelf_part part;

	for (unsigned i = 0, seen = 0;
	     i < elf->count && seen < MAX_NOTES && rawelf_read_part(elf, i, &part) == 0; i++) {
		size_t size = (size_t)MIN(part.size, sizeof(notes));

		seen += part.kind == RAWELF_NOTES;

		if (part.kind == RAWELF_NOTES && rawelf_read(elf, notes, size, part.offset) == 0 &&
		    elfid_of_notes(notes, size, elf->big_endian, id))
			return true;
	}
	return false;
}

static int hash_code(const struct rawelf *elf, struct elfid *id, elfid_pacer *go_on, void *context)
{
	uint64_t hash = 0, hashed = 0;
	uint8_t chunk[CHUNK];

	for (unsigned i = 0; i < elf->count; i++) {
		struct rawelf_part part;
		int result = rawelf_read_part(elf, i, &part);

		if (result < 0)
			return result;
		if (part.kind != RAWELF_CODE)
			continue;
		/* The first segment often holds the headers, which stripping rewrites. */
		for (uint64_t at = MAX(part.offset, elf->headers_end),
			      end = part.offset + part.size;
		     at < end && hashed < MAX_CODE_BYTES; at += CHUNK) {
			size_t size = (size_t)MIN(end - at, CHUNK);

			result = !go_on || go_on(context, hashed)
					 ? rawelf_read(elf, chunk, size, at)
					 : -EAGAIN;
			if (result < 0)
				return result;
			hash = hash_bytes(hash, chunk, size);
			hashed += size;
		}
	}
	if (!hashed)
		return -ENOEXEC;
	elfid_of_hash(hash, id);
	return 0;
}

static int identify(struct rawelf *elf, struct elfid *id, elfid_pacer *go_on, void *context)
{
	int result = rawelf_read_header(elf);

	*id = (struct elfid){ 0 };
	if (result == 0 && go_on && elf->count > RAWELF_MAX_SEGMENTS && !go_on(context, UINT64_MAX))
		return -EAGAIN;
	if (result < 0 || find_build_id(elf, id))
		return result;
	return hash_code(elf, id, go_on, context);
}

int elfid_of_file_paced(int fd, uint64_t start, struct elfid *id, elfid_pacer *go_on, void *context)
{
	return identify(&(struct rawelf){ .fd = fd, .start = start }, id, go_on, context);
}

int elfid_of_file(int fd, struct elfid *id)
{
	return elfid_of_file_paced(fd, 0, id, NULL, NULL);
}

static bool is_still_quick(UNUSED void *context, uint64_t hashed)
{
	return hashed < QUICK_BYTES;
}

int elfid_of_file_quickly(int fd, uint64_t start, struct elfid *id)
{
	return elfid_of_file_paced(fd, start, id, is_still_quick, NULL);
}

int elfid_of_memory(const void *data, size_t size, struct elfid *id)
{
	return identify(&(struct rawelf){ .fd = -1, .data = data, .size = size }, id, NULL, NULL);
}

void elfid_of_hash(uint64_t hash, struct elfid *id)
{
	*id = (struct elfid){ .kind = ELFID_CODE_HASH, .size = 8 };
	store_le32(id->bytes, (uint32_t)hash);
	store_le32(id->bytes + 4, (uint32_t)(hash >> 32));
}

bool elfid_equal(const struct elfid *a, const struct elfid *b)
{
	return a->kind == b->kind && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct elfid_text elfid_hex(const struct elfid *id)
{
	struct elfid_text out = { "" };

	for (size_t i = 0; i < id->size; i++)
		snprintf(out.text + 2 * i, 3, "%02x", id->bytes[i]);
	return out;
}

bool elfid_of_running_kernel(struct elfid *id)
{
	struct buf notes = { 0 };
	bool found = file_read(AT_FDCWD, "/sys/kernel/notes", 1 << 16, &notes) == 0 &&
		     elfid_of_notes(notes.data, notes.size, HOST_IS_BIG_ENDIAN, id);

	buf_free(&notes);
	return found;
}
