/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/oprofile/tree.h"

#include <sys/mount.h>
#include <sys/vfs.h>

#include "daemon/sampler/driver.h"
#include "daemon/sampler/oprofile/counters.h"
#include "daemon/sampler/oprofile/value.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define MOUNT_POINT "/dev/oprofile"
#define FS_NAME "oprofilefs"
#define FS_MAGIC 0x6f70726f
#define MAX_BUFFER_WORDS (1 << 24)

bool tree_is_in_kernel(void)
{
	struct buf list = { 0 };
	bool found = file_read(AT_FDCWD, "/proc/filesystems", 1 << 16, &list) == 0 &&
		     strstr(buf_text(&list), FS_NAME "\n");

	buf_free(&list);
	return found;
}

static bool is_mounted(const char *path)
{
	struct statfs fs;

	return statfs(path, &fs) == 0 && fs.f_type == FS_MAGIC;
}

static int mount_at(const char *path)
{
	if (!is_mounted(path) && ((mkdir(path, 0755) < 0 && errno != EEXIST) ||
				  mount(FS_NAME, path, FS_NAME, 0, NULL) < 0))
		return -errno;
	return path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
}

int tree_open(const struct session *session, struct errmsg *err)
{
	char fallback[48];
	int tree;

	if (!tree_is_in_kernel() && driver_load("oprofile", err) < 0)
		return errmsg_set(err, -ENOTSUP, "the kernel has no OProfile driver (%s)",
				  err->text);
	tree = mount_at(MOUNT_POINT);
	if (tree < 0 && tree != -EPERM && tree != -EACCES && session) {
		snprintf(fallback, sizeof(fallback), "/proc/self/fd/%d/." FS_NAME, session->dir);
		tree = mount_at(fallback);
		umount2(fallback, MNT_DETACH);
		rmdir(fallback);
	}
	if (tree == -EPERM || tree == -EACCES)
		return errmsg_set(err, -EACCES,
				  "the OProfile driver is for root only; run as root");
	return tree < 0 ? errmsg_file(err, tree, "cannot mount " FS_NAME " on " MOUNT_POINT) : tree;
}

int tree_remove(struct errmsg *err)
{
	if (is_mounted(MOUNT_POINT) && umount(MOUNT_POINT) < 0)
		return errmsg_set(err, -errno,
				  "cannot unmount " MOUNT_POINT
				  " (%s); run as root, once nothing is using it",
				  strerror(errno));
	return tree_is_in_kernel() ? driver_unload("oprofile", err) : 0;
}

static int write_sizes(int tree, const struct settings *settings, struct tree_setup *setup,
		       struct errmsg *err)
{
	uint64_t size, watershed, word_size;
	int result = 0;

	if (settings->buffer_size)
		result = value_write(tree, "buffer_size", settings->buffer_size);
	if (result == 0 && settings->cpu_buffer_size)
		result = value_write(tree, "cpu_buffer_size", settings->cpu_buffer_size);
	if (result == -EBUSY)
		return result;
	if (result < 0 || (result = value_read(tree, "buffer_size", &size)) < 0 ||
	    (result = value_read(tree, "buffer_watershed", &watershed)) < 0 ||
	    (result = value_read(tree, "pointer_size", &word_size)) < 0)
		return errmsg_file(err, result, "cannot set up the OProfile driver's buffers");
	if (settings->buffer_watershed >= size)
		return errmsg_set(err, -EINVAL,
				  "the buffer watershed must be below the buffer size, %" PRIu64
				  "; lower --buffer-watershed",
				  size);
	if ((word_size != 4 && word_size != 8) || size > MAX_BUFFER_WORDS)
		return errmsg_set(err, -EINVAL,
				  "the OProfile driver's buffer of %" PRIu64 " words of %" PRIu64
				  " bytes makes no sense; give --buffer-size",
				  size, word_size);
	if (settings->buffer_watershed || watershed >= size)
		value_write(tree, "buffer_watershed",
			    settings->buffer_watershed ? settings->buffer_watershed : size / 4);
	/* Where the port cannot unwind, even a depth of 0 is refused. */
	if (value_write(tree, "backtrace_depth", settings->callgraph) < 0 && settings->callgraph)
		return errmsg_set(err, -ENOTSUP,
				  "this OProfile driver gives no call stacks; give --callgraph=0");
	setup->word_size = (unsigned)word_size;
	setup->buffer_words = (size_t)size;
	return 0;
}

int tree_program(int tree, struct sampler *s, struct tree_setup *setup, struct errmsg *err)
{
	struct buf type = { 0 };
	uint64_t enabled;
	int result = file_read(tree, "cpu_type", 4096, &type);
	const char *cpu_type = result == 0 && *buf_text(&type) ? text_trim((char *)type.data) : "";

	*setup = (struct tree_setup){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(setup->event_of); i++)
		setup->event_of[i] = -1;
	if (result < 0)
		result = errmsg_file(err, result, "cannot read the OProfile driver's cpu_type");
	else if (value_read(tree, "enable", &enabled) == 0 && enabled)
		result = -EBUSY;
	else
		result = write_sizes(tree, s->settings, setup, err);
	if (result == 0 && strcmp(cpu_type, "timer") != 0) {
		result = counters_program(tree, cpu_type, s, setup, err);
	} else if (result == 0) {
		result = sampler_use_timer(s, "kernel tick", err);
		if (s->settings->frequency)
			log_line("warning: --frequency has no effect, as this OProfile driver "
				 "samples at the tick; --sampler=module obeys it");
		s->run->frequency = 0;
		s->run->blind = SAMPLER_TICK_BLIND;
		setup->event_of[0] = 0;
	}
	buf_free(&type);
	return result;
}

static uint64_t statistic(int tree, const char *folder, const char *name)
{
	char path[64];
	uint64_t value;

	snprintf(path, sizeof(path), "stats/%s%s", folder, name);
	value_read(tree, path, &value);
	return value;
}

struct tree_losses tree_read_losses(int tree, size_t cpus)
{
	struct tree_losses losses = {
		/* The driver counts these in words, and a sample has two. */
		.overflow = statistic(tree, "", "event_lost_overflow") / 2,
		.driver = statistic(tree, "", "sample_lost_no_mm") +
			  statistic(tree, "", "sample_lost_no_mapping"),
	};
	char folder[32];

	for (size_t cpu = 0; cpu < cpus; cpu++) {
		snprintf(folder, sizeof(folder), "cpu%zu/", cpu);
		losses.overflow += statistic(tree, folder, "sample_lost_overflow");
		losses.driver += statistic(tree, folder, "sample_invalid_eip");
	}
	return losses;
}
