/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Forwards our signals to the command, so that it behaves as it would without tallyctl. */
#ifndef TALLY_CONTROL_RELAY_H
#define TALLY_CONTROL_RELAY_H

struct relay {
	pid_t command;
	int command_stopped_by; /* a signal, or 0; the caller keeps this up to date */
	bool was_asked_to_stop; /* we ourselves, by job control */
	pid_t witness;
	int to_witness;
};

/* Blocks every signal, for relay_next() to take.  Call it as soon as the command is forked. */
void relay_block_signals(void);

void relay_open(struct relay *r, pid_t command);

/* Waits for one signal, and forwards it if need be.  It also returns for SIGCHLD. */
void relay_next(struct relay *r);

void relay_close(struct relay *r);

#endif
