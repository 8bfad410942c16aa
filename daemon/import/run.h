/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes a recording as a run: its machine, and its events under Tally's names. */
#ifndef TALLY_DAEMON_IMPORT_RUN_H
#define TALLY_DAEMON_IMPORT_RUN_H

#include "daemon/import/recording.h"
#include "libdb/format/record.h"
#include "libutil/config/settings.h"

#define RUN_LEFT_OUT UINT8_MAX

struct recorded_run {
	struct db_run run;
	struct {
		uint8_t index;	 /* among the run's events, or RUN_LEFT_OUT */
		bool has_values; /* its period varies, so that of each sample is kept */
	} events[HEADER_MAX_EVENTS];
	bool has_chains, has_stack_copies;

	/* The run borrows these, and the recording's strings. */
	char *filter, *labels;
	char boot_id[20];
};

/* Fills a zeroed one.  False if memory runs out. */
bool recorded_run_describe(struct recorded_run *out, const struct recording *r,
			   const struct settings *settings);
void recorded_run_free(struct recorded_run *run);

#endif
