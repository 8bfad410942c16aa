/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/cache/kept.h"

#include "libutil/os/path.h"

struct kept_path kept_path(const struct elfid *id, enum kept_kind kind)
{
	struct kept_path path;

	snprintf(path.text, sizeof(path.text), SESSION_IMAGES "/%s.%s", elfid_hex(id).text,
		 kind == KEPT_BINARY	? "elf"
		 : kind == KEPT_SYMBOLS ? "syms"
					: "map");
	return path;
}

bool kept_exists(const struct session *s, const struct elfid *id, enum kept_kind kind)
{
	return faccessat(s->dir, kept_path(id, kind).text, F_OK, 0) == 0;
}

int kept_open_to_grow(const struct session *s, const struct elfid *id, enum kept_kind kind)
{
	int dir = session_make_folder(s->dir, SESSION_IMAGES), fd;

	if (dir < 0)
		return dir;
	fd = path_open(dir, path_base(kept_path(id, kind).text),
		       O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, SESSION_FILE_MODE);
	close(dir);
	return fd;
}

int kept_begin(struct kept_writer *w, const struct session *s, const struct elfid *id,
	       enum kept_kind kind)
{
	int dir = session_make_folder(s->dir, SESSION_IMAGES), result;

	if (dir < 0)
		return dir;
	*w = (struct kept_writer){ .path = kept_path(id, kind), .room = kept_room(s, kind) };
	result = file_replace_begin(&w->file, dir, path_base(w->path.text), SESSION_FILE_MODE);
	if (result < 0)
		close(dir);
	return result;
}

void kept_add_bytes(struct kept_writer *w, const void *data, size_t size)
{
	if (w->result == 0)
		w->result = w->written + size > w->room
				    ? -EDQUOT
				    : file_write_at(w->file.fd, data, size, w->written);
	w->written += size;
}

int kept_finish(struct kept_writer *w, int result)
{
	result = file_replace_finish(&w->file, result < 0 ? result : w->result);
	close(w->file.dir);
	return result;
}
