/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The way from a record in a ring buffer to a count.
 *
 *	ring count	is for callgrind, which is to collect within measured_drain() only
 *	ring cpus	times the streams of 256 CPUs, flat and then with stacks and attributes
 *
 * There are 50 programs with 20,000 addresses each, by Zipf's law, and a task runs for 8 samples.
 * With stacks, each program has 16 threads and 500 chains of 20 callers, which come unwound.
 */

#include <sys/resource.h>

#include "daemon/host/machine.h"
#include "libutil/os/clock.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

#define IMAGES 50
#define ADDRESSES 20000
#define SLICE 8
#define TEXT 0x400000
#define THREADS 16
#define CHAINS 500
#define DEPTH 21

static struct rig rig;
static double below[ADDRESSES]; /* the weight of each address and all before it */

static size_t zipf_rank(size_t count)
{
	double wanted = below[count - 1] * (double)check_random(1 << 30) / (1 << 30);
	size_t low = 0, high = count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (below[middle] < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t address_of(uint64_t number)
{
	return TEXT + number % ADDRESSES * 7919 % ADDRESSES * 4;
}

/* Chains share more of their frames the further out those are.  Each has leaves of its own. */
static void add_stack(unsigned cpu, uint32_t pid, uint32_t tid)
{
	size_t chain = zipf_rank(CHAINS);
	uint64_t frames[DEPTH] = { address_of(chain * (ADDRESSES / CHAINS) +
					      zipf_rank(ADDRESSES / CHAINS)) };

	for (size_t i = 1; i < DEPTH; i++)
		frames[i] = address_of(hash_mix((chain >> i / 2) * DEPTH + i)) + 1;
	rig_stack(&rig, cpu, pid, tid, frames, DEPTH);
}

static uint64_t replayed_ns(void)
{
	return rig.time;
}

static void set_up(unsigned cpus, bool with_stacks)
{
	char path[32];

	for (size_t i = 0; i < ADDRESSES; i++)
		below[i] = (i ? below[i - 1] : 0) + 1.0 / (double)(i + 1);
	rig_open(&rig, with_stacks ? "lib,thread" : "none", NULL, machine_count_memory(cpus));
	rig_set_cpus(&rig, cpus);
	if (with_stacks) {
		rig_want_stacks(&rig);
		collector_set_context(&rig.collector, CONTEXT_ALL);
		rig.collector.store.clock.sample_ns = replayed_ns;
		store_set_grain(&rig.collector.store, 1000, 10000);
	}
	for (uint32_t pid = 1; pid <= IMAGES; pid++) {
		snprintf(path, sizeof(path), "/rig/program%u", pid);
		rig_exec(&rig, 0, pid);
		rig_map(&rig, 0, pid, TEXT, (uint64_t)ADDRESSES * 4, path);
		for (uint32_t thread = 1; with_stacks && thread < THREADS; thread++)
			rig_fork(&rig, 0, pid, pid, pid + (thread << 16));
	}
	perf_stream_drain(&rig.stream);
}

static void fill(unsigned cpus, unsigned slices)
{
	for (unsigned i = 0; i < slices * cpus; i++) {
		uint32_t pid = 1 + (uint32_t)check_random(IMAGES);
		uint32_t tid =
			pid + (rig.stream.callers ? (uint32_t)check_random(THREADS) << 16 : 0);

		for (int n = 0; n < SLICE; n++)
			if (rig.stream.callers)
				add_stack(i % cpus, pid, tid);
			else
				rig_sample(&rig, i % cpus, pid, tid,
					   address_of(zipf_rank(ADDRESSES)), false);
	}
}

static NOINLINE void measured_drain(void)
{
	perf_stream_drain(&rig.stream);
	CHECK(rig.stream.rings[1].tail == rig.stream.rings[1].head);
}

static void count(void)
{
	set_up(RIG_CPUS, false);
	for (int drain = 0; drain < 625; drain++) {
		fill(RIG_CPUS, 100);
		measured_drain();
	}
	rig_dump(&rig);
	printf("%llu samples\n", (unsigned long long)rig_stored(NULL));
}

/* As the service does it: a drain every 100 ms and a flush every 10 s.  Programs come and go. */
static void replay_cpus(bool with_stacks)
{
	const unsigned cpus = 256, drains = 288, slices = 13;
	uint64_t spent = 0, samples;
	struct rusage usage;

	set_up(cpus, with_stacks);
	for (unsigned drain = 1; drain <= drains; drain++) {
		for (unsigned i = 0; i < slices; i++) {
			fill(cpus, 1);
			rig_short_process(&rig, 100 + drain * slices + i, "/rig/brief", 0);
		}
		rig.time += 100 * NS_PER_MS;
		spent -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		if (drain % 96)
			measured_drain();
		else
			rig_dump(&rig);
		spent += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	samples = rig_stored(NULL);
	CHECK_EQ(samples, (uint64_t)cpus * drains * slices * SLICE);
	CHECK_EQ(store_totals(&rig.collector.store).n[STAT_STACKS_DROPPED], 0);
	getrusage(RUSAGE_SELF, &usage);
	printf("256 CPUs at 1 kHz, %s: %.1f%% of one CPU, flushes included; the ceiling is %.2f "
	       "million samples a second.  %.1f bytes a sample, and %ld MiB with the rings\n",
	       with_stacks ? "with stacks and attributes" : "flat",
	       (double)spent / (double)samples * 256e3 / 1e7, (double)samples / (double)spent * 1e3,
	       (double)db_writer_written(rig.collector.store.writer) / (double)samples,
	       usage.ru_maxrss >> 10);
	fflush(stdout);
	CHECK(spent / samples * cpus * 1000 < NS_PER_SEC);
}

static void cpus_flat(void)
{
	replay_cpus(false);
}

static void cpus_with_stacks(void)
{
	replay_cpus(true);
}

int main(int argc, char **argv)
{
	static const struct test counted[] = { TEST(count) };
	static const struct test timed[] = { TEST(cpus_flat), TEST(cpus_with_stacks) };

	if (argc > 1 && strcmp(argv[1], "cpus") == 0)
		return check_run(timed, ARRAY_SIZE(timed));
	return check_run(counted, ARRAY_SIZE(counted));
}
