/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/ftrace/tracefs.h"

#include <sys/mount.h>

#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define MOUNT_POINT "/sys/kernel/tracing"
#define IN_DEBUGFS "/sys/kernel/debug/tracing"
#define CURRENT_TRACER 0

/* What each says, after any comment, while nobody is using it. */
static const struct {
	const char *name, *idle;
} settings[] = {
	[CURRENT_TRACER] = { "current_tracer", "nop" },
	{ "function_profile_enabled", "0" },
	{ "set_ftrace_filter", "" },
	{ "set_ftrace_notrace", "" },
	{ "set_ftrace_pid", "no pid" },
	{ "tracing_thresh", "0" },
};

int tracefs_write(const struct tracefs *t, const char *name, const char *text)
{
	int fd = path_open(t->dir, name, O_WRONLY | O_TRUNC, 0), result = 0;

	if (fd < 0)
		return fd;
	if (*text && write(fd, text, strlen(text)) < 0)
		result = -errno;
	close(fd);
	return result;
}

int tracefs_open_lines(const struct tracefs *t, const char *name, struct lines *lines)
{
	return lines_open(lines, path_open(t->dir, name, O_RDONLY, 0));
}

int tracefs_set_filter(const struct tracefs *t, const char *name, const char *globs,
		       struct errmsg *err)
{
	struct strlist list = { 0 };
	int result = strlist_split(&list, globs) ? 0 : errmsg_nomem(err);
	int fd = path_open(t->dir, name, O_WRONLY | O_TRUNC, 0);

	if (fd < 0)
		result = errmsg_set(err, fd,
				    "this kernel cannot choose the functions to count; "
				    "build it with CONFIG_DYNAMIC_FTRACE, or give no globs");
	for (size_t i = 0; result == 0 && i < list.count; i++) {
		/* The kernel judges a word when it sees the space after it. */
		if (write(fd, list.items[i], strlen(list.items[i])) < 0 || write(fd, " ", 1) < 0)
			result = errmsg_set(
				err, -EINVAL,
				"no kernel function that can be counted matches '%s'; load its "
				"module first, or write GLOB:mod:MODULE",
				list.items[i]);
	}
	if (fd >= 0)
		close(fd);
	strlist_free(&list);
	return result;
}

static bool is_idle(const struct tracefs *t, size_t setting)
{
	struct lines lines;
	const char *line = NULL;
	bool idle;

	if (tracefs_open_lines(t, settings[setting].name, &lines) == 0)
		while ((line = lines_next(&lines)) && *line == '#')
			continue;
	idle = !line || strcmp(line, settings[setting].idle) == 0;
	lines_close(&lines);
	return idle;
}

/* False if there was no instance, or a living collector has it. */
static bool put_back(const struct tracefs *t)
{
	if (unlinkat(t->dir, TRACEFS_OURS, AT_REMOVEDIR) < 0)
		return false;
	tracefs_write(t, "function_profile_enabled", "0");
	/* Someone may have begun to trace since a collector was killed. */
	if (is_idle(t, CURRENT_TRACER))
		tracefs_write(t, "set_ftrace_filter", "");
	return true;
}

static void recover(const struct tracefs *t)
{
	if (faccessat(t->dir, TRACEFS_OURS, F_OK, 0) == 0 && put_back(t))
		log_line("put back the tracing settings that a killed collector had left");
}

static int open_at(const char *path)
{
	int dir = path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);

	if (dir < 0 || faccessat(dir, "current_tracer", F_OK, 0) == 0)
		return MAX(dir, -1);
	close(dir);
	return -1;
}

void tracefs_recover(void)
{
	struct tracefs t = { .dir = open_at(MOUNT_POINT) };

	if (t.dir < 0)
		return;
	recover(&t);
	close(t.dir);
}

static int claim(struct tracefs *t, struct errmsg *err)
{
	if (t->dir < 0 || faccessat(t->dir, "function_profile_enabled", F_OK, 0) < 0)
		return errmsg_set(
			err, -ENOTSUP,
			"this kernel cannot count calls; build it with CONFIG_FUNCTION_PROFILER, "
			"or give --count-calls=none");
	recover(t);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (!is_idle(t, i))
			return errmsg_set(
				err, -EBUSY,
				"someone else is using the kernel's tracer, as its %s is set; "
				"wait for them, or give --count-calls=none",
				settings[i].name);
	if (mkdirat(t->dir, TRACEFS_OURS, 0700) < 0) {
		if (errno == EEXIST)
			return errmsg_set(
				err, -EBUSY,
				"another collector is counting calls; shut that one down");
		return errmsg_set(err, -EBUSY,
				  "cannot make a tracing instance, which takes Linux 3.16 and some "
				  "memory; give --count-calls=none");
	}
	t->held = path_open(t->dir, TRACEFS_OURS "tracing_on", O_RDONLY, 0);
	if (t->held >= 0)
		return 0;
	put_back(t);
	return errmsg_file(err, t->held, "cannot read the kernel's trace");
}

int tracefs_take(struct tracefs *t, struct errmsg *err)
{
	int result;

	*t = (struct tracefs){ .dir = -1, .held = -1 };
	if (geteuid() != 0)
		return errmsg_set(err, -EACCES, "counting calls is for root only; run as root");
	t->dir = open_at(MOUNT_POINT);
	if (t->dir < 0)
		t->mounted = mount("tracefs", MOUNT_POINT, "tracefs", 0, NULL) == 0;
	if (t->dir < 0)
		t->dir = open_at(t->mounted ? MOUNT_POINT : IN_DEBUGFS);
	result = claim(t, err);
	if (result < 0)
		tracefs_give_back(t);
	return result;
}

void tracefs_give_back(struct tracefs *t)
{
	if (t->held >= 0) {
		close(t->held);
		put_back(t);
	}
	if (t->dir >= 0)
		close(t->dir);
	if (t->mounted)
		umount(MOUNT_POINT);
	*t = (struct tracefs){ .dir = -1, .held = -1 };
}
