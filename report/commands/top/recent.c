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

int recent_open(struct recent *r, const struct query *query, struct errmsg *err)
{
	static const struct db_event any = { .spec.name = "any", .description = "" };
	struct spec specs[2] = { 0 };
	int sides = query_parse(query, specs, err);

	*r = (struct recent){ .fd = -1, .query = query, .spec = specs[0] };
	spec_free(&specs[1]);
	if (sides < 0 || !(r->session_dir = query_locate(query, &r->spec, err)))
		return -EINVAL;
	if (sides > 1 || !spec_is_of_images(&r->spec) || query->through.count)
		return errmsg_set(
			err, -EINVAL,
			"--top shows what is running now; select only images and processes");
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

static const char *process_of(const struct db_context *context)
{
	return memory_intern_printf("%-8" PRIu32 "%s", context->tgid,
				    *context->app   ? path_base(context->app)
				    : context->tgid ? "[kernel]"
						    : "[idle]");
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
		if (in.image.name != record || in.is_new_context) {
			record = in.image.name;
			sample.context = profile_context(
				(struct context){ .app = process_of(&in.context), .set = r->set });
			sample.image = loader_image(&loader, &in.image, &in.context);
			selected = spec_takes_context(&r->spec, &in.context) &&
				   spec_takes_image(&r->spec,
						    *in.context.app ? in.context.app : record,
						    &in.image, sample.image->name);
		}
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

/* What the collector keeps of generated code and of the vdso comes only with its flushes. */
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

void recent_look(struct recent *r)
{
	struct profile *p = &r->profile;

	profile_clear_samples(p);
	for (const struct recent_sample *s = r->samples; s < r->samples + r->count; s++)
		profile_add_sample(
			p, &(struct sample){ profile_location(p, profile_add_location(p, s->image,
										      s->offset)),
					     s->context, .count = s->count });
	reload_what_grows(r);
	resolve_profile(p, &r->query->search,
			RESOLVE_SYMBOLS | RESOLVE_ALL_SYMBOLS | RESOLVE_DEBUG_FILES);
	resolve_filter(p, &r->query->include, &r->query->exclude, false);
}
