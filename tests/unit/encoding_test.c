/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is written as counts and as lists of symbols reads back the same. */

#include "libdb/aggregate/rows.h"
#include "libdb/aggregate/stacks.h"
#include "libdb/cache/symfile.h"
#include "libdb/session/session.h"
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

struct row {
	uint64_t offset;
	uint32_t context, count;
	uint64_t value;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->context != b->context ? COMPARE(a->context, b->context)
					: COMPARE(a->offset, b->offset);
}

/* Offsets are any numbers, or with "choices" above 0 are drawn from so many.  Returns the size. */
static size_t check_rows(bool with_values, uint32_t choices)
{
	static uint64_t offsets[ROWS];
	static struct row added[ROWS];
	const struct row *next = added;
	struct db_counts counts = { 0 };
	struct intmap rows = { 0 };
	struct buf out = { 0 };
	size_t size;

	for (size_t i = 0; i < ROWS; i++)
		offsets[i] = any_number(64);
	for (struct row *row = added; row < added + ROWS; row++) {
		const struct intmap_slot *slot;

		*row = (struct row){
			offsets[choices ? check_random(choices) : (size_t)(row - added)],
			(uint32_t)check_random(4) << check_random(31), 1 + (uint32_t)any_number(20),
			with_values ? any_number(64) : 0
		};
		while (!rows.slots ||
		       !(slot = intmap_count(&rows, row->offset, row->context, row->count)))
			CHECK(intmap_grow(&rows));
		CHECK(!with_values || intmap_add_sum(&rows, slot, row->value));
	}
	array_sort(added, ROWS, sizeof(*added), compare_rows);
	rows_encode(&rows, describe, NULL, &out);
	for (counts.block.in = cursor_over(out.data, out.size); db_counts_next_group(&counts);) {
		while (db_counts_next_row(&counts)) {
			struct row found = { counts.offset, counts.event, 0, 0 };

			for (; next < added + ROWS && compare_rows(next, &found) == 0; next++) {
				found.count += next->count;
				found.value += next->value;
			}
			CHECK_EQ(counts.count, found.count);
			CHECK_EQ(counts.value, found.value);
		}
	}
	CHECK(db_counts_end(&counts) == 0 && next == added + ROWS);
	size = out.size;
	intmap_free(&rows);
	buf_free(&out);
	return size;
}

static void rows_come_back_in_order(void)
{
	check_rows(false, 0);
	check_rows(true, 0);
}

static void offsets_that_recur_are_stored_once(void)
{
	CHECK(check_rows(false, ROWS / 20) < check_rows(false, 0) / 3 * 2);
	check_rows(true, 1);
	check_rows(true, ROWS / 2);
}

static void a_count_of_over_32_bits_comes_back_as_one_row(void)
{
	struct db_counts counts = { 0 };
	struct intmap rows = { 0 };
	struct buf out = { 0 };

	CHECK(intmap_grow(&rows));
	for (int i = 0; i < 3; i++)
		CHECK(intmap_count(&rows, 7, 0, UINT32_MAX));
	rows_encode(&rows, describe, NULL, &out);
	counts.block.in = cursor_over(out.data, out.size);
	CHECK(db_counts_next_group(&counts) && db_counts_next_row(&counts));
	CHECK(counts.offset == 7 && counts.count == 3 * (uint64_t)UINT32_MAX);
	CHECK(!db_counts_next_row(&counts) && db_counts_end(&counts) == 0);
	intmap_free(&rows);
	buf_free(&out);
}

static void an_index_beyond_the_table_is_damage(void)
{
	for (uint32_t index = 0; index < 4; index++) {
		struct db_group group = describe(NULL, 0);
		struct db_counts counts = { 0 };
		struct db_table table = { 0 };
		struct buf out = { 0 };
		struct db_rows rows;

		db_table_add(&table, 100);
		db_table_add(&table, 200);
		db_table_finish(&table, &out);
		rows = db_rows_begin(false, &table, 1);
		db_rows_add(&rows, index, 1, 0);
		db_rows_finish(&rows, &group, &out);
		counts.block.in = cursor_over(out.data, out.size);
		CHECK(db_counts_next_group(&counts));
		CHECK_EQ(db_counts_next_row(&counts) ? counts.offset : 0,
			 index < 2 ? 100 + 100 * index : 0);
		CHECK(db_counts_end(&counts) == (index < 2 ? 0 : -EILSEQ));
		buf_free(&out);
	}
}

static void contexts_come_back_with_a_later_versions_attributes(void)
{
	static const uint8_t later[] = { 120, 5, 121, 'x', 0 };

	for (int round = 0; round < 1000; round++) {
		struct db_context context = DB_NO_CONTEXT, read;
		struct buf first = { 0 }, second = { 0 };

		for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++)
			db_context_set(
				&context, i,
				(struct db_value){ check_random(2), "text", any_number(64) });
		context.unknown = cursor_over(later, check_random(2) ? sizeof(later) : 0);
		db_context_encode(&context, &first);
		CHECK(db_context_decode(&read, cursor_over(first.data, first.size)));
		for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++) {
			CHECK_EQ(db_context_get(&read, i).is_present,
				 db_context_get(&context, i).is_present);
			CHECK_EQ(db_context_get(&read, i).number,
				 db_context_get(&context, i).number);
		}
		CHECK_EQ(read.unknown.left, context.unknown.left);
		db_context_encode(&read, &second);
		CHECK(first.size == second.size &&
		      memcmp(first.data, second.data, first.size) == 0);
		buf_free(&first);
		buf_free(&second);
	}
}

/* Each stack's count and value are made from its path, so that any mix-up shows. */
static void stacks_come_back_and_add_up(void)
{
	struct stacks stacks = { 0 }, twice = { 0 };
	uint64_t all = 0, found = 0;
	struct buf out = { 0 };

	for (uint64_t image = 0; image < 3; image++)
		CHECK_EQ(stacks_add_place(&stacks, (struct stack_place){ .image = image }), image);
	for (int i = 0; i < 2000; i++) {
		struct db_group group = describe(NULL, (uint32_t)check_random(3));
		uint32_t node = stacks_add_root(&stacks, &group,
						(enum db_stack_end)check_random(DB_STACK_ENDS));
		uint64_t sum = group.event;

		for (uint64_t depth = 1 + check_random(6); depth; depth--) {
			uint64_t image = check_random(3), offset = check_random(3) << 40;

			node = stacks_add_frame(&stacks, node, (uint32_t)image, offset);
			sum += hash_mix(image + offset);
		}
		stacks.weights[node].count++;
		stacks.weights[node].value += sum;
		all++;
	}
	stacks_encode(&stacks, NULL, &out);
	for (int i = 0; i < 2; i++)
		CHECK(stacks_decode(&twice, cursor_over(out.data, out.size)) == 0);
	CHECK_EQ(twice.tree.last, stacks.tree.last);
	for (uint32_t n = 1, at; n <= twice.tree.last; n++) {
		uint64_t sum = 0;

		for (at = n; twice.tree.nodes[at].parent; at = twice.tree.nodes[at].parent) {
			struct stack_location location =
				twice.locations[twice.tree.nodes[at].label];

			sum += hash_mix(stacks_place(&twice, location.place).image +
					location.offset);
		}
		sum += stacks_group(&twice, twice.tree.nodes[at].label).event;
		CHECK_EQ(twice.weights[n].value, sum * twice.weights[n].count);
		found += twice.weights[n].count;
	}
	CHECK_EQ(found, 2 * all);
	stacks_clear(&stacks);
	stacks_clear(&twice);
	buf_free(&out);
}

static bool is_even(UNUSED void *context, const struct db_stamp *stamp)
{
	return stamp->first_window % 2 == 0;
}

/* A damaged body shows whether a block was read; a damaged stamp must never get it skipped. */
static void unwanted_blocks_are_skipped_unread(void)
{
	for (int damages_stamp = 0; damages_stamp < 2; damages_stamp++) {
		struct block_reader blocks;
		struct buf file = { 0 };
		struct cursor payload;
		unsigned read = 0;

		block_add_file_header(&file, DB_VERSION);
		for (uint64_t n = 1; n <= 10; n++) {
			size_t block = block_begin_samples(&file, BLOCK_COUNTS,
							   &(struct db_stamp){ n, n, 0, 0 });

			buf_add_le64(&file, n);
			block_end(&file, block);
			if (n == 4U - !damages_stamp)
				file.data[damages_stamp ? block + 8 : file.size - 5] ^= 1;
		}
		CHECK(block_reader_open(&blocks, file.data, file.size));
		for (blocks.filter.wants = is_even; block_next(&blocks, &payload);)
			read++;
		CHECK_EQ(read, 5 - damages_stamp);
		CHECK_EQ(blocks.faults, damages_stamp);
		buf_free(&file);
	}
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
		TEST(offsets_that_recur_are_stored_once),
		TEST(a_count_of_over_32_bits_comes_back_as_one_row),
		TEST(an_index_beyond_the_table_is_damage),
		TEST(contexts_come_back_with_a_later_versions_attributes),
		TEST(stacks_come_back_and_add_up),
		TEST(unwanted_blocks_are_skipped_unread),
		TEST(only_the_symbols_near_an_offset_are_read),
		TEST(no_flipped_bit_changes_a_name),
	};

	return check_run(tests, ARRAY_SIZE(tests));
}
