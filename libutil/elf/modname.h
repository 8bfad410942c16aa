/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of kernel modules, in which "-" and "_" are the same. */
#ifndef TALLY_LIBUTIL_ELF_MODNAME_H
#define TALLY_LIBUTIL_ELF_MODNAME_H

/*
 * Whether a path is that of the module's file: NAME.ko, perhaps compressed.  With "or_image" it may
 * also be the name that reports give the module, which is /NAME.
 */
bool modname_matches(const char *path, const char *name, bool or_image);

#endif
