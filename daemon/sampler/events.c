/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/events.h"

#include "daemon/host/machine.h"
#include "daemon/sampler/perf/open.h"
#include "daemon/sampler/perf/pfm.h"
#include "libutil/base/number.h"
#include "libutil/os/file.h"

/* The kernel does not run its sampling timer any faster. */
#define MIN_CLOCK_COUNT 10000

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE(cache, result)                                                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct known_event {
	const char *names; /* the generic one, then others, OProfile's in capitals */
	uint32_t type, config;
	const char *description;
} known[] = {
	{ "cycles cpu-cycles CPU_CLK_UNHALTED CPU_CYCLES CYCLES CPU_CLK GLOBAL_POWER_EVENTS",
	  HARDWARE(CPU_CYCLES), "processor cycles" },
	{ "instructions INST_RETIRED INST_RETIRED_ANY_P INSTR_RETIRED RETIRED_INSTRUCTIONS "
	  "INSTR_EXECUTED INSN_EXECUTED INSTRUCTIONS COMPLETED_INSNS PM_INST_CMPL_GRP1",
	  HARDWARE(INSTRUCTIONS), "instructions completed" },
	{ "cache-references LLC_REFS", HARDWARE(CACHE_REFERENCES), "uses of the last cache" },
	{ "cache-misses LLC_MISSES", HARDWARE(CACHE_MISSES), "misses in the last cache" },
	{ "branches branch-instructions BR_INST_RETIRED BRANCH_RETIRED RETIRED_BRANCH_INSTRUCTIONS "
	  "PC_WRITE_RETIRED PC_WRITE BR_INST_EXECUTED BRANCH_INSNS COMPLETED_BRANCHES",
	  HARDWARE(BRANCH_INSTRUCTIONS), "branches completed" },
	{ "branch-misses BR_MISS_PRED_RETIRED MISPRED_BRANCH_RETIRED "
	  "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS BR_MIS_PRED PC_BRANCH_MIS_PRED "
	  "BR_INST_MISS_PRED MISPREDICTED_BRANCH_INSNS BRANCHES_MISPREDICTED",
	  HARDWARE(BRANCH_MISSES), "branches mispredicted" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "cycles at the nominal speed" },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles waiting for instructions" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles waiting for results" },
	{ "L1-dcache-loads DATA_CACHE_ACCESSES L1D_CACHE DCACHE_ACCESS", CACHE(L1D, ACCESS),
	  "reads of the first data cache" },
	{ "L1-dcache-load-misses DATA_CACHE_MISSES L1D_REPL L1D_CACHE_REFILL DCACHE_REFILL "
	  "DCACHE_MISS DCACHE_MISSES DL1_RELOADS",
	  CACHE(L1D, MISS), "misses in the first data cache" },
	{ "L1-icache-load-misses L1I_CACHE_REFILL IFETCH_MISS ICACHE_MISSES", CACHE(L1I, MISS),
	  "misses in the first instruction cache" },
	{ "LLC-loads", CACHE(LL, ACCESS), "reads of the last cache" },
	{ "LLC-load-misses", CACHE(LL, MISS), "reads that miss the last cache" },
	{ "dTLB-load-misses", CACHE(DTLB, MISS), "misses in the data TLB" },
	{ "iTLB-load-misses", CACHE(ITLB, MISS), "misses in the instruction TLB" },
	{ "cpu-clock TIMER", SOFTWARE(CPU_CLOCK), "nanoseconds on a CPU" },
	{ "task-clock", SOFTWARE(TASK_CLOCK), "nanoseconds of a task's time" },
	{ "page-faults faults", SOFTWARE(PAGE_FAULTS), "page faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "page faults that read storage" },
	{ "context-switches cs", SOFTWARE(CONTEXT_SWITCHES), "switches between tasks" },
	{ "cpu-migrations migrations", SOFTWARE(CPU_MIGRATIONS), "moves of a task to another CPU" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS),
	  "unaligned accesses that the kernel mended" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated" },
};

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *p = words; (p = strstr(p, word)); p++)
		if ((p == words || p[-1] == ' ') && (!p[length] || p[length] == ' '))
			return true;
	return false;
}

static struct event_code code_of(const struct known_event *event)
{
	return (struct event_code){ event->type, { event->config }, event->description };
}

static bool find_known(const char *name, struct event_code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (has_word(known[i].names, name)) {
			*code = code_of(&known[i]);
			return true;
		}
	}
	return false;
}

bool events_are_same(const char *name, const char *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (has_word(known[i].names, name))
			return has_word(known[i].names, other);
	return false;
}

bool events_is_in_kernel(const struct event_code *code)
{
	return code->type == PERF_TYPE_TRACEPOINT ||
	       (code->type == PERF_TYPE_SOFTWARE &&
		(code->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 code->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS));
}

bool events_is_clock(const struct event_code *code)
{
	return code->type == PERF_TYPE_SOFTWARE && (code->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
						    code->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

bool events_is_cycles(const struct event_code *code)
{
	return code->type == PERF_TYPE_HARDWARE && code->config[0] == PERF_COUNT_HW_CPU_CYCLES;
}

static bool find_raw(const char *name, uint32_t type, struct event_code *code)
{
	uint64_t config;

	if (*name != 'r' || !number_parse(name + 1, 16, &config))
		return false;
	*code = (struct event_code){ type, { config }, "a raw hardware event" };
	return true;
}

static int find_tracepoint(const char *name, struct event_code *code, struct errmsg *err)
{
	static const char *const roots[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	const char *trouble =
		"tracefs is not mounted; as root, mount -t tracefs none /sys/kernel/tracing";
	char group[sizeof(((struct eventspec *)0)->name)], path[192];
	int length = snprintf(group, sizeof(group), "%.*s", (int)strcspn(name, ":"), name);
	long long id;

	if (find_known(group, code))
		return errmsg_set(
			err, -EINVAL,
			"invalid event '%s': COUNT must be a whole number; write it as in "
			"%s:1000000",
			name, group);
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		snprintf(path, sizeof(path), "%s/events/%s/%s/id", roots[i], group,
			 name + length + 1);
		if (file_read_number(path, &id) == 0) {
			*code = (struct event_code){ PERF_TYPE_TRACEPOINT,
						     { (uint64_t)id },
						     "a tracepoint" };
			return 0;
		}
		path[strlen(roots[i]) + strlen("/events")] = 0;
		if (access(path, X_OK) == 0 && geteuid() == 0)
			trouble = "there is none; available_events in tracefs lists them";
	}
	return errmsg_set(err, -EINVAL, "cannot use the tracepoint %s: %s", name,
			  geteuid() ? "there is none that you may read; run as root" : trouble);
}

int events_look_up(const struct eventspec *spec, struct event_code *code, struct errmsg *err)
{
	/* On the Pentium 4, mask 1 is what makes its default event count cycles. */
	bool plain = !*spec->mask_name &&
		     (!spec->mask ||
		      (spec->mask == 1 && strcmp(spec->name, "GLOBAL_POWER_EVENTS") == 0));
	bool is_known = find_known(spec->name, code);

	if (eventspec_is_tracepoint(spec))
		return find_tracepoint(spec->name, code, err);
	if (is_known && plain) {
		if (events_is_clock(code) && spec->count && spec->count < MIN_CLOCK_COUNT)
			return errmsg_set(err, -EINVAL,
					  "the count of %s is in nanoseconds, and %" PRIu64
					  " is too few; give at least %d",
					  spec->name, spec->count, MIN_CLOCK_COUNT);
		return 0;
	}
	if (find_raw(spec->name, PERF_TYPE_RAW, code))
		return plain ? 0
			     : errmsg_set(err, -EINVAL,
					  "the raw event %s takes no unit mask; put it in the code",
					  spec->name);
	if (pfm_look_up(spec, code))
		return 0;
	if (is_known)
		return errmsg_set(
			err, -EINVAL,
			"the event %s has no such unit mask here; give 0, or a raw code as rNNN",
			spec->name);
	return errmsg_set(err, -EINVAL, "there is no event '%s' here%s; see tallyctl --list-events",
			  spec->name, pfm_is_available() ? "" : " (this build lacks libpfm4)");
}

bool events_look_up_for(const struct eventspec *spec, uint32_t pmu_type, struct event_code *code)
{
	return find_raw(spec->name, pmu_type, code) || pfm_look_up_for(spec, pmu_type, code);
}

bool events_available(const struct event_code *code)
{
	struct perf_event_attr attr = perf_attr_for(code);
	int fd;

	attr.disabled = attr.exclude_kernel = 1;
	fd = perf_open(&attr, 0, -1);
	if (fd == -EINVAL || fd == -EOPNOTSUPP) {
		attr.exclude_kernel = 0;
		fd = perf_open(&attr, 0, -1);
	}
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static bool has_counters(void)
{
	struct event_code cycles = code_of(&known[0]);

	return events_available(&cycles);
}

void events_for_each(void (*each)(void *context, const struct event_listing *), void *context)
{
	char name[32];

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		struct event_code code = code_of(&known[i]);
		int length = snprintf(name, sizeof(name), "%.*s", (int)strcspn(known[i].names, " "),
				      known[i].names);

		if (events_available(&code))
			each(context,
			     &(struct event_listing){
				     .name = name,
				     .description = code.description,
				     .aliases = known[i].names + length,
				     .min_count = events_is_clock(&code) ? MIN_CLOCK_COUNT : 1 });
	}
	if (has_counters())
		pfm_for_each(each, context);
}

static void print_event(void *out, const struct event_listing *event)
{
	fprintf(out, "%s: (counter: all)\n\t%s%s%s (min count: %u)\n", event->name,
		event->description, *event->aliases ? "; also" : "", event->aliases,
		event->min_count);
	if (event->mask_count)
		fputs("\tUnit masks (default 0x0)\n\t----------\n", out);
	for (size_t i = 0; i < event->mask_count; i++)
		fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s\n", event->masks[i].code,
			event->masks[i].name, event->masks[i].description);
}

void events_list(FILE *out)
{
	struct db_run run = { 0 };
	struct machine machine;

	machine_describe(&machine, &run);
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n%s",
		has_counters() ? run.cpu_name : DB_TIMER_CPU_NAME,
		has_counters() ? "" : EVENTS_TIMER_LINE "\n\n");
	events_for_each(print_event, out);
}
