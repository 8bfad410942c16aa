/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the running kernel says about itself. */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_RUNNING_H
#define TALLY_DAEMON_IMAGES_KERNEL_RUNNING_H

#include "libdb/session/writer.h"
#include "libutil/elf/elfid.h"
#include "libutil/elf/symlist.h"

#define KALLSYMS_PATH "/proc/kallsyms"

struct running_kernel {
	struct elfid id; /* its build-id, or else a hash of its banner */
	char banner[320];
	bool has_symbols; /* whether there is a kallsyms... */
	uint64_t text;	  /* ...and the address of _stext, or 0 if that is hidden */
};

void running_kernel_read(struct running_kernel *kernel);

typedef bool symbol_taker(void *context, const struct symlist_entry *entry);

/* Calls each() for the symbols in a list until it returns false.  Returns 0 or -errno. */
int running_kernel_symbols(const char *path, symbol_taker *each, void *context);

/* The same, with a pause now and then. */
int running_kernel_symbols_paced(const char *path, symbol_taker *each, void *context,
				 struct db_pause pause);

#endif
