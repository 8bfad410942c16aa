/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/plan.h"

#include <sched.h>

#include "daemon/host/machine.h"
#include "daemon/sampler/events.h"
#include "daemon/sampler/perf/pmus.h"
#include "daemon/sampler/perf/stream.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"

#define DEFAULT_HARDWARE_COUNT 100003

/*
 * perf cannot jitter a period.  So it is this much longer than asked, and sweeps through any work
 * that repeats at the asked rate, or at a multiple of that, within 73 samples.
 */
#define STRETCH_PPM 13717

int perf_plan_explain(const struct sampler *s, const char *event, int error, struct errmsg *err)
{
	long long paranoid = 2;

	file_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid);
	if (error == -ENOSYS)
		return errmsg_set(err, -ENOTSUP, "this kernel has no perf_events");
	if (error == -ESRCH)
		return errmsg_set(err, error,
				  "process %u has exited; give the pid of a running one",
				  s->target.pid);
	if ((error == -EACCES || error == -EPERM) && s->target.scope == DB_SCOPE_SYSTEM)
		return errmsg_set(err, -EACCES,
				  "permission denied to sample the whole system "
				  "(kernel.perf_event_paranoid is %lld); run as root, grant "
				  "CAP_PERFMON or set it to 0, or profile one command with --run",
				  paranoid);
	if (error == -EACCES || error == -EPERM)
		return errmsg_set(
			err, -EACCES,
			"permission denied to sample the process (kernel.perf_event_paranoid is "
			"%lld); run as root, or as its owner with that set to 2 or less",
			paranoid);
	if (event && s->settings->callgraph && (error == -EINVAL || error == -E2BIG))
		return errmsg_set(err, -ENOTSUP,
				  "this kernel's perf_events cannot give stacks for %s; give "
				  "--sampler=module, or --callgraph=0",
				  event);
	if (event &&
	    (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV || error == -EINVAL))
		return errmsg_set(err, -ENOTSUP,
				  "this machine cannot sample the event %s (%s); choose another "
				  "from tallyctl --list-events, or give --event=default",
				  event,
				  error == -ENOENT ? "it has no such hardware counter"
						   : strerror(-error));
	return errmsg_file(err, error, "cannot open the perf event %s",
			   event ? event : "for mappings");
}

static void set_common(struct perf_event_attr *attr, const struct perf_plan *plan,
		       const struct sampler *s)
{
	attr->sample_type = PERF_STREAM_SAMPLE_TYPE;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			    (plan->features.read_lost ? PERF_READ_LOST : 0);
	attr->sample_id_all = plan->features.timed_sideband;
	attr->use_clockid = plan->features.clock;
	attr->clockid = plan->features.clock ? CLOCK_MONOTONIC : 0;
	attr->inherit = s->target.scope != DB_SCOPE_SYSTEM;
	attr->enable_on_exec = s->target.scope == DB_SCOPE_COMMAND;
	attr->disabled = 1;
}

/*
 * Never the kernel's frequency mode, which varies the period: every sample must stand for the same
 * number of events, or counts could not be compared.
 */
static uint64_t choose_period(struct sampler *s, struct eventspec *spec,
			      const struct event_code *code, uint64_t cycles)
{
	uint64_t per_second = events_is_clock(code)    ? NS_PER_SEC
			      : events_is_cycles(code) ? cycles
						       : 0;

	if (!spec->count && per_second) {
		if (spec == &s->run->events[0].spec) {
			s->run->frequency = (uint32_t)settings_frequency(s->settings);
			s->run->stretch_ppm = STRETCH_PPM;
		}
		return MAX(db_stretch(per_second, STRETCH_PPM) / settings_frequency(s->settings),
			   1);
	}
	if (!spec->count)
		spec->count = events_needs_counter(code->type) ? DEFAULT_HARDWARE_COUNT : 1;
	return spec->count;
}

static int add_event(struct perf_plan *plan, struct sampler *s, const struct eventspec *spec,
		     uint64_t cycles, struct errmsg *err)
{
	struct db_event *event = &s->run->events[s->run->event_count];
	struct perf_event_attr *attr = &plan->events[s->run->event_count];
	struct event_code code;

	if (events_look_up(spec, &code, err) < 0)
		return -EINVAL;
	if (events_is_cycles(&code) && !cycles)
		cycles = perf_try_cycles(&plan->cycles_trouble);
	if (!plan->features.kernel && (!spec->user || events_is_in_kernel(&code)))
		return errmsg_set(
			err, -EACCES,
			"permission denied to sample the kernel, which is the only place where %s "
			"would count; run as root, or set kernel.perf_event_paranoid to 1",
			spec->name);
	*event = (struct db_event){ .spec = *spec, .description = code.description };
	*attr = perf_attr_for(&code);
	set_common(attr, plan, s);
	if (s->settings->callgraph)
		perf_callers_ask(&plan->callers, attr);
	attr->sample_period = event->period = choose_period(s, &event->spec, &code, cycles);
	/*
	 * Not with stacks: those are of the later moment of the interrupt, perhaps in another call.
	 */
	if (events_needs_counter(code.type) && !s->settings->callgraph)
		attr->precise_ip = PERF_NO_SKID;
	attr->exclude_kernel = !spec->kernel || !plan->features.kernel;
	attr->exclude_user = !spec->user;
	/* Some kernels ask for the same privileges for this as for samples of their own code. */
	attr->exclude_callchain_kernel = s->settings->callgraph && attr->exclude_kernel;
	if (spec->kernel && !plan->features.kernel)
		s->run->blind = "the kernel, which takes root or a kernel.perf_event_paranoid of 1";
	if (!s->run->event_count++)
		s->run->source = events_is_clock(&code)		   ? "CPU clock"
				 : events_needs_counter(code.type) ? "hardware counter"
								   : "software event";
	return 0;
}

static int add_default_event(struct perf_plan *plan, struct sampler *s, struct errmsg *err)
{
	struct eventspec spec = { .name = "cycles", .kernel = true, .user = true };
	uint64_t cycles = perf_try_cycles(&plan->cycles_trouble);

	plan->fell_back = plan->cycles_trouble;
	if (plan->fell_back)
		strcpy(spec.name, DB_EVENT_TIMER);
	return add_event(plan, s, &spec, cycles, err);
}

bool perf_plan_fit(const struct perf_plan *plan, size_t event, unsigned cpu,
		   struct perf_event_attr *attr)
{
	struct core_pmus pmus;
	struct event_code code;

	*attr = plan->events[event];
	if (!CORE_PMUS_MAY_DIFFER || !plan->is_hybrid)
		return true;
	pmus = core_pmus_read(attr->type, cpu);
	if (!pmus.has_type || pmus.type_of_cpu == attr->type)
		return true;
	if (!events_look_up_for(&plan->run->events[event].spec, pmus.type_of_cpu, &code))
		return false;
	attr->type = code.type;
	attr->config = code.config[0];
	attr->config1 = code.config[1];
	attr->config2 = code.config[2];
	return true;
}

int perf_plan_check(const struct sampler *s, struct errmsg *err)
{
	struct db_run run = { 0 };
	struct sampler trial = *s;
	bool system = s->target.scope == DB_SCOPE_SYSTEM;
	struct perf_plan plan = { 0 };
	int result;

	trial.run = &run;
	result = perf_plan_make(&plan, &trial, err);
	for (size_t i = 0; result == 0 && i < run.event_count; i++) {
		int fd, cpu = MAX(sched_getcpu(), 0);
		struct perf_event_attr attr;

		if (!perf_plan_fit(&plan, i, (unsigned)cpu, &attr))
			continue;
		fd = perf_open(&attr, system ? -1 : (pid_t)s->target.pid, cpu);
		if (fd < 0)
			return perf_plan_explain(s, run.events[i].spec.name, fd, err);
		close(fd);
	}
	return result;
}

void perf_plan_announce(const struct perf_plan *plan)
{
	if (plan->fell_back)
		log_line("%s; using perf with the CPU clock", plan->cycles_trouble);
	else if (plan->cycles_trouble)
		log_line("warning: %s, so cycles may mislead; --event=default avoids that",
			 plan->cycles_trouble);
}

/* Never with stacks, as those of untracked processes would be copied; nor with their switches. */
void perf_plan_widen(struct perf_plan *plan, const struct sampler *s)
{
	struct perf_event_attr wide[EVENTSPEC_MAX];

	if (s->target.scope != DB_SCOPE_COMMAND || s->settings->callgraph || s->settings->off_cpu ||
	    !s->run->frequency || !plan->features.clock)
		return;
	for (size_t i = 0; i < s->run->event_count; i++) {
		int fd;

		wide[i] = plan->events[i];
		wide[i].inherit = wide[i].enable_on_exec = 0;
		wide[i].exclude_idle = wide[i].type == PERF_TYPE_SOFTWARE;
		fd = s->run->events[i].spec.count ? -1
						  : perf_open(&wide[i], -1, MAX(sched_getcpu(), 0));
		if (fd < 0)
			return;
		close(fd);
	}
	memcpy(plan->events, wide, s->run->event_count * sizeof(*wide));
	plan->by_cpu = true;
}

/* From Linux 4.17 the record of a switch says whether it was a preemption. */
void perf_plan_add_switches(struct perf_plan *plan, const struct sampler *s)
{
	struct perf_event_attr *attr = &plan->events[s->run->event_count];

	if (!s->settings->off_cpu || !plan->features.kernel ||
	    strverscmp(s->run->release, "4.17") < 0)
		return;
	*attr = perf_attr_for(&(struct event_code){
		PERF_TYPE_SOFTWARE, { PERF_COUNT_SW_CONTEXT_SWITCHES }, NULL });
	set_common(attr, plan, s);
	attr->sample_period = attr->context_switch = 1;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (s->settings->callgraph)
		perf_callers_ask(&plan->callers, attr);
	plan->has_switches = true;
}

static int open_unwinder(struct perf_plan *plan, const struct sampler *s, struct errmsg *err)
{
	struct unwinder_options options = { .depth = (size_t)MAX(s->settings->callgraph, 2),
					    .cpu_limit = machine_cpu_limit(),
					    .cpu_count = s->run->cpu_count,
					    .is_system = s->target.scope == DB_SCOPE_SYSTEM,
					    .with_switches = plan->has_switches };

	if (!BPF_IS_BUILT)
		return errmsg_set(err, -ENOTSUP, "this build has no BPF");
	if (strverscmp(s->run->release, "5.10") < 0)
		return errmsg_set(err, -ENOTSUP, "BPF takes Linux 5.10");
	if (s->run->event_count > 1 || plan->events[0].type == PERF_TYPE_TRACEPOINT)
		return errmsg_set(err, -ENOTSUP, "BPF serves only one event, and no tracepoint");
	return unwinder_open(&plan->callers.unwinder, &options, err);
}

int perf_plan_choose_unwinder(struct perf_plan *plan, struct sampler *s, struct errmsg *err)
{
	bool is_asked = s->settings->unwind == UNWIND_BPF;

	if (!s->settings->callgraph || (!is_asked && s->settings->unwind != UNWIND_AUTO))
		return 0;
	if (open_unwinder(plan, s, err) < 0)
		return is_asked ? errmsg_set(
					  err, -EINVAL,
					  "cannot unwind in the kernel, as %s; give --unwind=auto",
					  err->text)
				: errmsg_set(&s->unwinding, 0, "copy, as %s", err->text);
	s->uses_bpf = true;
	plan->sums_waits =
		BPF_IS_BUILT && plan->has_switches && unwinder_can_sum(plan->callers.unwinder);
	plan->events[s->run->event_count].context_switch &= !plan->sums_waits;
	for (size_t i = 0; i < s->run->event_count + plan->has_switches; i++)
		perf_callers_ask(&plan->callers, &plan->events[i]);
	return errmsg_set(&s->unwinding, 0, "bpf, as %s",
			  is_asked ? "asked"
				   : "it is allowed here and needs less memory than copying");
}

int perf_plan_make(struct perf_plan *plan, struct sampler *s, struct errmsg *err)
{
	struct event_code sideband = { .type = PERF_TYPE_SOFTWARE };
	int result = perf_probe(&plan->features);

	if (result < 0)
		return perf_plan_explain(s, NULL, result, err);
	if (s->target.scope != DB_SCOPE_SYSTEM && !plan->features.task_on_cpu)
		return errmsg_set(err, -ENOTSUP,
				  "this kernel's perf_events cannot follow one process; sample the "
				  "whole system, or give --sampler=module or ptrace");
	plan->run = s->run;
	plan->is_hybrid = s->settings->event_count && core_pmus_are_hybrid();
	if (s->settings->callgraph)
		perf_callers_init(&plan->callers, s->settings->unwind == UNWIND_FP);
	/* Without a period, any software event serves to carry the sideband. */
	sideband.config[0] =
		plan->features.dummy ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_MIGRATIONS;
	plan->sideband = perf_attr_for(&sideband);
	set_common(&plan->sideband, plan, s);
	plan->sideband.disabled = plan->sideband.enable_on_exec;
	plan->sideband.exclude_kernel = plan->sideband.mmap = plan->sideband.comm =
		plan->sideband.task = 1;
	plan->sideband.mmap2 = plan->sideband.comm_exec = plan->features.mmap2;

	if (!s->settings->event_count)
		return add_default_event(plan, s, err);
	for (size_t i = 0; result == 0 && i < s->settings->event_count; i++)
		result = add_event(plan, s, &s->settings->events[i], 0, err);
	return result;
}
