/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/task.h"

#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/output.h"
#include "report/commands/archive.h"
#include "report/commands/gate.h"
#include "report/commands/push/push.h"
#include "report/commands/sessions.h"
#include "report/commands/top/top.h"
#include "report/commands/verify.h"
#include "report/model/stack.h"
#include "report/output/axis.h"
#include "report/output/layouts.h"
#include "report/output/metadata.h"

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
	       (request_is_of_stacks(r) ? RESOLVE_STACKS : 0) |
	       (view->layout == LAYOUT_CALLS ? RESOLVE_CALLS : 0) |
	       (view->layout == LAYOUT_TIMELINE ? RESOLVE_INTERVALS : 0);
}

static int load(struct request *r, struct profile *p, struct errmsg *err)
{
	struct view *view = &r->view;
	const char *option = request_layout_option(r);
	bool has_columns = r->format == &text_format && format_has_columns(view);
	int result = (has_columns ? axis_load : query_load)(&r->query, needs_of(r), p, err);

	if (result < 0 || (request_is_of_stacks(r) && query_need_stacks(p, option, err) < 0))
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

/* Warns if the output file's extension suggests a format, as only --format chooses one. */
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
	request_warn_of_ignored(r);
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
				  request_task_option(r));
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

int task_run(struct request *r, struct errmsg *err)
{
	/* A report may yet be refused, and so warns only when it is written. */
	if (r->task != TASK_REPORT)
		request_warn_of_ignored(r);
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
