/* SPDX-License-Identifier: GPL-2.0-or-later */
/* To get huge pages, programs copy their code into anonymous memory at the same address. */
#ifndef TALLY_DAEMON_TASKS_MOVED_TEXT_H
#define TALLY_DAEMON_TASKS_MOVED_TEXT_H

#include "daemon/tasks/maps.h"

/*
 * Makes an anonymous mapping one of the file that it replaces or follows among "known", if it holds
 * that file's code.
 */
void moved_text_recognize(struct maps *known, uint32_t tid, struct mapping *m);

#endif
