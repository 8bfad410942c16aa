/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --fail-over: whether a differential of time shows a regression. */
#ifndef TALLY_REPORT_COMMANDS_GATE_H
#define TALLY_REPORT_COMMANDS_GATE_H

#include "report/model/profile.h"
#include "report/symbols/demangle.h"

#define GATE_EXIT_STATUS 3

/*
 * Logs each function, and the whole, that is significantly slower by more than the percentage.
 * Returns whether there was any.
 */
bool gate_fails(const struct profile *p, double percent, enum demangle_mode demangle);

#endif
