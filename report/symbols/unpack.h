/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decompresses gzip, xz and zstd, in which modules and MiniDebugInfo come. */
#ifndef TALLY_REPORT_SYMBOLS_UNPACK_H
#define TALLY_REPORT_SYMBOLS_UNPACK_H

#define UNPACK_MAX_SIZE (1 << 30)

/* Whether data starts as one of those does. */
bool unpack_recognizes(const void *data, size_t size);

/* False if it is damaged, or unpacks to more than UNPACK_MAX_SIZE. */
bool unpack(const void *data, size_t size, struct buf *out);

#endif
