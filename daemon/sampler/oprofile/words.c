/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/oprofile/words.h"

enum {
	CODE_TASK = 1,
	CODE_CPU,
	CODE_COOKIE,
	CODE_KERNEL,
	CODE_USER,
	CODE_MODULE_LOADED,
	CODE_TGID,
	CODE_TRACE_BEGIN,
	CODE_TRACE_END,
	CODE_HYPERVISOR,
};

#define MAX_FRAMES 128

/* What holds until it is replaced.  Nothing carries over from one batch to the next. */
struct context {
	struct sample sample;
	uint64_t cookie, app_cookie;
	bool has_mode, has_task, wanted;
	enum {
		TRACE_NONE,
		TRACE_SAMPLE_NEXT,
		TRACE_FRAMES
	} trace;

	/* A sample waits here for the frames that follow it. */
	struct sample held; /* its count is 0 if there is none */
	uint64_t held_cookie;
	uint64_t frames[MAX_FRAMES], cookies[MAX_FRAMES];
	size_t frame_count;
};

static uint64_t next_word(const struct words *w, struct cursor *in)
{
	return cursor_uint(in, w->setup->word_size, HOST_IS_BIG_ENDIAN);
}

static void deliver(struct words *w, const struct sample *sample, uint64_t cookie)
{
	if (sample->mode == SAMPLE_USER && cookie)
		sink_sample_in(w->sink, sample, cookies_find(&w->cookies, cookie));
	else if (sample->mode == SAMPLE_USER)
		sink_sample_without_file(w->sink, sample);
	else
		sink_sample(w->sink, sample);
}

/* A trace never crosses from the kernel to user code, so none there is known to be whole. */
static void end_trace(struct words *w, struct context *ctx)
{
	struct callers callers = { .has_user_side = true };
	struct mapping *mappings[MAX_FRAMES];

	if (!ctx->held.count)
		return;
	if (ctx->held.mode == SAMPLE_KERNEL) {
		/* Some ports begin with the sampled address itself. */
		bool repeats = ctx->frame_count && ctx->frames[0] == ctx->held.address;

		callers.kernel = ctx->frames + repeats;
		callers.kernel_count = ctx->frame_count - repeats;
		callers.has_user_side = ctx->held.tgid;
	} else {
		callers.chain = ctx->frames;
		callers.chain_mappings = mappings;
		callers.chain_count = cookies_find_all(&w->cookies, ctx->held_cookie, ctx->cookies,
						       ctx->frame_count, mappings);
	}
	ctx->held.callers = w->has_stacks ? &callers : NULL;
	deliver(w, &ctx->held, ctx->held_cookie);
	ctx->held = (struct sample){ 0 };
	ctx->frame_count = 0;
}

static void begin_task(struct words *w, struct context *ctx)
{
	const struct mapping *app =
		ctx->app_cookie ? cookies_find(&w->cookies, ctx->app_cookie) : NULL;

	ctx->has_task = true;
	ctx->wanted = !w->is_wanted || w->is_wanted(w->context, ctx->sample.tgid);
	if (ctx->wanted)
		SINK_SIDEBAND(w->sink, SIDEBAND_TASK, .tgid = ctx->sample.tgid,
			      .tid = ctx->sample.tid, .mapping = app);
}

/* False for a code whose length we do not know. */
static bool take_code(struct words *w, struct context *ctx, uint64_t code, struct cursor *in)
{
	if (code != CODE_COOKIE)
		end_trace(w, ctx);
	switch (code) {
	case CODE_TASK:
		ctx->sample.tid = (uint32_t)next_word(w, in);
		ctx->app_cookie = next_word(w, in);
		ctx->has_task = false;
		return true;
	case CODE_TGID:
		ctx->sample.tgid = (uint32_t)next_word(w, in);
		if (!in->bad)
			begin_task(w, ctx);
		return true;
	case CODE_CPU:
		*ctx = (struct context){ .sample = { .time = ctx->sample.time,
						     .count = 1,
						     .cpu = (uint32_t)next_word(w, in) } };
		if (!in->bad && ctx->sample.cpu < w->cpu_limit)
			w->batch_begun[ctx->sample.cpu] = true;
		return true;
	case CODE_COOKIE:
		ctx->cookie = next_word(w, in);
		return true;
	case CODE_KERNEL:
	case CODE_USER:
	case CODE_HYPERVISOR:
		ctx->sample.mode = code == CODE_KERNEL ? SAMPLE_KERNEL
				   : code == CODE_USER ? SAMPLE_USER
						       : SAMPLE_ELSEWHERE;
		ctx->has_mode = true;
		return true;
	case CODE_MODULE_LOADED:
		SINK_SIDEBAND(w->sink, SIDEBAND_MODULES_CHANGED);
		return true;
	case CODE_TRACE_BEGIN:
		ctx->trace = TRACE_SAMPLE_NEXT;
		return true;
	default:
		return code == CODE_TRACE_END;
	}
}

static void take_sample(struct words *w, struct context *ctx, uint64_t address, uint64_t counter)
{
	int event = counter < ARRAY_SIZE(w->setup->event_of) ? w->setup->event_of[counter] : -1;

	if (ctx->trace == TRACE_FRAMES) {
		if (ctx->held.count && ctx->frame_count < MAX_FRAMES) {
			ctx->frames[ctx->frame_count] = address;
			ctx->cookies[ctx->frame_count++] = ctx->cookie;
		}
		return;
	}
	if (ctx->trace == TRACE_SAMPLE_NEXT)
		ctx->trace = TRACE_FRAMES;
	ctx->sample.address = address;
	ctx->sample.event = (uint32_t)event;
	if (event < 0 || !ctx->has_mode || !ctx->has_task || !ctx->wanted ||
	    w->setup->unwanted_modes[event] >> ctx->sample.mode & 1) {
		sink_count(w->sink, STAT_PACED, event == 0);
		sink_lost(w->sink,
			  event < 0			   ? STAT_LOST_MALFORMED
			  : ctx->has_mode && ctx->has_task ? STAT_FILTERED
							   : STAT_LOST_DRIVER,
			  1);
	} else if (ctx->trace == TRACE_FRAMES) {
		ctx->held = ctx->sample;
		ctx->held_cookie = ctx->cookie;
	} else {
		deliver(w, &ctx->sample, ctx->cookie);
	}
}

void words_decode(struct words *w, const void *data, size_t size, uint64_t time)
{
	const uint64_t escape = w->setup->word_size == 4 ? UINT32_MAX : UINT64_MAX;
	struct context ctx = { .sample = { .time = time, .count = 1 } };
	struct cursor in = cursor_over(data, size);

	w->cookies.round++;
	while (in.left) {
		uint64_t first = next_word(w, &in), second = next_word(w, &in);

		/* A full buffer may end within a record, which the driver counts as lost. */
		if (in.bad)
			break;
		if (first != escape) {
			take_sample(w, &ctx, first, second);
		} else if (!take_code(w, &ctx, second, &in)) {
			sink_lost(w->sink, STAT_LOST_MALFORMED, in.left / w->setup->word_size / 2);
			break;
		}
	}
	end_trace(w, &ctx);
}
