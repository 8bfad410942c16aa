/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which inlined functions an address is in. */
#include <dwarf.h>

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/symbols/units.h"

#define MAX_NESTING 200
#define MAX_ORIGINS 8
#define AT_CALL_DISCRIMINATOR 0x2136 /* DW_AT_GNU_discriminator, which libdw does not name */

static void index_inlined(const struct dwarf *d, struct unit *unit, Dwarf_Die *scope, size_t depth,
			  size_t parent)
{
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end && depth < MAX_NESTING;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine) {
			units_add_spans(
				d, unit, &unit->inlined, &die,
				(struct span){ .rank = depth, .instance = unit->instance_count });
			*APPEND(unit->instances, unit->instance_count) =
				(struct instance){ .die = die, .parent = parent };
		}
		index_inlined(d, unit, &die, depth + 1,
			      tag == DW_TAG_inlined_subroutine ? unit->instance_count
			      : tag == DW_TAG_subprogram       ? 0
							       : parent);
	}
}

static void index_unit(struct dwarf *d, struct unit *unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	unit->indexed = true;
	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	if (split.cu || (type == DW_UT_skeleton && d->package &&
			 (unit->packaged = package_open_unit(d->package, &unit->die, &split)))) {
		unit->body = split;
	} else if (type == DW_UT_skeleton && !d->said_split) {
		log_line("warning: some .dwo files of %s are missing, and their inlined functions "
			 "are not told apart; put them back where they were built, or this build's "
			 ".dwp beside it",
			 d->code->path);
		d->said_split = true;
	}
	index_inlined(d, unit, &unit->body, 0, 0);
	units_sort_spans(&unit->inlined);
}

/* Goes on to the entry that this one completes.  False if there is none. */
static bool follow_origin(Dwarf_Die *die)
{
	Dwarf_Attribute link;

	if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
	    !dwarf_attr(die, DW_AT_specification, &link))
		return false;
	/* libdw 0.188 looks for these in the wrong file.  GNU's older form has the same layout. */
	if (link.form == DW_FORM_ref_sup4 || link.form == DW_FORM_ref_sup8)
		link.form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(&link, die);
}

/* Of an entry and its origins, the first that has an attribute; or with 0 the last.  Else NULL. */
static Dwarf_Die *holder_of(Dwarf_Die die, unsigned attribute, Dwarf_Die *out)
{
	*out = die;
	for (int hops = 0; hops < MAX_ORIGINS && !dwarf_hasattr(out, attribute); hops++)
		if (!follow_origin(out))
			return attribute ? NULL : out;
	return out;
}

static const char *string_of(Dwarf_Die die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(holder_of(die, name, &die), name, &attribute));
}

/* What has no mangled name is known by what encloses it; a lambda, also by that one's line. */
static const char *qualified_name(Dwarf_Die die, int *line)
{
	const char *name = string_of(die, DW_AT_name);
	Dwarf_Die *scopes = NULL;
	int count;

	holder_of(die, 0, &die);
	count = name ? dwarf_getscopes_die(&die, &scopes) : 0;
	for (int i = 1; i < count - 1; i++) {
		const char *outer = dwarf_diename(&scopes[i]);

		if (outer)
			name = memory_intern_printf("%s::%s", outer, name);
		if (!*line)
			dwarf_decl_line(&scopes[i], line);
	}
	free(scopes);
	return name;
}

static struct source_line call_location(struct unit *unit, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line) != 0 ||
	    dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
		return (struct source_line){ 0 };
	return (struct source_line){ units_whole_path(unit, dwarf_filesrc(files, file, NULL, NULL)),
				     (unsigned)line };
}

/* file_there is that of the code within it.  NULL for one that has no name, and all around it. */
static const struct inlining *describe(struct unit *unit, struct instance *instance,
				       const char *file_there)
{
	struct inlining *inlining = &instance->inlining;
	const char *name, *file;
	Dwarf_Die holder;
	int line = 0;

	if (inlining->name)
		return *inlining->name ? inlining : NULL;
	name = string_of(instance->die, DW_AT_linkage_name);
	/* libdw 0.188 cannot look up a file for a split unit. */
	file = unit->body.cu == unit->die.cu && holder_of(instance->die, DW_AT_decl_file, &holder)
		       ? units_whole_path(unit, dwarf_decl_file(&holder))
		       : NULL;
	if (holder_of(instance->die, DW_AT_decl_line, &holder))
		dwarf_decl_line(&holder, &line);
	name = name ? name : qualified_name(instance->die, &line);
	inlining->name = memory_intern(name ? name : "");
	inlining->declared = (struct source_line){ file ? file : file_there, (unsigned)line };
	inlining->called_at = call_location(unit, &instance->die);
	if (instance->parent)
		inlining->outer = describe(unit, &unit->instances[instance->parent - 1],
					   inlining->called_at.file);
	return *inlining->name ? inlining : NULL;
}

/* The innermost at an address, among those that start from "floor" on; or NULL. */
static struct instance *find_instance(struct dwarf *d, struct unit *unit, uint64_t address,
				      uint64_t floor)
{
	const struct span *span;

	if (!unit->indexed)
		index_unit(d, unit);
	span = units_find_span(&unit->inlined, address, floor);
	return span ? &unit->instances[span->instance] : NULL;
}

const struct inlining *dwarf_inlined(struct dwarf *d, uint64_t address, const struct symbol *within)
{
	uint64_t translated = address;
	struct unit *unit = units_find(d, &translated);
	struct instance *instance =
		unit ? find_instance(d, unit, translated,
				     within ? translated - (address - within->start) : 0)
		     : NULL;

	return instance ? describe(unit, instance, dwarf_location(d, address).file) : NULL;
}

static void index_functions(const struct dwarf *d, struct unit *unit, Dwarf_Die *scope,
			    size_t depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end && depth < MAX_NESTING;
	     end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram) {
			units_add_spans(d, unit, &unit->functions, &die,
					(struct span){ .instance = unit->function_count });
			*APPEND(unit->function_dies, unit->function_count) = die;
		}
		index_functions(d, unit, &die, depth + 1);
	}
}

/* For a unit that has been indexed.  NULL if the address is in none. */
static Dwarf_Die *find_function(const struct dwarf *d, struct unit *unit, uint64_t address,
				uint64_t floor)
{
	const struct span *span;

	if (!unit->has_functions) {
		index_functions(d, unit, &unit->body, 0);
		units_sort_spans(&unit->functions);
	}
	unit->has_functions = true;
	span = units_find_span(&unit->functions, address, floor);
	return span ? &unit->function_dies[span->instance] : NULL;
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
	return (unsigned)value;
}

static bool name_scope(struct scope *scope, Dwarf_Die die)
{
	const char *name = string_of(die, DW_AT_linkage_name);
	Dwarf_Die holder;

	name = name ? name : string_of(die, DW_AT_MIPS_linkage_name);
	name = name ? name : string_of(die, DW_AT_name);
	scope->name = name ? memory_intern(name) : NULL;
	scope->declared_at = number_of(holder_of(die, DW_AT_decl_line, &holder), DW_AT_decl_line);
	return name;
}

size_t dwarf_scopes(struct dwarf *d, uint64_t address, const struct symbol *within,
		    struct scope scopes[DWARF_MAX_SCOPES])
{
	uint64_t into = address - within->start;
	struct unit *unit = units_find(d, &address);
	const struct line_row *row =
		unit ? lineprog_find(units_rows(d, unit), address, false) : NULL;
	struct instance *instance = row ? find_instance(d, unit, address, address - into) : NULL;
	Dwarf_Die *function = row ? find_function(d, unit, address, address - into) : NULL;
	size_t depth = 0;

	if (!function)
		return 0;
	scopes[0] = (struct scope){ .line = row->line, .discriminator = row->discriminator };
	for (; instance;
	     instance = instance->parent ? &unit->instances[instance->parent - 1] : NULL) {
		if (!name_scope(&scopes[depth], instance->die) || ++depth == DWARF_MAX_SCOPES)
			return 0;
		scopes[depth] = (struct scope){
			.line = number_of(&instance->die, DW_AT_call_line),
			.discriminator = number_of(&instance->die, AT_CALL_DISCRIMINATOR),
		};
	}
	return name_scope(&scopes[depth], *function) && scopes[depth].declared_at ? depth + 1 : 0;
}
