/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report's symbol tables, order of samples, choice of rows and number formats. */

#include "libdb/format/calls.h"
#include "report/output/header.h"
#include "report/output/layouts.h"
#include "report/symbols/demangle.h"
#include "report/symbols/symtab.h"
#include "tests/support/check.h"

static void addresses_get_only_the_symbol_that_covers_them(void)
{
	static const struct {
		const char *name;
		uint64_t start, end;
		enum symbol_rank rank;
		bool sized;
	} symbols[] = {
		{ "__libc_read", 0x100, 0x140, SYMBOL_GLOBAL, true },
		{ "read", 0x100, 0x140, SYMBOL_WEAK, true },
		{ "label", 0x120, 0x900, SYMBOL_LOCAL, false },
		{ "outer", 0x200, 0x300, SYMBOL_GLOBAL, true },
		{ "inner", 0x220, 0x240, SYMBOL_LOCAL, true },
		{ "second", 0x250, 0x260, SYMBOL_LOCAL, true },
		{ "_stext", 0x400, 0x900, SYMBOL_MARKER, false },
		{ "__assembly", 0x400, 0x900, SYMBOL_LOCAL, false },
		{ "", 0x480, 0x900, SYMBOL_LOCAL, false },
		{ "last", 0x800, 0x900, SYMBOL_LOCAL, false },
	};
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = { { 0xff, NULL },	       { 0x100, "read" },  { 0x13f, "read" },
		      { 0x140, NULL },	       { 0x21f, "outer" }, { 0x220, "inner" },
		      { 0x240, "outer" },      { 0x2ff, "outer" }, { 0x300, NULL },
		      { 0x47f, "__assembly" }, { 0x480, NULL },	   { 0x8ff, "last" },
		      { 0x900, NULL } };
	struct symtab table = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		symtab_add(&table, (struct symbol){ .name = symbols[i].name,
						    .start = symbols[i].start,
						    .end = symbols[i].end,
						    .rank = symbols[i].rank,
						    .sized = symbols[i].sized });
	symtab_finish(&table);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct symbol *found = symtab_find(&table, cases[i].address);

		CHECK_STR(found ? found->name : NULL, cases[i].name);
	}
	symtab_free(&table);
}

static void the_last_symbol_of_a_list_names_nothing(void)
{
	for (uint64_t count = 1; count < 40; count++) {
		struct symtab table = { 0 };

		for (uint64_t i = 1; i <= count; i++)
			symtab_add(&table, (struct symbol){ .name = "f",
							    .start = i * i * i,
							    .end = UINT64_MAX });
		symtab_finish_list(&table);
		for (uint64_t at = 0; at < count * count * count + 99; at++) {
			const struct symbol *found = symtab_find(&table, at);

			CHECK_EQ(found != NULL, at && at < count * count * count);
			CHECK(!found || (found->start <= at && at < found->end));
		}
		symtab_free(&table);
	}
}

static void folding_sorts_samples_and_keeps_their_sum(void)
{
	static const char *const apps[] = { "/bin/b", "/bin/a" };
	static struct image images[] = { { .serial = 1 }, { .serial = 0 } };
	static struct attribute_set sets[] = { { .index = 1 }, { .index = 0 } };
	static struct symbol symbols[20];
	static struct location locations[3000];
	static struct sample samples[ARRAY_SIZE(locations)];
	struct profile p = { .samples = samples, .sample_count = ARRAY_SIZE(samples) };

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		uint64_t function = check_random(ARRAY_SIZE(symbols));

		locations[i] = (struct location){
			.image = &images[check_random(2)],
			.symbol = function ? &symbols[function] : NULL,
			.address = function % 2 ? check_random(8) << check_random(62) : 0
		};
		samples[i] =
			(struct sample){ .at = &locations[i],
					 .count = 1,
					 .caller = (uint32_t)check_random(4),
					 .context = profile_context((struct context){
						 apps[check_random(2)], &sets[check_random(2)],
						 profile_attributes(&DB_NO_CONTEXT, 0), 0, 0 }) };
	}
	profile_fold(&p);
	for (size_t i = 1; i < p.sample_count; i++)
		CHECK(profile_compare_samples(&samples[i - 1], &samples[i]) < 0);
	CHECK_EQ(sets[0].total + sets[1].total, ARRAY_SIZE(samples));
}

static void demangling(void)
{
	const char *name =
		"_Z4takeRSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE";

	CHECK_STR(demangle("_ZN3mix5blendEPsi", DEMANGLE_NORMAL), "mix::blend(short*, int)");
	CHECK_STR(demangle(name, DEMANGLE_NONE), name);
	CHECK_STR(demangle(name, DEMANGLE_SMART), "take(vector<string>&)");
	CHECK_STR(demangle("_ZN4core3fmt5write17h0123456789abcdefE", DEMANGLE_NORMAL),
		  "core::fmt::write");
	CHECK_STR(demangle("_RNvNtCs1234_7mycrate3foo3bar", DEMANGLE_NORMAL), "mycrate::foo::bar");
	CHECK_STR(demangle("_ZN1r13gr$uf6$$udf$e17h0123456789abcdefE", DEMANGLE_NORMAL),
		  "r::gr\u00f6\u00dfe");
	CHECK_STR(demangle("_Zebra", DEMANGLE_NORMAL), "_Zebra");
}

static void percentages(void)
{
	CHECK_STR(header_percent(0).text, "      0");
	CHECK_STR(header_percent(5).text, " 5.0000");
	CHECK_STR(header_percent(100).text, "100.000");
	CHECK_STR(header_percent(99.99999).text, "100.000");
	CHECK_STR(header_percent(0.00042).text, "4.2e-04");
}

static void globs_choose_among_counted_calls(void)
{
	static const char *const functions[] = { "vfs_read", "vfs_write", "schedule" };
	struct strlist include = { 0 }, exclude = { 0 };
	struct view view = { .include = &include, .exclude = &exclude, .no_header = true };
	struct profile p = { 0 };
	struct buf block = { 0 };
	char text[512] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		db_call_encode(&(struct db_call){ DB_CALLS_OF, functions[i], "", 1, 1000 }, &block);
	CHECK(calls_add(&p.calls, cursor_over(block.data, block.size)));
	CHECK(strlist_add(&include, "vfs_*") && strlist_add(&exclude, "*write"));
	calls_print(out, &p, &view);
	fclose(out);
	CHECK(strstr(text, "vfs_read") && !strstr(text, "vfs_write") && !strstr(text, "schedule"));
	strlist_free(&include);
	strlist_free(&exclude);
	buf_free(&block);
	profile_free(&p);
}

int main(void)
{
	static const struct test tests[] = { TEST(addresses_get_only_the_symbol_that_covers_them),
					     TEST(the_last_symbol_of_a_list_names_nothing),
					     TEST(folding_sorts_samples_and_keeps_their_sum),
					     TEST(demangling),
					     TEST(percentages),
					     TEST(globs_choose_among_counted_calls) };

	return check_run(tests, ARRAY_SIZE(tests));
}
