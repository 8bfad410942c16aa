/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What to sample, and where to keep it.  One table describes every setting, for the options of
 * tallyctl and tallyd and for the settings file.  A zeroed struct holds the defaults.
 */
#ifndef TALLY_LIBUTIL_CONFIG_SETTINGS_H
#define TALLY_LIBUTIL_CONFIG_SETTINGS_H

#include "libutil/config/eventspec.h"

/* Prime, so that sampling does not fall into step with the tick or with periodic work. */
#define SETTINGS_DEFAULT_FREQUENCY 997

#define SETTINGS_USUAL_DEPTH 127

enum separate {
	SEPARATE_LIB = 1,
	SEPARATE_KERNEL = 2,
	SEPARATE_THREAD = 4,
	SEPARATE_CPU = 8,
};

/* The attributes that --context chooses from. */
enum {
	CONTEXT_PROCESS = 1,
	CONTEXT_THREAD = 2,
	CONTEXT_COMMAND = 4,
	CONTEXT_CGROUP = 8,
	CONTEXT_USER = 16,
	CONTEXT_ALL = 31,
};

enum unwind {
	UNWIND_AUTO,
	UNWIND_BPF,
	UNWIND_COPY,
	UNWIND_FP
};

#define SETTINGS_FLUSH UINT64_MAX /* as the resolution */

enum setting_id {
	SETTING_SESSION_DIR,
	SETTING_EVENT,
	SETTING_FREQUENCY,
	SETTING_SEPARATE,
	SETTING_IMAGE,
	SETTING_VMLINUX,
	SETTING_KERNEL_RANGE,
	SETTING_CALLGRAPH,
	SETTING_UNWIND,
	SETTING_COUNT_CALLS,
	SETTING_COUNT_CALLERS,
	SETTING_SAMPLER,
	SETTING_FLUSH_INTERVAL,
	SETTING_MAX_SIZE,
	SETTING_LABEL,
	SETTING_CPU_BUFFER_SIZE,
	SETTING_BUFFER_SIZE,
	SETTING_BUFFER_WATERSHED,
	SETTING_CONTEXT,
	SETTING_RESOLUTION,
	SETTING_OFF_CPU,
	SETTING_COUNT,
};

struct settings {
	unsigned given; /* a bit for each setting_id that has been set */

	unsigned imported; /* likewise, for those that are from OProfile's file */

	bool default_event; /* was asked for by name */
	bool no_vmlinux;
	bool off_cpu;
	bool has_context; /* if not, that is chosen for the run */
	enum unwind unwind;
	unsigned separate, context;
	char *session_dir;
	struct strlist images; /* empty for all */
	struct strlist labels; /* each KEY=VALUE */
	char *vmlinux;
	char *count_calls;   /* globs, with commas; NULL for none */
	char *count_callers; /* likewise; "none"; or NULL for the same if they are few */
	char *sampler;	     /* NULL for the first that works */
	size_t event_count;  /* 0 for the sampler's default */
	uint64_t frequency;
	uint64_t callgraph;
	uint64_t flush_interval_ms;
	uint64_t resolution_ms; /* 0 to have it chosen for the run */
	uint64_t max_size;	/* 0 for the default */
	uint64_t kernel_start, kernel_end;
	uint64_t cpu_buffer_size, buffer_size, buffer_watershed;
	struct eventspec events[EVENTSPEC_MAX];
};

struct setting {
	const char *option;
	char letter;
	const char *key; /* in the settings file */
	const char *argument, *help;
};

extern const struct setting settings_table[SETTING_COUNT];

/*
 * Replaces a setting; but events, images and labels are added to those given before.  Paths are
 * made absolute.
 */
int settings_set(struct settings *s, enum setting_id id, const char *text, struct errmsg *err);

/* Adds the text that settings_set() would take for the present value. */
void settings_format(const struct settings *s, enum setting_id id, struct buf *out);

/* Replaces each setting of s that is given in "over". */
int settings_overlay(struct settings *s, const struct settings *over, struct errmsg *err);

static inline bool settings_given(const struct settings *s, enum setting_id id)
{
	return s->given >> id & 1;
}

static inline bool settings_imported(const struct settings *s, enum setting_id id)
{
	return s->imported >> id & 1;
}

/* Which are imported, as a list of option names. */
void settings_set_imported(struct settings *s, const char *list);
void settings_format_imported(const struct settings *s, struct buf *out);

static inline uint64_t settings_frequency(const struct settings *s)
{
	return s->frequency ? s->frequency : SETTINGS_DEFAULT_FREQUENCY;
}

/* A stack crosses images, so it has to be filed under its application. */
static inline unsigned settings_separate(const struct settings *s)
{
	return s->separate | (s->callgraph ? SEPARATE_LIB | SEPARATE_KERNEL : 0);
}

void settings_free(struct settings *s);

#endif
