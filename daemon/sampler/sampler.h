/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways of taking samples.  Each is a table of operations that delivers to the sink. */
#ifndef TALLY_DAEMON_SAMPLER_SAMPLER_H
#define TALLY_DAEMON_SAMPLER_SAMPLER_H

#include <poll.h>

#include "daemon/collect/sink.h"
#include "libutil/config/settings.h"

/* What to sample. */
struct target {
	enum db_scope scope;
	uint32_t pid; /* a command, which waits to call exec; or the first process listed */
	const struct selection *selection; /* of the processes, or NULL */
	uint32_t reaper;		   /* for a command, the process that adopts its orphans */
	bool is_repeated; /* the command has run before, and the choice of sampler has been told */
	const char *replay; /* the stream for the replay sampler */
};

struct sampler {
	const struct sampler_ops *ops;
	const struct settings *settings;
	struct target target;
	struct sink *sink;
	const struct session *session;

	struct waits *waits; /* NULL unless those are recorded, and during open() */

	/* Set by open().  It also fills in the run's source, any blind, frequency and events. */
	struct db_run *run;
	struct errmsg unwinding; /* how user stacks are taken, and why; it starts as by copying */
	bool uses_bpf;
	void *state;
	struct pollfd *wakers; /* descriptors that call for a drain */
	size_t waker_count;
	uint64_t interval_ns; /* the longest time between drains */

	uint64_t next_search_ns; /* for sampler_find_processes() */
	bool has_missed;
};

/* Whether it can record waits, and what it tells waits/waits.h beside its samples. */
enum sampler_waits {
	SAMPLER_WAITS_NOT,
	SAMPLER_WAITS_ALONE,
	SAMPLER_WAITS_WITH_BIRTHS,   /* of threads, and their exits */
	SAMPLER_WAITS_WITH_SIDEBAND, /* those, and the sink needs no help to know their mappings */
};

struct glance;

/* Only "attach", "glance" and "load" may be NULL. */
struct sampler_ops {
	const char *name;
	const char *sees;  /* for --check; completes "works, and sees ..." */
	bool automatic;	   /* --sampler=auto may choose it */
	bool foreign;	   /* its samples are not of this machine */
	bool is_anonymous; /* it does not say which process ran */
	enum sampler_waits waits;
	uint32_t capabilities; /* that it needs once it is open, as 1 << CAP_NAME */

	/*
	 * Whether open() should work, by the settings and the target.  Changes nothing.  Refuses
	 * what it cannot record, such as settings->callgraph.
	 */
	int (*check)(const struct sampler *s, struct errmsg *err);

	/*
	 * Gets ready, with sampling off; check() may not have run.  -ENOTSUP and -EACCES let
	 * another sampler be tried.
	 */
	int (*open)(struct sampler *s, struct errmsg *err);
	int (*enable)(struct sampler *s, bool on, struct errmsg *err);

	/*
	 * Delivers what is waiting.  With "all", that is every sample and loss before the call.  Is
	 * called at any time, also while sampling is off, so one that polls keeps its own clock.
	 */
	void (*drain)(struct sampler *s, bool all);

	/*
	 * Follows one more process, unless it does already.  Returns 0 or -errno.  A sampler that
	 * has this opens on all of a selection by number, and on none of one by name.  Any other
	 * gets one process, or else the whole system, of which the sink takes what is selected.
	 */
	int (*attach)(struct sampler *s, uint32_t tgid);

	/* Knows more of a thread than /proc does; see waits/glance.h. */
	bool (*glance)(struct sampler *s, uint32_t tid, struct glance *out);

	/* Loads or unloads its driver.  NULL if it has none. */
	int (*load)(bool wanted, struct errmsg *err);

	/* Is called only if open() set "state", even if it then failed. */
	void (*close)(struct sampler *s);
};

/*
 * Every sampler, in order of preference.  ROW(name) stands for name_sampler, in a file of its own.
 */
#define SAMPLERS(ROW) ROW(perf) ROW(module) ROW(oprofile) ROW(ptrace) ROW(profile) ROW(replay)

#define SAMPLER_DECLARE(name) extern const struct sampler_ops name##_sampler;
SAMPLERS(SAMPLER_DECLARE)

/* The same, ending with NULL. */
extern const struct sampler_ops *const samplers[];

/* Checks the sampler and the events that the settings name. */
int sampler_check_settings(const struct settings *settings, struct errmsg *err);

/* Loads the driver of the sampler that would be used, or unloads every driver. */
int sampler_load_driver(const struct settings *settings, bool wanted, struct errmsg *err);

/* Whether the settings ask for a sampler whose samples are not of this machine. */
bool sampler_is_foreign(const struct settings *settings);

/* Whether sampler_open() should work.  Needs only the settings and the target. */
int sampler_check(struct sampler *s, struct errmsg *err);

/* Opens the sampler in s->settings, or the first that works, saying why others did not. */
int sampler_open(struct sampler *s, struct errmsg *err);
void sampler_close(struct sampler *s);

/* Attaches to the processes that have come to be selected, if it has to.  Call it often. */
void sampler_find_processes(struct sampler *s);

/*
 * Whether /proc shows a process to be the command's.  With "guess", one that has gone is taken to
 * be if it came after the command.
 */
bool sampler_descends(const struct target *target, uint32_t tgid, bool guess);

/* What a sampler that goes by the kernel's tick is blind to. */
#define SAMPLER_TICK_BLIND                                                                         \
	"code that runs with interrupts off, and to work that keeps step with the tick"

/*
 * For samplers that have only a timer.  Both refuse other events; the second describes that one, at
 * the frequency in the settings.  A sampler with a rate of its own then sets run->frequency.
 * Reports give the rate that was achieved if it counts the CPU time that it covers as
 * STAT_OBSERVED_US.
 */
int sampler_refuse_events(const struct sampler *s, struct errmsg *err);
int sampler_use_timer(struct sampler *s, const char *source, struct errmsg *err);

#endif
