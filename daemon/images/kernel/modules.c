/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/modules.h"

#include "daemon/images/kernel/module_sysfs.h"
#include "libutil/elf/modname.h"
#include "libutil/os/clock.h"
#include "libutil/os/lines.h"
#include "libutil/os/path.h"

#define LIST_PATH "/proc/modules"

/* How long a module that has gone is remembered, for samples that are still on their way. */
#define REMEMBER_NS (5 * NS_PER_SEC)

static bool is_listed(const struct strlist *filter, const char *name)
{
	for (size_t i = 0; i < filter->count; i++)
		if (modname_matches(filter->items[i], name, true))
			return true;
	return false;
}

static struct module *find_loaded(struct modules *m, const char *name)
{
	for (size_t i = 0; i < m->count; i++)
		if (modules_is_loaded(&m->items[i]) && strcmp(m->items[i].name, name) == 0)
			return &m->items[i];
	return NULL;
}

static void forget_before(struct modules *m, uint64_t time)
{
	for (size_t i = m->count; i--;) {
		if (m->items[i].parts[MODULE_CORE].until >= time)
			continue;
		image_put(m->items[i].image);
		buf_free(&m->items[i].sections);
		m->items[i] = m->items[--m->count];
	}
}

static struct module *add_module(struct modules *m, const char *name)
{
	struct module *module;

	if (!ARRAY_RESERVE(m->items, m->count))
		return NULL;
	module = &m->items[m->count++];
	*module = (struct module){ .listed = is_listed(m->filter, name) };
	snprintf(module->name, sizeof(module->name), "%s", name);
	return module;
}

struct module *modules_add_recorded(struct modules *m, const char *name, uint64_t start,
				    uint64_t end)
{
	struct module *module = add_module(m, name);

	if (module)
		module->parts[MODULE_CORE] =
			(struct module_part){ start, end - start, 0, MODULES_FOR_EVER };
	return module;
}

static void end_part(struct module_part *part, uint64_t time)
{
	part->until = MIN(part->until, time);
}

void modules_went(struct modules *m, const char *name, bool only_init, uint64_t time)
{
	struct module *module = find_loaded(m, name);

	/* When it came, sysfs may not have been ready. */
	if (module && only_init && !module->has_sysfs)
		module_sysfs_read(module);
	if (module)
		end_part(&module->parts[MODULE_INIT], time);
	if (module && !only_init)
		end_part(&module->parts[MODULE_CORE], time);
}

void modules_came(struct modules *m, const char *name, const struct module_part parts[MODULE_PARTS],
		  uint64_t time)
{
	struct module *module;

	modules_went(m, name, false, time);
	forget_before(m, time - MIN(time, REMEMBER_NS));
	module = m->wanted ? add_module(m, name) : NULL;
	if (!module)
		return;
	for (int i = 0; i < MODULE_PARTS; i++)
		module->parts[i] = (struct module_part){ parts[i].start, parts[i].size, time,
							 MODULES_FOR_EVER };
	if (parts[MODULE_INIT].size)
		module_sysfs_read(module);
	else
		module->parts[MODULE_INIT].until = 0;
}

/*
 * Takes a line of the list: "NAME SIZE USERS HOLDERS STATE ADDRESS".  Returns the number of uevents
 * that would explain what has changed.
 */
static unsigned take_line(struct modules *m, char *line, uint64_t now)
{
	const char *field[6];
	struct module *module;
	uint64_t start, instance;
	unsigned changes = 0;
	bool loading;

	for (size_t i = 0; i < ARRAY_SIZE(field); i++)
		if (!(field[i] = strsep(&line, " ")))
			return 0;
	start = strtoull(field[5], NULL, 16);
	loading = strcmp(field[4], "Loading") == 0;
	instance = module_sysfs_instance(field[0]);
	module = find_loaded(m, field[0]);
	if (module && (module->parts[MODULE_CORE].start != start ||
		       (module->instance && instance && module->instance != instance))) {
		modules_went(m, field[0], false, now + m->lag);
		module = NULL;
		changes++;
	}
	if (!module && start && (module = add_module(m, field[0]))) {
		module->parts[MODULE_CORE] =
			(struct module_part){ start, strtoull(field[1], NULL, 10), now,
					      MODULES_FOR_EVER };
		module->parts[MODULE_INIT] = (struct module_part){
			.from = now, .until = m->listed_at || loading ? MODULES_FOR_EVER : 0
		};
	}
	if (!module)
		return changes;
	if (!module->has_sysfs && module->parts[MODULE_INIT].until)
		module_sysfs_read(module);
	if (!loading && module->parts[MODULE_INIT].until == MODULES_FOR_EVER) {
		module->parts[MODULE_INIT].until = now + m->lag;
		changes++;
	}
	module->instance = instance;
	module->seen = true;
	m->loading |= loading;
	return changes;
}

static bool overlap(const struct module_part *a, const struct module_part *b)
{
	return a->size && b->size && a->start < b->start + b->size && b->start < a->start + a->size;
}

/* Bounds the times of a part that has appeared since the last look, and of those in its way. */
static void place_in_time(struct modules *m, struct module *module, struct module_part *part,
			  bool all_seen, uint64_t now)
{
	bool alone = all_seen;

	for (size_t i = 0; i < m->count * MODULE_PARTS; i++) {
		struct module *owner = &m->items[i / MODULE_PARTS];
		struct module_part *other = &owner->parts[i % MODULE_PARTS];

		/*
		 * A listed size may be too large, so parts that are both there now are no rivals.
		 */
		if (owner == module || other->until < m->looked_at || !overlap(part, other) ||
		    (other->until == MODULES_FOR_EVER &&
		     (part->until == MODULES_FOR_EVER || other->from < m->looked_at)))
			continue;
		alone = false;
		if (other->until != MODULES_FOR_EVER)
			other->until = m->looked_at;
	}
	part->from = alone ? m->looked_at : now + m->lag + 1;
}

static void read_list(struct modules *m, uint64_t new_events, uint64_t now)
{
	unsigned changes = 0;
	struct lines lines;
	char *line;

	if (lines_open(&lines, path_open(AT_FDCWD, LIST_PATH, O_RDONLY, 0)) < 0) {
		m->watching &= lines.error != -ENOENT;
		lines_close(&lines);
		return;
	}
	forget_before(m, m->looked_at - MIN(m->looked_at, REMEMBER_NS));
	m->loading = false;
	for (size_t i = 0; i < m->count; i++)
		m->items[i].seen = !modules_is_loaded(&m->items[i]);
	while ((line = lines_next(&lines)))
		changes += take_line(m, line, now);
	lines_close(&lines);
	for (struct module *module = m->items; module && module < m->items + m->count; module++) {
		for (int i = 0; !module->seen && i < MODULE_PARTS; i++)
			end_part(&module->parts[i], now + m->lag);
		changes += !module->seen;
	}
	/* More uevents than changes may mean a module that came and went unseen. */
	for (struct module *module = m->items; module && module < m->items + m->count; module++)
		for (int i = 0; i < MODULE_PARTS; i++)
			if (module->parts[i].from == now && m->listed_at)
				place_in_time(m, module, &module->parts[i], new_events <= changes,
					      now);
	m->listed_at = now;
}

static uint64_t count_events(const struct modules *m)
{
	char text[24] = "";

	return m->events_fd >= 0 && pread(m->events_fd, text, sizeof(text) - 1, 0) > 0
		       ? strtoull(text, NULL, 10)
		       : 0;
}

void modules_look(struct modules *m, bool thorough)
{
	uint64_t now, events;

	if (!m->watching)
		return;
	now = clock_ns();
	events = count_events(m);
	if (thorough || m->loading || events != m->events || m->events_fd < 0)
		read_list(m, events - m->events, now);
	m->events = events;
	m->looked_at = now;
}

void modules_init(struct modules *m, const struct strlist *filter, bool running)
{
	*m = (struct modules){
		.filter = filter, .wanted = running, .watching = running, .events_fd = -1
	};
	if (running && access(LIST_PATH, F_OK) == 0)
		m->events_fd = path_open(AT_FDCWD, MODULES_EVENTS_PATH, O_RDONLY, 0);
	modules_look(m, true);
}

void modules_free(struct modules *m)
{
	for (size_t i = 0; i < m->count; i++)
		m->items[i].parts[MODULE_CORE].until = 0;
	forget_before(m, 1);
	free(m->items);
	if (m->filter && m->events_fd >= 0)
		close(m->events_fd);
	*m = (struct modules){ 0 };
}

bool module_offset(const struct module *module, uint64_t address, uint64_t *offset)
{
	/* Init code first, as the size of the core may be too large. */
	for (int i = MODULE_PARTS; i--;) {
		if (address - module->parts[i].start < module->parts[i].size) {
			*offset = address - module->parts[i].start +
				  (i == MODULE_INIT ? DB_MODULE_INIT : 0);
			return true;
		}
	}
	return false;
}

struct module *modules_find(struct modules *m, uint64_t address, uint64_t time, uint64_t *offset)
{
	struct module *found = NULL;
	uint64_t nearest = UINT64_MAX;

	for (size_t i = 0; i < m->count * MODULE_PARTS; i++) {
		const struct module_part *part =
			&m->items[i / MODULE_PARTS].parts[i % MODULE_PARTS];
		uint64_t into = address - part->start;

		if (into < MIN(part->size, nearest) && time >= part->from && time <= part->until) {
			found = &m->items[i / MODULE_PARTS];
			nearest = into;
			*offset = into + (i % MODULE_PARTS == MODULE_INIT ? DB_MODULE_INIT : 0);
		}
	}
	return found;
}
