/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One page that works offline: page.html with its style, its script and the profile as JSON. */

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/timediff.h"
#include "report/output/annotate/excerpt.h"
#include "report/output/format.h"
#include "report/output/metadata.h"

#define MAX_ANNOTATED 200

static const unsigned char page[] = {
#include "report/output/html/page.inc"
	0
};

/* What the page takes as one function: a name in an image, or with no image a mere heading. */
struct entry {
	size_t label;
	const char *name;
	const struct function *function;
	size_t index;
	struct sample *members; /* its own samples, on the new side */
	size_t sample_count;
	uint64_t samples;
};

struct writer {
	FILE *out;
	const struct profile *profile;
	struct tree tree;
	struct intern_set table;
	struct entry **entries;
	size_t entry_count;
};

/* Within a script element, only a "<" could start anything. */
static void write_string(FILE *out, const char *text)
{
	putc('"', out);
	for (text = memory_harmless_with_tabs(text); *text; text++)
		if (strchr("\"\\<\t", *text))
			fprintf(out, "\\u%04x", (unsigned)*text);
		else
			putc(*text, out);
	putc('"', out);
}

static void write_list(FILE *out, const char *key, struct strlist list)
{
	fprintf(out, "\"%s\": [", key);
	for (size_t i = 0; i < list.count; i++) {
		fputs(i ? ", " : "", out);
		write_string(out, list.items[i]);
	}
	fputs("],\n", out);
	strlist_free(&list);
}

static struct entry *entry_for(struct writer *w, const char *name, const struct function *function)
{
	struct entry key = { .label = tree_label(&w->tree, name, function),
			     .name = name,
			     .function = function,
			     .index = w->entry_count };
	struct entry *entry = UNIQUE(&w->table, key, name);

	if (intern_count(&w->table) > w->entry_count)
		*APPEND(w->entries, w->entry_count) = entry;
	return entry;
}

/* In preorder: function, number of children, own samples, and in a differential the old ones. */
static void write_nodes(struct writer *w, const struct tree_node *node)
{
	struct tree_node *children;
	size_t count = tree_children(&w->tree, node, false, &children);

	fprintf(w->out, "%s%zu,%zu,%" PRIu64, node->prefix_size ? "," : "",
		entry_for(w, node->name, node->function)->index, count, node->self[TREE_NEW]);
	if (w->profile->baseline)
		fprintf(w->out, ",%" PRIu64, node->self[TREE_OLD]);
	for (size_t i = 0; i < count; i++)
		write_nodes(w, &children[i]);
	free(children);
}

static void write_functions(const struct writer *w)
{
	fputs("\"functions\": [", w->out);
	for (size_t i = 0; i < w->entry_count; i++) {
		const struct function *f = w->entries[i]->function;

		fputs(i ? ",\n[" : "[", w->out);
		write_string(w->out, w->entries[i]->name);
		putc(',', w->out);
		write_string(w->out, f ? f->image->name : "");
		fprintf(w->out, ",%d]", f && image_is_kernel(f->image));
	}
	fputs("],\n", w->out);
}

static void write_estimate(FILE *out, const struct estimate *e)
{
	fprintf(out, "[%.6f,%.6f,%.6f,%d]", e->before.seconds, e->after.seconds, estimate_margin(e),
		estimate_is_significant(e));
}

/* For each function, its own time and its total; a heading has only the whole's. */
static void write_times(const struct writer *w, const struct view *view)
{
	struct timediff d;

	timediff_make(&d, w->profile,
		      (struct timediff_options){ .by_function = true, .demangle = view->demangle });
	fprintf(w->out, "\"times\": {\"scale\": %.9g, \"oldScale\": %.9g, \"whole\": ",
		timediff_scale(&d, TREE_NEW), timediff_scale(&d, TREE_OLD));
	write_estimate(w->out, &d.whole.own);
	fputs(", \"functions\": [", w->out);
	for (size_t i = 0; i < w->entry_count; i++) {
		const struct time_row *row =
			w->entries[i]->function ? timediff_find(&d, w->entries[i]->function) : NULL;

		fputs(i ? ",\n[" : "[", w->out);
		write_estimate(w->out, row ? &row->own : &d.whole.own);
		putc(',', w->out);
		write_estimate(w->out, row ? &row->total : &d.whole.own);
		putc(']', w->out);
	}
	fputs("]},\n", w->out);
	timediff_free(&d);
}

static void write_excerpt(FILE *out, const char *key, struct excerpt e)
{
	fprintf(out, "\"%s\": ", key);
	if (!e.count)
		write_string(out, e.trouble);
	for (size_t i = 0; i < e.count; i++) {
		fprintf(out, "%s[%" PRIu64 ",\"%s\",", i ? ",\n" : "[", e.lines[i].samples,
			e.lines[i].place);
		write_string(out, e.lines[i].text);
		fputs(i + 1 < e.count ? "]" : "]]", out);
	}
	free(e.lines);
}

static int compare_samples(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->index, b->index);
}

static int compare_images(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return COMPARE(a->members->at->image->serial, b->members->at->image->serial);
}

/*
 * Puts first the entries that get listings, by image, and returns how many they are.  Where an
 * entry stands for several functions of one name, its listing is of the first.
 */
static size_t choose_annotated(struct writer *w)
{
	const struct profile *p = w->profile;
	size_t count = 0;

	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		struct entry *entry;

		struct location whole = { .image = sample->at->image,
					  .symbol = sample->at->symbol };

		if (profile_is_old(p, sample))
			continue;
		stack_expand(&w->tree.stack,
			     &(struct sample){ .at = &whole, .context = sample->context });
		entry = entry_for(w, w->tree.stack.steps->function->name,
				  w->tree.stack.steps->function);
		if (entry->members && (entry->members->at->symbol != sample->at->symbol ||
				       entry->members->at->image != sample->at->image))
			continue;
		entry->samples += sample->count;
		if (entry->members &&
		    entry->members[entry->sample_count - 1].at->address == sample->at->address)
			entry->members[entry->sample_count - 1].count += sample->count;
		else
			*APPEND(entry->members, entry->sample_count) = *sample;
	}
	array_sort(w->entries, w->entry_count, sizeof(struct entry *), compare_samples);
	while (count < MIN(w->entry_count, MAX_ANNOTATED) && w->entries[count]->samples)
		count++;
	array_sort(w->entries, count, sizeof(struct entry *), compare_images);
	return count;
}

static void write_listings(struct writer *w, const struct annotation *annotation)
{
	size_t count = choose_annotated(w);
	struct dwarf *dwarf = NULL;

	fprintf(w->out, "\"mostListings\": %d,\n\"listings\": {", MAX_ANNOTATED);
	for (size_t i = 0; i < count; i++) {
		const struct entry *e = w->entries[i];

		log_progress("annotating", e->name, i, count);
		if (!i || e->members->at->image != w->entries[i - 1]->members->at->image) {
			dwarf_close(dwarf);
			dwarf = dwarf_open(e->members->at->image);
		}
		fprintf(w->out, "%s\"%zu\": {", i ? ",\n" : "", e->index);
		write_excerpt(w->out, "source",
			      excerpt_source(annotation, e->members, e->sample_count, dwarf));
		fputs(", ", w->out);
		write_excerpt(w->out, "assembly", excerpt_assembly(e->members, e->sample_count));
		putc('}', w->out);
	}
	dwarf_close(dwarf);
	log_progress(NULL, NULL, 0, 0);
	putc('}', w->out);
}

static void write_data(FILE *out, const struct profile *p, const struct view *view)
{
	struct writer w = { .out = out, .profile = p };

	tree_build(&w.tree, p, TREE_TOP_DOWN, view->demangle, &view->by);
	fprintf(out, "{\"differential\": %s, \"event\": ", p->baseline ? "true" : "false");
	write_string(out, p->sets[0]->event->label);
	fprintf(out, ", \"timed\": %s,\n", profile_is_timed(p) ? "true" : "false");
	write_list(out, "facts", metadata_describe_fully(&p->meta));
	write_list(out, "notes", metadata_caveats(&p->meta));
	write_list(out, "oldFacts",
		   p->baseline ? metadata_describe_fully(&p->baseline->meta)
			       : (struct strlist){ 0 });
	write_list(out, "oldNotes",
		   p->baseline ? metadata_caveats(&p->baseline->meta) : (struct strlist){ 0 });
	fputs("\"intervals\": [", out);
	for (const struct interval *i = p->intervals; i < p->intervals + p->interval_count; i++)
		fprintf(out, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]",
			i > p->intervals ? "," : "", i->start_ms, i->end_ms, i->samples, i->lost);
	fputs("],\n\"nodes\": [", out);
	write_nodes(&w, &w.tree.root);
	fputs("],\n", out);
	write_functions(&w);
	if (p->compares_time)
		write_times(&w, view);
	write_listings(&w, view->annotation);
	putc('}', out);
	for (size_t i = 0; i < w.entry_count; i++)
		free(w.entries[i]->members);
	free(w.entries);
	intern_clear(&w.table);
	tree_free(&w.tree);
}

static void write_html(FILE *out, const struct profile *p, const struct view *view)
{
	const char *text = (const char *)page, *mark = memory_check(strstr(text, "@DATA@"));

	fwrite(text, 1, (size_t)(mark - text), out);
	write_data(out, p, view);
	fputs(mark + strlen("@DATA@"), out);
}

const struct format html_format = { .name = "html",
				    .needs = RESOLVE_SYMBOLS | RESOLVE_ALL_SYMBOLS |
					     RESOLVE_DEBUG_FILES | RESOLVE_STACKS,
				    .layouts = 1 << LAYOUT_CALLGRAPH,
				    .shows_change = true,
				    .shows_time_change = true,
				    .has_headings = true,
				    .check = format_check_one_event,
				    .write = write_html };
