/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The BPF program, which takes the place of the kernel's own sample.  It needs Linux 5.10, and none
 * of the kernel's type information.
 */
#include "daemon/bpf/program/capture.h"
#include "daemon/bpf/program/waits.h"
#include "daemon/bpf/program/walk.h"

#define MAX_TASK_WORDS 768
#define MAX_STACK_PADDING 256 /* bytes after the saved registers in a kernel stack */
#define MAX_HOLE_PAGES 8
#define MAX_REWALKED (24 << 10) /* of a stack that the program had walked already */

char program_license[] SEC("license") = "GPL";

/* Its start is that of struct bpf_perf_event_data, which the verifier knows by this name. */
struct bpf_perf_event_data {
	__u64 saved[SAVED_COUNT];
};

/* How far up in a kernel stack of this size these two registers are saved; or 0. */
STEP find_saved(__u64 stack, __u64 size, __u64 pc, __u64 sp)
{
	__u64 at = size - 8 * SAVED_COUNT;

#pragma nounroll
	for (int i = 0; i < MAX_STACK_PADDING / 8; i++, at -= 8)
		if (kernel_word(stack + at + 8 * SAVED_PC) == pc &&
		    kernel_word(stack + at + 8 * SAVED_SP) == sp)
			return (int)at;
	return 0;
}

STEP try_task_word(__u32 word, __u64 pc, __u64 sp)
{
	struct walk_config *settings = element(&config, 0);
	__u64 value = task_word(word);

	if (!settings || !value)
		return 0;
	if (!settings->cpu_word && value == settings->own.cpu_ns)
		settings->cpu_word = word;
	if (!settings->delay_word && value == settings->own.delay_ns)
		settings->delay_word = word;
	for (__u64 size = 16 << 10;
	     size <= 64 << 10 && !settings->saved_at && value % RECORD_PAGE == 0; size *= 2) {
		settings->stack_word = word;
		settings->saved_at = (__u32)find_saved(value, size, pc, sp);
	}
	return 0;
}

STEP try_task_words(__u32 first, __u64 pc, __u64 sp)
{
#pragma nounroll
	for (__u32 i = 0; i < 32; i++)
		try_task_word(first + i, pc, sp);
	return 0;
}

/*
 * Runs at a page fault of the collector, whose registers are then also where the kernel saves them.
 */
SEC("perf_event")
int calibrate(struct bpf_perf_event_data *event)
{
	__u64 pc = event->saved[SAVED_PC], sp = event->saved[SAVED_SP];

#pragma nounroll
	for (__u32 word = 0; word < MAX_TASK_WORDS; word += 32)
		try_task_words(word, pc, sp);
	return 0;
}

/* Whether the stack goes on after a page that is not there, as within a buffer never written. */
STEP is_hole(__u64 address)
{
	char byte;

#pragma nounroll
	for (__u64 i = 1; i <= MAX_HOLE_PAGES; i++)
		if (bpf_probe_read_user(&byte, 1, (const void *)(address + i * RECORD_PAGE)) == 0)
			return 1;
	return 0;
}

/*
 * Goes on from what it has, to the end of the stack or of the ring's room for copies.  A read that
 * fails leaves zeros.
 */
STEP copy_page(void)
{
	const struct shared *own = element(&mapped, bpf_get_smp_processor_id());
	struct scratch *s = own_scratch();
	__u64 from, size;

	if (!s || !own || (__s32)(own->copy_limit - s->record.copied - s->record.memory_size) <= 0)
		return 0;
	from = s->sp / 8 * 8 + s->record.memory_size;
	size = RECORD_PAGE - from % RECORD_PAGE;
	if (s->used + s->record.memory_size + size > RECORD_MAX_BODY)
		return 0;
	barrier_var(size);
	if (size > RECORD_PAGE || (bpf_probe_read_user(body_at(s, s->used + s->record.memory_size),
						       (__u32)size, (const void *)from) &&
				   !is_hole(from)))
		return 0;
	s->record.memory_size += (__u16)size;
	return 1;
}

REPEAT(copy_pages, copy_page, 17)

/* From the first frame, where all registers are known, unless that would not reach the last. */
STEP copy_stack(void)
{
	struct scratch *s = own_scratch();
	__u64 last_sp, walked;

	if (!s)
		return 0;
	last_sp = s->sp;
	s->sp = s->record.saved[SAVED_SP];
	walked = s->record.flags & RECORD_IS_UNFINISHED ? last_sp - s->sp : 0;
	if (walked <= MAX_REWALKED)
		copy_pages();
	if (walked && walked >= s->record.memory_size) {
		s->record.flags |= RECORD_IS_RESUMED;
		s->record.memory_size = 0;
		s->sp = last_sp;
		copy_pages();
	}
	s->record.copied += s->record.memory_size;
	s->used += s->record.memory_size;
	return 1;
}

static __always_inline __u16 add_chain(void *event, struct scratch *s, __u64 flags)
{
	long size = bpf_get_stack(event, body_at(s, s->used), 8 * RECORD_MAX_KERNEL, flags);

	size = size < 0 ? 0 : size;
	s->used += (__u32)size;
	return (__u16)((__u64)size / 8);
}

/* False for a thread of the kernel, and for one that has given up its memory. */
static __always_inline int find_user_side(void *event, struct scratch *s,
					  const struct walk_config *settings)
{
	__u64 *saved = s->record.saved, word;

	if (SAVED_IS_USER(saved))
		return 1;
	s->record.kernel_count = add_chain(event, s, 0);
	word = task_word(settings->stack_word);
	bpf_probe_read_kernel(saved, sizeof(s->record.saved),
			      (const void *)(word + settings->saved_at));
	return SAVED_IS_USER(saved) && saved[SAVED_PC] &&
	       (bpf_probe_read_user(&word, 1, (const void *)saved[SAVED_PC]) == 0 ||
		bpf_get_stack(event, &word, sizeof(word), BPF_F_USER_STACK) > 0);
}

STEP begin_walk(void)
{
	struct scratch *s = own_scratch();

	if (!s)
		return 0;
	s->record.flags = RECORD_HAS_USER_SIDE;
	s->pc = s->record.saved[SAVED_PC];
	s->sp = s->record.saved[SAVED_SP];
	s->fp = s->record.saved[SAVED_FP];
	s->link = s->record.saved[SAVED_LINK];
	s->is_exact = 1;
	s->mapping.size = 0;
	if (SAVED_IS_NARROW(s->record.saved)) {
		/* AArch64 saves such a thread's stack pointer as x13. */
		s->record.saved[SAVED_SP] = s->sp =
			(__u32)s->record.saved[SAVED_LINK ? 13 : SAVED_SP];
		s->record.flags |= RECORD_IS_UNFINISHED;
	} else {
		walk_all();
	}
	s->record.last_fp = s->fp;
	return 1;
}

static __always_inline int take_sample(struct bpf_perf_event_data *event, int is_switch)
{
	const struct walk_config *settings = element(&config, 0);
	__u64 ids = bpf_get_current_pid_tgid(), size;
	struct scratch *s = own_scratch();
	struct record *record;
	int wants_copy;

	if (!s || !settings)
		return 0;
	record = &s->record;
	record->tgid = (__u32)(ids >> 32);
	record->tid = (__u32)ids;
	record->flags = record->kernel_count = record->frame_count = 0;
	record->capture_size = record->chain_count = record->memory_size = 0;
	record->plan_serial = record->notice.index = s->used = 0;
#pragma unroll
	for (int i = 0; i < SAVED_COUNT; i++)
		record->saved[i] = ((volatile __u64 *)event->saved)[i];

	wants_copy = find_user_side(event, s, settings) && begin_walk() &&
		     (capture() | settings->always_copies | (record->flags & RECORD_IS_UNFINISHED));
	if (is_switch && !add_up_wait())
		return 0;
	if (wants_copy) {
		record->chain_count = add_chain(event, s, BPF_F_USER_STACK);
		copy_stack();
	}
	size = sizeof(*record) - sizeof(record->size) + (s->used & 0xffff);
	if (bpf_perf_event_output(event, is_switch ? (void *)&switch_rings : (void *)&sample_rings,
				  BPF_F_CURRENT_CPU, &record->tgid, size) < 0) {
		record->copied -= record->memory_size;
		if (is_switch)
			forget_place();
	}
	return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *event)
{
	return take_sample(event, 0);
}

SEC("perf_event")
int on_switch(struct bpf_perf_event_data *event)
{
	return take_sample(event, 1);
}
