/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/select/empty.h"

#include "libdb/session/session.h"
#include "libutil/config/settings.h"
#include "report/base/memory.h"
#include "report/model/select/saved.h"

static bool has_saved(const char *dir)
{
	struct strlist names = { 0 };
	struct errmsg ignored;
	bool found;

	saved_list(dir, &names, &ignored);
	found = names.count > strlist_has(&names, SESSION_CURRENT);
	strlist_free(&names);
	return found;
}

/* A word with no tag names an image, but may have been meant as something else. */
static const char *hint_for_word(const char *word, const char *dir)
{
	struct errmsg ignored;

	if (!strchr(word, '/') && *word != '.' && saved_exists(dir, word))
		return memory_intern_printf("for the session, write session:%s", word);
	if (saved_archive_dir(word, &ignored))
		return memory_intern_printf("for the archive, write archive:%s", word);
	if (text_ends_with(word, ".data") && access(word, F_OK) == 0)
		return memory_intern_printf("for perf's recording, run tallyctl --import=%s first",
					    word);
	if (text_ends_with(word, ".py") || text_ends_with(word, ".lua") ||
	    text_ends_with(word, ".pl"))
		return "a script cannot be selected as an image; choose its functions with -i, or "
		       "its file with tallyannotate --include-file";
	if (!strpbrk(word, "/*?[@") && access(word, F_OK) < 0)
		return memory_intern_printf("run tallyreport with no selection to see its images, "
					    "or for a function give -i %s",
					    word);
	return NULL;
}

static int explain_unwritten(const char *dir, struct errmsg *err)
{
	if (session_collector_in(dir))
		return errmsg_set(err, -ENODATA,
				  "no samples in %s: the collector has written none since it was "
				  "started or reset; run tallyctl --dump, or name a saved one as "
				  "session:NAME",
				  dir);
	if (has_saved(dir))
		return errmsg_set(err, -ENODATA,
				  "no samples in %s: the current session is empty; name one of "
				  "tallyreport --list-sessions as session:NAME, or record with "
				  "tallyctl --run -- COMMAND or tallyctl --start",
				  dir);
	return errmsg_set(err, -ENODATA,
			  "no samples in %s: %s; record some with tallyctl --run -- COMMAND or "
			  "tallyctl --start, or give another --session-dir",
			  dir,
			  access(dir, F_OK) == 0 ? "the current session is empty"
						 : "there is no such directory");
}

static unsigned first_named_attribute(const struct spec *spec)
{
	for (unsigned a = 0; a < DB_ATTRIBUTE_COUNT; a++)
		if (spec->values[SPEC_ATTRIBUTE + a].count && db_attributes[a].type == DB_TYPE_text)
			return a;
	return DB_ATTRIBUTE_COUNT;
}

static int explain_unselected(const struct metadata *meta, const struct spec *spec, const char *dir,
			      struct errmsg *err)
{
	const struct strlist *v = spec->values;
	const char *hint = v[SPEC_PLAIN].count ? hint_for_word(v[SPEC_PLAIN].items[0], dir) : NULL;
	unsigned a;

	if (!spec->text.size)
		return errmsg_set(err, -ENODATA,
				  "the options leave out all %" PRIu64
				  " samples in %s; run tallyreport with none to see what it holds",
				  meta->stats.n[STAT_RECORDED], dir);
	if ((v[SPEC_TGID].count || v[SPEC_TID].count) && !(meta->separate & SEPARATE_THREAD))
		hint = "to select threads, record with --separate=thread";
	else if (v[SPEC_CPU].count && !(meta->separate & SEPARATE_CPU))
		hint = "to select CPUs, record with --separate=cpu";
	else if (!hint && (a = first_named_attribute(spec)) != DB_ATTRIBUTE_COUNT)
		hint = memory_intern_printf(
			"%stallyreport --by=%s lists those that it has, if it recorded any",
			v[SPEC_ATTRIBUTE + a].count > 1 ? "a comma in a name is written \\, and "
							: "",
			db_attributes[a].name);
	else if (!hint)
		hint = "run tallyreport with no selection to see what it holds";
	return errmsg_set(err, -ENODATA, "no samples match '%.*s' among the %" PRIu64 " in %s; %s",
			  (int)spec->text.size, (const char *)spec->text.data,
			  meta->stats.n[STAT_RECORDED], dir, hint);
}

static const char *hint_for_range(const struct metadata *meta, const struct spec *spec)
{
	if (spec->since.is_offset || spec->until.is_offset)
		return memory_intern_printf("that is %s",
					    when_length(meta->all_end_ms - meta->all_start_ms));
	if (spec->since.is_age || spec->until.is_age)
		return "a length counts back from now, and one such as +2s from the session's "
		       "start";
	return "a time of day means the last one that has passed";
}

int empty_explain(const struct metadata *meta, const struct spec *spec, const char *dir,
		  struct errmsg *err)
{
	const uint64_t *n = meta->stats.n;

	if (!meta->committed)
		return explain_unwritten(dir, err);
	if (spec_limits_windows(spec) && !meta->end_ms && meta->all_end_ms)
		return errmsg_set(err, -ENODATA,
				  "no samples match '%.*s' in %s, which has those from %s to %s; "
				  "%s; see tallyreport --timeline",
				  (int)spec->text.size, (const char *)spec->text.data, dir,
				  when_local(meta->all_start_ms), when_local(meta->all_end_ms),
				  hint_for_range(meta, spec));
	if (meta->damaged && !spec->text.size)
		return errmsg_set(
			err, -ENODATA,
			"no samples in %s can be read; restore it from a copy, or tallyctl --reset",
			dir);
	if (meta->time == TIME_CPU && n[STAT_WAITS] &&
	    (!n[STAT_RECORDED] || spec->values[SPEC_ATTRIBUTE + DB_ATTR_state].count))
		return errmsg_set(err, -ENODATA,
				  "no samples on a CPU match in %s, which has waits; give "
				  "--time=off-cpu or --time=wall",
				  dir);
	if (n[STAT_RECORDED])
		return explain_unselected(meta, spec, dir, err);
	if (n[STAT_UNFOLLOWED] || n[STAT_UNSEEN_US])
		return errmsg_set(
			err, -ENODATA,
			"no samples in %s: the kernel would not let the sampler follow a setuid or "
			"otherwise privileged program; profile as root with tallyctl --start",
			dir);
	if (n[STAT_COUNTER_WANTED_US] && !n[STAT_COUNTER_RAN_US])
		return errmsg_set(
			err, -ENODATA,
			"no samples in %s: the hardware counters were multiplexed, and none was "
			"ever free; stop whatever else uses them, or give --event=cpu-clock",
			dir);
	if ((spec->since.given || spec->until.given) && !n[STAT_TAKEN])
		return errmsg_set(err, -ENODATA,
				  "no samples match '%.*s' in %s, as none were taken then; see "
				  "tallyreport --timeline --interval=100ms",
				  (int)spec->text.size, (const char *)spec->text.data, dir);
	if (stats_lost(&meta->stats))
		return errmsg_set(err, -ENODATA,
				  "no samples in %s: %" PRIu64 " were lost and %" PRIu64
				  " filtered; see tallyctl --status --format=json",
				  dir, stats_lost(&meta->stats), n[STAT_FILTERED]);
	/* Without a filter, those were samples of other processes. */
	if (n[STAT_FILTERED] && meta->filter && *meta->filter)
		return errmsg_set(
			err, -ENODATA,
			"no samples in %s: the image filter (%s) left out all %" PRIu64
			" that were taken; %scheck its paths, or set --image=all",
			dir, meta->filter, n[STAT_FILTERED],
			session_collector_in(dir) ? "run tallyctl --dump for the latest, or " : "");
	return errmsg_set(
		err, -ENODATA,
		"no samples in %s: none were taken, as sampling was off or nothing ran "
		"for long enough%s%s; sample for longer or more often, or see waits with --off-cpu",
		dir, meta->blind.count ? ", and the sampler was blind to " : "",
		meta->blind.count ? meta->blind.items[0] : "");
}

int empty_explain_missing(const char *dir, const char *name, struct errmsg *err)
{
	struct strlist names = { 0 };
	struct buf list = { 0 };

	if (saved_exists(dir, name) && !strchr(name, '/') && *name != '.')
		return errmsg_set(err, -ENOENT,
				  "the session '%s' in %s has lost its file 'commit'; restore that "
				  "from a copy",
				  name, dir);
	saved_list(dir, &names, err);
	for (size_t i = 0; i < names.count; i++)
		buf_printf(&list, "%s%s", i ? ", " : "choose from ", names.items[i]);
	errmsg_set(err, 0, "there is no session '%s' in %s; %s", name, dir,
		   list.size ? buf_text(&list) : "save one with tallyctl --save");
	strlist_free(&names);
	buf_free(&list);
	return -ENOENT;
}
