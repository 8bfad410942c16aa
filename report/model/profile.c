/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/profile.h"

#include "report/base/memory.h"
#include "report/model/leaves.h"

const struct event *profile_add_event(struct profile *p, const struct db_event *recorded,
				      uint32_t key)
{
	struct event *event;

	for (size_t i = 0; i < p->event_count; i++)
		if (p->events[i]->key == key)
			return p->events[i];
	event = memory_zeroed(1, sizeof(*event));
	*event = (struct event){ key, recorded->spec, memory_intern(recorded->spec.name),
				 memory_intern(recorded->description), 0 };
	for (size_t i = 0; i < p->event_count; i++) {
		if (strcmp(p->events[i]->spec.name, event->spec.name) == 0) {
			p->events[i]->label =
				memory_intern(eventspec_format(&p->events[i]->spec).text);
			event->label = memory_intern(eventspec_format(&event->spec).text);
		}
	}
	return *APPEND(p->events, p->event_count) = event;
}

struct class *profile_class(struct profile *p, const struct class *wanted)
{
	const uint32_t key[] = { wanted->event->key, wanted->tgid, wanted->tid, wanted->cpu };
	uint64_t hash = hash_bytes((uintptr_t)wanted->origin, key, sizeof(key));
	struct class *class = NULL;

	htable_for_each_match(node, &p->class_table, hash) {
		struct class *c = container_of(node, struct class, node);

		if (c->event == wanted->event && c->tgid == wanted->tgid && c->tid == wanted->tid &&
		    c->cpu == wanted->cpu && c->origin == wanted->origin)
			class = c;
	}
	if (!class) {
		class = memory_zeroed(1, sizeof(*class));
		*class = *wanted;
		class->index = p->class_count;
		*APPEND(p->classes, p->class_count) = class;
		htable_insert(&p->class_table, &class->node, hash);
	}
	return class;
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

struct site *profile_site(struct profile *p, struct image *image, uint64_t offset)
{
	uint64_t hash = hash_mix(offset + ((uint64_t)image->serial << 40));
	struct site *site;

	htable_for_each_match(node, &p->sites, hash) {
		site = container_of(node, struct site, node);
		if (site->image == image && site->offset == offset)
			return site;
	}
	site = memory_lasting(sizeof(*site));
	*site = (struct site){ .image = image, .offset = offset, .address = offset };
	htable_insert(&p->sites, &site->node, hash);
	return site;
}

static struct frame *add_frame(struct profile *p, struct frame key)
{
	struct frame *frame = memory_lasting(sizeof(*frame));

	*frame = key;
	frame->serial = ++p->frame_count;
	return frame;
}

static struct frame *find_frame(struct profile *p, struct frame key)
{
	uint64_t hash = hash_mix(3 * (uintptr_t)key.caller + (uintptr_t)key.site + key.end);
	struct frame *frame;

	htable_for_each_match(node, &p->frames, hash) {
		frame = container_of(node, struct frame, node);
		if (frame->caller == key.caller && frame->site == key.site && frame->end == key.end)
			return frame;
	}
	frame = add_frame(p, key);
	htable_insert(&p->frames, &frame->node, hash);
	return frame;
}

struct frame *profile_frame(struct profile *p, struct frame *caller, struct site *site)
{
	struct frame key = { .caller = caller, .site = site, .end = caller->end };

	if (!caller->first_callee)
		caller->first_callee = add_frame(p, key);
	return caller->first_callee->site == site ? caller->first_callee : find_frame(p, key);
}

struct frame *profile_root(struct profile *p, enum db_stack_end end)
{
	return find_frame(p, (struct frame){ .end = end });
}

static int compare_events(const struct eventspec *a, const struct eventspec *b)
{
	return a->mask != b->mask ? COMPARE(a->mask, b->mask)
				  : strcmp(eventspec_format(a).text, eventspec_format(b).text);
}

static int compare_classes(const void *left, const void *right)
{
	const struct class *a = *(struct class *const *)left, *b = *(struct class *const *)right;

	if (a->origin && b->origin && a->origin->host != b->origin->host)
		return strcmp(a->origin->host, b->origin->host);
	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	if (a->tgid != b->tgid)
		return COMPARE(a->tgid, b->tgid);
	return a->tid != b->tid ? COMPARE(a->tid, b->tid)
				: compare_events(&a->event->spec, &b->event->spec);
}

const struct event **profile_sampled_events(const struct profile *p, size_t *count)
{
	const struct event **events = NULL;

	*count = 0;
	for (size_t i = 0; i < p->class_count; i++) {
		size_t known = 0;

		while (known < *count && events[known] != p->classes[i]->event)
			known++;
		if (known == *count)
			*APPEND(events, *count) = p->classes[i]->event;
	}
	return events;
}

void profile_order_classes(struct profile *p)
{
	array_sort(p->classes, p->class_count, sizeof(struct class *), compare_classes);
	for (size_t i = 0; i < p->class_count; i++)
		p->classes[i]->index = i;
}

int profile_compare_leaves(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;

	if (a->app != b->app)
		return strcmp(a->app, b->app);
	if (a->image != b->image)
		return COMPARE(a->image->serial, b->image->serial);
	if (a->symbol != b->symbol)
		return COMPARE((uintptr_t)a->symbol, (uintptr_t)b->symbol);
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->class != b->class)
		return COMPARE(a->class->index, b->class->index);
	if (a->thread != b->thread)
		return strcmp(a->thread ? a->thread : "", b->thread ? b->thread : "");
	if (a->interval != b->interval)
		return COMPARE(a->interval, b->interval);
	return COMPARE(a->caller ? a->caller->serial : 0, b->caller ? b->caller->serial : 0);
}

static void add_up_neighbours(struct profile *p)
{
	size_t kept = 0;

	for (const struct leaf *leaf = p->leaves; leaf < p->leaves + p->leaf_count; leaf++) {
		struct leaf *last = kept ? &p->leaves[kept - 1] : NULL;

		if (last && last->address == leaf->address &&
		    profile_compare_leaves(last, leaf) == 0) {
			last->count += leaf->count;
			last->total += leaf->total;
		} else {
			p->leaves[kept++] = *leaf;
		}
	}
	p->leaf_count = kept;
}

void profile_fold(struct profile *p)
{
	add_up_neighbours(p); /* so that there are fewer to sort */
	leaves_sort(p->leaves, p->leaf_count);
	add_up_neighbours(p);
	for (size_t i = 0; i < p->class_count; i++)
		p->classes[i]->total = 0;
	for (size_t i = 0; p->baseline && i < p->class_count; i++)
		p->baseline->classes[i]->total = 0;
	for (size_t i = 0; i < p->leaf_count; i++)
		p->leaves[i].class->total += p->leaves[i].count;
	for (size_t e = 0; e < p->event_count; e++) {
		p->events[e]->total = 0;
		for (size_t i = 0; i < p->class_count; i++)
			p->events[e]->total +=
				p->classes[i]->event == p->events[e] ? p->classes[i]->total : 0;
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
	htable_clear(&p->class_table, htable_free_node);
	htable_clear(&p->sites, NULL);
	htable_clear(&p->frames, NULL);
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
	free(p->classes);
	free(p->leaves);
	free(p->intervals);
	strlist_free(&p->facts.blind);
	strlist_free(&p->facts.hosts);
	*p = (struct profile){ 0 };
}
