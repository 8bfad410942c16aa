/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One page that works offline: page.html with its style, its script and the profile as JSON.  The
 * type Stored in script/stored.js describes that JSON.
 */

#include "report/base/memory.h"
#include "report/model/select/when.h"
#include "report/model/timediff.h"
#include "report/output/format.h"
#include "report/output/html/contexts.h"
#include "report/output/html/literal.h"
#include "report/output/html/samples.h"
#include "report/output/metadata.h"

static const unsigned char page[] = {
#include "report/output/html/page.inc"
	0
};

static void write_key(FILE *out, const char *key)
{
	fprintf(out, ",\n\"%s\": ", key);
}

static void write_text(FILE *out, const char *key, const char *text)
{
	write_key(out, key);
	literal_string(out, text);
}

/* Returns the first interval of the next. */
static size_t write_slice(FILE *out, const struct profile *p, size_t first)
{
	const struct interval *all = p->intervals;
	uint64_t start_ms = all[first].start_ms, end_ms = start_ms, lost = 0;
	size_t i;

	for (i = first; i < p->interval_count && all[i].slice == first; i++) {
		end_ms = MAX(end_ms, all[i].end_ms);
		lost += all[i].lost;
	}
	fprintf(out,
		"{\"interval\": %zu, \"run\": %" PRIu32 ", \"lost\": %" PRIu64
		", \"start\": %" PRIu64 ", \"end\": %" PRIu64 ", \"local\": [\"%s\", \"%s\", ",
		first, all[first].run, lost, start_ms, end_ms, when_local(start_ms),
		when_local(end_ms));
	literal_string(out, when_zone(end_ms));
	fputs("]}", out);
	return i;
}

/* What the two profiles of a differential do not share. */
static void write_side(FILE *out, const struct profile *p)
{
	fputs("{\"periods\": [", out);
	for (size_t run = 0; run <= p->run_count; run++)
		fprintf(out, "%s%.9g", run ? "," : "", timediff_period(p, run));
	fputs("],\n\"slices\": [", out);
	for (size_t i = 0; i < p->interval_count;) {
		fputs(i ? ",\n" : "", out);
		i = write_slice(out, p, i);
	}
	putc(']', out);
	write_text(out, "sessions", p->meta.sessions);
	write_text(out, "narrowing", p->meta.narrowing);
	write_key(out, "metadata");
	literal_strings(out, metadata_describe_fully(&p->meta));
	write_key(out, "notes");
	literal_strings(out, metadata_caveats(&p->meta));
	putc('}', out);
}

static void write_description(FILE *out, const struct profile *p)
{
	static const char *const times[] = {
		[TIME_CPU] = "cpu", [TIME_OFF_CPU] = "off-cpu", [TIME_WALL] = "wall"
	};

	fprintf(out, "\"timed\": %s", profile_is_timed(p) ? "true" : "false");
	write_text(out, "event", p->sets[0]->event->label);
	write_text(out, "heldTime", times[p->meta.time]);
	write_text(out, "askedTime", times[p->meta.asked_time]);
	fputs(",\n\"sides\": [", out);
	write_side(out, p);
	if (p->baseline) {
		fputs(",\n", out);
		write_side(out, p->baseline);
	}
	putc(']', out);
}

static void write_data(FILE *out, const struct profile *p, const struct view *view)
{
	struct functions functions = { .stack = { .profile = p, .demangle = view->demangle } };
	struct intern_set contexts = { 0 };
	struct listings listings;
	uint32_t frames;

	listings_choose(&listings, p);
	putc('{', out);
	write_description(out, p);
	write_text(out, "askedComparison", view->compares_shares ? "share" : "time");
	write_key(out, "samples");
	frames = samples_write(out, &listings, &functions, &contexts);
	fprintf(out, ",\n\"sampleCount\": %zu, \"frameCount\": %" PRIu32, p->sample_count, frames);
	write_key(out, "attributes");
	contexts_write_attributes(out, &contexts, p, &view->by);
	write_key(out, "group");
	contexts_write_grouping(out, p, &view->by);
	fprintf(out, ",\n\"mostListings\": %d, \"listings\": ", LISTINGS_MOST);
	listings_write(out, &listings, &functions, view->annotation);
	write_key(out, "functions");
	functions_write(out, &functions);
	putc('}', out);
	listings_free(&listings);
	intern_clear(&contexts);
	functions_free(&functions);
}

static void write_html(FILE *out, const struct profile *p, const struct view *view)
{
	const char *text = (const char *)page, *mark = memory_check(strstr(text, "@DATA@"));

	fwrite(text, 1, (size_t)(mark - text), out);
	write_data(out, p, view);
	fputs(mark + strlen("@DATA@"), out);
}

const struct format html_format = { .name = "html",
				    .needs = RESOLVE_SYMBOLS | RESOLVE_ALL_SYMBOLS |
					     RESOLVE_DEBUG_FILES | RESOLVE_STACKS |
					     RESOLVE_ATTRIBUTES | RESOLVE_SLICES | RESOLVE_WAITS,
				    .layouts = 1 << LAYOUT_CALLGRAPH,
				    .shows_change = true,
				    .shows_time_change = true,
				    .has_headings = true,
				    .check = format_check_one_event,
				    .write = write_html };
