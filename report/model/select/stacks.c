/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads blocks of stacks into a profile. */

#include "report/base/memory.h"
#include "report/model/resolve.h"
#include "report/model/select/loader.h"

/* What has been made of each part of a block.  Only what selected samples lead to is made. */
struct block {
	struct loader *loader;
	struct stacks stacks;
	struct place {
		const struct db_image *recorded; /* NULL if the session has lost it */
		struct db_context context;
		struct image *image;
		bool is_window;
	} * places;
	uint32_t *locations; /* the profile's, plus 1 */
	struct node {
		uint32_t root, frame; /* a label of the block's tree, and a node of the profile's */
		uint32_t interval;    /* in which that was found */
	} * nodes;
	bool has_timed_code;
};

static struct place find_place(const struct db_snapshot *s, struct stack_place stored)
{
	const struct db_file *file = db_snapshot_find(s, stored.image);
	struct place place = { .recorded = file ? &file->image : NULL,
			       .is_window = stored.image == STACKS_WINDOW };

	db_context_decode(&place.context, stored.context);
	return place;
}

/* Two functions may share a line, so the location's key also has the number of the name. */
static uint32_t script_location(struct profile *p, const struct place *place, uint64_t offset)
{
	const char *name = memory_intern(place->context.function), *file = place->image->name;
	uint32_t line = (uint32_t)offset, first_line = (uint32_t)(offset >> 32);
	uint32_t number =
		profile_add_location(p, place->image, (uint64_t)intern_number(name) << 32 | line);
	struct location *at = profile_location(p, number);

	at->symbol = image_inlined(place->image, name,
				   (struct source_line){ .file = file, .line = first_line }, 0);
	at->source = (struct source_line){ .file = file, .line = line };
	at->address = line;
	return number;
}

/* The number of the location, plus 1; or 0 if its image has been lost. */
static uint32_t location_of(struct block *b, uint32_t label)
{
	struct stack_location stored = b->stacks.locations[label];
	struct place *place = &b->places[stored.place];
	uint32_t number;

	if (b->locations[label] || !place->recorded)
		return b->locations[label];
	if (!place->image)
		place->image = loader_image(b->loader, place->recorded, &place->context);
	if (place->recorded->kind == DB_IMAGE_SCRIPT)
		return b->locations[label] =
			       1 + script_location(b->loader->profile, place, stored.offset);
	number = 1 + loader_location(b->loader, place->image, stored.offset);
	/* What a jitdump has at an address depends on the window, so that is not remembered. */
	b->has_timed_code |= place->image->jit.count;
	return place->image->jit.count ? number : (b->locations[label] = number);
}

static uint32_t frame_of(struct block *b, uint32_t n)
{
	struct stack_tree *frames = &b->loader->profile->frames;
	struct stack_node node = b->stacks.tree.nodes[n];
	uint32_t at;

	if (b->nodes[n].frame &&
	    (!b->has_timed_code || b->nodes[n].interval == b->loader->interval))
		return b->nodes[n].frame;
	b->nodes[n].interval = b->loader->interval;
	if (node.parent && (at = location_of(b, node.label)))
		b->nodes[n].frame = stack_tree_child(frames, frame_of(b, node.parent), at - 1);
	else
		b->nodes[n].frame = stack_tree_child(
			frames, 0, node.parent ? DB_STACK_CUT : node.label % DB_STACK_ENDS);
	memory_need(b->nodes[n].frame);
	return b->nodes[n].frame;
}

static const struct place *place_of(const struct block *b, struct stack_node node)
{
	return &b->places[b->stacks.locations[node.label].place];
}

/* The counts have these samples already: takes them off, and adds them with their callers. */
static void move_samples(struct block *b, const struct context *context, struct stack_node leaf,
			 struct stack_weight weight)
{
	struct profile *p = b->loader->profile;
	struct location *at = profile_location(p, location_of(b, leaf.label) - 1);

	profile_add_sample(p, &(struct sample){ at, context, -weight.count, -weight.value, 0, 0 });
	profile_add_sample(p, &(struct sample){ at, context, weight.count, weight.value, 0,
						frame_of(b, leaf.parent) });
}

/* Equal for two intervals if the loader makes the same contexts in both. */
static uint32_t time_key(const struct loader *l)
{
	if (l->options->what & (RESOLVE_INTERVALS | RESOLVE_SLICES))
		return loader_context_interval(l);
	return l->interval == DB_NONE ? DB_NONE : l->profile->intervals[l->interval].run;
}

static void take_samples(struct block *b)
{
	const struct place *judged_place = NULL; /* with the next two, what "context" is for */
	uint32_t judged_root = 0, judged_time = 0;
	const struct context *context = NULL;

	for (uint32_t n = 1; n <= b->stacks.tree.last; n++) {
		struct stack_node node = b->stacks.tree.nodes[n];
		uint64_t window = 0;

		b->nodes[n].root = node.parent ? b->nodes[node.parent].root : node.label;
		if (!node.parent)
			frame_of(b, n);
		if (!b->stacks.weights[n].count)
			continue;
		if (place_of(b, node)->is_window) {
			window = b->stacks.locations[node.label].offset;
			node = b->stacks.tree.nodes[node.parent];
		}
		if (!node.parent || !place_of(b, node)->recorded ||
		    !loader_enter_window(b->loader, window))
			continue;
		if (place_of(b, node) != judged_place || b->nodes[n].root != judged_root ||
		    time_key(b->loader) != judged_time) {
			struct db_group group =
				stacks_group(&b->stacks, judged_root = b->nodes[n].root);
			struct db_context recorded;

			judged_place = place_of(b, node);
			judged_time = time_key(b->loader);
			db_group_context(&group, &recorded);
			context = loader_select(b->loader, judged_place->recorded, group.event,
						recorded);
		}
		if (context)
			move_samples(b, context, node,
				     loader_weigh(b->loader, b->stacks.weights[n]));
	}
}

int loader_take_stacks(struct loader *l, struct cursor in)
{
	struct block b = { .loader = l };
	int result = stacks_decode(&b.stacks, in);

	b.places = memory_zeroed(intern_count(&b.stacks.places), sizeof(*b.places));
	b.locations = memory_zeroed(intmap_size(&b.stacks.location_numbers), sizeof(*b.locations));
	b.nodes = memory_zeroed(b.stacks.tree.last + 1, sizeof(*b.nodes));
	for (uint32_t i = 0; i < intern_count(&b.stacks.places); i++)
		b.places[i] = find_place(l->snapshot, stacks_place(&b.stacks, i));
	take_samples(&b);
	stacks_clear(&b.stacks);
	free(b.places);
	free(b.locations);
	free(b.nodes);
	return result;
}
