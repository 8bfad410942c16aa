/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/html/contexts.h"

#include "report/base/memory.h"
#include "report/model/rows.h"
#include "report/output/format.h"
#include "report/output/html/literal.h"

#define IMAGE DB_ATTRIBUTE_COUNT /* stands for the image among the rows of db_attributes */

struct entry {
	const struct db_context *attributes;
	const char *image;
};

uint32_t contexts_number(struct intern_set *contexts, const struct sample *sample)
{
	struct entry key = { sample->context->attributes, sample->at->image->name };

	return intern_number(memory_check(intern_add(contexts, &key, sizeof(key), sizeof(key))));
}

static const char *name_of(unsigned attribute)
{
	return attribute == IMAGE ? "image" : db_attributes[attribute].name;
}

/* Interned.  Binaries go by their base names, which two builds in two folders share. */
static const char *value_of(const struct entry *e, unsigned attribute)
{
	struct db_value value;

	if (attribute == IMAGE)
		return memory_intern(rows_short_name(e->image));
	value = db_context_get(e->attributes, attribute);
	if (!value.is_present)
		return memory_intern(DB_UNKNOWN);
	if (!value.text)
		return memory_intern_printf("%" PRIu64, value.number);
	return memory_intern(attribute == DB_ATTR_app ? rows_short_name(value.text) : value.text);
}

static void write_attribute(FILE *out, const struct intern_set *contexts, unsigned attribute)
{
	struct intern_set known = { 0 };
	struct strlist values = { 0 };
	struct literal_numbers numbers;

	fprintf(out, "{\"name\": \"%s\", \"ofContext\": ", name_of(attribute));
	numbers = literal_numbers_begin(out);
	for (uint32_t i = 0; i < intern_count(contexts); i++) {
		const char *value = value_of(intern_item(contexts, i), attribute);
		uint64_t number;

		if (format_number(&known, value, 0, &number))
			memory_need(strlist_add(&values, value));
		literal_numbers_add(&numbers, number - 1);
	}
	literal_numbers_end(&numbers);
	fputs(", \"values\": ", out);
	literal_strings(out, values);
	putc('}', out);
	intern_clear(&known);
}

/* Unless programs were recorded, a sample's application is only its image again. */
static bool is_offered(unsigned attribute, const struct profile *p, const struct grouping *by)
{
	for (size_t i = 0; i < by->count; i++)
		if (by->attributes[i] == attribute)
			return true;
	return attribute == DB_ATTR_app ? p->meta.by_app
					: !(db_attributes[attribute].flags & DB_ATTR_OF_FRAME);
}

void contexts_write_attributes(FILE *out, const struct intern_set *contexts,
			       const struct profile *p, const struct grouping *by)
{
	putc('[', out);
	for (unsigned a = 0; a < DB_ATTRIBUTE_COUNT; a++) {
		if (is_offered(a, p, by)) {
			write_attribute(out, contexts, a);
			fputs(",\n", out);
		}
	}
	write_attribute(out, contexts, IMAGE);
	putc(']', out);
}

static void add_name(struct strlist *names, unsigned attribute)
{
	memory_need(strlist_has(names, name_of(attribute)) ||
		    strlist_add(names, name_of(attribute)));
}

void contexts_write_grouping(FILE *out, const struct profile *p, const struct grouping *by)
{
	struct strlist names = { 0 };

	if (p->sets[0]->origin)
		add_name(&names, DB_ATTR_host);
	for (size_t i = 0; i < by->count; i++)
		add_name(&names, by->attributes[i]);
	if (!by->count && !p->compares_time && tree_has_several_programs(p))
		add_name(&names, DB_ATTR_app);
	if (!p->meta.has_stacks && !p->compares_time)
		add_name(&names, IMAGE);
	literal_strings(out, names);
}
