/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The half of the sink that takes no samples. */
#include "daemon/collect/collector.h"
#include "daemon/tasks/scan.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"

static bool is_still_mapped(const struct thread *thread, const struct mapping *m)
{
	char leaf[48], *path;
	bool same;

	if (m->binary == thread->process->app || m->binary->kind == DB_IMAGE_VDSO)
		return true;
	snprintf(leaf, sizeof(leaf), "map_files/%" PRIx64 "-%" PRIx64, m->start, m->end);
	path = m->binary->kind == DB_IMAGE_FILE
		       ? path_read_link(procfs_path(thread->tid, leaf).text)
		       : NULL;
	same = path && strcmp(path, binary_file(m->binary)->path) == 0 &&
	       binary_surely_holds(m->binary, m->image);
	free(path);
	return same;
}

static void take_stop(struct tasks *tasks, const struct sideband *r)
{
	struct thread *thread = tasks_hold(tasks, r->tgid, r->tid);
	const struct mapping *m =
		thread ? maps_find(&thread->process->maps, r->region.start) : NULL;

	if (thread && !(m && is_still_mapped(thread, m)))
		scan_again(tasks, thread);
	tasks_rename(tasks, r->tgid, r->tid, r->name);
}

static void take_mapping(struct tasks *tasks, const struct sideband *r)
{
	struct thread *thread = tasks_thread(tasks, r->tgid, r->tid);
	struct mapping mapping = r->mapping ? *r->mapping : (struct mapping){ 0 };

	mapping.made_at = r->time;
	if (thread && !r->mapping)
		maps_clear(&thread->process->maps);
	else if (thread && mapping.start < mapping.end)
		maps_insert(&thread->process->maps, &mapping);
}

static void take_module(struct modules *modules, const struct sideband *r)
{
	const struct module_part parts[MODULE_PARTS] = {
		[MODULE_CORE] = { .start = r->region.start,
				  .size = r->region.end - r->region.start },
		[MODULE_INIT] = { .start = r->init_region.start,
				  .size = r->init_region.end - r->init_region.start },
	};

	if (r->type == SIDEBAND_MODULE_COMING)
		modules_came(modules, r->name, parts, r->time);
	else if (r->type == SIDEBAND_MODULE_LIVE || r->type == SIDEBAND_MODULE_GOING)
		modules_went(modules, r->name, r->type == SIDEBAND_MODULE_LIVE, r->time);
	else if (r->type == SIDEBAND_MODULES_MISSED)
		modules->watching = modules->wanted;
	else
		modules_look(modules, true);
	modules->watching &= r->type != SIDEBAND_MODULES_REPORTED;
}

void sink_sideband(struct sink *sink, const struct sideband *r)
{
	struct tasks *tasks = &collector_of(sink)->tasks;

	if (r->type == SIDEBAND_FORK)
		tasks_fork(tasks, r->parent_tgid, r->parent_tid, r->tgid, r->tid, r->time);
	else if (r->type == SIDEBAND_EXEC)
		tasks_exec(tasks, r->tgid, r->name, r->time);
	else if (r->type == SIDEBAND_MAYBE_EXEC)
		tasks_maybe_exec(tasks, r->tgid, r->name, r->time);
	else if (r->type == SIDEBAND_COMM)
		tasks_rename(tasks, r->tgid, r->tid, r->name);
	else if (r->type == SIDEBAND_MMAP)
		tasks_map(tasks, r->tgid, &r->region, r->time);
	else if (r->type == SIDEBAND_EXIT)
		tasks_exit(tasks, r->tid, r->time);
	else if (r->type == SIDEBAND_LOST)
		tasks_invalidate(tasks, r->time);
	else if (r->type == SIDEBAND_SCAN)
		scan_existing(tasks, r->tgid);
	else if (r->type == SIDEBAND_TASK)
		tasks_describe(tasks, r->tgid, r->tid, r->name,
			       r->mapping ? r->mapping->binary : NULL);
	else if (r->type == SIDEBAND_STOPPED)
		take_stop(tasks, r);
	else if (r->type == SIDEBAND_MAPPING)
		take_mapping(tasks, r);
	else
		take_module(&collector_of(sink)->kernel.modules, r);
}

void sink_set_mapping(struct sink *sink, struct mapping **mapping, const struct region *region,
		      int64_t ctime_ns)
{
	struct mapping *old = *mapping, *m = old;

	if (!old || ctime_ns != SINK_FILE_GONE) {
		m = *mapping = region ? malloc(sizeof(*m)) : NULL;
		if (m)
			*m = (struct mapping){
				.start = region->start,
				.end = region->end,
				.offset = region->offset,
				.binary = region->file.path
						  ? binary_find(&collector_of(sink)->binaries,
								&region->file)
						  : NULL
			};
	}
	if (m && m != old && !m->binary && region->file.path) {
		free(m);
		m = *mapping = NULL;
	}
	/* Going by the ctime saves opening every busy file again, twenty times a second. */
	if (m && m->binary && !m->image)
		m->image = ctime_ns == SINK_FILE_GONE
				   ? binary_image_unidentified(m->binary)
				   : binary_image_if_unchanged(m->binary, ctime_ns);
	if (old && old != m) {
		image_put(old->image);
		binary_put(old->binary);
		free(old);
	}
}

void sink_configure(struct sink *sink, bool reads_proc, uint64_t lag_ns)
{
	collector_of(sink)->tasks.use_proc &= reads_proc;
	collector_of(sink)->kernel.modules.lag = lag_ns;
}

void sink_select(struct sink *sink, const struct selection *selection)
{
	struct collector *c = collector_of(sink);

	c->contexts.selection = selection;
	c->tasks.wanted_cgroup = selection->cgroup;
	c->tasks.wanted |= CONTEXT_PROCESS | (selection->cgroup ? CONTEXT_CGROUP : 0);
}

bool sink_kernel_base(struct sink *sink, uint64_t *base)
{
	bool ok = kernel_take_offsets(&collector_of(sink)->kernel);

	*base = collector_of(sink)->kernel.text;
	return ok;
}

struct sink_status sink_status(struct sink *sink)
{
	const struct collector *c = collector_of(sink);

	return (struct sink_status){ c->tasks.invalid_until, c->binaries.met,
				     c->binaries.has_fresh };
}

uint64_t sink_safe_sleep_ns(struct sink *sink, uint64_t now)
{
	return activity_safe_sleep_ns(&collector_of(sink)->tasks.activity, now);
}

uint64_t sink_exit_time(struct sink *sink, uint32_t tgid, uint32_t tid)
{
	const struct thread *thread = tasks_find(&collector_of(sink)->tasks, tgid, tid);

	return !thread ? 0 : thread->exited_at ? thread->exited_at : UINT64_MAX;
}

void sink_check_mappings(struct sink *sink, struct db_pause pause)
{
	struct tasks *tasks = &collector_of(sink)->tasks;
	const struct thread *thread = tasks->last;

	if (thread && thread->process->maps.count && !thread->exited_at)
		sink_count(sink, STAT_MOVED_MAPPINGS,
			   scan_moved(tasks, thread->process->tgid, thread->tid, pause));
}
