/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/tasks.h"

#include <signal.h>

#include "daemon/tasks/moved_text.h"
#include "libutil/os/path.h"

void tasks_init(struct tasks *t, struct binaries *binaries)
{
	/* A process of which nothing is known has a known_at of 0, and so has to be scanned. */
	*t = (struct tasks){ .binaries = binaries, .invalid_until = 1 };
	list_init(&t->passing);
}

static struct thread *find_thread(const struct tasks *t, uint32_t tid)
{
	htable_for_each_match(node, &t->threads, hash_mix(tid))
		if (container_of(node, struct thread, node)->tid == tid)
			return container_of(node, struct thread, node);
	return NULL;
}

struct process *tasks_find_process(const struct tasks *t, uint32_t tgid)
{
	htable_for_each_match(node, &t->processes, hash_mix(tgid))
		if (container_of(node, struct process, node)->tgid == tgid)
			return container_of(node, struct process, node);
	return NULL;
}

const struct thread *tasks_find(const struct tasks *t, uint32_t tgid, uint32_t tid)
{
	const struct thread *thread =
		t->last && t->last->tid == tid ? t->last : find_thread(t, tid);

	return thread && thread->process->tgid == tgid ? thread : NULL;
}

static void stop_passing(struct tasks *t, struct thread *thread)
{
	if (!list_empty(&thread->passing))
		t->passing_count--;
	list_remove(&thread->passing);
}

static void forget_about(struct process_about *about)
{
	free(about->cgroup);
	free(about->command);
	free(about->old_command);
}

static void remove_thread(struct tasks *t, struct thread *thread)
{
	struct process *process = thread->process;

	stop_passing(t, thread);
	list_remove(&thread->sibling);
	htable_remove(&t->threads, &thread->node);
	if (t->last == thread)
		t->last = NULL;
	free(thread);
	if (!list_empty(&process->threads))
		return;
	htable_remove(&t->processes, &process->node);
	maps_clear(&process->maps);
	binary_put(process->app);
	forget_about(&process->about);
	free(process);
}

static void remove_process(struct tasks *t, uint32_t tgid)
{
	struct process *process;

	while ((process = tasks_find_process(t, tgid)))
		remove_thread(t, container_of(process->threads.next, struct thread, sibling));
}

void tasks_free(struct tasks *t)
{
	struct list all;

	list_init(&all);
	htable_for_each(node, &t->threads) {
		stop_passing(t, container_of(node, struct thread, node));
		list_append(&all, &container_of(node, struct thread, node)->passing);
	}
	while (!list_empty(&all))
		remove_thread(t, container_of(list_pop(&all), struct thread, passing));
	htable_clear(&t->threads, NULL);
	htable_clear(&t->processes, NULL);
}

static void mark_passing(struct tasks *t, struct thread *thread)
{
	stop_passing(t, thread);
	list_append(&t->passing, &thread->passing);
	t->passing_count++;
}

static void trim_passing(struct tasks *t)
{
	while (t->passing_count > TASKS_MAX_PASSING) {
		t->passing_count--;
		remove_thread(t, container_of(list_pop(&t->passing), struct thread, passing));
	}
}

/* Takes the place of any thread that had this number. */
static struct thread *add_thread(struct tasks *t, uint32_t tgid, uint32_t tid)
{
	struct thread *old = find_thread(t, tid), *thread = calloc(1, sizeof(*thread));
	struct process *process = tasks_find_process(t, tgid);

	if (thread && !process && (process = calloc(1, sizeof(*process)))) {
		process->tgid = tgid;
		list_init(&process->threads);
		htable_insert(&t->processes, &process->node, hash_mix(tgid));
	}
	if (!thread || !process) {
		free(thread);
		thread = NULL;
	} else {
		thread->tid = tid;
		thread->process = process;
		list_init(&thread->passing);
		list_append(&process->threads, &thread->sibling);
		htable_insert(&t->threads, &thread->node, hash_mix(tid));
	}
	if (old)
		remove_thread(t, old);
	return thread;
}

static void forget_contexts(struct process *process)
{
	process->about.judged_until = 0;
	list_for_each(link, &process->threads) {
		struct thread *thread = container_of(link, struct thread, sibling);

		thread->contexts[0].epoch = thread->contexts[1].epoch = 0;
	}
}

/* What an exec leaves of it. */
static struct process_about take_over_exec(struct process_about *before)
{
	struct process_about after = { .parent = before->parent,
				       .uid = before->uid,
				       .has_uid = before->has_uid,
				       .has_exec = true,
				       .cgroup = before->cgroup,
				       .is_selected_for_good = before->is_selected_for_good };

	before->cgroup = NULL;
	return after;
}

static void note_exec(struct thread *thread)
{
	struct process *process = thread->process;
	struct process_about after = take_over_exec(&process->about);

	forget_about(&process->about);
	process->about = after;
	thread->script = (struct thread_script){ 0 };
	forget_contexts(process);
}

void tasks_set_comm(struct thread *thread, const char *comm)
{
	size_t length = strnlen(comm, COMM_SIZE - 1);

	memmove(thread->comm, comm, length);
	thread->comm[length] = 0;
	thread->contexts[0].epoch = thread->contexts[1].epoch = 0;
	if (thread->tid == thread->process->tgid) {
		memcpy(thread->process->about.name, thread->comm, COMM_SIZE);
		forget_contexts(thread->process);
	}
}

struct thread *tasks_look_up(struct tasks *t, uint32_t tgid, uint32_t tid)
{
	struct thread *thread = find_thread(t, tid);

	if (thread && thread->process->tgid == tgid) {
		if (!list_empty(&thread->passing))
			list_move_last(&t->passing, &thread->passing);
	} else if ((thread = add_thread(t, tgid, tid))) {
		if (t->use_proc && t->want_names)
			procfs_read_comm(tid, thread->comm);
		mark_passing(t, thread);
		trim_passing(t);
	}
	t->last = thread;
	return thread;
}

struct thread *tasks_hold(struct tasks *t, uint32_t tgid, uint32_t tid)
{
	struct thread *thread = tasks_look_up(t, tgid, tid);

	if (thread)
		stop_passing(t, thread);
	return thread;
}

void tasks_set_app(struct process *process, struct binary *app)
{
	if (process->app == app)
		return;
	binary_get(app);
	binary_put(process->app);
	process->app = app;
	forget_contexts(process);
}

void tasks_describe(struct tasks *t, uint32_t tgid, uint32_t tid, const char *comm,
		    struct binary *app)
{
	struct thread *thread = tasks_thread(t, tgid, tid);
	struct process *process;

	if (!thread)
		return;
	process = thread->process;
	if (app && process->app && strcmp(app->path, process->app->path) != 0)
		note_exec(thread);
	if (comm)
		tasks_rename(t, tgid, tid, comm);
	if (!app || !process->app || strcmp(app->path, process->app->path) != 0) {
		/* Its number may have been reused. */
		if (!comm && app && t->use_proc && t->want_names)
			tasks_set_comm(thread, procfs_read_comm(tid, thread->comm)
						       ? thread->comm
						       : path_base(app->path));
		maps_clear(&process->maps);
		tasks_set_app(process, app);
	}
	process->known_at = UINT64_MAX;
}

static bool is_outdated(const struct tasks *t, uint32_t tgid, uint64_t time)
{
	const struct process *process = tasks_find_process(t, tgid);

	/* Processes outside our pid namespace all appear as 0. */
	return !tgid || (process && time < process->read_at);
}

void tasks_fork(struct tasks *t, uint32_t parent_tgid, uint32_t parent_tid, uint32_t tgid,
		uint32_t tid, uint64_t time)
{
	const struct process *parent;
	const struct thread *creator;
	struct thread *thread;

	if (is_outdated(t, tgid, time)) {
		if (tgid)
			tasks_hold(t, tgid, tid);
		return;
	}
	if (tgid == tid)
		remove_process(t, tgid);
	thread = add_thread(t, tgid, tid);
	if (!thread)
		return;
	creator = find_thread(t, parent_tid);
	if (creator)
		tasks_set_comm(thread, creator->comm);
	parent = tasks_find_process(t, parent_tgid);
	if (tgid == tid)
		thread->process->about.parent = parent_tgid;
	if (tgid == tid && parent && parent != thread->process)
		thread->process->about.is_selected_for_good = parent->about.is_selected_for_good;
	if (tgid != tid || !parent || parent == thread->process || time < parent->read_at)
		return;
	maps_copy(&thread->process->maps, &parent->maps);
	tasks_set_app(thread->process, parent->app);
	thread->process->known_at = parent->known_at;
	thread->process->jit = parent->jit;
	thread->process->jit.key = 0;
	thread->process->jit.ancestors[0] = (struct ancestor){ parent_tgid, time };
	if (!parent->jit.ancestors[1].tgid)
		thread->process->jit.ancestors[1] = thread->process->jit.ancestors[0];
}

/* Whichever thread called exec, it now has the number of the process, and the others are gone. */
void tasks_exec(struct tasks *t, uint32_t tgid, const char *comm, uint64_t time)
{
	struct process *old = tasks_find_process(t, tgid);
	struct process_about about;
	struct thread *thread;

	if (is_outdated(t, tgid, time))
		return;
	about = take_over_exec(old ? &old->about : &(struct process_about){ 0 });
	activity_note_exec(&t->activity, time);
	remove_process(t, tgid);
	thread = add_thread(t, tgid, tgid);
	if (!thread) {
		forget_about(&about);
	} else {
		thread->process->about = about;
		tasks_set_comm(thread, comm);
		thread->process->known_at = thread->process->exec_at = MAX(time, 1);
		thread->process->awaits_app = true;
	}
}

/*
 * An old kernel reports an exec and a new name for the first thread alike.  Forget the mappings:
 * after an exec sideband of others follows, and otherwise /proc fills the gaps.
 */
void tasks_maybe_exec(struct tasks *t, uint32_t tgid, const char *comm, uint64_t time)
{
	struct thread *thread = tasks_hold(t, tgid, tgid);

	if (!thread)
		return;
	note_exec(thread);
	tasks_set_comm(thread, comm);
	maps_clear(&thread->process->maps);
	tasks_set_app(thread->process, NULL);
	thread->process->known_at = time;
	thread->process->probed_at = 0;
	thread->process->awaits_app = true;
}

void tasks_rename(struct tasks *t, uint32_t tgid, uint32_t tid, const char *comm)
{
	struct thread *thread = tasks_thread(t, tgid, tid);

	if (thread && strncmp(thread->comm, comm, COMM_SIZE - 1) != 0)
		tasks_set_comm(thread, comm);
}

void tasks_map(struct tasks *t, uint32_t tgid, const struct region *region, uint64_t time)
{
	struct mapping mapping = { .start = region->start,
				   .end = region->end,
				   .offset = region->offset,
				   .made_at = time };
	struct process *process = tasks_find_process(t, tgid);

	/* A process that is not known will be read in full if it is ever sampled. */
	if (!process || is_outdated(t, tgid, time))
		return;
	if (region->file.path)
		mapping.binary = binary_find(t->binaries, &region->file);
	runtimes_note_binary(&process->jit, mapping.binary);
	moved_text_recognize(&process->maps, tgid, &mapping);
	maps_insert(&process->maps, &mapping);
	/* The kernel maps a program before its interpreter. */
	if (process->awaits_app && (!mapping.binary || mapping.binary->kind == DB_IMAGE_FILE)) {
		tasks_set_app(process, mapping.binary);
		process->awaits_app = false;
	}
	binary_put(mapping.binary);
}

void tasks_exit(struct tasks *t, uint32_t tid, uint64_t time)
{
	struct thread *thread = find_thread(t, tid);

	if (thread) {
		thread->exited_at = MAX(time, 1);
		if (tid == thread->process->tgid)
			activity_note_exit(&t->activity, time - thread->process->exec_at);
		mark_passing(t, thread);
		trim_passing(t);
	}
}

void tasks_invalidate(struct tasks *t, uint64_t time)
{
	t->invalid_until = MAX(t->invalid_until, time);
	/* Exits may be among the lost sideband. */
	htable_for_each(node, &t->threads) {
		struct thread *thread = container_of(node, struct thread, node);

		if (list_empty(&thread->passing) &&
		    (!t->use_proc || (kill((pid_t)thread->tid, 0) < 0 && errno == ESRCH)))
			mark_passing(t, thread);
	}
	trim_passing(t);
}
