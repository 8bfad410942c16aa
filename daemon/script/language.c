/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/language.h"

#include "libutil/os/clock.h"

/* A token bucket: searches get one part in SEARCH_SHARE of the time, up to this far ahead. */
#define SEARCH_SHARE 20
#define SEARCH_BURST_NS (20 * NS_PER_SEC)

void reading_use_plan(struct reading *r, struct capture_plan *plan)
{
	struct capture *capture = r->callers->capture;

	plan->serial = (uint32_t)hash_bytes(0, plan, sizeof(*plan)) | 1;
	if (capture->serial != plan->serial) {
		capture->set_plan(capture, plan);
		return;
	}
	r->is_captured = r->memory.is_closed = true;
	r->is_late = false;
	for (struct cursor in = capture->pieces; in.left;) {
		uint64_t head = cursor_uint(&in, 8, HOST_IS_BIG_ENDIAN);
		size_t size = (size_t)(head >> CAPTURE_SIZE_SHIFT);
		const uint8_t *bytes = cursor_take(&in, (size + 7) / 8 * 8);

		if (bytes)
			script_memory_add(&r->memory, (uintptr_t)(head << 8 >> 8), bytes, size);
	}
}

bool reading_capture_is_partial(const struct reading *r)
{
	return reading_is_captured(r) && r->callers->capture->is_partial;
}

uint64_t reading_identify(const struct reading *r, const uintptr_t *words, size_t count)
{
	return hash_bytes(hash_mix(r->thread->process->tgid) + r->bias, words,
			  count * sizeof(*words));
}

bool reading_add(struct reading *r, const struct script_function *function, uint32_t line,
		 uintptr_t witness)
{
	if (r->count == r->limit)
		return !(r->is_partial = true);
	r->calls[r->count] =
		(struct script_call){ function, line, (uint32_t)r->group_count, witness, 0 };
	r->count = function ? r->count + 1 : 0;
	r->has_dropped |= !function;
	return true;
}

bool reading_end_group(struct reading *r, uintptr_t anchor)
{
	if (r->group_count == r->limit)
		return !(r->is_partial = true);
	r->anchors[r->group_count++] = anchor;
	return true;
}

void reading_break_off(struct reading *r)
{
	r->is_partial = reading_capture_is_partial(r);
	r->count = r->is_partial ? r->count : 0;
	r->has_dropped |= !r->is_partial;
}

static bool is_in_loop(const struct reading *r, size_t native)
{
	const struct interpreter *in = r->interpreter;
	uintptr_t address = (uintptr_t)r->walk->frames[native].offset + in->text_shift;

	return r->walk->frames[native].image == r->image &&
	       (address - in->loop[0].start < in->loop[0].size ||
		address - in->loop[1].start < in->loop[1].size);
}

/* Bounds that were found by probing may take in the start of the next function. */
bool reading_is_loop(const struct reading *r, size_t native)
{
	return is_in_loop(r, native) && !(r->interpreter->language->has_loose_groups &&
					  native + 1 < r->walk->count && is_in_loop(r, native + 1));
}

bool reading_has_loop(const struct reading *r)
{
	for (size_t i = r->first_native; i < r->walk->count; i++)
		if (is_in_loop(r, i))
			return true;
	return false;
}

uint64_t reading_begin_search(const struct reading *r)
{
	return clock_ns() + SEARCH_BURST_NS < r->search_budget_at
		       ? 0
		       : clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

void reading_end_search(struct reading *r, uint64_t began)
{
	uint64_t now = clock_ns();

	r->search_budget_at = MAX(r->search_budget_at, now) +
			      SEARCH_SHARE * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began);
}
