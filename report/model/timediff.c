/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/timediff.h"

#include <math.h>

#include "libutil/os/clock.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/rows.h"

#define LEAST_SECONDS 1e-9
#define LENGTH_TOLERANCE 0.05
#define LENGTH_SLACK_SECONDS 0.25
#define WAIT_PERIOD 0.001 /* in seconds: about the time between two glances at a thread */

double timediff_period(const struct profile *p, uint64_t run)
{
	const struct origin *origin = run - 1 < p->run_count ? p->runs[run - 1] : NULL;

	if (profile_is_timed(p))
		return WAIT_PERIOD;
	return origin ? (double)profile_period_ns(p->sets[0]->event, origin->period_ns) / NS_PER_SEC
		      : 0;
}

static int check_side(const struct profile *p, struct errmsg *err)
{
	if (tree_check(p, err) < 0)
		return -EINVAL;
	for (size_t i = 0; i < p->sample_count; i++)
		if (timediff_period(p, p->samples[i].context->attributes->run) <= 0)
			return errmsg_set(err, -EINVAL,
					  "the time that a sample of %s stands for is not known; "
					  "record with --event=default, or give --diff=share",
					  p->sets[0]->event->label);
	return 0;
}

static const char *base_name(const struct image *image)
{
	return memory_intern(rows_short_name(image->recorded.name));
}

static void find_families(struct profile *p, const struct profile *other)
{
	struct intern_set names = { 0 };

	htable_for_each(node, &other->images) {
		const char *name = base_name(container_of(node, struct image, node));

		memory_check(intern_add(&names, &name, sizeof(name), sizeof(name)));
	}
	htable_for_each(node, &p->images) {
		struct image *image = container_of(node, struct image, node);
		const char *name = base_name(image);

		image->family = intern_find(&names, &name, sizeof(name)) ? name : memory_intern("");
	}
	intern_clear(&names);
}

static size_t count_runs(const struct profile *p)
{
	size_t count = 0;

	for (size_t i = 0; i < p->run_count; i++)
		count += p->runs[i] != NULL;
	return count;
}

static double mean_run_seconds(const struct profile *p)
{
	uint64_t ms = 0;

	for (const struct interval *i = p->intervals; i < p->intervals + p->interval_count; i++)
		ms += i->end_ms - i->start_ms;
	return (double)ms / 1000 / (double)MAX(count_runs(p), 1);
}

/* A command does the same work however long it takes.  A service that is watched does not. */
static void warn_of_lengths(const struct profile *fresh, const struct profile *old)
{
	double after = mean_run_seconds(fresh), before = mean_run_seconds(old);

	if ((fresh->meta.has_open_runs || old->meta.has_open_runs) &&
	    fabs(after - before) > MAX(LENGTH_TOLERANCE * before, LENGTH_SLACK_SECONDS))
		log_line("warning: the old runs lasted %.1f s each and the new ones %.1f s; unless "
			 "they saw the same work, record with one --duration, or give --diff=share",
			 before, after);
}

int timediff_prepare(struct profile *fresh, struct profile *old, struct errmsg *err)
{
	if (check_side(fresh, err) < 0 || check_side(old, err) < 0)
		return -EINVAL;
	warn_of_lengths(fresh, old);
	find_families(fresh, old);
	find_families(old, fresh);
	fresh->compares_time = true;
	return 0;
}

static const char *family_of(const struct image *image)
{
	return image->recorded.kind == DB_IMAGE_SCRIPT ? image->name : image->family;
}

static struct time_row *row_for(struct timediff *d, const struct function *f,
				const struct db_context *attributes)
{
	const char *name = !f	       ? NULL
			   : f->symbol ? stack_function_bare_name(f)
				       : memory_intern(ROWS_UNNAMED);
	struct time_row key = { .name = name,
				.family = f ? family_of(f->image) : NULL,
				.attributes = attributes };
	struct time_row *row = UNIQUE(&d->table, key, image);

	if (intern_count(&d->table) > d->count)
		*APPEND(d->rows, d->count) = row;
	row->image = row->image || !f ? row->image : f->image;
	return row;
}

/* The new side first, and run by run. */
static int compare_runs(const void *left, const void *right)
{
	const struct context *a = (*(const struct sample *const *)left)->context,
			     *b = (*(const struct sample *const *)right)->context;

	return a->set != b->set ? COMPARE(a->set->index, b->set->index)
				: COMPARE(a->attributes->run, b->attributes->run);
}

static struct observation observe(const struct profile *p, const struct sample *sample)
{
	uint64_t run = sample->context->attributes->run;
	double period = timediff_period(profile_is_old(p, sample) ? p->baseline : p, run);

	if (profile_is_timed(p))
		return (struct observation){ run, sample->count, sample->value,
					     (double)sample->count / PROFILE_US_PER_SEC, period };
	return (struct observation){ run, sample->count, sample->count,
				     (double)sample->count * period, period };
}

static void add_sample(struct timediff *d, struct stack *stack, const struct sample *sample,
		       double run_seconds, struct timediff_options options)
{
	const struct db_context *attributes =
		profile_attributes(sample->context->attributes, options.by);
	unsigned side = profile_is_old(stack->profile, sample) ? TREE_OLD : TREE_NEW;
	struct observation o = observe(stack->profile, sample), share = o;

	share.seconds /= run_seconds;
	share.period /= run_seconds;
	series_add(&d->whole.own_series[side], o);
	series_add(&d->whole.total_series[side], o);
	stack_expand(stack, sample);
	for (size_t i = 0; i < (options.by_function ? stack->depth : 1); i++) {
		struct time_row *row = row_for(
			d, options.by_function ? stack->steps[i].function : NULL, attributes);

		if (!i) {
			series_add(&row->own_series[side], o);
			series_add(&row->share_series[side], share);
		}
		if (row->seen_in != stack->expansions)
			series_add(&row->total_series[side], o);
		row->seen_in = stack->expansions;
	}
}

double timediff_scale(const struct timediff *d, unsigned side)
{
	const struct series *whole = &d->whole.own_series[side];

	return whole->sum / (double)MAX(whole->count, 1) / (double)MAX(d->runs[side], 1);
}

static struct estimate estimate_of(const struct timediff *d, const struct series series[TREE_SIDES])
{
	struct mean means[TREE_SIDES];

	for (unsigned side = 0; side < TREE_SIDES; side++)
		means[side] = series_mean(&series[side], d->runs[side],
					  timediff_scale(d, side) * (double)d->runs[side]);
	return (struct estimate){ means[TREE_OLD], means[TREE_NEW] };
}

static int compare_changes(const struct estimate *a, const struct estimate *b)
{
	int order = COMPARE(estimate_is_significant(b), estimate_is_significant(a));

	return order ? order : COMPARE(fabs(estimate_change(b)), fabs(estimate_change(a)));
}

static int compare_rows(const void *left, const void *right, void *by_total)
{
	const struct time_row *a = *(struct time_row *const *)left,
			      *b = *(struct time_row *const *)right;
	int own = compare_changes(&a->own, &b->own), total = compare_changes(&a->total, &b->total);

	if (own && !(total && *(bool *)by_total))
		return own;
	return total ? total : COMPARE(intern_number(a), intern_number(b));
}

void timediff_make(struct timediff *d, const struct profile *p, struct timediff_options options)
{
	const struct sample **samples = memory_zeroed(p->sample_count, sizeof(struct sample *));
	struct stack stack = { .profile = p, .demangle = options.demangle };

	*d = (struct timediff){
		.runs = { [TREE_NEW] = count_runs(p), [TREE_OLD] = count_runs(p->baseline) }
	};
	for (size_t i = 0; i < p->sample_count; i++)
		samples[i] = &p->samples[i];
	array_sort(samples, p->sample_count, sizeof(struct sample *), compare_runs);
	for (size_t first = 0, end = 0; first < p->sample_count;) {
		double run_seconds = 0;

		for (; end < p->sample_count && !compare_runs(&samples[first], &samples[end]);
		     end++)
			run_seconds += observe(p, samples[end]).seconds;
		for (; first < end; first++)
			add_sample(d, &stack, samples[first], MAX(run_seconds, LEAST_SECONDS),
				   options);
	}
	d->whole.own = d->whole.total = estimate_of(d, d->whole.own_series);
	for (size_t i = 0; i < d->count; i++) {
		d->rows[i]->own = estimate_of(d, d->rows[i]->own_series);
		d->rows[i]->total = estimate_of(d, d->rows[i]->total_series);
	}
	qsort_r(d->rows, d->count, sizeof(struct time_row *), compare_rows,
		&options.sorts_by_total);
	stack_free(&stack);
	free(samples);
}

void timediff_free(struct timediff *d)
{
	free(d->rows);
	intern_clear(&d->table);
}

double timediff_share(const struct timediff *d, const struct estimate *e)
{
	return 100 * MAX(e->before.seconds / MAX(d->whole.own.before.seconds, LEAST_SECONDS),
			 e->after.seconds / MAX(d->whole.own.after.seconds, LEAST_SECONDS));
}

/*
 * If only a function with the share s grows, by p, its share is multiplied by (1 + p) / (1 + p s).
 */
bool timediff_has_outgrown_rest(const struct timediff *d, const struct time_row *row,
				double percent)
{
	struct estimate share = { series_mean(&row->share_series[TREE_OLD], d->runs[TREE_OLD], 0),
				  series_mean(&row->share_series[TREE_NEW], d->runs[TREE_NEW], 0) };
	double p = percent / 100;

	return d->runs[TREE_OLD] > 1 && d->runs[TREE_NEW] > 1 &&
	       row->own.after.seconds > (1 + p) * row->own.before.seconds &&
	       estimate_exceeds(&share, 100 * ((1 + p) / (1 + p * share.before.seconds) - 1));
}
