/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every file takes for granted: the common parts of the C library, and our own containers.
 * The build includes this first in each file, after config.h.
 */
#ifndef TALLY_LIBUTIL_BASE_BASE_H
#define TALLY_LIBUTIL_BASE_BASE_H

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#include "libutil/base/macros.h"

#include "libutil/base/array.h"
#include "libutil/base/buf.h"
#include "libutil/base/cursor.h"
#include "libutil/base/endian.h"
#include "libutil/base/errmsg.h"
#include "libutil/base/hash.h"
#include "libutil/base/htable.h"
#include "libutil/base/list.h"
#include "libutil/base/strlist.h"
#include "libutil/base/text.h"

/* A board's flash has no room for the text of each assertion. */
#if !FULL_BUILD && !defined(NDEBUG)
#undef assert
#define assert(holds) (likely(holds) ? (void)0 : errmsg_abort(__FILE__, __LINE__))
#endif

/* Like FULL_BUILD, for use in a plain "if": what stands under it needs no linking when it is 0. */
#ifdef HAVE_LIBBPF
#define BPF_IS_BUILT 1
#else
#define BPF_IS_BUILT 0
#endif

#endif
