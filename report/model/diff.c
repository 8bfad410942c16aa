/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/diff.h"

#include <math.h>

#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/paths.h"

/* What stands for an image, or for one of its functions, in both profiles. */
struct pairing {
	const char *image_name;	 /* interned */
	const char *symbol_name; /* likewise; NULL for the image itself */
	void *stand_in;
};

static void *stand_in(struct intern_set *table, const char *image_name, const char *symbol_name,
		      void *candidate)
{
	struct pairing key = { image_name, symbol_name, candidate };

	return UNIQUE(table, key, stand_in)->stand_in;
}

/* Generated code has another process and range in each run, so its functions go by name alone. */
static bool is_named_by_jit(const struct location *at)
{
	return at->symbol && at->image->recorded.kind == DB_IMAGE_ANON;
}

/* The sample gets a location of its own, as stacks may share the one that it has. */
static void pair(struct intern_set *table, struct sample *sample, const char *image_name)
{
	struct symbol *chosen = (void *)(uintptr_t)sample->at->symbol;

	if (is_named_by_jit(sample->at))
		image_name = memory_intern("anon");
	/* By the demangled name, as Rust's mangled ones change with every build. */
	if (chosen)
		chosen = stand_in(table, image_name,
				  memory_intern(demangle(chosen->name, DEMANGLE_NORMAL)), chosen);
	/* Namesakes from several files make one row, which is then in none of them. */
	if (chosen && chosen->source.file && sample->at->symbol->source.file &&
	    strcmp(path_base(chosen->source.file), path_base(sample->at->symbol->source.file)) != 0)
		chosen->source = (struct source_line){ 0 };
	sample->at = memcpy(memory_lasting(sizeof(*sample->at)), sample->at, sizeof(*sample->at));
	sample->at->symbol = chosen;
	sample->at->image = stand_in(table, image_name, NULL, sample->at->image);
}

/* In a stack, a script's path is part of its functions' names, which have to agree to be paired. */
static void rename_scripts(struct profile *old, const struct intern_set *new_paths,
			   const struct intern_set *old_paths)
{
	htable_for_each(node, &old->images) {
		struct image *image = container_of(node, struct image, node);

		if (image->recorded.kind == DB_IMAGE_SCRIPT)
			image->name = paths_pair(new_paths, old_paths, image->name);
	}
}

static int check_sets(const struct profile *fresh, const struct profile *old, struct errmsg *err)
{
	if (fresh->set_count != old->set_count)
		return errmsg_set(err, -EINVAL,
				  "the old profile has %zu events, threads or CPUs and the new one "
				  "%zu; give --merge=all, or select one event",
				  old->set_count, fresh->set_count);
	for (size_t i = 0; i < fresh->set_count; i++) {
		const struct eventspec *a = &old->sets[i]->event->spec,
				       *b = &fresh->sets[i]->event->spec;

		if (!db_event_names_agree(a->name, b->name) || a->count != b->count)
			return errmsg_set(
				err, -EINVAL,
				"the old profile is of %s and the new one of %s; record "
				"both with the same --event, or compare clocks by --diff=time",
				eventspec_format(a).text, eventspec_format(b).text);
	}
	return 0;
}

int diff_join(struct profile *fresh, struct profile *old, struct errmsg *err)
{
	const char *app = NULL, *name = NULL;
	struct intern_set pairings = { 0 }, new_paths = { 0 }, old_paths = { 0 };

	if (!fresh->compares_time && check_sets(fresh, old, err) < 0)
		return -EINVAL;
	paths_collect(&new_paths, fresh);
	paths_collect(&old_paths, old);
	for (size_t i = 0; i < fresh->sample_count; i++)
		pair(&pairings, &fresh->samples[i], fresh->samples[i].at->image->name);
	for (size_t i = 0; i < old->sample_count; i++) {
		struct sample sample = old->samples[i];

		if (!i || sample.context->app != old->samples[i - 1].context->app)
			app = paths_pair(&new_paths, &old_paths, sample.context->app);
		if (!i || sample.at->image != old->samples[i - 1].at->image)
			name = paths_pair(&new_paths, &old_paths, sample.at->image->name);
		sample.context = profile_context((struct context){ app, sample.context->set,
								   sample.context->attributes,
								   sample.context->interval, 0 });
		pair(&pairings, &sample, name);
		*APPEND(fresh->samples, fresh->sample_count) = sample;
	}
	intern_clear(&pairings);
	rename_scripts(old, &new_paths, &old_paths);
	intern_clear(&new_paths);
	intern_clear(&old_paths);
	for (size_t i = 0; i < old->set_count; i++)
		old->sets[i]->index += fresh->set_count;
	htable_for_each(node, &old->images)
		container_of(node, struct image, node)->serial += fresh->images.count;
	fresh->baseline = old;
	profile_fold(fresh);
	return 0;
}

struct change diff_change(const struct profile *p, const uint64_t *samples, size_t set)
{
	struct change change = { samples[set], samples[p->set_count + set], true, true, 0 };
	double share = rows_percent(change.samples, p->sets[set]->total);
	double old_share = rows_percent(change.old_samples, p->baseline->sets[set]->total);

	for (size_t i = 0; i < p->set_count; i++) {
		change.only_old &= !samples[i];
		change.only_new &= !samples[p->set_count + i];
	}
	if (old_share > 0)
		change.percent = 100 * (share - old_share) / old_share;
	else if (share > 0)
		change.percent = HUGE_VAL;
	return change;
}

const char *diff_text(const struct change *change)
{
	double size = fabs(change->percent);

	if (change->only_old || change->only_new || isinf(size))
		return change->only_old ? "---" : "+++";
	if (size < 1e-9)
		return "0";
	if (size <= 0.001)
		return memory_intern_printf("%+.1e", change->percent);
	return memory_intern_printf("%+.*f", size >= 99.99995 ? 3 : 4, change->percent);
}

void diff_choose_rows(struct rows *rows, const struct profile *p, double threshold)
{
	uint64_t *samples = memory_zeroed(profile_slots(p), sizeof(*samples));
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++) {
		struct change change;

		rows_by_set(&rows->items[i], p, samples);
		change = diff_change(p, samples, 0);
		rows->items[i].samples = change.only_old ? change.old_samples : change.samples;
		if (fabs(change.percent) >= threshold)
			rows->items[kept++] = rows->items[i];
	}
	rows->count = kept;
	free(samples);
}
