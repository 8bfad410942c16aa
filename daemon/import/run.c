/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/run.h"

#include "daemon/sampler/events.h"
#include "libutil/os/log.h"

#define MODIFIERS "ukhIGHpPSDWebRX"

static struct event_code code_of(const struct perf_event_attr *attr)
{
	return (struct event_code){ .type = attr->type, .config = { attr->config } };
}

static void cut_modifiers(char *name, char mark)
{
	char *last = strrchr(name, mark);

	if (last && !last[1 + strspn(last + 1, MODIFIERS)])
		*last = 0;
}

/* "cycles:ppp" becomes cycles, and "cpu_core/cycles/u" becomes cpu_core.cycles. */
static void take_name(const struct header_event *event, struct eventspec *spec)
{
	bool is_tracepoint = event->attr.type == PERF_TYPE_TRACEPOINT;
	char *name = spec->name, *colon;

	snprintf(name, sizeof(spec->name), "%.*s", (int)sizeof(spec->name) - 1, event->name);
	/* Terms, as in "cpu-clock/period=1000/", are no part of these names. */
	if (event->attr.type == PERF_TYPE_SOFTWARE || is_tracepoint)
		name[strcspn(name, "/")] = 0;
	cut_modifiers(name, '/');
	colon = is_tracepoint ? strchr(name, ':') : NULL;
	cut_modifiers(colon ? colon + 1 : name, ':');
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_-=+", *at) && at != colon)
			*at = '.';
}

/* A session holds an event as text, which has to read back as the same. */
static bool can_be_stored(const struct eventspec *spec)
{
	struct eventspec again;
	struct errmsg ignored;

	return eventspec_parse(eventspec_format(spec).text, &again, &ignored) == 0 &&
	       strcmp(again.name, spec->name) == 0;
}

/* An old perf's pipe has no names, and nor has a file that perf did not finish. */
static void make_name(const struct perf_event_attr *attr, struct eventspec *spec)
{
	static const char *const usual[] = { "cycles",		"instructions", "cache-references",
					     "cache-misses",	"branches",	"branch-misses",
					     "cpu-clock",	"task-clock",	"page-faults",
					     "context-switches" };
	struct event_code code;
	struct errmsg ignored;

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		snprintf(spec->name, sizeof(spec->name), "%s", usual[i]);
		if (events_look_up(spec, &code, &ignored) == 0 && code.type == attr->type &&
		    code.config[0] == attr->config)
			return;
	}
	snprintf(spec->name, sizeof(spec->name), "type%" PRIu32 "-%" PRIx64, attr->type,
		 (uint64_t)attr->config);
}

/*
 * Reports take an event with no count for one of time, at the run's frequency.  So any other that
 * perf sampled at a frequency gets its mean period as its count.
 */
static struct db_event describe_event(const struct header_event *event, struct event_total total,
				      struct db_run *run)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct event_code code = code_of(attr);
	struct db_event out = { .spec = { .kernel = !attr->exclude_kernel || attr->exclude_user,
					  .user = !attr->exclude_user },
				.description = "recorded by perf",
				.period = MIN(total.periods / total.samples, INT64_MAX) };

	take_name(event, &out.spec);
	if (!can_be_stored(&out.spec))
		make_name(attr, &out.spec);
	if (attr->freq && attr->sample_freq && attr->sample_freq <= UINT32_MAX &&
	    (!run->frequency || run->frequency == attr->sample_freq) &&
	    (events_is_clock(&code) || events_is_cycles(&code)))
		run->frequency = (uint32_t)attr->sample_freq;
	else
		out.spec.count = MAX(out.period, 1);
	return out;
}

static uint8_t add_event(struct db_run *run, const struct db_event *event)
{
	uint8_t index = 0;

	while (index < run->event_count &&
	       db_event_key(&run->events[index].spec) != db_event_key(&event->spec))
		index++;
	if (index == EVENTSPEC_MAX)
		return RUN_LEFT_OUT;
	if (index == run->event_count)
		run->events[run->event_count++] = *event;
	return index;
}

/* Reports select events by name, so "cycles:u,cycles:k" become cycles.u and cycles.k. */
static void tell_modes_apart(struct db_run *run)
{
	const char *marks[EVENTSPEC_MAX] = { 0 };

	for (size_t i = 0; i < run->event_count; i++) {
		const struct eventspec *spec = &run->events[i].spec;

		for (size_t j = 0; j < run->event_count && spec->user != spec->kernel; j++)
			if (j != i && strcmp(spec->name, run->events[j].spec.name) == 0)
				marks[i] = spec->user ? ".u" : ".k";
	}
	for (size_t i = 0; i < run->event_count; i++) {
		char *end = strchr(run->events[i].spec.name, 0);

		if (marks[i])
			snprintf(end,
				 sizeof(run->events->spec.name) -
					 (size_t)(end - run->events[i].spec.name),
				 "%s", marks[i]);
	}
}

static void describe_events(struct recorded_run *out, const struct recording *r)
{
	size_t left_out = 0;

	for (size_t i = 0; i < r->header.event_count; i++) {
		const struct perf_event_attr *attr = &r->header.events[i].attr;
		const struct event_code code = code_of(attr);
		struct db_event event;

		out->events[i].index = RUN_LEFT_OUT;
		if (!r->totals[i].samples)
			continue;
		event = describe_event(&r->header.events[i], r->totals[i], &out->run);
		out->events[i].index = add_event(&out->run, &event);
		out->events[i].has_values =
			!events_is_clock(&code) &&
			(attr->freq ||
			 r->totals[i].periods != r->totals[i].samples * attr->sample_period);
		out->has_chains |= (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		out->has_stack_copies |= (attr->sample_type & PERF_SAMPLE_STACK_USER) != 0;
		if (attr->enable_on_exec)
			out->run.scope = DB_SCOPE_COMMAND;
		left_out += out->events[i].index == RUN_LEFT_OUT;
	}
	tell_modes_apart(&out->run);
	if (left_out)
		log_line("warning: a run has room for %d events, so the samples of %zu more count "
			 "as filtered; record those apart",
			 EVENTSPEC_MAX, left_out);
}

static char *join(const struct strlist *list)
{
	struct buf text = { 0 };

	strlist_join(list, &text);
	return buf_take(&text);
}

bool recorded_run_describe(struct recorded_run *out, const struct recording *r,
			   const struct settings *settings)
{
	const struct header *h = &r->header;

	/* Which boot it was in is not recorded, so each recording counts as one of its own. */
	snprintf(out->boot_id, sizeof(out->boot_id), "%" PRIx64,
		 hash_string(r->first_ns ^ r->end_wall_ms, h->host));
	out->filter = join(&settings->images);
	out->labels = join(&settings->labels);
	out->run = (struct db_run){ .sampler = "import",
				    .source = "perf.data",
				    .filter = out->filter,
				    .labels = out->labels,
				    .host = h->host,
				    .release = h->release,
				    .machine = h->machine,
				    .boot_id = out->boot_id,
				    .cpu_name = *h->cpu_name ? h->cpu_name : h->machine,
				    .cpu_count = MAX(h->cpu_count, 1) };
	describe_events(out, r);
	return out->filter && out->labels;
}

void recorded_run_free(struct recorded_run *run)
{
	free(run->filter);
	free(run->labels);
}
