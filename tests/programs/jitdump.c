/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A JIT that lists its code in a jitdump, uses one address twice, and then moves the code. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define PAGE 4096
#define CODE_SIZE 128
#define NAME_SIZE 16

enum {
	LOAD,
	MOVE,
	DEBUG_INFO
};

struct record {
	uint32_t type, size;
	uint64_t time;
};

static int dump;

static uint64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec;
}

static void put(const void *bytes, size_t size)
{
	if (write(dump, bytes, size) < 0)
		exit(1);
}

static void put_record(uint32_t type, const void *body, size_t size)
{
	put(&(struct record){ type, sizeof(struct record) + size, now() }, sizeof(struct record));
	put(body, size);
}

static void spin(volatile unsigned long count)
{
	while (count)
		count--;
}

static void load(char *code, const char *name, uint64_t index, uint32_t line)
{
	struct {
		uint64_t address, count, line_address;
		uint32_t line, discriminator;
		char file[NAME_SIZE];
	} lines = { (uintptr_t)code, 1, (uintptr_t)code, line, 0, "script.x" };
	struct {
		uint32_t pid, tid;
		uint64_t vma, address, size, index;
		char name_and_code[NAME_SIZE + CODE_SIZE];
	} body = { getpid(), getpid(), (uintptr_t)code, (uintptr_t)code, CODE_SIZE, index, "" };

	memcpy(code, (void *)spin, CODE_SIZE);
	snprintf(body.name_and_code, NAME_SIZE, "%s", name);
	put_record(DEBUG_INFO, &lines, sizeof(lines));
	put_record(LOAD, &body, sizeof(body));
}

static void move(char *from, char *to, uint64_t index)
{
	struct {
		uint32_t pid, tid;
		uint64_t vma, from, to, size, index;
	} body = { getpid(),	  getpid(),  (uintptr_t)to, (uintptr_t)from,
		   (uintptr_t)to, CODE_SIZE, index };

	memcpy(to, from, CODE_SIZE);
	put_record(MOVE, &body, sizeof(body));
}

static void run(const char *code, int64_t ms)
{
	for (int64_t end = cpu_us() + 1000 * ms; cpu_us() < end;)
		((void (*)(unsigned long))code)(100000);
}

int main(void)
{
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header = { 0x4a695444, 1, sizeof(header), 0, 0, getpid(), now(), 0 };
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT, 0600);
	put(&header, sizeof(header));
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		return 1;
	load(code, "earlier", 1, 11);
	run(code, 600);
	load(code, "later", 2, 22);
	run(code, 500);
	move(code, code + PAGE / 2, 2);
	run(code + PAGE / 2, 500);
	return 0;
}
