/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/listed.h"

#include <sys/mman.h>

#include "libdb/cache/symfile.h"
#include "libutil/elf/symlist.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"

#define MAX_ALIASES 512

static void add_listed(struct symtab *table, uint64_t address, char type, const char *name)
{
	symtab_add(table, (struct symbol){ .name = name,
					   .start = address,
					   .end = UINT64_MAX,
					   .rank = naming_rank_in_list(type, name) });
}

static void add_kept(void *context, uint64_t offset, char type, const char *name)
{
	struct image *image = context;

	if (type == SYMFILE_ORIGIN)
		image->origin = offset;
	else
		add_listed(&image->symbols, image->origin + offset, type,
			   symlist_is_noise(name) ? "" : name);
}

/* Passes on only the symbols that reach to a wanted offset, and what ends them. */
struct sieve {
	struct image *image;
	size_t next_wanted;
	uint64_t offset; /* of the symbols that are held back */
	struct {
		char type;
		const char *name;
	} held[MAX_ALIASES];
	size_t held_count;
	bool overflowed;
};

static void sift(void *context, uint64_t offset, char type, const char *name)
{
	struct sieve *s = context;
	const struct image *image = s->image;

	if (type == SYMFILE_ORIGIN) {
		add_kept(s->image, offset, type, name);
		return;
	}
	/* Some symbols lie before the text, which makes their offsets wrap. */
	if ((int64_t)offset < 0)
		return;
	s->overflowed |= s->held_count == MAX_ALIASES;
	if (offset != s->offset || s->overflowed) {
		size_t first = s->next_wanted;

		while (s->next_wanted < image->wanted_count &&
		       image->wanted[s->next_wanted] < offset)
			s->next_wanted++;
		for (size_t i = 0; s->next_wanted > first && i <= s->held_count; i++)
			if (i < s->held_count)
				add_kept(s->image, s->offset, s->held[i].type, s->held[i].name);
			else
				add_kept(s->image, offset, 'd', "");
		s->offset = offset;
		s->held_count = 0;
	}
	s->held[s->held_count].type = type;
	s->held[s->held_count++].name = name;
}

/* A kernel has some 100,000 symbols, of which a profile touches a few hundred. */
static bool read_wanted(struct image *image)
{
	struct sieve sieve = { .image = image };

	if (image->wanted_count && !(image->recorded.flags & DB_IMAGE_ABSOLUTE) &&
	    (int64_t)image->wanted[image->wanted_count - 1] >= 0 &&
	    symfile_read_around(image->list, image->wanted, image->wanted_count, sift, &sieve) &&
	    !sieve.overflowed)
		return true;
	symtab_free(&image->symbols);
	return symfile_read(image->list, add_kept, image);
}

/* Lists are replaced whole and never cut short, so a mapping of one is safe. */
static bool map_list(struct image *image, const char *path)
{
	struct stat st;
	int fd = file_open_regular(AT_FDCWD, path, &st);
	void *data;

	if (fd < 0)
		return false;
	data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	memory_need(data != MAP_FAILED || errno != ENOMEM);
	close(fd);
	if (data != MAP_FAILED)
		image->list = cursor_over(data, (size_t)st.st_size);
	return data != MAP_FAILED || !st.st_size;
}

bool listed_load_kept(struct image *image)
{
	const char *path = image_kept_path(image, KEPT_SYMBOLS);

	if (image_anchor(image) || !map_list(image, path))
		return false;
	if (read_wanted(image)) {
		symtab_finish_list(&image->symbols);
		return true;
	}
	log_line("warning: %s is damaged; remove it, and a collector on that kernel will write it "
		 "again",
		 path);
	image_unload(image);
	image->origin = 0;
	return false;
}

int listed_load_map(struct image *image, const char *path, struct errmsg *err)
{
	const char *anchor = image_anchor(image);
	struct symlist_entry entry;
	struct lines lines;
	struct stat st;
	int result;

	lines_open(&lines, file_open_regular(AT_FDCWD, path, &st));
	while ((result = symlist_next(&lines, path, &entry, err)) > 0) {
		if (anchor ? strcmp(entry.name, anchor) == 0 : symlist_origin(&entry) != 0)
			image->origin = entry.address & ~UINT64_C(1);
		if (!entry.module && entry.type != 'A' && entry.type != 'a')
			add_listed(&image->symbols, entry.address, entry.type,
				   symlist_is_code(&entry) ? memory_intern(entry.name) : "");
	}
	lines_close(&lines);
	symtab_finish_list(&image->symbols);
	return result;
}
