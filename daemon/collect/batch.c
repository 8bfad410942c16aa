/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/batch.h"

#include "libdb/aggregate/rows.h"

/* What gives tags their meaning. */
struct legend {
	const struct batch *batch;
	const struct db_run *run;
};

struct db_group batch_group(const struct batch *b, const struct db_run *run, uint32_t tag)
{
	uint32_t event = tag >> 13 & (EVENTSPEC_MAX - 1), slot = tag % BATCH_SLOTS;

	assert(event < run->event_count);
	return (struct db_group){
		.context = intern_key(&b->contexts, tag >> 17),
		.event = db_event_key(&run->events[event].spec),
		.cpu = slot % b->cpu_slots - 1, /* 0 wraps to DB_NONE */
		.window = slot / b->cpu_slots,
	};
}

static struct db_group describe_tag(const void *state, uint32_t tag)
{
	const struct legend *legend = state;

	return batch_group(legend->batch, legend->run, tag);
}

/* NULL for the place of windows. */
static struct image *image_of_place(const struct batch *b, size_t place)
{
	return (struct image *)(uintptr_t)stacks_place(&b->stacks, place).image;
}

static int add_place(struct batch *b, const struct batch_stack *stack, const struct frame *frame)
{
	uint32_t known = intern_count(&b->stacks.places);
	struct buf encoded = { 0 };
	int place;

	if (frame->region_end || frame->function) {
		struct db_context context = DB_NO_CONTEXT;

		context.function = frame->function ? frame->function : "";
		context.region_start = frame->region_start;
		context.region_end = frame->region_end;
		context.region_tgid = frame->region_end ? stack->tgid : 0;
		context.region_key = frame->region_end ? stack->jit_key : 0;
		db_context_encode(&context, &encoded);
	}
	place = encoded.failed
			? -1
			: stacks_add_place(
				  &b->stacks,
				  (struct stack_place){ (uintptr_t)frame->image,
							cursor_over(encoded.data, encoded.size) });
	if (intern_count(&b->stacks.places) > known)
		image_get(frame->image)->counted = true;
	buf_free(&encoded);
	return place;
}

/* Most places are whole images, and are found without encoding anything. */
static int find_place(struct batch *b, const struct batch_stack *stack, const struct frame *frame)
{
	bool is_image = FULL_BUILD && !frame->region_end && !frame->function;
	int place =
		is_image ? (int)intmap_find(&b->image_places, (uintptr_t)frame->image, 0) - 1 : -1;

	if (place < 0 && (place = add_place(b, stack, frame)) >= 0 && is_image)
		intmap_number(&b->image_places, (uintptr_t)frame->image, 0, (uint32_t)place + 1);
	return place;
}

/* The root node for a tag whose window is 0; all windows share it.  0 if memory runs out. */
static uint32_t find_root(struct batch *b, const struct db_run *run, uint32_t tag,
			  enum db_stack_end end)
{
	uint32_t root = intmap_find(&b->roots, tag, end);
	struct db_group group;

	if (root)
		return root;
	group = batch_group(b, run, tag);
	root = stacks_add_root(&b->stacks, &group, end);
	return root ? intmap_number(&b->roots, tag, end, root) : 0;
}

bool batch_add_stack(struct batch *b, const struct db_run *run, uint32_t tag,
		     const struct batch_stack *stack)
{
	uint32_t window = tag % BATCH_SLOTS / b->cpu_slots;
	uint32_t node = find_root(b, run, tag - window * b->cpu_slots, stack->end);
	const struct image *last = NULL;
	int place = -1;

	assert(stack->depth && stack->depth <= DB_MAX_DEPTH);
	for (const struct frame *frame = stack->frames + stack->depth;
	     node && frame > stack->frames;) {
		frame--;
		if (frame->image != last || frame->region_end || frame->function)
			place = find_place(b, stack, frame);
		last = frame->image;
		node = place < 0
			       ? 0
			       : stacks_add_frame(&b->stacks, node, (uint32_t)place, frame->offset);
	}
	if (node && window) {
		place = stacks_add_place(&b->stacks,
					 (struct stack_place){ .image = STACKS_WINDOW });
		node = place < 0 ? 0 : stacks_add_frame(&b->stacks, node, (uint32_t)place, window);
	}
	if (node) {
		b->stacks.weights[node].count += stack->weight.count;
		b->stacks.weights[node].value += stack->weight.value;
	}
	return node;
}

bool batch_has_provisional_frames(const struct batch *b)
{
	for (uint32_t i = 0; i < intern_count(&b->stacks.places); i++)
		if (image_of_place(b, i) && image_of_place(b, i)->provisional)
			return true;
	return false;
}

void batch_clear_stacks(struct batch *b)
{
	for (uint32_t i = 0; i < intern_count(&b->stacks.places); i++)
		image_put(image_of_place(b, i));
	stacks_clear(&b->stacks);
	intmap_free(&b->roots);
	intmap_free(&b->image_places);
}

int batch_write_counts(const struct batch *b, struct image *image, const struct intmap *rows,
		       const struct batch_target *to, struct errmsg *err)
{
	struct buf out = { 0 };
	int result;

	image_identify(image, &(struct elfid){ 0 });
	if (rows) {
		size_t block = block_begin_samples(&out, BLOCK_COUNTS, &b->window.stamp);

		rows_encode(rows, describe_tag, &(struct legend){ b, to->run }, &out);
		block_end(&out, block);
	}
	result = db_writer_append(to->writer, &image->record, &out, err);
	buf_free(&out);
	if (result == 0 && image->keep)
		image->keep(image, to->session);
	return result;
}

/* Ends the one block in "out", and frees that. */
static int append(const struct batch_target *to, uint64_t key, struct buf *out, struct errmsg *err)
{
	int result;

	block_end(out, 0);
	result = db_writer_append_to(to->writer, key, out, err);
	buf_free(out);
	return result;
}

static uint64_t key_of(uint64_t image)
{
	return image ? ((const struct image *)(uintptr_t)image)->key : STACKS_WINDOW;
}

int batch_write_stacks(const struct batch *b, const struct batch_target *to, struct errmsg *err)
{
	struct buf out = { 0 };
	int result = 0;

	/* Stacks cite images by their keys, so each needs a file that has its record. */
	for (uint32_t i = 0; result == 0 && i < intern_count(&b->stacks.places); i++)
		if (image_of_place(b, i))
			result = batch_write_counts(b, image_of_place(b, i), NULL, to, err);
	if (result < 0 || !b->stacks.tree.last)
		return result;
	block_begin_samples(&out, BLOCK_STACKS, &b->window.stamp);
	stacks_encode(&b->stacks, key_of, &out);
	return append(to, COMMIT_STACKS_KEY, &out, err);
}

int batch_write_calls(const struct batch *b, const struct batch_target *to, struct errmsg *err)
{
	struct buf out = { 0 };

	if (!b->calls.size)
		return 0;
	block_begin_samples(&out, BLOCK_CALLS, &b->window.stamp);
	buf_add(&out, b->calls.data, b->calls.size);
	return append(to, COMMIT_CALLS_KEY, &out, err);
}
