/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/metadata.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/model/rows.h"
#include "report/model/select/when.h"

static const char *describe_sampler(const struct metadata *meta)
{
	const uint64_t *n = meta->stats.n;
	struct buf text = { 0 };

	buf_printf(&text, "Sampler: %s (%s)", meta->sampler ? meta->sampler : "unknown",
		   meta->source ? meta->source : "unknown");
	if (n[STAT_OBSERVED_US])
		buf_printf(&text, ", %" PRIu64 " Hz achieved", stats_rate(&meta->stats));
	if (n[STAT_OBSERVED_US] && meta->frequency)
		buf_printf(&text, " of %" PRIu32 " asked", meta->frequency);
	buf_printf(&text, "; %" PRIu64 " taken, %" PRIu64 " filtered, %" PRIu64 " lost",
		   n[STAT_TAKEN], n[STAT_FILTERED], stats_lost(&meta->stats));
	if (meta->most_cycles && meta->least_cycles == meta->most_cycles)
		buf_printf(&text, "; %" PRIu64 " cycles each", meta->most_cycles);
	return memory_intern_taken(buf_take(&text));
}

static void add(struct strlist *list, const char *text)
{
	memory_need(strlist_add(list, text));
}

static const char *describe_compaction(const struct metadata *meta)
{
	uint32_t flags = meta->window_flags;

	return memory_intern_printf(
		"to stay under --max-size, samples up to %s have lost detail%s%s%s",
		when_local(meta->reduced_until_ms),
		flags & DB_WINDOW_NO_THREADS ? "; threads that had exited are one, \"others\"" : "",
		(flags & DB_WINDOW_NO_STACKS) && meta->depth ? "; old stacks were dropped" : "",
		flags & DB_WINDOW_EXPIRED
			? "; the oldest samples are only a number, under " DB_EXPIRED
			: "");
}

static const char *describe_periods(uint64_t one, uint64_t other)
{
	return memory_intern_printf("a sample is worth %" PRIu64 " cycles in one run and %" PRIu64
				    " in another; for counts that compare, record with "
				    "--event=cycles:%" PRIu64,
				    MIN(one, other), MAX(one, other), MAX(one, other));
}

static uint64_t stacks_due(const struct metadata *meta)
{
	return meta->stats.n[STAT_RECORDED] +
	       (meta->time == TIME_CPU ? meta->stats.n[STAT_WAITS] : 0);
}

static void add_stack_caveats(struct strlist *list, const struct metadata *meta)
{
	const uint64_t *n = meta->stats.n;
	uint64_t unstored = MIN(n[STAT_STACKS_UNSTORED], n[STAT_STACKS_DROPPED]);
	uint64_t tried = n[STAT_STACKS_WHOLE] + n[STAT_STACKS_CUT] + n[STAT_STACKS_TOO_DEEP] +
			 n[STAT_STACKS_DROPPED];

	if (meta->depth && tried + stacks_due(meta) / 20 < stacks_due(meta))
		add(list,
		    memory_intern_printf(
			    "%" PRIu64
			    " samples have no stack, as they are of runs without --callgraph, "
			    "or of time in which the sampler did not see the thread",
			    stacks_due(meta) - tried));
	if (n[STAT_STACKS_DROPPED] > unstored)
		add(list, memory_intern_printf("%" PRIu64 " samples have no stack, as there was no "
					       "room for it; sample less often",
					       n[STAT_STACKS_DROPPED] - unstored));
	if (unstored)
		add(list, memory_intern_printf("%" PRIu64
					       " samples have no stack, as the collector could "
					       "neither hold nor write it; see tallyd.log",
					       unstored));
	if (n[STAT_STACKS_CUT_IN_JVM])
		add(list, memory_intern_printf("%" PRIu64 " stacks are cut short in Java code; run "
					       "java with -XX:+PreserveFramePointer",
					       n[STAT_STACKS_CUT_IN_JVM]));
	if (meta->stack_limit && n[STAT_STACKS_CUT])
		add(list,
		    memory_intern_printf(
			    "stacks deeper than %" PRIu32
			    " kB were cut short, as little memory could be locked; raise ulimit -l",
			    meta->stack_limit >> 10));
}

static void add_script_caveats(struct strlist *list, const uint64_t *n)
{
	if (n[STAT_SCRIPTS_UNKNOWN])
		add(list,
		    memory_intern_printf("%" PRIu64
					 " stacks have only native frames, as their interpreter is "
					 "of an unknown version or build; tallyctl(1) lists those "
					 "that are known",
					 n[STAT_SCRIPTS_UNKNOWN]));
	if (n[STAT_WALKED_BY_BPF] && n[STAT_SCRIPTS_MISSED] > n[STAT_SCRIPTS_READ] / 100)
		add(list, memory_intern_printf(
				  "%" PRIu64 " stacks lack frames of their scripts, whose "
				  "functions or processes had gone before they could be read",
				  n[STAT_SCRIPTS_MISSED]));
	else if (n[STAT_SCRIPTS_MISSED] > n[STAT_SCRIPTS_READ] / 20)
		add(list,
		    memory_intern_printf("%" PRIu64
					 " stacks lack frames of their scripts, which had moved on "
					 "or could not be read; only --unwind=bpf and "
					 "--sampler=ptrace read them at once",
					 n[STAT_SCRIPTS_MISSED]));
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

static void add_wait_caveats(struct strlist *list, const struct metadata *meta)
{
	const uint64_t *n = meta->stats.n;

	if (meta->lacks_waits)
		add(list, "some runs of the session had no --off-cpu, and their waits are missing");
	if (meta->lacks_running)
		add(list, "time on the CPU is missing, as the first event that was recorded does "
			  "not measure time; record with --event=default first");
	if (n[STAT_GLANCES])
		add(list, "for all or part of the time, waits were sampled and not traced: short "
			  "ones are estimates, and stacks end in user code");
	if (n[STAT_GLANCES_UNTIMED])
		add(list,
		    "the kernel did not say how long threads were runnable, so some of the time "
		    "after a wake-up may count as sleeping; it needs CONFIG_SCHED_INFO");
}

static const char *describe_loss(const struct metadata *meta, const struct loss_cause *cause)
{
	uint64_t lost = meta->stats.n[cause->id];
	const char *why = cause->text;

	/* The collector's remedy is of no use for what perf has recorded. */
	if (cause->id == STAT_LOST_OVERFLOW && meta->sampler &&
	    strcmp(meta->sampler, "import") == 0)
		why = "the kernel's buffer was full; give perf record a larger -m";
	return memory_intern_printf("%" PRIu64 " %s (%.1f%%) %s lost because %s", lost,
				    lost == 1 ? "sample" : "samples",
				    rows_percent(lost, meta->stats.n[STAT_TAKEN]),
				    lost == 1 ? "was" : "were", why);
}

struct strlist metadata_caveats(const struct metadata *meta)
{
	const uint64_t *n = meta->stats.n;
	uint64_t due = n[STAT_OBSERVED_US] / 1000 * meta->frequency / 1000;
	struct strlist list = { 0 };

	for (const struct loss_cause *cause = stats_loss_causes; cause->key; cause++)
		if (n[cause->id])
			add(&list, describe_loss(meta, cause));
	add_stack_caveats(&list, meta);
	add_script_caveats(&list, n);
	add_coverage_caveats(&list, n);
	if (meta->time != TIME_CPU)
		add_wait_caveats(&list, meta);
	if (n[STAT_FOLDED])
		add(&list,
		    memory_intern_printf(
			    "%" PRIu64 " samples have " DB_OTHERS
			    " for a name or a command line that was too rare to keep among so "
			    "many; choose fewer with --context, or a shorter --flush-interval",
			    n[STAT_FOLDED]));
	if (meta->dropped_calls)
		add(&list, memory_intern_printf("the callers of %" PRIu64
						" calls were dropped, as they came too fast; "
						"choose fewer functions with --count-callers",
						meta->dropped_calls));
	if (n[STAT_THROTTLES])
		add(&list, memory_intern_printf("the kernel throttled sampling %" PRIu64
						" times; sample less often",
						n[STAT_THROTTLES]));
	if (n[STAT_RESYNCS] && n[STAT_UNATTRIBUTED])
		add(&list,
		    memory_intern_printf("sideband records were lost, and %" PRIu64
					 " samples are under [unknown]; raise --cpu-buffer-size",
					 n[STAT_UNATTRIBUTED]));
	if (!meta->mixed && counter_share(n) == 100 && !n[STAT_THROTTLES] && due > 100 &&
	    n[STAT_PACED] < due / 10 * 8)
		add(&list,
		    memory_intern_printf(
			    "%.0f%% of the CPU time gave no samples, as it went to idling, to code "
			    "that the sampler cannot see, or to tasks shorter than a period",
			    100 - rows_percent(n[STAT_PACED], due)));
	for (size_t i = 0; i < meta->blind.count; i++)
		add(&list,
		    memory_intern_printf("the sampler was blind to %s", meta->blind.items[i]));
	if (meta->window_flags & DB_WINDOW_GUESSED)
		add(&list, "the clock was wrong for some of this time, which is put straight after "
			   "what came before it");
	if (meta->window_flags & DB_WINDOW_REDUCED)
		add(&list, describe_compaction(meta));
	if (meta->mixed)
		add(&list, "runs with different samplers or rates are added up here; use tallyctl "
			   "--reset between them");
	if (meta->least_cycles != meta->most_cycles)
		add(&list, describe_periods(meta->least_cycles, meta->most_cycles));
	if (meta->damaged)
		add(&list, "the session is damaged, and some of its samples may be missing");
	return list;
}

void metadata_warn(const struct profile *p, bool has_notes)
{
	struct strlist caveats = metadata_caveats(&p->meta);
	struct strlist old =
		p->baseline ? metadata_caveats(&p->baseline->meta) : (struct strlist){ 0 };
	uint64_t old_cycles = p->baseline ? p->baseline->meta.most_cycles : 0;

	for (size_t i = 0; !has_notes && i < caveats.count; i++)
		log_line("warning: %s", caveats.items[i]);
	for (size_t i = 0; i < old.count; i++)
		if (!strlist_has(&caveats, old.items[i]))
			log_line("warning: in the old profile, %s", old.items[i]);
	if (old_cycles && p->meta.most_cycles && old_cycles != p->meta.most_cycles)
		log_line("warning: %s", describe_periods(old_cycles, p->meta.most_cycles));
	strlist_free(&caveats);
	strlist_free(&old);
}

const char *metadata_describe_time(const char *title, const struct metadata *meta)
{
	return memory_intern_printf("%s: %s to %s %s (%s)", title, when_local(meta->start_ms),
				    when_local(meta->end_ms), when_zone(meta->end_ms),
				    when_length(meta->end_ms - meta->start_ms));
}

static const char *describe_hosts(const struct metadata *meta)
{
	struct buf text = { 0 };

	buf_add_text(&text, meta->hosts.count > 1 ? "Hosts: " : "Host: ");
	for (size_t i = 0; i < meta->hosts.count; i++)
		buf_printf(&text, "%s%s", i ? ", " : "", meta->hosts.items[i]);
	return memory_intern_taken(buf_take(&text));
}

struct strlist metadata_describe(const struct metadata *meta)
{
	const uint64_t *n = meta->stats.n;
	struct strlist list = { 0 };

	if (meta->hosts.count > 1)
		add(&list, describe_hosts(meta));
	if (meta->end_ms)
		add(&list, metadata_describe_time("Time", meta));
	add(&list, describe_sampler(meta));
	if (meta->depth)
		add(&list,
		    memory_intern_printf("Stacks: %.2f%% whole; %" PRIu64 " cut short, %" PRIu64
					 " more at the depth of %" PRIu32,
					 rows_percent(n[STAT_STACKS_WHOLE], stacks_due(meta)),
					 n[STAT_STACKS_CUT], n[STAT_STACKS_TOO_DEEP], meta->depth));
	return list;
}

struct strlist metadata_describe_fully(const struct metadata *meta)
{
	struct strlist list = metadata_describe(meta);

	if (meta->hosts.count == 1)
		add(&list, memory_intern_printf("%s; Linux %s on %s, %" PRIu32 " of %s",
						describe_hosts(meta), meta->release, meta->machine,
						meta->cpu_count, meta->cpu_name));
	if (meta->labels && *meta->labels)
		add(&list, memory_intern_printf("Labels: %s", meta->labels));
	if (meta->filter && *meta->filter)
		add(&list, memory_intern_printf("Image filter: %s", meta->filter));
	return list;
}

void metadata_print(FILE *out, const struct metadata *meta, const char *prefix)
{
	struct strlist lines = metadata_describe(meta), caveats = metadata_caveats(meta);

	for (size_t i = 0; i < lines.count; i++)
		output_line(out, prefix, lines.items[i]);
	for (size_t i = 0; i < caveats.count; i++)
		output_line(out, prefix, memory_intern_printf("Note: %s", caveats.items[i]));
	strlist_free(&lines);
	strlist_free(&caveats);
}
