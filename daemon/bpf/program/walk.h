/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walk of a user stack, a frame at a step. */
#ifndef TALLY_DAEMON_BPF_PROGRAM_WALK_H
#define TALLY_DAEMON_BPF_PROGRAM_WALK_H

#include "daemon/bpf/program/maps.h"

STEP find_mapping(__u64 address)
{
	struct scratch *s = own_scratch();
	struct process_code *process = s ? bpf_map_lookup_elem(&processes, &s->record.tgid) : 0;

	if (!s || !process)
		return 0;
#pragma nounroll
	for (int i = 0; i < PROCESS_MAPPINGS; i++) {
		if (address - process->mappings[i].start < process->mappings[i].size) {
			s->mapping = process->mappings[i];
			return 1;
		}
	}
	return 0;
}

STEP rule_in_chunk(__u64 place)
{
	__u64 key = place / CHUNK_SIZE, row = 0;
	struct chunk *chunk = bpf_map_lookup_elem(&chunks, &key);

	if (!chunk)
		return SHORT_UNKNOWN;
		/* A binary search with no branches, which would each cost the verifier a path. */
#pragma unroll
	for (__u64 half = CHUNK_ROWS / 2; half; half /= 2) {
		__u64 is_beyond =
			(place % CHUNK_SIZE - chunk->rows[(row + half) % CHUNK_ROWS].start) >> 63;

		barrier_var(is_beyond);
		row += half & (is_beyond - 1);
		barrier_var(row);
	}
	return chunk->rows[row % CHUNK_ROWS].rule;
}

static __always_inline __u32 find_rule(struct scratch *s)
{
	__u64 within = s->pc - !s->is_exact, key;
	__u32 number, *own;

	if (within - s->mapping.start >= s->mapping.size && !find_mapping(within))
		return SHORT_UNKNOWN;
	if ((number = (__u32)rule_in_chunk(within + s->mapping.shift)))
		return number;
	key = ADDRESS_KEY(s->pc + s->mapping.shift, s->is_exact);
	own = bpf_map_lookup_elem(&addresses, &key);
	return own ? *own : s->mapping.usual_rule;
}

STEP follow_rule(__u32 number)
{
	const struct short_rule *rule = element(&rules, number);
	struct scratch *s = own_scratch();
	__u64 sp, pc;

	if (!s || !rule || (rule->flags & SHORT_ENDS))
		return 0;
	sp = (rule->flags & SHORT_SP_BY_FP ? s->fp : s->sp) + (__u64)rule->sp;
	if (rule->flags & SHORT_SP_IS_SAVED)
		sp = user_word(sp);
	if (rule->flags & SHORT_PC_IN_LINK)
		pc = s->link;
	else
		pc = user_word((rule->flags & SHORT_PC_BY_FP ? s->fp : s->sp) + (__u64)rule->pc);
	/*
	 * A stack unwinds upwards.  But a signal frame may lead to another, and so may Go's
	 * pointers.
	 */
	if (!pc || sp >> RECORD_RULE_SHIFT ||
	    (!(rule->flags & SHORT_SIGNAL) && sp < s->sp + !s->is_exact &&
	     (!(rule->flags & SHORT_SP_BY_FP) || sp == s->sp)))
		return 0;
	if (SAVED_LINK != 0 && (rule->flags & SHORT_SIGNAL))
		s->link = user_word((rule->flags & SHORT_PC_BY_FP ? s->fp : s->sp) +
				    (__u64)rule->pc - 16);
	if (!(rule->flags & SHORT_FP_IS_KEPT))
		s->fp = user_word((rule->flags & SHORT_FP_BY_FP ? s->fp : s->sp) + (__u64)rule->fp);
	s->sp = sp;
	s->pc = pc & ADDRESS_MASK;
	s->is_exact = (rule->flags & SHORT_SIGNAL) != 0;
	return 1;
}

/* It takes one frame more than the depth, which shows the collector that there were more. */
STEP walk_frame(void)
{
	const struct walk_config *settings = element(&config, 0);
	struct scratch *s = own_scratch();
	const struct short_rule *rule;
	struct record_frame *frame;
	__u32 number;

	if (!s || !settings)
		return 0;
	number = find_rule(s);
	rule = element(&rules, number);
	/* Only an interrupted frame's link register is known. */
	if (rule && (rule->flags & SHORT_PC_IN_LINK) && !s->is_exact)
		number = SHORT_NEEDS_COPY;
	frame = body_at(s, s->used);
	frame->pc = s->pc;
	frame->sp = s->sp | (__u64)number << RECORD_RULE_SHIFT;
	s->used += sizeof(*frame);
	if (s->record.frame_count++ >= settings->depth)
		return 0;
	if (number >= SHORT_FIRST)
		return follow_rule(number) != 0;
	s->record.flags |= RECORD_IS_UNFINISHED;
	return 0;
}

REPEAT(walk_some, walk_frame, 33)
REPEAT(walk_all, walk_some, 32)

#endif
