/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every difference between kernel versions.  A vendor's backports may move a boundary. */
#ifndef TALLY_DAEMON_KMOD_COMPAT_H
#define TALLY_DAEMON_KMOD_COMPAT_H

#include <linux/dcache.h>
#include <linux/elf.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/stacktrace.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#define SINCE(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if SINCE(4, 11)
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#else
#define mmget(mm) atomic_inc(&(mm)->mm_users)
#endif

#ifndef READ_ONCE
#define READ_ONCE(x) ACCESS_ONCE(x)
#define WRITE_ONCE(x, v) (ACCESS_ONCE(x) = (v))
#endif

#ifndef TASK_NOLOAD
#define TASK_NOLOAD 0
#endif

#if SINCE(5, 14)
#define compat_task_state(task) READ_ONCE((task)->__state)
#else
#define compat_task_state(task) READ_ONCE((task)->state)
#endif

#if SINCE(5, 8)
#define compat_copy_from_kernel copy_from_kernel_nofault
#else
#define compat_copy_from_kernel probe_kernel_read
#endif

#ifndef __percpu
#define __percpu
#endif

#ifndef rcu_dereference_raw
#define rcu_dereference_raw rcu_dereference
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(2, 6, 37)
#define noop_llseek no_llseek
#define alloc_ordered_workqueue(name, flags) create_singlethread_workqueue(name)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(2, 6, 36)
static inline void get_fs_root(struct fs_struct *fs, struct path *root)
{
	read_lock(&fs->lock);
	*root = fs->root;
	path_get(root);
	read_unlock(&fs->lock);
}
#endif

/* Old kernels have user_stack_pointer() on some architectures only. */
#if defined(CONFIG_ARM)
#define compat_user_sp(user) ((user)->ARM_sp)
#elif defined(CONFIG_MIPS)
#define compat_user_sp(user) ((user)->regs[29])
#else
#define compat_user_sp user_stack_pointer
#endif

#ifdef CONFIG_ARM
#define HAS_ARM_HELPERS 1
#else
#define HAS_ARM_HELPERS 0
#endif

#if !SINCE(3, 9)
#define file_inode(file) ((file)->f_path.dentry->d_inode)
#endif

#if !SINCE(4, 16)
#define __poll_t unsigned int
#define POLL_READY (POLLIN | POLLRDNORM)
#else
#define POLL_READY (EPOLLIN | EPOLLRDNORM)
#endif

#if !SINCE(5, 8)
#define mmap_read_trylock(mm) down_read_trylock(&(mm)->mmap_sem)
#define mmap_read_lock(mm) down_read(&(mm)->mmap_sem)
#define mmap_read_unlock(mm) up_read(&(mm)->mmap_sem)
#endif

#if SINCE(5, 6)
#define PROC_FILE(name, open_fn, release_fn, read_fn, write_fn, poll_fn)                           \
	const struct proc_ops name = { .proc_open = open_fn,                                       \
				       .proc_release = release_fn,                                 \
				       .proc_read = read_fn,                                       \
				       .proc_write = write_fn,                                     \
				       .proc_poll = poll_fn,                                       \
				       .proc_lseek = noop_llseek }
#else
#define PROC_FILE(name, open_fn, release_fn, read_fn, write_fn, poll_fn)                           \
	const struct file_operations name = { .open = open_fn,                                     \
					      .release = release_fn,                               \
					      .read = read_fn,                                     \
					      .write = write_fn,                                   \
					      .poll = poll_fn,                                     \
					      .llseek = noop_llseek }
#endif

/* In the hardware interrupt even on PREEMPT_RT, or there would be no registers to look at. */
#if SINCE(5, 4)
#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD
#else
#define TIMER_MODE HRTIMER_MODE_ABS_PINNED
#endif

/* There, a sleeping lock may not even be tried in an interrupt. */
#if defined(CONFIG_PREEMPT_RT) || defined(CONFIG_PREEMPT_RT_FULL)
#define MAY_TRY_MMAP_LOCK 0
#else
#define MAY_TRY_MMAP_LOCK 1
#endif

static inline void compat_timer_init(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *))
{
#if SINCE(6, 13)
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, TIMER_MODE);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, TIMER_MODE);
	timer->function = function;
#endif
}

static inline bool compat_has_fine_timers(void)
{
#if SINCE(4, 2)
	return hrtimer_resolution < NSEC_PER_USEC;
#else
	struct timespec resolution;

	hrtimer_get_res(CLOCK_MONOTONIC, &resolution);
	return resolution.tv_nsec < NSEC_PER_USEC;
#endif
}

/* A reference to the program of an address space, or NULL.  Takes no lock. */
static inline struct file *compat_get_program(struct mm_struct *mm)
{
	struct file *file;

	rcu_read_lock();
#if SINCE(6, 7)
	file = get_file_rcu(&mm->exe_file);
#else
	file = rcu_dereference_raw(mm->exe_file);
	if (file && !atomic_long_inc_not_zero(&file->f_count))
		file = NULL;
#endif
	rcu_read_unlock();
	return file;
}

/* On overlayfs, the path that the process used and not that of the layer. */
static inline const struct path *compat_file_path(struct file *file)
{
#if SINCE(6, 7)
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

static inline u64 compat_ctime_ns(const struct inode *inode)
{
#if SINCE(6, 6)
	return (u64)inode_get_ctime(inode).tv_sec * NSEC_PER_SEC + inode_get_ctime(inode).tv_nsec;
#else
	return (u64)inode->i_ctime.tv_sec * NSEC_PER_SEC + inode->i_ctime.tv_nsec;
#endif
}

/* A name such as "[vdso]" that lasts for ever, or NULL. */
static inline const char *compat_special_name(struct vm_area_struct *vma)
{
#if SINCE(3, 16)
	if (vma->vm_ops && vma->vm_ops->name)
		return vma->vm_ops->name(vma);
#endif
	return NULL;
}

/* Without the checks that may take a lock.  Returns the number of bytes that it could not copy. */
#if SINCE(4, 12)
#define compat_copy_from_user raw_copy_from_user
#else
#define compat_copy_from_user __copy_from_user_inatomic
#endif

#ifdef CONFIG_ARM
#include <asm/stacktrace.h>

/* Defines a callback for walk_stackframe() from a function that returns whether to go on. */
#if SINCE(6, 2)
#define ARM_FRAME_VISITOR(name, note)                                                              \
	static bool name(void *data, unsigned long pc)                                             \
	{                                                                                          \
		return note(data, pc);                                                             \
	}
#else
#define ARM_FRAME_VISITOR(name, note)                                                              \
	static int name(struct stackframe *frame, void *data)                                      \
	{                                                                                          \
		return !note(data, frame->pc);                                                     \
	}
#endif

#if SINCE(3, 17)
#define compat_arm_first_frame arm_get_current_stackframe
#else
#define compat_arm_first_frame(regs, frame)                                                        \
	(*(frame) = (struct stackframe){ (regs)->ARM_fp, (regs)->ARM_sp, (regs)->ARM_lr,           \
					 (regs)->ARM_pc })
#endif
#endif

#if SINCE(6, 4)
#define MODULE_TEXT(mod) ((mod)->mem[MOD_TEXT].base)
#define MODULE_TEXT_SIZE(mod) ((mod)->mem[MOD_TEXT].size)
#define MODULE_INIT(mod) ((mod)->mem[MOD_INIT_TEXT].base)
#define MODULE_INIT_SIZE(mod) ((mod)->mem[MOD_INIT_TEXT].size)
#elif SINCE(4, 5)
#define MODULE_TEXT(mod) ((mod)->core_layout.base)
#define MODULE_TEXT_SIZE(mod) ((mod)->core_layout.text_size)
#define MODULE_INIT(mod) ((mod)->init_layout.base)
#define MODULE_INIT_SIZE(mod) ((mod)->init_layout.text_size)
#else
#define MODULE_TEXT(mod) ((mod)->module_core)
#define MODULE_TEXT_SIZE(mod) ((mod)->core_text_size)
#define MODULE_INIT(mod) ((mod)->module_init)
#define MODULE_INIT_SIZE(mod) ((mod)->init_text_size)
#endif

#endif
