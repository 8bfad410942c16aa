/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/metadata.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/model/rows.h"
#include "report/model/select/when.h"

static const char *describe_sampler(const struct facts *facts)
{
	const uint64_t *n = facts->stats.n;
	struct buf text = { 0 };

	buf_printf(&text, "Sampler: %s (%s)", facts->sampler ? facts->sampler : "unknown",
		   facts->source ? facts->source : "unknown");
	if (n[STAT_OBSERVED_US])
		buf_printf(&text, ", %" PRIu64 " Hz achieved", stats_rate(&facts->stats));
	if (n[STAT_OBSERVED_US] && facts->frequency)
		buf_printf(&text, " of %" PRIu32 " asked", facts->frequency);
	buf_printf(&text, "; %" PRIu64 " taken, %" PRIu64 " filtered, %" PRIu64 " lost",
		   n[STAT_TAKEN], n[STAT_FILTERED], stats_lost(&facts->stats));
	return memory_intern_taken(buf_take(&text));
}

static void add(struct strlist *list, const char *text)
{
	memory_need(strlist_add(list, text));
}

static const char *describe_thinning(const struct facts *facts)
{
	uint32_t flags = facts->window_flags;

	return memory_intern_printf(
		"to stay under --max-size, of the time up to %s%s%s%s",
		when_local(facts->thinned_until_ms),
		flags & DB_WINDOW_NO_THREADS ? "; threads that had exited are one, \"others\"" : "",
		flags & DB_WINDOW_NO_STACKS ? "; old stacks were dropped" : "",
		flags & DB_WINDOW_EXPIRED
			? "; the oldest samples are only a number, under " DB_EXPIRED
			: "");
}

static void add_stack_caveats(struct strlist *list, const struct facts *facts)
{
	const uint64_t *n = facts->stats.n;
	uint64_t unstored = MIN(n[STAT_STACKS_UNSTORED], n[STAT_STACKS_DROPPED]);

	if (n[STAT_STACKS_DROPPED] > unstored)
		add(list, memory_intern_printf("%" PRIu64 " samples have no stack, as there was no "
					       "room for it; sample less often",
					       n[STAT_STACKS_DROPPED] - unstored));
	if (unstored)
		add(list, memory_intern_printf("%" PRIu64
					       " samples have no stack, as the collector could "
					       "neither hold nor write it; see tallyd.log",
					       unstored));
	if (facts->stack_limit && n[STAT_STACKS_CUT])
		add(list,
		    memory_intern_printf(
			    "stacks deeper than %" PRIu32
			    " kB were cut short, as little memory could be locked; raise ulimit -l",
			    facts->stack_limit >> 10));
}

/* The share of their time for which the hardware events had counters; 100 if nearly all. */
static double counter_share(const uint64_t *n)
{
	double share = rows_percent(n[STAT_COUNTER_RAN_US], n[STAT_COUNTER_WANTED_US]);

	return n[STAT_COUNTER_WANTED_US] > 10000 && share < 95 ? share : 100;
}

static void add_coverage_caveats(struct strlist *list, const uint64_t *n)
{
	if (counter_share(n) < 100)
		add(list, memory_intern_printf("the hardware counters were multiplexed, and "
					       "counted for only %.0f%% of the time; sample fewer "
					       "events at once, or stop whatever else uses them",
					       counter_share(n)));
	if (n[STAT_UNFOLLOWED])
		add(list,
		    memory_intern_printf("the kernel would not let the sampler follow %" PRIu64
					 " setuid or otherwise privileged process%s; profile as "
					 "root with tallyctl --start",
					 n[STAT_UNFOLLOWED], n[STAT_UNFOLLOWED] == 1 ? "" : "es"));
	if (n[STAT_UNSEEN_US])
		add(list,
		    memory_intern_printf(
			    "%.1f s of the command's CPU time could not be sampled, as it went to "
			    "setuid or otherwise privileged programs, or to ending processes",
			    (double)n[STAT_UNSEEN_US] / 1e6));
	if (n[STAT_MOVED_MAPPINGS])
		add(list, "code was moved over other code by mremap, and until the collector "
			  "noticed, its samples went to what was there before");
}

struct strlist facts_caveats(const struct facts *facts)
{
	const uint64_t *n = facts->stats.n;
	uint64_t due = n[STAT_OBSERVED_US] / 1000 * facts->frequency / 1000;
	struct strlist list = { 0 };

	for (const struct loss_cause *cause = stats_loss_causes; cause->key; cause++)
		if (n[cause->id])
			add(&list, memory_intern_printf(
					   "%" PRIu64 " samples (%.1f%%) were lost because %s",
					   n[cause->id], rows_percent(n[cause->id], n[STAT_TAKEN]),
					   cause->text));
	add_stack_caveats(&list, facts);
	add_coverage_caveats(&list, n);
	if (facts->dropped_calls)
		add(&list, memory_intern_printf("the callers of %" PRIu64
						" calls were dropped, as they came too fast; "
						"choose fewer functions with --count-callers",
						facts->dropped_calls));
	if (n[STAT_THROTTLES])
		add(&list, memory_intern_printf("the kernel throttled sampling %" PRIu64
						" times; sample less often",
						n[STAT_THROTTLES]));
	if (n[STAT_RESYNCS] && n[STAT_UNATTRIBUTED])
		add(&list,
		    memory_intern_printf("news of processes was lost, and %" PRIu64
					 " samples are under [unknown]; raise --cpu-buffer-size",
					 n[STAT_UNATTRIBUTED]));
	if (!facts->mixed && counter_share(n) == 100 && !n[STAT_THROTTLES] && due > 100 &&
	    n[STAT_PACED] < due / 10 * 8)
		add(&list,
		    memory_intern_printf(
			    "%.0f%% of the CPU time gave no samples, as it went to idling, to code "
			    "that the sampler cannot see, or to tasks shorter than a period",
			    100 - rows_percent(n[STAT_PACED], due)));
	for (size_t i = 0; i < facts->blind.count; i++)
		add(&list,
		    memory_intern_printf("the sampler was blind to %s", facts->blind.items[i]));
	if (facts->window_flags & DB_WINDOW_GUESSED)
		add(&list, "the clock was wrong for some of this time, which is put straight after "
			   "what came before it");
	if (facts->window_flags & DB_WINDOW_THINNED)
		add(&list, describe_thinning(facts));
	if (facts->mixed)
		add(&list, "runs with different samplers or rates are added up here; use tallyctl "
			   "--reset between them");
	if (facts->damaged)
		add(&list, "the session is damaged, and some of its samples may be missing");
	return list;
}

void facts_warn(const struct profile *p, bool has_notes)
{
	struct strlist caveats = facts_caveats(&p->facts);
	struct strlist old =
		p->baseline ? facts_caveats(&p->baseline->facts) : (struct strlist){ 0 };

	for (size_t i = 0; !has_notes && i < caveats.count; i++)
		say("warning: %s", caveats.items[i]);
	for (size_t i = 0; i < old.count; i++)
		if (!strlist_has(&caveats, old.items[i]))
			say("warning: in the old profile, %s", old.items[i]);
	strlist_free(&caveats);
	strlist_free(&old);
}

const char *facts_describe_time(const char *title, const struct facts *facts)
{
	return memory_intern_printf("%s: %s to %s %s (%s)", title, when_local(facts->start_ms),
				    when_local(facts->end_ms), when_zone(facts->end_ms),
				    when_length(facts->end_ms - facts->start_ms));
}

static const char *describe_hosts(const struct facts *facts)
{
	struct buf text = { 0 };

	buf_add_text(&text, facts->hosts.count > 1 ? "Hosts: " : "Host: ");
	for (size_t i = 0; i < facts->hosts.count; i++)
		buf_printf(&text, "%s%s", i ? ", " : "", facts->hosts.items[i]);
	return memory_intern_taken(buf_take(&text));
}

struct strlist facts_describe(const struct facts *facts)
{
	const uint64_t *n = facts->stats.n;
	struct strlist list = { 0 };

	if (facts->hosts.count > 1)
		add(&list, describe_hosts(facts));
	if (facts->end_ms)
		add(&list, facts_describe_time("Time", facts));
	add(&list, describe_sampler(facts));
	if (facts->depth)
		add(&list, memory_intern_printf(
				   "Stacks: %.2f%% whole; %" PRIu64 " cut short, %" PRIu64
				   " more at the depth of %" PRIu32,
				   rows_percent(n[STAT_STACKS_WHOLE], n[STAT_RECORDED]),
				   n[STAT_STACKS_CUT], n[STAT_STACKS_TOO_DEEP], facts->depth));
	return list;
}

struct strlist facts_describe_fully(const struct facts *facts)
{
	struct strlist list = facts_describe(facts);

	if (facts->hosts.count == 1)
		add(&list, memory_intern_printf("%s; Linux %s on %s, %" PRIu32 " of %s",
						describe_hosts(facts), facts->release,
						facts->machine, facts->cpu_count, facts->cpu_name));
	if (facts->labels && *facts->labels)
		add(&list, memory_intern_printf("Labels: %s", facts->labels));
	if (facts->filter && *facts->filter)
		add(&list, memory_intern_printf("Image filter: %s", facts->filter));
	return list;
}

void facts_print(FILE *out, const struct facts *facts, const char *prefix)
{
	struct strlist lines = facts_describe(facts), caveats = facts_caveats(facts);

	for (size_t i = 0; i < lines.count; i++)
		output_line(out, prefix, lines.items[i]);
	for (size_t i = 0; i < caveats.count; i++)
		output_line(out, prefix, memory_intern_printf("Note: %s", caveats.items[i]));
	strlist_free(&lines);
	strlist_free(&caveats);
}
