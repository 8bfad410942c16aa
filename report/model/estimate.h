/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Compares the mean times of two sets of runs, by Welch's t-test at 95%.
 *
 * The variance of a mean is that from the spread between its runs, but never less than sampling
 * alone would give, as a few runs may agree by luck.  One run shows no spread, and is given one of
 * ESTIMATE_ASSUMED_SPREAD.
 */
#ifndef TALLY_REPORT_MODEL_ESTIMATE_H
#define TALLY_REPORT_MODEL_ESTIMATE_H

#define ESTIMATE_ASSUMED_SPREAD 0.05

/* The seconds of one thing in each run.  Zeroed at first. */
struct series {
	uint64_t count, samples; /* which differ where profile_is_timed() */
	double sum, squares, sampling_variance;
	uint64_t run;  /* the last that was added to... */
	double in_run; /* ...and what that has, which "squares" lacks */
};

struct observation {
	uint64_t run, count, samples;
	double seconds;
	double period; /* the seconds by which chance moves that, one sample at a time */
};

/* The observations of one run must be added consecutively. */
void series_add(struct series *s, struct observation o);

struct mean {
	double seconds, variance;
	double freedom; /* the degrees of that variance; infinite if it is not from the runs */
};

/* Runs that were never added to count as 0.  "period" is the seconds of one sample. */
struct mean series_mean(const struct series *s, size_t runs, double period);

struct estimate {
	struct mean before, after;
};

static inline double estimate_change(const struct estimate *e)
{
	return e->after.seconds - e->before.seconds;
}

/* Half the width of the change's interval. */
double estimate_margin(const struct estimate *e);

bool estimate_is_significant(const struct estimate *e);

/* Whether it has surely grown by more than this percentage. */
bool estimate_exceeds(const struct estimate *e, double percent);

#endif
