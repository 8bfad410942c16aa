/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a thread's capture plan; see daemon/script/capture.h. */
#ifndef TALLY_DAEMON_BPF_PROGRAM_CAPTURE_H
#define TALLY_DAEMON_BPF_PROGRAM_CAPTURE_H

#include "daemon/bpf/program/maps.h"

#define MAX_CAPTURE (30 << 10)
#define MAX_STATES (sizeof(((struct scratch *)0)->states) / sizeof(__u64))

/* Memory that cannot be read is left out.  0 if there is no room. */
STEP keep_piece(__u64 address, __u64 size)
{
	struct scratch *s = own_scratch();
	__u64 *piece;

	size &= 0xff;
	if (!s || s->used + size > s->capture_end)
		return 0;
	piece = body_at(s, s->used);
	*piece = address | size << CAPTURE_SIZE_SHIFT;
	if (size && !(address >> CAPTURE_SIZE_SHIFT) &&
	    bpf_probe_read_user(piece + 1, (__u32)size, (const void *)address) == 0)
		s->used += 8 + (size + 7) / 8 * 8;
	return 1;
}

/* Goes through the frames, whose index is in "step" meanwhile. */
STEP find_state(void)
{
	struct scratch *s = own_scratch();
	const struct record_frame *frame;
	__u64 slot, state;

	if (!s || s->step >= s->record.frame_count)
		return 0;
	frame = body_at(s, 8 * s->record.kernel_count + sizeof(*frame) * s->step++);
	if (frame->pc != s->plan.site)
		return 1;
	slot = frame->sp % (1ULL << RECORD_RULE_SHIFT) + s->plan.slot;
	state = user_word(slot);
	if (s->state_count && state == s->states[(s->state_count - 1) % MAX_STATES])
		return keep_piece(slot, sizeof(state)) != 0;
	s->states[s->state_count++ % MAX_STATES] = state;
	return keep_piece(slot, sizeof(state)) && s->state_count < MAX_STATES;
}

REPEAT(find_some_states, find_state, 32)
REPEAT(find_states, find_some_states, 32)

STEP capture_step(void)
{
	struct scratch *s = own_scratch();
	struct capture_step step;
	__u64 *to, from;
	__s32 index = 0;

	if (!s)
		return 0;
	step = s->plan.steps[s->step++ % CAPTURE_MAX_STEPS];
	to = &s->registers[step.to % CAPTURE_REGISTERS];
	from = s->registers[step.from % CAPTURE_REGISTERS] + (__u64)step.offset;
	switch (step.op) {
	case CAPTURE_OP_KEEP:
		return keep_piece(from, step.number) != 0;
	case CAPTURE_OP_LOAD:
		*to = from < RECORD_PAGE ? 0 : user_word(from) & ~(__u64)step.number;
		return 1;
	case CAPTURE_OP_ADD:
		*to = from;
		return 1;
	case CAPTURE_OP_INDEX:
		bpf_probe_read_user(&index, sizeof(index), (const void *)from);
		*to += (__u64)index * step.number;
		return 1;
	case CAPTURE_OP_LOOP:
		s->step = from > *to ? step.number : s->step;
		return 1;
	default:
		s->registers[0] = s->states[s->next_state++ % MAX_STATES];
		s->step = 0;
		return s->next_state <= s->state_count;
	}
}

REPEAT(capture_some, capture_step, 48)
REPEAT(capture_all, capture_some, 48)

/* Returns whether the plan wants a copy of the stack. */
STEP capture(void)
{
	struct scratch *s = own_scratch();
	const struct capture_plan *plan = s ? bpf_map_lookup_elem(&plans, &s->record.tid) : 0;
	__u32 start;

	if (!s || !plan || (plan->site && (s->record.flags & RECORD_IS_UNFINISHED)))
		return 0;
	s->plan = *plan;
	start = s->used;
	s->capture_end = start + MAX_CAPTURE;
	s->states[0] = s->plan.state;
	s->state_count = s->plan.state != 0;
	s->step = 0;
	if (s->plan.site)
		find_states();
	s->registers[0] = s->states[0];
	s->next_state = 1;
	s->step = 0;
	if (s->state_count)
		capture_all();
	if (s->next_state <= s->state_count || s->state_count == MAX_STATES)
		s->record.flags |= RECORD_CAPTURE_IS_PARTIAL;
	s->record.plan_serial = s->plan.serial;
	s->record.capture_size = (__u16)(s->used - start);
	return s->plan.wants_stack != 0;
}

#endif
