/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The profile sampler reads /proc/profile: a step in bytes, and then a counter of ticks for each
 * step of the kernel's text.  We take differences and never reset it, as others may be reading it
 * too.
 */

#include "daemon/sampler/sampler.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define PROFILE_PATH "/proc/profile"
#define SWITCH_PATH "/sys/kernel/profiling"
#define FINEST_STEP 4
#define BLIND "user code, modules, processes and CPUs, to " SAMPLER_TICK_BLIND
#define WIDE_STEPS "; and its steps are so wide that neighbouring functions share them"

struct counter {
	uint32_t index, value;
};

/* Those that are not 0, by index.  A copy of them all would be as large as the kernel. */
struct counters {
	struct counter *items;
	size_t count;
};

struct profile {
	int fd;
	uint64_t base;
	uint32_t step, last_index;
	struct counters before;
	uint64_t read_at; /* 0 while sampling is off */
};

static bool read_counters(const struct profile *p, struct counters *out)
{
	uint32_t chunk[4096], index = 0;
	ssize_t size;

	*out = (struct counters){ 0 };
	while ((size = pread(p->fd, chunk, sizeof(chunk), ((off_t)index + 1) * 4)) >= 4) {
		for (ssize_t i = 0; i < size / 4; i++, index++) {
			if (!chunk[i])
				continue;
			if (!ARRAY_RESERVE(out->items, out->count))
				return false;
			out->items[out->count++] = (struct counter){ index, chunk[i] };
		}
	}
	return size == 0;
}

static void deliver(struct sampler *s, uint32_t index, uint32_t ticks)
{
	const struct profile *p = s->state;
	struct sample sample = {
		.address = p->base + (uint64_t)index * p->step,
		.cpu = DB_NONE,
		.count = ticks,
		/* Most kernels put all that is outside their own text in the last counter. */
		.mode = index == p->last_index ? SAMPLE_ELSEWHERE : SAMPLE_KERNEL,
	};

	sink_sample(s->sink, &sample);
}

static void take_differences(struct sampler *s)
{
	struct profile *p = s->state;
	uint64_t now = clock_ns();
	struct counters after;

	if (!read_counters(p, &after)) {
		free(after.items);
		return;
	}
	for (size_t i = 0, old = 0; p->read_at && i < after.count; i++) {
		uint32_t ticks = after.items[i].value;

		while (old < p->before.count && p->before.items[old].index < after.items[i].index)
			old++;
		/* One that has fallen has been reset. */
		if (old < p->before.count && p->before.items[old].index == after.items[i].index &&
		    p->before.items[old].value <= ticks)
			ticks -= p->before.items[old].value;
		if (ticks)
			deliver(s, after.items[i].index, ticks);
	}
	if (p->read_at)
		sink_count(s->sink, STAT_OBSERVED_US,
			   (now - p->read_at) / 1000 * s->run->cpu_count);
	free(p->before.items);
	p->before = after;
	p->read_at = now;
}

/* The kernel does the counting, so there is nothing to do between flushes. */
static void drain_profile(struct sampler *s, bool all)
{
	if (all && ((struct profile *)s->state)->read_at)
		take_differences(s);
}

static int enable_profile(struct sampler *s, bool on, UNUSED struct errmsg *err)
{
	take_differences(s);
	if (!on)
		((struct profile *)s->state)->read_at = 0;
	return 0;
}

static int check_profile(const struct sampler *s, struct errmsg *err)
{
	bool is_on = access(PROFILE_PATH, F_OK) == 0;
	long long mode = 1;

	if (is_on && file_read_number(SWITCH_PATH, &mode) == 0 && mode != 1)
		return errmsg_set(err, -ENOTSUP,
				  PROFILE_PATH
				  " is counting something other than time; boot with profile=2");
	if (!is_on && access(SWITCH_PATH, F_OK) < 0)
		return errmsg_set(err, -ENOTSUP,
				  "there is neither " PROFILE_PATH " nor " SWITCH_PATH
				  "; mount sysfs, or boot a kernel with CONFIG_PROFILING and the "
				  "parameter profile=2");
	if (is_on ? access(PROFILE_PATH, R_OK) < 0 : access(SWITCH_PATH, W_OK) < 0)
		return errmsg_set(err, -EACCES,
				  "permission denied to use " PROFILE_PATH "; run as root");
	if (s->settings->callgraph)
		return errmsg_set(err, -ENOTSUP,
				  PROFILE_PATH " has no call stacks; give --callgraph=0");
	return sampler_refuse_events(s, err);
}

static int open_profile(struct sampler *s, struct errmsg *err)
{
	int result = check_profile(s, err);
	struct profile *p;
	struct stat st;

	if (result < 0 || (result = sampler_use_timer(s, "kernel tick", err)) < 0)
		return result;
	if (access(PROFILE_PATH, F_OK) < 0) {
		result = file_write_text(SWITCH_PATH, "2");
		if (result < 0)
			return errmsg_file(err, result, "cannot switch on " PROFILE_PATH);
		log_line("switched on " PROFILE_PATH ", which lasts until the next boot");
	}
	p = s->state = calloc(1, sizeof(*p));
	if (!p || !sink_kernel_base(s->sink, &p->base))
		return errmsg_nomem(err);
	p->fd = file_open_regular(AT_FDCWD, PROFILE_PATH, &st);
	result = p->fd < 0 ? p->fd : file_read_at(p->fd, &p->step, sizeof(p->step), 0);
	if (result < 0)
		return errmsg_file(err, result, "cannot read " PROFILE_PATH);
	p->last_index = (uint32_t)(st.st_size / 4 - 2);
	s->run->frequency = 0;
	s->run->blind = p->step <= FINEST_STEP ? BLIND : BLIND WIDE_STEPS;
	s->interval_ns = NS_PER_SEC;
	sink_configure(s->sink, false, 0);
	return 0;
}

static void close_profile(struct sampler *s)
{
	struct profile *p = s->state;

	if (p->fd > 0)
		close(p->fd);
	free(p->before.items);
	free(p);
}

const struct sampler_ops profile_sampler = {
	.name = "profile",
	.is_anonymous = true,
	.sees = "the kernel image alone, by the tick; only by name, as it stays on until reboot",
	.check = check_profile,
	.open = open_profile,
	.enable = enable_profile,
	.drain = drain_profile,
	.close = close_profile,
};
