/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/collect/spill.h"

#include "libdb/format/block.h"
#include "libdb/format/commit.h"

/* These undo store_context(). */
#define CONTEXT_OWNER(context) ((context) >> 17)
#define CONTEXT_EVENT(context) ((context) >> 13 & (EVENTSPEC_MAX - 1))
#define CONTEXT_CPU(context) ((context) % (STORE_MAX_CPUS + 1) - 1) /* 0 wraps to DB_NONE */

/* What gives contexts their meaning. */
struct legend {
	const struct db_run *run;
	const struct owners *owners;
};

static struct db_group describe_context(const void *state, uint32_t context)
{
	const struct legend *legend = state;

	return (struct db_group){
		.owner = owners_encoded(legend->owners, CONTEXT_OWNER(context)),
		.event = db_event_key(&legend->run->events[CONTEXT_EVENT(context)].spec),
		.cpu = CONTEXT_CPU(context),
	};
}

int spill_counts(struct store *s, const struct batch *batch, struct image *image,
		 const struct image_counts *counts, struct errmsg *err)
{
	struct buf out = { 0 };
	size_t block = block_begin(&out, BLOCK_COUNTS);
	int result;

	image_identify(image, &(struct elfid){ 0 });
	db_stamp_encode(&batch->window.stamp, &out);
	rows_encode(&counts->rows, describe_context, &(struct legend){ s->run, &batch->owners },
		    &out);
	block_end(&out, block);
	result = db_writer_append(s->writer, &image->record, &out, err);
	buf_free(&out);
	if (result == 0 && image->keep)
		image->keep(image, s->session);
	return result;
}

int spill_stacks(struct store *s, const struct batch *batch, struct errmsg *err)
{
	struct buf out = { 0 };
	size_t block;
	int result = 0;

	if (!batch->stacks.samples)
		return 0;
	for (uint32_t i = 0; result == 0 && i < batch->stacks.place_count; i++) {
		struct image *image = batch->stacks.places[i]->image;

		image_identify(image, &(struct elfid){ 0 });

		result = db_writer_introduce(s->writer, &image->record, err);
		if (result == 0 && image->keep)
			image->keep(image, s->session);
	}
	block = block_begin(&out, BLOCK_STACKS);
	db_stamp_encode(&batch->window.stamp, &out);
	stacks_encode(&batch->stacks, describe_context, &(struct legend){ s->run, &batch->owners },
		      &out);
	block_end(&out, block);
	if (result == 0)
		result = db_writer_append_to(s->writer, COMMIT_STACKS_KEY, &out, err);
	buf_free(&out);
	return result;
}

int spill_calls(struct store *s, const struct batch *batch, struct errmsg *err)
{
	struct buf out = { 0 };
	size_t block;
	int result;

	if (!batch->calls.size)
		return 0;
	block = block_begin(&out, BLOCK_CALLS);
	db_stamp_encode(&batch->window.stamp, &out);
	buf_add(&out, batch->calls.data, batch->calls.size);
	block_end(&out, block);
	result = db_writer_append_to(s->writer, COMMIT_CALLS_KEY, &out, err);
	buf_free(&out);
	return result;
}
