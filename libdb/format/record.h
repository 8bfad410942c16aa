/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The records that describe a session's counts: images, runs and windows of time.
 *
 * Decoders leave strings pointing into their input, and return false for a malformed record.  They
 * ignore bytes after the fields that they know, so a record can gain fields at its end.
 */
#ifndef TALLY_LIBDB_FORMAT_RECORD_H
#define TALLY_LIBDB_FORMAT_RECORD_H

#include "libdb/format/block.h"
#include "libutil/config/eventspec.h"
#include "libutil/elf/elfid.h"
#include "libutil/ipc/stats.h"

/* The kind says what an offset in the image means. */
enum db_image_kind {
	DB_IMAGE_UNKNOWN, /* nothing: the sample fell in no known mapping */
	DB_IMAGE_FILE,	  /* an offset in the file */
	DB_IMAGE_KERNEL,  /* the address less that of _stext */
	DB_IMAGE_MODULE,  /* from the start of its code; or of its init code, plus DB_MODULE_INIT */
	DB_IMAGE_VDSO,	  /* an offset in the vdso */
	DB_IMAGE_ANON,	  /* the address itself */
	DB_IMAGE_SCRIPT,  /* a line, plus its function's first << 32; the context names that */
};

#define DB_MODULE_INIT (UINT64_C(1) << 31)

enum db_image_flag {
	DB_IMAGE_ABSOLUTE = 1, /* _stext was not known, so kernel offsets are addresses */
	DB_IMAGE_HIDDEN = 2,   /* ...because the kernel hid it, and may well have moved */
	DB_IMAGE_UNNAMED = 4,  /* the user asked for no names */
};

/* Something that holds code.  Two images are the same if their records are. */
struct db_image {
	uint32_t kind, flags;
	const char *name; /* for a file, its path as the process saw it */
	struct elfid id;
	const char *symbols; /* the file that the user gave for its names */
	const char *version; /* the kernel's banner; for a module, its release */

	/*
	 * A module's, if known: lines of a hex offset and a name.  A kernel has one such line if
	 * its offsets count from another symbol than _stext.
	 */
	const char *sections;
};

void db_image_encode(const struct db_image *image, struct buf *out);
bool db_image_decode(struct db_image *image, struct cursor in);

/* The number by which a session knows the image with this encoded record. */
uint64_t db_image_key(const struct buf *record);

/* The name under which the kernel's timer or CPU clock is recorded when no event was chosen. */
#define DB_EVENT_TIMER "TIMER"
#define DB_TIMER_CPU_NAME "CPU with timer interrupt" /* what OProfile's scripts then expect */

/* The event of waits.  Their values are nanoseconds, and each has a state. */
#define DB_EVENT_OFF_CPU "off-cpu"

/* Whether two names are of one event.  Users know the timer as the CPU clock too. */
static inline bool db_event_names_agree(const char *a, const char *b)
{
	return strcmp(strcmp(a, "cpu-clock") == 0 ? DB_EVENT_TIMER : a,
		      strcmp(b, "cpu-clock") == 0 ? DB_EVENT_TIMER : b) == 0;
}

struct db_event {
	struct eventspec spec;
	const char *description;
	uint64_t period; /* the events that a sample is worth; 0 if the sampler does not say */
};

/* The number by which counts refer to an event, whichever run they come from. */
uint32_t db_event_key(const struct eventspec *spec);

enum db_scope {
	DB_SCOPE_SYSTEM,
	DB_SCOPE_COMMAND,
	DB_SCOPE_PROCESS,
};

/* One life of a collector. */
struct db_run {
	const char *sampler;
	const char *source; /* what triggered the samples, such as "CPU clock" */
	const char *blind;  /* what the sampler could not see */
	uint32_t scope;
	uint32_t frequency; /* asked for; 0 if it does not apply */
	uint32_t separate;
	const char *filter;
	const char *host, *release, *machine, *boot_id, *cpu_name;
	uint32_t cpu_khz, cpu_count;
	uint32_t event_count;
	struct db_event events[EVENTSPEC_MAX];
	uint32_t depth;	      /* of stacks; 0 if none were asked for */
	const char *labels;   /* a list of KEY=VALUE */
	uint32_t stretch_ppm; /* by which the period was longer than the frequency implies */
	uint32_t stack_limit; /* the bytes copied of each stack, if less than usual; or 0 */
};

static inline uint64_t db_stretch(uint64_t length, uint32_t ppm)
{
	return length + length * ppm / 1000000;
}

void db_run_encode(const struct db_run *run, struct buf *out);
bool db_run_decode(struct db_run *run, struct cursor in);

/* These numbers are stored in sessions.  From 2 to 16 they say what was given up for room. */
enum db_window_flag {
	DB_WINDOW_GUESSED = 1,	  /* the clock was wrong, so its time only follows the one before */
	DB_WINDOW_MERGED = 2,	  /* it was several */
	DB_WINDOW_NO_THREADS = 4, /* samples of those that had exited have none */
	DB_WINDOW_NO_STACKS = 8,
	DB_WINDOW_EXPIRED = 16,	  /* its samples are only a number, under the image DB_EXPIRED */
	DB_WINDOW_CONTINUED = 32, /* its flush goes on in the next window */
	DB_WINDOW_REDUCED = DB_WINDOW_NO_THREADS | DB_WINDOW_NO_STACKS | DB_WINDOW_EXPIRED,
};

#define DB_EXPIRED "[expired]"

/* The statistics for a stretch of time, which belongs to the run recorded before it. */
struct db_window {
	struct db_stamp stamp;
	uint64_t uptime_ms; /* at its end: with the run's boot_id, a clock that never steps */
	struct stats stats;
	uint32_t flags;
	uint32_t run; /* not stored: its index, for a reader */
};

#define DB_USUAL_WINDOW_SIZE 48 /* of its block, at least */

void db_window_encode(const struct db_window *window, struct buf *out);
bool db_window_decode(struct db_window *window, struct cursor in);

#endif
