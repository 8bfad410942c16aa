/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a stack of one of the program's records, and loads the rules that the program lacked. */
#ifndef TALLY_DAEMON_BPF_RECORD_H
#define TALLY_DAEMON_BPF_RECORD_H

#include "daemon/bpf/tables.h"

struct record_reader {
	struct tables tables;

	/* Under TALLY_BPF_CHECK each record has a copy too, and the two walks are compared. */
	bool is_checking;
	uint64_t checked, differing;

	/* Of the last record. */
	const struct record *record;
	const struct record_frame *frames;
	struct callers callers, resumed;
	struct registers registers, resumed_registers;
	struct capture capture;
};

/* False if it is malformed.  Sets "record" and "callers", which point into the words. */
bool record_read(struct record_reader *r, const uint64_t *words, size_t count);

#endif
