/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Attribution in the kernel: from an address to an image and an offset that outlast the boot. */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_KERNEL_H
#define TALLY_DAEMON_IMAGES_KERNEL_KERNEL_H

#include "daemon/images/kernel/module_sysfs.h"
#include "daemon/images/kernel/modules.h"
#include "daemon/images/kernel/sampled.h"
#include "libdb/session/writer.h"
#include "libutil/config/settings.h"

struct kernel {
	struct image *image;
	uint64_t text;		/* what offsets are relative to */
	bool listed;		/* by the image filter */
	bool has_symbols;	/* that are worth keeping */
	bool symbols_too_large; /* for the session */
	bool uses_cache;	/* for them; not where writing wears the storage */
	struct sampled_symbols sampled;
	struct modules modules;
};

/* Where a sample fell. */
struct kernel_place {
	struct module *module; /* NULL for the kernel itself */
	uint64_t offset;
	bool listed;
};

/* With "running" false, this stands for some other machine's kernel.  False if memory runs out. */
bool kernel_init(struct kernel *k, struct htable *images, const struct settings *settings,
		 const struct strlist *filter, bool running);
void kernel_free(struct kernel *k);

/* Has only the sampled functions kept, where that can be done.  Before the first sample. */
void kernel_keep_little(struct kernel *k);

/* Puts in the session the symbols of the modules that have been sampled, before those can go. */
void kernel_keep_modules(struct kernel *k, const struct session *session, struct db_pause pause);

/* The same, and then the kernel's own. */
void kernel_keep(struct kernel *k, const struct session *session, struct db_pause pause);

/* For a kernel that is not running: puts in the session the symbols from a list. */
void kernel_keep_list(const struct kernel *k, const char *path, const struct session *session);

/* For a sampler that gives offsets from _stext, and adds k->text to them whatever that is. */
bool kernel_take_offsets(struct kernel *k);

/* The result is valid until the next call. */
struct kernel_place kernel_place(struct kernel *k, uint64_t address, uint64_t time);

/* Borrowed; NULL if memory runs out. */
struct image *kernel_image_of(struct kernel *k, struct kernel_place place,
			      const struct session *session);

#endif
