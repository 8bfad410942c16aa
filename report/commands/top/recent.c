/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/top/recent.h"

#include <sys/socket.h>

#include "libdb/format/live.h"
#include "libdb/session/client.h"
#include "libutil/os/clock.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/select/loader.h"

#define MAX_MESSAGES 256 /* at a time, so that keys are still heard */
#define JIT_REFRESH_MS 10000

int recent_open(struct recent *r, struct query *query, struct errmsg *err)
{
	static const struct db_event any = { .spec.name = "any", .description = "" };
	struct spec specs[2] = { 0 };
	int sides = query_parse(query, specs, err);

	*r = (struct recent){ .fd = -1, .query = query, .spec = specs[0] };
	spec_free(&specs[1]);
	if (sides < 0 || !(r->session_dir = query_locate(query, &r->spec, err)))
		return -EINVAL;
	if (sides > 1 || !spec_is_of_present(&r->spec))
		return errmsg_set(err, -EINVAL,
				  "--top shows what is running now; select only images, processes "
				  "and other attributes");
	r->set = profile_set(
		&r->profile,
		&(struct attribute_set){ .event = profile_add_event(&r->profile, &any, 0),
					 .attributes = profile_attributes(&DB_NO_CONTEXT, 0) });
	r->fd = client_watch(r->session_dir, err);
	return MIN(r->fd, 0);
}

void recent_close(struct recent *r)
{
	if (r->fd >= 0)
		close(r->fd);
	spec_free(&r->spec);
	profile_free(&r->profile);
	free(r->samples);
}

static void take_message(struct recent *r, const void *message, size_t size)
{
	struct loader loader = { .profile = &r->profile, .session_dir = r->session_dir };
	struct recent_sample sample = { .arrived_ms = clock_ms() };
	const char *record = NULL;
	struct live_reader in;
	bool selected = false;

	for (bool ours = live_open(&in, message, size); ours && live_next(&in);) {
		/* The name points into the message, so it is the same until a new record comes. */
		if (!sample.image || in.image.name != record || in.is_new_context) {
			record = in.image.name;
			sample.image = loader_image(
				&loader, &in.image,
				in.image.kind == DB_IMAGE_ANON ? &in.context : &DB_NO_CONTEXT);
		}
		if (in.count && (in.is_new_context || !sample.context))
			sample.context = profile_context((struct context){
				.app = memory_intern(""),
				.set = r->set,
				.attributes = profile_attributes(
					&in.context, ~db_attributes_with(DB_ATTR_OF_FRAME)) });
		if (in.count)
			selected = spec_takes_context(&r->spec, &in.context) &&
				   spec_takes_image(&r->spec,
						    *in.context.app ? in.context.app : record,
						    &in.image, sample.image->name);
		sample.offset = in.offset;
		sample.count = in.count;
		if (selected)
			*APPEND(r->samples, r->count) = sample;
	}
	r->missed += in.lost;
	live_close(&in);
}

void recent_receive(struct recent *r)
{
	static uint8_t message[LIVE_MAX_MESSAGE];
	uint64_t now = clock_ms();
	size_t old = 0;

	for (int i = 0; r->fd >= 0 && i < MAX_MESSAGES; i++) {
		ssize_t size = recv(r->fd, message, sizeof(message), MSG_DONTWAIT);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (size > 0) {
			take_message(r, message, (size_t)size);
		} else {
			close(r->fd);
			r->fd = -1;
		}
	}
	while (r->fd >= 0 && old < r->count &&
	       r->samples[old].arrived_ms + 1000 * RECENT_SECONDS < now)
		old++;
	if (old)
		memmove(r->samples, r->samples + old, (r->count -= old) * sizeof(*r->samples));
}

/* The collector writes JIT maps and its copy of the vdso only when it flushes, so retry those. */
static void reload_what_grows(struct recent *r)
{
	if (clock_ms() - r->refreshed_ms < JIT_REFRESH_MS)
		return;
	r->refreshed_ms = clock_ms();
	htable_for_each(node, &r->profile.images) {
		struct image *image = container_of(node, struct image, node);

		if (image->recorded.kind == DB_IMAGE_ANON ||
		    (image->recorded.kind == DB_IMAGE_VDSO && !image->object)) {
			image_unload(image);
			image->loaded = false;
		}
	}
}

/* The node of the callers from "first" up to "end". */
static uint32_t add_callers(struct profile *p, const struct recent_sample *first,
			    const struct recent_sample *end)
{
	uint32_t node = stack_tree_child(&p->frames, 0, DB_STACK_WHOLE);

	while (node && end > first) {
		end--;
		node = stack_tree_child(&p->frames, node,
					profile_add_location(p, end->image, end->offset));
	}
	memory_need(node);
	return node;
}

void recent_look(struct recent *r)
{
	const struct recent_sample *end = r->samples + r->count;
	struct profile *p = &r->profile;

	profile_clear_samples(p);
	stack_tree_free(&p->frames);
	p->meta.has_stacks = false;
	for (const struct recent_sample *s = r->samples, *next; s < end; s = next) {
		struct sample sample = {
			profile_location(p, profile_add_location(p, s->image, s->offset)),
			s->context,
			0,
			0,
			0,
			0
		};

		for (next = s + 1; next < end && !next->count;)
			next++;
		if (next > s + 1) {
			profile_add_sample(p, &sample); /* a location's first has no callers */
			sample.caller = add_callers(p, s + 1, next);
			p->meta.has_stacks = true;
		}
		sample.count = s->count;
		profile_add_sample(p, &sample);
	}
	reload_what_grows(r);
	resolve_profile(p, &r->query->search,
			RESOLVE_SYMBOLS | RESOLVE_ALL_SYMBOLS | RESOLVE_DEBUG_FILES);
	query_filter(r->query, p);
}
