/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/estimate.h"

#include <math.h>

void series_add(struct series *s, struct observation o)
{
	if (o.run != s->run) {
		s->squares += s->in_run * s->in_run;
		s->in_run = 0;
		s->run = o.run;
	}
	s->count += o.count;
	s->samples += o.samples;
	s->sum += o.seconds;
	s->in_run += o.seconds;
	s->sampling_variance += o.seconds * o.period;
}

struct mean series_mean(const struct series *s, size_t runs, double period)
{
	double n = (double)MAX(runs, 1), squares = s->squares + s->in_run * s->in_run;
	struct mean mean = { s->sum / n, MAX(s->sampling_variance, period * period) / (n * n),
			     INFINITY };
	double spread = runs > 1 ? (squares - s->sum * mean.seconds) / (n - 1) / n : 0;

	if (runs <= 1)
		mean.variance += pow(ESTIMATE_ASSUMED_SPREAD * mean.seconds, 2);
	return spread > mean.variance ? (struct mean){ mean.seconds, spread, n - 1 } : mean;
}

/* The 97.5th percentile of Student's distribution; the formula is within 0.5% from 4 degrees on. */
static double student(double freedom)
{
	static const double few[] = { 12.706, 4.303, 3.182, 2.776 };
	size_t whole = (size_t)fmin(fmax(freedom, 1), 100);

	if (whole >= ARRAY_SIZE(few))
		return 1.96 + 2.4 / freedom + 3.3 / (freedom * freedom);
	return few[whole - 1] + (few[whole] - few[whole - 1]) * (MAX(freedom, 1) - (double)whole);
}

/* Half the width of the 95% interval of after - times * before, by Welch-Satterthwaite. */
static double margin_of(const struct estimate *e, double times)
{
	double a = e->after.variance, b = times * times * e->before.variance;
	double uncertainty = a * a / e->after.freedom + b * b / e->before.freedom;

	return student(uncertainty > 0 ? (a + b) * (a + b) / uncertainty : INFINITY) * sqrt(a + b);
}

double estimate_margin(const struct estimate *e)
{
	return margin_of(e, 1);
}

bool estimate_is_significant(const struct estimate *e)
{
	return fabs(estimate_change(e)) > estimate_margin(e);
}

bool estimate_exceeds(const struct estimate *e, double percent)
{
	double times = 1 + percent / 100;

	return e->after.seconds - times * e->before.seconds > margin_of(e, times);
}
