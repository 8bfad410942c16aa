/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The timer of each CPU, and the ring that it fills. */
#include "internal.h"

#include <asm/irq_regs.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/random.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>

#define DEFAULT_ENTRIES 4096
#define MIN_ENTRIES 64
#define MAX_ENTRIES (1 << 18)
#define MIN_STACK_BYTES (256 << 10)
#define MAX_STACK_BYTES (8 << 20)
#define MAX_GENERATIONS 256

/* Only the CPU's own interrupt writes these, but for "tail" and "seen", which are the worker's. */
struct ring {
	struct hrtimer timer;
	unsigned int cpu;
	u32 random;
	u64 last_fired;

	struct entry *entries;
	u32 head, tail;
	struct stack_ring stacks;

	/* These wrap, and are of a size that every CPU reads at once. */
	struct counters {
		u32 overflowed, unusable, observed; /* the last in units of 1,024 ns */
	} counted, seen;
};

static struct ring __percpu *rings;
static u32 capacity, stack_bytes, period_ns;
static bool hurried;
static u32 wanted_tgid, wanted_ancestor, reader_tgid;

void timer_find_place(struct mm_struct *mm, unsigned long address, struct place *place)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	if (vma && vma->vm_start <= address) {
		place->start = vma->vm_start;
		place->end = vma->vm_end;
		place->file = vma->vm_file;
		if (place->file) {
			get_file(place->file);
			place->page_offset = vma->vm_pgoff;
		} else {
			place->label = compat_special_name(vma);
		}
	} else if (HAS_ARM_HELPERS && (address & PAGE_MASK) == ARM_HELPERS) {
		/* The kernel's helpers for user code belong to no mapping. */
		place->start = ARM_HELPERS;
		place->end = ARM_HELPERS + PAGE_SIZE;
		place->label = "[vectors]";
	}
}

void timer_set_hurried(bool on)
{
	WRITE_ONCE(hurried, on);
}

bool timer_is_hurried(void)
{
	return READ_ONCE(hurried);
}

static bool is_wanted(struct task_struct *task)
{
	bool wanted = !wanted_tgid || task->tgid == wanted_tgid;
	int generation;

	if (wanted || !wanted_ancestor || task->tgid == reader_tgid)
		return wanted;
	rcu_read_lock();
	for (generation = 0;
	     !wanted && task->pid > 1 && pid_alive(task) && generation < MAX_GENERATIONS;
	     generation++) {
		task = rcu_dereference(task->real_parent);
		wanted = task->tgid == wanted_ancestor;
	}
	rcu_read_unlock();
	return wanted;
}

static void describe(struct entry *entry, struct pt_regs *regs, struct mm_struct *mm, u64 now)
{
	memset(entry, 0, sizeof(*entry));
	entry->time = now;
	entry->address = instruction_pointer(regs);
	entry->tgid = current->tgid;
	entry->tid = current->pid;
	entry->kernel = entry->placed = !user_mode(regs);
	memcpy(entry->comm, current->comm, sizeof(entry->comm) - 1);
	if (!mm)
		return;
	entry->program = compat_get_program(mm);
	/* User code holds no lock, but another of its threads may hold this one. */
	if (!entry->kernel && MAY_TRY_MMAP_LOCK && mmap_read_trylock(mm)) {
		timer_find_place(mm, entry->address, &entry->place);
		mmap_read_unlock(mm);
		entry->placed = true;
	}
	if (!entry->placed || stack_bytes) {
		mmget(mm);
		entry->mm = mm;
	}
}

static void take_sample(struct ring *ring, u64 now)
{
	struct entry *entry = &ring->entries[ring->head & (capacity - 1)];
	u32 used = ring->head - READ_ONCE(ring->tail);
	struct mm_struct *mm = current->flags & PF_KTHREAD ? NULL : current->mm;
	struct pt_regs *regs = get_irq_regs();

	WRITE_ONCE(ring->counted.observed,
		   ring->counted.observed + (u32)((now >> 10) - (ring->last_fired >> 10)));
	if (!regs) {
		WRITE_ONCE(ring->counted.unusable, ring->counted.unusable + 1);
	} else if (used == capacity) {
		WRITE_ONCE(ring->counted.overflowed, ring->counted.overflowed + 1);
	} else {
		bool is_urgent;

		describe(entry, regs, mm, now);
		is_urgent = (stack_bytes && stack_capture(&ring->stacks, entry, regs, mm)) ||
			    !entry->placed || used == capacity / 4 ||
			    (mm && current->tgid != reader_tgid && timer_is_hurried());
		smp_wmb(); /* the entry before the head; pairs with timer_take() */
		WRITE_ONCE(ring->head, ring->head + 1);
		if (is_urgent)
			stream_hurry();
	}
}

/* Evenly spread from half a period to one and a half, so that no periodic work keeps in step. */
static u32 next_period(struct ring *ring)
{
	ring->random ^= ring->random << 13;
	ring->random ^= ring->random >> 17;
	ring->random ^= ring->random << 5;
	return period_ns / 2 + (u32)((u64)ring->random * period_ns >> 32);
}

static enum hrtimer_restart fire(struct hrtimer *timer)
{
	struct ring *ring = container_of(timer, struct ring, timer);
	u64 now = ktime_to_ns(ktime_get());
	u64 next = ktime_to_ns(hrtimer_get_expires(timer)) + next_period(ring);

	/* The kernel moves the timers of a CPU that goes offline to another. */
	if (ring->cpu != smp_processor_id())
		return HRTIMER_NORESTART;
	if (is_wanted(current))
		take_sample(ring, now);
	ring->last_fired = now;
	/* Missed periods are not made up for: they were not spent at this address. */
	hrtimer_set_expires(timer, ns_to_ktime(next > now ? next : now + period_ns / 2));
	return HRTIMER_RESTART;
}

static void start_here(void *data)
{
	struct ring *ring = data;

	ring->last_fired = ktime_to_ns(ktime_get());
	hrtimer_start(&ring->timer, ns_to_ktime(ring->last_fired + next_period(ring)), TIMER_MODE);
}

void timer_start(void)
{
	unsigned int cpu;

	/* The call simply fails for a CPU that goes offline meanwhile. */
	for_each_online_cpu(cpu)
		if (!hrtimer_active(&per_cpu_ptr(rings, cpu)->timer))
			smp_call_function_single(cpu, start_here, per_cpu_ptr(rings, cpu), 1);
}

void timer_stop(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu_ptr(rings, cpu)->timer);
}

static u32 increase_of(u32 *counted, u32 *seen)
{
	u32 increase = READ_ONCE(*counted) - *seen;

	*seen += increase;
	return increase;
}

void timer_take(void (*take)(struct entry *entry, unsigned int cpu), struct tally_status *totals)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct ring *ring = per_cpu_ptr(rings, cpu);
		u32 head = READ_ONCE(ring->head), tail, stack_tail = ring->stacks.tail;

		smp_rmb(); /* the head before the entries */
		for (tail = ring->tail; tail != head; tail++) {
			stack_tail = ring->entries[tail & (capacity - 1)].stack_end;
			take(&ring->entries[tail & (capacity - 1)], cpu);
		}
		smp_mb(); /* done with the entries before giving them back */
		WRITE_ONCE(ring->tail, tail);
		WRITE_ONCE(ring->stacks.tail, stack_tail);

		totals->overflowed +=
			increase_of(&ring->counted.overflowed, &ring->seen.overflowed);
		totals->unusable += increase_of(&ring->counted.unusable, &ring->seen.unusable);
		totals->observed_us += div_u64(
			(u64)increase_of(&ring->counted.observed, &ring->seen.observed) * 1024,
			1000);
	}
}

size_t timer_capacity(void)
{
	return (size_t)capacity * num_online_cpus();
}

size_t timer_stack_capacity(void)
{
	return (size_t)stack_bytes * num_online_cpus();
}

void timer_destroy(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu_ptr(rings, cpu)->entries);
		vfree(per_cpu_ptr(rings, cpu)->stacks.bytes);
	}
	free_percpu(rings);
}

int timer_create(const struct tally_command *config)
{
	u32 entries = config->cpu_buffer_size ? config->cpu_buffer_size : DEFAULT_ENTRIES;
	unsigned int cpu;

	capacity = roundup_pow_of_two(clamp_t(u32, entries, MIN_ENTRIES, MAX_ENTRIES));
	stack_bytes = config->stack_buffer_size
			      ? roundup_pow_of_two(clamp_t(u32, config->stack_buffer_size,
							   MIN_STACK_BYTES, MAX_STACK_BYTES))
			      : 0;
	period_ns = NSEC_PER_SEC / config->frequency;
	wanted_tgid = config->tgid;
	wanted_ancestor = config->ancestor;
	reader_tgid = current->tgid;
	hurried = false;
	rings = alloc_percpu(struct ring);
	if (!rings)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct ring *ring = per_cpu_ptr(rings, cpu);

		ring->cpu = cpu;
		ring->random = ((u32)ktime_to_ns(ktime_get()) + cpu) * 2654435761U | 1;
		compat_timer_init(&ring->timer, fire);
		ring->entries = vmalloc(capacity * sizeof(struct entry));
		ring->stacks.size = stack_bytes;
		ring->stacks.bytes = stack_bytes ? vmalloc(stack_bytes) : NULL;
		if (!ring->entries || (stack_bytes && !ring->stacks.bytes)) {
			timer_destroy();
			return -ENOMEM;
		}
	}
	return 0;
}
