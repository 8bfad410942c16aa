/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/profile.h"

#include "report/base/memory.h"
#include "report/base/sort.h"

const struct event *profile_add_event(struct profile *p, const struct db_event *recorded,
				      uint32_t key)
{
	struct event *event;

	for (size_t i = 0; i < p->event_count; i++)
		if (p->events[i]->key == key) {
			p->events[i]->period = recorded->period;
			return p->events[i];
		}
	event = memory_zeroed(1, sizeof(*event));
	*event = (struct event){ key,
				 recorded->spec,
				 memory_intern(recorded->spec.name),
				 memory_intern(recorded->description),
				 recorded->period,
				 0 };
	for (size_t i = 0; i < p->event_count; i++) {
		if (strcmp(p->events[i]->spec.name, event->spec.name) == 0) {
			p->events[i]->label =
				memory_intern(eventspec_format(&p->events[i]->spec).text);
			event->label = memory_intern(eventspec_format(&event->spec).text);
		}
	}
	return *APPEND(p->events, p->event_count) = event;
}

struct attribute_set *profile_set(struct profile *p, const struct attribute_set *wanted)
{
	struct attribute_set key = *wanted, *set;

	key.index = p->set_count;
	set = UNIQUE(&p->set_table, key, index);
	if (intern_count(&p->set_table) > p->set_count)
		*APPEND(p->sets, p->set_count) = set;
	return set;
}

const struct db_context *profile_attributes(const struct db_context *recorded, uint64_t mask)
{
	static struct intern_set all;
	struct db_context key;

	memset(&key, 0, sizeof(key)); /* its padding too */
	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++) {
		struct db_value value =
			mask >> i & 1 ? db_context_get(recorded, i) : (struct db_value){ 0 };

		value.text = value.is_present && value.text ? memory_intern(value.text) : NULL;
		db_context_set(&key, i, value);
	}
	return memory_check(
		intern_add(&all, &key, offsetof(struct db_context, unknown), sizeof(key)));
}

static struct intern_set contexts;

const struct context *profile_context(struct context wanted)
{
	wanted.attributes = wanted.attributes ? wanted.attributes : wanted.set->attributes;
	return UNIQUE(&contexts, wanted, app_rank);
}

/* Two loadings of one module differ in nothing but whether the collector saw its init code. */
static bool same_layout(const char *a, const char *b)
{
	return text_starts_with(a, b) || text_starts_with(b, a);
}

struct image *profile_image(struct profile *p, const struct db_image *recorded, const char *name,
			    const char *session_dir)
{
	uint64_t hash = hash_bytes((uintptr_t)name, recorded->id.bytes, recorded->id.size);
	struct image *image;

	htable_for_each_match(node, &p->images, hash) {
		image = container_of(node, struct image, node);
		if (image->name == name && image->recorded.kind == recorded->kind &&
		    image->recorded.flags == recorded->flags &&
		    elfid_equal(&image->recorded.id, &recorded->id) &&
		    same_layout(image->recorded.sections, recorded->sections)) {
			if (strlen(recorded->sections) > strlen(image->recorded.sections))
				image->recorded.sections = memory_intern(recorded->sections);
			return image;
		}
	}
	image = memory_zeroed(1, sizeof(*image));
	*image = (struct image){ .recorded = *recorded,
				 .name = name,
				 .session_dir = session_dir,
				 .serial = p->images.count };
	image->recorded.name = memory_intern(recorded->name);
	image->recorded.symbols = memory_intern(recorded->symbols);
	image->recorded.version = memory_intern(recorded->version);
	image->recorded.sections = memory_intern(recorded->sections);
	htable_insert(&p->images, &image->node, hash);
	return image;
}

uint32_t profile_add_location(struct profile *p, struct image *image, uint64_t offset)
{
	uint32_t count = profile_location_count(p),
		 number = intmap_number(&p->location_index, offset, (uint32_t)image->serial,
					count + 1);
	size_t chunks = count / PROFILE_CHUNK;

	memory_need(number);
	if (number > count && count % PROFILE_CHUNK == 0)
		*APPEND(p->location_chunks, chunks) =
			memory_check(malloc(PROFILE_CHUNK * sizeof(struct location)));
	image->location_count += number > count;
	if (number > count)
		*profile_location(p, count) =
			(struct location){ .offset = offset, .image = image, .address = offset };
	return number - 1;
}

void profile_clear_samples(struct profile *p)
{
	for (size_t i = 0; i * PROFILE_CHUNK < profile_location_count(p); i++)
		free(p->location_chunks[i]);
	intmap_free(&p->location_index);
	intmap_free(&p->sample_index);
	p->sample_count = p->by_caller_count = 0;
}

/*
 * A sample that may have this caller, as an index plus 1.  If the caller is higher than any so far,
 * that is the sample about to be added.
 */
static uint32_t first_with_caller(struct profile *p, uint32_t caller)
{
	size_t low = 0, high = p->by_caller_count;

	if (!high || p->samples[p->by_caller[high - 1]].caller < caller)
		return 1 + (*APPEND(p->by_caller, p->by_caller_count) = (uint32_t)p->sample_count);
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (p->samples[p->by_caller[middle]].caller < caller)
			low = middle + 1;
		else
			high = middle;
	}
	return 1 + p->by_caller[low];
}

/* Most samples are the first at their locations or with their callers, and need no hashing. */
void profile_add_sample(struct profile *p, const struct sample *sample)
{
	uint32_t next = (uint32_t)p->sample_count + 1, number;
	const struct sample *first;

	if (!sample->caller && !sample->at->first_sample)
		sample->at->first_sample = next;
	number = sample->caller ? first_with_caller(p, sample->caller) : sample->at->first_sample;
	first = number == next ? sample : &p->samples[number - 1];
	/* A sample with a stack follows one without, so its location has a first sample. */
	assert(sample->at->first_sample);
	if (first->at != sample->at || first->context != sample->context ||
	    first->caller != sample->caller)
		number = intmap_number(&p->sample_index,
				       (uint64_t)sample->caller << 32 | sample->at->first_sample,
				       intern_number(sample->context), next);
	memory_need(number && next < UINT32_MAX);
	if (number == next) {
		*APPEND(p->samples, p->sample_count) = *sample;
	} else {
		p->samples[number - 1].count += sample->count;
		p->samples[number - 1].value += sample->value;
	}
}

bool profile_is_clock(const struct eventspec *spec)
{
	return strstr(spec->name, "clock") || strcmp(spec->name, DB_EVENT_TIMER) == 0;
}

uint64_t profile_period_ns(const struct event *event, uint64_t of_clock)
{
	if (eventspec_is_tracepoint(&event->spec))
		return 0;
	if (event->spec.count)
		return profile_is_clock(&event->spec) ? event->spec.count : 0;
	return of_clock;
}

const char *profile_unit(const struct profile *p)
{
	return profile_is_timed(p) ? "seconds" : "samples";
}

struct amount_text profile_amount(const struct profile *p, uint64_t count)
{
	struct amount_text out;

	if (profile_is_timed(p))
		snprintf(out.text, sizeof(out.text), "%.3f", (double)count / PROFILE_US_PER_SEC);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64, count);
	return out;
}

bool profile_has_values(const struct profile *p)
{
	for (size_t i = 0; !profile_is_timed(p) && i < p->sample_count; i++)
		if (p->samples[i].value)
			return true;
	return false;
}

/* By host and CPU, and then in the order of the table. */
static int compare_attributes(const struct db_context *a, const struct db_context *b)
{
	int order = a->host != b->host ? strcmp(a->host, b->host) : COMPARE(a->cpu, b->cpu);

	for (unsigned i = 0; a != b && !order && i < DB_ATTRIBUTE_COUNT; i++) {
		struct db_value left = db_context_get(a, i), right = db_context_get(b, i);

		order = left.text ? strcmp(left.text, right.text)
				  : COMPARE(left.number, right.number);
	}
	return order;
}

static int compare_events(const struct eventspec *a, const struct eventspec *b)
{
	return a->mask != b->mask ? COMPARE(a->mask, b->mask)
				  : strcmp(eventspec_format(a).text, eventspec_format(b).text);
}

static int compare_sets(const void *left, const void *right)
{
	const struct attribute_set *a = *(struct attribute_set *const *)left,
				   *b = *(struct attribute_set *const *)right;

	int order = compare_attributes(a->attributes, b->attributes);

	return order ? order : compare_events(&a->event->spec, &b->event->spec);
}

const struct event **profile_sampled_events(const struct profile *p, size_t *count)
{
	const struct event **events = NULL;

	*count = 0;
	for (size_t i = 0; i < p->set_count; i++) {
		size_t known = 0;

		while (known < *count && events[known] != p->sets[i]->event)
			known++;
		if (known == *count)
			*APPEND(events, *count) = p->sets[i]->event;
	}
	return events;
}

void profile_order_sets(struct profile *p)
{
	array_sort(p->sets, p->set_count, sizeof(struct attribute_set *), compare_sets);
	for (size_t i = 0; i < p->set_count; i++)
		p->sets[i]->index = i;
}

int profile_compare_samples(const void *left, const void *right)
{
	const struct sample *first = left, *second = right;
	const struct context *a = first->context, *b = second->context;
	const struct location *here = first->at, *there = second->at;

	if (a->app != b->app)
		return strcmp(a->app, b->app);
	if (here->image != there->image)
		return COMPARE(here->image->serial, there->image->serial);
	if (here->symbol != there->symbol)
		return COMPARE((uintptr_t)here->symbol, (uintptr_t)there->symbol);
	if (here->address != there->address)
		return COMPARE(here->address, there->address);
	if (a->set != b->set)
		return COMPARE(a->set->index, b->set->index);
	if (a->attributes != b->attributes)
		return compare_attributes(a->attributes, b->attributes);
	return a->interval != b->interval ? COMPARE(a->interval, b->interval)
					  : COMPARE(first->caller, second->caller);
}

static int compare_apps(const void *left, const void *right)
{
	const char *a = (*(struct context *const *)left)->app,
		   *b = (*(struct context *const *)right)->app;

	return a == b ? 0 : strcmp(a, b);
}

static void rank_apps(void)
{
	size_t count = intern_count(&contexts);
	struct context **order = memory_zeroed(count, sizeof(struct context *));

	for (size_t i = 0; i < count; i++)
		order[i] = intern_item(&contexts, i);
	array_sort(order, count, sizeof(struct context *), compare_apps);
	for (size_t i = 0; i < count; i++)
		order[i]->app_rank =
			i ? order[i - 1]->app_rank + (order[i]->app != order[i - 1]->app) : 0;
	free(order);
}

static uint64_t sample_key(const void *item, unsigned n)
{
	const struct sample *s = item;

	if (n == 0)
		return (uint64_t)s->context->app_rank << 32 | s->at->image->serial;
	return n == 1 ? (uintptr_t)s->at->symbol : n == 2 ? s->at->address : s->context->set->index;
}

static void add_up_neighbours(struct profile *p)
{
	size_t kept = 0;

	for (const struct sample *sample = p->samples; sample < p->samples + p->sample_count;
	     sample++) {
		struct sample *last = kept ? &p->samples[kept - 1] : NULL;

		if (last && last->at->address == sample->at->address &&
		    profile_compare_samples(last, sample) == 0) {
			last->count += sample->count;
			last->value += sample->value;
			last->total += sample->total;
		} else {
			p->samples[kept++] = *sample;
		}
	}
	p->sample_count = kept;
}

void profile_fold(struct profile *p)
{
	intmap_free(&p->sample_index);
	intmap_free(&p->frames.branches);
	add_up_neighbours(p); /* so that there are fewer to sort */
	rank_apps();
	sort_by_keys(p->samples, p->sample_count, sizeof(*p->samples), sample_key, 4,
		     profile_compare_samples);
	add_up_neighbours(p);
	for (size_t i = 0; i < p->set_count; i++)
		p->sets[i]->total = 0;
	for (size_t i = 0; p->baseline && i < p->set_count; i++)
		p->baseline->sets[i]->total = 0;
	for (size_t i = 0; i < p->sample_count; i++)
		p->samples[i].context->set->total += p->samples[i].count;
	for (size_t e = 0; e < p->event_count; e++) {
		p->events[e]->total = 0;
		for (size_t i = 0; i < p->set_count; i++)
			p->events[e]->total +=
				p->sets[i]->event == p->events[e] ? p->sets[i]->total : 0;
	}
}

static void free_image(struct hnode *node)
{
	struct image *image = container_of(node, struct image, node);

	image_unload(image);
	free(image);
}

void profile_free(struct profile *p)
{
	htable_clear(&p->images, free_image);
	intern_clear(&p->set_table);
	profile_clear_samples(p);
	free(p->location_chunks);
	free(p->by_caller);
	stack_tree_free(&p->frames);
	calls_free(&p->calls);
	for (size_t i = 0; i < p->event_count; i++)
		free(p->events[i]);
	if (p->baseline)
		profile_free(p->baseline);
	free(p->baseline);
	for (size_t i = 0; i < p->session_count; i++)
		db_snapshot_close(&p->sessions[i]);
	free(p->sessions);
	free(p->events);
	free(p->sets);
	free(p->samples);
	free(p->intervals);
	free(p->runs);
	strlist_free(&p->meta.blind);
	strlist_free(&p->meta.hosts);
	*p = (struct profile){ 0 };
}
