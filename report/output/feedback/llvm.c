/* SPDX-License-Identifier: GPL-2.0-or-later */
/* LLVM's sample profile in its text form, which clang -fprofile-sample-use reads. */
#include "report/output/feedback/instances.h"

/*
 * LLVM packs several numbers into a discriminator, lowest first.  A 0 takes one bit, which is set.
 * Any other takes a clear bit, its low five bits, and a bit that says whether seven more follow.
 */
static uint32_t take_component(uint32_t *packed)
{
	uint32_t bits = *packed;
	bool is_long = bits >> 6 & 1;

	*packed >>= bits & 1 ? 1 : is_long ? 14 : 7;
	return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_long ? (bits >> 7 & 0x7f) << 5 : 0);
}

static uint32_t base_discriminator(uint32_t packed)
{
	return take_component(&packed);
}

static uint32_t duplication_factor(uint32_t packed)
{
	uint32_t factor;

	take_component(&packed);
	factor = take_component(&packed);
	return MAX(factor, 1);
}

static void write_body(FILE *out, const struct node *instance, int depth)
{
	for (size_t i = 0; i < instance->child_count; i++) {
		const struct node *node = instance->children[i];

		fprintf(out, "%*s%" PRIu32, depth, "", node->at.line);
		if (node->at.discriminator)
			fprintf(out, ".%" PRIu32, node->at.discriminator);
		fprintf(out, ": %s%s%" PRIu64 "\n", node->name ? node->name : "",
			node->name ? ":" : "", node->weight);
		write_body(out, node, depth + 1);
	}
}

static void write_llvm(FILE *out, const struct profile *p, UNUSED const struct view *view)
{
	struct instances instances = { 0 };

	instances_build(&instances, p, &(struct dialect){ base_discriminator, duplication_factor });
	for (size_t i = 0; i < instances.root.child_count; i++) {
		const struct node *function = instances.root.children[i];

		fprintf(out, "%s:%" PRIu64 ":%" PRIu64 "\n", function->name, function->weight,
			function->entries);
		write_body(out, function, 1);
	}
	instances_free(&instances);
}

const struct format llvm_format = {
	.name = "llvm-sample", .needs = HITS_NEEDS, .check = instances_check, .write = write_llvm
};
