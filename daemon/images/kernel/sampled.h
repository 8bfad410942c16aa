/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * For a command, the session keeps only the kernel's functions that have been sampled: a few
 * kilobytes, where all of them take megabytes.  Later commands add to that list.
 */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_SAMPLED_H
#define TALLY_DAEMON_IMAGES_KERNEL_SAMPLED_H

#include "daemon/images/kernel/namer.h"
#include "libdb/session/session.h"
#include "libutil/base/intmap.h"
#include "libutil/elf/elfid.h"

#ifdef HAVE_LIBBPF
#define SAMPLED_SYMBOLS_IS_BUILT true
#else
#define SAMPLED_SYMBOLS_IS_BUILT false /* and then only the inline function may be called */
#endif

/* Zeroed, it is not in use. */
struct sampled_symbols {
	bool is_open;
	struct namer namer;
	struct intmap offsets; /* that have been sampled since the last flush */
};

/* The first leaves it unused if the kernel will name no address. */
void sampled_symbols_open(struct sampled_symbols *s);
void sampled_symbols_close(struct sampled_symbols *s);

static inline void sampled_symbols_note(struct sampled_symbols *s, uint64_t offset)
{
	if (SAMPLED_SYMBOLS_IS_BUILT && s->is_open)
		intmap_number(&s->offsets, offset, 0, 1);
}

/* Adds to the session's list, which must not be a whole one.  "text" is where offset 0 is.  0 or
 * -errno. */
int sampled_symbols_keep(struct sampled_symbols *s, const struct session *session,
			 const struct elfid *id, uint64_t text);

#endif
