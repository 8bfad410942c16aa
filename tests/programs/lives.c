/* SPDX-License-Identifier: GPL-2.0-or-later */
/* lives WAY [ARGUMENT...]: the ways in which a process can make attribution hard. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "ways.h"

#define SPELL 200000 /* microseconds */
#define PAGE 4096L
#define SKIP 77

BURNER(in_parent, 1)
BURNER(never_runs, 2)
BURNER(in_child, 3)
BURNER(in_thread, 4)

static char **arguments;

static void need(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

/* Says that we have got this far, and waits for a line. */
static void rendezvous(void)
{
	char byte;

	need(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) >= 0, "rendezvous");
}

static pthread_t start_thread(void *(*body)(void *))
{
	pthread_t thread;

	need(pthread_create(&thread, NULL, body, NULL) == 0, "pthread_create");
	return thread;
}

static void *burn_thread(void *unused)
{
	in_thread(SPELL);
	return unused;
}

static void *exec_thread(void *unused)
{
	in_thread(SPELL);
	execv(arguments[0], arguments);
	return unused;
}

static void *late_thread(void *unused)
{
	usleep(50000);
	rendezvous();
	in_thread(SPELL);
	pthread_join(start_thread(burn_thread), NULL);
	return unused;
}

static void forks(void)
{
	if (fork() == 0) {
		in_child(SPELL);
		_exit(0);
	}
	in_parent(SPELL);
	wait(NULL);
}

static void execs_from_thread(void)
{
	pthread_join(start_thread(exec_thread), NULL);
}

/* The first thread has had more turns and more time than the one that takes its place. */
static void execs_from_younger_thread(void)
{
	for (int i = 0; i < 300; i++)
		usleep(100);
	in_parent(2 * SPELL);
	execs_from_thread();
}

static void *nap_and_exec(void *unused)
{
	usleep(SPELL);
	execv(arguments[0], arguments);
	return unused;
}

static void execs_after_first_thread_exits(void)
{
	start_thread(nap_and_exec);
	pthread_exit(NULL);
}

static void first_thread_exits(void)
{
	start_thread(late_thread);
	pthread_exit(NULL);
}

static void threads(void)
{
	pthread_t thread = start_thread(late_thread);

	pthread_join(thread, NULL);
	in_parent(SPELL);
}

static void *brief_thread(void *unused)
{
	in_thread(SPELL / 100);
	return unused;
}

static void threads_in_turn(void)
{
	for (int round = 0; round < 100; round++) {
		in_parent(SPELL / 100);
		pthread_join(start_thread(brief_thread), NULL);
	}
}

static void *lingering_thread(void *unused)
{
	usleep(2500000);
	in_thread(5L * SPELL);
	return unused;
}

/* The second thread rests for long enough that the collector has slowed down. */
static void first_thread_exits_late(void)
{
	start_thread(lingering_thread);
	rendezvous();
	pthread_exit(NULL);
}

static void *run_plugin(const char *path, int64_t us)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*const *work)(int64_t) = library ? dlsym(library, "work") : NULL;

	need(work != NULL, path);
	printf("%p\n", (const void *)work);
	(*work)(us);
	return library;
}

static void swaps_libraries(void)
{
	for (int round = 0; round < 10; round++) {
		dlclose(run_plugin(arguments[0], SPELL / 10));
		dlclose(run_plugin(arguments[1], SPELL / 10));
	}
}

/* PATH COMMAND: runs the library there before and after the command has replaced it. */
static void reloads(void)
{
	dlclose(run_plugin(arguments[0], SPELL));
	need(system(arguments[1]) == 0, arguments[1]); /* NOLINT(cert-env33-c) */
	dlclose(run_plugin(arguments[0], SPELL));
}

/* Swaps them behind a flood of news that overflows a stopped collector's buffer. */
static void swaps_unseen(void)
{
	void *library = dlopen(arguments[0], RTLD_NOW);

	rendezvous();
	for (int i = 0; i < 50000; i++)
		munmap(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
	dlclose(library);
	library = run_plugin(arguments[1], SPELL);
	rendezvous();
	dlclose(run_plugin(arguments[1], SPELL));
	rendezvous();
	dlclose(library);
}

static void loads_many(void)
{
	char path[4096];

	for (long i = 0, count = strtol(arguments[1], NULL, 10); i < count; i++) {
		snprintf(path, sizeof(path), "%s/%ld.so", arguments[0], i);
		dlclose(run_plugin(path, 1000));
	}
}

static void spin(volatile unsigned long count)
{
	while (count)
		count--;
}

/* Runs a copy of spin() in memory with no file, and then again where mremap() has moved it. */
static void makes_code(void)
{
	char *code =
		mmap(NULL, 8 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, (void *)spin, 128);
	need(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0, "mprotect");
	for (int place = 0; place < 2; place++) {
		for (int64_t end = cpu_us() + 2 * (int64_t)SPELL; cpu_us() < end;)
			((void (*)(unsigned long))code)(100000);
		code = mremap(code, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code + 3 * PAGE);
	}
}

static void makes_code_on_request(void)
{
	for (int round = 0; round < 8; round++) {
		rendezvous();
		makes_code();
	}
}

static void splits_its_text(void)
{
	char *page = (char *)in_child - (uintptr_t)in_child % PAGE;

	need(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0, "mprotect");
	in_child(SPELL);
	need(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0, "mprotect");
	in_parent(SPELL);
}

static int relay(void (*callee)(void))
{
	callee();
	return 1;
}

/* The generated code is in every stack, and has no samples of its own. */
static void calls_from_made_code(void)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, (void *)relay, 64);
	((int (*)(void (*)(void)))code)(splits_its_text);
}

static void reads_the_clock(void)
{
	struct timespec now;

	for (int64_t end = cpu_us() + SPELL; cpu_us() < end;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static void calls_the_kernel(void)
{
	static char zeros[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	for (int64_t end = cpu_us() + SPELL; cpu_us() < end;)
		need(read(fd, zeros, sizeof(zeros)) > 0, "read");
}

__attribute__((noinline)) void touches_pages(void)
{
	volatile char *memory =
		mmap(NULL, 3000 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, 3000 * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < 3000; i++)
		memory[i * PAGE] = 1;
	in_parent(SPELL);
}

/* COUNT PROGRAM [ARGUMENT...] */
static void spawns(void)
{
	for (long left = strtol(arguments[0], NULL, 10); left > 0; left--) {
		if (fork() == 0)
			_exit(execv(arguments[1], arguments + 1));
		wait(NULL);
	}
}

static void forks_often(void)
{
	for (int round = 0; round < 2000; round++) {
		in_parent(300);
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
}

/* Moves the code of the second library over that of the first, and runs it there. */
static void moves_code_over_code(void)
{
	char *work[2];

	for (int i = 0; i < 2; i++) {
		void *library = dlopen(arguments[i], RTLD_NOW);

		need(library != NULL, arguments[i]);
		work[i] = *(char **)dlsym(library, "work");
	}
	need(mremap(work[1] - (uintptr_t)work[1] % PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
		    work[0] - (uintptr_t)work[0] % PAGE) != MAP_FAILED,
	     "mremap");
	((void (*)(int64_t))work[0])(15L * SPELL);
	_exit(0);
}

/* Runs two programs in turn, all under one pid. */
static void reuses_a_pid(void)
{
	pid_t pid = 0;

	for (int round = 0; round < 20; round++) {
		uint64_t clone_args[10] = {
			[4] = SIGCHLD, [8] = pid ? (uintptr_t)&pid : 0, [9] = pid != 0
		};
		long child = syscall(SYS_clone3, clone_args, sizeof(clone_args));

		if (child == 0)
			_exit(execl(arguments[round % 2], "reused", "20", NULL));
		if (child < 0)
			exit(SKIP);
		pid = wait(NULL);
	}
}

static const struct way ways[] = {
	{ WAY(forks) },
	{ WAY(execs_from_thread) },
	{ WAY(execs_from_younger_thread) },
	{ WAY(execs_after_first_thread_exits) },
	{ WAY(first_thread_exits) },
	{ WAY(threads) },
	{ WAY(swaps_libraries) },
	{ WAY(swaps_unseen) },
	{ WAY(loads_many) },
	{ WAY(makes_code) },
	{ WAY(splits_its_text) },
	{ WAY(reads_the_clock) },
	{ WAY(calls_the_kernel) },
	{ WAY(touches_pages) },
	{ WAY(spawns) },
	{ WAY(reuses_a_pid) },
	{ WAY(calls_from_made_code) },
	{ WAY(reloads) },
	{ WAY(makes_code_on_request) },
	{ WAY(threads_in_turn) },
	{ WAY(first_thread_exits_late) },
	{ WAY(forks_often) },
	{ WAY(moves_code_over_code) },
	{ NULL, NULL },
};

int main(int argc, char **argv)
{
	arguments = argv + 2;
	setvbuf(stdout, NULL, _IONBF, 0);
	return run_way(ways, argc, argv);
}
