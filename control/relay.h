/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Passes the signals that we get on to the command, so that it can be treated as if it ran alone.
 */
#ifndef TALLY_CONTROL_RELAY_H
#define TALLY_CONTROL_RELAY_H

struct relay {
	pid_t command;
	int command_stopped_by; /* a signal, or 0; the caller keeps this up to date */
	bool was_asked_to_stop; /* we ourselves, by job control */
	pid_t witness;
	int to_witness;
};

/* Blocks every signal, from when there is a command to have them. */
void relay_block_signals(void);

void relay_open(struct relay *r, pid_t command);

/* Waits for one signal and deals with it.  A change in a child is one. */
void relay_next(struct relay *r);

void relay_close(struct relay *r);

#endif
