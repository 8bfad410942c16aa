/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bpf/unwinder.h"

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/bpf/record.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"

struct unwinder {
	struct program program;
	struct record_reader reader;
	uint64_t walked, copied;

	size_t cpu_limit;
	volatile struct shared *shared;
	uint32_t switches;  /* their sum at the last drain */
	uint32_t allowance; /* bytes of copies that may wait in a ring */
	uint32_t taken[];   /* bytes of copies that have been read, for each CPU */
};

/* Tables are shared by all CPUs, but a larger machine runs more code. */
static void choose_sizes(const struct unwinder_options *o, uint32_t entries[MAP_COUNT])
{
	uint32_t cpus = (uint32_t)MIN(o->cpu_count, 64), scale = o->is_system ? 2 : 1;

	entries[MAP_CHUNKS] = 2048 * scale + 256 * cpus;
	entries[MAP_ADDRESSES] = 8192 * scale + 256 * cpus;
	entries[MAP_PROCESSES] = 128 * scale + 32 * cpus;
	entries[MAP_PLANS] = 256 * scale + 32 * cpus;
	entries[MAP_WAITS] = o->with_switches ? 2048 * scale + 128 * cpus : 1;
	for (size_t i = MAP_SCRATCHES; i <= MAP_SWITCH_RINGS; i++)
		entries[i] = (uint32_t)o->cpu_limit;
}

/* Asked before libbpf is loaded, which would cost most users without the rights time and memory. */
static bool has_rights(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { 0 } };
	uint32_t both = CAP_TO_MASK(CAP_BPF) | CAP_TO_MASK(CAP_PERFMON);

	syscall(SYS_capget, &header, sets);
	return (sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) ||
	       (sets[1].effective & both) == both;
}

int unwinder_open(struct unwinder **out, const struct unwinder_options *options, struct errmsg *err)
{
	struct unwinder *u = calloc(1, sizeof(*u) + options->cpu_limit * sizeof(*u->taken));
	uint32_t entries[MAP_COUNT] = { 0 };
	void *shared;
	int result;

	if (!u)
		return errmsg_nomem(err);
	u->cpu_limit = options->cpu_limit;
	u->reader.tables.program = &u->program;
	u->reader.is_checking = getenv("TALLY_BPF_CHECK");
	u->program.config.depth = (uint32_t)options->depth;
	u->program.config.always_copies = u->reader.is_checking;
	choose_sizes(options, entries);
	result = !has_rights()
			 ? errmsg_set(err, -ENOTSUP, "BPF takes root, or CAP_BPF and CAP_PERFMON")
			 : program_load(&u->program, entries, options->with_switches, err);
	if (result == 0) {
		shared = mmap(NULL, sizeof(*u->shared) * u->cpu_limit, PROT_READ | PROT_WRITE,
			      MAP_SHARED, u->program.maps[MAP_MAPPED], 0);
		u->shared = shared == MAP_FAILED ? NULL : shared;
		result = u->shared ? 0 : errmsg_nomem(err);
	}
	if (result == 0)
		*out = u;
	else
		unwinder_close(u);
	return result;
}

static void renew_limits(struct unwinder *u)
{
	for (size_t cpu = 0; cpu < u->cpu_limit; cpu++)
		if (u->shared[cpu].copy_limit != u->taken[cpu] + u->allowance)
			u->shared[cpu].copy_limit = u->taken[cpu] + u->allowance;
}

void unwinder_set_ring_size(struct unwinder *u, size_t size)
{
	u->allowance = (uint32_t)(size / 4 * 3);
	renew_limits(u);
}

int unwinder_attach(const struct unwinder *u, int event, bool of_switches)
{
	int program = of_switches ? u->program.on_switch : u->program.on_sample;

	return ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0 ? -errno : 0;
}

int unwinder_set_output(const struct unwinder *u, unsigned cpu, int output, bool of_switches)
{
	return program_set(&u->program, of_switches ? MAP_SWITCH_RINGS : MAP_SAMPLE_RINGS, &cpu,
			   &output)
		       ? 0
		       : -errno;
}

const struct callers *unwinder_read(struct unwinder *u, unsigned cpu, const uint64_t *words,
				    size_t count)
{
	const struct record *record;

	assert(cpu < u->cpu_limit);
	if (!record_read(&u->reader, words, count))
		return &u->reader.callers;
	record = u->reader.record;
	/* A CPU's switches have a ring of their own, so its records come in no strict order. */
	if ((int32_t)(record->copied - u->taken[cpu]) > 0)
		u->taken[cpu] = record->copied;
	*(record->flags & RECORD_IS_UNFINISHED ? &u->copied : &u->walked) += 1;
	return &u->reader.callers;
}

void unwinder_end_drain(struct unwinder *u, uint64_t *walked, uint64_t *copied)
{
	*walked = u->walked;
	*copied = u->copied;
	u->walked = u->copied = 0;
	renew_limits(u);
}

bool unwinder_can_sum(const struct unwinder *u)
{
	return u->program.config.cpu_word && u->program.config.delay_word;
}

void unwinder_restart_sums(struct unwinder *u)
{
	u->program.config.sums_since = clock_ns();
	program_set(&u->program, MAP_CONFIG, &(uint32_t){ 0 }, &u->program.config);
}

const struct wait_notice *unwinder_notice(const struct unwinder *u)
{
	const struct record *record = u->reader.record;

	return record && record->notice.index - 1 < SUM_PLACES &&
			       record->notice.left.time >= u->program.config.sums_since
		       ? &record->notice
		       : NULL;
}

bool unwinder_read_sums(const struct unwinder *u, uint32_t tid, struct wait_sums *out)
{
	return program_get(&u->program, MAP_WAITS, &tid, out);
}

void unwinder_forget_sums(const struct unwinder *u, uint32_t tid)
{
	program_remove(&u->program, MAP_WAITS, &tid);
}

uint32_t unwinder_count_switches(struct unwinder *u)
{
	uint32_t before = u->switches;

	u->switches = 0;
	for (size_t cpu = 0; cpu < u->cpu_limit; cpu++)
		u->switches += u->shared[cpu].switches;
	return u->switches - before;
}

void unwinder_close(struct unwinder *u)
{
	if (u->reader.is_checking)
		log_line("%" PRIu64 " stacks were unwound both ways, and %" PRIu64 " differ",
			 u->reader.checked, u->reader.differing);
	if (u->shared)
		munmap((void *)(uintptr_t)u->shared, sizeof(*u->shared) * u->cpu_limit);
	tables_free(&u->reader.tables);
	program_unload(&u->program);
	free(u);
}
