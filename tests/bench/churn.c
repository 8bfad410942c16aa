/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Does a sample cost more after many processes have come and gone?
 *
 * Each case is a collector in a process of its own, under --separate=thread, fed through perf ring
 * buffers and dumped and reset every 2,000 processes or never.  Once all have aged, they take turns
 * at the same work, so that the machine's noise falls on all alike.  The cost is the CPU time of
 * the drain, from ring record to counted, in the median turn.
 */
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/host/machine.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

#define TURNS 61
#define PROCESSES_PER_TURN 1
#define SAMPLES_PER_DRAIN 900
#define DRAINS_PER_TURN 50
#define SERVER_PID 1
#define MAX_RATIO 1.2 /* of the last cell to the first */
#define MAX_RESIDENT_KB 8192

static const uint32_t ages[] = { 100, 10000, 1000000 };

struct result {
	double ns;
	long resident_kb;
};

static struct rig rig;
static uint32_t next_pid = SERVER_PID + 1;

static void short_process(void)
{
	rig_short_process(&rig, next_pid, next_pid % 2 ? "/rig/other" : "/rig/wanted", 6);
	next_pid++;
}

/* The oldest process is the busiest, which is the worst case for chains that grow at the front. */
static double take_turn(void)
{
	uint64_t spent = 0, taken = store_totals(&rig.collector.store).n[STAT_TAKEN];

	for (int drain = 0; drain < DRAINS_PER_TURN; drain++) {
		uint64_t start;

		if (drain % (DRAINS_PER_TURN / PROCESSES_PER_TURN) == 0)
			short_process();
		for (unsigned i = 0; i < SAMPLES_PER_DRAIN; i++) {
			uint32_t pid = i / 8 % 2 ? next_pid - 1 : SERVER_PID;

			rig_sample(&rig, 0, pid, pid, 0x10000 + check_random(2000) * 4,
				   pid != SERVER_PID);
		}
		start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		perf_stream_drain(&rig.stream);
		spent += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	return (double)spent / (double)(store_totals(&rig.collector.store).n[STAT_TAKEN] - taken);
}

static long peak_resident_kb(void)
{
	char status[4096];
	const char *line;

	file_read_text("/proc/self/status", status, sizeof(status));
	line = strstr(status, "VmHWM:");
	CHECK(line);
	return strtol(line + strlen("VmHWM:"), NULL, 10);
}

static _Noreturn void be_collector(int channel, uint32_t age, bool filtered, bool resets)
{
	char dir[] = "case-XXXXXX", go;

	CHECK(mkdtemp(dir) && chdir(dir) == 0);
	rig_open(&rig, "thread", filtered ? "/rig/wanted" : NULL, machine_store_limits().memory);
	rig_exec(&rig, 0, SERVER_PID);
	rig_map(&rig, 0, SERVER_PID, 0x10000, 0x10000, "/rig/wanted");
	for (uint32_t n = 1; n <= age; n++) {
		short_process();
		if (resets && n % 2000 == 1000) {
			rig_dump(&rig);
			rig_reset(&rig);
		}
	}
	while (read(channel, &go, 1) == 1 && go) {
		struct result result = { .ns = take_turn() };

		result.resident_kb = peak_resident_kb();
		CHECK(write(channel, &result, sizeof(result)) == sizeof(result));
	}
	_exit(0);
}

static int compare_costs(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static bool compare_ages(bool filtered, bool resets)
{
	double costs[ARRAY_SIZE(ages)][TURNS];
	struct result turn;
	int channels[ARRAY_SIZE(ages)][2];
	double ratio;
	long resident_kb = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ages); i++) {
		CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channels[i]) == 0);
		if (fork() == 0)
			be_collector(channels[i][1], ages[i], filtered, resets);
		close(channels[i][1]);
	}
	for (int n = 0; n < TURNS; n++) {
		for (size_t i = 0; i < ARRAY_SIZE(ages); i++) {
			CHECK(write(channels[i][0], "1", 1) == 1 &&
			      read(channels[i][0], &turn, sizeof(turn)) == sizeof(turn));
			costs[i][n] = turn.ns;
			resident_kb = MAX(resident_kb, turn.resident_kb);
		}
	}
	printf("%-7s %-7s", filtered ? "yes" : "no", resets ? "yes" : "no");
	for (size_t i = 0; i < ARRAY_SIZE(ages); i++) {
		CHECK(write(channels[i][0], "", 1) == 1 && wait(NULL) > 0);
		qsort(costs[i], TURNS, sizeof(double), compare_costs);
		printf(" %10.1f", costs[i][TURNS / 2]);
	}
	ratio = costs[ARRAY_SIZE(ages) - 1][TURNS / 2] / costs[0][TURNS / 2];
	printf(" %7.2f %9ld\n", ratio, resident_kb);
	fflush(stdout);
	return ratio <= MAX_RATIO && resident_kb < MAX_RESIDENT_KB;
}

static void cost_and_memory_stay_flat(void)
{
	bool met = true;
	cpu_set_t one;

	/* A machine's CPUs need not be equally fast, or equally busy. */
	CPU_ZERO(&one);
	CPU_SET((size_t)MAX(sched_getcpu(), 0), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);

	printf("Nanoseconds for a sample, after this many processes:\n%-7s %-7s", "filter",
	       "resets");
	for (size_t i = 0; i < ARRAY_SIZE(ages); i++)
		printf(" %10u", ages[i]);
	printf(" %7s %9s\n", "ratio", "peak kB");
	fflush(stdout);
	for (int i = 0; i < 4; i++)
		met &= compare_ages(i & 1, i < 2);
	CHECK(met);
}

int main(void)
{
	return check_run(&(struct test)TEST(cost_and_memory_stay_flat), 1);
}
