/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JSON: the session's metadata, and the records of CSV under "rows". */

#include "report/model/select/when.h"
#include "report/output/layouts.h"
#include "report/output/metadata.h"
#include "report/output/records.h"

static void write_member(FILE *out, const char *before, const char *name, const char *text)
{
	fprintf(out, "%s\"%s\": ", before, name);
	if (text)
		text_print_json(out, text);
	else
		fputs("null", out);
}

static void write_object(FILE *out, const char *before, const struct record *record)
{
	fprintf(out, "%s{", before);
	for (size_t i = 0; i < record->count; i++) {
		const struct field *field = &record->fields[i];

		if (field->text && field->is_number)
			fprintf(out, "%s\"%s\": %s", i ? ", " : "", field->name, field->text);
		else
			write_member(out, i ? ", " : "", field->name, field->text);
	}
	putc('}', out);
}

static void write_record(FILE *out, const struct record *record, size_t number)
{
	if (number)
		write_object(out, number > 1 ? ",\n  " : "\n  ", record);
}

static void write_events(FILE *out, const struct profile *p)
{
	uint64_t total = 0, timed_samples = 0;

	for (size_t i = 0; profile_is_timed(p) && i < p->sample_count; i++)
		timed_samples += profile_is_old(p, &p->samples[i]) ? 0 : p->samples[i].value;
	fputs(",\n \"events\": [", out);
	for (size_t i = 0; i < p->event_count; i++) {
		const struct event *event = p->events[i];

		write_member(out, i ? ", {" : "{", "name", event->label);
		fprintf(out,
			", \"count\": %" PRIu64 ", \"unit_mask\": %" PRIu64
			", \"samples\": %" PRIu64 ", \"period\": %" PRIu64 "}",
			event->spec.count, event->spec.mask,
			profile_is_timed(p) ? timed_samples : event->total,
			profile_event_count(event));
		total += event->total;
	}
	fprintf(out, "],\n \"total\": %" PRIu64, profile_is_timed(p) ? timed_samples : total);
	if (profile_is_timed(p))
		fprintf(out, ", \"seconds\": %.6f", (double)total / PROFILE_US_PER_SEC);
}

static void write_json(FILE *out, const struct profile *p, const struct view *view)
{
	const struct metadata *meta = &p->meta;
	struct strlist caveats = metadata_caveats(meta);

	write_member(out, "{", "sampler", meta->sampler);
	write_member(out, ", ", "source", meta->source);
	write_member(out, ", ", "host", meta->host);
	write_member(out, ", ", "labels", meta->labels);
	write_member(out, ", ", "start", when_iso(meta->start_ms));
	write_member(out, ", ", "end", when_iso(meta->end_ms));
	fprintf(out, ", \"frequency\": %" PRIu32 ", \"rate\": %" PRIu64 ",\n \"samples\": ",
		meta->frequency, stats_rate(&meta->stats));
	stats_print_json(&meta->stats, out);
	write_events(out, p);
	if (p->compares_time) {
		struct record whole;

		changes_describe_whole(&whole, p);
		write_object(out, ",\n \"whole\": ", &whole);
	}
	fputs(",\n \"notes\": [", out);
	for (size_t i = 0; i < caveats.count; i++) {
		fputs(i ? ", " : "", out);
		text_print_json(out, caveats.items[i]);
	}
	fputs("],\n \"rows\": [", out);
	records_emit(out, p, view, write_record);
	fputs("\n ]}\n", out);
	strlist_free(&caveats);
}

const struct format json_format = { .name = "json",
				    .layouts = 1 << LAYOUT_CALLGRAPH | 1 << LAYOUT_CALLS |
					       1 << LAYOUT_TIMELINE | 1 << LAYOUT_BY,
				    .shows_change = true,
				    .shows_time_change = true,
				    .has_notes = true,
				    .record = write_record,
				    .list_start = "{\"rows\": [",
				    .list_end = "\n ]}\n",
				    .write = write_json };
