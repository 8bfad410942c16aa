/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/request.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"

#define TREE_THRESHOLD 0.5

static const char *const layout_options[] = { [LAYOUT_ROWS] = "--total",
					      [LAYOUT_CALLGRAPH] = "--callgraph",
					      [LAYOUT_TOP_DOWN] = "--top-down",
					      [LAYOUT_BOTTOM_UP] = "--bottom-up",
					      [LAYOUT_CALLS] = "--calls",
					      [LAYOUT_TIMELINE] = "--timeline",
					      [LAYOUT_BY] = "--by",
					      [LAYOUT_TIME_DIFF] = "--diff=time" };

static const char *const task_options[] = { [TASK_ARCHIVE] = "--archive",
					    [TASK_TOP] = "--top",
					    [TASK_LIST_SESSIONS] = "--list-sessions",
					    [TASK_VERIFY] = "--verify",
					    [TASK_PUSH] = "--push" };

const char *request_task_option(const struct request *r)
{
	return task_options[r->task];
}

const char *request_layout_option(const struct request *r)
{
	return layout_options[r->view.layout];
}

static int refuse_both(const char *first, const char *second, struct errmsg *err)
{
	return errmsg_set(err, -EINVAL, "%s and %s are two things to do; give one", first, second);
}

int request_set_task(struct request *r, enum task task, struct errmsg *err)
{
	if (r->task && r->task != task)
		return refuse_both(task_options[r->task], task_options[task], err);
	r->task = task;
	return 0;
}

int request_set_layout(struct request *r, enum layout layout, struct errmsg *err)
{
	if (r->view.layout && r->view.layout != layout)
		return refuse_both(layout_options[r->view.layout], layout_options[layout], err);
	r->view.layout = layout;
	return 0;
}

/* The row of db_attributes that users know by this name, or an error. */
static int find_attribute(const char *name, struct errmsg *err)
{
	if (strcmp(name, "pid") == 0 || strcmp(name, "comm") == 0)
		return errmsg_set(err, -EINVAL, "there is no attribute '%s'; give --by=%s", name,
				  *name == 'p' ? "tgid" : "thread");
	errmsg_set(err, 0, "there is no attribute '%s'; give --by some of:", name);
	for (int a = 0; a < DB_ATTRIBUTE_COUNT; a++) {
		if (db_attributes[a].flags & DB_ATTR_OF_FRAME)
			continue;
		if (strcmp(name, db_attributes[a].name) == 0)
			return a;
		errmsg_set(err, 0, "%s %s", err->text, db_attributes[a].name);
	}
	return -EINVAL;
}

int request_set_by(struct request *r, const char *list, struct errmsg *err)
{
	struct strlist names = { 0 };
	struct grouping *by = &r->view.by;
	int attribute = 0;

	memory_need(strlist_split(&names, list) && (names.count || strlist_add(&names, "")));
	for (size_t i = 0; attribute >= 0 && i < names.count; i++) {
		attribute = find_attribute(names.items[i], err);
		if (attribute < 0 || (r->query.load.by >> attribute & 1))
			continue;
		r->query.load.by |= UINT64_C(1) << attribute;
		by->attributes[by->count++] = (unsigned)attribute;
	}
	strlist_free(&names);
	return MIN(attribute, 0);
}

static bool is_tree(const struct view *view)
{
	return view->layout == LAYOUT_TOP_DOWN || view->layout == LAYOUT_BOTTOM_UP;
}

bool request_is_of_stacks(const struct request *r)
{
	const struct view *view = &r->view;

	return view->totals || view->layout == LAYOUT_CALLGRAPH || is_tree(view);
}

/* Where no other layout has a place for them, the attributes of --by make one of their own. */
static int choose_layout(struct request *r, struct errmsg *err)
{
	struct view *view = &r->view;

	if (r->has_gate && view->compares_shares)
		return errmsg_set(err, -EINVAL, "--fail-over judges only time; give --diff=time");
	if (r->query.compares_time && !r->format->shows_time_change)
		return errmsg_set(err, -EINVAL,
				  "--format=%s cannot show --diff=time; try --format=html",
				  r->format->name);
	if (r->query.compares_time && !r->format->has_headings) {
		view->symbols |= !view->by.count;
		return request_set_layout(r, LAYOUT_TIME_DIFF, err);
	}
	if (!view->by.count || r->format->has_headings || is_tree(view) || r->task == TASK_TOP)
		return 0;
	return request_set_layout(r, LAYOUT_BY, err);
}

static int check_view(const struct request *r, struct errmsg *err)
{
	const struct view *view = &r->view;
	const char *option = layout_options[view->layout];

	if ((view->layout && view->layout != LAYOUT_TIME_DIFF &&
	     !(r->format->layouts >> view->layout & 1)) ||
	    (view->totals && !(r->format->layouts >> LAYOUT_CALLGRAPH & 1)))
		return errmsg_set(err, -EINVAL, "--format=%s cannot show %s; leave out one of them",
				  r->format->name, option);
	if (view->totals && view->layout && view->layout != LAYOUT_TIME_DIFF)
		return refuse_both("--total", option, err);
	if (r->task && view->layout)
		return refuse_both(task_options[r->task], option, err);
	if (r->task && r->format != &text_format &&
	    !(r->task == TASK_LIST_SESSIONS && r->format->record))
		return refuse_both(task_options[r->task],
				   memory_intern_printf("--format=%s", r->format->name), err);
	if (r->format->is_binary && !view->output && isatty(STDOUT_FILENO))
		return errmsg_set(err, -EINVAL, "--format=%s is not text; give -o FILE",
				  r->format->name);
	if (r->labels.labels.count && r->format != &pprof_format && r->task != TASK_PUSH)
		return errmsg_set(err, -EINVAL,
				  "only --format=pprof and --push have a place for --label; to "
				  "record one, give it to tallyctl");
	if (r->follows && r->task != TASK_PUSH)
		return errmsg_set(err, -EINVAL, "--follow needs a server; add --push=URL");
	if (view->details && request_is_of_stacks(r))
		return errmsg_set(err, -EINVAL, "%s is of whole functions; leave out --details",
				  option);
	if (r->task == TASK_TOP && r->query.load.time)
		return errmsg_set(err, -EINVAL,
				  "--top shows only time on the CPU; dump, and leave it out");
	if (r->task == TASK_TOP && r->query.frames == FRAMES_SCRIPT)
		return errmsg_set(err, -EINVAL,
				  "--top shows only native frames; dump, and leave it out");
	return 0;
}

/* Whether the format is read by another tool, which then does the sorting and the layout. */
static bool is_for_export(const struct format *format)
{
	return format->needs & (RESOLVE_STACKS | RESOLVE_DEBUG_FILES);
}

/*
 * Lists the options that will have no effect.  Scripts pass them to every report, so they are no
 * error.  This has to precede complete_view(), which sets options that the user did not give.
 */
static void find_ignored_options(struct request *r)
{
	const struct view *view = &r->view;
	bool is_export = is_for_export(r->format);
	bool is_top = r->task == TASK_TOP;
	bool has_rows = !r->task && !is_export && format_has_columns(view);
	bool has_threshold = !r->task && (is_export ? r->format == &gmon_format
						    : view->layout != LAYOUT_TIMELINE);
	const struct {
		bool is_ignored;
		const char *name;
	} options[] = {
		{ view->order.key_count && !has_rows, "--sort" },
		{ view->order.reverse && !has_rows, "--reverse-sort" },
		{ view->addresses && !has_rows, "--show-address" },
		{ view->accumulated && !has_rows, "--accumulated" },
		{ view->locations && !has_rows && !is_export, "--debug-info" },
		{ view->details && !has_rows && !is_export && view->layout != LAYOUT_CALLS,
		  "--details" },
		{ r->query.has_threshold && !has_threshold, "--threshold" },
		{ r->inlined && is_top, "--inline" },
		{ r->query.load.exclude_dependent && is_top, "--exclude-dependent" },
		{ view->output && (is_top || r->task == TASK_PUSH), "--output-file" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].is_ignored)
			memory_need(strlist_add(&r->ignored, options[i].name));
}

void request_warn_of_ignored(const struct request *r)
{
	const char *what = layout_options[r->view.layout];

	if (r->task)
		what = task_options[r->task];
	else if (is_for_export(r->format))
		what = memory_intern_printf("--format=%s", r->format->name);
	for (size_t i = 0; i < r->ignored.count; i++)
		log_line("warning: %s has no effect on %s", r->ignored.items[i], what);
}

/* An option that makes sense only for symbols asks for them. */
static void complete_view(struct request *r)
{
	struct view *view = &r->view;
	struct buf labels = { 0 };

	view->addresses |= view->details;
	view->options = r->query.given;
	r->query.search.is_live = r->task == TASK_TOP;
	r->query.names_inlined = r->inlined;
	if (!r->query.has_unnamed)
		r->query.search.splits_unnamed = r->task == TASK_TOP || r->format == &html_format;
	view->symbols |= r->format->needs || (view->layout && view->layout < LAYOUT_BY) ||
			 view->totals || r->inlined || view->addresses || view->accumulated ||
			 view->locations || r->query.include.count || r->query.exclude.count;
	view->locations |= view->symbols && r->query.frames == FRAMES_SCRIPT && r->format->record;
	view->threshold = r->query.threshold;
	view->demangle = r->query.demangle;
	view->annotation = &r->annotation;
	r->annotation.quiet = true;
	r->annotation.root = r->query.search.root;
	strlist_join(&r->labels.labels, &labels);
	view->labels = memory_intern_taken(buf_take(&labels));
	if (is_tree(view)) {
		view->threshold = r->query.has_threshold ? view->threshold : TREE_THRESHOLD;
	} else if ((request_is_of_stacks(r) || view->layout == LAYOUT_CALLS) &&
		   !r->query.compares_time && !(r->format->needs & RESOLVE_STACKS)) {
		r->query.keeps_excluded = true;
		view->include = &r->query.include;
		view->exclude = &r->query.exclude;
	}
	if (view->totals && !view->order.key_count)
		view->order.keys[view->order.key_count++] = SORT_TOTAL;
}

int request_complete(struct request *r, struct errmsg *err)
{
	if (choose_layout(r, err) < 0 || check_view(r, err) < 0)
		return -EINVAL;
	find_ignored_options(r);
	complete_view(r);
	return 0;
}

void request_free(struct request *r)
{
	query_free(&r->query);
	settings_free(&r->labels);
	strlist_free(&r->ignored);
	strlist_free(&r->annotation.search_dirs);
}
