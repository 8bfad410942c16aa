/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which module was at an address, at a given time.
 *
 * tally.ko reports each change as it happens.  Under other samplers we only see, on looking, that
 * something has changed since the last look.  Where two modules may then have held an address, the
 * samples in between go to neither.
 */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_MODULES_H
#define TALLY_DAEMON_IMAGES_KERNEL_MODULES_H

#include "daemon/images/image.h"
#include "daemon/images/kernel/module_sysfs.h"

struct modules {
	struct module *items;
	size_t count;
	const struct strlist *filter;

	bool wanted;
	bool watching; /* false if there are no modules, or changes are reported to us */
	uint64_t lag;  /* how much older than its time a sample may be */
	uint64_t looked_at, listed_at;
	int events_fd; /* the kernel's count of uevents, which every load and unload raises */
	uint64_t events;
	bool loading; /* some module is still in its init code */
};

/* Without "running" there will be none. */
void modules_init(struct modules *m, const struct strlist *filter, bool running);
void modules_free(struct modules *m);

/* Looks for changes.  Without "thorough" that costs one small read if there are none. */
void modules_look(struct modules *m, bool thorough);

/* For a sampler that reports changes, which also clears "watching". */
void modules_came(struct modules *m, const char *name, const struct module_part parts[MODULE_PARTS],
		  uint64_t time);
void modules_went(struct modules *m, const char *name, bool only_init, uint64_t time);

/* For a module of another time or place, whose image the caller sets.  NULL without memory. */
struct module *modules_add_recorded(struct modules *m, const char *name, uint64_t start,
				    uint64_t end);

/* The result is valid until the next call of any of these.  Sets the offset in its image. */
struct module *modules_find(struct modules *m, uint64_t address, uint64_t time, uint64_t *offset);

/* The offset in its image of an address; false if that is in neither part. */
bool module_offset(const struct module *module, uint64_t address, uint64_t *offset);

#endif
