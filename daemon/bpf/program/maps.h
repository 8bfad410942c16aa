/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The program's maps.  The loader sets the sizes that are 1 here, but for the first two. */
#ifndef TALLY_DAEMON_BPF_PROGRAM_MAPS_H
#define TALLY_DAEMON_BPF_PROGRAM_MAPS_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "daemon/bpf/interface.h"

#define MAP(name, kind, key_type, value_type, entries, flags)                                      \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__uint(key_size, sizeof(key_type));                                                \
		__uint(value_size, sizeof(value_type));                                            \
		__uint(max_entries, entries);                                                      \
		__uint(map_flags, flags);                                                          \
	} name SEC(".maps")

MAP(config, ARRAY, __u32, struct walk_config, 1, 0);
MAP(no_waits, ARRAY, __u32, struct wait_sums, 1, 0); /* zeros, too many for the stack */
MAP(rules, ARRAY, __u32, struct short_rule, SHORT_RULES, 0);
MAP(chunks, LRU_HASH, __u64, struct chunk, 1, 0);
MAP(addresses, LRU_HASH, __u64, __u32, 1, 0);
MAP(processes, LRU_HASH, __u32, struct process_code, 1, 0);
MAP(plans, LRU_HASH, __u32, struct capture_plan, 1, 0);
MAP(waits, LRU_HASH, __u32, struct wait_sums, 1, 0);

/* These are indexed by the CPU.  A map of the per-CPU kind could not hold so large a value. */
MAP(scratches, ARRAY, __u32, struct scratch, 1, 0);
MAP(mapped, ARRAY, __u32, struct shared, 1, BPF_F_MMAPABLE);
MAP(sample_rings, PERF_EVENT_ARRAY, __u32, __u32, 1, 0);
MAP(switch_rings, PERF_EVENT_ARRAY, __u32, __u32, 1, 0);

/*
 * The verifier checks a global function once, however often it is called, but lets it take no
 * pointers.  So the steps of each loop are such functions, and each finds its state by these.
 */
#define STEP __attribute__((noinline)) int

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

static __always_inline struct scratch *own_scratch(void)
{
	return element(&scratches, bpf_get_smp_processor_id());
}

static __always_inline void *body_at(struct scratch *s, __u64 offset)
{
	barrier_var(offset);
	return s->body + (offset & 0xfff8);
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* Of the current thread's task_struct. */
static __always_inline __u64 task_word(__u64 index)
{
	return kernel_word(bpf_get_current_task() + 8 * index);
}

/* Defines a step that takes another up to so many times, for as long as that returns 1. */
#define REPEAT(name, step, times)                                                                  \
	STEP name(void)                                                                            \
	{                                                                                          \
		_Pragma("nounroll") for (int i = 0; i < (times); i++) if (!step()) return 0;       \
		return 1;                                                                          \
	}

#endif
