/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * can_perf [all|bpf]: says why this process may not sample itself, or the whole system, or load a
 * BPF program for that; or nothing.
 */
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long load_program(void)
{
	struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV },
				   { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	attr.insn_cnt = 2;
	attr.insns = (uintptr_t)code;
	attr.license = (uintptr_t) "GPL";
	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.exclude_kernel = argc < 2 };

	if ((argc > 1 && strcmp(argv[1], "bpf") == 0
		     ? load_program()
		     : syscall(SYS_perf_event_open, &attr, argc > 1 ? -1 : 0, 0, -1, 0UL)) < 0)
		puts(strerror(errno));
	return 0;
}
