/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/waits/glance.h"

#include "libutil/os/clock.h"
#include "libutil/os/file.h"

static bool read_schedstat(uint32_t tid, struct glance *out)
{
	char text[80], *at = text;

	if (file_read_text(procfs_thread_path(tid, "schedstat").text, text, sizeof(text)) < 0)
		return false;
	out->cpu_ns = strtoull(at, &at, 10);
	out->delay_ns = strtoull(at, &at, 10);
	out->switches = (uint32_t)strtoull(at, &at, 10);
	return true;
}

/* A kernel that keeps no such figures may still have the file, with zeros. */
static bool has_schedstat(void)
{
	static bool is_known, has;
	struct glance own;

	has = is_known ? has : read_schedstat((uint32_t)getpid(), &own) && own.switches;
	is_known = true;
	return has;
}

bool glance_in_proc(uint32_t tid, struct glance *out)
{
	struct proc_signals status = { 0 };
	struct proc_stat stat;

	if (!procfs_read_stat(tid, &stat) || stat.is_exiting)
		return false;
	*out = (struct glance){ .state = stat.state == 'R'   ? THREAD_RUNNING
					 : stat.state == 'D' ? THREAD_DISK
							     : THREAD_SLEEPING,
				.cpu = stat.cpu,
				.is_held = stat.state == 't' };
	if ((out->has_delay = has_schedstat()))
		return read_schedstat(tid, out);
	procfs_read_signals(tid, &status);
	out->switches = status.sleeps;
	out->cpu_ns = stat.cpu_ticks * (NS_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK));
	out->is_coarse = true;
	return true;
}

/* /proc/TID/syscall ends with the stack pointer and the pc, or says "running". */
void glance_add_registers(uint32_t tid, struct glance *g)
{
	const struct arch *arch = arch_native();
	char text[256], *pc, *sp;
	uint64_t stack;

	if (!arch ||
	    file_read_text(procfs_thread_path(tid, "syscall").text, text, sizeof(text)) < 0)
		return;
	if (!(pc = strrchr(text, ' '))) {
		g->state = THREAD_RUNNING;
		return;
	}
	sp = memrchr(text, ' ', (size_t)(pc - text));
	g->registers.value[SLOT_PC] = strtoull(pc, NULL, 16);
	stack = strtoull(sp ? sp : "", NULL, 16);
	/* No 64-bit program has its stack so low. */
	arch = arch->narrow && stack <= UINT32_MAX ? arch->narrow : arch;
	g->registers.value[arch->sp] = stack;
	g->registers.known = UINT64_C(1) << SLOT_PC | UINT64_C(1) << arch->sp;
	g->registers.arch = g->registers.value[SLOT_PC] ? arch : NULL;
}
