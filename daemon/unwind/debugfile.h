/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Code that was built without unwind tables has its rules in .debug_frame, which goes with the rest
 * of the debug information when that is split off.
 */
#ifndef TALLY_DAEMON_UNWIND_DEBUGFILE_H
#define TALLY_DAEMON_UNWIND_DEBUGFILE_H

#include "daemon/unwind/code.h"
#include "libutil/elf/elfid.h"

/* Takes the rules from a debug file with this build-id, in the usual places for "path". */
void debugfile_add_rules(struct code *code, const char *path, const struct elfid *id);

#endif
