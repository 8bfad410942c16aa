/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tally.ko, a sampler for kernels without perf_events: its file in /proc. */
#include "internal.h"

#include <linux/capability.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

/* Any more, and a slow board would do nothing else. */
#define MAX_FREQUENCY 20000

/* Orders the calls of a reader's threads. */
static DEFINE_MUTEX(lock);
static bool opened, configured;

static int tally_open(struct inode *inode, struct file *file)
{
	int result = -EBUSY;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	/* The pids in our records would mean other processes there. */
	if (task_active_pid_ns(current) != &init_pid_ns)
		return -EOPNOTSUPP;
	mutex_lock(&lock);
	if (!opened && try_module_get(THIS_MODULE)) {
		opened = true;
		result = 0;
	}
	mutex_unlock(&lock);
	return result;
}

static int tally_release(struct inode *inode, struct file *file)
{
	mutex_lock(&lock);
	if (configured)
		stream_destroy();
	opened = configured = false;
	mutex_unlock(&lock);
	/* Removing the file waits for this call to return, so the code cannot go from under us. */
	module_put(THIS_MODULE);
	return 0;
}

static int obey(const struct tally_command *command)
{
	int result;

	if (command->version != TALLY_VERSION)
		return -EPROTO;
	if (configured == (command->op == TALLY_CONFIGURE))
		return -EINVAL;
	switch (command->op) {
	case TALLY_CONFIGURE:
		if (!command->frequency || command->frequency > MAX_FREQUENCY)
			return -ERANGE;
		result = stream_create(command);
		configured = !result;
		return result;
	case TALLY_START:
	case TALLY_STOP:
		stream_set_sampling(command->op == TALLY_START);
		return 0;
	case TALLY_FLUSH:
		stream_flush();
		return 0;
	case TALLY_GLANCE:
		return stream_glance(command->tgid);
	case TALLY_HURRY:
		timer_set_hurried(command->tgid);
		return 0;
	default:
		return -EINVAL;
	}
}

static ssize_t tally_write(struct file *file, const char __user *from, size_t size,
			   loff_t *position)
{
	struct tally_command command;
	int result;

	if (size != sizeof(command))
		return -EPROTO;
	if (copy_from_user(&command, from, size))
		return -EFAULT;
	mutex_lock(&lock);
	result = obey(&command);
	mutex_unlock(&lock);
	return result ? result : (ssize_t)size;
}

static ssize_t tally_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	ssize_t result = -EINVAL;

	mutex_lock(&lock);
	if (configured && size >= TALLY_MIN_READ)
		result = stream_read(to, size);
	mutex_unlock(&lock);
	return result;
}

static __poll_t tally_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &stream_wait, table);
	return stream_is_pressing() ? POLL_READY : 0;
}

static PROC_FILE(tally_file, tally_open, tally_release, tally_read, tally_write, tally_poll);

static int __init tally_init(void)
{
	return proc_create(TALLY_FILE_NAME, 0600, NULL, &tally_file) ? 0 : -ENOMEM;
}

static void __exit tally_exit(void)
{
	remove_proc_entry(TALLY_FILE_NAME, NULL);
}

module_init(tally_init);
module_exit(tally_exit);

MODULE_DESCRIPTION("Tally's sampler for kernels without perf_events");
MODULE_LICENSE("GPL");
