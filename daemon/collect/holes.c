/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/holes.h"

#include "libutil/os/clock.h"

#define MAX_COPY (64 << 10)
#define LEAST_PAGE 4096
#define SHARE 100
#define SHARE_IN_VAIN 1000 /* where the stack simply ends there */

void holes_fill(struct holes *h, const struct sample *s, uint64_t missed)
{
	const struct registers *registers = s->callers->registers;
	uint64_t sp = registers->value[registers->arch->sp], hole = sp + s->callers->memory_size;
	uint64_t began, end;
	void *scratch;

	if (hole % LEAST_PAGE || missed < hole || missed - sp >= MAX_COPY ||
	    s->time < h->rests_until)
		return;
	began = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	/* Reading a file's pages might wait for ever. */
	end = MIN(procfs_anonymous_end(s->tid, hole), sp + MAX_COPY);
	scratch = missed < end ? malloc((size_t)(end - hole)) : NULL;
	if (scratch)
		procfs_read_memory(s->tid, hole, scratch, (size_t)(end - hole));
	h->rests_until = clock_ns() + (missed < end ? SHARE : SHARE_IN_VAIN) *
					      (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	free(scratch);
}
