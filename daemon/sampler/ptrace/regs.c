/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/ptrace/regs.h"

#include <elf.h>
#include <sys/uio.h>

#include "daemon/unwind/arch.h"

#if (defined(__x86_64__) && !defined(__ILP32__)) || defined(__i386__)
#include "daemon/sampler/ptrace/abi/x86.h"
#elif defined(__arm__)
#include "daemon/sampler/ptrace/abi/arm.h"
#elif defined(__aarch64__)
#include "daemon/sampler/ptrace/abi/aarch64.h"
#elif defined(__riscv)
#include "daemon/sampler/ptrace/abi/riscv.h"
#elif defined(__powerpc__)
#include "daemon/sampler/ptrace/abi/powerpc.h"
#elif defined(__mips__)
#include "daemon/sampler/ptrace/abi/mips.h"
#else
#include "daemon/sampler/ptrace/abi/unknown.h"
#endif

#define GET_REGSET 0x4204 /* Linux 2.6.34 */
#define SET_REGSET 0x4205
#define GET_REGS 12 /* what x86, ARM and PowerPC had before */
#define SET_REGS 13

static const unsigned char arg_index[6] = { ARGUMENTS };

bool regs_are_supported(void)
{
#ifdef UNSUPPORTED
	return false;
#else
	return true;
#endif
}

bool regs_first_argument_is_lost(void)
{
#ifdef LOSES_FIRST_ARGUMENT
	return true;
#else
	return false;
#endif
}

bool regs_at_entry(const struct regs *regs, unsigned long *first_argument)
{
	/* For the length of the stop, the kernel puts 0 in x7 at an entry and 1 at an exit. */
	if (regs->word[7] == 0)
		*first_argument = regs->word[0];
	return regs->word[7] == 0;
}

static bool transfer(uint32_t tid, struct regs *regs, bool set)
{
#ifdef ONE_AT_A_TIME
	static const unsigned char indexes[] = { ONE_AT_A_TIME };
	bool ok = true;

	if (!set)
		memset(regs->word, 0, sizeof(regs->word));
	for (size_t i = 0; ok && i < ARRAY_SIZE(indexes); i++)
		ok = regs_ptrace(set ? PTRACE_POKEUSER : PTRACE_PEEKUSER, tid,
				 USER_INDEX(indexes[i]),
				 set ? regs->word[indexes[i]]
				     : (uintptr_t)&regs->word[indexes[i]]) == 0;
	return ok;
#else
	struct iovec io = { regs->word, set && regs->size ? regs->size : sizeof(regs->word) };
	int result = regs_ptrace(set ? SET_REGSET : GET_REGSET, tid, NT_PRSTATUS, (uintptr_t)&io);

	regs->size = result == 0 ? io.iov_len : 0;
	if (result == -EIO || result == -EINVAL)
		result = regs_ptrace(set ? SET_REGS : GET_REGS, tid, 0, (uintptr_t)regs->word);
	return result == 0;
#endif
}

static bool is_narrow(UNUSED const struct regs *regs)
{
#ifdef NARROW_SIZE
	return regs->size == NARROW_SIZE;
#else
	return false;
#endif
}

bool regs_are_too_wide(UNUSED const struct regs *regs)
{
#ifdef OWN_SIZE
	return regs->size > OWN_SIZE;
#else
	return false;
#endif
}

bool regs_get(uint32_t tid, struct regs *regs)
{
	regs->first_argument = NULL;
	if (!transfer(tid, regs, false))
		return false;
#ifdef __x86_64__
	/* The older request gives a 32-bit thread's registers in our own layout. */
	if (is_narrow(regs)) {
		regs->size = 0;
		return regs_ptrace(GET_REGS, tid, 0, (uintptr_t)regs->word) == 0;
	}
#endif
	return true;
}

bool regs_set(uint32_t tid, const struct regs *regs)
{
	struct regs copy = *regs;

#ifdef __x86_64__
	return regs_ptrace(SET_REGS, tid, 0, (uintptr_t)copy.word) == 0;
#else
	return transfer(tid, &copy, true);
#endif
}

uint64_t regs_pc(const struct regs *regs)
{
#ifdef NARROW_SIZE
	uint32_t pc;

	memcpy(&pc, (const char *)regs->word + sizeof(pc) * NARROW_PC, sizeof(pc));
	if (is_narrow(regs))
		return pc;
#endif
	return regs->word[PC];
}

bool regs_convert(const struct regs *regs, struct registers *out)
{
	const struct arch *arch = arch_native();
	uint64_t words[ARRAY_SIZE(regs->word)];
	uint32_t narrow[ARRAY_SIZE(regs->word)];

	memcpy(narrow, regs->word, sizeof(narrow));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = is_narrow(regs) ? narrow[i] : regs->word[i];
#ifdef ONE_AT_A_TIME
	if (arch)
		words[arch->saved.pc] = regs_pc(regs);
#endif
	return arch_take_saved(out, arch && is_narrow(regs) ? arch->narrow : arch, words,
			       ARRAY_SIZE(words));
}

long regs_result(const struct regs *regs)
{
#ifdef FAILED_BIT
	if (regs->word[FAILED] & FAILED_BIT(regs))
		return -(long)regs->word[RESULT];
#endif
	return (long)regs->word[RESULT];
}

void regs_set_result(struct regs *regs, long result)
{
#ifdef FAILED_BIT
	regs->word[FAILED] = result < 0 ? regs->word[FAILED] | FAILED_BIT(regs)
					: regs->word[FAILED] & ~FAILED_BIT(regs);
	result = result < 0 && FAILED_BIT(regs) ? -result : result;
#endif
	regs->word[RESULT] = (unsigned long)result;
}

bool regs_find_syscall(uint32_t tid, const struct regs *regs, struct syscall_made *call)
{
	if (is_narrow(regs))
		return false;
	call->number = (long)regs->word[NUMBER];
	for (size_t i = 0; i < ARRAY_SIZE(arg_index); i++)
		call->args[i] = regs->word[arg_index[i]];
	return recognize(tid, regs, call);
}

bool regs_is_native(UNUSED const struct regs *regs)
{
#ifdef __x86_64__
	return regs->word[17] != 0x23; /* the code segment of 32-bit programs */
#else
	return true;
#endif
}

void regs_make_syscall(struct regs *regs, const struct syscall_made *call)
{
	regs->word[PC] -= CALL_LENGTH(regs);
	for (size_t i = 0; i < ARRAY_SIZE(arg_index); i++)
		regs->word[arg_index[i]] = call->args[i];
	regs->word[NUMBER] = (unsigned long)call->number;
#ifdef RESTART
	regs->word[RESTART] = 0; /* or the kernel would take the number for an error code */
#endif
}
