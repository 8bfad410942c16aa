/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/top/top.h"

#include "libutil/os/clock.h"
#include "report/base/memory.h"
#include "report/commands/top/recent.h"
#include "report/commands/top/terminal.h"
#include "report/output/annotate/excerpt.h"

#define REFRESH_MS 1000
#define FRAME_ROWS 4 /* two above the list, and two below */

enum grouping {
	BY_FUNCTIONS,
	BY_IMAGES,
	BY_PROCESSES,
};

/* A list that scrolls. */
struct pane {
	size_t count, first, selected;
};

struct top {
	struct recent recent;
	const struct annotation *annotation;
	enum grouping by;
	bool paused, typing, done;
	char filter[64];
	uint64_t looked_ms;

	struct sample *members; /* the profile's, grouped for the view */
	struct rows rows;
	uint64_t samples;
	struct pane list;

	/* While a function is open, the list stands still. */
	bool open, assembly;
	struct excerpt excerpt;
	struct pane code;
};

static size_t page_size(void)
{
	return (size_t)MAX(terminal_rows() - FRAME_ROWS, 1);
}

static const char *image_of(const struct row *row)
{
	return rows_short_name(row->members->at->image->name);
}

static const char *name_of(const struct top *t, const struct row *row)
{
	if (t->by == BY_PROCESSES)
		return row->members->context->app;
	return t->by == BY_IMAGES ? row->members->at->image->name : row->name;
}

static void group(struct top *t)
{
	static const enum level levels[] = {
		[BY_FUNCTIONS] = LEVEL_SYMBOL, [BY_IMAGES] = LEVEL_IMAGE, [BY_PROCESSES] = LEVEL_APP
	};
	const struct profile *p = &t->recent.profile;
	size_t kept = 0;

	free(t->members);
	free(t->rows.items);
	t->members = memory_zeroed(p->sample_count, sizeof(*t->members));
	t->samples = 0;
	for (size_t i = 0; i < p->sample_count; i++) {
		t->members[i] = p->samples[i];
		t->samples += p->samples[i].count;
		if (t->by != BY_PROCESSES)
			t->members[i].context = profile_context((struct context){
				.app = p->samples[i].at->image->name, .set = t->recent.set });
	}
	array_sort(t->members, p->sample_count, sizeof(*t->members), profile_compare_samples);
	t->rows = rows_split(t->members, p->sample_count, levels[t->by], t->recent.query->demangle);
	for (const struct row *row = t->rows.items; row < t->rows.items + t->rows.count; row++)
		if (strcasestr(name_of(t, row), t->filter) ||
		    (t->by == BY_FUNCTIONS && strcasestr(image_of(row), t->filter)))
			t->rows.items[kept++] = *row;
	t->list.count = t->rows.count = kept;
	rows_sort(&t->rows, &(struct order){ 0 });
}

/* The selection stays with its function, unless it is at the top. */
static void look(struct top *t)
{
	bool follows = t->list.selected && t->list.selected < t->rows.count;
	const char *selected =
		follows ? memory_intern(name_of(t, &t->rows.items[t->list.selected])) : NULL;

	recent_look(&t->recent);
	group(t);
	for (size_t i = t->rows.count; selected && i--;)
		if (strcmp(name_of(t, &t->rows.items[i]), selected) == 0)
			t->list.selected = i;
	t->looked_ms = clock_ms();
}

static void open_function(struct top *t, bool assembly, bool or_other)
{
	const struct row *row = &t->rows.items[t->list.selected];
	struct dwarf *dwarf = assembly ? NULL : dwarf_open(row->members->at->image);

	free(t->excerpt.lines);
	t->excerpt = assembly ? excerpt_assembly(row->members, row->count)
			      : excerpt_source(t->annotation, row->members, row->count, dwarf);
	dwarf_close(dwarf);
	t->open = true;
	t->assembly = assembly;
	t->code = (struct pane){ .count = t->excerpt.count };
	for (size_t i = 0; i < t->excerpt.count; i++)
		if (t->excerpt.lines[i].samples > t->excerpt.lines[t->code.selected].samples)
			t->code.selected = i;
	t->code.first = t->code.selected - MIN(t->code.selected, page_size() / 2);
	if (!t->excerpt.count && or_other)
		open_function(t, !assembly, false);
}

static void scroll_pane(struct pane *pane, int key)
{
	size_t step = 1;

	if (key == TERMINAL_PAGE_UP || key == TERMINAL_PAGE_DOWN)
		step = page_size();
	else if (key == TERMINAL_HOME || key == TERMINAL_END)
		step = pane->count;
	if (key == TERMINAL_UP || key == 'k' || key == TERMINAL_PAGE_UP || key == TERMINAL_HOME)
		pane->selected -= MIN(pane->selected, step);
	else if (key == TERMINAL_DOWN || key == 'j' || key == TERMINAL_PAGE_DOWN ||
		 key == TERMINAL_END)
		pane->selected += step;
	pane->selected = MIN(pane->selected, MAX(pane->count, 1) - 1);
	pane->first = MIN(MAX(pane->first + page_size(), pane->selected + 1) - page_size(),
			  pane->selected);
}

static void take_typing(struct top *t, int key)
{
	size_t length = strlen(t->filter);

	if (key == TERMINAL_ESCAPE)
		*t->filter = 0;
	else if (key == TERMINAL_ERASE && length)
		t->filter[length - 1] = 0;
	else if (key >= ' ' && key < TERMINAL_UP && length + 1 < sizeof(t->filter))
		memcpy(t->filter + length, (char[]){ (char)key, 0 }, 2);
	t->typing = key != '\n' && key != TERMINAL_ESCAPE;
	t->list = (struct pane){ 0 };
	group(t);
}

static void take_key(struct top *t, int key)
{
	static const char views[] = {
		[BY_FUNCTIONS] = 'f', [BY_IMAGES] = 'i', [BY_PROCESSES] = 'p'
	};
	const char *view = key < TERMINAL_UP ? memchr(views, key, sizeof(views)) : NULL;

	if (key == TERMINAL_GONE || (key == 'q' && !t->typing && !t->open)) {
		t->done = true;
	} else if (t->typing || (key == TERMINAL_ESCAPE && !t->open)) {
		take_typing(t, key);
	} else if (t->open && (key == 'q' || key == TERMINAL_ESCAPE)) {
		t->open = false;
	} else if (view || key == '\t') {
		t->by = view ? (enum grouping)(view - views) : (t->by + 1) % sizeof(views);
		t->open = false;
		t->list = (struct pane){ 0 };
		group(t);
	} else if ((key == 's' || key == 'a' || key == '\n') && t->by == BY_FUNCTIONS &&
		   t->rows.count) {
		open_function(t, key == 'a', key == '\n');
	} else {
		t->paused ^= key == ' ';
		t->typing = key == '/' && !t->open;
		scroll_pane(t->open ? &t->code : &t->list, key);
	}
}

static void format_code(const struct top *t, const struct excerpt_line *code, struct buf *line)
{
	uint64_t all = t->rows.items[t->list.selected].all_samples;

	if (code->samples)
		buf_printf(line, "%7" PRIu64 " %5.1f  ", code->samples,
			   rows_percent(code->samples, all));
	buf_printf(line, "%*s%8s %s", code->samples ? 0 : 15, "", code->place, code->text);
}

static void format_row(const struct top *t, const struct row *row, struct buf *line)
{
	buf_printf(line, "%7" PRIu64 " %5.1f  ", row->all_samples,
		   rows_percent(row->all_samples, t->samples));
	if (t->by == BY_FUNCTIONS)
		buf_printf(line, "%-20.20s ", image_of(row));
	buf_add_text(line, name_of(t, row));
}

static void format_heading(const struct top *t, struct buf *line)
{
	static const char *const views[] = { "functions", "images", "processes" };

	if (t->open)
		buf_printf(line, "%s of %s", t->assembly ? "Assembly" : "Source",
			   t->rows.items[t->list.selected].name);
	else
		buf_printf(line, "Tally: %" PRIu64 " samples in the last %d s, by %s", t->samples,
			   RECENT_SECONDS, views[t->by]);
	if (*t->filter && !t->open)
		buf_printf(line, ", matching '%s'", t->filter);
	if (t->recent.missed)
		buf_printf(line, " [%" PRIu64 " missed]", t->recent.missed);
	if (t->recent.fd < 0)
		buf_add_text(line, " [the collector has ended]");
	else if (t->paused)
		buf_add_text(line, " [paused]");
}

static const char *titles_of(const struct top *t)
{
	static const char *const titles[] = { "samples     %  image                function",
					      "samples     %  image",
					      "samples     %  pid     program" };

	if (!t->open)
		return titles[t->by];
	return t->assembly ? "samples     %   address" : "samples     %      line";
}

/* The last line. */
static void format_keys(const struct top *t, struct buf *line)
{
	if (t->typing)
		buf_printf(line, "Filter: %s_", t->filter);
	else if (t->open)
		buf_add_text(line, "s source  a assembly  arrows move  q back");
	else
		buf_add_text(line, "f functions i images p processes / filter space pause s source "
				   "a asm q quit");
}

static void draw(struct top *t)
{
	struct pane *pane = t->open ? &t->code : &t->list;
	struct buf line = { 0 };

	scroll_pane(pane, TERMINAL_NOTHING);
	format_heading(t, &line);
	terminal_print(0, TERMINAL_BOLD, buf_text(&line));
	terminal_print(1, TERMINAL_BOLD, titles_of(t));
	for (size_t i = 0, at = pane->first; i < page_size(); i++, at++) {
		buf_clear(&line);
		if (at < pane->count && t->open)
			format_code(t, &t->excerpt.lines[at], &line);
		else if (at < pane->count)
			format_row(t, &t->rows.items[at], &line);
		else if (!at && t->open)
			buf_add_text(&line, t->excerpt.trouble);
		terminal_print(2 + (int)i,
			       at == pane->selected && at < pane->count ? TERMINAL_REVERSE
									: TERMINAL_PLAIN,
			       buf_text(&line));
	}
	buf_clear(&line);
	format_keys(t, &line);
	terminal_print(terminal_rows() - 2, TERMINAL_PLAIN, terminal_last_said());
	terminal_print(terminal_rows() - 1, TERMINAL_REVERSE, buf_text(&line));
	terminal_show();
	buf_free(&line);
}

int top_run(const struct query *query, const struct annotation *annotation, struct errmsg *err)
{
	struct top t = { .annotation = annotation, .looked_ms = clock_ms() - REFRESH_MS / 2 };
	int result = recent_open(&t.recent, query, err), key = 0;

	if (result == 0)
		result = terminal_open(err);
	while (result == 0 && !t.done) {
		bool due = clock_ms() - t.looked_ms >= REFRESH_MS;

		recent_receive(&t.recent);
		if (due && !t.paused && !t.open)
			look(&t);
		if (due || key != TERMINAL_NOTHING)
			draw(&t);
		key = terminal_wait(t.recent.fd, REFRESH_MS / 4);
		if (key != TERMINAL_NOTHING)
			take_key(&t, key);
	}
	free(t.excerpt.lines);
	free(t.rows.items);
	free(t.members);
	recent_close(&t.recent);
	terminal_close();
	return result;
}
