/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/about.h"

#include <pwd.h>
#include <signal.h>

#include "libutil/config/settings.h"
#include "libutil/os/cgroup.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"

#define LEAST_REST_NS (5 * NS_PER_MS)
#define MOST_REST_NS NS_PER_SEC
#define TITLE_AGE_SHARE 16
#define MAX_ANCESTORS 4

/* Not by getpwuid(), which may wait for a server, and which a static program lacks. */
static const char *user_name(struct tasks *t, uint32_t uid)
{
	struct user_name *user = &t->users[uid % ARRAY_SIZE(t->users)];
	const struct passwd *entry = NULL;
	FILE *users;

	if (*user->name && user->uid == uid)
		return user->name;
	user->uid = uid;
	users = fopen("/etc/passwd", "re");
	while (users && (entry = fgetpwent(users)) && entry->pw_uid != uid)
		continue;
	if (entry)
		snprintf(user->name, sizeof(user->name), "%s", entry->pw_name);
	else
		snprintf(user->name, sizeof(user->name), "%" PRIu32, uid);
	if (users)
		fclose(users);
	return user->name;
}

/* It may have called exec since the sample, or its number may be another's by now. */
static bool runs_same_program(const struct process *process)
{
	char comm[COMM_SIZE], *exe;
	bool same;

	if (!procfs_read_comm(process->tgid, comm) || strcmp(comm, process->about.name) == 0)
		return *comm;
	exe = path_read_link(procfs_path(process->tgid, "exe").text);
	same = exe && process->app && strcmp(exe, process->app->path) == 0;
	free(exe);
	return same;
}

/* A title that has been rewritten is padded with NULs or spaces.  NULL if there is none. */
static char *read_command(uint32_t tgid)
{
	int fd = path_open(AT_FDCWD, procfs_path(tgid, "cmdline").text, O_RDONLY, 0);
	char text[ABOUT_MAX_COMMAND + 1];
	ssize_t size = fd < 0 ? 0 : read(fd, text, ABOUT_MAX_COMMAND);

	if (fd >= 0)
		close(fd);
	for (ssize_t i = 0; i < size; i++)
		text[i] = (char)(text[i] ? text[i] : ' ');
	text[MAX(size, 0)] = 0;
	return *text_trim(text) ? strdup(text_trim(text)) : NULL;
}

/* Nothing says when it changed, so that is taken to be halfway between two readings. */
static void refresh_command(struct tasks *t, struct process *process, uint64_t now)
{
	struct process_about *about = &process->about;
	char *command = read_command(process->tgid);

	if (!command || (about->command && strcmp(command, about->command) == 0) ||
	    !runs_same_program(process)) {
		free(command);
		return;
	}
	free(about->old_command);
	about->old_command = about->command;
	about->command = command;
	if (about->old_command && about->read_at) {
		about->changed_at = about->read_at + (now - about->read_at) / 2;
		t->activity.retitled_at = now;
	}
}

static void inherit(struct process_about *about, const struct process_about *parent)
{
	if (!*about->name)
		memcpy(about->name, parent->name, sizeof(about->name));
	if (!about->command && !about->has_exec && parent->command)
		about->command = strdup(parent->command);
	if (!about->cgroup && parent->cgroup)
		about->cgroup = strdup(parent->cgroup);
	if (!about->has_uid)
		about->uid = parent->uid;
	about->has_uid |= parent->has_uid;
}

/* False if it has gone. */
static bool read_proc(struct tasks *t, struct process *process, uint64_t now)
{
	struct process_about *about = &process->about;
	struct proc_stat state;
	struct stat st;
	char *cgroup;

	/* A lookup that fails in /proc costs ten times as much as the first test. */
	if ((kill((pid_t)process->tgid, 0) < 0 && errno == ESRCH) ||
	    stat(procfs_path(process->tgid, "").text, &st) < 0)
		return false;
	about->uid = st.st_uid;
	about->has_uid = true;
	/* A sampler that names only the threads that it catches says nothing of the first. */
	if (!*about->name || !t->use_proc) {
		char name[COMM_SIZE];

		if (procfs_read_comm(process->tgid, name))
			memcpy(about->name, name, sizeof(name));
	}
	if (t->wanted & CONTEXT_COMMAND)
		refresh_command(t, process, now);
	/* A young process is the likeliest to move. */
	if (!(t->wanted & CONTEXT_CGROUP) || now < about->cgroup_due_at)
		return true;
	about->cgroup_due_at = now + MIN(now - about->first_read_at, MOST_REST_NS / 2);
	if (!(cgroup = cgroup_of(process->tgid, t->wanted_cgroup)))
		return true;
	/* Version 1 shows a process that is exiting at the root. */
	if (!cgroup[1] && (!about->cgroup || about->cgroup[1]) &&
	    (!procfs_read_stat(process->tgid, &state) || state.is_exiting)) {
		free(cgroup);
		return false;
	}
	free(about->cgroup);
	about->cgroup = cgroup;
	return true;
}

/*
 * How long to wait before reading /proc again.  That grows with the process's age, but stays short
 * once any process has rewritten its title.
 */
static uint64_t choose_rest(const struct tasks *t, uint64_t age)
{
	if (t->wanted & CONTEXT_COMMAND)
		age = t->activity.retitled_at ? 0 : age / TITLE_AGE_SHARE;
	return MIN(LEAST_REST_NS + age, MOST_REST_NS);
}

static void refresh(struct tasks *t, struct process *process, uint64_t time, unsigned ancestors)
{
	struct process_about *about = &process->about;
	struct process *parent;
	uint64_t now;

	if (time < about->due_at)
		return;
	about->due_at = UINT64_MAX;
	if (!t->binaries->local || !process->tgid || process->tgid == DB_NONE)
		return;
	now = clock_ns();
	about->first_read_at = about->first_read_at ? about->first_read_at : now;
	about->due_at = now + choose_rest(t, now - about->first_read_at);
	if ((!read_proc(t, process, now) ||
	     ((t->wanted & CONTEXT_COMMAND) && !about->command && !about->has_exec)) &&
	    ancestors && about->parent && (parent = tasks_find_process(t, about->parent))) {
		refresh(t, parent, time, ancestors - 1);
		inherit(about, &parent->about);
	}
	about->read_at = now;
}

uint64_t about_refresh(struct tasks *t, struct process *process, uint64_t time)
{
	refresh(t, process, time, MAX_ANCESTORS);
	return time < process->about.changed_at ? process->about.changed_at : process->about.due_at;
}

static const char *name_of(const struct process *process)
{
	if (*process->about.name)
		return process->about.name;
	return !process->tgid ? "[idle]"
	       : process->app ? path_base(process->app->path)
			      : DB_UNKNOWN;
}

/* A kernel thread has only a name. */
static const char *command_of(const struct process *process, uint64_t time)
{
	const struct process_about *about = &process->about;

	if (about->command)
		return time < about->changed_at ? about->old_command : about->command;
	return process->app || about->has_exec ? DB_UNKNOWN : name_of(process);
}

uint64_t about_describe(struct tasks *t, struct thread *thread, uint64_t time, unsigned wanted,
			struct db_context *context)
{
	struct process *process = thread->process;
	uint64_t until = about_refresh(t, process, time);
	const char *unknown = t->binaries->local ? DB_UNKNOWN : "";

	if ((wanted & CONTEXT_THREAD) && !*thread->comm && t->binaries->local)
		procfs_read_comm(thread->tid, thread->comm);
	if (wanted & CONTEXT_THREAD)
		context->thread = *thread->comm			 ? thread->comm
				  : thread->tid == process->tgid ? name_of(process)
								 : unknown;
	if (wanted & CONTEXT_PROCESS)
		context->process = name_of(process);
	if ((wanted & CONTEXT_COMMAND) && *unknown)
		context->command = command_of(process, time);
	if (wanted & CONTEXT_CGROUP)
		context->cgroup = process->about.cgroup	       ? process->about.cgroup
				  : process->tgid || !*unknown ? unknown
							       : "/";
	if (wanted & CONTEXT_USER)
		context->user = process->about.has_uid || (!process->tgid && *unknown)
					? user_name(t, process->about.uid)
					: unknown;
	return until;
}
