/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/selection.h"

#include <fnmatch.h>

#include "libutil/base/number.h"
#include "libutil/os/cgroup.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "libutil/os/procfs.h"

#define MAX_GENERATIONS 256

static bool lists(const struct selection *s, uint32_t tgid)
{
	for (size_t i = 0; i < s->pid_count; i++)
		if (s->pids[i] == tgid)
			return true;
	return false;
}

static int add_pid(struct selection *s, const char *text, struct errmsg *err)
{
	uint64_t pid;
	uint32_t tgid;

	if (number_parse_range("pid", text, 1, INT32_MAX, &pid, err) < 0)
		return -EINVAL;
	if (!(tgid = procfs_live_process((uint32_t)pid)))
		return errmsg_set(err, -ESRCH,
				  "there is no process %s; give the pid of a running one", text);
	if (!ARRAY_RESERVE(s->pids, s->pid_count))
		return errmsg_nomem(err);
	if (!lists(s, tgid))
		s->pids[s->pid_count++] = tgid;
	return 0;
}

/* pidof and pgrep put spaces and line ends between. */
int selection_add_pids(struct selection *s, const char *list, struct errmsg *err)
{
	char *copy = strdup(list), *rest = copy;
	int result = copy ? 0 : errmsg_nomem(err);
	struct proc_stat own = { 0 };
	bool has_any = false;

	for (const char *word; result == 0 && (word = strsep(&rest, ", \t\r\n"));) {
		has_any |= *word;
		result = *word || (!rest && !has_any) ? add_pid(s, word, err) : 0;
	}
	free(copy);
	procfs_read_stat((uint32_t)getpid(), &own);
	s->began_ticks = own.start_ticks;
	return result;
}

/* The kernel keeps only the start of a name, so a program's own may be longer. */
static bool has_name(const struct selection *s, const char *name, const char *program)
{
	bool may_be_cut = strlen(name) == COMM_SIZE - 1;

	for (size_t i = 0; i < s->names.count; i++)
		if (fnmatch(s->names.items[i], name, 0) == 0 ||
		    (may_be_cut && (text_starts_with(s->names.items[i], name) ||
				    (program && text_starts_with(path_base(program), name) &&
				     fnmatch(s->names.items[i], path_base(program), 0) == 0))))
			return true;
	return !s->names.count;
}

bool selection_matches(const struct selection *s, uint32_t tgid, const char *name,
		       const char *program, const char *cgroup)
{
	if (!selection_is_by_name(s))
		return lists(s, tgid);
	return tgid && has_name(s, name, program) &&
	       (!s->cgroup || (cgroup && cgroup_is_within(cgroup, s->cgroup)));
}

static bool matches_in_proc(const struct selection *s, uint32_t tgid, const char *name)
{
	char *cgroup = s->cgroup ? cgroup_of(tgid, s->cgroup) : NULL;
	char *program = s->names.count && strlen(name) == COMM_SIZE - 1
				? path_read_link(procfs_path(tgid, "exe").text)
				: NULL;
	bool matches = selection_matches(s, tgid, name, program, cgroup);

	free(cgroup);
	free(program);
	return matches;
}

bool selection_includes(const struct selection *s, uint32_t tgid)
{
	struct proc_stat stat;

	for (int generation = 0; generation < MAX_GENERATIONS && tgid != (uint32_t)getpid() &&
				 procfs_read_stat(tgid, &stat);
	     generation++) {
		if (matches_in_proc(s, tgid, stat.comm))
			return true;
		if (!s->has_children && (!s->pid_count || stat.start_ticks <= s->began_ticks))
			break;
		tgid = stat.parent;
	}
	return false;
}

uint32_t *selection_list(const struct selection *s, size_t *count)
{
	uint32_t *tgids = NULL;
	size_t all;

	if (s->pid_count && !s->has_children) {
		tgids = malloc(s->pid_count * sizeof(*tgids));
		*count = tgids ? s->pid_count : 0;
		return tgids ? memcpy(tgids, s->pids, *count * sizeof(*tgids)) : NULL;
	}
	procfs_list(0, &tgids, &all);
	for (size_t i = *count = 0; i < all; i++)
		if (selection_includes(s, tgids[i]))
			tgids[(*count)++] = tgids[i];
	return tgids;
}

bool selection_has_ended(const struct selection *s)
{
	/* A lack of descriptors or memory says nothing of a process. */
	for (size_t i = 0; i < s->pid_count; i++) {
		errno = 0;
		if (procfs_live_process(s->pids[i]) || errmsg_is_shortage(-errno))
			return false;
	}
	return s->pid_count;
}

void selection_free(struct selection *s)
{
	free(s->pids);
	strlist_free(&s->names);
}
