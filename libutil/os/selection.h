/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which processes to sample. */
#ifndef TALLY_LIBUTIL_OS_SELECTION_H
#define TALLY_LIBUTIL_OS_SELECTION_H

/* Either some processes by number, or all that meet the other conditions.  Zeroed, it is none. */
struct selection {
	uint32_t *pids;
	size_t pid_count;
	struct strlist names; /* globs */
	const char *cgroup;   /* or NULL; see cgroup.h */
	bool has_children;    /* and the descendants of those */
	uint64_t began_ticks; /* since boot; later descendants of a listed process always count */
};

static inline bool selection_is_by_name(const struct selection *s)
{
	return s->names.count || s->cgroup;
}

/* Takes a list with commas, of running processes or their threads. */
int selection_add_pids(struct selection *s, const char *list, struct errmsg *err);

/* Whether it meets the conditions itself.  "cgroup" may be NULL, and "program" too. */
bool selection_matches(const struct selection *s, uint32_t tgid, const char *name,
		       const char *program, const char *cgroup);

/* Whether /proc shows that it does, or that it descends from one that does and so counts too. */
bool selection_includes(const struct selection *s, uint32_t tgid);

/* All such processes but ourselves, for the caller to free. */
uint32_t *selection_list(const struct selection *s, size_t *count);

/* Whether it is by number, and all of those have exited. */
bool selection_has_ended(const struct selection *s);

void selection_free(struct selection *s);

#endif
