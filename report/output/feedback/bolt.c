/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The profile that llvm-bolt -data reads, in its form without branch records, for one binary. */
#include "report/output/feedback/hits.h"
#include "report/symbols/elfsyms.h"

/* The one of its files that has the full table of symbols, or NULL. */
static const struct object *names_of(const struct image *image)
{
	if (image->object && elfsyms_has_symtab(image->object))
		return image->object;
	return image->object && image->debug && elfsyms_has_symtab(image->debug) ? image->debug
										 : NULL;
}

static int check_bolt(const struct profile *p, const struct view *view, struct errmsg *err)
{
	const struct image *image = format_one_image(p);

	if (hits_check(p, view, err) < 0)
		return -EINVAL;
	if (!image || image->recorded.kind != DB_IMAGE_FILE)
		return errmsg_set(err, -EINVAL,
				  "llvm-bolt takes one program or library at a time; name one of "
				  "those that tallyreport lists");
	if (!names_of(image))
		return errmsg_set(err, -ENOENT,
				  "llvm-bolt needs the symbols of %s; give its unstripped file by "
				  "--image-path",
				  image->name);
	return 0;
}

/* BOLT numbers the local symbols of one name from 1, in the order of their addresses. */
static void write_function(FILE *out, struct hits hits, const struct elfsyms_exact *symbol)
{
	for (size_t i = 0; i < hits.count; i++) {
		fputs("1 ", out);
		for (const char *at = symbol->name; *at; at++)
			fprintf(out, "%s%c", *at == ' ' || *at == '\\' ? "\\" : "", *at);
		if (symbol->local_number)
			fprintf(out, "/%" PRIu32, symbol->local_number);
		fprintf(out, " %" PRIx64 " %" PRIu64 "\n", hits.items[i].address - symbol->start,
			hits.items[i].count);
	}
}

static void write_bolt(FILE *out, const struct profile *p, UNUSED const struct view *view)
{
	const struct image *image = format_one_image(p);
	const struct event *event = p->sets[0]->event;
	struct hits all = hits_collect(p), rest = all;
	size_t count, next = 0;
	struct elfsyms_exact *symbols = elfsyms_list_exact(image->object, names_of(image), &count);

	/* By the name "cycles" BOLT knows that a long block gets more samples each time it runs. */
	fprintf(out, "no_lbr %s:\n", profile_period_ns(event, 1) ? "cycles" : event->spec.name);
	while (rest.count) {
		struct hits hits = hits_take_function(&rest);
		uint64_t start = hits.items->function->start;

		if (hits.items->image != image)
			continue;
		while (next < count && symbols[next].start < start)
			next++;
		if (next < count && symbols[next].start == start &&
		    !strchr(symbols[next].name, '\n'))
			write_function(out, hits, &symbols[next]);
	}
	free(symbols);
	free(all.items);
}

const struct format bolt_format = {
	.name = "bolt", .needs = HITS_NEEDS, .check = check_bolt, .write = write_bolt
};
