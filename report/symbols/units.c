/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/units.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/base/sort.h"
#include "report/symbols/elfsyms.h"

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->rank, b->rank);
}

void units_sort_spans(struct spans *spans)
{
	array_sort(spans->items, spans->count, sizeof(*spans->items), compare_spans);
}

void units_add_spans(const struct dwarf *d, struct unit *unit, struct spans *spans, Dwarf_Die *die,
		     struct span like)
{
	Dwarf_Addr base = 0, missing_base = 0, start, end;

	if (unit->packaged && dwarf_hasattr(die, DW_AT_ranges))
		dwarf_lowpc(&unit->die, &missing_base);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		like.start = start + (base ? 0 : missing_base);
		like.end = end + (base ? 0 : missing_base);
		if (start < end && like.start >= d->lowest)
			*APPEND(spans->items, spans->count) = like;
	}
}

struct span *units_find_span(const struct spans *spans, uint64_t address, uint64_t floor)
{
	size_t low = SORT_COUNT_UP_TO(spans->items, spans->count, start, address);

	for (; low && spans->items[low - 1].start >= floor; low--)
		if (address < spans->items[low - 1].end)
			return &spans->items[low - 1];
	return NULL;
}

/* Not from .debug_aranges, which clang does not write. */
static void index_units(struct dwarf *d)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(d->dwarf, cu, &cu, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		*APPEND(d->units, d->unit_count) = (struct unit){ .die = die, .body = die };
		units_add_spans(d, &d->units[d->unit_count - 1], &d->spans, &die,
				(struct span){ .rank = d->unit_count - 1 });
	}
	units_sort_spans(&d->spans);
}

static int no_other_file(UNUSED Dwfl_Module *module, UNUSED void **data, UNUSED const char *name,
			 UNUSED Dwarf_Addr base, UNUSED const char *file, UNUSED const char *link,
			 UNUSED GElf_Word crc, UNUSED char **found)
{
	return -1;
}

static void open_module(struct dwarf *d, const struct object *object)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_other_file,
						  .section_address = dwfl_offline_section_address };
	struct cursor all = object_bytes(object, 0, UINT64_MAX);
	int copy = memfd_create("module", MFD_CLOEXEC);
	Dwfl_Module *module = NULL;
	Dwarf_Addr bias;

	d->session = memory_check(dwfl_begin(&callbacks));
	/* The object may have been unpacked, and before 0.188 libdw takes only a file. */
	if (copy >= 0 && file_write_at(copy, all.at, all.left, 0) == 0)
		module = dwfl_report_offline(d->session, "module", object->path, copy);
	if (!module && copy >= 0)
		close(copy);
	dwfl_report_end(d->session, NULL, NULL);
	if (module && (d->relocated = dwfl_module_getelf(module, &bias)))
		d->dwarf = dwfl_module_getdwarf(module, &bias);
}

static uint64_t lowest_code(const struct object *object)
{
	uint64_t lowest = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    header.sh_size)
			lowest = MIN(lowest, header.sh_addr);
	return lowest;
}

/* libdw crashes, or loses lines in silence, when some of its allocations fail. */
static void need_headroom(const struct object *object)
{
	size_t size = (8 << 20) + (size_t)object->st.st_size / 4;
	void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memory_need(room != MAP_FAILED);
	munmap(room, size);
}

static struct dwarf *open_go(const struct object *object)
{
	struct dwarf *d = memory_zeroed(1, sizeof(*d));

	d->fd = -1;
	if (golang_open(&d->go, object))
		return d;
	free(d);
	return NULL;
}

struct dwarf *dwarf_open(const struct image *image)
{
	struct object *object = image_dwarf_object(image);
	struct dwarf *d;

	if (!object)
		return image->object ? open_go(image->object) : NULL;
	d = memory_zeroed(1, sizeof(*d));
	*d = (struct dwarf){ .code = image->object,
			     .package = image->package,
			     .fd = -1,
			     .bias = elfsyms_bias(image->object, object) };
	if (object->header.e_type == ET_REL) {
		open_module(d, object);
	} else {
		/* By descriptor, from which libdw learns where to look for .dwo files. */
		errno = 0;
		object_unpack_dwarf(object);
		d->lowest = lowest_code(object);
		d->fd = object->memory.data || object->unpacked_count
				? -1
				: path_open(AT_FDCWD, object->path, O_RDONLY, 0);
		d->dwarf = d->fd >= 0 ? dwarf_begin(d->fd, DWARF_C_READ)
				      : dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
	}
	/* libdw passes over a section that it has no memory to inflate. */
	memory_need(errno != ENOMEM);
	need_headroom(object);
	if (d->dwarf && image->shared &&
	    (d->shared = dwarf_begin_elf(image->shared->elf, DWARF_C_READ, NULL)))
		dwarf_setalt(d->dwarf, d->shared);
	if (d->dwarf)
		index_units(d);
	else
		log_line("warning: cannot read the DWARF in %s: %s", object->path,
			 dwarf_errmsg(-1));
	return d;
}

void dwarf_close(struct dwarf *d)
{
	if (!d)
		return;
	for (size_t i = 0; i < d->unit_count; i++) {
		package_close_unit(d->units[i].packaged);
		free(d->units[i].inlined.items);
		free(d->units[i].instances);
		free(d->units[i].functions.items);
		free(d->units[i].function_dies);
		free(d->units[i].rows.items);
	}
	free(d->units);
	free(d->spans.items);
	if (d->session)
		dwfl_end(d->session);
	else
		dwarf_end(d->dwarf);
	dwarf_end(d->shared);
	if (d->fd >= 0)
		close(d->fd);
	free(d);
}

/* From one of the image's addresses to the one that its DWARF has. */
static uint64_t translate(const struct dwarf *d, uint64_t address)
{
	GElf_Shdr header;

	for (size_t i = 0; d->relocated && i < d->code->place_count; i++)
		if (d->code->places[i] != OBJECT_NOWHERE &&
		    gelf_getshdr(elf_getscn(d->relocated, i), &header) &&
		    address - d->code->places[i] < header.sh_size)
			return header.sh_addr + address - d->code->places[i];
	return d->relocated ? UINT64_MAX : address - d->bias;
}

struct unit *units_find(struct dwarf *d, uint64_t *address)
{
	const struct span *span;

	if (!d)
		return NULL;
	*address = translate(d, *address);
	span = units_find_span(&d->spans, *address, 0);
	return span ? &d->units[span->rank] : NULL;
}

const char *units_whole_path(struct unit *unit, const char *raw)
{
	Dwarf_Attribute attribute;
	const char *dir;

	if (!raw || raw == unit->last_raw)
		return raw ? unit->last_file : NULL;
	unit->last_raw = raw;
	dir = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	if (*raw != '/' && dir && *dir && !(text_starts_with(raw, dir) && raw[strlen(dir)] == '/'))
		raw = memory_intern_taken(path_join(dir, raw));
	return unit->last_file = memory_intern_taken(path_tidy(raw));
}
