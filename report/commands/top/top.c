/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/top/top.h"

#include "libutil/os/clock.h"
#include "report/base/memory.h"
#include "report/commands/top/calls.h"
#include "report/commands/top/recent.h"
#include "report/commands/top/terminal.h"
#include "report/output/annotate/excerpt.h"

#define REFRESH_MS 1000
#define FRAME_ROWS 4 /* two above the list, and two below */

enum list_kind {
	BY_FUNCTIONS,
	BY_IMAGES,
	BY_PROCESSES,
	BY_ATTRIBUTES,
};

enum listing {
	SOURCE,
	ASSEMBLY,
	CALLS,
};

/* A list that scrolls. */
struct pane {
	size_t count, first, selected;
};

struct top {
	struct recent recent;
	const struct annotation *annotation;
	enum list_kind by;
	struct grouping attributes;
	bool paused, typing, done;
	char filter[64];
	uint64_t looked_ms;

	struct sample *members; /* the profile's, grouped for the view */
	struct rows rows;
	uint64_t samples;
	struct pane list;

	/* While a function is open, the list stands still. */
	bool open;
	enum listing listing;
	uint64_t whole; /* of which its lines are shares */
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
	if (t->by >= BY_PROCESSES)
		return row->members->context->app;
	return t->by == BY_IMAGES ? row->members->at->image->name : row->name;
}

/* The heading of a sample's row.  It goes in the place of the application, which splits rows. */
static const char *group_of(const struct top *t, const struct sample *sample)
{
	const struct db_context *a = sample->context->attributes;
	struct buf text = { 0 };

	if (t->by == BY_PROCESSES)
		return memory_intern_printf("%-8" PRIu32 "%s", a->tgid,
					    *a->app   ? path_base(a->app)
					    : a->tgid ? "[kernel]"
						      : "[idle]");
	if (t->by != BY_ATTRIBUTES)
		return sample->at->image->name;
	for (size_t i = 0; i < t->attributes.count; i++)
		buf_printf(&text, i + 1 < t->attributes.count ? "%-16s " : "%s",
			   tree_heading(a, t->attributes.attributes[i]));
	return memory_intern_taken(buf_take(&text));
}

/* Moves on to the next attribute that the samples have. */
static void choose_next_attribute(struct top *t)
{
	const struct profile *p = &t->recent.profile;
	unsigned a = t->by == BY_ATTRIBUTES ? t->attributes.attributes[0] : DB_ATTR_process - 1;

	for (unsigned tries = 0; tries < DB_ATTRIBUTE_COUNT; tries++) {
		a = (a + 1) % DB_ATTRIBUTE_COUNT;
		if (p->sample_count &&
		    db_context_get(p->samples->context->attributes, a).is_present)
			break;
	}
	t->attributes = (struct grouping){ { p->sample_count ? a : DB_ATTR_process }, 1 };
}

static void group(struct top *t)
{
	static const enum level levels[] = { [BY_FUNCTIONS] = LEVEL_SYMBOL,
					     [BY_IMAGES] = LEVEL_IMAGE,
					     [BY_PROCESSES] = LEVEL_APP,
					     [BY_ATTRIBUTES] = LEVEL_APP };
	const struct profile *p = &t->recent.profile;
	size_t kept = 0;

	free(t->members);
	free(t->rows.items);
	t->members = memory_zeroed(p->sample_count, sizeof(*t->members));
	t->samples = 0;
	for (size_t i = 0; i < p->sample_count; i++) {
		t->members[i] = p->samples[i];
		t->samples += p->samples[i].count;
		t->members[i].context = profile_context((struct context){
			.app = group_of(t, &p->samples[i]), .set = t->recent.set });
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

static void open_function(struct top *t, enum listing listing, bool or_assembly)
{
	const struct row *row = &t->rows.items[t->list.selected];
	struct dwarf *dwarf = listing == SOURCE ? dwarf_open(row->members->at->image) : NULL;

	free(t->excerpt.lines);
	t->whole = row->all_samples;
	if (listing == CALLS)
		t->excerpt = top_list_calls(&t->recent.profile, row->members->at,
					    t->recent.query->demangle, &t->whole);
	else if (listing == ASSEMBLY)
		t->excerpt = excerpt_assembly(row->members, row->count);
	else
		t->excerpt = excerpt_source(t->annotation, row->members, row->count, dwarf);
	dwarf_close(dwarf);
	t->open = true;
	t->listing = listing;
	t->code = (struct pane){ .count = t->excerpt.count };
	for (size_t i = 0; i < t->excerpt.count; i++)
		if (t->excerpt.lines[i].samples > t->excerpt.lines[t->code.selected].samples)
			t->code.selected = i;
	t->code.first = t->code.selected - MIN(t->code.selected, page_size() / 2);
	if (!t->excerpt.count && or_assembly)
		open_function(t, ASSEMBLY, false);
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
		[BY_FUNCTIONS] = 'f', [BY_IMAGES] = 'i', [BY_PROCESSES] = 'p', [BY_ATTRIBUTES] = 'b'
	};
	const char *view = key < TERMINAL_UP ? memchr(views, key, sizeof(views)) : NULL;

	if (key == TERMINAL_GONE || (key == 'q' && !t->typing && !t->open)) {
		t->done = true;
	} else if (t->typing || (key == TERMINAL_ESCAPE && !t->open)) {
		take_typing(t, key);
	} else if (t->open && (key == 'q' || key == TERMINAL_ESCAPE)) {
		t->open = false;
	} else if (view || key == '\t') {
		if (key == 'b')
			choose_next_attribute(t);
		t->by = view ? (enum list_kind)(view - views)
			     : (MIN(t->by, BY_PROCESSES) + 1) % BY_ATTRIBUTES;
		t->open = false;
		t->list = (struct pane){ 0 };
		group(t);
	} else if ((key == 's' || key == 'a' || key == 'c' || key == '\n') &&
		   t->by == BY_FUNCTIONS && t->rows.count) {
		open_function(t, key == 'a' ? ASSEMBLY : key == 'c' ? CALLS : SOURCE, key == '\n');
	} else {
		t->paused ^= key == ' ';
		t->typing = key == '/' && !t->open;
		scroll_pane(t->open ? &t->code : &t->list, key);
	}
}

static void format_code(const struct top *t, const struct excerpt_line *code, struct buf *line)
{
	if (code->samples)
		buf_printf(line, "%7" PRIu64 " %5.1f  ", code->samples,
			   rows_percent(code->samples, t->whole));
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

static const char *attribute_names(const struct top *t, int width)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < t->attributes.count; i++)
		buf_printf(&text, "%-*s ", width, db_attributes[t->attributes.attributes[i]].name);
	return memory_intern_taken(buf_take(&text));
}

static void format_heading(const struct top *t, struct buf *line)
{
	static const char *const views[] = { "functions", "images", "processes" };
	static const char *const listings[] = { "Source", "Assembly", "Callers and callees" };

	if (t->open)
		buf_printf(line, "%s of %s", listings[t->listing],
			   t->rows.items[t->list.selected].name);
	else
		buf_printf(line, "Tally: %" PRIu64 " samples in the last %d s, by %s", t->samples,
			   RECENT_SECONDS,
			   t->by == BY_ATTRIBUTES ? attribute_names(t, 0) : views[t->by]);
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
	static const char *const listing_titles[] = { "samples     %      line",
						      "samples     %   address", "samples     %" };

	if (t->open)
		return listing_titles[t->listing];
	return t->by == BY_ATTRIBUTES
		       ? memory_intern_printf("samples     %%  %s", attribute_names(t, 16))
		       : titles[t->by];
}

/* The last line. */
static void format_keys(const struct top *t, struct buf *line)
{
	if (t->typing)
		buf_printf(line, "Filter: %s_", t->filter);
	else if (t->open)
		buf_add_text(line, "s source  a assembly  c calls  arrows move  q back");
	else
		buf_add_text(line, "f func i image p proc b by / filter space pause s source a asm "
				   "c calls q quit");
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
	terminal_print(terminal_rows() - 2, TERMINAL_PLAIN, terminal_last_message());
	terminal_print(terminal_rows() - 1, TERMINAL_REVERSE, buf_text(&line));
	terminal_show();
	buf_free(&line);
}

int top_run(struct query *query, const struct annotation *annotation, const struct grouping *by,
	    struct errmsg *err)
{
	struct top t = { .annotation = annotation,
			 .by = by->count ? BY_ATTRIBUTES : BY_FUNCTIONS,
			 .attributes = *by,
			 .looked_ms = clock_ms() - REFRESH_MS / 2 };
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
