/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/vmlinux.h"

#include "libutil/os/file.h"

static const char or_kallsyms[] = "or give --vmlinux=auto to take names from the running kernel";

static int wrong_kernel(const char *path, const char *evidence, struct errmsg *err)
{
	return errmsg_set(err, -EINVAL,
			  "%s does not belong to the running kernel: %s; give that kernel's own "
			  "file, %s",
			  path, evidence, or_kallsyms);
}

static const char *packing(const char *head, size_t size)
{
	static const struct {
		size_t offset;
		const char *magic, *name;
	} kinds[] = {
		{ 0, "\x1f\x8b", "gzip" },	   { 0, "\xfd\x37zXZ", "xz" },
		{ 0, "\x28\xb5\x2f\xfd", "zstd" }, { 0, "BZh", "bzip2" },
		{ 0, "\x02\x21\x4c\x18", "lz4" },  { 0, "\x04\x22\x4d\x18", "lz4" },
		{ 0, "\x89LZO", "lzo" },	   { 0, "\x27\x05\x19\x56", "uImage" },
		{ 0x202, "HdrS", "bzImage" },	   { 0x24, "\x18\x28\x6f\x01", "zImage" },
		{ 0x38, "ARM\x64", "Image" },	   { 0, "MZ", "EFI" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t length = strlen(kinds[i].magic);

		if (kinds[i].offset + length <= size &&
		    memcmp(head + kinds[i].offset, kinds[i].magic, length) == 0)
			return kinds[i].name;
	}
	return NULL;
}

static bool file_contains(int fd, const char *text)
{
	size_t length = strlen(text);
	char chunk[8192];
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, chunk, sizeof(chunk), at)) > (ssize_t)length;
	     at += size - (ssize_t)length)
		if (memmem(chunk, (size_t)size, text, length))
			return true;
	return false;
}

static int check_elf(int fd, const char *path, const struct running_kernel *kernel,
		     struct errmsg *err)
{
	struct elfid id;

	if (elfid_of_file(fd, &id) < 0)
		return errmsg_set(err, -EINVAL,
				  "%s is damaged or holds no code; give a whole vmlinux, %s", path,
				  or_kallsyms);
	if (id.kind == ELFID_BUILD_ID && kernel->id.kind == ELFID_BUILD_ID)
		return elfid_equal(&id, &kernel->id)
			       ? 0
			       : wrong_kernel(path, "its build-id differs", err);
	if (*kernel->banner && !file_contains(fd, kernel->banner))
		return wrong_kernel(path, "it lacks the line in /proc/version", err);
	return 0;
}

/* A spread of the map's global functions, to look for in the running kernel. */
struct probes {
	struct probe {
		uint64_t name_hash, address;
	} * items;
	size_t count;
	uint64_t shift; /* from the map's addresses to the kernel's */
	size_t agreeing, differing;
};

static int compare_probes(const void *a, const void *b)
{
	return COMPARE(((const struct probe *)a)->name_hash, ((const struct probe *)b)->name_hash);
}

static bool try_probe(void *context, const struct symlist_entry *entry)
{
	struct probe key = { .name_hash = hash_string(0, entry->name) };
	struct probes *probes = context;
	const struct probe *found =
		bsearch(&key, probes->items, probes->count, sizeof(key), compare_probes);

	if (found && entry->type == 'T' && !entry->module) {
		if (((found->address + probes->shift) | 1) == (entry->address | 1))
			probes->agreeing++;
		else
			probes->differing++;
	}
	return !entry->module;
}

static int check_map(struct lines *lines, const char *path, const struct running_kernel *kernel,
		     struct errmsg *err)
{
	struct probes probes = { 0 };
	struct symlist_entry entry;
	uint64_t text = 0, seen = 0;
	int result;

	while ((result = symlist_next(lines, path, &entry, err)) > 0) {
		if (symlist_origin(&entry))
			text = symlist_origin(&entry);
		else if (entry.type == 'T' && !symlist_is_marker(entry.name) &&
			 (++seen < 1024 || seen % 16 == 0) &&
			 ARRAY_RESERVE(probes.items, probes.count))
			probes.items[probes.count++] =
				(struct probe){ hash_string(0, entry.name), entry.address };
	}
	if (result == 0 && !text)
		result = errmsg_set(err, -EINVAL,
				    "%s gives no address for _stext; give a whole System.map or "
				    "vmlinux, %s",
				    path, or_kallsyms);
	if (result == 0 && kernel->text && probes.count) {
		array_sort(probes.items, probes.count, sizeof(*probes.items), compare_probes);
		probes.shift = kernel->text - text;
		running_kernel_symbols(KALLSYMS_PATH, try_probe, &probes);
		if (probes.differing || !probes.agreeing)
			result = wrong_kernel(
				path, "its functions lie elsewhere than in " KALLSYMS_PATH, err);
	}
	free(probes.items);
	return result;
}

int vmlinux_check(const char *path, const struct running_kernel *kernel, struct errmsg *err)
{
	struct stat st;
	int fd = file_open_regular(AT_FDCWD, path, &st), result;
	char head[1024] = "";
	const char *packed;
	struct lines lines;
	ssize_t size;

	if (fd == -EINVAL)
		return errmsg_set(err, fd, "%s is not a regular file; give a vmlinux or System.map",
				  path);
	if (fd < 0)
		return errmsg_file(err, fd, "cannot read the kernel image %s", path);
	size = pread(fd, head, sizeof(head), 0);
	packed = packing(head, (size_t)MAX(size, 0));
	lines_open(&lines, fd);
	if (memcmp(head, "\177ELF", 4) == 0)
		result = check_elf(fd, path, kernel, err);
	else if (packed)
		result = errmsg_set(err, -EINVAL,
				    "%s is a compressed or bootable kernel (%s), in which names "
				    "cannot be read; give the "
				    "uncompressed vmlinux or the System.map, %s",
				    path, packed, or_kallsyms);
	else
		result = check_map(&lines, path, kernel, err);
	lines_close(&lines);
	return result;
}
