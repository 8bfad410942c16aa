/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Proof that a file is Tally's own.  A session directory, an archive or a cache may also hold the
 * user's files, so nothing is removed, moved or replaced without it.  The proof is a name of our
 * form together with contents that agree with the name.  No link is followed.
 */
#ifndef TALLY_LIBDB_CACHE_OWNED_H
#define TALLY_LIBDB_CACHE_OWNED_H

#include "libdb/format/commit.h"

/* In a session's folder.  A file that the commit record lists is ours, however damaged. */
bool owned_session_file(int dir, const char *name, const struct commit *listed);

/* In DIR/images, or in a cache of symbol lists.  The first goes by the name alone. */
bool owned_kept_name(const char *name);
bool owned_kept_file(int dir, const char *name);

#endif
