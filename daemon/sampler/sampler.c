/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/sampler.h"

#include "daemon/sampler/events.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"

#define MAX_GENERATIONS 256
#define SEARCH_SHARE 50 /* looking for processes takes at most one part in this many of a CPU */
#define DEFAULT_INTERVAL_NS (100 * NS_PER_MS)

#define SAMPLER_ADDRESS(name) &name##_sampler,
const struct sampler_ops *const samplers[] = { SAMPLERS(SAMPLER_ADDRESS) NULL };

static const struct sampler_ops *named_sampler(const struct settings *settings)
{
	for (size_t i = 0; settings->sampler && samplers[i]; i++)
		if (strcmp(settings->sampler, samplers[i]->name) == 0)
			return samplers[i];
	return NULL;
}

int sampler_check_settings(const struct settings *settings, struct errmsg *err)
{
	struct event_code code;

	if (settings->sampler && !named_sampler(settings)) {
		errmsg_set(err, 0, "there is no sampler '%s'; choose from auto", settings->sampler);
		for (size_t i = 0; samplers[i]; i++)
			errmsg_set(err, 0, "%s, %s", err->text, samplers[i]->name);
		return -EINVAL;
	}
	if (settings->off_cpu && settings->event_count == EVENTSPEC_MAX)
		return errmsg_set(err, -EINVAL,
				  "--off-cpu is one event too many; leave out another");
	for (size_t i = 0; i < settings->event_count; i++) {
		struct eventspec plain = settings->events[i];

		/* The legacy driver takes any unit mask, by number. */
		if (named_sampler(settings) != &perf_sampler &&
		    oprofile_sampler.check(&(struct sampler){ .settings = settings }, err) == 0)
			plain.mask = 0;
		if (events_look_up(&plain, &code, err) < 0)
			return -EINVAL;
	}
	return 0;
}

bool sampler_is_foreign(const struct settings *settings)
{
	const struct sampler_ops *ops = named_sampler(settings);

	return ops && ops->foreign;
}

/* Only sampling the whole system catches a process from its start, so that is tried first. */
static int step_in_scope(struct sampler *s, int (*step)(struct sampler *, struct errmsg *),
			 struct errmsg *err)
{
	const struct selection *selection = s->target.selection;
	struct target asked = s->target;
	int result;

	if (s->settings->off_cpu && !s->ops->waits)
		return errmsg_set(err, -ENOTSUP,
				  "the %s sampler cannot see waits; give --off-cpu=no",
				  s->ops->name);
	if (s->settings->callgraph && s->settings->unwind == UNWIND_BPF && s->ops != &perf_sampler)
		return errmsg_set(err, -ENOTSUP,
				  "the %s sampler cannot use BPF; give --unwind=auto",
				  s->ops->name);
	if (!selection ||
	    !(selection_is_by_name(selection) ||
	      (!s->ops->attach && (selection->pid_count > 1 || selection->has_children))))
		return step(s, err);
	if (s->ops->is_anonymous)
		return errmsg_set(err, -ENOTSUP,
				  "the %s sampler cannot tell processes apart; choose another",
				  s->ops->name);
	s->target.scope = DB_SCOPE_SYSTEM;
	s->target.pid = 0;
	if ((result = step(s, err)) == 0)
		return 0;
	s->target = asked;
	return s->ops->attach && (result == -EACCES || result == -ENOTSUP) ? step(s, err) : result;
}

/* Takes the step with the sampler that is named, or with each automatic one until it succeeds. */
static int choose(struct sampler *s, int (*step)(struct sampler *, struct errmsg *),
		  struct errmsg *passed_over, struct errmsg *err)
{
	*passed_over->text = 0;
	s->ops = named_sampler(s->settings);
	if (s->ops)
		return step_in_scope(s, step, err);
	for (size_t i = 0; samplers[i]; i++) {
		int result;

		s->ops = samplers[i];
		if (!s->ops->automatic)
			continue;
		result = step_in_scope(s, step, err);
		if (result != -ENOTSUP && result != -EACCES)
			return result;
		errmsg_set(passed_over, 0, "%s Not %s: %s.", passed_over->text, s->ops->name,
			   err->text);
	}
	return errmsg_set(err, -ENOTSUP, "no sampler can do this here; see tallyctl --check.%s",
			  passed_over->text);
}

static int check_step(struct sampler *s, struct errmsg *err)
{
	return s->ops->check(s, err);
}

int sampler_check(struct sampler *s, struct errmsg *err)
{
	struct errmsg passed_over;

	return choose(s, check_step, &passed_over, err);
}

static int open_step(struct sampler *s, struct errmsg *err)
{
	int result;

	s->interval_ns = DEFAULT_INTERVAL_NS;
	s->run->sampler = s->ops->name;
	s->run->source = s->run->blind = NULL;
	s->run->frequency = s->run->stretch_ppm = s->run->stack_limit = s->run->event_count = 0;
	errmsg_set(&s->unwinding, 0, "%s",
		   !s->settings->callgraph		? ""
		   : s->settings->unwind == UNWIND_FP	? "fp, as asked"
		   : s->settings->unwind == UNWIND_COPY ? "copy, as asked"
							: "copy, as this sampler has no other way");
	result = s->ops->open(s, err);
	if (result < 0)
		sampler_close(s);
	return result;
}

static void log_choice(const struct sampler *s, const struct errmsg *passed_over)
{
	if (*passed_over->text && !s->target.is_repeated)
		log_line("using the %s sampler.%s", s->ops->name, passed_over->text);
}

int sampler_open(struct sampler *s, struct errmsg *err)
{
	struct errmsg passed_over;
	int result = choose(s, open_step, &passed_over, err);

	if (result == 0)
		log_choice(s, &passed_over);
	if (result == 0 && s->target.selection &&
	    (s->target.scope == DB_SCOPE_SYSTEM || selection_is_by_name(s->target.selection)))
		sink_select(s->sink, s->target.selection);
	if (result == 0)
		sampler_find_processes(s);
	return result;
}

void sampler_find_processes(struct sampler *s)
{
	uint64_t began = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	uint32_t *tgids;
	size_t count;

	if (s->target.scope != DB_SCOPE_PROCESS || !s->target.selection ||
	    !selection_is_by_name(s->target.selection) || clock_ns() < s->next_search_ns)
		return;
	tgids = selection_list(s->target.selection, &count);
	s->next_search_ns =
		clock_ns() + SEARCH_SHARE * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	/* So that it knows which of them it follows already, as children of others. */
	s->ops->drain(s, false);
	for (size_t i = 0; i < count; i++) {
		int result = s->ops->attach(s, tgids[i]);

		if (result == 0 || result == -ESRCH || s->has_missed ||
		    !procfs_live_process(tgids[i]))
			continue;
		log_line("warning: cannot sample process %" PRIu32
			 " (%s), and perhaps others; run as root",
			 tgids[i], strerror(-result));
		sink_count(s->sink, STAT_UNFOLLOWED, 1);
		s->has_missed = true;
	}
	free(tgids);
}

void sampler_close(struct sampler *s)
{
	if (s->state)
		s->ops->close(s);
	s->state = NULL;
	s->wakers = NULL;
	s->waker_count = 0;
}

static int load_step(struct sampler *s, struct errmsg *err)
{
	return s->ops->load ? s->ops->load(true, err) : s->ops->check(s, err);
}

int sampler_load_driver(const struct settings *settings, bool wanted, struct errmsg *err)
{
	struct sampler s = { .settings = settings, .target.scope = DB_SCOPE_COMMAND };
	struct errmsg passed_over;
	int result = 0;

	if (wanted) {
		result = choose(&s, load_step, &passed_over, err);
		if (result == 0)
			log_choice(&s, &passed_over);
		return result;
	}
	for (size_t i = 0; result == 0 && samplers[i]; i++)
		if (samplers[i]->load)
			result = samplers[i]->load(false, err);
	return result;
}

static const struct eventspec timer = { .name = DB_EVENT_TIMER, .kernel = true, .user = true };

int sampler_refuse_events(const struct sampler *s, struct errmsg *err)
{
	for (size_t i = 0; i < s->settings->event_count; i++)
		if (db_event_key(&s->settings->events[i]) != db_event_key(&timer))
			return errmsg_set(err, -ENOTSUP,
					  "the %s sampler has only a timer here, and cannot take "
					  "the event %s; give --event=default",
					  s->ops->name, s->settings->events[i].name);
	return 0;
}

int sampler_use_timer(struct sampler *s, const char *source, struct errmsg *err)
{
	s->run->events[0] = (struct db_event){ .spec = timer, .description = source };
	s->run->event_count = 1;
	s->run->source = source;
	s->run->frequency = (uint32_t)settings_frequency(s->settings);
	return sampler_refuse_events(s, err);
}

bool sampler_descends(const struct target *target, uint32_t tgid, bool guess)
{
	uint32_t at = tgid;

	for (int generation = 0; generation < MAX_GENERATIONS && at > 1; generation++) {
		struct proc_stat stat;

		if (at == target->pid || at == (uint32_t)getpid())
			return at == target->pid;
		if (!procfs_read_stat(at, &stat))
			return guess && at > target->pid;
		if (stat.parent == target->reaper)
			return true;
		at = stat.parent;
	}
	return false;
}
