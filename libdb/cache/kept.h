/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * DIR/images: what a report will need and could find nowhere else, filed by image identity.
 * Files appear whole or not at all.  Functions return 0 or -errno.
 */
#ifndef TALLY_LIBDB_CACHE_KEPT_H
#define TALLY_LIBDB_CACHE_KEPT_H

#include "libdb/format/layout.h"
#include "libutil/elf/elfid.h"
#include "libutil/os/file.h"

enum kept_kind {
	KEPT_BINARY,   /* a copy of the image */
	KEPT_SYMBOLS,  /* a list of its symbols; see symfile.h */
	KEPT_TEXT_MAP, /* a copy of a JIT's perf map; in an archive, also of a System.map */
};

/* As the last line of a JIT map's copy, this says that later lines of the map did not fit. */
#define KEPT_MAP_ANEW "# anew"

struct kept_path {
	char text[sizeof(SESSION_IMAGES "/") + sizeof(struct elfid_text) + 8];
};

/* Relative to the session directory. */
struct kept_path kept_path(const struct elfid *id, enum kept_kind kind);

bool kept_exists(const struct session *s, const struct elfid *id, enum kept_kind kind);

/* For a file that is only ever added to, and may be read half-written.  A descriptor or -errno. */
int kept_open_to_grow(const struct session *s, const struct elfid *id, enum kept_kind kind);

/*
 * Binaries and maps may take half of the directory's room; with lists of symbols, three quarters.
 */
uint64_t kept_quota(const struct session *s);
uint64_t kept_room(const struct session *s, enum kept_kind kind);

/* Removes those that no session refers to, but for those of images with these identities. */
void kept_sweep(const struct session *s, const struct elfid *in_use, size_t count);

/* Writes one file, piece by piece.  Errors, -EDQUOT among them, wait for kept_finish(). */
struct kept_writer {
	struct file_replacement file;
	struct kept_path path;
	uint64_t written, room;
	int result;
};

int kept_begin(struct kept_writer *w, const struct session *s, const struct elfid *id,
	       enum kept_kind kind);
void kept_add_bytes(struct kept_writer *w, const void *data, size_t size);

/* A negative result abandons the file. */
int kept_finish(struct kept_writer *w, int result);

/* The room that the directory may take: by default 256 MB, or a quarter of its file system. */
uint64_t session_max_size(const struct session *s);

/* The room that saved sessions take, and all that is no session; with files rounded up to units. */
uint64_t session_room_of_saved(const struct session *s, uint64_t unit);
uint64_t session_room_of_rest(const struct session *s, uint64_t unit);

#endif
