/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/module_sysfs.h"

#include "libutil/os/file.h"

/* Beyond this, what follows an init section is no part of the same allocation. */
#define MAX_INIT_SIZE (1 << 20)

struct sysfs_path {
	char text[384];
};

struct section {
	const char *name;
	uint64_t address;
};

static struct sysfs_path sysfs_path(const char *module, const char *folder, const char *leaf)
{
	struct sysfs_path path;

	snprintf(path.text, sizeof(path.text), "/sys/module/%s/%s%s", module, folder, leaf);
	return path;
}

uint64_t module_sysfs_instance(const char *name)
{
	struct stat st;

	return stat(sysfs_path(name, "", "").text, &st) == 0 ? st.st_ino : 0;
}

static int compare_sections(const void *a, const void *b)
{
	const struct section *x = a, *y = b;

	return x->address != y->address ? COMPARE(x->address, y->address)
					: strcmp(x->name, y->name);
}

uint64_t module_page_end(uint64_t address)
{
	return (address | ((uint64_t)sysconf(_SC_PAGESIZE) - 1)) + 1;
}

/* sysfs gives no sizes, so init code reaches to whatever section comes next. */
static void find_init(struct module_part *init, const struct section *sections, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t address = sections[i].address;
		size_t next = i + 1;

		if (!text_starts_with(sections[i].name, ".init") ||
		    !strstr(sections[i].name, "text"))
			continue;
		while (next < count && sections[next].address == address)
			next++;
		if (!init->size)
			init->start = address;
		init->size = (next < count && sections[next].address - address < MAX_INIT_SIZE
				      ? sections[next].address
				      : module_page_end(address)) -
			     init->start;
	}
}

static void take_sections(struct module *module, struct section *sections, size_t count)
{
	struct module_part *core = &module->parts[MODULE_CORE];
	bool is_ours = false;
	uint64_t offset;

	array_sort(sections, count, sizeof(*sections), compare_sections);
	for (size_t i = 0; i < count; i++)
		is_ours |= sections[i].address == core->start;
	if (!is_ours)
		return;
	if (!module->parts[MODULE_INIT].size)
		find_init(&module->parts[MODULE_INIT], sections, count);
	for (size_t i = 0; i < count; i++) {
		const struct module_part *part =
			&module->parts[text_starts_with(sections[i].name, ".init") ? MODULE_INIT
										   : MODULE_CORE];

		offset = sections[i].address - part->start;
		if (offset < part->size && !strchr(sections[i].name, '\n'))
			buf_printf(&module->sections, "%" PRIx64 " %s\n",
				   offset + (part == core ? 0 : DB_MODULE_INIT), sections[i].name);
	}
}

void module_sysfs_read(struct module *module)
{
	struct section *sections = NULL;
	struct strlist names = { 0 };
	struct buf notes = { 0 };
	long long core_size = 0;
	size_t count = 0;
	char text[32];

	file_list(AT_FDCWD, sysfs_path(module->name, "sections", "").text, &names);
	for (size_t i = 0; i < names.count && ARRAY_RESERVE(sections, count); i++)
		if (file_read_text(sysfs_path(module->name, "sections/", names.items[i]).text, text,
				   sizeof(text)) == 0)
			sections[count++] =
				(struct section){ names.items[i], strtoull(text, NULL, 16) };
	/* The size in the list takes in the init code for as long as that is there. */
	file_read_number(sysfs_path(module->name, "", "coresize").text, &core_size);
	if (core_size > 0)
		module->parts[MODULE_CORE].size =
			MIN(module->parts[MODULE_CORE].size, (uint64_t)core_size);
	take_sections(module, sections, count);
	if (!module->instance)
		module->instance = module_sysfs_instance(module->name);
	module->has_sysfs = module->sections.size;
	if (module->has_sysfs &&
	    file_read(AT_FDCWD, sysfs_path(module->name, "notes/", ".note.gnu.build-id").text, 4096,
		      &notes) == 0)
		elfid_of_notes(notes.data, notes.size, HOST_IS_BIG_ENDIAN, &module->build_id);
	buf_free(&notes);
	strlist_free(&names);
	free(sections);
}
