/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/request.h"

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/commands/archive.h"
#include "report/commands/gate.h"
#include "report/commands/push/push.h"
#include "report/commands/sessions.h"
#include "report/commands/top/top.h"
#include "report/commands/verify.h"
#include "report/model/stack.h"
#include "report/output/header.h"
#include "report/output/layouts.h"
#include "report/output/metadata.h"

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

int request_set_by(struct request *r, const char *list, struct errmsg *err)
{
	struct strlist names = { 0 };
	struct grouping *by = &r->view.by;
	int result = 0;

	memory_need(strlist_split(&names, list) && (names.count || strlist_add(&names, "")));
	for (size_t i = 0; result == 0 && i < names.count; i++) {
		unsigned found = DB_ATTRIBUTE_COUNT;

		errmsg_set(err, 0,
			   "there is no attribute '%s'; give --by some of:", names.items[i]);
		for (unsigned a = 0; a < DB_ATTRIBUTE_COUNT; a++) {
			if (db_attributes[a].flags & DB_ATTR_OF_FRAME)
				continue;
			errmsg_set(err, 0, "%s %s", err->text, db_attributes[a].name);
			found = strcmp(names.items[i], db_attributes[a].name) == 0 ? a : found;
		}
		result = found == DB_ATTRIBUTE_COUNT ? -EINVAL : 0;
		if (result == 0 && !(r->query.load.by >> found & 1))
			r->query.load.by |= UINT64_C(1) << (by->attributes[by->count++] = found);
	}
	strlist_free(&names);
	return result;
}

static bool is_of_stacks(const struct view *view)
{
	return view->totals ||
	       (view->layout >= LAYOUT_CALLGRAPH && view->layout <= LAYOUT_BOTTOM_UP);
}

/* Where no other layout has a place for them, the attributes of --by make one of their own. */
static int choose_layout(struct request *r, struct errmsg *err)
{
	struct view *view = &r->view;
	bool is_tree = view->layout == LAYOUT_TOP_DOWN || view->layout == LAYOUT_BOTTOM_UP;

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
	if (!view->by.count || r->format->has_headings || is_tree || r->task == TASK_TOP)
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
	if (view->details && is_of_stacks(view))
		return errmsg_set(err, -EINVAL, "%s is of whole functions; leave out --details",
				  option);
	return 0;
}

/* Scripts pass such options to every report, so they are no error. */
static void warn_of_idle_options(const struct request *r)
{
	const struct view *view = &r->view;
	bool is_export = r->format->needs & (RESOLVE_STACKS | RESOLVE_DEBUG_FILES);
	bool is_top = r->task == TASK_TOP;
	bool has_rows = !r->task && !is_export && view->layout <= LAYOUT_CALLGRAPH;
	bool has_threshold = !r->task && (is_export ? r->format == &gmon_format
						    : view->layout != LAYOUT_TIMELINE);
	const struct {
		bool is_idle;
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
		if (options[i].is_idle)
			log_line("warning: %s has no effect on %s", options[i].name,
				 r->task     ? task_options[r->task]
				 : is_export ? memory_intern_printf("--format=%s", r->format->name)
					     : layout_options[view->layout]);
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
	if (view->layout == LAYOUT_TOP_DOWN || view->layout == LAYOUT_BOTTOM_UP) {
		view->threshold = r->query.has_threshold ? view->threshold : TREE_THRESHOLD;
	} else if ((is_of_stacks(view) || view->layout == LAYOUT_CALLS) &&
		   !r->query.compares_time && !(r->format->needs & RESOLVE_STACKS)) {
		r->query.keeps_excluded = true;
		view->include = &r->query.include;
		view->exclude = &r->query.exclude;
	}
	if (view->totals && !view->order.key_count)
		view->order.keys[view->order.key_count++] = SORT_TOTAL;
}

static int make_archive(struct request *r, struct errmsg *err)
{
	struct profile profile = { 0 };
	int result;

	if (!r->archive && !r->list_files)
		return errmsg_set(err, -EINVAL,
				  "the archive has no folder; give one, as in oparchive -o DIR");
	r->query.load.time = TIME_ANY;
	r->query.frames = FRAMES_MIXED;
	result = query_load(&r->query, RESOLVE_SYMBOLS | RESOLVE_LINES | RESOLVE_STACKS, &profile,
			    err);
	if (result == 0 && profile.baseline)
		result = errmsg_set(err, -EINVAL,
				    "a differential cannot be archived; select both sessions, as "
				    "in session:old,current");
	if (result == 0 && (profile.meta.start_ms != profile.meta.all_start_ms ||
			    profile.meta.end_ms != profile.meta.all_end_ms))
		log_line("warning: an archive holds whole sessions; choose the time when you read "
			 "it");
	if (result == 0)
		result = archive_write(&profile, r->list_files ? NULL : r->archive, err);
	if (result == 0 && !r->query.as_oprofile)
		log_line("archived; reports read it as archive:%s", r->archive);
	profile_free(&profile);
	return result < 0 ? result : output_close(stdout, NULL, err);
}

static void add_samples_to_calls(struct profile *p)
{
	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		if (sample->at->symbol && sample->context->set->event == p->sets[0]->event &&
		    image_is_kernel(sample->at->image))
			calls_add_samples(&p->calls, sample->at->symbol->name,
					  sample->at->image->recorded.kind == DB_IMAGE_MODULE
						  ? path_base(sample->at->image->name)
						  : NULL,
					  sample->count);
	}
	calls_sort(&p->calls);
}

/* What has to be resolved. */
static unsigned needs_of(const struct request *r)
{
	const struct view *view = &r->view;
	bool of_whole_functions =
		view->symbols && !view->details && !r->inlined && !r->format->needs;

	return (r->format->needs & ~(r->inlined ? (unsigned)RESOLVE_NO_ADDRESSES : 0)) |
	       (view->symbols ? RESOLVE_SYMBOLS : 0) |
	       (of_whole_functions ? RESOLVE_NO_ADDRESSES : 0) |
	       (view->locations ? RESOLVE_LINES : 0) | (r->inlined ? RESOLVE_INLINED : 0) |
	       (is_of_stacks(view) ? RESOLVE_STACKS : 0) |
	       (view->layout == LAYOUT_CALLS ? RESOLVE_CALLS : 0) |
	       (view->layout == LAYOUT_TIMELINE ? RESOLVE_INTERVALS : 0);
}

static int load(struct request *r, struct profile *p, struct errmsg *err)
{
	struct view *view = &r->view;
	const char *option = layout_options[view->layout];
	bool has_columns = r->format == &text_format && view->layout <= LAYOUT_CALLGRAPH;
	int result = (has_columns ? header_load : query_load)(&r->query, needs_of(r), p, err);

	if (result < 0 || (is_of_stacks(view) && query_need_stacks(p, option, err) < 0))
		return -EINVAL;
	if (p->baseline && view->details)
		return errmsg_set(
			err, -EINVAL,
			"the addresses of two profiles cannot be paired; leave out --details");
	if (p->baseline && !r->format->shows_change)
		return errmsg_set(err, -EINVAL,
				  "--format=%s has no place for a differential; try --format=html",
				  r->format->name);
	if (p->baseline && !p->compares_time && (view->layout || view->totals) &&
	    !(r->format->needs & RESOLVE_STACKS))
		return errmsg_set(err, -EINVAL, "%s cannot show a differential; try %s", option,
				  view->layout == LAYOUT_BY ? "--diff=time" : "--format=html");
	if (view->layout == LAYOUT_TIMELINE && format_check_one_event(p, view, err) < 0)
		return -EINVAL;
	if (by_check(p, view, err) < 0)
		return -EINVAL;
	view->symbols |= p->baseline && !p->compares_time;
	if (view->layout == LAYOUT_CALLS)
		add_samples_to_calls(p);
	else if (view->include)
		stack_add_totals(p);
	return 0;
}

/* The name of the file does not choose the format, which is easy to expect. */
static void check_ending(const struct request *r)
{
	const char *dot = r->view.output ? strrchr(r->view.output, '.') : NULL;
	struct errmsg ignored;
	const struct format *named = dot ? format_find(dot + 1, &ignored) : NULL;

	if (named && named != &text_format && r->format == &text_format)
		log_line("warning: %s will be plain text; add --format=%s", r->view.output,
			 named->name);
}

static int write_report(const struct request *r, const struct profile *p, struct errmsg *err)
{
	bool without_header = r->format == &text_format && r->view.no_header;
	FILE *out = output_open(r->view.output, err);

	if (!out)
		return -EIO;
	check_ending(r);
	metadata_warn(p, r->format->has_notes && !without_header);
	r->format->write(out, p, &r->view);
	return output_close(out, r->view.output, err);
}

static int report(struct request *r, struct errmsg *err)
{
	struct profile profile = { 0 };
	int result = load(r, &profile, err);

	if (result == 0 && r->format->check)
		result = r->format->check(&profile, &r->view, err);
	if (result == 0)
		result = write_report(r, &profile, err);
	r->has_failed = result == 0 && r->has_gate &&
			gate_fails(&profile, r->gate_percent, r->view.demangle);
	profile_free(&profile);
	return result;
}

static int check_inspection(const struct request *r, const struct spec *spec, int sides,
			    struct errmsg *err)
{
	if (sides > 1)
		return errmsg_set(err, -EINVAL, "%s takes no differential; leave out the braces",
				  task_options[r->task]);
	if (r->task == TASK_LIST_SESSIONS &&
	    r->query.words.count > MIN(spec->values[SPEC_ARCHIVE].count, 1))
		return errmsg_set(
			err, -EINVAL,
			"--list-sessions lists all of one directory; give only --session-dir "
			"or one archive:DIR");
	return MIN(sides, 0);
}

static int inspect_sessions(struct request *r, struct errmsg *err)
{
	struct spec specs[2] = { 0 };
	const char *dir = NULL;
	struct errmsg closing;
	FILE *out = NULL;
	int result = -EINVAL;

	if (check_inspection(r, specs, query_parse(&r->query, specs, err), err) == 0)
		dir = query_locate(&r->query, specs, err);
	if (dir && (out = output_open(r->view.output, err)))
		result = r->task == TASK_VERIFY ? verify_sessions(out, specs, dir, err)
						: sessions_list(out, dir, r->format, err);
	if (out && output_close(out, r->view.output, &closing) < 0 && result == 0)
		result = errmsg_set(err, -EIO, "%s", closing.text);
	spec_free(&specs[0]);
	spec_free(&specs[1]);
	return result;
}

int request_carry_out(struct request *r, struct errmsg *err)
{
	if (choose_layout(r, err) < 0 || check_view(r, err) < 0)
		return -EINVAL;
	if (r->task == TASK_TOP && r->query.load.time)
		return errmsg_set(err, -EINVAL,
				  "--top shows only time on the CPU; dump, and leave it out");
	if (r->task == TASK_TOP && r->query.frames == FRAMES_SCRIPT)
		return errmsg_set(err, -EINVAL,
				  "--top shows only native frames; dump, and leave it out");
	warn_of_idle_options(r);
	complete_view(r);
	switch (r->task) {
	case TASK_REPORT:
		return report(r, err);
	case TASK_ARCHIVE:
		return make_archive(r, err);
	case TASK_TOP:
		return top_run(&r->query, &r->annotation, &r->view.by, err);
	case TASK_PUSH:
		return push_run(&r->query, &r->view, r->server, r->follows, err);
	default:
		return inspect_sessions(r, err);
	}
}

void request_free(struct request *r)
{
	query_free(&r->query);
	settings_free(&r->labels);
	strlist_free(&r->annotation.search_dirs);
}
