/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/records.h"

#include "report/base/memory.h"
#include "report/model/builds.h"
#include "report/model/diff.h"

struct emitter {
	FILE *out;
	const struct profile *profile;
	const struct view *view;
	records_sink *emit;
	size_t emitted;
	bool app, build, value, attributes[DB_ATTRIBUTE_COUNT]; /* the fields that apply */
	uint64_t *samples; /* one for each attribute set, all 0 between rows */
};

struct field *records_add_text(struct record *r, const char *name, const char *text)
{
	r->fields[r->count] = (struct field){ .name = name, .text = text };
	return &r->fields[r->count++];
}

struct field *records_add_number(struct record *r, const char *name, uint64_t number, bool present)
{
	struct field *field = records_add_text(r, name, NULL);

	snprintf(field->room, sizeof(field->room), "%" PRIu64, number);
	field->text = present ? field->room : NULL;
	field->is_number = true;
	return field;
}

void records_add_fraction(struct record *r, const char *name, double number, bool present)
{
	struct field *field = records_add_number(r, name, 0, present);

	snprintf(field->room, sizeof(field->room), "%.4f", number);
}

void records_add_seconds(struct record *r, const char *name, double seconds)
{
	struct field *field = records_add_number(r, name, 0, true);

	snprintf(field->room, sizeof(field->room), "%.6f", seconds);
}

void records_add_microseconds(struct record *r, const char *name, uint64_t us)
{
	records_add_seconds(r, name, (double)us / PROFILE_US_PER_SEC);
}

void records_add_attribute(struct record *r, const struct db_context *context, unsigned attribute)
{
	struct db_value value = db_context_get(context, attribute);

	if (value.text)
		records_add_text(r, db_attributes[attribute].name,
				 value.is_present ? value.text : NULL);
	else
		records_add_number(r, db_attributes[attribute].name, value.number,
				   value.is_present);
}

static uint64_t value_of(const struct row *row, const struct attribute_set *set)
{
	uint64_t value = 0;

	for (size_t i = 0; i < row->count; i++)
		value += row->members[i].context->set == set ? row->members[i].value : 0;
	return value;
}

static void emit_record(struct emitter *e, const struct row *row, const struct attribute_set *set,
			uint64_t samples)
{
	const struct image *image = row->members->at->image;
	struct elfid_text id = elfid_hex(&image->recorded.id);
	const struct view *view = e->view;
	bool is_timed = profile_is_timed(e->profile);
	struct field *field;
	struct record r;

	r.count = 0;
	records_add_number(&r, "samples", is_timed ? value_of(row, set) : samples, true);
	records_add_fraction(&r, "percent", rows_percent(samples, set->event->total), true);
	records_add_text(&r, "image", image->name);
	if (view->symbols)
		records_add_text(&r, "symbol", row->members->at->symbol ? row->name : ROWS_UNNAMED);
	if (view->locations) {
		records_add_text(&r, "file", row->source.file);
		records_add_number(&r, "line", row->source.line, row->source.file);
	}
	if (view->addresses) {
		field = records_add_number(&r, "address", 0, true);
		snprintf(field->room, sizeof(field->room), "0x%" PRIx64, row->address);
		field->is_number = false;
	}
	if (e->app)
		records_add_text(&r, "app", row->members->context->app);
	records_add_text(&r, "event", set->event->label);
	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++)
		if (e->attributes[i])
			records_add_attribute(&r, set->attributes, i);
	if (e->build)
		records_add_text(&r, "build", *id.text ? id.text : NULL);
	if (e->profile->baseline) {
		struct change change = diff_change(e->profile, e->samples, set->index);

		records_add_number(&r, "old_samples",
				   is_timed ? value_of(row, e->profile->baseline->sets[set->index])
					    : change.old_samples,
				   true);
		records_add_fraction(&r, "diff_percent", change.percent, change.old_samples);
		if (is_timed)
			records_add_microseconds(&r, "old_seconds", change.old_samples);
	}
	if (view->include) {
		uint64_t total = rows_total(row, set);

		if (is_timed)
			records_add_microseconds(&r, "total_seconds", total);
		else
			records_add_number(&r, "total", total, true);
		records_add_fraction(&r, "total_percent", rows_percent(total, set->event->total),
				     true);
	}
	if (is_timed)
		records_add_microseconds(&r, "seconds", samples);
	if (e->value)
		records_add_number(&r, "value", value_of(row, set), true);
	e->emit(e->out, &r, e->emitted++);
}

static void emit_changes(struct emitter *e, const struct row *row)
{
	const struct profile *p = e->profile;

	rows_by_set(row, p, e->samples);
	for (size_t i = 0; i < p->set_count; i++)
		if (e->samples[i] || e->samples[p->set_count + i])
			emit_record(e, row, p->sets[i], e->samples[i]);
}

/* There may be thousands of attribute sets, of which a row has few. */
static void emit_row(struct emitter *e, const struct row *row)
{
	for (size_t i = 0; i < row->count; i++)
		e->samples[row->members[i].context->set->index] += row->members[i].count;
	for (size_t i = 0; i < row->count; i++) {
		const struct attribute_set *set = row->members[i].context->set;

		if (e->view->include ? row->members[i].total : e->samples[set->index])
			emit_record(e, row, set, e->samples[set->index]);
		if (!e->view->include)
			e->samples[set->index] = 0;
	}
	for (size_t i = 0; i < row->count; i++)
		e->samples[row->members[i].context->set->index] = 0;
}

static void choose_fields(struct emitter *e)
{
	const struct profile *p = e->profile;
	struct builds builds = builds_find(p);

	e->app = p->meta.by_app;
	e->build = builds.count;
	builds_free(&builds);
	for (size_t i = 0; i < p->sample_count; i++)
		e->app |= rows_is_dependent(&p->samples[i]);
	e->value = profile_has_values(p);
	for (size_t i = 0; i < p->set_count; i++)
		for (unsigned a = 0; a < DB_ATTRIBUTE_COUNT; a++)
			e->attributes[a] |= db_context_get(p->sets[i]->attributes, a).is_present;
}

void records_emit_rows(FILE *out, const struct profile *p, const struct view *view,
		       records_sink *emit)
{
	struct emitter e = { .out = out, .profile = p, .view = view, .emit = emit };
	struct rows rows = format_rows(p, view, view->symbols ? LEVEL_SYMBOL : LEVEL_IMAGE, false);

	e.samples = memory_zeroed(profile_slots(p), sizeof(*e.samples));
	choose_fields(&e);
	emit_record(&e, &(struct row){ .members = p->samples, .name = "" }, p->sets[0], 0);
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		struct rows details = { 0 };

		if (view->details)
			details =
				rows_split(row->members, row->count, LEVEL_ADDRESS, DEMANGLE_NONE);
		else if (p->baseline)
			emit_changes(&e, row);
		else
			emit_row(&e, row);
		for (size_t i = 0; i < details.count; i++) {
			details.items[i].name = row->name;
			emit_row(&e, &details.items[i]);
		}
		free(details.items);
	}
	free(e.samples);
	free(rows.items);
}
