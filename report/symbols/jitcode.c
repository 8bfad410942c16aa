/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/jitcode.h"

#include "report/base/memory.h"
#include "report/base/sort.h"

#define MARK (UINT64_C(1) << 63) /* beside a piece's number and a distance, in 32 bits each */
#define SLACK_MS 1		 /* by which the times are rounded */
#define MAX_CANDIDATES 65536

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct jit_reach *)left)->start,
		       ((const struct jit_reach *)right)->start);
}

void jitcode_finish(struct jitcode *j)
{
	j->by_start = memory_zeroed(j->loaded_count = j->count, sizeof(*j->by_start));
	for (size_t i = 0; i < j->count; i++)
		j->by_start[i] =
			(struct jit_reach){ j->pieces[i].start, j->pieces[i].end, (uint32_t)i };
	array_sort(j->by_start, j->count, sizeof(*j->by_start), compare_starts);
	for (size_t i = 1; i < j->count; i++)
		j->by_start[i].furthest_end =
			MAX(j->by_start[i].furthest_end, j->by_start[i - 1].furthest_end);
}

void jitcode_free(struct jitcode *j)
{
	free(j->pieces);
	free(j->lines);
	free(j->by_start);
	intmap_free(&j->rivals);
	*j = (struct jitcode){ 0 };
}

static size_t count_up_to(const struct jitcode *j, uint64_t address)
{
	return SORT_COUNT_UP_TO(j->by_start, j->loaded_count, start, address);
}

/*
 * Pieces are numbered from 1 here.  Where the two have one name, that is the name, with no lines.
 */
static uint32_t stand_in(struct jitcode *j, uint32_t first, uint32_t last)
{
	uint32_t number = intmap_number(&j->rivals, first, last, (uint32_t)j->count + 1);
	struct jit_piece a = j->pieces[first - 1], b = j->pieces[last - 1];

	memory_need(number);
	if (number > j->count)
		*APPEND(j->pieces, j->count) = (struct jit_piece){
			.start = b.start,
			.end = b.end,
			.name = a.name == b.name
					? a.name
					: memory_intern_printf("%s (or %s)", a.name, b.name)
		};
	return number;
}

/*
 * What may have been there is the last piece that was loaded before the window, and any that came
 * within it.  Failing those it is the first to come later, as code may run before it is listed.
 */
uint64_t jitcode_offset(struct jitcode *j, uint64_t address, uint64_t from_ms, uint64_t to_ms)
{
	uint32_t before = 0, first = UINT32_MAX, last = 0, later = UINT32_MAX, number;
	size_t at = count_up_to(j, address), tried = 0;

	for (; at && j->by_start[at - 1].furthest_end > address; at--) {
		const struct jit_piece *piece = &j->pieces[j->by_start[at - 1].piece];

		number = j->by_start[at - 1].piece + 1;
		if (++tried > MAX_CANDIDATES)
			return address;
		if (address >= piece->end)
			continue;
		if (piece->loaded_ms && piece->loaded_ms + SLACK_MS < from_ms) {
			before = MAX(before, number);
		} else if (piece->loaded_ms <= SLACK_MS || piece->loaded_ms - SLACK_MS <= to_ms) {
			first = MIN(first, number);
			last = MAX(last, number);
		} else {
			later = MIN(later, number);
		}
	}
	first = before ? before : last ? first : later;
	if (first == UINT32_MAX)
		return address;
	number = last && last != first ? stand_in(j, first, last) : first;
	return MARK | (uint64_t)(number - 1) << 32 | (address - j->pieces[number - 1].start);
}

const struct jit_piece *jitcode_piece(const struct jitcode *j, uint64_t offset, uint64_t *address)
{
	uint64_t number = (offset ^ MARK) >> 32;

	*address = number < j->count ? j->pieces[number].start + (uint32_t)offset : offset;
	return number < j->count ? &j->pieces[number] : NULL;
}

struct source_line jitcode_line(const struct jitcode *j, const struct jit_piece *piece,
				uint64_t address)
{
	const struct jit_line *best = NULL;

	if (piece->line_count && address == piece->start)
		return j->lines[piece->first_line].source;
	address += piece->lines_start - piece->start;
	for (size_t i = piece->first_line; i < piece->first_line + piece->line_count; i++)
		if (j->lines[i].address <= address &&
		    (!best || j->lines[i].address >= best->address))
			best = &j->lines[i];
	return best ? best->source : (struct source_line){ 0 };
}
