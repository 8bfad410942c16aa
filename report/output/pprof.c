/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pprof's format: a gzipped protocol buffer.  The numbers are those of its profile.proto. */
#include "report/output/pprof.h"

#include <zlib.h>

#include "libutil/os/clock.h"
#include "report/model/stack.h"
#include "report/output/metadata.h"
#include "report/output/protobuf.h"

/* clang-format off */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, DURATION,
       PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ID = 1 };
enum { MAPPING_START = 2, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_LINE };
/* clang-format on */

struct writer {
	const struct profile *profile;
	const struct view *view;
	const struct pprof_part *part; /* NULL for the whole */
	struct buf out;
	struct stack stack;
	struct intern_set strings, mappings, locations, functions;
	const struct event **events; /* those that have samples */
	size_t event_count;
	bool has_values;
};

static uint64_t string(struct writer *w, const char *text)
{
	uint64_t index;

	text = memory_intern(text ? text : "");
	if (format_number(&w->strings, text, 0, &index))
		put_bytes(&w->out, STRING, memory_harmless(text), strlen(memory_harmless(text)));
	return index - 1;
}

static void put_pair(struct writer *w, struct buf *out, unsigned field, const char *first,
		     const char *second)
{
	struct buf pair = { 0 };

	put_number(&pair, 1, string(w, first));
	put_number(&pair, 2, string(w, second));
	put_message(out, field, &pair);
}

/* Addresses are those that the image was linked at. */
static uint64_t mapping(struct writer *w, const struct image *image)
{
	uint64_t id, start = image->region_start, limit = image->region_end, offset = 0;
	struct buf m = { 0 };

	if (!format_number(&w->mappings, image, 0, &id))
		return id;
	for (size_t i = 0; image->object && i < image->object->segment_count; i++) {
		const GElf_Phdr *s = &image->object->segments[i];

		if (s->p_type == PT_LOAD && (s->p_flags & PF_X)) {
			offset = limit ? offset : s->p_offset;
			start = limit ? start : s->p_vaddr;
			limit = s->p_vaddr + s->p_memsz;
		}
	}
	put_number(&m, ID, id);
	put_number(&m, MAPPING_START, limit ? start : image->origin);
	put_number(&m, MAPPING_LIMIT, limit ? limit : UINT64_MAX);
	put_number(&m, MAPPING_OFFSET, offset);
	put_number(&m, MAPPING_FILE, string(w, image->name));
	if (image->recorded.id.kind == ELFID_BUILD_ID)
		put_number(&m, MAPPING_BUILD_ID, string(w, elfid_hex(&image->recorded.id).text));
	/* Otherwise pprof would look for names itself, and is less careful whose it takes. */
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		put_number(&m, field, 1);
	put_message(&w->out, MAPPING, &m);
	return id;
}

/* A line has no file of its own, so a function whose code is from several is one for each. */
static uint64_t function(struct writer *w, const struct stack_step *step)
{
	const struct symbol *symbol = step->function->symbol;
	struct buf f = { 0 };
	uint64_t id;

	if (!format_number(&w->functions, step->function, (uintptr_t)step->source.file, &id))
		return id;
	put_number(&f, ID, id);
	put_number(&f, FUNCTION_NAME, string(w, step->function->name));
	put_number(&f, FUNCTION_SYSTEM_NAME, string(w, symbol ? symbol->name : ""));
	put_number(&f, FUNCTION_FILE, string(w, step->source.file));
	if (symbol && symbol->source.file == step->source.file)
		put_number(&f, FUNCTION_LINE, symbol->source.line);
	put_message(&w->out, FUNCTION, &f);
	return id;
}

static void put_line(struct buf *location, uint64_t function_id, unsigned line_number)
{
	struct buf line = { 0 };

	put_number(&line, LINE_FUNCTION, function_id);
	put_number(&line, LINE_NUMBER, line_number);
	put_message(location, LOCATION_LINE, &line);
}

/*
 * The location of a step and of the functions that it is inlined in.  An address alone does not
 * identify one: two functions of a script may share a line, and two builds an address.
 */
static uint64_t location(struct writer *w, const struct stack_step *step)
{
	struct buf l = { 0 };
	uint64_t id;

	if (!format_number(&w->locations, step->function, step->address, &id))
		return id;
	put_number(&l, ID, id);
	put_number(&l, LOCATION_MAPPING, mapping(w, step->function->image));
	put_number(&l, LOCATION_ADDRESS, step->address);
	do
		put_line(&l, function(w, step), step->source.line);
	while (step++->inlined);
	put_message(&w->out, LOCATION, &l);
	return id;
}

static uint64_t cut_short(struct writer *w)
{
	static struct function mark = { .name = STACK_CUT_SHORT };
	struct buf l = { 0 };
	uint64_t id;

	if (format_number(&w->locations, &mark, 0, &id)) {
		put_number(&l, ID, id);
		put_line(&l, function(w, &(struct stack_step){ .function = &mark }), 0);
		put_message(&w->out, LOCATION, &l);
	}
	return id;
}

static uint64_t first_period(const struct writer *w)
{
	return profile_is_timed(w->profile)
		       ? 1000
		       : profile_period_ns(w->events[0], w->profile->meta.period_ns);
}

static const char *name_of_time(const struct writer *w)
{
	if (w->part)
		return w->part->type;
	return profile_is_timed(w->profile) || !first_period(w) ? w->events[0]->label : "cpu";
}

/* Of those with one key, the first counts. */
static void put_label(struct writer *w, struct buf *message, struct strlist *keys, const char *key,
		      const char *value)
{
	if (w->part)
		w->part->fit_label(&key, &value);
	if (!*value || strlist_has(keys, key))
		return;
	memory_need(strlist_add(keys, key));
	put_pair(w, message, SAMPLE_LABEL, key, value);
}

static void put_labels(struct writer *w, struct buf *message, const struct sample *sample)
{
	const struct attribute_set *set = sample->context->set;
	struct db_context context = *sample->context->attributes;
	struct strlist keys = { 0 }, labels = { 0 };

	memory_need(strlist_split(&labels, w->view->labels) &&
		    strlist_split(&labels, set->origin ? set->origin->labels : ""));
	for (size_t i = 0; i < labels.count && (!w->part || i < w->part->most_labels); i++) {
		char *value = labels.items[i], *key = strsep(&value, "=");

		put_label(w, message, &keys, key, value ? value : "");
	}
	context.app = w->profile->meta.by_app ? sample->context->app : "";
	context.run = w->profile->run_count > 1 && !w->part ? context.run : 0;
	put_label(w, message, &keys, "host", context.host);
	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++) {
		struct db_value value = db_context_get(&context, i);

		if (value.is_present)
			put_label(w, message, &keys,
				  i == DB_ATTR_tgid ? "pid" : db_attributes[i].name,
				  value.text ? value.text
					     : memory_intern_printf("%" PRIu64, value.number));
	}
	strlist_free(&keys);
	strlist_free(&labels);
}

static void put_sample(struct writer *w, const struct sample *sample, struct buf *labels)
{
	const struct origin *origin = sample->context->set->origin;
	struct buf message = { 0 }, list = { 0 };
	/* The old side of a differential is negative, as after pprof's own -diff_base. */
	bool is_old = profile_is_old(w->profile, sample);
	const struct event *event =
		w->profile->sets[sample->context->set->index % w->profile->set_count]->event;
	uint64_t count = is_old ? -sample->count : sample->count;
	uint64_t value = is_old ? -sample->value : sample->value;
	bool is_timed = profile_is_timed(w->profile);
	const struct metadata *meta = is_old ? &w->profile->baseline->meta : &w->profile->meta;
	uint64_t clock_period = origin ? origin->period_ns : meta->period_ns;
	uint64_t period = is_timed ? first_period(w) : profile_period_ns(event, clock_period);

	stack_expand(&w->stack, sample);
	for (size_t i = 0; i < w->stack.depth; i++)
		if (!i || !w->stack.steps[i - 1].inlined)
			buf_add_varint(&list, location(w, &w->stack.steps[i]));
	if (w->stack.cut_short)
		buf_add_varint(&list, cut_short(w));
	put_message(&message, SAMPLE_LOCATIONS, &list);
	for (size_t i = 0; i < w->event_count; i++)
		buf_add_varint(&list, w->events[i] != event ? 0 : is_timed ? value : count);
	if (first_period(w))
		buf_add_varint(&list, event == w->events[0] ? count * period : 0);
	if (w->has_values)
		buf_add_varint(&list, value);
	put_message(&message, SAMPLE_VALUES, &list);
	buf_add(&message, labels->data, labels->size);
	if (is_old)
		put_pair(w, &message, SAMPLE_LABEL, "pprof::base", "true");
	put_message(&w->out, SAMPLE, &message);
}

static void put_metadata(struct writer *w)
{
	const struct metadata *meta = &w->profile->meta;
	struct strlist lines[] = { metadata_describe(meta), metadata_caveats(meta) };

	for (size_t i = 0; i < w->event_count; i++)
		put_pair(w, &w->out, SAMPLE_TYPE, i ? w->events[i]->label : "samples", "count");
	if (first_period(w))
		put_pair(w, &w->out, SAMPLE_TYPE, name_of_time(w), "nanoseconds");
	if (w->has_values)
		put_pair(w, &w->out, SAMPLE_TYPE, "value", "count");
	put_pair(w, &w->out, PERIOD_TYPE, name_of_time(w),
		 first_period(w) ? "nanoseconds" : "count");
	put_number(&w->out, PERIOD, first_period(w) ? first_period(w) : w->events[0]->spec.count);
	put_number(&w->out, DEFAULT_TYPE,
		   string(w, profile_is_timed(w->profile) ? name_of_time(w) : "samples"));
	put_number(&w->out, TIME, (w->part ? w->part->start_ms : meta->start_ms) * NS_PER_MS);
	put_number(&w->out, DURATION, (meta->end_ms - meta->start_ms) * NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		for (size_t j = 0; !w->part && j < lines[i].count; j++)
			put_number(&w->out, COMMENT, string(w, lines[i].items[j]));
		strlist_free(&lines[i]);
	}
}

static void add_gzipped(struct buf *out, const struct buf *data)
{
	z_stream z = { .next_in = data->data, .avail_in = (uInt)data->size };
	uint8_t piece[1 << 14];
	int result;

	memory_need(!data->failed && data->size <= UINT32_MAX &&
		    deflateInit2(&z, 3, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	do {
		z.next_out = piece;
		z.avail_out = sizeof(piece);
		result = deflate(&z, Z_FINISH);
		buf_add(out, piece, sizeof(piece) - z.avail_out);
	} while (result == Z_OK);
	deflateEnd(&z);
	memory_need(!out->failed);
}

/* pprof takes the first mapping for the program's. */
static const struct image *main_image(const struct profile *p)
{
	const struct sample *best = p->samples;

	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++)
		if (sample->at->image->recorded.kind == DB_IMAGE_FILE &&
		    !rows_is_dependent(sample) &&
		    (best->at->image->recorded.kind != DB_IMAGE_FILE || rows_is_dependent(best) ||
		     sample->count > best->count))
			best = sample;
	return best->at->image;
}

static bool is_full(const struct writer *w, size_t samples)
{
	return w->part &&
	       (samples == w->part->most_samples || w->out.size >= w->part->enough_bytes);
}

/* Encodes the samples from an index on, and returns the index of the first that did not fit. */
static size_t encode(struct writer *w, size_t next, struct buf *gzipped)
{
	struct intern_set *numberings[] = { &w->strings, &w->mappings, &w->locations,
					    &w->functions };
	const struct profile *p = w->profile;
	const struct sample *before = NULL;
	struct buf labels = { 0 };

	w->has_values = profile_has_values(p);
	w->stack = (struct stack){ .profile = p, .demangle = w->view->demangle };
	string(w, "");
	put_metadata(w);
	mapping(w, main_image(p));
	for (size_t taken = 0; next < p->sample_count && !is_full(w, taken); next++) {
		const struct sample *sample = &p->samples[next];

		if (w->part && sample->context->set->event != w->part->event)
			continue;
		if (!before || sample->context != before->context) {
			buf_clear(&labels);
			put_labels(w, &labels, sample);
		}
		before = sample;
		put_sample(w, sample, &labels);
		taken++;
	}
	add_gzipped(gzipped, &w->out);
	for (size_t i = 0; i < ARRAY_SIZE(numberings); i++)
		intern_clear(numberings[i]);
	buf_free(&labels);
	buf_free(&w->out);
	stack_free(&w->stack);
	return next;
}

bool pprof_add_part(struct buf *out, const struct profile *p, const struct view *view,
		    const struct pprof_part *part, size_t *next)
{
	const struct event *event = part->event;
	struct writer w = { p, view, part, .events = &event, .event_count = 1 };

	while (*next < p->sample_count && p->samples[*next].context->set->event != event)
		++*next;
	if (*next == p->sample_count)
		return false;
	*next = encode(&w, *next, out);
	return true;
}

static void write_pprof(FILE *out, const struct profile *p, const struct view *view)
{
	struct writer w = { .profile = p, .view = view };
	struct buf gzipped = { 0 };

	w.events = profile_sampled_events(p, &w.event_count);
	encode(&w, 0, &gzipped);
	fwrite(gzipped.data, 1, gzipped.size, out);
	buf_free(&gzipped);
	free(w.events);
}

const struct format pprof_format = { .name = "pprof",
				     .needs = RESOLVE_SYMBOLS | RESOLVE_LINES | RESOLVE_INLINED |
					      RESOLVE_STACKS | RESOLVE_ORIGINS,
				     .layouts = 1 << LAYOUT_CALLGRAPH,
				     .is_binary = true,
				     .shows_change = true,
				     .has_headings = true,
				     .write = write_pprof };
