/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/html/listings.h"

#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/frames.h"
#include "report/output/annotate/excerpt.h"
#include "report/output/html/literal.h"
#include "report/output/html/source.h"

struct listing {
	struct image *image;
	const struct symbol *symbol;
	double heat; /* its share of the time on the CPU, plus its share of the waits */
	bool is_chosen;
	struct site **sites;
	size_t site_count;
};

struct site {
	struct listing *listing;
	uint64_t address;
	struct location *at;
	size_t instruction; /* its row in the assembly, from 1; or 0 */
};

/* A sample counts at its own location, and at the innermost line of its script if it has one. */
static void find_places(const struct listings *l, const struct sample *sample,
			struct location *places[2])
{
	places[0] = places[1] = NULL;
	if (profile_is_old(l->profile, sample))
		return;
	places[0] = sample->at;
	if (l->has_scripts)
		places[1] = frames_innermost_script(l->profile, sample);
	if (places[1] == places[0])
		places[1] = NULL;
}

static bool is_wait(const struct profile *p, const struct sample *sample)
{
	return profile_is_timed(p) && strcmp(sample->context->attributes->state, DB_RUNNING) != 0;
}

static void measure_heat(struct listings *l)
{
	const struct profile *p = l->profile;
	const struct sample *end = p->samples + p->sample_count;
	double totals[2] = { 0 };

	for (const struct sample *s = p->samples; s < end; s++)
		totals[is_wait(p, s)] += (double)s->count;
	for (const struct sample *s = p->samples; s < end; s++) {
		struct location *places[2];

		find_places(l, s, places);
		for (size_t i = 0; i < 2 && places[i]; i++) {
			struct listing key = { .image = places[i]->image,
					       .symbol = places[i]->symbol };

			UNIQUE(&l->functions, key, heat)->heat +=
				(double)s->count / totals[is_wait(p, s)];
		}
	}
}

static int compare_heat(const void *left, const void *right)
{
	const struct listing *a = *(struct listing *const *)left,
			     *b = *(struct listing *const *)right;
	int order = COMPARE(b->heat, a->heat);

	return order ? order : COMPARE(intern_number(a), intern_number(b));
}

static int compare_images(const void *left, const void *right)
{
	int order = COMPARE((*(struct listing *const *)left)->image->serial,
			    (*(struct listing *const *)right)->image->serial);

	return order ? order : compare_heat(left, right);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE((*(struct site *const *)left)->address,
		       (*(struct site *const *)right)->address);
}

static struct site site_key(const struct listings *l, struct location *at)
{
	struct listing key = { .image = at->image, .symbol = at->symbol };

	return (struct site){ intern_find(&l->functions, &key, offsetof(struct listing, heat)),
			      at->address, at, 0 };
}

static void add_sites(struct listings *l, const struct sample *sample)
{
	struct location *places[2];

	find_places(l, sample, places);
	for (size_t i = 0; i < 2 && places[i]; i++) {
		struct site key = site_key(l, places[i]), *site;
		uint32_t known = intern_count(&l->sites);

		if (!key.listing->is_chosen)
			continue;
		site = UNIQUE(&l->sites, key, at);
		if (intern_count(&l->sites) > known)
			*APPEND(key.listing->sites, key.listing->site_count) = site;
	}
}

void listings_choose(struct listings *l, const struct profile *p)
{
	*l = (struct listings){ .profile = p, .has_scripts = frames_have_scripts(p) };
	measure_heat(l);
	for (uint32_t i = 0; i < intern_count(&l->functions); i++)
		*APPEND(l->chosen, l->count) = intern_item(&l->functions, i);
	array_sort(l->chosen, l->count, sizeof(struct listing *), compare_heat);
	l->count = MIN(l->count, LISTINGS_MOST);
	array_sort(l->chosen, l->count, sizeof(struct listing *), compare_images);
	for (size_t i = 0; i < l->count; i++)
		l->chosen[i]->is_chosen = true;
	for (size_t i = 0; i < p->sample_count; i++)
		add_sites(l, &p->samples[i]);
	for (size_t i = 0; i < l->count; i++)
		array_sort(l->chosen[i]->sites, l->chosen[i]->site_count, sizeof(struct site *),
			   compare_addresses);
}

void listings_find_sites(const struct listings *l, const struct sample *sample, uint32_t sites[2])
{
	struct location *places[2];

	sites[0] = sites[1] = 0;
	find_places(l, sample, places);
	for (size_t i = 0; i < 2 && places[i]; i++) {
		struct site key = site_key(l, places[i]);

		if (key.listing->is_chosen)
			sites[i] = 1 + intern_number(intern_find(&l->sites, &key,
								 offsetof(struct site, at)));
	}
}

/* Each site counts as one sample, so that the excerpt's counts say which row it is in. */
static struct excerpt disassemble(const struct listing *listing)
{
	struct sample *members;
	struct excerpt e;

	if (listing->image->recorded.kind == DB_IMAGE_SCRIPT)
		return (struct excerpt){ .trouble = "A script has no machine code." };
	members = memory_zeroed(listing->site_count, sizeof(*members));
	for (size_t i = 0; i < listing->site_count; i++)
		members[i] = (struct sample){ .at = listing->sites[i]->at, .count = 1 };
	e = excerpt_assembly(members, listing->site_count);
	for (size_t row = 0, i = 0; row < e.count; row++)
		for (uint64_t n = 0; n < e.lines[row].samples; n++)
			listing->sites[i++]->instruction = 1 + row;
	free(members);
	return e;
}

static struct source_line line_of_site(const struct site *site, struct dwarf *dwarf)
{
	return site->at->source.file ? site->at->source : dwarf_location(dwarf, site->address);
}

static struct source_line line_of_instruction(const struct excerpt_line *row, struct dwarf *dwarf)
{
	return *row->place ? dwarf_location(dwarf, strtoull(row->place, NULL, 16))
			   : (struct source_line){ 0 };
}

static void write_assembly(FILE *out, const struct excerpt *e, const struct source *source,
			   struct dwarf *dwarf)
{
	if (!e->count)
		literal_string(out, e->trouble);
	for (size_t i = 0; i < e->count; i++) {
		fprintf(out, "%s[\"%s\",", i ? ",\n" : "[", e->lines[i].place);
		literal_string(out, e->lines[i].text);
		fprintf(out, ",%zu]%s",
			source_row(source, line_of_instruction(&e->lines[i], dwarf)),
			i + 1 < e->count ? "" : "]");
	}
}

static void write_code(FILE *out, const struct listing *listing, struct source *source,
		       struct dwarf *dwarf)
{
	struct excerpt assembly = disassemble(listing);

	for (size_t i = 0; i < listing->site_count; i++)
		source_add(source, line_of_site(listing->sites[i], dwarf), true);
	for (size_t i = 0; i < assembly.count; i++)
		source_add(source, line_of_instruction(&assembly.lines[i], dwarf), false);
	fputs("\"source\": ", out);
	source_write(out, source);
	fputs(",\n\"assembly\": ", out);
	write_assembly(out, &assembly, source, dwarf);
	fputs(",\n\"sites\": [", out);
	for (size_t i = 0; i < listing->site_count; i++) {
		const struct site *site = listing->sites[i];

		fprintf(out, "%s[%" PRIu32 ",%zu,%zu]", i ? "," : "", 1 + intern_number(site),
			source_row(source, line_of_site(site, dwarf)), site->instruction);
	}
	putc(']', out);
	free(assembly.lines);
}

void listings_write(FILE *out, const struct listings *l, struct functions *functions,
		    const struct annotation *annotation)
{
	struct dwarf *dwarf = NULL;

	putc('[', out);
	for (size_t i = 0; i < l->count; i++) {
		const struct listing *listing = l->chosen[i];
		struct source source = { .annotation = annotation,
					 .image = listing->image,
					 .sampled_ms = l->profile->meta.end_ms };
		struct function *function;

		stack_expand_frame(&functions->stack, listing->sites[0]->at);
		function = functions->stack.steps->function;
		log_progress("annotating", function->name, i, l->count);
		if (!i || listing->image != l->chosen[i - 1]->image) {
			dwarf_close(dwarf);
			dwarf = dwarf_open(listing->image);
		}
		fprintf(out, "%s{\"function\": %" PRIu32 ", ", i ? ",\n" : "",
			functions_number(functions, function));
		write_code(out, listing, &source, dwarf);
		putc('}', out);
		source_free(&source);
	}
	dwarf_close(dwarf);
	log_progress(NULL, NULL, 0, 0);
	putc(']', out);
}

void listings_free(struct listings *l)
{
	for (size_t i = 0; i < l->count; i++)
		free(l->chosen[i]->sites);
	free(l->chosen);
	intern_clear(&l->functions);
	intern_clear(&l->sites);
}
