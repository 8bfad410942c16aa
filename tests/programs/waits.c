/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * waits WAY MILLISECONDS: threads that wait in known ways for about that long.  Each prints lines
 * of its name, a function, and the seconds that it spent off the CPU there, by its own clocks; and
 * at its end, "wall" and the length of its life.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"
#include "ways.h"

#define NOINLINE __attribute__((noinline))
#define MAX_THREADS 4

BURNER(burn, 1)

struct job {
	const char *thread;
	struct {
		const char *name;
		void (*run)(void);
	} steps[2]; /* taken in turn */
	int rounds;
};

static int64_t length_us;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2], file;
static volatile int returns; /* so that no call becomes a jump */

static int64_t wall_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *work(void *argument)
{
	const struct job *job = argument;
	int64_t began = wall_us(), off[2] = { 0 }, idle = began - cpu_us();

	prctl(PR_SET_NAME, job->thread);
	for (int round = 0; job->rounds ? round < job->rounds : wall_us() < began + length_us;
	     round++) {
		for (int i = 0; i < 2 && job->steps[i].run; i++) {
			int64_t before = idle;

			job->steps[i].run();
			idle = wall_us() - cpu_us();
			off[i] += idle - before;
		}
	}
	for (int i = 0; i < 2 && job->steps[i].run; i++)
		printf("%s %s %.6f\n", job->thread, job->steps[i].name, (double)off[i] / 1e6);
	printf("%s wall %.6f\n", job->thread, (double)(wall_us() - began) / 1e6);
	return NULL;
}

static void run_all(struct job *jobs, int count)
{
	pthread_t threads[MAX_THREADS];

	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, &jobs[i]))
			exit(1);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

#define STEP(function)                                                                             \
	{                                                                                          \
#function, function                                                                \
	}

static NOINLINE void long_nap(void)
{
	returns += usleep((useconds_t)(length_us * 3 / 16));
}

static NOINLINE void short_nap(void)
{
	returns += usleep((useconds_t)(length_us / 16));
}

static void sleeps(void)
{
	run_all(&(struct job){ "sleeper", { STEP(long_nap), STEP(short_nap) }, 4 }, 1);
}

static NOINLINE void take_lock(void)
{
	returns += pthread_mutex_lock(&lock);
}

static NOINLINE void hold_lock(void)
{
	usleep((useconds_t)(length_us / 8));
	pthread_mutex_unlock(&lock);
	returns += usleep(1000);
}

static void locks(void)
{
	run_all((struct job[]){ { "first", { STEP(take_lock), STEP(hold_lock) }, 4 },
				{ "second", { STEP(take_lock), STEP(hold_lock) }, 4 } },
		2);
}

static NOINLINE void produce(void)
{
	usleep((useconds_t)(length_us / 8));
	returns += (int)write(there[1], "", 1);
}

static NOINLINE void consume(void)
{
	char byte;

	returns += (int)read(there[0], &byte, 1);
}

static void pipes(void)
{
	run_all((struct job[]){ { "producer", { STEP(produce) }, 8 },
				{ "consumer", { STEP(consume) }, 8 } },
		2);
}

static NOINLINE void commit(void)
{
	static char page[4096];

	returns += (int)write(file, page, sizeof(page)) + fsync(file);
}

static void syncs(void)
{
	file = open("synced", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	run_all(&(struct job){ "committer", { STEP(commit) }, 0 }, 1);
}

static NOINLINE void compete(void)
{
	burn(length_us / 4);
	returns++;
}

static void keep_to_one_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

/* Four threads, named "a" to "d", each do the job. */
static void crowd_one_cpu(struct job job)
{
	static const char *const names[MAX_THREADS] = { "a", "b", "c", "d" };
	struct job jobs[MAX_THREADS];

	for (int i = 0; i < MAX_THREADS; i++) {
		jobs[i] = job;
		jobs[i].thread = names[i];
	}
	keep_to_one_cpu();
	run_all(jobs, MAX_THREADS);
}

static void crowds(void)
{
	crowd_one_cpu((struct job){ .steps = { STEP(compete) }, .rounds = 1 });
}

static NOINLINE void take_turn(void)
{
	burn(10000);
	returns++;
}

static NOINLINE void rest(void)
{
	returns += usleep(10000);
}

/* Each thread is preempted a few times between two sleeps. */
static void alternates(void)
{
	crowd_one_cpu((struct job){ .steps = { STEP(take_turn), STEP(rest) } });
}

static NOINLINE void take_brief_turn(void)
{
	burn(200);
	returns++;
}

static NOINLINE void rest_briefly(void)
{
	returns += usleep(100);
}

/* The threads mostly wait for the CPU after they have woken, and are seldom preempted. */
static void flickers(void)
{
	crowd_one_cpu((struct job){ .steps = { STEP(take_brief_turn), STEP(rest_briefly) } });
}

static NOINLINE void serve(void)
{
	char byte;

	returns += (int)write(there[1], "", 1) + (int)read(back[0], &byte, 1);
}

static void *echo(void *unused)
{
	char byte;

	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	return unused;
}

/* Switches as fast as it can, beside a thread whose waits are long. */
static void storms(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, echo, NULL);
	run_all((struct job[]){ { "server", { STEP(serve) }, 0 },
				{ "sleeper", { STEP(long_nap), STEP(short_nap) }, 4 } },
		2);
}

/* The same on two CPUs, so that no switch is between two of ours.  Prints the CPU time. */
static void rallies(void)
{
	cpu_set_t others;
	pthread_t thread;

	pthread_create(&thread, NULL, echo, NULL);
	sched_getaffinity(0, sizeof(others), &others);
	keep_to_one_cpu();
	CPU_CLR(sched_getcpu(), &others);
	pthread_setaffinity_np(thread, sizeof(others), &others);
	while (clock() < length_us)
		for (int i = 0; i < 100; i++)
			serve();
	printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
}

static NOINLINE void deadlocks(void)
{
	puts("locked");
	take_lock();
	take_lock();
	returns++;
}

static void *brief(void *unused)
{
	usleep(50);
	return unused;
}

static void *stuck(void *unused)
{
	pause();
	return unused;
}

/* One thread never wakes, while thousands come and go. */
static void churns(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, stuck, NULL);
	for (int i = 0; i < 3500; i++) {
		pthread_create(&thread, NULL, brief, NULL);
		pthread_join(thread, NULL);
		usleep(400);
	}
	usleep((useconds_t)length_us);
}

#define SWARM 1500
#define HERD 190

static struct {
	pthread_t thread;
	int64_t life_us;
} many[SWARM];

static void *doze(void *life_us)
{
	int64_t began = wall_us();

	while (wall_us() - began < length_us)
		usleep(50000);
	*(int64_t *)life_us = wall_us() - began;
	return NULL;
}

static void start_threads(int count, void *(*body)(void *life_us))
{
	for (int i = 0; i < count; i++) {
		if (pthread_create(&many[i].thread, NULL, body, &many[i].life_us))
			exit(1);
		usleep(500); /* a burst of forks or exits could overflow the sideband's ring */
	}
}

static void print_lives(int count)
{
	double seconds = 0;

	for (int i = 0; i < count; i++) {
		pthread_join(many[i].thread, NULL);
		seconds += (double)many[i].life_us / 1e6;
	}
	printf("%f\n", seconds);
}

/* So many threads wake that their switches cannot be traced for long.  Prints their lives' sum. */
static void swarms(void)
{
	start_threads(SWARM, doze);
	print_lives(SWARM);
}

static int64_t stampede_at;

static NOINLINE void scurry(int depth)
{
	usleep(1);
	if (depth)
		scurry(depth - 1);
	returns++;
}

/* Most wake at once, with new stacks enough to end the tracing.  The rest wake in that time. */
static void *bolt(void *life_us)
{
	static int started;
	int late = __sync_fetch_and_add(&started, 1) - HERD / 5 * 3;
	int64_t began = wall_us();

	if (began < stampede_at)
		usleep((useconds_t)(stampede_at - began + (late > 0 ? late * 500 : 0)));
	if (late < 0)
		scurry(6);
	*(int64_t *)life_us = wall_us() - began;
	return NULL;
}

static void stampedes(void)
{
	stampede_at = wall_us() + length_us;
	start_threads(HERD, bolt);
	print_lives(HERD);
}

static const struct way ways[] = {
	{ WAY(sleeps) },     { WAY(locks) },	{ WAY(pipes) },	    { WAY(syncs) },
	{ WAY(crowds) },     { WAY(storms) },	{ WAY(deadlocks) }, { WAY(churns) },
	{ WAY(alternates) }, { WAY(flickers) }, { WAY(rallies) },   { WAY(swarms) },
	{ WAY(stampedes) },  { NULL, NULL },
};

int main(int argc, char **argv)
{
	if (argc < 3 || pipe(there) || pipe(back))
		return 2;
	length_us = 1000 * strtoll(argv[2], NULL, 10);
	setvbuf(stdout, NULL, _IOLBF, 0);
	return run_way(ways, argc, argv);
}
