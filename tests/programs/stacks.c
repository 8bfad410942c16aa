/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stacks that are hard to unwind.  "stacks MS WAY..." spends that long in each way, or in all that
 * should come out whole.  The callers that each function can have are listed in stackcheck.py.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "burn.h"
#include "ways.h"

#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa, used))
#endif

static volatile unsigned sink;
static volatile sig_atomic_t interruptions;
static int64_t deadline;

static inline __attribute__((always_inline)) int goes_on(void)
{
	return cpu_us() < deadline;
}

/* It needs no frame at all. */
FRAME static void leaf(void)
{
	for (unsigned i = 0; i < BURN_STEPS; i++)
		sink = sink * 3 + 1;
}

FRAME static void spin(void)
{
	while (goes_on())
		leaf();
}

FRAME static int compare(const void *a, const void *b)
{
	for (unsigned i = 0; i < 20; i++)
		sink++;
	return *(const int *)a - *(const int *)b;
}

FRAME static void through_libc(void)
{
	static int numbers[1000];

	while (goes_on()) {
		for (unsigned i = 0; i < 1000; i++)
			numbers[i] = (int)((sink + i) * 2654435761U >> 8);
		qsort(numbers, 1000, sizeof(*numbers), compare);
	}
}

FRAME static void through_vdso(void)
{
	struct timespec now;

	while (goes_on())
		for (unsigned i = 0; i < BURN_STEPS / 100; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void through_plt(void)
{
	static const char *volatile text = "";

	while (goes_on())
		for (unsigned i = 0; i < BURN_STEPS / 10; i++)
			sink += (unsigned)strlen(text);
}

FRAME static void through_kernel(void)
{
	static char zeros[1 << 18];
	FILE *from = fopen("/dev/zero", "r");

	while (from && goes_on())
		sink += (unsigned)read(fileno(from), zeros, sizeof(zeros));
	if (from)
		fclose(from);
}

FRAME static void handler(int number)
{
	for (int64_t end = cpu_us() + 5000; cpu_us() < end;)
		leaf();
	interruptions += number;
}

FRAME static void handler_with_info(int number, siginfo_t *info, void *context)
{
	handler(number);
	sink += info && context;
}

FRAME static void interrupted(void)
{
	for (unsigned i = 0; i < BURN_STEPS && !interruptions; i++)
		sink++;
}

FRAME static void through_signals(void)
{
	struct itimerval soon = { .it_value.tv_usec = 1000 };

	for (unsigned round = 0; goes_on(); round++) {
		struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

		if (round % 2)
			action = (struct sigaction){ .sa_sigaction = handler_with_info,
						     .sa_flags = SA_SIGINFO | SA_ONSTACK };
		sigaction(SIGALRM, &action, NULL);
		interruptions = 0;
		setitimer(ITIMER_REAL, &soon, NULL);
		while (!interruptions)
			interrupted();
	}
}

FRAME static unsigned nothing(unsigned n)
{
	return n;
}

/* Nearly all of these two is prologue and epilogue. */
FRAME static unsigned saves_registers(unsigned a, unsigned b, unsigned c, unsigned d)
{
	volatile char locals[40];

	if (a % 4 == 0)
		return b;
	locals[0] = (char)a;
	return nothing(a) * a + b * nothing(c) + c * d + (unsigned)locals[0];
}

FRAME static unsigned saves_floats(double x, ...)
{
	return (unsigned)(x * nothing(1) + x);
}

FRAME static void through_edges(void)
{
	while (goes_on())
		for (unsigned i = 0; i < BURN_STEPS / 20; i++)
			sink += saves_registers(i, 2, 3, 4) + (i % 8 ? 0 : saves_floats(i, 1, 2));
}

FRAME static void allocates(size_t size)
{
	volatile char *room = alloca(size);

	room[0] = 0;
	if (size % 64)
		sink += nothing(1);
	else
		leaf();
	sink += (unsigned)room[0];
}

FRAME static void through_alloca(void)
{
	for (size_t i = 0; goes_on(); i++)
		for (size_t j = 0; j < 1000; j++)
			allocates(j ? 64 * j % 1024 + 1 : 64 * (1 + i % 100));
}

FRAME static void realigns(size_t size)
{
	volatile char aligned[64] __attribute__((aligned(64))), *room = alloca(size);

	aligned[0] = room[0] = 0;
	if (size == 64)
		leaf();
	sink += (unsigned)(aligned[0] + room[0]);
}

FRAME static void through_realigned(void)
{
	while (goes_on())
		for (size_t i = 0; i < BURN_STEPS / 10; i++)
			realigns(i ? 16 : 64);
}

FRAME static void recurses(unsigned depth)
{
	if (depth)
		recurses(depth - 1);
	else
		spin();
	sink++;
}

FRAME static void through_recursion(void)
{
	recurses(99);
	sink++;
}

/* Touches its frame, since a copy of the stack stops at a page that has never been used. */
FRAME static void has_large_frame(unsigned depth)
{
	volatile char room[18000];

	for (size_t i = 0; i < sizeof(room); i += 1000)
		room[i] = 0;
	if (depth)
		has_large_frame(depth - 1);
	else
		spin();
	sink += (unsigned)room[0];
}

FRAME static void through_large_frames(void)
{
	has_large_frame(2);
	sink++;
}

FRAME static void through_untouched(void)
{
	volatile char room[50000];

	room[0] = 0;
	spin();
	sink += (unsigned)room[0];
}

FRAME static void through_signal_stack(void)
{
	static char room[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	through_signals();
	sink++;
}

FRAME static void too_large(void)
{
	has_large_frame(4);
	sink++;
}

FRAME static void *in_thread(void *us)
{
	deadline = cpu_us() + *(int64_t *)us;
	spin();
	return NULL;
}

FRAME static void through_thread(void)
{
	int64_t us = deadline - cpu_us();
	pthread_t thread;

	if (pthread_create(&thread, NULL, in_thread, &us) == 0)
		pthread_join(thread, NULL);
}

FRAME static __attribute__((noreturn)) void never_returns(void)
{
	spin();
	exit(0);
}

/* Its return address is the first byte of whatever comes next. */
FRAME static void ends_with_call(void)
{
	never_returns();
}

#ifdef __x86_64__
/* It has no table, and leaves on the stack and in the frame pointer what looks like a frame. */
void undescribed(void (*call)(void));
__asm__(".text\n.type undescribed, @function\nundescribed: push %rbp\n"
	"lea leaf+1(%rip), %rax\n push %rax\n push %rax\n mov %rsp, %rbp\n call *%rdi\n"
	"add $16, %rsp\n pop %rbp\n ret\n.size undescribed, .-undescribed\n");

FRAME static void through_assembly(void)
{
	undescribed(spin);
	sink++;
}

/* Keeps the frame pointer below its stack pointer, and counts in that register. */
void in_red_zone(long steps);
__asm__(".text\n.type in_red_zone, @function\nin_red_zone: .cfi_startproc\n"
	"mov %rbp, -8(%rsp)\n .cfi_offset %rbp, -16\n mov %rdi, %rbp\n"
	"1: dec %rbp\n jnz 1b\n mov -8(%rsp), %rbp\n .cfi_restore %rbp\n ret\n"
	".cfi_endproc\n.size in_red_zone, .-in_red_zone\n");

/* Aligns its stack and keeps the old pointer there, as cryptographic code does. */
void by_expression(long steps);
__asm__(".text\n.type by_expression, @function\nby_expression: .cfi_startproc\n"
	"mov %rsp, %rax\n .cfi_def_cfa_register %rax\n sub $200, %rsp\n and $-64, %rsp\n"
	"mov %rax, 24(%rsp)\n .cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8\n"
	"1: dec %rdi\n jnz 1b\n mov 24(%rsp), %rsp\n .cfi_def_cfa %rsp, 8\n ret\n"
	".cfi_endproc\n.size by_expression, .-by_expression\n");

FRAME static void through_red_zone(void)
{
	for (int i = 0; i < 200; i++) {
		in_red_zone(1000000);
		by_expression(1000000);
	}
}
#endif

static const struct way ways[] = {
	{ "too_large", too_large },
	{ "untouched", through_untouched },
	{ "signal_stack", through_signal_stack },
#ifdef __x86_64__
	{ "assembly", through_assembly },
	{ "red_zone", through_red_zone },
#endif
	{ "libc", through_libc },
	{ "vdso", through_vdso },
	{ "plt", through_plt },
	{ "kernel", through_kernel },
	{ "signals", through_signals },
	{ "edges", through_edges },
	{ "alloca", through_alloca },
	{ "realigned", through_realigned },
	{ "recursion", through_recursion },
	{ "large_frames", through_large_frames },
	{ "thread", through_thread },
	{ "noreturn", ends_with_call },
	{ NULL, NULL },
};

int main(int argc, char **argv)
{
	int usual = 0;

	for (size_t i = 0; argc > 1 && ways[i].name; i++) {
		int wanted;

		/* Those before this one are not expected to come out whole. */
		usual |= ways[i].run == through_libc;
		wanted = argc == 2 && usual;
		for (int j = 2; j < argc; j++)
			wanted |= strcmp(argv[j], ways[i].name) == 0;
		deadline = cpu_us() + 1000 * strtol(argv[1], NULL, 10);
		if (wanted)
			ways[i].run();
	}
	return 0;
}
