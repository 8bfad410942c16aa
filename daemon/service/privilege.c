/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/privilege.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "libutil/os/file.h"

/* Older headers lack these. */
#define SYSLOG 34
#define PERFMON 38
#define BPF 39
#define CHECKPOINT_RESTORE 40
#define NO_NEW_PRIVILEGES 38

#define BIT(capability) (UINT64_C(1) << (capability))

static uint64_t needed(const struct sampler *s, uint64_t held, bool mounts)
{
	/* For the mappings, files and memory of any process, and for the kernel's addresses. */
	uint64_t caps = BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CHECKPOINT_RESTORE) |
			BIT(SYSLOG);
	long long paranoid = 0;
	struct stat parent;

	if (s->ops->foreign)
		caps = 0;
	/* To make the session directory again, should it be removed. */
	if (fstatat(s->session->dir, "..", &parent, 0) < 0 || parent.st_uid != geteuid() ||
	    !(held & BIT(CAP_DAC_READ_SEARCH)))
		caps |= BIT(CAP_DAC_OVERRIDE);
	/* For more events: of CPUs that come online, or of threads that fork. */
	if (s->ops == &perf_sampler)
		file_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid);
	if (s->ops == &perf_sampler && s->target.scope == DB_SCOPE_SYSTEM)
		caps |= BIT(PERFMON) | BIT(CAP_IPC_LOCK);
	caps |= s->ops->capabilities;
	/* Before Linux 5.19 it takes this even to use a map that is open. */
	if (s->uses_bpf)
		caps |= held & BIT(BPF) ? BIT(BPF) : BIT(CAP_SYS_ADMIN);
	/* It stands for some of the above before Linux 5.9, and at Debian's highest paranoia. */
	if (mounts || paranoid > 2 || (!s->ops->foreign && !(held & BIT(CHECKPOINT_RESTORE))))
		caps |= BIT(CAP_SYS_ADMIN);
	return caps & held;
}

void privilege_drop(const struct sampler *sampler, bool mounts)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { 0 } };
	uint64_t caps;

	prctl(NO_NEW_PRIVILEGES, 1UL, 0UL, 0UL, 0UL);
	if (syscall(SYS_capget, &header, sets) < 0)
		return;
	caps = needed(sampler, (uint64_t)sets[1].effective << 32 | sets[0].effective, mounts);
	for (unsigned long cap = 0; cap < 64; cap++)
		if (!(caps & BIT(cap)))
			prctl(PR_CAPBSET_DROP, cap, 0UL, 0UL, 0UL);
	for (int i = 0; i < 2; i++, caps >>= 32)
		sets[i] = (struct __user_cap_data_struct){ .effective = (uint32_t)caps,
							   .permitted = (uint32_t)caps };
	syscall(SYS_capset, &header, sets);
}
