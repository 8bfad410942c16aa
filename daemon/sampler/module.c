/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module sampler: the reader of tally.ko, whose records come with their files and offsets. */
#include <sys/sysmacros.h>

#include "daemon/host/machine.h"
#include "daemon/kmod/interface.h"
#include "daemon/sampler/driver.h"
#include "daemon/sampler/waits/waits.h"
#include "libutil/os/clock.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define DEVICE "/proc/" TALLY_FILE_NAME
#define READ_SIZE (2 * TALLY_MIN_READ)

static const char build_it[] =
	"build it with make -C daemon/kmod KDIR=..., and put it beside tallyctl";

#define MAX_STACK (64 << 10)
#define MAX_KERNEL_FRAMES 256

/* The stack of the next sample. */
struct pending_stack {
	struct callers callers;
	struct registers registers;
	uint64_t kernel[MAX_KERNEL_FRAMES];
	uint8_t memory[MAX_STACK];
};

struct reader {
	struct pollfd device;
	struct pending_stack *stack; /* NULL unless stacks are recorded */
	struct sample sample;	     /* of the current task */
	struct tally_status seen;
	bool is_hurried;
	struct glance *glance; /* that is awaited, or NULL */
	struct mapping *slots[TALLY_SLOTS];
	uint64_t records[READ_SIZE / 8];
};

static int command(const struct reader *r, struct tally_command order)
{
	order.version = TALLY_VERSION;
	return write(r->device.fd, &order, sizeof(order)) < 0 ? -errno : 0;
}

static void take_status(struct sampler *s, const struct tally_status *status)
{
	struct reader *r = s->state;
	uint64_t overflowed = status->overflowed - r->seen.overflowed,
		 unusable = status->unusable - r->seen.unusable;

	sink_lost(s->sink, STAT_LOST_OVERFLOW, overflowed);
	sink_lost(s->sink, STAT_LOST_DRIVER, unusable);
	sink_count(s->sink, STAT_PACED, overflowed + unusable);
	sink_count(s->sink, STAT_OBSERVED_US, status->observed_us - r->seen.observed_us);
	if (status->modules_missed)
		SINK_SIDEBAND(s->sink, SIDEBAND_MODULES_MISSED);
	r->seen = *status;
}

static void take_mapping(struct sampler *s, const struct tally_mapping *record,
			 struct mapping **slot)
{
	struct region region = { record->start,
				 record->end,
				 record->offset,
				 { strcmp(record->path, "//toolong") == 0 ? NULL : record->path,
				   makedev(record->major, record->minor), record->inode,
				   record->generation } };

	sink_set_mapping(s->sink, slot, &region, (int64_t)record->ctime_ns);
}

/* With no record, the task's mappings begin anew. */
static void take_task_mapping(struct sampler *s, const struct tally_mapping *record)
{
	const struct reader *r = s->state;
	struct mapping *mapping = NULL;

	if (record)
		take_mapping(s, record, &mapping);
	SINK_SIDEBAND(s->sink, SIDEBAND_MAPPING, .time = clock_ns(), .tgid = r->sample.tgid,
		      .tid = r->sample.tid, .mapping = mapping);
	sink_set_mapping(s->sink, &mapping, NULL, 0);
}

static void take_stack(struct sampler *s, const struct tally_stack *record)
{
	struct pending_stack *stack = ((struct reader *)s->state)->stack;
	size_t frames = record->kernel_count;

	if (frames > MAX_KERNEL_FRAMES ||
	    sizeof(*record) + 8 * (frames + record->register_count) > record->header.size)
		return;
	memcpy(stack->kernel, record->words, 8 * frames);
	stack->callers = (struct callers){ .kernel = stack->kernel,
					   .kernel_count = frames,
					   .kernel_cut = record->kernel_end != TALLY_KERNEL_WHOLE,
					   .has_user_side = record->has_user_side,
					   .memory = stack->memory };
	if (arch_take_saved(&stack->registers, arch_find(record->machine),
			    (const void *)(record->words + frames), record->register_count))
		stack->callers.registers = &stack->registers;
}

static void take_memory(struct pending_stack *stack, const struct tally_memory *record)
{
	size_t size = MIN(record->header.slot, record->header.size - sizeof(*record));

	size = MIN(size, MAX_STACK - stack->callers.memory_size);
	memcpy(stack->memory + stack->callers.memory_size, record->bytes, size);
	stack->callers.memory_size += size;
}

static void take_task(struct sampler *s, const struct tally_task *task,
		      const struct mapping *program)
{
	struct reader *r = s->state;
	char comm[COMM_SIZE] = "";

	memcpy(comm, task->comm, sizeof(comm) - 1);
	r->sample = (struct sample){
		.tgid = task->tgid, .tid = task->tid, .cpu = task->cpu, .count = 1
	};
	SINK_SIDEBAND(s->sink, SIDEBAND_TASK, .tgid = task->tgid, .tid = task->tid, .name = comm,
		      .mapping = program);
}

static void take_sample(struct sampler *s, const struct tally_sample *record, struct mapping *slot)
{
	struct reader *r = s->state;

	r->sample.address = record->address;
	r->sample.time = record->time;
	r->sample.mode = record->header.slot == TALLY_KERNEL ? SAMPLE_KERNEL : SAMPLE_USER;
	r->sample.callers = r->stack ? &r->stack->callers : NULL;
	if (r->sample.mode == SAMPLE_KERNEL)
		sink_sample(s->sink, &r->sample);
	else
		sink_sample_in(s->sink, &r->sample, slot);
	waits_note_running(s->waits, &r->sample);
	if (r->stack)
		r->stack->callers = (struct callers){ .dropped = true };
}

static void take_thread(struct glance *out, const struct tally_thread *record)
{
	static const enum thread_state states[] = { [TALLY_THREAD_READY] = THREAD_RUNNING,
						    [TALLY_THREAD_SLEEPING] = THREAD_SLEEPING,
						    [TALLY_THREAD_UNINTERRUPTIBLE] = THREAD_DISK };

	*out = (struct glance){ .state = states[record->state % ARRAY_SIZE(states)],
				.cpu_ns = record->cpu_ns,
				.switches = record->switches,
				.cpu = record->cpu };
	if (!arch_take_saved(&out->registers, arch_find(record->machine),
			     (const void *)record->registers,
			     MIN(record->register_count, TALLY_MAX_REGISTERS)))
		out->registers.arch = NULL;
}

static void take_module(struct sampler *s, const struct tally_module *record)
{
	char name[sizeof(record->name)] = "";

	memcpy(name, record->name, sizeof(name) - 1);
	SINK_SIDEBAND(s->sink,
		      record->state == TALLY_MODULE_COMING ? SIDEBAND_MODULE_COMING
		      : record->state == TALLY_MODULE_LIVE ? SIDEBAND_MODULE_LIVE
							   : SIDEBAND_MODULE_GOING,
		      .time = record->time, .name = name,
		      .region = { .start = record->start, .end = record->start + record->size },
		      .init_region = { .start = record->init_start,
				       .end = record->init_start + record->init_size });
}

static void take_record(struct sampler *s, const struct tally_header *header)
{
	static const uint16_t least_size[] = {
		[TALLY_STATUS] = sizeof(struct tally_status),
		[TALLY_MAPPING] = sizeof(struct tally_mapping) + 1,
		[TALLY_TASK] = sizeof(struct tally_task),
		[TALLY_SAMPLE] = sizeof(struct tally_sample),
		[TALLY_MODULE] = sizeof(struct tally_module),
		[TALLY_STACK] = sizeof(struct tally_stack),
		[TALLY_THREAD] = sizeof(struct tally_thread),
	};
	struct reader *r = s->state;
	struct mapping **slot = header->slot < TALLY_SLOTS ? &r->slots[header->slot] : NULL;
	const void *record = header;

	if (header->type < ARRAY_SIZE(least_size) && header->size < least_size[header->type])
		return;
	switch (header->type) {
	case TALLY_SAMPLE:
		take_sample(s, record, slot ? *slot : NULL);
		break;
	case TALLY_TASK:
		take_task(s, record, slot ? *slot : NULL);
		break;
	case TALLY_MAPPING:
		if (((const char *)record)[header->size - 1])
			break; /* its path has no end */
		if (slot)
			take_mapping(s, record, slot);
		else if (header->slot == TALLY_OF_TASK)
			take_task_mapping(s, record);
		break;
	case TALLY_MAPPINGS:
		take_task_mapping(s, NULL);
		break;
	case TALLY_STACK:
		if (r->stack)
			take_stack(s, record);
		break;
	case TALLY_MEMORY:
		if (r->stack)
			take_memory(r->stack, record);
		break;
	case TALLY_THREAD:
		if (r->glance)
			take_thread(r->glance, record);
		r->glance = NULL;
		break;
	case TALLY_STATUS:
		take_status(s, record);
		break;
	case TALLY_MODULE:
		take_module(s, record);
		break;
	}
}

/* A script is read when its sample is delivered.  A tally.ko that is too old refuses this. */
static void hurry_for_scripts(struct sampler *s)
{
	struct reader *r = s->state;
	bool is_wanted = clock_ns() - sink_script_time(s->sink, true) < SINK_SCRIPT_PATIENCE_NS;

	if (is_wanted != r->is_hurried)
		command(r, (struct tally_command){ .op = TALLY_HURRY, .tgid = is_wanted });
	r->is_hurried = is_wanted;
}

static void drain_module(struct sampler *s, bool all)
{
	struct reader *r = s->state;
	ssize_t size;

	if (all)
		command(r, (struct tally_command){ .op = TALLY_FLUSH });
	do {
		size = read(r->device.fd, r->records, sizeof(r->records));
		for (ssize_t at = 0; at + (ssize_t)sizeof(struct tally_header) <= size;) {
			const struct tally_header *header = (const void *)&r->records[at / 8];

			if (!header->size || header->size % 8 || header->size > size - at) {
				sink_lost(s->sink, STAT_LOST_MALFORMED, 1);
				break;
			}
			take_record(s, header);
			at += header->size;
		}
	} while (size > READ_SIZE - TALLY_MIN_READ);
	if (r->stack)
		hurry_for_scripts(s);
}

/* A tally.ko that is older than this command refuses it. */
static bool glance_by_module(struct sampler *s, uint32_t tid, struct glance *out)
{
	struct reader *r = s->state;
	int result = command(r, (struct tally_command){ .op = TALLY_GLANCE, .tgid = tid });

	r->glance = out;
	drain_module(s, false);
	result = result == 0 && r->glance ? -EIO : result;
	r->glance = NULL;
	return result == 0 || (result != -ESRCH && glance_in_proc(tid, out));
}

static int explain(int error, struct errmsg *err)
{
	switch (error) {
	case -EACCES:
	case -EPERM:
		return errmsg_set(err, -EACCES, "tally.ko is for root only; run as root");
	case -EBUSY:
		return errmsg_set(err, -ENOTSUP,
				  "another collector is using tally.ko; shut that one down");
	case -EOPNOTSUPP:
		return errmsg_set(
			err, -ENOTSUP,
			"tally.ko cannot serve a pid namespace; run outside the container");
	case -EPROTO:
		return errmsg_set(
			err, -ENOTSUP,
			"the tally.ko that is loaded is of another version; unload it, %s",
			build_it);
	case -ERANGE:
		return errmsg_set(err, error,
				  "tally.ko samples at up to 20000 Hz; lower --frequency");
	default:
		return errmsg_file(err, error, "cannot use " DEVICE);
	}
}

static int load_module(bool wanted, struct errmsg *err)
{
	int result;

	if (wanted == (access(DEVICE, F_OK) == 0))
		return 0;
	if (!wanted)
		return driver_unload("tally", err);
	result = driver_load("tally", err);
	if (result == -ENOENT && access("/proc/modules", F_OK) == 0)
		errmsg_set(err, 0, "%s; %s", err->text, build_it);
	return result < 0 ? -ENOTSUP : 0;
}

static int check_module(const struct sampler *s, struct errmsg *err)
{
	bool loaded = access(DEVICE, F_OK) == 0;
	char *file = loaded ? NULL : driver_find("tally");
	bool installed = file;

	free(file);
	if (access("/proc/modules", F_OK) < 0 && !loaded)
		return errmsg_set(err, -ENOTSUP, "this kernel takes no modules");
	if (!loaded && !installed)
		return errmsg_set(err, -ENOTSUP, "tally.ko is neither loaded nor installed; %s",
				  build_it);
	return geteuid() != 0 ? explain(-EPERM, err) : sampler_refuse_events(s, err);
}

static void note_tick(struct sampler *s, uint32_t hz)
{
	s->run->source = "kernel tick";
	s->run->blind = SAMPLER_TICK_BLIND;
	s->run->frequency = MIN(s->run->frequency, hz);
	log_line("this kernel has no high-resolution timers; sampling at the tick, %u Hz",
		 s->run->frequency);
}

static int open_device(struct sampler *s)
{
	struct reader *r = s->state;
	struct tally_command order = { .op = TALLY_CONFIGURE,
				       .frequency = s->run->frequency,
				       .cpu_buffer_size = (uint32_t)s->settings->cpu_buffer_size,
				       .tgid = s->target.pid,
				       .ancestor = s->target.reaper };

	if (r->stack)
		order.stack_buffer_size = (uint32_t)machine_store_limits().memory / 2;
	r->device.fd = path_open(AT_FDCWD, DEVICE, O_RDWR, 0);
	r->device.events = POLLIN;
	return r->device.fd < 0 ? r->device.fd : command(r, order);
}

static int open_module(struct sampler *s, struct errmsg *err)
{
	struct reader *r;
	int result = sampler_use_timer(s, "high-resolution timer", err);

	if (result < 0 || (result = load_module(true, err)) < 0)
		return result;
	r = s->state = calloc(1, sizeof(*r));
	if (!r)
		return errmsg_nomem(err);
	r->device.fd = -1;
	if (s->settings->callgraph && !(r->stack = calloc(1, sizeof(*r->stack))))
		return errmsg_nomem(err);
	result = open_device(s);
	if (result < 0)
		return explain(result, err);
	s->wakers = &r->device;
	s->waker_count = 1;
	s->run->blind =
		"code that runs with interrupts off, whose time goes to where they come on again";
	sink_configure(s->sink, s->settings->off_cpu, 0);
	SINK_SIDEBAND(s->sink, SIDEBAND_MODULES_REPORTED);
	drain_module(s, false);
	if (r->seen.tick_hz)
		note_tick(s, r->seen.tick_hz);
	return 0;
}

static int enable_module(struct sampler *s, bool on, struct errmsg *err)
{
	int result =
		command(s->state, (struct tally_command){ .op = on ? TALLY_START : TALLY_STOP });

	return result < 0 ? explain(result, err) : 0;
}

static void close_module(struct sampler *s)
{
	struct reader *r = s->state;

	for (size_t i = 0; i < TALLY_SLOTS; i++)
		sink_set_mapping(s->sink, &r->slots[i], NULL, 0);
	if (r->device.fd >= 0)
		close(r->device.fd);
	free(r->stack);
	free(r);
}

const struct sampler_ops module_sampler = {
	.name = "module",
	.sees = "everything, by a timer",
	.automatic = true,
	.waits = SAMPLER_WAITS_ALONE,
	.check = check_module,
	.load = load_module,
	.open = open_module,
	.enable = enable_module,
	.drain = drain_module,
	.glance = glance_by_module,
	.close = close_module,
};
