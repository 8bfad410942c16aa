/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The threads and processes that exist, as the sampler's sideband and /proc describe them.
 *
 * A thread is held until its exit is reported.  One whose exit has been reported, or may never be,
 * is "passing": only the latest TASKS_MAX_PASSING of those are kept, for the samples that the
 * kernel takes on its way out.  A process goes with its last thread.  So the state is bounded by
 * what is alive, however much has come and gone.
 *
 * Sideband must come in order of time, on the monotonic clock.
 */
#ifndef TALLY_DAEMON_TASKS_TASKS_H
#define TALLY_DAEMON_TASKS_TASKS_H

#include "daemon/tasks/activity.h"
#include "daemon/tasks/maps.h"
#include "daemon/tasks/runtimes.h"

#define TASKS_MAX_PASSING 256

/* See about.h.  Times are on the monotonic clock, and what is not known is 0 or empty. */
struct process_about {
	char name[COMM_SIZE];
	uint32_t parent, uid;
	bool has_uid, has_exec;
	char *cgroup, *command;
	char *old_command; /* which it had until... */
	uint64_t changed_at;
	uint64_t cgroup_due_at, first_read_at, read_at, due_at;

	/* For the collector, where it has a selection. */
	bool is_selected, is_selected_for_good;
	uint64_t judged_until;
};

struct process {
	struct hnode node;
	uint32_t tgid;
	struct list threads;
	struct binary *app; /* NULL for kernel threads, and in the middle of an exec */
	struct maps maps;
	uint64_t known_at; /* when its state was last known in full */
	uint64_t read_at;  /* when it was read from /proc, which takes in all older sideband */
	uint64_t probed_at;
	uint64_t exec_at; /* 0 unless it was seen to call exec */
	struct process_jit jit;
	struct process_about about;
	bool awaits_app; /* an exec has begun, and the next file to be mapped is the program */
};

struct thread {
	struct hnode node;
	uint32_t tid;
	struct process *process;
	struct list sibling, passing;
	char comm[COMM_SIZE];
	uint64_t exited_at; /* 0 until that is reported */

	/*
	 * Where its interpreter keeps its state, and what that knows it by; 0 until they are found.
	 */
	struct thread_script {
		uintptr_t state, id;
	} script;

	/* For the collector: the thread's contexts, without and with its application. */
	struct cached_context {
		uint32_t epoch, number;
		uint64_t until; /* the time of the first sample for which it does not hold */
	} contexts[2];
};

struct tasks {
	struct htable threads, processes;
	struct list passing; /* least recently seen first */
	size_t passing_count;
	struct thread *last;

	struct binaries *binaries;
	bool use_proc;		/* false if these are not this machine's processes */
	bool want_names;	/* of threads */
	uint64_t invalid_until; /* sideband older than this may be incomplete */
	struct activity activity;

	/* For about.c. */
	unsigned wanted;	   /* CONTEXT_ bits */
	const char *wanted_cgroup; /* or NULL */
	struct user_name {
		uint32_t uid;
		char name[36];
	} users[8];
};

void tasks_init(struct tasks *t, struct binaries *binaries);
void tasks_free(struct tasks *t);

/* These give NULL if it is not known. */
const struct thread *tasks_find(const struct tasks *t, uint32_t tgid, uint32_t tid);
struct process *tasks_find_process(const struct tasks *t, uint32_t tgid);

struct thread *tasks_look_up(struct tasks *t, uint32_t tgid, uint32_t tid);

/* Finds a thread, or adds it as passing.  NULL only when memory runs out. */
static inline struct thread *tasks_thread(struct tasks *t, uint32_t tgid, uint32_t tid)
{
	struct thread *last = t->last;

	return likely(last && last->tid == tid && last->process->tgid == tgid)
		       ? last
		       : tasks_look_up(t, tgid, tid);
}

/* Sideband. */
void tasks_fork(struct tasks *t, uint32_t parent_tgid, uint32_t parent_tid, uint32_t tgid,
		uint32_t tid, uint64_t time);
void tasks_exec(struct tasks *t, uint32_t tgid, const char *comm, uint64_t time);
void tasks_maybe_exec(struct tasks *t, uint32_t tgid, const char *comm, uint64_t time);
void tasks_rename(struct tasks *t, uint32_t tgid, uint32_t tid, const char *comm);
void tasks_map(struct tasks *t, uint32_t tgid, const struct region *region, uint64_t time);
void tasks_exit(struct tasks *t, uint32_t tid, uint64_t time);

/* Some sideband up to this time has been lost. */
void tasks_invalidate(struct tasks *t, uint64_t time);

/* For samplers that bring no sideband, but name the task with its samples.  comm may be NULL. */
void tasks_describe(struct tasks *t, uint32_t tgid, uint32_t tid, const char *comm,
		    struct binary *app);
void tasks_set_comm(struct thread *thread, const char *comm);
void tasks_set_app(struct process *process, struct binary *app);

/* Adds a thread that is known to live, and whose exit will be reported. */
struct thread *tasks_hold(struct tasks *t, uint32_t tgid, uint32_t tid);

#endif
