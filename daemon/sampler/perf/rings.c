/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/perf/rings.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "daemon/host/machine.h"
#include "libutil/os/log.h"

#define RING_SECONDS 1
#define LEAST_USUAL_RING_SIZE (256 << 10)
#define MIN_RING_SIZE (16 << 10)
#define MAX_RING_SIZE (256 << 20)
#define SAMPLE_SIZE 32
#define STACK_OVERHEAD 1024 /* registers and the kernel's callers */
#define MIN_STACKS 4
#define FEW_CPUS 8
#define ATTACH_ATTEMPTS 8
#define SW_BPF_OUTPUT 10	/* which older headers lack */
#define WALKED_SAMPLE_SIZE 2048 /* with its share of the copies */

static void close_ring(struct perf_rings *p, size_t index)
{
	struct perf_ring *ring = &p->stream.rings[index];
	struct perf_channel *channel = &p->channels[index];

	if (ring->page)
		munmap(ring->page, p->page_size + ring->size);
	*ring = (struct perf_ring){ 0 };
	for (size_t i = 0; i < channel->count; i++)
		close(channel->fds[i]);
	if (channel->output)
		close(channel->output);
	free(channel->fds);
	*channel = (struct perf_channel){ 0 };
	p->wakers[index] = (struct pollfd){ .fd = -1 };
}

void perf_rings_close(struct perf_rings *p, size_t first, size_t count)
{
	for (size_t i = 0; p->channels && p->wakers && i < count; i++)
		close_ring(p, first + i);
}

static size_t size_of_ring(const struct perf_rings *p, size_t index)
{
	return index % p->per_cpu ? p->ring_size : MIN(p->sideband_size, p->ring_size);
}

static bool is_of_switches(const struct perf_rings *p, size_t index)
{
	return p->plan.has_switches && index % p->per_cpu == p->per_cpu - 1;
}

static int map_ring(struct perf_rings *p, size_t index, int fd)
{
	size_t slot = index % p->per_cpu, size = size_of_ring(p, index);
	uint8_t *memory =
		mmap(NULL, p->page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return errno == EPERM || errno == ENOMEM ? -ENOBUFS : -errno;
	p->stream.rings[index] = (struct perf_ring){
		.page = (void *)memory,
		.data = memory + p->page_size,
		.size = (uint32_t)size,
		.cpu = (uint32_t)(index / p->per_cpu),
		.event = is_of_switches(p, index) ? PERF_STREAM_SWITCHES
			 : slot			  ? (uint32_t)slot - 1
						  : PERF_STREAM_SIDEBAND,
	};
	p->wakers[index] = (struct pollfd){ .fd = fd, .events = POLLIN };
	return 0;
}

/* Makes the program take an event's samples, and write to the event's ring. */
static int hand_to_unwinder(struct perf_rings *p, size_t index, int fd,
			    const struct perf_event_attr *like)
{
	struct perf_event_attr attr =
		perf_attr_for(&(struct event_code){ PERF_TYPE_SOFTWARE, { SW_BPF_OUTPUT }, NULL });
	const struct unwinder *unwinder = p->plan.callers.unwinder;
	struct perf_channel *channel = &p->channels[index];
	unsigned cpu = (unsigned)(index / p->per_cpu);
	int result;

	if (!UNWINDER_IS_OPEN(unwinder))
		return 0;
	if ((result = unwinder_attach(unwinder, fd, is_of_switches(p, index))) < 0 ||
	    channel->output)
		return result;
	attr.sample_type = PERF_STREAM_SAMPLE_TYPE | PERF_SAMPLE_RAW;
	attr.read_format = like->read_format;
	attr.sample_period = attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = like->clockid;
	if ((result = perf_open(&attr, -1, (int)cpu)) < 0)
		return result;
	channel->output = result;
	if (ioctl(channel->output, PERF_EVENT_IOC_SET_OUTPUT, fd) < 0)
		return -errno;
	return unwinder_set_output(unwinder, cpu, channel->output, is_of_switches(p, index));
}

/* The descriptor; 0 if the ring's kind of core lacks its event; or -errno. */
static int add_to_ring(struct perf_rings *p, size_t index, uint32_t tid)
{
	size_t slot = index % p->per_cpu;
	unsigned cpu = (unsigned)(index / p->per_cpu);
	struct perf_event_attr attr = p->plan.sideband;
	struct perf_channel *channel = &p->channels[index];
	int fd, result;

	if (slot && !perf_plan_fit(&p->plan, slot - 1, cpu, &attr)) {
		p->skips_cpus = true;
		return 0;
	}
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(size_of_ring(p, index) / 8 * (slot ? 3 : 2));
	if (!ARRAY_RESERVE(channel->fds, channel->count))
		return -ENOMEM;
	fd = perf_open(&attr, slot && p->plan.by_cpu ? -1 : (pid_t)tid, (int)cpu);
	if (fd < 0)
		return fd;
	channel->fds[channel->count++] = fd;
	if (channel->count == 1)
		result = map_ring(p, index, fd);
	else
		result = ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->fds[0]) < 0 ? -errno : 0;
	if (result == 0 && slot)
		result = hand_to_unwinder(p, index, fd, &attr);
	return result < 0 ? result : fd;
}

static int open_ring(struct perf_rings *p, size_t index)
{
	for (size_t i = 0; i < p->tid_count; i++) {
		int fd = add_to_ring(p, index, p->tids[i]);

		if (fd <= 0 && fd != -ESRCH)
			return fd;
	}
	return p->channels[index].count ? 0 : -ESRCH;
}

static bool is_on(const struct perf_rings *p, size_t index, bool sampling)
{
	return sampling && index % p->per_cpu && !(is_of_switches(p, index) && p->skips_switches);
}

int perf_rings_attach(struct perf_rings *p, uint32_t tid, bool on)
{
	for (size_t index = 0; index < p->stream.ring_count; index++) {
		int fd = p->channels[index].count ? add_to_ring(p, index, tid) : 0;

		if (fd < 0)
			return fd;
		if (fd && is_on(p, index, on))
			ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	return 0;
}

static void add_reading(struct perf_reading *sum, int fd)
{
	struct perf_reading one = { 0 };

	if (read(fd, &one, sizeof(one)) < 0)
		return;
	sum->enabled_ns += one.enabled_ns;
	sum->running_ns += one.running_ns;
	sum->lost += one.lost;
}

struct perf_reading perf_rings_read(const struct perf_channel *channel)
{
	struct perf_reading sum = channel->closed, written = { 0 };

	for (size_t i = 0; i < channel->count; i++)
		add_reading(&sum, channel->fds[i]);
	if (channel->output)
		add_reading(&written, channel->output);
	sum.lost += written.lost;
	return sum;
}

/* The first descriptor has the ring, and so stays. */
void perf_rings_prune(struct perf_rings *p)
{
	for (struct perf_channel *c = p->channels; c < p->channels + p->stream.ring_count; c++) {
		for (size_t i = c->count; i-- > 1;) {
			struct pollfd state = { .fd = c->fds[i] };

			if (poll(&state, 1, 0) <= 0 || !(state.revents & POLLHUP))
				continue;
			add_reading(&c->closed, state.fd);
			close(state.fd);
			c->fds[i] = c->fds[--c->count];
		}
	}
}

int perf_rings_open_cpu(struct perf_rings *p, size_t cpu, size_t *slot)
{
	for (*slot = 0; *slot < p->per_cpu; ++*slot) {
		int result = open_ring(p, cpu * p->per_cpu + *slot);

		if (result < 0) {
			bool is_offline = result == -ENODEV || (result == -EINVAL && cpu);

			perf_rings_close(p, cpu * p->per_cpu, p->per_cpu);
			return is_offline && (*slot == 0 || p->plan.by_cpu) ? 0 : result;
		}
	}
	return 1;
}

/* A ring has to hold a few samples, even if they then have less of their stacks. */
static void shrink_rings(struct perf_rings *p)
{
	p->ring_size /= 2;
	if (UNWINDER_IS_OPEN(p->plan.callers.unwinder) ||
	    p->plan.callers.memory_size <= p->ring_size / MIN_STACKS)
		return;
	p->plan.callers.memory_size = (uint32_t)(p->ring_size / MIN_STACKS);
	p->sideband_size = MAX(p->ring_size / 2, p->page_size);
	p->copies_less = true;
	for (size_t i = 0; i < p->per_cpu - 1; i++)
		perf_callers_ask(&p->plan.callers, &p->plan.events[i]);
}

static int open_cpus(struct perf_rings *p, const struct sampler *s, struct errmsg *err)
{
	for (size_t cpu = 0, slot; cpu < p->stream.ring_count / p->per_cpu;) {
		int result = perf_rings_open_cpu(p, cpu++, &slot);

		if (result >= 0)
			continue;
		perf_rings_close(p, 0, p->stream.ring_count);
		if (result != -ENOBUFS)
			return perf_plan_explain(
				s, slot ? s->run->events[slot - 1].spec.name : NULL, result, err);
		if (p->ring_size <= MAX(MIN_RING_SIZE, p->page_size))
			return errmsg_set(err, -EACCES,
					  "cannot lock memory for the sample buffers; raise ulimit "
					  "-l or kernel.perf_event_mlock_kb");
		shrink_rings(p);
		cpu = 0;
	}
	return 0;
}

/* Of all the processes that are selected.  The caller frees *tids. */
static void list_threads(const struct selection *selection, uint32_t **tids, size_t *count)
{
	size_t process_count, own_count;
	uint32_t *tgids = selection_list(selection, &process_count), *own;

	*tids = NULL;
	*count = 0;
	for (size_t i = 0; i < process_count; i++) {
		procfs_list(tgids[i], &own, &own_count);
		for (size_t j = 0; j < own_count && ARRAY_RESERVE(*tids, *count); j++)
			(*tids)[(*count)++] = own[j];
		free(own);
	}
	free(tgids);
}

/* Whether there is a thread that we did not attach to. */
static bool has_new_thread(const struct perf_rings *p, const struct selection *selection)
{
	size_t count, known = 0;
	uint32_t *tids;

	list_threads(selection, &tids, &count);
	for (size_t i = 0; known < count && i < p->tid_count; i++)
		known += tids[known] == p->tids[i];
	free(tids);
	return known < count;
}

/*
 * A thread that starts while we attach may inherit all of our events, some or none.  Attaching to
 * it could count it twice, so we start again.
 */
static int attach(struct perf_rings *p, const struct sampler *s, struct errmsg *err)
{
	/* Until a process is found by name, the rings belong to our own thread. */
	if (s->target.scope != DB_SCOPE_PROCESS || !s->target.pid) {
		if (!ARRAY_RESERVE(p->tids, 0))
			return errmsg_nomem(err);
		p->tids[0] = s->target.scope == DB_SCOPE_SYSTEM ? UINT32_MAX : s->target.pid;
		p->tid_count = 1;
		return open_cpus(p, s, err);
	}
	for (int attempt = 1;; attempt++) {
		int result;

		free(p->tids);
		list_threads(s->target.selection, &p->tids, &p->tid_count);
		result = open_cpus(p, s, err);
		if (result < 0 || !has_new_thread(p, s->target.selection))
			return result;
		if (attempt == ATTACH_ATTEMPTS) {
			log_line(
				"warning: threads that started while the collector attached may be "
				"missed");
			return 0;
		}
		perf_rings_close(p, 0, p->stream.ring_count);
	}
}

static size_t round_ring_size(const struct perf_rings *p, uint64_t wanted)
{
	size_t size = MAX(MIN_RING_SIZE, p->page_size);

	while (size < MIN(wanted, MAX_RING_SIZE))
		size *= 2;
	return size;
}

/*
 * A ring outlasts a slow sync.  With stacks it holds an eighth of a second; but all together take a
 * 32nd of memory at most.
 */
static void choose_ring_sizes(struct perf_rings *p, const struct sampler *s)
{
	uint64_t samples = s->settings->cpu_buffer_size, hz = settings_frequency(s->settings);
	uint64_t each = p->plan.callers.memory_size + STACK_OVERHEAD;
	uint64_t share = (uint64_t)sysconf(_SC_PHYS_PAGES) * p->page_size / 64 /
			 (s->run->cpu_count * (p->per_cpu - 1));
	uint64_t usual = MAX(MIN(RING_SECONDS * hz * SAMPLE_SIZE, share), LEAST_USUAL_RING_SIZE);

	p->ring_size = round_ring_size(p, samples ? samples * SAMPLE_SIZE : usual);
	p->sideband_size = samples ? p->ring_size : round_ring_size(p, LEAST_USUAL_RING_SIZE);
	if (!s->settings->callgraph)
		return;
	if (UNWINDER_IS_OPEN(p->plan.callers.unwinder)) {
		/* Room for copies spares wakes.  Many CPUs share each wake, and so need less. */
		each = s->run->cpu_count <= FEW_CPUS ? 2 * WALKED_SAMPLE_SIZE : WALKED_SAMPLE_SIZE;
		p->sideband_size /= 2;
	}
	usual = samples ? samples * each : MIN(hz / 8 * each, share);
	p->ring_size =
		round_ring_size(p, MAX(usual, MAX(MIN_STACKS * each, LEAST_USUAL_RING_SIZE)));
	p->stream.callers = &p->plan.callers;
}

int perf_rings_switch(struct perf_rings *p, size_t first, size_t count, bool on)
{
	for (size_t index = first; index < first + count; index++)
		for (size_t i = 0; index % p->per_cpu && i < p->channels[index].count; i++)
			if (ioctl(p->channels[index].fds[i],
				  is_on(p, index, on) ? PERF_EVENT_IOC_ENABLE
						      : PERF_EVENT_IOC_DISABLE,
				  0) < 0)
				return -errno;
	return 0;
}

int perf_rings_open(struct perf_rings *p, const struct sampler *s, struct errmsg *err)
{
	size_t count;
	int result;

	p->per_cpu = 1 + s->run->event_count + p->plan.has_switches;
	p->page_size = (size_t)sysconf(_SC_PAGESIZE);
	choose_ring_sizes(p, s);
	p->stream.timed_sideband = p->plan.features.timed_sideband;
	p->stream.exec_flag = p->plan.features.mmap2;
	p->stream.monotonic = p->plan.features.clock;
	count = machine_cpu_limit() * p->per_cpu;
	p->channels = calloc(count, sizeof(*p->channels));
	p->wakers = calloc(count, sizeof(*p->wakers));
	if (!perf_stream_init(&p->stream, s->sink, count) || !p->channels || !p->wakers)
		return errmsg_nomem(err);
	result = attach(p, s, err);
	if (UNWINDER_IS_OPEN(p->plan.callers.unwinder))
		unwinder_set_ring_size(p->plan.callers.unwinder, p->ring_size);
	return result;
}

void perf_rings_free(struct perf_rings *p)
{
	perf_rings_close(p, 0, p->stream.ring_count);
	perf_stream_free(&p->stream);
	free(p->channels);
	free(p->wakers);
	free(p->tids);
}
