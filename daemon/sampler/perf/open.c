/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/open.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/sampler/perf/pmus.h"
#include "libutil/os/clock.h"

#define TRIAL_PERIOD 500000
#define TRIAL_MIN_NS (3 * NS_PER_MS)
#define TRIAL_MAX_NS (30 * NS_PER_MS)

struct perf_event_attr perf_attr_for(const struct event_code *code)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = code->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
	};
}

int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	int fd;

	/*
	 * Drivers refuse a precision in many ways: AMD's wants privileges, and both modes counted.
	 */
	while ((fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, 0UL)) < 0 &&
	       attr->precise_ip && errno != ESRCH)
		attr->precise_ip--;
	if (fd < 0)
		return -errno;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static int try_attr(struct perf_event_attr attr, pid_t tid, int cpu)
{
	int fd;

	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.disabled = 1;
	fd = perf_open(&attr, tid, cpu);
	if (fd >= 0)
		close(fd);
	return MIN(fd, 0);
}

#define TRY(...) try_attr((struct perf_event_attr){ .exclude_kernel = 1, __VA_ARGS__ }, 0, -1)

int perf_probe(struct perf_features *features)
{
	int result = TRY(.config = PERF_COUNT_SW_CPU_CLOCK);

	if (result < 0)
		return result;
	*features = (struct perf_features){
		.dummy = TRY(.config = PERF_COUNT_SW_DUMMY) == 0,
		.timed_sideband = TRY(.sample_id_all = 1) == 0,
		.mmap2 = TRY(.mmap2 = 1, .comm_exec = 1) == 0,
		.clock = TRY(.use_clockid = 1, .clockid = CLOCK_MONOTONIC) == 0,
		.read_lost = TRY(.read_format = PERF_READ_LOST) == 0,
		.kernel = try_attr((struct perf_event_attr){ .exclude_kernel = 0 }, 0, -1) == 0,
	};
	/* A kernel that ignores the task does not notice that there is none of this number. */
	features->task_on_cpu =
		features->timed_sideband ||
		try_attr((struct perf_event_attr){ .exclude_kernel = 1 }, INT32_MAX, 0) == -ESRCH;
	return 0;
}

static bool spin_until_sampled(const volatile struct perf_event_mmap_page *page)
{
	uint64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), spent;

	do {
		for (volatile unsigned i = 0; i < 100000; i++)
			continue;
		spent = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < (page->data_head ? TRIAL_MIN_NS : TRIAL_MAX_NS));
	return page->data_head != 0;
}

bool perf_has_registers(uint64_t mask)
{
	return TRY(.sample_type = PERF_SAMPLE_REGS_USER, .sample_regs_user = mask) == 0;
}

/* So that trials on one machine mostly agree. */
static uint64_t round_to_two_digits(uint64_t number)
{
	uint64_t unit = 1;

	while (number / unit >= 100)
		unit *= 10;
	return (number + unit / 2) / unit * unit;
}

static uint64_t try_cycles_on(int cpu, const char **why)
{
	struct perf_event_attr attr =
		perf_attr_for(&(struct event_code){ .type = PERF_TYPE_HARDWARE });
	size_t size = 2 * (size_t)sysconf(_SC_PAGESIZE);
	struct {
		uint64_t cycles, ns;
	} counted = { 0 };
	int fd;
	void *page;

	attr.sample_period = TRIAL_PERIOD;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.exclude_kernel = 1;
	fd = perf_open(&attr, 0, cpu);
	attr.exclude_kernel = 0; /* Some counters cannot tell the modes apart. */
	if (fd < 0)
		fd = perf_open(&attr, 0, cpu);
	*why = "there are no hardware counters to sample here";
	if (fd < 0)
		return 0;
	*why = "the hardware counters here never interrupt";
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page != MAP_FAILED) {
		if (!spin_until_sampled(page) ||
		    read(fd, &counted, sizeof(counted)) != sizeof(counted))
			counted.ns = 0;
		munmap(page, size);
	}
	close(fd);
	if (!counted.ns || !counted.cycles)
		return 0;
	*why = NULL;
	return round_to_two_digits(counted.cycles * 1000000 / counted.ns * 1000);
}

/* With no CPU given, the event would count on only one kind of core. */
uint64_t perf_try_cycles(const char **why)
{
	int cpu = sched_getcpu();
	cpu_set_t allowed, one;
	uint64_t cycles;

	if (!core_pmus_are_hybrid() || cpu < 0 ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return try_cycles_on(-1, why);
	CPU_ZERO(&one);
	CPU_SET((size_t)cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	cycles = try_cycles_on(cpu, why);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	if (cycles)
		*why = "the cores here are of several kinds, whose cycles do not add up";
	return cycles;
}
