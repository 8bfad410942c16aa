/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/names.h"

#include <elf.h>
#include <sys/mman.h>

#include "libdb/cache/symfile.h"
#include "libutil/elf/symlist.h"
#include "libutil/elf/symtables.h"
#include "libutil/os/path.h"

struct search {
	struct named_offset *offsets;
	size_t count;
	uint64_t last_start; /* of any symbol */
};

static struct cursor map_file(const char *path)
{
	struct stat st;
	int fd = path ? file_open_regular(AT_FDCWD, path, &st) : -ENOMEM;
	void *data = MAP_FAILED;

	if (fd >= 0 && (uint64_t)st.st_size <= SIZE_MAX / 2)
		data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (fd >= 0)
		close(fd);
	return data == MAP_FAILED ? cursor_over(NULL, 0) : cursor_over(data, (size_t)st.st_size);
}

static struct cursor map_kept(const char *session_dir, const struct db_image *image,
			      enum kept_kind kind)
{
	char *path = path_join(session_dir, kept_path(&image->id, kind).text);
	struct cursor file = map_file(path);

	free(path);
	return file;
}

void names_release(struct cursor file)
{
	if (file.left)
		munmap((void *)file.at, file.left);
}

/* The innermost symbol wins, and among aliases the best name. */
static void keep_better(struct candidate *kept, const struct candidate *other, bool sized)
{
	int order = kept->name ? COMPARE(kept->start, other->start) : -1;

	if (!order)
		order = sized ? COMPARE(other->end, kept->end)
			      : COMPARE(!*other->name, !*kept->name);
	if (order < 0 ||
	    (!order && naming_compare(other->name, other->rank, kept->name, kept->rank) < 0))
		*kept = *other;
}

static void offer(struct search *s, struct candidate symbol, bool sized)
{
	size_t first = 0;

	for (size_t high = s->count; first < high;) {
		size_t middle = first + (high - first) / 2;

		if (s->offsets[middle].offset < symbol.start)
			first = middle + 1;
		else
			high = middle;
	}
	for (size_t i = first; sized && i < s->count && s->offsets[i].offset < symbol.end; i++)
		keep_better(&s->offsets[i].function, &symbol, true);
	/* Any symbol ends the label before it. */
	if (first < s->count)
		keep_better(&s->offsets[first].label, &symbol, false);
	s->last_start = MAX(s->last_start, symbol.start);
}

/* Outside any function with a size, a label names what lies between it and the next symbol. */
static void apply_labels(struct search *s)
{
	struct candidate label = { 0 };

	for (struct named_offset *at = s->offsets; at < s->offsets + s->count; at++) {
		label = at->label.name ? at->label : label;
		if (!at->function.name && label.name && *label.name &&
		    at->offset < (label.end == UINT64_MAX ? s->last_start : label.end))
			at->function = label;
	}
}

static void offer_listed(void *context, uint64_t offset, char type, const char *name)
{
	if (type != SYMFILE_ORIGIN)
		offer(context,
		      (struct candidate){ symlist_is_noise(name) ? "" : name, offset, UINT64_MAX,
					  naming_rank_in_list(type, name) },
		      false);
}

/* Turns a symbol's addresses into offsets in the file.  False if it is not in code. */
static bool place(const struct rawelf *elf, const struct rawelf_symbol *symbol,
		  struct candidate *out)
{
	uint64_t address = naming_code_address(elf->machine, symbol->value);
	struct rawelf_part part;

	if (!symbol->size) {
		if (rawelf_read_section(elf, symbol->section, &part) < 0 ||
		    part.kind != RAWELF_CODE)
			return false;
		out->start = address - part.address + part.offset;
		out->end = part.offset + part.size;
		/*
		 * A local label names nothing, as stripped functions may follow it and we read no
		 * unwind tables to find where they start.
		 */
		if (symbol->info >> 4 == STB_LOCAL)
			out->end = out->start;
		return true;
	}
	for (unsigned i = 0; i < elf->count && rawelf_read_part(elf, i, &part) == 0; i++) {
		out->start = address - part.address + part.offset;
		out->end = out->start + symbol->size;
		if (part.kind == RAWELF_CODE && address - part.address < part.size)
			return true;
	}
	return false;
}

static void offer_elf(struct search *s, struct cursor file)
{
	struct rawelf elf = { .fd = -1, .data = file.at, .size = file.left };
	struct rawelf_symbol symbol = { 0 };
	struct symtable table;
	bool is_full;

	if (rawelf_read_header(&elf) < 0 ||
	    (!(is_full = symtables_full(&elf, &table)) && !symtables_dynamic(&elf, &table)))
		return;
	while (rawelf_take_symbol(&elf, &table.symbols, &symbol)) {
		struct candidate found;

		/* What follows an exported label may be any amount of stripped code. */
		if (!symbol.name || symbol.name >= table.strings.left ||
		    symbol.section == SHN_UNDEF || !(symbol.size || is_full))
			continue;
		found.name = (const char *)table.strings.at + symbol.name;
		found.rank = naming_rank(symbol.info, found.name);
		if (naming_is_function(symbol.info, symbol.size, found.name) &&
		    place(&elf, &symbol, &found))
			offer(s, found, symbol.size);
	}
}

static struct cursor map_build(const char *session_dir, const struct db_image *image)
{
	struct cursor file = map_kept(session_dir, image, KEPT_BINARY);
	struct elfid id;

	if (file.left || image->kind != DB_IMAGE_FILE)
		return file;
	file = map_file(image->name);
	if (elfid_of_memory(file.at, file.left, &id) == 0 && elfid_equal(&id, &image->id))
		return file;
	names_release(file);
	return cursor_over(NULL, 0);
}

struct cursor names_find(const char *session_dir, const struct db_image *image,
			 struct named_offset *offsets, size_t count)
{
	struct search search = { offsets, count, 0 };
	struct cursor file = cursor_over(NULL, 0);

	if (image->kind == DB_IMAGE_KERNEL || image->kind == DB_IMAGE_MODULE) {
		file = map_kept(session_dir, image, KEPT_SYMBOLS);
		if (!symfile_read(file, offer_listed, &search))
			return file;
	} else if (image->kind == DB_IMAGE_FILE || image->kind == DB_IMAGE_VDSO) {
		file = map_build(session_dir, image);
		offer_elf(&search, file);
	}
	apply_labels(&search);
	return file;
}
