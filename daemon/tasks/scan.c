/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/scan.h"

#include "daemon/tasks/moved_text.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"

struct scan {
	struct tasks *tasks;
	struct process *process;
	struct maps old;
	uint64_t time;
	uint64_t invalid_until; /* for mappings that are new to us */
	char *exe;
	struct binary *app; /* a reference */
};

static struct mapping mapping_for(const struct scan *s, const struct region *region)
{
	return (struct mapping){
		.start = region->start,
		.end = region->end,
		.offset = region->offset,
		.made_at = s->time,
		.binary = binary_find(s->tasks->binaries, &region->file),
	};
}

static bool agree(const struct mapping *a, const struct mapping *b)
{
	return a->binary->inode == b->binary->inode &&
	       strcmp(binary_file(a->binary)->path, b->binary->path) == 0 &&
	       (a->binary->kind != DB_IMAGE_FILE || maps_file_base(a) == maps_file_base(b));
}

static void take_region(void *context, const struct region *region)
{
	struct scan *s = context;
	struct mapping mapping = mapping_for(s, region);

	if (!mapping.binary)
		return;
	runtimes_note_binary(&s->process->jit, mapping.binary);
	moved_text_recognize(maps_find(&s->old, mapping.start) ? &s->old : &s->process->maps,
			     s->process->tgid, &mapping);
	mapping.invalid_until = s->invalid_until;
	for (const struct mapping *old = maps_search(&s->old, mapping.start);
	     old && old->start < mapping.end; old = maps_search(&s->old, old->end)) {
		mapping.invalid_until = agree(old, &mapping) ? old->invalid_until : s->time;
		if (mapping.invalid_until)
			break;
		if (!s->invalid_until && old->binary == mapping.binary &&
		    binary_may_hold(old->binary, old->image))
			mapping.image = old->image;
	}
	maps_insert(&s->process->maps, &mapping);
	/* A link in /proc cannot hold a very long path.  The program is usually mapped lowest. */
	if (!s->app && (s->exe ? strcmp(s->exe, region->file.path) == 0
			       : mapping.binary->kind == DB_IMAGE_FILE))
		s->app = binary_get(mapping.binary);
	binary_put(mapping.binary);
}

/* Returns whether the thread showed any mappings, which one that has exited does not. */
static bool read_process(struct tasks *t, struct process *process, uint32_t tid)
{
	struct scan s = {
		.tasks = t, .process = process, .old = process->maps, .time = clock_ns()
	};
	bool found;

	/* While sideband was being lost, it may have been another program altogether. */
	s.invalid_until =
		process->known_at < t->invalid_until && t->invalid_until > 1 ? t->invalid_until : 0;
	process->awaits_app = false;
	process->maps = (struct maps){ 0 };
	s.exe = path_read_link(procfs_path(tid, "exe").text);
	found = procfs_read_maps(tid, take_region, &s) > 0;
	if (found && !s.app && s.exe)
		s.app = binary_find(t->binaries, &(struct file_ref){ .path = s.exe });
	tasks_set_app(process, s.app);
	process->known_at = s.time;
	process->read_at = found ? s.time : 0;
	binary_put(s.app);
	free(s.exe);
	maps_clear(&s.old);
	return found;
}

void scan_again(struct tasks *t, struct thread *thread)
{
	struct process *process = thread->process;
	char comm[COMM_SIZE];

	if (t->use_proc && process->tgid) {
		uint32_t tid = procfs_live_process(thread->tid) == process->tgid ? thread->tid
										 : process->tgid;

		read_process(t, process, tid);
		if ((t->want_names || t->wanted) && procfs_read_comm(thread->tid, comm))
			tasks_set_comm(thread, comm);
	} else {
		maps_clear(&process->maps);
		tasks_set_app(process, NULL);
	}
	process->known_at = MAX(process->known_at, t->invalid_until);
}

static void add_process(struct tasks *t, uint32_t tgid)
{
	bool read = false;
	uint32_t *tids;
	size_t count;

	procfs_list(tgid, &tids, &count);
	for (size_t i = 0; i < count; i++) {
		struct thread *thread = tasks_hold(t, tgid, tids[i]);

		/* The first thread may have left the others running. */
		if (thread && !read)
			read = read_process(t, thread->process, tids[i]);
	}
	free(tids);
}

void scan_existing(struct tasks *t, uint32_t tgid)
{
	uint32_t *tgids;
	size_t count;

	if (tgid) {
		add_process(t, tgid);
		return;
	}
	procfs_list(0, &tgids, &count);
	for (size_t i = 0; i < count; i++)
		add_process(t, tgids[i]);
	free(tgids);
}

static void fill_gap(void *context, const struct region *region)
{
	struct scan *s = context;
	const struct mapping *next = maps_search(&s->process->maps, region->start);
	struct mapping mapping;

	/*
	 * Anonymous memory may have grown.  A file that overlaps another is sideband yet to come.
	 */
	if (next && next->start < region->end &&
	    (region->file.inode || next->binary->kind != DB_IMAGE_ANON))
		return;
	mapping = mapping_for(s, region);
	maps_insert(&s->process->maps, &mapping);
	binary_put(mapping.binary);
}

void scan_gaps(struct tasks *t, struct thread *thread)
{
	struct scan s = { .tasks = t, .process = thread->process, .time = clock_ns() };

	if (!t->use_proc || !thread->process->tgid)
		return;
	if (!thread->process->maps.count || !thread->process->app)
		read_process(t, thread->process, thread->tid);
	else
		procfs_read_maps(thread->tid, fill_gap, &s);
}

struct sighted {
	struct scan scan;
	struct mapping *items;
	size_t count;
};

static void note_region(void *context, const struct region *region)
{
	struct sighted *s = context;

	if (ARRAY_RESERVE(s->items, s->count))
		s->items[s->count++] = mapping_for(&s->scan, region);
}

/* /proc and the kernel's records may give one file different paths, or different inodes. */
static bool is_other_code(const struct mapping *a, const struct mapping *b)
{
	const struct binary *x = binary_file(a->binary), *y = b->binary;

	if (x->kind != DB_IMAGE_FILE || y->kind != DB_IMAGE_FILE)
		return x->kind != y->kind && !(a->is_copy && y->kind == DB_IMAGE_ANON);
	return maps_file_base(a) != maps_file_base(b) ||
	       ((x->inode != y->inode || x->device != y->device) &&
		strcmp(path_base(x->path), path_base(y->path)) != 0);
}

/* Whether /proc shows other code here than we know.  False if ours is newer than that reading. */
static bool has_moved(const struct maps *known, const struct mapping *now)
{
	bool differs = false;

	for (const struct mapping *old = maps_search(known, now->start);
	     old && old->start < now->end; old = maps_search(known, old->end)) {
		if (old->made_at >= now->made_at)
			return false;
		differs |= is_other_code(old, now);
	}
	return differs;
}

bool scan_moved(struct tasks *t, uint32_t tgid, uint32_t tid, struct db_pause pause)
{
	struct sighted s = { .scan = { .tasks = t, .time = clock_ns() } };
	const struct thread *thread;
	bool found = false;

	procfs_read_maps(tid, note_region, &s);
	db_pause(pause);
	thread = tasks_find(t, tgid, tid);
	for (struct mapping *m = s.items; m && m < s.items + s.count; m++) {
		if (thread && !thread->exited_at && m->binary &&
		    has_moved(&thread->process->maps, m)) {
			moved_text_recognize(&thread->process->maps, tid, m);
			maps_insert(&thread->process->maps, m);
			found |= !m->is_copy;
		}
		binary_put(m->binary);
	}
	free(s.items);
	return found;
}
