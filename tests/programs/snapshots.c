/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Linked into a program for another CPU, this samples it and prints records for the replay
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
#define REGISTER(saved, i) ((const unsigned long *)(saved).regs)[i]
enum {
	COUNT = 34,
	SP = 31,
	PC = 32
};
#elif defined(__arm__)
#define MACHINE EM_ARM
#define REGISTER(saved, i) (&(saved).arm_r0)[i]
enum {
	COUNT = 17,
	SP = 13,
	PC = 15
};
#elif defined(__mips__)
#define MACHINE EM_MIPS
#define REGISTER(saved, i) (unsigned long)((i) == PC ? (saved).pc : (saved).gregs[(i) % PC])
enum {
	COUNT = 33,
	SP = 29,
	PC = 32
};
#elif defined(__powerpc__)
#define MACHINE EM_PPC
#define REGISTER(saved, i) (saved).uc_regs->gregs[i]
enum {
	COUNT = 37,
	SP = 1,
	PC = 32
};
#elif defined(__riscv)
#define MACHINE EM_RISCV
#define REGISTER(saved, i) (saved).__gregs[i]
enum {
	COUNT = 32,
	SP = 2,
	PC = 0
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
	unsigned long registers[COUNT];
	const unsigned long *stack;

	for (int i = 0; i < COUNT; i++)
		registers[i] = REGISTER(((ucontext_t *)context)->uc_mcontext, i);
	stack = (const unsigned long *)registers[SP];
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
