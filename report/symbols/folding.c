/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/folding.h"

#include <dwarf.h>

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/symbols/demangle.h"
#include "report/symbols/units.h"

#define MAX_SHOWN 4

/* One name of a sampled symbol that has several. */
struct candidate {
	const char *function; /* as its source has it; interned */
	const char *name;
	struct symbol *symbol;
	bool is_defined; /* the source has a function of its own by this name */
};

struct candidates {
	struct candidate *items;
	size_t count;
};

/* Without a suffix such as ".part.0".  The variants of a C++ constructor demangle alike. */
static const char *function_of(const char *name)
{
	if (demangle_applies(name) && strstr(name, ".."))
		return memory_intern(
			demangle(name, DEMANGLE_NORMAL)); /* Rust's older way to write "::" */
	return memory_intern(demangle(memory_intern_printf("%.*s", (int)strcspn(name, "."), name),
				      DEMANGLE_NORMAL));
}

static int compare_functions(const void *left, const void *right)
{
	return strcmp(((const struct candidate *)left)->function,
		      ((const struct candidate *)right)->function);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->symbol != b->symbol ? COMPARE(a->symbol, b->symbol) : compare_functions(a, b);
}

/* Source code seldom gives one mangled function the name of another, but for allocators. */
static void add_candidates(struct candidates *c, struct symbol *symbol)
{
	size_t first = c->count;
	bool differ = false;

	for (const struct alias *alias = symbol->aliases; alias; alias = alias->next) {
		const char *function = function_of(alias->name);

		if (text_starts_with(function, "operator new") ||
		    text_starts_with(function, "operator delete"))
			continue;
		*APPEND(c->items, c->count) = (struct candidate){ function, alias->name, symbol,
								  demangle_applies(alias->name) };
		differ |= function != c->items[first].function;
	}
	c->count = differ ? c->count : first;
	symbol->aliases = NULL;
}

/* An alias has no entry.  A function that was folded has one, with no address or the shared one. */
static void take_definition(const struct dwarf *d, void *context, Dwarf_Die *die)
{
	struct candidates *c = context;
	struct candidate key = { .function = dwarf_diename(die) }, *at;
	Dwarf_Addr start;

	if (!key.function || dwarf_hasattr(die, DW_AT_declaration) ||
	    !(at = bsearch(&key, c->items, c->count, sizeof(key), compare_functions)))
		return;
	while (at > c->items && at[-1].function == at->function)
		at--;
	for (; at < c->items + c->count && !compare_functions(at, &key); at++)
		at->is_defined |= dwarf_lowpc(die, &start) != 0 || start < d->lowest ||
				  (uint32_t)start >= UINT32_MAX - 1 ||
				  start + d->bias == at->symbol->start;
}

/* gold drops the symbol of a static function that it folds, and leaves its entry in place. */
static void take_dropped(const struct dwarf *d, void *table, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die), *own;
	struct symbol *symbol;
	Dwarf_Addr start;

	if (!name || dwarf_lowpc(die, &start) != 0 ||
	    !(symbol = symtab_find(table, start + d->bias)) || symbol->start != start + d->bias)
		return;
	own = function_of(symbol->name);
	if (demangle_applies(symbol->name) ? strstr(own, name) != NULL : strcmp(own, name) == 0)
		return;
	if (!symbol->aliases)
		symtab_add_alias(symbol, symbol->name);
	symtab_add_alias(symbol, memory_intern(name));
}

static void for_each_function(const struct image *image,
			      void (*take)(const struct dwarf *, void *, Dwarf_Die *),
			      void *context)
{
	struct dwarf *d = dwarf_open(image);
	for (size_t i = 0; d && i < d->unit_count; i++) {
		Dwarf_Die die = d->units[i].die, split = { 0 };

		if (dwarf_cu_info(die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
		    split.cu)
			die = split;
		for (int end = dwarf_child(&die, &die); !end; end = dwarf_siblingof(&die, &die))
			if (dwarf_tag(&die) == DW_TAG_subprogram)
				take(d, context, &die);
	}
	dwarf_close(d);
}

/* Takes all the candidates of one symbol, by function.  False if none is known to be defined. */
static bool rename_if_folded(const struct candidate *first, const struct candidate *end)
{
	struct symbol *symbol = first->symbol;
	const char *own = function_of(symbol->name), *last = NULL;
	size_t defined = 0, others = 0;
	struct alias *aliases = NULL;
	struct buf name = { 0 };

	buf_add_text(&name, symbol->name);
	for (const struct candidate *c = first; c < end; c++) {
		struct alias *alias = memory_lasting(sizeof(*alias));

		*alias = (struct alias){ c->name, aliases };
		aliases = alias;
		if (!c->is_defined || c->function == last)
			continue;
		last = c->function;
		defined++;
		if (c->function != own && others++ < MAX_SHOWN)
			buf_printf(&name, "%s%s", others == 1 ? " (or " : ", ", c->name);
	}
	if (others > MAX_SHOWN)
		buf_printf(&name, ", %zu more", others - MAX_SHOWN);
	buf_add_byte(&name, ')');
	if (defined > 1) {
		symbol->name = memory_intern_taken(buf_take(&name));
		symbol->aliases = aliases;
	}
	buf_free(&name);
	return defined;
}

static bool all_are_defined(const struct candidates *c)
{
	for (size_t i = 0; i < c->count; i++)
		if (!c->items[i].is_defined)
			return false;
	return true;
}

/*
 * GNU ld folds nothing, and inflating a distribution's DWARF would cost more than a whole report.
 */
static bool is_worth_checking(const struct image *image, bool by_gold)
{
	const struct object *object = image_dwarf_object(image);
	struct cursor makers =
		object ? object_section_contents(object, ".comment") : (struct cursor){ 0 };
	GElf_Shdr header;

	return by_gold || !makers.left || memmem(makers.at, makers.left, "LLD", 3) ||
	       memmem(makers.at, makers.left, "mold", 4) ||
	       !object_section_named(object, ".debug_info", &header) ||
	       !(header.sh_flags & SHF_COMPRESSED);
}

void folding_mark(struct image *image)
{
	struct symtab *table = &image->symbols;
	const struct candidate *unsure = NULL;
	struct candidates c = { 0 };
	uint64_t address;
	GElf_Shdr header;
	bool by_gold;

	if (!image->object || image->is_folding_marked ||
	    (image->recorded.kind != DB_IMAGE_FILE && image->recorded.kind != DB_IMAGE_VDSO))
		return;
	image->is_folding_marked = true;
	by_gold = object_section_named(image->object, ".note.gnu.gold-version", &header);
	if (by_gold)
		for_each_function(image, take_dropped, table);
	for (size_t i = 0; i < image->wanted_count; i++) {
		struct symbol *symbol = image_address(image, image->wanted[i], &address)
						? symtab_find(table, address)
						: NULL;

		if (symbol && symbol->aliases)
			add_candidates(&c, symbol);
	}
	for (size_t i = 0; i < table->count; i++) {
		if (!image->wanted_count && table->symbols[i].aliases)
			add_candidates(&c, &table->symbols[i]);
		table->symbols[i].aliases = NULL;
	}
	c.count = c.count && is_worth_checking(image, by_gold) ? c.count : 0;
	array_sort(c.items, c.count, sizeof(*c.items), compare_functions);
	if (!all_are_defined(&c))
		for_each_function(image, take_definition, &c);

	array_sort(c.items, c.count, sizeof(*c.items), compare_symbols);
	for (size_t first = 0, end = 0; first < c.count; first = end) {
		while (end < c.count && c.items[end].symbol == c.items[first].symbol)
			end++;
		if (!rename_if_folded(&c.items[first], &c.items[end]))
			unsure = &c.items[first +
					  (c.items[first].name == c.items[first].symbol->name)];
	}
	if (unsure && image->wanted_count)
		log_line("warning: in %s, %s shares its code with %s; only full debug information "
			 "can "
			 "tell "
			 "aliases from functions that the linker folded",
			 image->name, unsure->symbol->name, unsure->name);
	free(c.items);
}
