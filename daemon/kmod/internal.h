/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sample's way through tally.ko:
 *
 *   timer.c   an interrupt notes it in its CPU's ring, holding references to the files involved
 *   stack.c   if asked, it also copies the stack, and holds a reference to the address space
 *   stream.c  a worker soon turns the rings into records, and lets go of the references
 *   device.c  the reader takes the records
 *
 * So no file or address space stays pinned by a reader that is slow or stopped.
 */
#ifndef TALLY_DAEMON_KMOD_INTERNAL_H
#define TALLY_DAEMON_KMOD_INTERNAL_H

#include "compat.h"
#include "interface.h"

#include <linux/wait.h>

#define ARM_HELPERS 0xffff0000UL /* the page of code that ARM kernels lend to user space */

/* Where a user address lies.  Both ends are 0 if it is in no mapping. */
struct place {
	struct file *file; /* a reference, or NULL */
	const char *label; /* if there is no file; may be NULL */
	unsigned long start, end, page_offset;
};

struct entry {
	u64 time;
	unsigned long address;
	struct place place;
	struct mm_struct *mm; /* a reference, if there is a stack or no place yet */
	struct file *program; /* a reference, or NULL */
	u32 tgid, tid;
	bool kernel, placed;
	char comm[16];

	struct tally_stack *stack; /* in the ring of stacks, with the memory behind it; or NULL */
	u32 memory_size;
	u32 stack_end; /* what that ring's tail becomes when the entry has been taken */
};

struct stack_ring {
	char *bytes; /* NULL if no stacks are wanted */
	u32 size, head, tail;
};

/* mm is the current task's, or NULL.  Returns whether the ring should be emptied soon. */
bool stack_capture(struct stack_ring *ring, struct entry *entry, struct pt_regs *regs,
		   struct mm_struct *mm);

/* Fills in all but the header.  False if there is no such thread. */
bool stack_glance(u32 tid, struct tally_thread *out);

/* Needs the address space's lock. */
void timer_find_place(struct mm_struct *mm, unsigned long address, struct place *place);

/* The calls of each file must not overlap, but for those that say otherwise. */
int timer_create(const struct tally_command *config);
void timer_destroy(void); /* after timer_stop() and a last timer_take() */
void timer_stop(void);

/* Starts the timer on each online CPU that lacks one.  A timer ends when its CPU goes offline. */
void timer_start(void);

/* See TALLY_HURRY.  These two at any time. */
void timer_set_hurried(bool on);
bool timer_is_hurried(void);

/* Passes on what is in the rings, with its references, and adds to the totals. */
void timer_take(void (*take)(struct entry *entry, unsigned int cpu), struct tally_status *totals);

/* The size of all rings together, in entries. */
size_t timer_capacity(void);
size_t timer_stack_capacity(void); /* in bytes */

extern wait_queue_head_t stream_wait;

int stream_create(const struct tally_command *config);
void stream_destroy(void);
void stream_set_sampling(bool on);
void stream_flush(void);
int stream_glance(u32 tid);
ssize_t stream_read(char __user *to, size_t size);
bool stream_is_pressing(void); /* at any time */
void stream_hurry(void);       /* from an interrupt */

#endif
