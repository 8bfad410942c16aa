/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is written as counts and as lists of symbols reads back the same. */

#include "libdb/aggregate/rows.h"
#include "libdb/cache/symfile.h"
#include "tests/support/check.h"

#define ROWS 5000
#define SYMBOLS 600
#define SYMBOL_SIZE 16

/* As likely to be of any one length in bits as of any other. */
static uint64_t any_number(unsigned bits)
{
	uint64_t number = check_random(UINT32_MAX) << 32 | check_random(UINT32_MAX);

	return number >> (63 - check_random(bits));
}

static struct db_group describe(UNUSED const void *state, uint32_t context)
{
	static const uint8_t no_fields = 0;

	return (struct db_group){ cursor_over(&no_fields, 1), context, DB_NONE, 0 };
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->context != b->context ? COMPARE(a->context, b->context)
					: COMPARE(a->offset, b->offset);
}

static void rows_come_back_in_order(void)
{
	static struct row added[ROWS];
	const struct row *next = added;
	struct db_counts counts = { 0 };
	struct rows rows = { 0 };
	struct buf out = { 0 };

	for (struct row *row = added; row < added + ROWS; row++) {
		*row = (struct row){ any_number(64), (uint32_t)check_random(4) << check_random(31),
				     1 + (uint32_t)any_number(20) };
		while (!rows.slots || !rows_add(&rows, row->context, row->offset, row->count))
			CHECK(rows_grow(&rows));
	}
	array_sort(added, ROWS, sizeof(*added), compare_rows);
	rows_encode(&rows, describe, NULL, &out);
	for (counts.in = cursor_over(out.data, out.size); db_counts_next_group(&counts);) {
		while (db_counts_next_row(&counts)) {
			struct row found = { counts.offset, counts.event, 0 };

			while (next < added + ROWS && compare_rows(next, &found) == 0)
				found.count += next++->count;
			CHECK_EQ(counts.count, found.count);
		}
	}
	CHECK(!counts.in.bad && next == added + ROWS);
	rows_free(&rows);
	buf_free(&out);
}

/* Symbol n is at n * SYMBOL_SIZE, and is named after that.  With "swap", two are out of order. */
static struct buf write_symbols(bool swap)
{
	struct symfile_writer writer;
	struct buf contents = { 0 };
	struct session session;
	struct errmsg err;
	struct elfid id;
	char name[64];

	elfid_of_hash(1, &id);
	CHECK(session_open(&session, ".", false, &err) == 0);
	CHECK(symfile_begin(&writer, &session, &id) == 0);
	symfile_add(&writer, 0xc0008000, SYMFILE_ORIGIN, "");
	symfile_add(&writer, (uint64_t)-64, 'T', "before_the_text");
	for (uint64_t i = 0; i <= SYMBOLS; i++) {
		uint64_t n = swap && i / 2 == 200 ? i ^ 1 : i;

		snprintf(name, sizeof(name), "%u_is_a_function_with_a_long_name", (unsigned)n);
		symfile_add(&writer, n * SYMBOL_SIZE, 'T', n < SYMBOLS ? name : "");
	}
	CHECK(symfile_finish(&writer, 0) == 0);
	CHECK(file_read(AT_FDCWD, kept_path(&id, KEPT_SYMBOLS).text, 1 << 20, &contents) == 0);
	session_close(&session);
	return contents;
}

/* The last named entry at or before an offset, if a later one ends it. */
struct lookup {
	uint64_t offset;
	const char *open, *name;
	unsigned entries;
};

static void look(void *context, uint64_t offset, char type, const char *name)
{
	struct lookup *l = context;

	l->entries++;
	if (type != SYMFILE_ORIGIN && (int64_t)offset <= (int64_t)l->offset)
		l->open = name;
	else if (!l->name)
		l->name = l->open;
}

static bool names_rightly(const struct buf *contents, uint64_t offset, struct lookup *l)
{
	*l = (struct lookup){ .offset = offset };
	if (!symfile_read_around(cursor_over(contents->data, contents->size), &offset, 1, look, l))
		return false;
	CHECK(l->name && *l->name);
	CHECK_EQ(strtoul(l->name, NULL, 10), offset / SYMBOL_SIZE);
	return true;
}

static void only_the_symbols_near_an_offset_are_read(void)
{
	struct buf contents = write_symbols(false);
	struct lookup l;

	for (uint64_t offset = 0; offset < (uint64_t)SYMBOLS * SYMBOL_SIZE;
	     offset += SYMBOL_SIZE / 2)
		CHECK(names_rightly(&contents, offset, &l) && l.entries < SYMBOLS / 2);
	buf_free(&contents);
	contents = write_symbols(true);
	CHECK(!names_rightly(&contents, 0, &l));
	CHECK(symfile_read(cursor_over(contents.data, contents.size), look, &l));
	buf_free(&contents);
}

static void no_flipped_bit_changes_a_name(void)
{
	struct buf contents = write_symbols(false);
	unsigned noticed = 0;
	struct lookup l;

	for (size_t at = 0; at < contents.size; at++) {
		uint8_t bit = (uint8_t)(1 << check_random(8));

		contents.data[at] ^= bit;
		noticed += !names_rightly(&contents, check_random((uint64_t)SYMBOLS * SYMBOL_SIZE),
					  &l);
		CHECK(!symfile_read(cursor_over(contents.data, contents.size), look, &l));
		contents.data[at] ^= bit;
	}
	CHECK(noticed > 0 && noticed < contents.size);
	buf_free(&contents);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(rows_come_back_in_order),
		TEST(only_the_symbols_near_an_offset_are_read),
		TEST(no_flipped_bit_changes_a_name),
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
