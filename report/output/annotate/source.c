/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --source: whole files, with a count for each line. */

#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/output/annotate/margin.h"
#include "report/output/annotate/sources.h"
#include "report/symbols/debugfile.h"

struct listing {
	const struct annotation *annotation;
	struct rows functions; /* by the file and line that they start at */
	const char *about[4];
};

static int compare_samples(const void *a, const void *b)
{
	return sources_compare(((const struct sample *)a)->at->source,
			       ((const struct sample *)b)->at->source);
}

static int compare_functions(const void *a, const void *b)
{
	return sources_compare(((const struct row *)a)->source, ((const struct row *)b)->source);
}

/* The totals of the functions that start on a line, or NULL.  Moves *next past them. */
static const char *totals_on(const struct listing *l, const struct row **next,
			     struct source_line line)
{
	const struct row *end = l->functions.items + l->functions.count;
	const char *totals = NULL;

	for (; *next < end && sources_compare((*next)->source, line) <= 0; ++*next)
		if (sources_compare((*next)->source, line) == 0)
			totals = memory_intern_printf("%s%s", totals ? totals : "",
						      margin_total(l->annotation, *next));
	return totals;
}

/* The number of samples from "first" on that are on the line. */
static size_t on_line(const struct row *file, size_t first, unsigned line)
{
	size_t end = first;

	while (end < file->count && file->members[end].at->source.line == line)
		end++;
	return end - first;
}

static void print_lines(FILE *out, const struct listing *l, const struct row *file,
			const struct source_file *source)
{
	const struct row *function = l->functions.items, *end = function + l->functions.count;
	const struct annotation *a = l->annotation;
	size_t at = on_line(file, 0, 0);

	for (unsigned line = 1; line <= source->lines.count; line++) {
		size_t count = on_line(file, at, line);

		margin_line(out, a, file->members + at, count, source->lines.items[line - 1],
			    totals_on(l, &function, (struct source_line){ file->name, line }));
		at += count;
	}
	for (; !source->path && function < end; function++)
		if (function->source.file == file->name)
			margin_line(out, a, function->members, function->count, "",
				    margin_total(a, function));
	if (source->path && at < file->count)
		margin_line(out, a, file->members + at, file->count - at,
			    "<credited to lines beyond the end of the file>", NULL);
}

static void print_file_comment(FILE *out, const struct annotation *a, const struct row *file)
{
	size_t at_zero = on_line(file, 0, 0);

	fputs("/* \n * Total samples for file : \"", out);
	margin_comment_text(out, file->name);
	fprintf(out, "\"\n * \n * %s\n */\n\n\n", margin_counts(a, file->members, file->count));
	if (at_zero)
		fprintf(out, "<credited to line zero> %s :\n",
			margin_counts(a, file->members, at_zero));
}

/* The comments go at the end, so that each line keeps its number. */
static int write_file(const struct listing *l, const struct row *file,
		      const struct source_file *source, struct errmsg *err)
{
	const char *inside =
		memory_intern_taken(path_tidy(memory_intern_printf("/%s", file->name)));
	const char *path = memory_intern_taken(
		path_join(memory_intern_taken(path_absolute(l->annotation->output_dir)), inside));
	int dir = path_make_dir(memory_intern_taken(path_dir(path)), 0755);
	struct stat old, original;
	FILE *out;

	if (dir < 0)
		return errmsg_file(err, dir, "cannot make the folder for %s", path);
	close(dir);
	if (stat(path, &old) == 0 && stat(source->path, &original) == 0 &&
	    file_is_same(&old, &original))
		return errmsg_set(err, -EEXIST,
				  "%s is the source file itself; give another --output-dir", path);
	if (!output_is_replaceable(path, "Total samples for file"))
		return errmsg_set(err, -EEXIST,
				  "%s is not an earlier listing, and will not be overwritten; give "
				  "another --output-dir",
				  path);
	unlink(path);
	out = output_open(path, err);
	if (!out)
		return -EIO;
	print_lines(out, l, file, source);
	print_file_comment(out, l->annotation, file);
	margin_heading(out, l->annotation, l->about);
	return output_close(out, path, err);
}

/* A row for each file that is wanted, with its name.  Adds up what has no file. */
static struct rows split_files(const struct annotation *a, const struct sample *members,
			       uint64_t *nowhere)
{
	struct rows files = { 0 };

	for (size_t first = 0, end; first < a->profile->sample_count; first = end) {
		struct row file = { .members = members + first,
				    .name = members[first].at->source.file };

		for (end = first;
		     end < a->profile->sample_count && members[end].at->source.file == file.name;
		     end++) {
			file.all_samples += members[end].count;
			file.samples +=
				members[end].context->set->index == 0 ? members[end].count : 0;
		}
		file.count = end - first;
		if (!file.name)
			*nowhere = file.all_samples;
		else if (sources_wanted(a, file.name))
			*APPEND(files.items, files.count) = file;
	}
	return files;
}

static int print_files(struct listing *l, const struct rows *files, struct errmsg *err)
{
	const struct annotation *a = l->annotation;
	int result = 0;

	if (!a->output_dir)
		margin_heading(stdout, a, l->about);
	for (const struct row *file = files->items;
	     result == 0 && file < files->items + files->count; file++) {
		const struct source_file *source =
			sources_read(a, file->name, file->members->at->image);

		if (!a->output_dir) {
			print_file_comment(stdout, a, file);
			print_lines(stdout, l, file, source);
		} else if (source->path) {
			result = write_file(l, file, source, err);
		}
	}
	return result;
}

/*
 * The image to blame when no sample has a line: the busiest whose binary is missing, or else the
 * busiest of all if its debug file is missing.  NULL if there is neither.
 */
static const struct image *busiest_missing(const struct profile *p)
{
	const struct sample *best = p->samples;

	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++)
		if (image_is_missing(sample->at->image) != image_is_missing(best->at->image)
			    ? image_is_missing(sample->at->image)
			    : sample->count > best->count)
			best = sample;
	return image_is_missing(best->at->image) ||
			       (best->at->image->object && !best->at->image->debug &&
				debugfile_link(best->at->image->object, NULL))
		       ? best->at->image
		       : NULL;
}

int annotate_source(const struct annotation *a, struct errmsg *err)
{
	const struct profile *p = a->profile;
	struct sample *members = memcpy(memory_zeroed(p->sample_count, sizeof(*members)),
					p->samples, p->sample_count * sizeof(*members));
	struct listing l = { a,
			     rows_split(p->samples, p->sample_count, LEVEL_SYMBOL, a->demangle),
			     { "Source files, with the samples of each line" } };
	const struct image *missing;
	uint64_t nowhere = 0;
	struct rows files;
	int result;

	array_sort(members, p->sample_count, sizeof(*members), compare_samples);
	array_sort(l.functions.items, l.functions.count, sizeof(struct row), compare_functions);
	files = split_files(a, members, &nowhere);
	rows_apply_threshold(&files, p->sets[0]->total, a->threshold);
	rows_sort(&files, &(struct order){ 0 });
	if (nowhere)
		l.about[1] = memory_intern_printf(
			"%s %s are in code with no line information, and are not shown",
			profile_amount(p, nowhere).text, profile_unit(p));
	missing = members->at->source.file ? NULL : busiest_missing(p);
	if (missing && missing->object)
		result =
			errmsg_set(err, -ENODATA,
				   "the debug file of %s is missing, or of another build; give its "
				   "folder by --image-path, or use --assembly",
				   missing->name);
	else if (missing)
		result = errmsg_set(err, -ENODATA,
				    "the build of %s that ran has been replaced or removed; put it "
				    "under --image-path, or profile again",
				    missing->name);
	else if (!members->at->source.file)
		result = errmsg_set(
			err, -ENODATA,
			"none of the sampled code has line information; build it with -g, "
			"give the folder of its debug files or its .ko by --image-path, or "
			"use --assembly");
	else if (!files.count)
		result = errmsg_set(err, -ENODATA,
				    "no source file is left to show; lower --threshold, or check "
				    "--include-file and --exclude-file");
	else
		result = print_files(&l, &files, err);
	free(files.items);
	free(l.functions.items);
	free(members);
	return result;
}
