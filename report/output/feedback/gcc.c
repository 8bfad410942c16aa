/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The AutoFDO profile that gcc -fauto-profile reads, in version 2.  It is a gcov file of three
 * sections, in the byte order of the machine that compiles: names, functions and modules.
 */
#include "report/output/feedback/instances.h"

#define GCOV_MAGIC 0x67636461
#define AFDO_VERSION 2
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000

static void put_word(FILE *out, uint64_t value)
{
	fwrite(&(uint32_t){ (uint32_t)value }, sizeof(uint32_t), 1, out);
}

static void put_counter(FILE *out, uint64_t value)
{
	put_word(out, value);
	put_word(out, value >> 32);
}

/* GCC does not read the length that follows the tag. */
static void begin_section(FILE *out, uint32_t tag, size_t items)
{
	put_word(out, tag);
	put_word(out, 0);
	put_word(out, items);
}

static void put_name(FILE *out, const char *name)
{
	put_word(out, strlen(name) + 1);
	fwrite(name, strlen(name) + 1, 1, out);
}

/* Numbers them from 1, as GCC takes name 0 for none. */
static void write_names(FILE *out, const struct intern_set *nodes, struct intern_set *names)
{
	uint64_t number;

	for (size_t i = 0; i < intern_count(nodes); i++) {
		const struct node *node = intern_item(nodes, i);

		if (node->name)
			format_number(names, node->name, 0, &number);
	}
	begin_section(out, TAG_NAMES, 1 + intern_count(names));
	put_name(out, "");
	for (size_t i = 0; i < intern_count(names); i++)
		put_name(out, (const char *)(uintptr_t) * (const uint64_t *)intern_item(names, i));
}

static void write_instance(FILE *out, const struct node *instance, struct intern_set *names)
{
	uint64_t name;

	format_number(names, instance->name, 0, &name);
	put_word(out, name);
	put_word(out, instance->line_count);
	put_word(out, instance->child_count - instance->line_count);
	for (size_t i = 0; i < instance->child_count; i++) {
		const struct node *node = instance->children[i];

		put_word(out, node->at.line << 16);
		if (node->name) {
			write_instance(out, node, names);
		} else {
			put_word(out, 0); /* targets of indirect calls */
			put_counter(out, node->weight);
		}
	}
}

/* GCC 12 looks up lines alone. */
static uint32_t no_discriminator(UNUSED uint32_t recorded)
{
	return 0;
}

static void write_gcc(FILE *out, const struct profile *p, UNUSED const struct view *view)
{
	struct instances instances = { 0 };
	struct intern_set names = { 0 };

	instances_build(&instances, p, &(struct dialect){ .discriminator = no_discriminator });
	put_word(out, GCOV_MAGIC);
	put_word(out, AFDO_VERSION);
	put_word(out, 0);
	write_names(out, &instances.nodes, &names);
	begin_section(out, TAG_FUNCTIONS, instances.root.child_count);
	for (size_t i = 0; i < instances.root.child_count; i++) {
		put_counter(out, instances.root.children[i]->entries);
		write_instance(out, instances.root.children[i], &names);
	}
	begin_section(out, TAG_MODULES, 0);
	intern_clear(&names);
	instances_free(&instances);
}

const struct format gcc_format = { .name = "gcc-afdo",
				   .needs = HITS_NEEDS,
				   .is_binary = true,
				   .check = instances_check,
				   .write = write_gcc };
