/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/module.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/symbols/elfsyms.h"
#include "report/symbols/listed.h"
#include "report/symbols/locate.h"

/* The kernel release that it was built for, and its options; or "". */
static const char *version_magic(const struct object *object)
{
	struct cursor in = object_section_contents(object, ".modinfo");

	while (in.left) {
		const char *entry = cursor_string(&in);

		if (text_starts_with(entry, "vermagic="))
			return entry + strlen("vermagic=");
	}
	return "";
}

static uint64_t recorded_place(const char *sections, const char *name)
{
	for (const char *line = sections, *end; (end = strchr(line, '\n')); line = end + 1) {
		char *rest;
		uint64_t offset = strtoull(line, &rest, 16);

		if (rest < end && (size_t)(end - rest - 1) == strlen(name) &&
		    text_starts_with(rest + 1, name))
			return offset;
	}
	return OBJECT_NOWHERE;
}

/* Without kallsyms the kernel does not tell, but it lays code out in the order of the file. */
static uint64_t next_place(uint64_t *next, const GElf_Shdr *header, const char *name)
{
	uint64_t align = MAX(header->sh_addralign, 1), place;

	/* The kernel chooses the size of these, so what follows one is anyone's guess. */
	if (text_ends_with(name, ".plt") || strstr(name, "stubs") || strstr(name, "trampoline"))
		*next = OBJECT_NOWHERE;
	if (*next == OBJECT_NOWHERE)
		return OBJECT_NOWHERE;
	place = (*next + align - 1) / align * align;
	*next = place + header->sh_size;
	return place;
}

static void place_sections(const struct image *image, struct object *object)
{
	bool keeps_exit_code = strstr(version_magic(object), "mod_unload");
	uint64_t next[2] = { 0, DB_MODULE_INIT };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		const char *name = object_section_name(object, section, &header);
		bool is_exit = text_starts_with(name, ".exit");

		if (!(header.sh_flags & SHF_EXECINSTR) && !text_ends_with(name, ".plt"))
			continue;
		if (*image->recorded.sections)
			object_place(object, section,
				     recorded_place(image->recorded.sections, name));
		else
			object_place(object, section,
				     next_place(&next[text_starts_with(name, ".init") ||
						      (is_exit && !keeps_exit_code)],
						&header, name));
	}
}

/* Whether each function that the kernel listed starts where one of the object's does. */
static bool agrees_with_kept(const struct image *image, const struct object *object)
{
	struct image kept = { .recorded = image->recorded, .session_dir = image->session_dir };
	struct symtab ours = { 0 };
	bool agrees = listed_load_kept(&kept);
	size_t matches = 0;

	elfsyms_add(&ours, object, object);
	for (size_t i = 0; i < ours.count; i++) {
		const struct symbol *symbol = &ours.symbols[i],
				    *theirs = symtab_find(&kept.symbols, symbol->start + 1);

		if (symbol->start < DB_MODULE_INIT && symbol->sized)
			agrees &= theirs && (theirs->start | 1) == (symbol->start | 1);
		matches += theirs && strcmp(theirs->name, symbol->name) == 0;
	}
	symtab_free(&ours);
	image_unload(&kept);
	return agrees && matches;
}

/* Also places its sections. */
static const char *module_objection(const struct image *image, struct object *object)
{
	const struct db_image *recorded = &image->recorded;
	const char *magic = version_magic(object);

	if (object->header.e_type != ET_REL)
		return "not a module";
	place_sections(image, object);
	if (recorded->id.kind == ELFID_BUILD_ID)
		return elfid_equal(&object->id, &recorded->id) ? NULL : LOCATE_OTHER_BUILD;
	if (recorded->id.kind == ELFID_SYMBOL_HASH)
		return agrees_with_kept(image, object) ? NULL : LOCATE_OTHER_BUILD;
	return text_starts_with(magic, recorded->version) && magic[strlen(recorded->version)] == ' '
		       ? NULL
		       : "built for another kernel";
}

void module_load(struct image *image, const struct search *search)
{
	const char *trouble;

	image->object = locate_module(image, search, module_objection, &trouble);
	if (image->object)
		elfsyms_add(&image->symbols, image->object, image->object);
	if (image->object && !image->recorded.id.size)
		log_line("warning: the kernel gave nothing by which to check that %s is the build "
			 "that "
			 "ran",
			 image->object->path);
	if (image->symbols.count)
		return;
	if (!listed_load_kept(image))
		log_line(
			"warning: no names for the module %s (%s); give the folder with its .ko by "
			"--image-path",
			image->name + 1, trouble ? trouble : "not found");
	else if (trouble)
		log_line("warning: %s (using the kallsyms kept in the session)", trouble);
}
