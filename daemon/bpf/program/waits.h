/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up a thread's waits by their stacks; see daemon/bpf/sums.h. */
#ifndef TALLY_DAEMON_BPF_PROGRAM_WAITS_H
#define TALLY_DAEMON_BPF_PROGRAM_WAITS_H

#include "daemon/bpf/program/maps.h"

#define WORDS_AT_ONCE 8

/* Of the record's body, from the offset in "step" on. */
STEP hash_words(void)
{
	struct scratch *s = own_scratch();
	const __u64 *words;

	if (!s)
		return 0;
	words = body_at(s, s->step);
#pragma nounroll
	for (int i = 0; i < WORDS_AT_ONCE; i++, s->step += 8) {
		if (s->step >= s->used)
			return 0;
		s->hash = (s->hash ^ s->hash >> 29 ^ words[i]) * 0x9e3779b97f4a7c15ULL;
	}
	return 1;
}

REPEAT(hash_some, hash_words, 32)
REPEAT(hash_all, hash_some, 32)

/* The index of the entry with this key, or SUM_PLACES. */
STEP find_place(__u32 tid, __u64 key)
{
	const struct wait_sums *sums = bpf_map_lookup_elem(&waits, &tid);

#pragma nounroll
	for (int i = 0; sums && key && i < SUM_PLACES; i++)
		if (sums->places[i].key == key)
			return i;
	return SUM_PLACES;
}

static __always_inline void close_last_wait(struct wait_sums *sums, const struct wait_clocks *now)
{
	struct wait_sum *place = &sums->places[sums->current % SUM_PLACES];
	__u64 runnable = now->delay_ns - sums->left.delay_ns;

	/*
	 * The clocks differ a little, so a wait that was only for a CPU may add less than nothing.
	 */
	place->runnable_ns += runnable;
	place->blocked_ns +=
		now->time - sums->left.time - (now->cpu_ns - sums->left.cpu_ns) - runnable;
}

/* For a record that has all but its copy.  Returns whether it has to be sent. */
STEP add_up_wait(void)
{
	const struct walk_config *settings = element(&config, 0);
	struct shared *own = element(&mapped, bpf_get_smp_processor_id());
	const struct wait_sums *nothing = element(&no_waits, 0);
	struct scratch *s = own_scratch();
	struct wait_notice *notice;
	struct wait_sums *sums;
	__u32 index;

	if (!s || !settings || !own || !nothing)
		return 0;
	own->switches++;
	if (!settings->sums_since || !s->record.tid)
		return s->record.tid != 0;
	notice = &s->record.notice;
	notice->left = (struct wait_clocks){ bpf_ktime_get_ns(), task_word(settings->cpu_word),
					     task_word(settings->delay_word) };
	notice->tid = s->record.tid;
	sums = bpf_map_lookup_elem(&waits, &notice->tid);
	/* A new thread with the same number may have the same address too, but less CPU time. */
	if (sums && sums->left.time >= settings->sums_since &&
	    sums->task == bpf_get_current_task() && sums->left.cpu_ns <= notice->left.cpu_ns) {
		close_last_wait(sums, &notice->left);
	} else {
		bpf_map_update_elem(&waits, &notice->tid, nothing, BPF_ANY);
		if (!(sums = bpf_map_lookup_elem(&waits, &notice->tid)))
			return 0;
	}
	sums->left = notice->left;
	sums->task = bpf_get_current_task();

	/* What is not in the record is not in the hash: the rest of a stack, or a script. */
	s->hash = s->step = 0;
	if (!(s->record.flags & RECORD_IS_UNFINISHED))
		hash_all();
	if ((index = (__u32)find_place(notice->tid, s->hash)) < SUM_PLACES) {
		sums->current = index;
		return 0;
	}
	sums->current = index = sums->next++ % SUM_PLACES;
	barrier_var(index);
	sums->places[index % SUM_PLACES].key = s->hash ? s->hash : notice->left.time;
	notice->before = sums->places[index % SUM_PLACES];
	notice->index = index + 1;
	return 1;
}

/* After its stack could not be sent. */
STEP forget_place(void)
{
	__u32 tid = (__u32)bpf_get_current_pid_tgid();
	struct wait_sums *sums = bpf_map_lookup_elem(&waits, &tid);

	if (sums)
		sums->places[sums->current % SUM_PLACES].key = 0;
	return 0;
}

#endif
