/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/import/queue.h"

static bool is_before(const struct queued *a, const struct queued *b)
{
	return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static size_t size_for(const struct perf_record *record)
{
	return sizeof(struct queued) + record->body.in.left;
}

bool queue_add(struct queue *q, const struct perf_record *record, uint64_t time)
{
	struct queued *item = ARRAY_RESERVE(q->heap, q->count) ? malloc(size_for(record)) : NULL;
	size_t at = q->count;

	if (!item)
		return false;
	*item = (struct queued){ time, q->arrivals++, *record };
	item->record.body.in.at = memcpy(item->bytes, record->body.in.at, record->body.in.left);
	for (; at && is_before(item, q->heap[(at - 1) / 2]); at = (at - 1) / 2)
		q->heap[at] = q->heap[(at - 1) / 2];
	q->heap[at] = item;
	q->count++;
	q->bytes += size_for(record);
	return true;
}

struct queued *queue_take(struct queue *q, uint64_t until, size_t bytes_to_keep)
{
	struct queued *first, *last;
	size_t at = 0;

	if (q->bytes <= bytes_to_keep || q->heap[0]->time > until)
		return NULL;
	first = q->heap[0];
	last = q->heap[--q->count];
	for (size_t child; (child = 2 * at + 1) < q->count; at = child) {
		child += child + 1 < q->count && is_before(q->heap[child + 1], q->heap[child]);
		if (is_before(last, q->heap[child]))
			break;
		q->heap[at] = q->heap[child];
	}
	q->heap[at] = last;
	q->bytes -= size_for(&first->record);
	return first;
}

void queue_free(struct queue *q)
{
	while (q->count)
		free(q->heap[--q->count]);
	free(q->heap);
}
