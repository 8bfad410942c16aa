/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/diff.h"

#include <math.h>

#include "libutil/os/path.h"
#include "report/base/memory.h"

/* What stands for an image, or for one of its functions, in both profiles. */
struct pairing {
	struct hnode node;
	const char *image_name;	 /* interned */
	const char *symbol_name; /* likewise; NULL for the image itself */
	void *stand_in;
};

static void *stand_in(struct htable *table, const char *image_name, const char *symbol_name,
		      void *candidate)
{
	uint64_t hash = hash_mix(hash_mix((uintptr_t)image_name) + (uintptr_t)symbol_name);
	struct pairing *pairing;

	htable_for_each_match(node, table, hash) {
		pairing = container_of(node, struct pairing, node);
		if (pairing->image_name == image_name && pairing->symbol_name == symbol_name)
			return pairing->stand_in;
	}
	pairing = memory_zeroed(1, sizeof(*pairing));
	*pairing = (struct pairing){ .image_name = image_name,
				     .symbol_name = symbol_name,
				     .stand_in = candidate };
	htable_insert(table, &pairing->node, hash);
	return candidate;
}

static bool has_name(const struct profile *p, const char *name)
{
	htable_for_each(node, &p->images)
		if (container_of(node, struct image, node)->name == name)
			return true;
	return false;
}

/* Two builds of a program are often in two folders. */
static const char *new_name(const struct profile *fresh, const struct profile *old,
			    const char *name)
{
	const char *match = NULL;

	if (has_name(fresh, name))
		return name;
	htable_for_each(node, &fresh->images) {
		const char *other = container_of(node, struct image, node)->name;

		if (other == match || strcmp(path_base(other), path_base(name)) != 0 ||
		    has_name(old, other))
			continue;
		if (match)
			return name;
		match = other;
	}
	return match ? match : name;
}

static void pair(struct htable *table, struct leaf *leaf, const char *image_name)
{
	struct symbol *chosen = (void *)(uintptr_t)leaf->symbol;

	/* By the demangled name, as Rust's mangled ones change with every build. */
	if (chosen)
		chosen = stand_in(table, image_name,
				  memory_intern(demangle(chosen->name, DEMANGLE_NORMAL)), chosen);
	/* Namesakes from several files make one row, which is then in none of them. */
	if (chosen && chosen->location.file && leaf->symbol->location.file &&
	    strcmp(path_base(chosen->location.file), path_base(leaf->symbol->location.file)) != 0)
		chosen->location = (struct location){ 0 };
	leaf->symbol = chosen;
	leaf->image = stand_in(table, image_name, NULL, leaf->image);
}

static int check_classes(const struct profile *fresh, const struct profile *old, struct errmsg *err)
{
	if (fresh->class_count != old->class_count)
		return errmsg_set(err, -EINVAL,
				  "the old profile has %zu events, threads or CPUs and the new one "
				  "%zu; give --merge=all, or select one event",
				  old->class_count, fresh->class_count);
	for (size_t i = 0; i < fresh->class_count; i++) {
		const struct eventspec *a = &old->classes[i]->event->spec,
				       *b = &fresh->classes[i]->event->spec;

		if (!db_event_names_agree(a->name, b->name) || a->count != b->count)
			return errmsg_set(err, -EINVAL,
					  "the old profile is of %s and the new one of %s; record "
					  "both with the same --event",
					  eventspec_format(a).text, eventspec_format(b).text);
	}
	return 0;
}

int diff_join(struct profile *fresh, struct profile *old, struct errmsg *err)
{
	const char *app = NULL, *name = NULL;
	struct htable pairings = { 0 };

	if (check_classes(fresh, old, err) < 0)
		return -EINVAL;
	for (size_t i = 0; i < fresh->leaf_count; i++)
		pair(&pairings, &fresh->leaves[i], fresh->leaves[i].image->name);
	for (size_t i = 0; i < old->leaf_count; i++) {
		struct leaf leaf = old->leaves[i];

		if (!i || leaf.app != old->leaves[i - 1].app)
			app = new_name(fresh, old, leaf.app);
		if (!i || leaf.image != old->leaves[i - 1].image)
			name = new_name(fresh, old, leaf.image->name);
		leaf.app = app;
		pair(&pairings, &leaf, name);
		*APPEND(fresh->leaves, fresh->leaf_count) = leaf;
	}
	htable_clear(&pairings, htable_free_node);
	for (size_t i = 0; i < old->class_count; i++)
		old->classes[i]->index += fresh->class_count;
	htable_for_each(node, &old->images)
		container_of(node, struct image, node)->serial += fresh->images.count;
	fresh->baseline = old;
	profile_fold(fresh);
	return 0;
}

struct change diff_change(const struct profile *p, const uint64_t *samples, size_t class)
{
	struct change change = { samples[class], samples[p->class_count + class], true, true, 0 };
	double share = rows_percent(change.samples, p->classes[class]->total);
	double old_share = rows_percent(change.old_samples, p->baseline->classes[class]->total);

	for (size_t i = 0; i < p->class_count; i++) {
		change.only_old &= !samples[i];
		change.only_new &= !samples[p->class_count + i];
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

		rows_by_class(&rows->items[i], p, samples);
		change = diff_change(p, samples, 0);
		rows->items[i].samples = change.only_old ? change.old_samples : change.samples;
		if (fabs(change.percent) >= threshold)
			rows->items[kept++] = rows->items[i];
	}
	rows->count = kept;
	free(samples);
}
