/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the interrupt takes of a sample's stack: the kernel's callers, and a copy of the user's. */
#include <linux/ptrace.h>
#include <linux/uaccess.h>

#include "internal.h"

#define MAX_MEMORY (64 << 10)
#define MAX_FRAMES 160 /* with those of the interrupt itself, where they come first */

struct kernel_walk {
	unsigned long frames[MAX_FRAMES];
	unsigned int count;
};

/* Too large for the stack of an interrupt. */
static DEFINE_PER_CPU(struct kernel_walk, walks);

#if defined(CONFIG_ARM) && (defined(CONFIG_ARM_UNWIND) || defined(CONFIG_FRAME_POINTER))

static bool note_frame(struct kernel_walk *walk, unsigned long pc)
{
	walk->frames[walk->count++] = pc;
	return walk->count < MAX_FRAMES;
}

ARM_FRAME_VISITOR(visit_frame, note_frame)

/* A walk from here would not get off the interrupt's own stack. */
static enum tally_kernel_end walk_kernel(struct kernel_walk *walk, struct pt_regs *regs)
{
	struct stackframe frame = { 0 };

	compat_arm_first_frame(regs, &frame);
	walk_stackframe(&frame, visit_frame, walk);
	/* A whole walk ends within 64 bytes of the registers that were saved on entry. */
	if ((unsigned long)task_pt_regs(current) - frame.sp + 64 <= 128)
		return TALLY_KERNEL_WHOLE;
	walk->count--; /* the last, where it failed, may be no address at all */
	return TALLY_KERNEL_CUT;
}

#elif defined(CONFIG_STACKTRACE) && SINCE(5, 2)

static enum tally_kernel_end walk_kernel(struct kernel_walk *walk, struct pt_regs *regs)
{
	walk->count = stack_trace_save(walk->frames, MAX_FRAMES, 0);
	return walk->count < MAX_FRAMES ? TALLY_KERNEL_WHOLE : TALLY_KERNEL_CUT;
}

#else

static enum tally_kernel_end walk_kernel(struct kernel_walk *walk, struct pt_regs *regs)
{
	return TALLY_KERNEL_CUT;
}

#endif

/* The callers are what follows the interrupted address.  Returns the index of the first. */
static unsigned int find_callers(struct kernel_walk *walk, struct pt_regs *regs, u32 *end)
{
	unsigned int first = 0;

	walk->count = 0;
	*end = user_mode(regs) ? TALLY_KERNEL_WHOLE : walk_kernel(walk, regs);
	while (first < walk->count && walk->frames[first] != instruction_pointer(regs))
		first++;
	if (first < walk->count)
		return first + 1;
	if (!user_mode(regs))
		*end = TALLY_KERNEL_CUT;
	return first;
}

/* Never beyond the stack's own mapping: what lies next to it may be a device. */
static size_t user_stack_size(struct mm_struct *mm, unsigned long sp)
{
	unsigned long end = PAGE_ALIGN(sp + 1);
	struct vm_area_struct *vma;

	if (sp >= TASK_SIZE)
		return 0;
	if (mm->start_stack - sp < MAX_MEMORY) {
		end = mm->start_stack;
	} else if (MAY_TRY_MMAP_LOCK && mmap_read_trylock(mm)) {
		vma = find_vma(mm, sp);
		end = vma && vma->vm_start <= sp && !(vma->vm_flags & VM_IO) ? vma->vm_end : sp;
		mmap_read_unlock(mm);
	}
	return min_t(unsigned long, end - sp, MAX_MEMORY);
}

static size_t copy_user_stack(void *to, unsigned long sp, size_t size)
{
	size_t left;

	pagefault_disable();
	left = compat_copy_from_user(to, (const void __user *)sp, size);
	pagefault_enable();
	return size - left;
}

/* In the order of pt_regs.  On MIPS that differs between kernels, so it is $0 to $31, then pc. */
static unsigned long register_at(struct pt_regs *user, unsigned int index)
{
#ifdef CONFIG_MIPS
	return index < 32 ? user->regs[index] : user->cp0_epc;
#else
	return ((unsigned long *)user)[index];
#endif
}

/* A piece of the ring that does not wrap, or NULL. */
static struct tally_stack *reserve(struct stack_ring *ring, u32 size)
{
	u32 at = ring->head & (ring->size - 1);
	u32 skipped = at + size > ring->size ? ring->size - at : 0;

	if (ring->head + skipped + size - READ_ONCE(ring->tail) > ring->size)
		return NULL;
	ring->head += skipped;
	return (void *)(ring->bytes + (skipped ? 0 : at));
}

bool stack_capture(struct stack_ring *ring, struct entry *entry, struct pt_regs *regs,
		   struct mm_struct *mm)
{
	struct kernel_walk *walk = &per_cpu(walks, smp_processor_id());
	struct pt_regs *user = user_mode(regs) ? regs : task_pt_regs(current);
	struct tally_stack head = { .machine = ELF_ARCH, .has_user_side = !!mm };
	unsigned int first = find_callers(walk, regs, &head.kernel_end), i;
	size_t memory = mm ? user_stack_size(mm, compat_user_sp(user)) : 0;
	u64 *word;

	head.kernel_count = walk->count - first;
	head.register_count =
		mm ? min_t(size_t, sizeof(*user) / sizeof(long), TALLY_MAX_REGISTERS) : 0;
	head.header.size = sizeof(head) + 8 * (head.kernel_count + head.register_count);
	entry->stack = reserve(ring, head.header.size + ALIGN(memory, 8));
	if (entry->stack) {
		*entry->stack = head;
		word = entry->stack->words;
		for (i = first; i < walk->count; i++)
			*word++ = walk->frames[i];
		for (i = 0; i < head.register_count; i++)
			*word++ = register_at(user, i);
		entry->memory_size =
			memory ? copy_user_stack(word, compat_user_sp(user), memory) : 0;
		ring->head += head.header.size + ALIGN(entry->memory_size, 8);
	}
	entry->stack_end = ring->head;
	return ring->head - READ_ONCE(ring->tail) > ring->size / 4;
}

/*
 * The thread may wake, or even exit and give up its kernel stack, while its registers are copied.
 * So the copy may fault, and it counts only if the thread has not been switched meanwhile.
 */
static void describe_thread(struct task_struct *task, struct tally_thread *out)
{
	unsigned long state = compat_task_state(task);
	struct pt_regs user;
	unsigned int i;

	out->cpu_ns = task->se.sum_exec_runtime;
	out->switches = task->nvcsw + task->nivcsw;
	out->cpu = task_cpu(task);
	out->machine = ELF_ARCH;
	out->state = state == TASK_RUNNING ? TALLY_THREAD_READY
		     : (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
			     ? TALLY_THREAD_UNINTERRUPTIBLE
			     : TALLY_THREAD_SLEEPING;
	if (state == TASK_RUNNING || (task->flags & PF_KTHREAD) ||
	    compat_copy_from_kernel(&user, task_pt_regs(task), sizeof(user)))
		return;
	smp_rmb(); /* the registers before the second look */
	if (compat_task_state(task) != state || (u32)(task->nvcsw + task->nivcsw) != out->switches)
		return;
	out->register_count = min_t(size_t, sizeof(user) / sizeof(long), TALLY_MAX_REGISTERS);
	for (i = 0; i < out->register_count; i++)
		out->registers[i] = register_at(&user, i);
}

bool stack_glance(u32 tid, struct tally_thread *out)
{
	struct task_struct *task;
	bool lives;

	rcu_read_lock();
	task = pid_task(find_vpid(tid), PIDTYPE_PID);
	lives = task && !(task->flags & PF_EXITING);
	if (lives)
		describe_thread(task, out);
	rcu_read_unlock();
	return lives;
}
