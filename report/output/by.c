/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/layouts.h"

#include "report/base/memory.h"

#define NUMBER_WIDTH 9
#define SECONDS_WIDTH 14
#define TEXT_WIDTH 25

static bool was_recorded(const struct profile *p, unsigned attribute)
{
	for (size_t i = 0; i < p->sample_count; i++)
		if (db_context_get(p->samples[i].context->attributes, attribute).is_present)
			return true;
	return false;
}

int by_check(const struct profile *p, const struct view *view, struct errmsg *err)
{
	for (const unsigned *a = view->by.attributes; a < view->by.attributes + view->by.count;
	     a++) {
		const char *name = db_attributes[*a].name;

		if (was_recorded(p, *a))
			continue;
		if (*a == DB_ATTR_thread || (*a >= DB_ATTR_process && *a <= DB_ATTR_user))
			return errmsg_set(err, -ENODATA,
					  "the %s of these samples was not recorded; record with "
					  "--context=%s",
					  name, name);
		return errmsg_set(err, -ENODATA, "the %s of these samples was not recorded%s", name,
				  *a <= DB_ATTR_cpu ? "; see --separate in tallyctl(1)" : "");
	}
	return 0;
}

/* The samples of one attribute set, in one function or in all. */
struct cell {
	const struct attribute_set *set;
	const struct row *function;
	uint64_t samples, value;
};

static int compare_cells(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	if (a->samples != b->samples)
		return COMPARE(b->samples, a->samples);
	return a->set != b->set ? COMPARE(a->set->index, b->set->index)
				: COMPARE(a->function, b->function);
}

static void emit_cells(FILE *out, const struct profile *p, const struct view *view, bool long_names,
		       records_sink *emit)
{
	struct rows functions =
		rows_split(p->samples, p->sample_count, LEVEL_SYMBOL, view->demangle);
	struct intern_set found = { 0 };
	bool has_values = profile_has_values(p);
	struct cell *cells;

	for (const struct row *row = functions.items; row < functions.items + functions.count;
	     row++) {
		for (size_t i = 0; i < row->count; i++) {
			struct cell key = { row->members[i].context->set,
					    view->symbols ? row : functions.items, 0, 0 };
			struct cell *cell = UNIQUE(&found, key, samples);

			cell->samples += row->members[i].count;
			cell->value += row->members[i].value;
		}
	}
	cells = memory_zeroed(intern_count(&found), sizeof(*cells));
	for (uint32_t i = 0; i < intern_count(&found); i++)
		cells[i] = *(struct cell *)intern_item(&found, i);
	array_sort(cells, intern_count(&found), sizeof(*cells), compare_cells);
	/* The first turn gives the names of the fields. */
	for (size_t i = 0, number = 0; i <= intern_count(&found); i++) {
		const struct cell *cell = &cells[i ? i - 1 : 0];
		double percent = rows_percent(cell->samples, cell->set->event->total);
		struct record r;

		r.count = 0;
		records_add_number(&r, "samples", profile_is_timed(p) ? cell->value : cell->samples,
				   true);
		records_add_fraction(&r, "percent", percent, true);
		if (profile_is_timed(p))
			records_add_microseconds(&r, "seconds", cell->samples);
		if (has_values)
			records_add_number(&r, "value", cell->value, true);
		if (p->event_count > 1)
			records_add_text(&r, "event", cell->set->event->label);
		for (size_t a = 0; a < view->by.count; a++)
			records_add_attribute(&r, cell->set->attributes, view->by.attributes[a]);
		if (view->symbols) {
			const char *image = cell->function->members->at->image->name;

			records_add_text(&r, "image", long_names ? image : rows_short_name(image));
			records_add_text(&r, "symbol", cell->function->name);
		}
		if (!i || percent >= view->threshold)
			emit(out, &r, number++);
	}
	intern_clear(&found);
	free(cells);
	free(functions.items);
}

void by_emit(FILE *out, const struct profile *p, const struct view *view, records_sink *emit)
{
	emit_cells(out, p, view, true, emit);
}

static void print_record(FILE *out, const struct record *record, size_t number)
{
	for (const struct field *f = record->fields; f < record->fields + record->count; f++) {
		const char *text = !number ? f->name : f->text ? f->text : "-";
		size_t width = !f->is_number || strcmp(f->name, "value") == 0 ? TEXT_WIDTH
			       : strcmp(f->name, "seconds") == 0	      ? SECONDS_WIDTH
									      : NUMBER_WIDTH;
		size_t written = text_print(out, text);

		if (f + 1 < record->fields + record->count)
			fprintf(out, "%*s", (int)(written < width ? width - written : 1), "");
	}
	putc('\n', out);
}

static void print_row(FILE *out, const struct record *record, size_t number)
{
	if (number)
		print_record(out, record, number);
}

void by_print(FILE *out, const struct profile *p, const struct view *view)
{
	emit_cells(out, p, view, view->long_names, view->no_header ? print_row : print_record);
}
