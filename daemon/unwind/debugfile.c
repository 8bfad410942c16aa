/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/debugfile.h"

#include "daemon/images/remote.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define DEBUG_DIR "/usr/lib/debug"

struct search {
	struct code *code;
	const struct elfid *id;
	struct rawelf elf;
};

static void take_section(void *context, const char *name, const struct rawelf_part *section)
{
	struct search *s = context;

	if (strstr(name, "debug_frame"))
		fde_take_section(&s->code->frames, &s->elf, name, section);
}

/* Only the system's own folder is trusted with links. */
static PRINTF_LIKE(2, 3) bool try_path(struct search *s, const char *format, ...)
{
	char path[PATH_MAX];
	struct elfid id;
	struct stat st;
	va_list args;
	bool is_ours;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	s->elf = (struct rawelf){ .fd = (text_starts_with(path, DEBUG_DIR "/.build-id/")
						 ? file_open_regular
						 : file_open_without_links)(AT_FDCWD, path, &st) };
	if (s->elf.fd < 0)
		return false;
	is_ours = elfid_of_file_quickly(s->elf.fd, 0, &id) == 0 && elfid_equal(&id, s->id) &&
		  rawelf_read_header(&s->elf) == 0;
	if (is_ours)
		rawelf_for_each_section(&s->elf, take_section, s);
	close(s->elf.fd);
	return is_ours && s->code->frames.debug.whole.size;
}

void debugfile_add_rules(struct code *code, const char *path, const struct elfid *id)
{
	struct search s = { .code = code, .id = id };
	struct elfid_text hex = elfid_hex(id);
	int folder = (int)(path_base(path) - path);
	char link[NAME_MAX + 1] = "";

	if (id->kind != ELFID_BUILD_ID || code->frames.debug.whole.size ||
	    try_path(&s, DEBUG_DIR "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2))
		return;
	rawelf_read(&code->elf, link, (size_t)MIN(code->debug_link.size, NAME_MAX),
		    code->debug_link.offset);
	if (*link && !strchr(link, '/') && !remote_is_near(path, (size_t)folder) &&
	    !try_path(&s, "%.*s%s", folder, path, link) &&
	    !try_path(&s, "%.*s.debug/%s", folder, path, link))
		try_path(&s, DEBUG_DIR "%.*s%s", folder, path, link);
}
