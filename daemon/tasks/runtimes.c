/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/runtimes.h"

#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define OPTION "-XX:+PreserveFramePointer"
#define MAX_SIZE (1 << 20)

static bool has_option(uint32_t tgid, const char *leaf)
{
	struct buf text = { 0 };
	bool found = file_read(AT_FDCWD, procfs_path(tgid, leaf).text, MAX_SIZE, &text) == 0 &&
		     text.size && memmem(text.data, text.size, OPTION, strlen(OPTION));

	buf_free(&text);
	return found;
}

bool runtimes_is_jitdump(const struct binary *binary)
{
	return text_ends_with(binary->path, ".dump") &&
	       text_starts_with(path_base(binary->path), "jit-");
}

void runtimes_note_binary(struct process_jit *jit, const struct binary *binary)
{
	if (!binary || !binary->set->local)
		return;
	jit->has_new_dump |= runtimes_is_jitdump(binary);
	jit->is_java |= text_ends_with(binary->path, "/libjvm.so");
}

bool runtimes_omits_frame_pointers(struct process_jit *jit, uint32_t tgid)
{
	if (jit->is_java && !jit->was_asked) {
		jit->was_asked = true;
		jit->omits_frame_pointers =
			!has_option(tgid, "cmdline") && !has_option(tgid, "environ");
	}
	return jit->omits_frame_pointers;
}
