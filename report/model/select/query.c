/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/select/query.h"

#include "libutil/config/config.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/diff.h"
#include "report/model/select/saved.h"
#include "report/model/timediff.h"

void query_note_option(struct query *q, const char *name, const char *value)
{
	size_t at = 0;

	while (q->given[at] && q->given[at] != name)
		at += 2;
	q->given[at] = name;
	q->given[at + 1] = memory_intern(value);
}

static const char *session_dir(const struct query *q, struct errmsg *err)
{
	const char *given = q->session_dir;
	char *dir;

	if (!given && q->as_oprofile && !getenv("TALLY_SESSION_DIR") &&
	    access(CONFIG_OPERF_DIR, F_OK) == 0)
		given = CONFIG_OPERF_DIR;
	dir = config_session_dir(given, err);
	return dir ? memory_intern_taken(dir) : NULL;
}

int query_parse(const struct query *q, struct spec specs[2], struct errmsg *err)
{
	return spec_parse(specs, &q->words, q->search.root, err);
}

int query_need_stacks(const struct profile *p, const char *option, struct errmsg *err)
{
	if (p->meta.has_stacks)
		return 0;
	return errmsg_set(err, -ENODATA,
			  "%s needs call stacks, and these samples have none; record with tallyctl "
			  "--callgraph=%d",
			  option, SETTINGS_USUAL_DEPTH);
}

const char *query_locate(const struct query *q, struct spec *spec, struct errmsg *err)
{
	const struct strlist *archives = &spec->values[SPEC_ARCHIVE];
	const char *dir =
		archives->count ? saved_archive_dir(archives->items[0], err) : session_dir(q, err);

	/* What reads as a list may be one session's name, with commas in it. */
	if (dir && spec->sessions && saved_exists(dir, spec->sessions)) {
		strlist_free(&spec->values[SPEC_SESSION]);
		memory_need(strlist_add(&spec->values[SPEC_SESSION], spec->sessions));
	}
	return dir;
}

/*
 * Drops the samples whose whole count has moved to samples with stacks.  After damage the stacks
 * may hold more than the counts did, which leaves a negative count.
 */
static void drop_emptied(struct profile *p)
{
	size_t kept = 0;

	for (size_t i = 0; i < p->sample_count; i++) {
		p->meta.has_stacks |= p->samples[i].caller != 0;
		if ((int64_t)p->samples[i].count > 0)
			p->samples[kept++] = p->samples[i];
	}
	p->sample_count = kept;
	profile_fold(p);
}

void query_filter(struct query *q, struct profile *p)
{
	resolve_quote_exact_names(p, &q->include);
	resolve_quote_exact_names(p, &q->exclude);
	resolve_quote_exact_names(p, &q->through);
	if (q->through.count)
		stack_filter(p, &q->through);
	frames_choose(p, q->frames);
	if (q->charges_program)
		stack_charge_to_program(p);
	if (!q->keeps_excluded)
		resolve_filter(p, &q->include, &q->exclude, q->names_inlined);
}

static void add_option(struct buf *text, const char *name, const struct strlist *values)
{
	for (size_t i = 0; i < values->count; i++)
		buf_printf(text, "%s%s", i ? "," : name, values->items[i]);
}

/* Those that leave samples or frames out, each after a space; interned. */
static const char *describe_options(const struct query *q)
{
	struct buf text = { 0 };

	add_option(&text, " --include-symbols=", &q->include);
	add_option(&text, " --exclude-symbols=", &q->exclude);
	add_option(&text, " --through=", &q->through);
	if (q->load.exclude_dependent)
		buf_add_text(&text, " --exclude-dependent");
	if (q->frames != FRAMES_MIXED)
		buf_printf(&text, " --frames=%s", q->frames == FRAMES_SCRIPT ? "script" : "native");
	return memory_intern_taken(buf_take(&text));
}

static void note_request(struct metadata *meta, const struct query *q, struct spec *spec,
			 const char *options)
{
	meta->asked_time = q->load.time;
	meta->names_one_binary = spec->binaries_named == 1;
	meta->sessions = spec->sessions;
	meta->narrowing = memory_intern_printf("%s%s", buf_text(&spec->narrowing), options);
	meta->narrowing += *meta->narrowing == ' ';
}

/*
 * The page loads wall time if it can, so that the reader can switch.  Under --diff=time it does
 * not, as --fail-over tests the same profile and must see only the time that was asked for.
 */
static enum time_kind time_to_load(const struct query *q, struct spec *specs, int sides,
				   unsigned what)
{
	if (!(what & RESOLVE_WAITS) || q->compares_time)
		return q->load.time;
	for (int i = 0; i < sides; i++) {
		struct errmsg ignored;
		const char *dir = query_locate(q, &specs[i], &ignored);

		if (!dir || !load_has_wall_time(&specs[i], dir))
			return q->load.time;
	}
	return TIME_WALL;
}

static int load_spec(struct query *q, struct spec *spec, struct load_options load,
		     struct profile *profile, struct errmsg *err)
{
	unsigned what = load.what;
	struct search search = q->search;
	int result;

	search.files = spec->files;
	load.search = &search;
	load.session_dir = query_locate(q, spec, err);
	result = load.session_dir ? load_profile(profile, spec, &load, err) : -ENOENT;
	/* The user may have named a local copy of a binary that ran on a board. */
	if (result == -ENODATA && spec->files.count) {
		profile_free(profile);
		spec->by_identity = true;
		result = load_profile(profile, spec, &load, err);
	}
	if (result == 0 && !what)
		profile_fold(profile);
	if (result < 0 || !what)
		return result;
	resolve_profile(profile, &search, what);
	if (what & RESOLVE_STACKS)
		drop_emptied(profile);
	if (q->through.count && query_need_stacks(profile, "--through", err) < 0)
		return -ENODATA;
	if (q->frames == FRAMES_SCRIPT && !frames_have_scripts(profile))
		return errmsg_set(err, -ENODATA, "these samples have no frames of scripts; %s",
				  !profile->meta.has_stacks ? "record with tallyctl --callgraph=127"
				  : profile->meta.stats.n[STAT_SCRIPTS_UNKNOWN]
					  ? "the interpreter is not among those in tallyctl(1)"
					  : "leave out --frames=script");
	query_filter(q, profile);
	return 0;
}

/* A C++ function's name has its parameters, which are easily left out. */
static const char *hint_for_parameters(const struct strlist *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (strstr(names->items[i], "::") && !strpbrk(names->items[i], "(*"))
			return memory_intern_printf("; for C++, try '%s(*'", names->items[i]);
	return "";
}

/* In a differential of time, a function may be new or gone. */
static int check_chosen(const struct query *q, const struct profile *p, const struct profile *old,
			struct errmsg *err)
{
	bool has_old = old && old->sample_count;

	if (q->compares_time ? p->sample_count || has_old : p->sample_count && (!old || has_old))
		return 0;
	return errmsg_set(
		err, -ENODATA,
		"no samples are in the chosen symbols; tallyreport %s lists those that have some%s",
		q->through.count ? "--total" : "-l",
		hint_for_parameters(q->through.count ? &q->through : &q->include));
}

/* --diff=time shows a function and its clones under one name, so a name selects those too. */
static void add_clones(struct strlist *names)
{
	for (size_t i = 0, count = names->count; i < count; i++)
		memory_need(
			strlist_add(names, memory_intern_printf("%s.*", names->items[i])) &&
			strlist_add(names, memory_intern_printf("%s \\[clone *", names->items[i])));
}

static bool was_rebuilt(const struct profile *p)
{
	htable_for_each(node, &p->images) {
		const struct image *image = container_of(node, struct image, node);

		if (image_is_missing(image) && !image->root && image->recorded.id.size &&
		    access(image->name, R_OK) == 0 && !image_is_file(&image->recorded, image->name))
			return true;
	}
	return false;
}

int query_load(struct query *q, unsigned what, struct profile *profile, struct errmsg *err)
{
	struct spec specs[2] = { 0 };
	struct profile *old = NULL;
	const char *options = describe_options(q);
	struct load_options load;
	int sides, result;

	if (q->load.exclude_dependent && q->merged_lib_by_name)
		return errmsg_set(err, -EINVAL,
				  "--exclude-dependent leaves nothing for --merge=lib to merge; "
				  "give one of them");
	if (q->through.count || q->frames == FRAMES_SCRIPT)
		what |= RESOLVE_SYMBOLS | RESOLVE_STACKS;
	result = sides = query_parse(q, specs, err);
	if (sides == 1 && q->compares_time)
		result = errmsg_set(err, -EINVAL,
				    "--diff=time and --fail-over compare two profiles; name them, "
				    "as in '{' session:base '}' '{}'");
	if (q->compares_time) {
		what |= RESOLVE_RUNS | RESOLVE_STACKS;
		q->load.merge |= MERGE_LIB;
		add_clones(&q->include);
		add_clones(&q->exclude);
		add_clones(&q->through);
	}
	/* An unnamed function goes by its address, which another build gives to another. */
	if (sides == 2 && !q->has_unnamed)
		q->search.splits_unnamed = false;
	load = q->load;
	load.what = sides == 2 ? (what | RESOLVE_SYMBOLS) & ~(unsigned)RESOLVE_ORIGINS : what;
	load.time = time_to_load(q, specs, sides, what);
	if (sides == 2) {
		old = memory_zeroed(1, sizeof(*old));
		result = load_spec(q, &specs[0], load, old, err);
	}
	if (result >= 0)
		result = load_spec(q, &specs[sides - 1], load, profile, err);
	if (result == 0 && !(what & RESOLVE_CALLS))
		result = check_chosen(q, profile, old, err);
	if (result == 0 && q->compares_time && profile->run_count > 1 &&
	    (specs[1].since.given || specs[1].until.given))
		log_line("warning: a run that --since or --until cuts counts as a whole one; "
			 "choose runs with a tag such as run:2,3");
	if (!q->search.root && (was_rebuilt(profile) || (old && was_rebuilt(old))))
		log_line("to keep a binary's names, run tallyreport --archive=DIR before "
			 "rebuilding it, and then read archive:DIR");
	if (result == 0 && old && q->compares_time)
		result = timediff_prepare(profile, old, err);
	if (result == 0 && old)
		result = diff_join(profile, old, err);
	if (specs[0].values[SPEC_SESSION].count)
		query_note_option(q, "session", specs[0].values[SPEC_SESSION].items[0]);
	note_request(&profile->meta, q, &specs[sides == 2], options);
	if (old)
		note_request(&old->meta, q, &specs[0], options);
	profile->baseline = old;
	spec_free(&specs[0]);
	spec_free(&specs[1]);
	return result;
}

void query_free(struct query *q)
{
	strlist_free(&q->words);
	strlist_free(&q->search.dirs);
	strlist_free(&q->include);
	strlist_free(&q->exclude);
	strlist_free(&q->through);
}
