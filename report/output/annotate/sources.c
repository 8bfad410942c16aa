/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/annotate/sources.h"

#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/lines.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/glob.h"
#include "report/base/memory.h"

#define MAX_SOURCE_SIZE (256 << 20)

struct entry {
	const char *name;
	struct source_file file;
};

static struct intern_set entries;

int sources_compare(struct source_line a, struct source_line b)
{
	if (a.file != b.file)
		return !a.file || !b.file ? COMPARE(!a.file, !b.file) : strcmp(a.file, b.file);
	return COMPARE(a.line, b.line);
}

/* A pattern is tried on the whole path, and on each of its names. */
static bool matches(const struct strlist *patterns, const char *path)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (glob_matches(patterns->items[i], path))
			return true;
		for (const char *part = path; *part;
		     part += strcspn(part, "/"), part += *part == '/')
			if (glob_matches(
				    patterns->items[i],
				    memory_intern_printf("%.*s", (int)strcspn(part, "/"), part)))
				return true;
	}
	return false;
}

bool sources_wanted(const struct annotation *a, const char *name)
{
	return (!a->include_files.count || matches(&a->include_files, name)) &&
	       !matches(&a->exclude_files, name);
}

static const char *if_there(const char *dir, const char *name)
{
	const char *path = dir ? memory_intern_taken(path_join(dir, name)) : name;

	return access(path, F_OK) == 0 ? path : NULL;
}

static const char *without_base(const struct annotation *a, const char *name)
{
	for (size_t i = 0; i < a->base_dirs.count; i++) {
		const char *base = memory_intern_taken(path_tidy(a->base_dirs.items[i]));

		if (text_starts_with(name, base) && name[strlen(base)] == '/')
			return name + strlen(base);
	}
	return name;
}

/* How many names two paths have in common at their ends. */
static size_t common_end(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = strlen(a), j = strlen(b); i && j && a[--i] == b[--j];)
		length += a[i] == '/';
	return length;
}

/* Of several folders that have it, takes the first whose own name is most like the original's. */
static const char *search(const struct annotation *a, const char *name, const char *rest)
{
	const char *best = NULL;
	size_t best_length = 0;

	for (size_t i = 0; i < a->search_dirs.count; i++) {
		const char *path = if_there(a->search_dirs.items[i], rest);
		size_t length =
			path ? 1 + common_end(memory_intern_taken(path_tidy(path)), name) : 0;

		if (length > best_length) {
			best = path;
			best_length = length;
		}
	}
	return best;
}

static const char *find(const struct annotation *a, const char *name)
{
	const char *rest = without_base(a, name), *found = search(a, name, rest);

	if (!found && a->root)
		found = if_there(a->root, name);
	if (!found)
		found = if_there(NULL, name);
	/* With no base, the tree may have been anywhere: try ever shorter ends of the path. */
	while (!found && !a->base_dirs.count && (rest = strchr(rest + 1, '/')))
		found = search(a, name, rest);
	return found;
}

static void check_unique(const char *path, const char *name)
{
	for (uint32_t i = 0; i < intern_count(&entries); i++) {
		const struct entry *other = intern_item(&entries, i);

		if (other->file.path == path) {
			log_line("warning: %s is taken for both %s and %s; give --search-dirs the "
				 "top of the source tree",
				 path, other->name, name);
			return;
		}
	}
}

static void read_lines(struct source_file *file, const char *path, const struct image *image)
{
	struct stat st = { 0 };
	struct lines lines;
	const char *line;

	if (lines_open(&lines, file_open_regular(AT_FDCWD, path, &st)) == 0 &&
	    st.st_size > MAX_SOURCE_SIZE)
		lines.error = -EFBIG;
	while ((line = lines_next(&lines)))
		memory_need(strlist_add(&file->lines, line));
	lines_close(&lines);
	if (lines.error == -EILSEQ)
		log_line("warning: %s:%lu: this is not text, so the file is not shown; save it as "
			 "UTF-8",
			 path, lines.number);
	else if (lines.error)
		log_line("warning: cannot read the source file %s: %s", path,
			 strerror(-lines.error));
	else if (image->object &&
		 clock_timespec_ns(st.st_mtim) > clock_timespec_ns(image->object->st.st_mtim))
		log_line(
			"warning: the source file %s is newer than %s, so counts may be beside the "
			"wrong lines; rebuild and sample again",
			path, image->name);
	if (lines.error)
		strlist_free(&file->lines);
	else
		file->path = path;
}

const struct source_file *sources_read(const struct annotation *a, const char *name,
				       const struct image *image)
{
	uint32_t known = intern_count(&entries);
	struct entry key = { .name = name }, *entry = UNIQUE(&entries, key, file);
	const char *path;

	if (intern_count(&entries) == known)
		return &entry->file;
	path = *name ? find(a, name) : NULL;
	if (path && path != name)
		check_unique(path, name);
	if (path)
		read_lines(&entry->file, path, image);
	else if (!a->quiet)
		log_line(
			"warning: cannot find the source file %s; give its folder by --search-dirs",
			name);
	return &entry->file;
}
