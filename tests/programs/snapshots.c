/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Linked into a program for AArch64 or ARM, this samples it and prints records for the replay
 * sampler. So a foreign program's real stacks can be put to an unwinder on the host.
 */
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>

#define WORDS_PER_LINE 200

#if defined(__aarch64__)
#define MACHINE EM_AARCH64
#define REGISTERS(context) ((const unsigned long *)(context)->uc_mcontext.regs)
enum {
	COUNT = 34,
	SP = 31,
	PC = 32
};
#elif defined(__arm__)
#define MACHINE EM_ARM
#define REGISTERS(context) (&(context)->uc_mcontext.arm_r0)
enum {
	COUNT = 17,
	SP = 13,
	PC = 15
};
#endif

#ifdef MACHINE
static const unsigned long *stack_end;

static void wait_for_next(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 700 }, NULL);
}

static void take(int number, siginfo_t *info, void *context)
{
	const unsigned long *registers = REGISTERS((ucontext_t *)context);
	const unsigned long *stack = (const unsigned long *)registers[SP];

	printf("registers %d", MACHINE);
	for (int i = 0; i < COUNT; i++)
		printf(" %lu", registers[i]);
	for (int i = 0; stack + i < stack_end; i++)
		printf(i % WORDS_PER_LINE ? " %lu" : "\nmemory %lu", stack[i]);
	printf("\nuser 1 1 %lu\n", registers[PC]);
	wait_for_next();
}

static __attribute__((constructor)) void begin(int argc, char **argv)
{
	stack_end = (const unsigned long *)argv;
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = take, .sa_flags = SA_SIGINFO },
		  NULL);
	wait_for_next();
}

static __attribute__((destructor)) void end(void)
{
	signal(SIGALRM, SIG_IGN);
}
#endif
