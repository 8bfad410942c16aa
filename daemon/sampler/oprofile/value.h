/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of the legacy driver's tree that hold one decimal number each. */
#ifndef TALLY_DAEMON_SAMPLER_OPROFILE_VALUE_H
#define TALLY_DAEMON_SAMPLER_OPROFILE_VALUE_H

/* Both return 0 or -errno.  After a failure, *value is 0. */
int value_read(int tree, const char *file, uint64_t *value);
int value_write(int tree, const char *file, uint64_t value);

#endif
