/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface of tally.ko, which is the file /proc/tally.  One process may have it open, and it
 * needs CAP_SYS_ADMIN.  It writes commands and reads records, in the machine's byte order.  All
 * fields have fixed sizes and natural alignment, so 32- and 64-bit readers see the same.
 *
 * A read never blocks.  It needs room for TALLY_MIN_READ bytes, and returns a status record and
 * then as many whole records as fit.  poll() reports when a read should not be put off.
 */
#ifndef TALLY_DAEMON_KMOD_INTERFACE_H
#define TALLY_DAEMON_KMOD_INTERFACE_H

#include <linux/types.h>

#define TALLY_FILE_NAME "tally"
#define TALLY_VERSION 1
#define TALLY_MIN_READ 8192
#define TALLY_SLOTS 32

enum tally_op {
	TALLY_CONFIGURE = 1, /* once, before the others */
	TALLY_START,
	TALLY_STOP,
	TALLY_FLUSH,  /* when this returns, all earlier samples can be read */
	TALLY_GLANCE, /* at the thread in "tgid": adds its record, or fails with ESRCH */
	TALLY_HURRY,  /* unless "tgid" is 0, each sample of a program wakes the reader at once */
};

/* Another version gives EPROTO.  The fields after "op" are for TALLY_CONFIGURE. */
struct tally_command {
	__u32 version;
	__u32 op;
	__u32 frequency;
	__u32 cpu_buffer_size;	 /* in samples; 0 for the default */
	__u32 tgid;		 /* only this process; 0 for all */
	__u32 ancestor;		 /* and the descendants of this one, but for the reader */
	__u32 stack_buffer_size; /* bytes for each CPU's copies of stacks; 0 for no stacks */
	__u32 reserved;
};

enum tally_type {
	TALLY_STATUS = 1,
	TALLY_MAPPING,
	TALLY_TASK,
	TALLY_SAMPLE,
	TALLY_MODULE,
	TALLY_MAPPINGS, /* only a header: those of the task's process follow, in TALLY_OF_TASK */
	TALLY_STACK,
	TALLY_MEMORY,
	TALLY_THREAD,
};

/* Readers pass over types that they do not know. */
struct tally_header {
	__u16 type;
	__u16 size; /* of the whole record; a multiple of 8 */
	__u32 slot; /* below TALLY_SLOTS, or one of these: */
};

#define TALLY_NO_SLOT 0xffffffffU /* there is no such mapping, or no program */
#define TALLY_KERNEL 0xfffffffeU  /* of a sample in the kernel */
#define TALLY_OF_TASK 0xfffffffcU /* of a mapping that follows TALLY_MAPPINGS */

/* Totals since the file was opened. */
struct tally_status {
	struct tally_header header;
	__u32 version;
	__u32 tick_hz;	      /* if there are no high-resolution timers; otherwise 0 */
	__u64 overflowed;     /* samples for which there was no room */
	__u64 unusable;	      /* interrupts that came with no registers */
	__u64 observed_us;    /* CPU time in which samples were due */
	__u64 modules_missed; /* records of modules for which there was no room */
};

/* Fills a slot, until it is filled again.  A task's program has no addresses. */
struct tally_mapping {
	struct tally_header header;
	__u64 start, end, offset;
	__u64 inode;
	__u64 ctime_ns;
	__u32 major, minor;
	__u32 generation;
	__u32 reserved;
	char path[]; /* from the reader's root; or a label such as "[vdso]"; or empty */
};

/* The samples that follow are of this task, whose program is in the slot. */
struct tally_task {
	struct tally_header header;
	__u32 tgid, tid;
	__u32 cpu;
	__u32 reserved;
	char comm[16];
};

/* The slot holds its mapping. */
struct tally_sample {
	struct tally_header header;
	__u64 address;
	__u64 time; /* on the monotonic clock */
};

enum tally_kernel_end {
	TALLY_KERNEL_WHOLE,
	TALLY_KERNEL_CUT,
};

#define TALLY_MAX_REGISTERS 37

/* Of the next sample, unless there was no room for it.  Records of memory may come between. */
struct tally_stack {
	struct tally_header header;
	__u16 machine; /* of the kernel, as ELF has it */
	__u16 has_user_side;
	__u16 kernel_count, register_count;
	__u32 kernel_end;
	__u32 reserved;
	__u64 words[]; /* return addresses in the kernel, and then the user side's pt_regs */
};

/* More of the user stack, from its pointer up.  The header's "slot" is the number of bytes. */
struct tally_memory {
	struct tally_header header;
	__u8 bytes[];
};

enum tally_thread_state {
	TALLY_THREAD_READY, /* running or runnable */
	TALLY_THREAD_SLEEPING,
	TALLY_THREAD_UNINTERRUPTIBLE,
};

/* A thread as it is now.  It has registers if it is blocked, and not the kernel's own. */
struct tally_thread {
	struct tally_header header;
	__u64 cpu_ns;
	__u32 switches;
	__u32 cpu;
	__u16 state, machine, register_count;
	__u16 reserved;
	__u64 registers[TALLY_MAX_REGISTERS];
};

enum tally_module_state {
	TALLY_MODULE_COMING,
	TALLY_MODULE_LIVE,
	TALLY_MODULE_GOING
};

/* It precedes every sample taken after it.  The stream opens with one for each loaded module. */
struct tally_module {
	struct tally_header header;
	__u64 time;
	__u64 start, size;
	__u64 init_start, init_size;
	__u32 state;
	__u32 reserved;
	char name[64];
};

#endif
