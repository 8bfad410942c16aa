/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads blocks of stacks into a profile. */

#include "libdb/stacks.h"
#include "report/base/memory.h"
#include "report/model/select/loader.h"

/* These mirror a block.  Only what selected samples lead to goes into the profile. */
struct place {
	const struct db_image *recorded; /* NULL if the session has lost it */
	struct db_owner region;
	struct image *image;
};

struct offset {
	size_t place;
	uint64_t value;
	struct site *site;
};

struct node {
	size_t parent, offset, root;
	struct frame *frame;
};

struct root {
	struct db_counts group;
	size_t judged_place; /* 1 + the place that "leaf" and "selected" are for */
	struct leaf leaf;
	bool selected;
};

struct block {
	struct loader *loader;
	struct place *places;
	struct offset *offsets;
	struct node *nodes;
	struct root *roots;
	size_t place_count, offset_count, node_count, root_count;
};

static int compare_files(const void *left, const void *right)
{
	const struct db_file *a = *(const struct db_file *const *)left,
			     *b = *(const struct db_file *const *)right;

	return COMPARE(a->entry.key, b->entry.key);
}

void loader_index_files(struct loader *l)
{
	l->by_key = memory_zeroed(l->snapshot->file_count, sizeof(struct db_file *));
	l->by_key_count = 0;
	for (size_t i = 0; i < l->snapshot->file_count; i++)
		if (l->snapshot->files[i].record.size)
			l->by_key[l->by_key_count++] = &l->snapshot->files[i];
	array_sort(l->by_key, l->by_key_count, sizeof(struct db_file *), compare_files);
}

static void take_place(void *context, uint64_t key, const struct db_owner *region)
{
	struct block *b = context;
	const struct db_file *wanted = &(struct db_file){ .entry.key = key },
			     **found = bsearch(&wanted, b->loader->by_key, b->loader->by_key_count,
					       sizeof(struct db_file *), compare_files);

	*APPEND(b->places, b->place_count) =
		(struct place){ .recorded = found ? &(*found)->image : NULL, .region = *region };
}

static void take_offset(void *context, uint64_t value)
{
	struct block *b = context;

	*APPEND(b->offsets, b->offset_count) = (struct offset){ b->place_count - 1, value, NULL };
}

static void take_root(void *context, const struct db_counts *group, enum db_stack_end end)
{
	struct block *b = context;

	*APPEND(b->nodes, b->node_count) =
		(struct node){ .root = b->root_count,
			       .frame = profile_root(b->loader->profile, end) };
	*APPEND(b->roots, b->root_count) = (struct root){ .group = *group };
}

static struct frame *frame_of(struct block *b, struct node *node)
{
	struct profile *p = b->loader->profile;
	struct offset *offset;
	struct place *place;

	if (node->frame)
		return node->frame;
	offset = &b->offsets[node->offset];
	place = &b->places[offset->place];
	if (!place->recorded)
		return node->frame = profile_root(p, DB_STACK_CUT);
	if (!place->image)
		place->image = loader_image(b->loader, place->recorded, &place->region);
	if (!offset->site)
		offset->site = profile_site(p, place->image, offset->value);
	return node->frame = profile_frame(p, frame_of(b, &b->nodes[node->parent]), offset->site);
}

static void take_node(void *context, size_t parent, size_t offset_number, uint64_t count)
{
	struct block *b = context;
	struct profile *p = b->loader->profile;
	const struct offset *offset = &b->offsets[offset_number];
	const struct db_image *image = b->places[offset->place].recorded;
	struct node node = { parent, offset_number, b->nodes[parent].root, NULL };
	struct root *root = &b->roots[node.root];
	struct leaf leaf;

	*APPEND(b->nodes, b->node_count) = node;
	if (!count || !image)
		return;
	if (root->judged_place != offset->place + 1)
		root->selected = loader_select(b->loader, image, &root->group, &root->leaf);
	root->judged_place = offset->place + 1;
	if (!root->selected)
		return;
	leaf = root->leaf;
	leaf.address = offset->value;
	leaf.count = -count;
	*APPEND(p->leaves, p->leaf_count) = leaf;
	leaf.count = count;
	leaf.caller = frame_of(b, &b->nodes[parent]);
	*APPEND(p->leaves, p->leaf_count) = leaf;
}

int loader_take_stacks(struct loader *l, struct cursor payload)
{
	struct block b = { .loader = l };
	struct db_stacks_reader reader = { &b, take_place, take_offset, take_root, take_node };
	int result = 0;

	/* A collector may have been stopped in the middle of dropping them. */
	if (loader_enter_block(l, &payload) && !(l->window_flags & DB_WINDOW_NO_STACKS))
		result = db_stacks_read(payload, &reader);
	free(b.places);
	free(b.offsets);
	free(b.nodes);
	free(b.roots);
	loader_relax(l);
	return result;
}
