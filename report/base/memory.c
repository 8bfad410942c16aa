/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/base/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define CHUNK_SIZE (256 << 10)

void memory_prepare(void)
{
#if defined(M_TOP_PAD) && defined(MADV_HUGEPAGE)
	const uintptr_t size = 4 << 20, page = 2 << 20;
	char *start;

	mallopt(M_TRIM_THRESHOLD, (int)(2 * size));
	mallopt(M_MMAP_THRESHOLD, (int)(2 * size));
	if ((start = malloc(size + page)))
		madvise(start + -(uintptr_t)start % page, size, MADV_HUGEPAGE);
	free(start);
	mallopt(M_MMAP_THRESHOLD, (int)page / 2);
#endif
}

void memory_exhausted(void)
{
	log_line("out of memory; select fewer images, merge threads and CPUs, or raise ulimit -v");
	exit(1);
}

void *memory_zeroed(size_t count, size_t size)
{
	return memory_check(calloc(MAX(count, 1), size));
}

void *memory_lasting(size_t size)
{
	static struct chunk {
		struct chunk *older; /* so that all stay reachable */
		max_align_t bytes[];
	} * chunk;
	static size_t used, room;

	size = (size + 7) / 8 * 8;
	if (!chunk || used + size > room) {
		struct chunk *older = chunk;

		room = MAX(size, CHUNK_SIZE);
		chunk = memory_zeroed(1, sizeof(*chunk) + room);
		chunk->older = older;
		used = 0;
	}
	used += size;
	return (char *)chunk->bytes + used - size;
}

const char *memory_intern(const char *string)
{
	static struct intern_set strings;
	size_t size = strlen(string) + 1;

	return memory_check(intern_add(&strings, string, size, size));
}

const char *memory_intern_taken(char *string)
{
	const char *interned = memory_intern(memory_check(string));

	free(string);
	return interned;
}

const char *memory_path(const char *typed)
{
	struct errmsg err;
	char *path = path_expand(typed, &err);

	if (!path)
		exit(log_result(-1, &err));
	return memory_intern_taken(path);
}

void memory_add_paths(struct strlist *paths, const char *list)
{
	struct strlist typed = { 0 };

	memory_need(strlist_split(&typed, list));
	for (size_t i = 0; i < typed.count; i++)
		memory_need(strlist_add(paths, memory_path(typed.items[i])));
	strlist_free(&typed);
}

const char *memory_intern_printf(const char *format, ...)
{
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	memory_need(size >= 0);
	return memory_intern_taken(text);
}

static const char *escape(const char *text, bool keeps_tabs)
{
	const char *at = text;
	char *escaped;
	size_t size;
	FILE *out;

	while (*at >= ' ' && *at <= '~')
		at++;
	if (!*at)
		return memory_intern(text);
	out = memory_check(open_memstream(&escaped, &size));
	if (keeps_tabs)
		text_print_with_tabs(out, text);
	else
		text_print(out, text);
	memory_need(fclose(out) == 0);
	return memory_intern_taken(escaped);
}

const char *memory_harmless(const char *text)
{
	return escape(text, false);
}

const char *memory_harmless_with_tabs(const char *text)
{
	return escape(text, true);
}
