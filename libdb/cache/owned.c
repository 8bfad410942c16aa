/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/cache/owned.h"

#include "libdb/cache/kept.h"
#include "libdb/format/block.h"
#include "libutil/os/path.h"

#define HEX_DIGITS "0123456789abcdef"
#define MAP_KEY_DIGITS 16

struct file_name {
	char text[NAME_MAX + 1];
	const char *replaced; /* for a temporary file, the name that it would take; else the name */
};

/* Returns whether it is the temporary file of a replacement. */
static bool parse_name(struct file_name *parsed, const char *name)
{
	snprintf(parsed->text, sizeof(parsed->text), "%s", name);
	parsed->replaced = file_replaced_by(parsed->text);
	return parsed->replaced != parsed->text;
}

static bool has_our_header(int dir, const char *name)
{
	struct stat st;
	int fd = file_open_without_links(dir, name, &st);
	bool found = fd >= 0 && block_file_is_ours(fd);

	if (fd >= 0)
		close(fd);
	return found;
}

static void note_sample_file(UNUSED int dir, const char *name, void *found)
{
	struct commit_file file;

	*(bool *)found |= commit_parse_name(name, &file);
}

bool owned_session_file(int dir, const char *name, const struct commit *listed)
{
	struct commit_file file;
	struct file_name parsed;
	bool has_samples = false;
	struct stat st;

	parse_name(&parsed, name);
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode))
		return false;
	if (strcmp(parsed.replaced, COMMIT_NAME) == 0) {
		file_for_each(dir, ".", note_sample_file, &has_samples);
		return has_samples || (st.st_size && has_our_header(dir, name));
	}
	if (!commit_parse_name(parsed.replaced, &file))
		return false;
	for (size_t i = 0; listed && i < listed->file_count; i++)
		if (listed->files[i].key == file.key &&
		    listed->files[i].generation == file.generation)
			return true;
	return has_our_header(dir, name);
}

bool owned_kept_name(const char *name)
{
	struct file_name parsed;
	const char *ending;
	size_t digits;

	parse_name(&parsed, name);
	digits = strspn(parsed.replaced, HEX_DIGITS);
	ending = parsed.replaced + digits;
	if (strcmp(ending, ".map") == 0)
		return digits == MAP_KEY_DIGITS;
	return digits && digits % 2 == 0 &&
	       (strcmp(ending, ".elf") == 0 || strcmp(ending, ".syms") == 0);
}

static bool is_named_by_identity(int fd, const char *name)
{
	struct elfid id;

	return elfid_of_file(fd, &id) == 0 &&
	       strcmp(path_base(kept_path(&id, KEPT_BINARY).text), name) == 0;
}

/* It begins with two numbers in hex, or with one of our own lines. */
static bool is_perf_map(int fd)
{
	char head[128] = "", *start, *size, *end;

	if (pread(fd, head, sizeof(head) - 1, 0) < 0)
		return false;
	start = head + strspn(head, " \t\r\n");
	strtoull(start, &size, 16);
	strtoull(size, &end, 16);
	return !*start || text_starts_with(start, KEPT_MAP_ANEW) || (size > start && end > size);
}

bool owned_kept_file(int dir, const char *name)
{
	struct file_name parsed;
	struct stat st;
	int fd = owned_kept_name(name) ? file_open_without_links(dir, name, &st) : -1;
	bool ours;

	if (fd < 0)
		return false;
	ours = parse_name(&parsed, name) ||
	       (text_ends_with(name, ".elf")   ? is_named_by_identity(fd, name)
		: text_ends_with(name, ".map") ? is_perf_map(fd)
					       : block_file_is_ours(fd));
	close(fd);
	return ours;
}
