/* SPDX-License-Identifier: GPL-2.0-or-later */
/* service WAY [ARGUMENT...]: what servers do to their names, their children and their time. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "ways.h"

#define SPELL 200000 /* microseconds */

BURNER(in_master, 1)
BURNER(in_old_worker, 2)
BURNER(in_new_worker, 3)
BURNER(first_job, 4)
BURNER(second_job, 5)
BURNER(steady, 6)
BURNER(spike, 7)

static char **words;
static size_t title_room;

static void await_line(void)
{
	char byte;

	if (read(STDIN_FILENO, &byte, 1) < 0)
		exit(1);
}

/* Each of two processes works when it has read a line, and the master then starts a third. */
static void pool(void)
{
	if (fork() == 0) {
		await_line();
		in_old_worker(SPELL);
		_exit(0);
	}
	puts("ready");
	await_line();
	in_master(SPELL);
	if (fork() == 0) {
		in_new_worker(SPELL);
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
}

/* As PostgreSQL and nginx do it. */
static void set_title(const char *title)
{
	strncpy(words[0], title, title_room);
}

static void retitles(void)
{
	set_title("db: SELECT");
	first_job(2L * SPELL);
	set_title("db: UPDATE");
	second_job(2L * SPELL);
}

static void *renamed_thread(void *unused)
{
	prctl(PR_SET_NAME, "reader");
	first_job(SPELL);
	prctl(PR_SET_NAME, "writer");
	second_job(SPELL);
	return unused;
}

static void renames(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, renamed_thread, NULL) == 0)
		pthread_join(thread, NULL);
	in_master(SPELL);
}

/* Prints the seconds from its start to that of the spike, and to its end. */
static void spikes(void)
{
	struct timespec at[3];

	clock_gettime(CLOCK_MONOTONIC, &at[0]);
	steady(6L * SPELL);
	clock_gettime(CLOCK_MONOTONIC, &at[1]);
	spike(3L * SPELL / 2);
	clock_gettime(CLOCK_MONOTONIC, &at[2]);
	steady(4L * SPELL);
	for (int i = 1; i < 3; i++)
		printf("%.3f\n", (double)(at[i].tv_sec - at[0].tv_sec) +
					 (double)(at[i].tv_nsec - at[0].tv_nsec) / 1e9);
}

/* FIRST SECOND: the milliseconds of each job. */
static void works(void)
{
	first_job(1000 * strtol(words[2], NULL, 10));
	second_job(1000 * strtol(words[3], NULL, 10));
}

static const struct way ways[] = {
	{ WAY(pool) },	 { WAY(retitles) }, { WAY(renames) },
	{ WAY(spikes) }, { WAY(works) },    { NULL, NULL },
};

int main(int argc, char **argv)
{
	words = argv;
	title_room = (size_t)(strchr(argv[argc - 1], 0) - argv[0]);
	setvbuf(stdout, NULL, _IONBF, 0);
	return run_way(ways, argc, argv);
}
