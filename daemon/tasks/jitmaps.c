/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tasks/jitmaps.h"

#include "daemon/images/mapped_file.h"
#include "libdb/cache/kept.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define SLACK_SECONDS 2 /* for the coarse clocks of file systems */
#define MAX_QUIET_LOOKS 3

static void find_map(struct jitmap *map)
{
	int root = path_open(AT_FDCWD, procfs_path(map->tgid, "root").text, O_PATH | O_DIRECTORY,
			     0),
	    fd = -1;
	char name[48];
	struct stat st;
	int tmp;

	snprintf(name, sizeof(name), "tmp/perf-%" PRIu32 ".map", map->inner_tgid);
	if (root >= 0) {
		fd = file_open_without_links(root, name, &st);
		close(root);
	}
	/* Our own /tmp may be a link, which only root can have made. */
	if (fd < 0 && map->inner_tgid == map->tgid &&
	    (tmp = path_open(AT_FDCWD, "/tmp", O_PATH | O_DIRECTORY, 0)) >= 0) {
		fd = file_open_without_links(tmp, path_base(name), &st);
		close(tmp);
	}
	if (fd < 0)
		return;
	/* Anyone can write in /tmp. */
	if (st.st_nlink != 1 || st.st_mtime + SLACK_SECONDS < map->born_at ||
	    st.st_uid != map->owner) {
		close(fd);
		return;
	}
	if (map->fd)
		close(map->fd);
	map->fd = fd;
	map->inherited_size = 0;
}

static void find_dump(struct jitmap *map, struct process *process)
{
	process->jit.has_new_dump = false;
	for (const struct mapping *m = maps_search(&process->maps, 0); m && !map->fd;
	     m = maps_search(&process->maps, m->end)) {
		const struct binary *b = m->binary;
		struct mapped_file file;

		if (!runtimes_is_jitdump(b) ||
		    !mapped_file_open(
			    &(struct file_ref){ b->path, b->device, b->inode, b->generation },
			    process->tgid, m->start, m->end, &file))
			continue;
		if (file.is_remote)
			close(file.fd);
		else
			map->fd = file.fd;
	}
}

/* False if there is no room.  The pause may add maps, and so move them all. */
static bool copy_map(struct jitmaps *j, size_t index, struct db_pause pause)
{
	struct jitmap map = j->items[index];
	bool fits = true;
	struct stat st;

	if (!map.fd || map.inherited_size || (fstat(map.fd, &st) == 0 && !st.st_nlink))
		find_map(&map);
	j->items[index].fd = map.fd;
	if (map.fd)
		fits = jitcopy_update(&map.copy, j->session, map.key, map.fd,
				      map.inherited_size ? map.inherited_size : UINT64_MAX,
				      !procfs_live_process(map.tgid), pause);
	j->items[index].inherited_size = map.inherited_size;
	j->items[index].copy = map.copy;
	return fits;
}

static void forget(struct jitmaps *j, size_t index)
{
	if (j->items[index].fd)
		close(j->items[index].fd);
	memmove(&j->items[index], &j->items[index + 1], (--j->count - index) * sizeof(*j->items));
}

/* The same process gets the same key, even if we have forgotten it in between. */
static struct jitmap describe(uint32_t tgid, uint64_t known_at)
{
	struct jitmap map = { .tgid = tgid, .inner_tgid = tgid, .owner = geteuid() };
	uint64_t now = clock_ns(), age_ns = now - MIN(known_at, now), birth = now;
	char boot[40], status[STATUS_SIZE];
	struct proc_stat stat;
	const char *line;

	if (procfs_read_stat(tgid, &stat)) {
		birth = stat.start_ticks;
		file_read_text("/proc/uptime", status, sizeof(status));
		age_ns = (strtoull(status, NULL, 10) + 1 - birth / (uint64_t)sysconf(_SC_CLK_TCK)) *
			 NS_PER_SEC;
	}
	procfs_read_status(tgid, status);
	if ((line = strstr(status, "\nUid:")))
		map.owner = (uid_t)procfs_last_number(line + 1);
	if ((line = strstr(status, "\nNStgid:")))
		map.inner_tgid = (uint32_t)procfs_last_number(line + 1);
	file_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	map.key = hash_string(hash_mix(birth) + tgid, boot) | 1;
	map.born_at = time(NULL) - (int64_t)(age_ns / NS_PER_SEC);
	return map;
}

/*
 * A child that writes no map of its own can still run the code that it was forked with.  What an
 * ancestor has added since may lie where the child has other code.
 */
static void inherit_map(struct jitmap *map, struct ancestor ancestor)
{
	struct jitmap theirs;
	struct stat st;

	if (map->fd || !ancestor.tgid)
		return;
	theirs = describe(ancestor.tgid, ancestor.forked_at);
	find_map(&theirs);
	if (!theirs.fd)
		return;
	if (fstat(theirs.fd, &st) < 0 || !st.st_size ||
	    clock_read_ns(CLOCK_REALTIME) - (uint64_t)clock_timespec_ns(st.st_mtim) <
		    clock_ns() - ancestor.forked_at) {
		close(theirs.fd);
		return;
	}
	map->fd = theirs.fd;
	map->inherited_size = (uint64_t)st.st_size;
}

static struct jitmap *find_watched(struct jitmaps *j, struct process *process)
{
	if (process->jit.index < j->count && j->items[process->jit.index].key == process->jit.key)
		return &j->items[process->jit.index];
	/* It has moved up, as others were forgotten. */
	for (process->jit.index = 0; process->jit.index < j->count; process->jit.index++)
		if (j->items[process->jit.index].key == process->jit.key)
			return &j->items[process->jit.index];
	return NULL;
}

uint64_t jitmaps_key(struct jitmaps *j, struct process *process)
{
	struct jitmap map, *watched;

	if (!j->session)
		return 0;
	j->has_dump |= process->jit.has_new_dump;
	if (process->jit.key && (watched = find_watched(j, process))) {
		watched->quiet_looks = 0;
		if (process->jit.has_new_dump)
			find_dump(watched, process);
		return process->jit.key;
	}
	map = describe(process->tgid, process->known_at);
	map.key = process->jit.key = process->jit.key ? process->jit.key : map.key;
	if (j->count < 2 * JITMAPS_MAX && ARRAY_RESERVE(j->items, j->count)) {
		/* Now, as its /tmp may go with it. */
		find_map(&map);
		find_dump(&map, process);
		for (size_t i = 0; i < ARRAY_SIZE(process->jit.ancestors); i++)
			inherit_map(&map, process->jit.ancestors[i]);
		j->items[j->count++] = map;
	}
	return map.key;
}

void jitmaps_work(struct jitmaps *j, struct db_pause pause)
{
	for (size_t extra = j->count - MIN(j->count, JITMAPS_MAX); extra; extra--) {
		copy_map(j, 0, pause);
		forget(j, 0);
	}
}

static bool copy_all(struct jitmaps *j, struct db_pause pause)
{
	bool fit = true;

	for (size_t i = 0; i < j->count; i++)
		fit &= copy_map(j, i, pause);
	return fit;
}

void jitmaps_look(struct jitmaps *j, struct binaries *binaries, struct db_pause pause)
{
	bool fit;

	/* Some write their map only as they exit. */
	for (size_t i = 0; i < j->count; i++)
		j->items[i].quiet_looks += !procfs_live_process(j->items[i].tgid);
	/*
	 * Making room may take the copies that have only unwritten samples, so all are tried again.
	 */
	fit = copy_all(j, pause) ||
	      (buildid_cache_make_room(&binaries->cache, binaries->images) && copy_all(j, pause));
	if (!fit && !j->said_full)
		log_line("cannot keep a JIT map: %s", BUILDID_CACHE_FULL);
	j->said_full = !fit;
	for (size_t i = j->count; i--;)
		if (j->items[i].quiet_looks >= MAX_QUIET_LOOKS)
			forget(j, i);
}

void jitmaps_close(struct jitmaps *j)
{
	while (j->count)
		forget(j, j->count - 1);
	free(j->items);
	j->items = NULL;
}
