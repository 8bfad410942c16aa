/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header of a text report: the machine, the events, the attribute sets and the losses. */
#ifndef TALLY_REPORT_OUTPUT_HEADER_H
#define TALLY_REPORT_OUTPUT_HEADER_H

#include "report/output/axis.h"

/* Whether it is the timer that is used when no event is chosen. */
bool header_is_timer(const struct event *event);

/* An event's count in OProfile's layouts, in which that of the timer is always 0. */
uint64_t header_count(const struct event *event);

/* Such as "cpu:0" or "cycles:100000"; interned. */
const char *header_title(const struct attribute_set *set, enum axis axis);

/* Starts each line with the prefix. */
void header_print(FILE *out, const struct profile *p, const char *prefix);

/* A percentage in seven columns. */
struct percent_text {
	char text[32];
};

struct percent_text header_percent(double percent);

#endif
