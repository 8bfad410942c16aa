/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OProfile's XML, schema version 3.0. */

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/neighbours.h"
#include "report/output/format.h"
#include "report/output/header.h"

#define MAX_SYMBOL_BYTES (1 << 20)

struct writer {
	FILE *out;
	const struct profile *profile;
	const struct view *view;

	/* Threads are elements here, so a class is only a CPU and an event. */
	const struct attribute_set **sets;
	size_t set_count;
	size_t *column_of; /* for each attribute set, its XML class */
	uint64_t *counts;  /* scratch, for each XML class */

	struct row *listed; /* by id */
	size_t listed_count;

	/* For a call graph, in which a function has one id wherever it appears. */
	struct neighbours neighbours;
	size_t *ids; /* plus 1, by the index of the function; NULL for other reports */
};

static void attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=", name);
	text_print_xml(out, value ? value : "");
}

/* For what the schema types as a name: anything that cannot be in one becomes an underscore. */
static void name_attribute(FILE *out, const char *name, const char *value, const char *also)
{
	fprintf(out, " %s=\"%s", name, value && isalpha((unsigned char)*value) ? "" : "_");
	for (; value && *value; value++)
		putc(isalnum((unsigned char)*value) || strchr(also, *value) ? *value : '_', out);
	putc('"', out);
}

static void find_classes(struct writer *w)
{
	const struct profile *p = w->profile;

	w->column_of = memory_zeroed(p->set_count, sizeof(*w->column_of));
	for (size_t i = 0; i < p->set_count; i++) {
		size_t at = 0;

		while (at < w->set_count &&
		       (w->sets[at]->attributes->cpu != p->sets[i]->attributes->cpu ||
			w->sets[at]->event != p->sets[i]->event))
			at++;
		if (at == w->set_count)
			*APPEND(w->sets, w->set_count) = p->sets[i];
		w->column_of[i] = at;
	}
	w->counts = memory_zeroed(w->set_count, sizeof(*w->counts));
}

static bool has_classes(const struct writer *w)
{
	return w->set_count > 1 || w->profile->sets[0]->event->spec.mask;
}

static size_t event_id(const struct profile *p, const struct event *event)
{
	size_t id = 0;

	while (p->events[id] != event)
		id++;
	return id;
}

static void write_setup(const struct writer *w)
{
	const struct profile *p = w->profile;
	FILE *out = w->out;

	fputs("<setup>\n", out);
	for (size_t i = 0; i < p->event_count; i++) {
		const struct eventspec *spec = &p->events[i]->spec;

		if (header_is_timer(p->events[i]) && p->event_count == 1) {
			fputs("<timersetup rtcinterrupts=\"0\"/>\n", out);
			continue;
		}
		fprintf(out, "<eventsetup id=\"%zu\"", i);
		name_attribute(out, "eventname", spec->name, ".-:");
		fprintf(out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n", spec->mask,
			header_count(p->events[i]));
	}
	fputs(has_classes(w) ? "</setup>\n<classes>\n" : "</setup>\n", out);
	for (size_t i = 0; has_classes(w) && i < w->set_count; i++) {
		const struct attribute_set *set = w->sets[i];

		fprintf(out, "<class name=\"c%zu\"", i);
		if (set->attributes->cpu != DB_NONE)
			fprintf(out, " cpu=\"%" PRIu32 "\"", set->attributes->cpu);
		fprintf(out, " event=\"%zu\" mask=\"%" PRIu64 "\"/>\n", event_id(p, set->event),
			set->event->spec.mask);
	}
	fputs(has_classes(w) ? "</classes>\n" : "", out);
}

static void write_head(const struct writer *w)
{
	const struct metadata *meta = &w->profile->meta;
	bool timer = header_is_timer(w->profile->sets[0]->event);
	FILE *out = w->out;

	fputs("<?xml version=\"1.0\" ?>\n<profile schemaversion=\"3.0\"", out);
	name_attribute(out, "cputype", timer ? "timer" : meta->machine, ".-");
	name_attribute(out, "processor", timer ? DB_TIMER_CPU_NAME : meta->cpu_name, ".-");
	if (w->profile->sets[0]->attributes->cpu != DB_NONE)
		fprintf(out, " separatedcpus=\"%" PRIu32 "\"", meta->cpu_count);
	fprintf(out, " mhz=\"%g\"", meta->cpu_khz / 1000.0);
	attribute(out, "title", w->view->command_line);
	fputs(">\n<options", out);
	fputs(w->view->locations ? " debuginfo=\"true\"" : "", out);
	fputs(w->view->details ? " details=\"true\"" : "", out);
	for (const char *const *option = w->view->options; option && *option; option += 2)
		if (*option[1])
			attribute(out, option[0], option[1]);
	fputs("/>\n", out);
	write_setup(w);
}

static void write_counts(const struct writer *w, const struct sample *members, size_t count)
{
	memset(w->counts, 0, w->set_count * sizeof(*w->counts));
	for (size_t i = 0; i < count; i++)
		w->counts[w->column_of[members[i].context->set->index]] += members[i].count;
	for (size_t i = 0; i < w->set_count; i++) {
		if (w->counts[i] && has_classes(w))
			fprintf(w->out, "<count class=\"c%zu\">\n%" PRIu64 "</count>\n", i,
				w->counts[i]);
		else if (w->counts[i])
			fprintf(w->out, "<count>\n%" PRIu64 "</count>\n", w->counts[i]);
	}
}

/* Enters a row in the symbol table. */
static size_t id_for(struct writer *w, const struct row *row)
{
	size_t fresh = 0,
	       *id = w->ids ? &w->ids[neighbours_index(&w->neighbours, row->members)] : &fresh;

	if (!*id) {
		*APPEND(w->listed, w->listed_count) = *row;
		*id = w->listed_count;
	}
	return *id - 1;
}

/* The callers or callees of a function in the thread that the row is of. */
static void write_side(struct writer *w, const struct side *side, const struct row *of)
{
	struct rows rows = rows_split(side->members, side->count, LEVEL_SYMBOL, w->view->demangle);
	const struct attribute_set *thread = of->members->context->set;
	struct sample *ours = memory_zeroed(side->count, sizeof(*ours));

	rows_sort(&rows, &(struct order){ 0 });
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		size_t count = 0;

		for (const struct sample *sample = row->members; sample < row->members + row->count;
		     sample++)
			if (sample->context->set->attributes->tgid == thread->attributes->tgid &&
			    sample->context->set->attributes->tid == thread->attributes->tid)
				ours[count++] = *sample;
		if (!count)
			continue;
		fprintf(w->out, "<symbol idref=\"%zu\">\n", id_for(w, row));
		write_counts(w, ours, count);
		fputs("</symbol>\n", w->out);
	}
	free(ours);
	free(rows.items);
}

static void write_neighbours(struct writer *w, const struct row *row)
{
	size_t function = neighbours_index(&w->neighbours, row->members);

	fputs("<callers>\n", w->out);
	write_side(w, &w->neighbours.callers[function], row);
	fputs("</callers>\n<callees>\n", w->out);
	write_side(w, &w->neighbours.callees[function], row);
	fprintf(w->out, "<symbol idref=\"%zu\" self=\"true\">\n", id_for(w, row));
	write_counts(w, row->members, row->count);
	fputs("</symbol>\n</callees>\n", w->out);
}

static void write_symbol(struct writer *w, const struct row *row)
{
	fprintf(w->out, "<symbol idref=\"%zu\"", id_for(w, row));
	if (w->view->details) {
		struct rows details =
			rows_split(row->members, row->count, LEVEL_ADDRESS, DEMANGLE_NONE);

		fprintf(w->out, " detaillo=\"0\" detailhi=\"%zu\"", details.count - 1);
		free(details.items);
	}
	fputs(">\n", w->out);
	if (w->ids)
		write_neighbours(w, row);
	write_counts(w, row->members, row->count);
	fputs("</symbol>\n", w->out);
}

/* The functions of an image that the view lists, for the caller to free. */
static struct rows choose_symbols(const struct writer *w, const struct row *image)
{
	struct rows rows =
		rows_split(image->members, image->count, LEVEL_SYMBOL, w->view->demangle);
	size_t kept = 0;

	if (w->ids)
		format_choose_by_total(&rows, w->profile, w->view);
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++)
		if (w->ids ||
		    rows_percent(row->all_samples, row->members->context->set->event->total) >=
			    w->view->threshold)
			rows.items[kept++] = *row;
	rows.count = kept;
	return rows;
}

/* The schema allows no module without a symbol, and so no thread or process without one. */
static bool has_symbols(const struct writer *w, const struct sample *members, size_t count)
{
	struct rows rows = choose_symbols(w, &(struct row){ .members = members, .count = count });

	free(rows.items);
	return rows.count;
}

static void write_symbols(struct writer *w, const struct row *image)
{
	struct rows rows = choose_symbols(w, image);

	rows_sort(&rows, &(struct order){ 0 });
	for (size_t i = 0; i < rows.count; i++)
		write_symbol(w, &rows.items[i]);
	free(rows.items);
}

/* The application's own symbols come first, unless it too is to be a module. */
static void write_images(struct writer *w, const struct sample *members, size_t count,
			 bool all_modules)
{
	struct rows images = rows_split(members, count, LEVEL_IMAGE, DEMANGLE_NONE);

	rows_sort(&images, &(struct order){ 0 });
	for (size_t i = 0; !all_modules && i < images.count; i++)
		if (!rows_is_dependent(images.items[i].members))
			write_symbols(w, &images.items[i]);
	for (const struct row *image = images.items; image < images.items + images.count; image++) {
		if ((!all_modules && !rows_is_dependent(image->members)) ||
		    !has_symbols(w, image->members, image->count))
			continue;
		fputs("<module", w->out);
		attribute(w->out, "name", image->members->at->image->name);
		fputs(">\n", w->out);
		write_counts(w, image->members, image->count);
		write_symbols(w, image);
		fputs("</module>\n", w->out);
	}
	free(images.items);
}

static void write_binaries(struct writer *w)
{
	struct rows apps =
		rows_split(w->profile->samples, w->profile->sample_count, LEVEL_APP, DEMANGLE_NONE);

	rows_sort(&apps, &(struct order){ 0 });
	for (const struct row *app = apps.items; app < apps.items + apps.count; app++) {
		fputs("<binary", w->out);
		attribute(w->out, "name", app->members->context->app);
		fputs(">\n", w->out);
		write_counts(w, app->members, app->count);
		write_images(w, app->members, app->count, false);
		fputs("</binary>\n", w->out);
	}
	free(apps.items);
}

static int compare_by_thread(const void *left, const void *right)
{
	const struct attribute_set *a = ((const struct sample *)left)->context->set,
				   *b = ((const struct sample *)right)->context->set;

	if (a->attributes->tgid != b->attributes->tgid)
		return COMPARE(a->attributes->tgid, b->attributes->tgid);
	return a->attributes->tid != b->attributes->tid
		       ? COMPARE(a->attributes->tid, b->attributes->tid)
		       : profile_compare_samples(left, right);
}

/* The number of samples at the start that are of one process, or of one thread. */
static size_t run_length(const struct sample *members, size_t count, bool thread)
{
	size_t length = 1;

	while (length < count &&
	       members[length].context->set->attributes->tgid ==
		       members->context->set->attributes->tgid &&
	       (!thread || members[length].context->set->attributes->tid ==
				   members->context->set->attributes->tid))
		length++;
	return length;
}

/* Without separation by library, the best name for a process is that of the file it ran most. */
static const char *process_name(const struct sample *members, size_t count)
{
	struct rows apps = rows_split(members, count, LEVEL_APP, DEMANGLE_NONE);
	const struct row *best = apps.items;
	const char *name;

	for (const struct row *app = apps.items; app < apps.items + apps.count; app++)
		best = app->all_samples > best->all_samples ? app : best;
	name = best ? best->members->context->app : "";
	free(apps.items);
	return name;
}

static void write_processes(struct writer *w, const struct sample *members, size_t count)
{
	for (size_t length; count; members += length, count -= length) {
		bool is_listed = false;

		length = run_length(members, count, false);
		for (size_t at = 0, size; at < length; at += size) {
			size = run_length(members + at, length - at, true);
			is_listed = is_listed || has_symbols(w, members + at, size);
		}
		if (!is_listed)
			continue;
		fprintf(w->out, "<process pid=\"%" PRIu32 "\"",
			members->context->set->attributes->tgid);
		attribute(w->out, "name", process_name(members, length));
		fputs(">\n", w->out);
		write_counts(w, members, length);
		for (size_t at = 0, size; at < length; at += size) {
			uint32_t tid = members[at].context->set->attributes->tid;

			size = run_length(members + at, length - at, true);
			if (!has_symbols(w, members + at, size))
				continue;
			fprintf(w->out, "<thread tid=\"%" PRIu32 "\">\n",
				tid == DB_NONE ? members->context->set->attributes->tgid : tid);
			write_counts(w, members + at, size);
			write_images(w, members + at, size, true);
			fputs("</thread>\n", w->out);
		}
		fputs("</process>\n", w->out);
	}
}

static void write_location(FILE *out, struct source_line location)
{
	if (!location.file)
		return;
	attribute(out, "file", location.file);
	fprintf(out, " line=\"%u\"", location.line);
}

static void write_details(const struct writer *w, size_t id)
{
	struct rows details = rows_split(w->listed[id].members, w->listed[id].count, LEVEL_ADDRESS,
					 DEMANGLE_NONE);

	fprintf(w->out, "<symboldetails id=\"%zu\">\n", id);
	for (size_t i = 0; i < details.count; i++) {
		uint64_t address = details.items[i].address;
		int digits = 8; /* in pairs, as its type is hexBinary */

		while (digits < 16 && address >> 4 * digits)
			digits += 2;
		fprintf(w->out, "<detaildata id=\"%zu\" vmaoffset=\"%0*" PRIx64 "\"", i, digits,
			address);
		write_location(w->out, details.items[i].source);
		fputs(">\n", w->out);
		write_counts(w, details.items[i].members, details.items[i].count);
		fputs("</detaildata>\n", w->out);
	}
	fputs("</symboldetails>\n", w->out);
	free(details.items);
}

static bool has_bytes(const struct row *row)
{
	return row->members->at->symbol && row->members->at->image->object;
}

static void write_bytes(const struct writer *w, size_t id)
{
	const struct sample *sample = w->listed[id].members;
	struct cursor code;

	if (!has_bytes(&w->listed[id]))
		return;
	code = object_bytes_at(sample->at->image->object, sample->at->symbol->start);
	fprintf(w->out, "<bytes id=\"%zu\">", id);
	for (size_t i = 0;
	     i < MIN(MIN(code.left, sample->at->symbol->end - sample->at->symbol->start),
		     MAX_SYMBOL_BYTES);
	     i++)
		fprintf(w->out, "%02X", code.at[i]);
	fputs("</bytes>\n", w->out);
}

static void write_tables(const struct writer *w)
{
	bool any_bytes = false;

	fputs("<symboltable>\n", w->out);
	for (size_t id = 0; id < w->listed_count; id++) {
		fprintf(w->out, "<symboldata id=\"%zu\"", id);
		attribute(w->out, "name", w->listed[id].name);
		write_location(w->out, w->listed[id].source);
		fprintf(w->out, " startingaddr=\"%08" PRIx64 "\"/>\n", w->listed[id].address);
	}
	fputs("</symboltable>\n", w->out);
	if (!w->view->details)
		return;
	fputs("<detailtable>\n", w->out);
	for (size_t id = 0; id < w->listed_count; id++) {
		write_details(w, id);
		any_bytes |= has_bytes(&w->listed[id]);
	}
	fputs("</detailtable>\n", w->out);
	if (!any_bytes)
		return;
	fputs("<bytestable>\n", w->out);
	for (size_t id = 0; id < w->listed_count; id++)
		write_bytes(w, id);
	fputs("</bytestable>\n", w->out);
}

static void write_xml(FILE *out, const struct profile *p, const struct view *view)
{
	struct writer w = { .out = out, .profile = p, .view = view };
	struct sample *by_thread = NULL;

	find_classes(&w);
	if (view->layout == LAYOUT_CALLGRAPH) {
		neighbours_build(&w.neighbours, p, view->demangle);
		w.ids = memory_zeroed(w.neighbours.count, sizeof(*w.ids));
	}
	write_head(&w);
	if (p->sets[0]->attributes->tgid == DB_NONE) {
		write_binaries(&w);
	} else {
		by_thread = memcpy(memory_zeroed(p->sample_count, sizeof(*by_thread)), p->samples,
				   p->sample_count * sizeof(*by_thread));
		array_sort(by_thread, p->sample_count, sizeof(*by_thread), compare_by_thread);
		write_processes(&w, by_thread, p->sample_count);
	}
	if (!w.listed_count)
		log_line("warning: no function is left to list, which OProfile's schema does not "
			 "allow; lower --threshold");
	write_tables(&w);
	fputs("</profile>\n", out);
	neighbours_free(&w.neighbours);
	free(w.ids);
	free(by_thread);
	free(w.listed);
	free(w.counts);
	free(w.column_of);
	free(w.sets);
}

static int check_xml(const struct profile *p, const struct view *view, struct errmsg *err)
{
	if (p->sets[0]->origin || view->totals || view->accumulated || view->global_percent)
		return errmsg_set(err, -EINVAL,
				  "XML has no place for --by-host, --total, --accumulated or "
				  "--global-percent; use another format");
	return 0;
}

const struct format xml_format = { .name = "xml",
				   .needs = RESOLVE_SYMBOLS,
				   .layouts = 1 << LAYOUT_CALLGRAPH,
				   .check = check_xml,
				   .write = write_xml };
