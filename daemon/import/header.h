/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a perf.data says about its records: the events, the machine and the build-ids.  A file has
 * these in sections that its header points to, and the piped form has them among its records.
 */
#ifndef TALLY_DAEMON_IMPORT_HEADER_H
#define TALLY_DAEMON_IMPORT_HEADER_H

#include "daemon/import/stream.h"
#include "libutil/base/intern.h"
#include "libutil/elf/elfid.h"

#define HEADER_MAX_EVENTS 4096
#define HEADER_MAX_IDS (1 << 22)
#define HEADER_MAX_SECTION (64 << 20)

struct header_event {
	struct perf_event_attr attr; /* only the fields that decide what its records hold */
	char name[128];		     /* as perf prints it; may be empty */
};

/* An event on one CPU or in one thread. */
struct header_counter {
	uint32_t event;
	uint64_t value; /* as the last sample read it */
};

/* A zeroed header is empty.  Texts that are not known are empty, and numbers 0. */
struct header {
	struct header_event *events;
	size_t event_count;
	struct header_counter *counters;
	struct intmap counter_of_id;
	struct intern_set build_ids; /* paths, each with its NUL and then a struct elfid */

	char host[72], release[72], machine[72], cpu_name[96];
	uint32_t cpu_count;
	uint64_t wall_ns, clock_ns; /* one time, on the wall clock and on that of the records */
	bool has_more_files;	    /* data.0, data.1 and so on, beside this one */
	bool is_unfinished;	    /* so it lacks the sections that follow the records */
};

/* Reads the header of the stream's file, and sets the rest of the stream from it. */
int header_read(struct header *h, struct stream *stream, uint64_t file_size, struct errmsg *err);

/* Takes what a record of perf's own adds to it.  As above, messages complete "FILE ...". */
int header_take_record(struct header *h, struct perf_record *record, struct errmsg *err);

/* These give NULL if there is none. */
struct header_counter *header_counter(const struct header *h, uint64_t id);
const struct elfid *header_build_id(const struct header *h, const char *path);

void header_free(struct header *h);

#endif
