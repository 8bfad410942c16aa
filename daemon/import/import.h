/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a session from a perf.data, with the collector that counts live samples. */
#ifndef TALLY_DAEMON_IMPORT_IMPORT_H
#define TALLY_DAEMON_IMPORT_IMPORT_H

#include "libutil/config/config.h"

/*
 * The path may be "-" for standard input.  Without "append", the current session becomes the
 * previous one; but not before all of the recording has been read once, and found to have samples.
 */
int import_run(const struct config *config, const char *path, bool append, struct errmsg *err);

#endif
