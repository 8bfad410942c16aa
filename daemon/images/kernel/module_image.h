/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The image that stands for a module in a session, and its symbols from kallsyms. */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_MODULE_IMAGE_H
#define TALLY_DAEMON_IMAGES_KERNEL_MODULE_IMAGE_H

#include "daemon/images/kernel/modules.h"
#include "libdb/session/writer.h"

/*
 * A new reference, or NULL.  Reads the symbols only if they cannot wait: for init code, or to stand
 * in for a build-id.
 */
struct image *module_image(struct module *module, struct htable *images,
			   const struct session *session);

/* Keeps those that could wait in the session, with one reading of kallsyms at most. */
void module_image_keep_symbols(struct modules *m, const struct session *session, bool uses_cache,
			       struct db_pause pause);

#endif
