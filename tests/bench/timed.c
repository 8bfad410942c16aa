/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * "timed FILE COMMAND...": runs the command, and writes three figures to the file: the CPU seconds
 * of both of us, those of the command, and its peak resident kB.
 */
#include <sys/resource.h>
#include <sys/wait.h>

static double seconds(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	int status = 1;
	pid_t child = argc > 2 ? fork() : -1;
	struct rusage usage;
	FILE *out;

	if (child == 0) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || !(out = fopen(argv[1], "w")))
		return 1;
	getrusage(RUSAGE_CHILDREN, &usage);
	fprintf(out, "%f %f %ld\n", seconds(RUSAGE_SELF) + seconds(RUSAGE_CHILDREN),
		seconds(RUSAGE_CHILDREN), usage.ru_maxrss);
	return fclose(out) != 0 || status != 0;
}
