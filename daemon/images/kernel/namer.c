/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/namer.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#define FORMAT "%pS" /* which gives NAME+OFFSET/SIZE, and then any module in brackets */

static int bpf(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* The kernel wants all that a command does not use to be 0, padding too. */
static union bpf_attr *cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

/* An array of one element. */
static int make_map(uint32_t size, uint32_t flags)
{
	union bpf_attr attr;

	cleared(&attr)->map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = size;
	attr.max_entries = 1;
	attr.map_flags = flags;
	return bpf(BPF_MAP_CREATE, &attr);
}

static bool use_element(int command, int map, const void *value)
{
	const uint32_t only = 0;
	union bpf_attr attr;

	cleared(&attr)->map_fd = (uint32_t)map;
	attr.key = command == BPF_MAP_FREEZE ? 0 : (uintptr_t)&only;
	attr.value = (uintptr_t)value;
	return bpf(command, &attr) == 0;
}

/* snprintf(result, NAMER_MAX_TEXT, format, the first argument) */
static int load_program(const struct namer *n)
{
	const struct bpf_insn code[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1, 0, 0 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, -8, 0 },
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, n->result },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, 0, 0, NAMER_MAX_TEXT },
		{ BPF_LD | BPF_DW, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, n->format },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_5, 0, 0, 8 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, 165 }, /* bpf_snprintf, which older headers lack */
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	union bpf_attr attr;

	cleared(&attr)->prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = ARRAY_SIZE(code);
	attr.license = (uintptr_t) "GPL";
	return bpf(BPF_PROG_LOAD, &attr);
}

bool namer_open(struct namer *n)
{
	*n = (struct namer){ -1, make_map(sizeof(FORMAT), BPF_F_RDONLY_PROG),
			     make_map(NAMER_MAX_TEXT, 0) };
	if (use_element(BPF_MAP_UPDATE_ELEM, n->format, FORMAT) &&
	    use_element(BPF_MAP_FREEZE, n->format, NULL))
		n->program = load_program(n);
	if (n->program < 0)
		namer_close(n);
	return n->program >= 0;
}

void namer_close(struct namer *n)
{
	const int fds[] = { n->program, n->format, n->result };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

bool namer_find(const struct namer *n, uint64_t address, struct named_function *out)
{
	union bpf_attr attr;
	char *plus, *end;

	cleared(&attr)->test.prog_fd = (uint32_t)n->program;
	attr.test.ctx_in = (uintptr_t)&address;
	attr.test.ctx_size_in = sizeof(address);
	if (bpf(BPF_PROG_TEST_RUN, &attr) < 0 ||
	    !use_element(BPF_MAP_LOOKUP_ELEM, n->result, out->name) ||
	    !(plus = strrchr(out->name, '+')))
		return false;
	*plus = 0;
	out->start = address - strtoull(plus + 1, &end, 16);
	out->size = *end == '/' ? strtoull(end + 1, &end, 16) : 0;
	/* BPF programs come and go, and so their names would not hold for the next session. */
	return out->size && !*end && !text_starts_with(out->name, "bpf_prog_") &&
	       !text_starts_with(out->name, "bpf_trampoline_");
}
