/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An archive is a folder that reads on any machine: the samples in ARCHIVE_SESSION, and the
 * binaries and debug files that name them under their own paths, as in a root file system.
 */
#ifndef TALLY_REPORT_COMMANDS_ARCHIVE_H
#define TALLY_REPORT_COMMANDS_ARCHIVE_H

#include "report/model/profile.h"

/*
 * The profile must be resolved with its lines.  With a NULL dir, only lists the files that it would
 * copy.  A failure leaves those that were copied before it.
 */
int archive_write(const struct profile *p, const char *dir, struct errmsg *err);

#endif
