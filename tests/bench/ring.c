/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The way from a record in a ring buffer to a count.
 *
 *	ring count	is for callgrind, which is to collect within measured_drain() only
 *	ring cpus	times the streams of 256 CPUs
 *
 * There are 50 images with 20,000 addresses each, by Zipf's law, and a task runs for 8 samples.
 */

#include "daemon/host/machine.h"
#include "libutil/os/clock.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

#define IMAGES 50
#define ADDRESSES 20000
#define SLICE 8
#define TEXT 0x400000

static struct rig rig;
static double below[ADDRESSES]; /* the weight of each address and all before it */

static uint64_t zipf_address(void)
{
	double wanted = below[ADDRESSES - 1] * (double)check_random(1 << 30) / (1 << 30);
	size_t low = 0, high = ADDRESSES - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (below[middle] < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return TEXT + low * 7919 % ADDRESSES * 4;
}

static void set_up(unsigned cpus)
{
	char path[32];

	for (size_t i = 0; i < ADDRESSES; i++)
		below[i] = (i ? below[i - 1] : 0) + 1.0 / (double)(i + 1);
	rig_open(&rig, "none", NULL, machine_count_memory(cpus));
	rig_set_cpus(&rig, cpus);
	for (uint32_t pid = 1; pid <= IMAGES; pid++) {
		snprintf(path, sizeof(path), "/rig/program%u", pid);
		rig_exec(&rig, 0, pid);
		rig_map(&rig, 0, pid, TEXT, (uint64_t)ADDRESSES * 4, path);
	}
	perf_stream_drain(&rig.stream);
}

static void fill(unsigned cpus, unsigned slices)
{
	for (unsigned i = 0; i < slices * cpus; i++) {
		uint32_t pid = 1 + (uint32_t)check_random(IMAGES);

		for (int n = 0; n < SLICE; n++)
			rig_sample(&rig, i % cpus, pid, pid, zipf_address(), false);
	}
}

static NOINLINE void measured_drain(void)
{
	perf_stream_drain(&rig.stream);
	CHECK(rig.stream.rings[1].tail == rig.stream.rings[1].head);
}

static void count(void)
{
	set_up(RIG_CPUS);
	for (int drain = 0; drain < 625; drain++) {
		fill(RIG_CPUS, 100);
		measured_drain();
	}
	rig_dump(&rig);
	printf("%llu samples\n", (unsigned long long)rig_stored(NULL));
}

/* As the service does it: a drain every 100 ms and a flush every 10 s.  Programs come and go. */
static void cpus(void)
{
	const unsigned cpus = 256, drains = 288, slices = 13;
	uint64_t spent = 0, samples;

	set_up(cpus);
	for (unsigned drain = 1; drain <= drains; drain++) {
		for (unsigned i = 0; i < slices; i++) {
			fill(cpus, 1);
			rig_short_process(&rig, 100 + drain * slices + i, "/rig/brief", 0);
		}
		spent -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		if (drain % 96)
			measured_drain();
		else
			rig_dump(&rig);
		spent += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	samples = rig_stored(NULL);
	CHECK_EQ(samples, (uint64_t)cpus * drains * slices * SLICE);
	printf("256 CPUs at 1 kHz: %.1f%% of one CPU, flushes included; the ceiling is %.1f "
	       "million samples a second\n",
	       (double)spent / (double)samples * 256e3 / 1e7,
	       (double)samples / (double)spent * 1e3);
	fflush(stdout);
	CHECK(spent / samples * cpus * 1000 < NS_PER_SEC);
}

int main(int argc, char **argv)
{
	static const struct test parts[] = { TEST(count), TEST(cpus) };

	return check_run(&parts[argc > 1 && strcmp(argv[1], "cpus") == 0], 1);
}
