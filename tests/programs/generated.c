/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "generated WAY" runs x86-64 code that is in no file, and prints its pid. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "ways.h"

#define PAGE 4096
#define ALL (PROT_READ | PROT_WRITE | PROT_EXEC)
#define US 300000

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

BURNER(leaf, 1)

static void *in_memory(const void *code, size_t size)
{
	return memcpy(mmap(NULL, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, size);
}

static void run(void *code)
{
	for (int64_t end = cpu_us() + US; cpu_us() < end;)
		((void (*)(long))code)(500000);
}

static void *announced(void *code)
{
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	fprintf(map, "%p %zx count down\n", code, sizeof(count_down));
	fclose(map);
	return code;
}

static void memfd(void)
{
	int fd = memfd_create("code", 0);

	if (write(fd, count_down, sizeof(count_down)) > 0)
		run(announced(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0)));
}

static void forked(void)
{
	void *code = announced(in_memory(count_down, sizeof(count_down)));

	if (fork() == 0) {
		run(code);
		_exit(0);
	}
	wait(NULL);
}

/* The parent names an address after the fork, where the child has code of its own. */
static void diverged(void)
{
	void *code = in_memory(count_down, sizeof(count_down));

	if (fork() == 0) {
		usleep(100000);
		run(code);
		_exit(0);
	}
	usleep(50000);
	announced(code);
	wait(NULL);
}

static __attribute__((noinline)) void called(void)
{
	leaf(US);
}

static __attribute__((noinline)) void trampoline(void)
{
	/* sub $24, %rsp; call *%rdi; add $24, %rsp; ret */
	static const unsigned char code[] = { 0x48, 0x83, 0xec, 24, 0xff, 0xd7,
					      0x48, 0x83, 0xc4, 24, 0xc3 };

	((void (*)(void (*)(void)))in_memory(code, sizeof(code)))(called);
}

/* A function on a page of its own. */
extern char movable[];
__asm__(".pushsection .text\n.balign 4096\n.type movable, @function\n"
	"movable: dec %rdi\njnz movable\nret\n.size movable, . - movable\n"
	".balign 4096\n.popsection");

static void replace_text(const void *code, size_t size)
{
	static char copy[PAGE];

	memcpy(copy, code, size);
	if (mmap(movable, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
		 0) != movable)
		return;
	memcpy(movable, copy, PAGE);
	mprotect(movable, PAGE, PROT_READ | PROT_EXEC);
	/* For long enough that the mappings are checked again. */
	for (int i = 0; i < 4; i++)
		run(movable);
}

static void moved_text(void)
{
	replace_text(movable, PAGE);
}

static void remapped_text(void)
{
	mremap(in_memory(movable, PAGE), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, movable);
	for (int i = 0; i < 4; i++)
		run(movable);
}

static void other_text(void)
{
	replace_text("\x90\x48\xff\xcf\x75\xfb\xc3", 7);
}

int main(int argc, char **argv)
{
	static const struct way ways[] = { { WAY(memfd) },	{ WAY(forked) },
					   { WAY(diverged) },	{ WAY(remapped_text) },
					   { WAY(trampoline) }, { WAY(moved_text) },
					   { WAY(other_text) } };

	printf("%d\n", getpid());
	fflush(stdout);
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	return 0;
}
