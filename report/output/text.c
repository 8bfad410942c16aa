/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OProfile's text layouts: the image summary here, and the symbol table in table.c. */

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/output/header.h"
#include "report/output/layouts.h"
#include "report/output/metadata.h"
#include "report/output/table.h"

#define TITLE_WIDTH 17
#define MANY_COLUMNS 32

struct summary {
	FILE *out;
	const struct profile *profile;
	const struct view *view;
	enum axis axis;
	struct builds builds;
	uint64_t *samples, *totals, *app_totals; /* one for each attribute set */
};

static void print_titles(const struct summary *s, const char *indent)
{
	size_t sets = s->profile->set_count;

	if (s->view->no_header)
		return;
	fputs(indent, s->out);
	for (size_t i = 0; i < sets; i++) {
		const char *title = header_title(s->profile->sets[i], s->axis);

		if (strlen(title) > TITLE_WIDTH)
			fprintf(s->out, "%.*s...|", TITLE_WIDTH - 3, title);
		else
			fprintf(s->out, "%*s|", TITLE_WIDTH, title);
	}
	for (int line = 0; line < 2; line++) {
		fprintf(s->out, "\n%s", indent);
		for (size_t i = 0; i < sets; i++)
			fputs(line ? "------------------"
				   : memory_intern_printf("  %s|      %%|",
							  profile_unit(s->profile)),
			      s->out);
	}
	putc('\n', s->out);
}

static void print_row(const struct summary *s, const char *indent, const struct row *row,
		      const uint64_t *totals, const char *name)
{
	rows_by_set(row, s->profile, s->samples);
	fputs(indent, s->out);
	for (size_t i = 0; i < s->profile->set_count; i++)
		fprintf(s->out, "%9s %s ", profile_amount(s->profile, s->samples[i]).text,
			header_percent(rows_percent(s->samples[i], totals[i])).text);
	text_print(s->out, name);
	putc('\n', s->out);
}

/* -r turns round the counts, but not the names that break their ties. */
static struct rows sorted_rows(const struct summary *s, const struct sample *members, size_t count,
			       enum level level)
{
	struct rows rows = rows_split(members, count, level, DEMANGLE_NONE);
	struct order order = { { SORT_SAMPLE, SORT_APP }, 2, false };

	if (s->view->order.reverse)
		order.keys[0] = SORT_FEWEST;
	rows_sort(&rows, &order);
	return rows;
}

static void print_app(const struct summary *s, const struct row *app)
{
	struct rows images = sorted_rows(s, app->members, app->count, LEVEL_IMAGE);

	print_row(s, "", app, s->totals, table_file_name(s->view, app->members->context->app));
	if (images.count > 1 || rows_is_dependent(app->members)) {
		rows_by_set(app, s->profile, s->app_totals);
		print_titles(s, "\t");
		for (const struct row *image = images.items; image < images.items + images.count;
		     image++)
			print_row(s, "\t", image,
				  s->view->global_percent ? s->totals : s->app_totals,
				  table_image_name(s->view, &s->builds, image->members->at->image));
	}
	free(images.items);
}

static void print_summary(FILE *out, const struct profile *p, const struct view *view)
{
	uint64_t *numbers = memory_zeroed(3 * p->set_count, sizeof(*numbers));
	struct errmsg ignored;
	struct summary s = { .out = out,
			     .profile = p,
			     .view = view,
			     .axis = (enum axis)axis_choose(p, &ignored),
			     .builds = builds_find(p),
			     .samples = numbers,
			     .totals = numbers + p->set_count,
			     .app_totals = numbers + 2 * p->set_count };
	struct rows apps = sorted_rows(&s, p->samples, p->sample_count, LEVEL_APP);

	for (size_t i = 0; i < p->set_count; i++)
		s.totals[i] = p->sets[i]->total;
	rows_apply_threshold(&apps, p->sets[0]->total, view->threshold);
	print_titles(&s, "");
	for (size_t i = 0; i < apps.count; i++)
		print_app(&s, &apps.items[i]);
	free(apps.items);
	builds_free(&s.builds);
	free(numbers);
}

static int check_text(const struct profile *p, const struct view *view, struct errmsg *err)
{
	int result = format_has_columns(view)	 ? axis_choose(p, err)
		     : view->layout >= LAYOUT_BY ? 0
						 : format_check_one_event(p, view, err);

	if (format_has_columns(view) && p->set_count > MANY_COLUMNS && result > AXIS_EVENT)
		log_line("warning: this has %zu groups of columns; for rows instead, give --by=%s",
			 p->set_count,
			 result == AXIS_CPU    ? "cpu"
			 : result == AXIS_HOST ? "host"
			 : result == AXIS_TGID ? "tgid"
					       : "thread or --by=tid");

	return MIN(result, 0);
}

static void write_text(FILE *out, const struct profile *p, const struct view *view)
{
	static void (*const layouts[])(FILE *, const struct profile *, const struct view *) = {
		[LAYOUT_ROWS] = table_print,
		[LAYOUT_CALLGRAPH] = callgraph_print,
		[LAYOUT_TOP_DOWN] = callgraph_print_tree,
		[LAYOUT_BOTTOM_UP] = callgraph_print_tree,
		[LAYOUT_CALLS] = calls_print,
		[LAYOUT_TIMELINE] = timeline_print,
		[LAYOUT_BY] = by_print,
		[LAYOUT_TIME_DIFF] = changes_print,
	};

	if (!view->no_header && format_has_columns(view))
		header_print(out, p, "");
	else if (!view->no_header)
		metadata_print(out, &p->meta, "");
	(view->symbols || view->layout ? layouts[view->layout] : print_summary)(out, p, view);
}

const struct format text_format = { .name = "text",
				    .layouts = ~0U,
				    .shows_change = true,
				    .shows_time_change = true,
				    .has_notes = true,
				    .check = check_text,
				    .write = write_text };
