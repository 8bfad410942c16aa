/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The settings file's syntax: KEY=value lines, as tally-daemonrc(5) describes them. */
#ifndef TALLY_LIBUTIL_CONFIG_DAEMONRC_H
#define TALLY_LIBUTIL_CONFIG_DAEMONRC_H

#include "libutil/config/settings.h"

/*
 * Takes over fd and reads it into s, which has "imported" set if the file is OProfile's.  path is
 * for messages, which give the line as well.
 */
int daemonrc_read(int fd, const char *path, struct settings *s, struct errmsg *err);

/* Adds the lines for the settings that are given in s. */
void daemonrc_format(const struct settings *s, struct buf *out);

#endif
