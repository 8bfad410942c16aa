/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds an image's symbols, in the way that its kind calls for. */
#include "report/symbols/loading.h"

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/symbols/debugfile.h"
#include "report/symbols/dynamic.h"
#include "report/symbols/elfsyms.h"
#include "report/symbols/golang.h"
#include "report/symbols/jit.h"
#include "report/symbols/kernel.h"
#include "report/symbols/locate.h"
#include "report/symbols/module.h"
#include "report/symbols/plt.h"

static bool needs_no_stubs(const struct image *image)
{
	uint64_t first, last;

	return image->wanted_count && image_address(image, image->wanted[0], &first) &&
	       image_address(image, image->wanted[image->wanted_count - 1], &last) &&
	       !plt_may_hold(image->object, first) && !plt_may_hold(image->object, last);
}

static void add_stubs(struct image *image)
{
	struct symtab stubs = { 0 };

	symtab_finish(&image->symbols);
	if (needs_no_stubs(image))
		return;
	plt_add(&stubs, image->object, &image->symbols);
	for (size_t i = 0; i < stubs.count; i++)
		symtab_add(&image->symbols, stubs.symbols[i]);
	symtab_free(&stubs);
}

/* A function that has a name in part, like the stubs of a PLT, is left as it is. */
static void add_unnamed(struct image *image)
{
	struct symtab found = { 0 };
	struct symbol symbol = { .sized = true, .rank = SYMBOL_MARKER };

	for (size_t i = 0; dynamic_function(image->object, i, &symbol.start, &symbol.end); i++) {
		if (symtab_find(&image->symbols, symbol.start) ||
		    symtab_find(&image->symbols, symbol.end - 1))
			continue;
		symbol.name = memory_intern_printf("%s+0x%" PRIx64, path_base(image->recorded.name),
						   symbol.start);
		symtab_add(&found, symbol);
	}
	for (size_t i = 0; i < found.count; i++)
		symtab_add(&image->symbols, found.symbols[i]);
	symtab_free(&found);
}

static void load_binary(struct image *image, const struct search *search, bool wants_lines)
{
	const char *trouble;
	struct object *object = image->object = locate_binary(image, search, &trouble);
	struct golang go;

	if (!object)
		return;
	/* A full table may be only what "strip -x" has left. */
	if (!object_has_dwarf(object) &&
	    (wants_lines || !elfsyms_has_symtab(object) || debugfile_link(object, NULL)))
		image->debug = debugfile_find(image, search);
	if (!image->debug)
		image->mini = object_unpack(object_section_contents(object, ".gnu_debugdata"),
					    object->path);
	elfsyms_add(&image->symbols, object, object);
	if (image->debug || image->mini)
		elfsyms_add(&image->symbols, object, image->debug ? image->debug : image->mini);
	else if (!elfsyms_has_symtab(object) && golang_open(&go, object))
		golang_add_symbols(&go, &image->symbols);
	else if (!elfsyms_has_symtab(object) && trouble && search->root)
		log_line("warning: only a stripped copy of %s was found (%s); put the unstripped "
			 "build that ran under --root",
			 image->name, trouble);
	add_stubs(image);
	symtab_finish(&image->symbols);
	if (search->splits_unnamed)
		add_unnamed(image);
}

void image_load(struct image *image, const struct search *search, bool wants_lines)
{
	if (image->loaded)
		return;
	image->loaded = true;
	switch (image->recorded.kind) {
	case DB_IMAGE_FILE:
	case DB_IMAGE_VDSO:
		load_binary(image, search, wants_lines);
		break;
	case DB_IMAGE_ANON:
		jit_load(image);
		break;
	case DB_IMAGE_KERNEL:
		kernel_load(image, search);
		break;
	case DB_IMAGE_MODULE:
		module_load(image, search);
		break;
	default:
		break;
	}
	symtab_finish(&image->symbols);
	if (wants_lines && image->recorded.kind == DB_IMAGE_MODULE && image->object &&
	    !object_has_dwarf(image->object))
		image->debug = debugfile_find(image, search);
	if (wants_lines && image_dwarf_object(image)) {
		image->shared = debugfile_find_shared(image_dwarf_object(image), search);
		image->package = debugfile_find_package(image, search);
	}
}
