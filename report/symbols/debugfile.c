/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/debugfile.h"

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/symbols/checksum.h"
#include "report/symbols/debuginfod.h"
#include "report/symbols/elfsyms.h"
#include "report/symbols/index.h"

struct hunt {
	const struct search *search;
	const char *name; /* for messages */
	struct elfid id;
	const char *link;
	uint32_t crc;
	bool is_supplementary; /* as DWARF 5 has it, with its id in .debug_sup */
	struct object *found;
	const char *refused;
};

const char *debugfile_link(const struct object *object, uint32_t *crc)
{
	struct cursor in = object_section_contents(object, ".gnu_debuglink");
	const char *name = cursor_string(&in);
	uint32_t value;

	cursor_take(&in, 3 - strlen(name) % 4);
	value = (uint32_t)cursor_uint(&in, 4, object_is_big_endian(object));
	if (crc)
		*crc = value;
	return in.bad || !*path_base(name) ? NULL : path_base(name);
}

const char *debugfile_name_for(const struct elfid *id)
{
	struct elfid_text hex = elfid_hex(id);

	return memory_intern_printf(".build-id/%.2s/%s.debug", hex.text, hex.text + 2);
}

/* The path and the id in a link to a supplementary file.  That file has the same, with no path. */
static const char *read_link(struct cursor in, bool is_dwarf_5, struct elfid *id)
{
	const char *path;

	cursor_take(&in, is_dwarf_5 ? 3 : 0); /* the version, and which of the two files this is */
	path = cursor_string(&in);
	in = is_dwarf_5 ? cursor_blob(&in) : in;
	*id = (struct elfid){ 0 };
	if (!in.left || in.left > ELFID_MAX_SIZE)
		return NULL;
	*id = (struct elfid){ .kind = ELFID_BUILD_ID, .size = (uint8_t)in.left };
	memcpy(id->bytes, in.at, in.left);
	return path;
}

static const char *judge(const struct hunt *hunt, const struct object *object, bool *ours)
{
	struct elfid id;
	bool cached;

	*ours = false;
	if (hunt->is_supplementary) {
		const char *path =
			read_link(object_dwarf_section(object->elf, ".debug_sup"), true, &id);

		*ours = path && !*path && elfid_equal(&hunt->id, &id);
		return *ours ? "found" : "refused, as its checksum is another";
	}
	if (!object_has_dwarf(object) && !elfsyms_has_symtab(object) &&
	    !object_section_contents(object, ".debug_str").left)
		return NULL;
	if (hunt->id.kind == ELFID_BUILD_ID && object->id.kind == ELFID_BUILD_ID) {
		*ours = elfid_equal(&hunt->id, &object->id);
		return *ours ? "found" : "refused, as its build-id is another";
	}
	if (!hunt->link)
		return "refused, as it has no build-id";
	*ours = checksum_of(object, &cached) == hunt->crc;
	return !*ours	? "refused, as its checksum is another"
	       : cached ? "found (checksum from the cache)"
			: "found (checksum worked out)";
}

static bool try_path(void *context, const char *path)
{
	struct hunt *hunt = context;
	bool ours = false;
	int error;
	struct object *object = object_open(path, &error);
	const char *verdict = object		  ? judge(hunt, object, &ours)
			      : error == -ENOEXEC ? "not an ELF file"
						  : strerror(-error);

	if (hunt->search->verbose)
		log_line("%s: trying %s for debug information: %s", hunt->name, path,
			 verdict ? verdict : "it has none");
	if (object && verdict && !ours && !hunt->refused)
		hunt->refused = memory_intern(path);
	if (ours)
		hunt->found = object;
	else
		object_close(object);
	return ours;
}

static bool try_in(struct hunt *hunt, const char *dir, const char *name)
{
	return try_path(hunt, memory_intern_taken(path_join(dir, name)));
}

static bool try_build_id(struct hunt *hunt)
{
	const struct search *search = hunt->search;
	const char *name = debugfile_name_for(&hunt->id);

	if (hunt->id.kind != ELFID_BUILD_ID)
		return false;
	for (size_t i = 0; i < search->dirs.count; i++)
		if (try_in(hunt, search->dirs.items[i], name) ||
		    index_search(search->dirs.items[i], path_base(name), false, try_path, hunt))
			return true;
	/* With its build-id to vouch for it, even the host's copy is the right one. */
	return try_in(hunt, image_under_root(search, DEBUGFILE_DIR), name) ||
	       (search->root && try_in(hunt, DEBUGFILE_DIR, name));
}

static bool try_image_path(struct hunt *hunt, const char *name)
{
	const struct strlist *dirs = &hunt->search->dirs;

	for (size_t i = 0; i < dirs->count; i++)
		if (index_search(dirs->items[i], name, false, try_path, hunt))
			return true;
	return false;
}

static bool try_beside(struct hunt *hunt, const char *dir)
{
	return try_in(hunt, dir, hunt->link) ||
	       try_in(hunt, memory_intern_printf("%s/.debug", dir), hunt->link);
}

static bool try_link(struct hunt *hunt, const struct image *image)
{
	const struct search *search = hunt->search;
	const char *own_dir = memory_intern_taken(path_dir(image->object->path));
	const char *target_dir = memory_intern_taken(path_dir(image->recorded.name));
	const char *global = image_under_root(search, DEBUGFILE_DIR);

	if (!hunt->link)
		return false;
	if (try_beside(hunt, own_dir) ||
	    (image_under_root(search, target_dir) != own_dir &&
	     try_beside(hunt, image_under_root(search, target_dir))) ||
	    try_in(hunt, memory_intern_taken(path_join(global, target_dir)), hunt->link))
		return true;
	/* Packages from before /lib and /usr/lib were merged file it under the shorter name. */
	if ((strncmp(target_dir, "/usr/", 5) == 0 &&
	     try_in(hunt, memory_intern_taken(path_join(global, target_dir + 4)), hunt->link)) ||
	    try_in(hunt, global, hunt->link))
		return true;
	return try_image_path(hunt, hunt->link);
}

/* A binary with no link to its debug file needs a build-id to vouch for that. */
static bool try_own_name(struct hunt *hunt, const struct image *image)
{
	const char *name = memory_intern_printf("%s.debug", path_base(image->recorded.name));

	return !hunt->link && hunt->id.kind == ELFID_BUILD_ID && try_image_path(hunt, name);
}

static bool try_server(struct hunt *hunt)
{
	const char *path =
		debuginfod_fetch(&hunt->id, DEBUGINFOD_DEBUG_FILE, hunt->search->verbose);

	return path && try_path(hunt, path);
}

struct object *debugfile_find(const struct image *image, const struct search *search)
{
	struct hunt hunt = { .search = search, .name = image->name, .id = image->object->id };

	hunt.link = debugfile_link(image->object, &hunt.crc);
	if (!try_build_id(&hunt) && !try_link(&hunt, image) && !try_own_name(&hunt, image) &&
	    !try_server(&hunt) && hunt.refused)
		log_line("warning: the debug file %s is from another build of %s, and is not used; "
			 "get "
			 "the one that was built with it",
			 hunt.refused, image->name);
	return hunt.found;
}

struct object *debugfile_find_shared(const struct object *object, const struct search *search)
{
	struct cursor standard = object_dwarf_section(object->elf, ".debug_sup");
	struct hunt hunt = { .search = search,
			     .name = object->path,
			     .is_supplementary = standard.left };
	const char *path = read_link(
		standard.left ? standard : object_section_contents(object, ".gnu_debugaltlink"),
		hunt.is_supplementary, &hunt.id);

	if (!path || !*path)
		return NULL;
	if (*path == '/')
		path = image_under_root(search, path);
	else
		path = memory_intern_taken(
			path_join(memory_intern_taken(path_dir(
					  memory_intern_taken(path_resolve(object->path)))),
				  path));
	if (!try_path(&hunt, path) && !try_build_id(&hunt) &&
	    !try_image_path(&hunt, path_base(path)))
		try_server(&hunt);
	return hunt.found;
}

static bool try_package(void *context, const char *path)
{
	struct object **found = context;
	int error;

	*found = object_open(path, &error);
	if (*found)
		object_unpack_dwarf(*found);
	return *found;
}

struct object *debugfile_find_package(const struct image *image, const struct search *search)
{
	const char *name = memory_intern_printf("%s.dwp", image->recorded.name);
	const struct object *described = image_dwarf_object(image);
	struct object *found = NULL;

	if (!try_package(&found, memory_intern_printf("%s.dwp", image->object->path)) &&
	    !try_package(&found, image_under_root(search, name)))
		try_package(&found, memory_intern_printf("%s.dwp", described->path));
	for (size_t i = 0; !found && i < search->dirs.count; i++)
		index_search(search->dirs.items[i], path_base(name), false, try_package, &found);
	return found;
}
