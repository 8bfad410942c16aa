/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/oprofile/counters.h"

#include "daemon/sampler/events.h"
#include "daemon/sampler/oprofile/value.h"
#include "libutil/base/number.h"
#include "libutil/os/log.h"

#define ANY UINT32_MAX
#define MIN_COUNT 500 /* below this, a machine does nothing but take interrupts */
#define DEFAULT_COUNT 100000

/* ARM11 MPCore's own driver numbers each CPU's counters in turn, and then those of the SCU. */
#define MPCORE_CPUS 4
#define MPCORE_COUNTERS 3

/* The first row whose type starts the driver's cpu_type, and that has the event, applies. */
static const struct counter_code {
	const char *cpu_type;
	const char *event; /* its generic name */
	uint32_t code, mask;
	uint32_t counters; /* a bit for each that can count it */
} codes[] = {
	{ "arm/armv7-ca9", "instructions", 0x68, 0, ~1U }, /* it lacks the architecture's event */
	{ "arm/armv7", "cycles", 0xff, 0, 1 },
	{ "arm/armv7", "instructions", 0x08, 0, ~1U },
	{ "arm/armv7", "L1-dcache-loads", 0x04, 0, ~1U },
	{ "arm/armv7", "L1-dcache-load-misses", 0x03, 0, ~1U },
	{ "arm/armv7", "L1-icache-load-misses", 0x01, 0, ~1U },
	{ "arm/armv7", "branches", 0x0c, 0, ~1U },
	{ "arm/armv7", "branch-misses", 0x10, 0, ~1U },
	{ "arm/armv6", "cycles", 0xff, 0, ANY },
	{ "arm/armv6", "instructions", 0x07, 0, 3 },
	{ "arm/armv6", "L1-dcache-loads", 0x09, 0, 3 },
	{ "arm/armv6", "L1-dcache-load-misses", 0x0b, 0, 3 },
	{ "arm/armv6", "branches", 0x05, 0, 3 },
	{ "arm/armv6", "branch-misses", 0x06, 0, 3 },
	{ "arm/mpcore", "cycles", 0xff, 0, ANY },
	{ "arm/xscale", "cycles", 0xfe, 0, 1 },
	{ "arm/xscale", "instructions", 0x07, 0, ~1U },
	{ "arm/xscale", "L1-dcache-loads", 0x0a, 0, ~1U },
	{ "arm/xscale", "L1-dcache-load-misses", 0x0b, 0, ~1U },
	{ "arm/xscale", "branches", 0x05, 0, ~1U },
	{ "arm/xscale", "branch-misses", 0x06, 0, ~1U },
	{ "mips/", "cycles", 0x00, 0, ANY },
	{ "mips/24K", "instructions", 0x01, 0, ANY },
	{ "mips/24K", "L1-dcache-load-misses", 0x0b, 0, ANY },
	{ "mips/24K", "L1-icache-load-misses", 0x409, 0, 2 },
	{ "mips/24K", "branches", 0x02, 0, 1 },
	{ "mips/24K", "branch-misses", 0x402, 0, 2 },
	{ "ppc/e500", "cycles", 0x01, 0, ANY },
	{ "ppc/e500", "instructions", 0x02, 0, ANY },
	{ "ppc/e500", "L1-dcache-load-misses", 0x29, 0, ANY },
	{ "ppc/e500", "branches", 0x08, 0, ANY },
	{ "ppc/e500", "branch-misses", 0x0f, 0, ANY },
	{ "x86-64/", "cycles", 0x76, 0, ANY },
	{ "x86-64/", "instructions", 0xc0, 0, ANY },
	{ "x86-64/", "L1-dcache-loads", 0x40, 0, ANY },
	{ "x86-64/", "L1-dcache-load-misses", 0x41, 0, ANY },
	{ "x86-64/", "branches", 0xc2, 0, ANY },
	{ "x86-64/", "branch-misses", 0xc3, 0, ANY },
	{ "intel", "cycles", 0x3c, 0, ANY },
	{ "intel", "instructions", 0xc0, 0, ANY },
	{ "intel", "cache-references", 0x2e, 0x4f, ANY },
	{ "intel", "cache-misses", 0x2e, 0x41, ANY },
	{ "intel", "branches", 0xc4, 0, ANY },
	{ "intel", "branch-misses", 0xc5, 0, ANY },
};

static const char *family_of(const char *cpu_type)
{
	static const char *const architectural[] = { "i386/core", "i386/atom",
						     "i386/arch_perfmon" };

	for (size_t i = 0; i < ARRAY_SIZE(architectural); i++)
		if (text_starts_with(cpu_type, architectural[i]))
			return "intel";
	return cpu_type;
}

static bool find_code(const char *cpu_type, const struct eventspec *spec,
		      struct counter_code *found)
{
	uint64_t raw;

	if (*spec->name == 'r' && number_parse(spec->name + 1, 16, &raw) && raw <= UINT32_MAX) {
		*found = (struct counter_code){ .code = (uint32_t)raw, .counters = ANY };
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (text_starts_with(family_of(cpu_type), codes[i].cpu_type) &&
		    events_are_same(spec->name, codes[i].event)) {
			*found = codes[i];
			return true;
		}
	}
	return false;
}

static int write_field(int tree, unsigned counter, const char *field, uint64_t value)
{
	char path[32];

	snprintf(path, sizeof(path), "%u/%s", counter, field);
	return value_write(tree, path, value);
}

/* Values outlast whoever wrote them.  A counter that the watchdog holds has no folder. */
static uint32_t clear_counters(int tree)
{
	uint32_t present = 0;

	for (unsigned counter = 0; counter < 32; counter++)
		if (write_field(tree, counter, "enabled", 0) == 0)
			present |= 1U << counter;
	return present;
}

/* Gives each event a free counter that suits it, trying others if a later event is left without. */
static bool assign(const struct counter_code *wanted, size_t count, uint32_t free,
		   unsigned *counters)
{
	for (unsigned counter = 0; count && counter < 32; counter++) {
		*counters = counter;
		if ((free & wanted->counters) >> counter & 1 &&
		    assign(wanted + 1, count - 1, free & ~(1U << counter), counters + 1))
			return true;
	}
	return !count;
}

static int write_counter(int tree, unsigned counter, const struct counter_code *code,
			 const struct eventspec *spec)
{
	const struct {
		const char *name;
		uint64_t value;
	} fields[] = { { "event", code->code },
		       { "count", spec->count },
		       { "unit_mask", spec->mask ? spec->mask : code->mask },
		       { "kernel", spec->kernel },
		       { "user", spec->user },
		       { "enabled", 1 } };
	int result = 0;

	for (size_t i = 0; result == 0 && i < ARRAY_SIZE(fields); i++)
		result = write_field(tree, counter, fields[i].name, fields[i].value);
	return result;
}

static int describe_event(const char *cpu_type, struct sampler *s, struct eventspec spec,
			  struct counter_code *code, struct errmsg *err)
{
	uint64_t hz = (uint64_t)s->run->cpu_khz * 1000;

	if (!find_code(cpu_type, &spec, code) || *spec.mask_name)
		return errmsg_set(err, -ENOTSUP,
				  "no code is known for the event %s on %s; give it as "
				  "--event=rCODE:COUNT:MASK, or load the driver with timer=1",
				  spec.name, cpu_type);
	if (!spec.count && s->settings->frequency && !(hz && events_are_same(spec.name, "cycles")))
		log_line("warning: --frequency has no effect on %s, whose rate is not known here; "
			 "give --event=%s:COUNT",
			 spec.name, spec.name);
	if (!spec.count)
		spec.count = hz && events_are_same(spec.name, "cycles")
				     ? hz / settings_frequency(s->settings)
				     : DEFAULT_COUNT;
	if (spec.count < MIN_COUNT)
		return errmsg_set(err, -EINVAL,
				  "a count of %" PRIu64
				  " for %s would swamp the machine; give at least %d",
				  spec.count, spec.name, MIN_COUNT);
	s->run->events[s->run->event_count++] =
		(struct db_event){ spec, "a hardware event", spec.count };
	return 0;
}

int counters_program(int tree, const char *cpu_type, struct sampler *s, struct tree_setup *setup,
		     struct errmsg *err)
{
	static const struct eventspec cycles = { .name = "cycles", .kernel = true, .user = true };
	size_t count = MAX(s->settings->event_count, 1);
	struct counter_code wanted[EVENTSPEC_MAX] = { 0 };
	unsigned counters[EVENTSPEC_MAX] = { 0 };
	bool kernel = false, user = false;
	unsigned copies = 1;
	uint32_t present;
	int result = 0;

	for (size_t i = 0; result == 0 && i < count; i++)
		result = describe_event(cpu_type, s,
					s->settings->event_count ? s->settings->events[i] : cycles,
					&wanted[i], err);
	if (result < 0)
		return result;
	present = clear_counters(tree);
	if (strcmp(cpu_type, "arm/mpcore") == 0 && present >> MPCORE_CPUS * MPCORE_COUNTERS) {
		present &= (1U << MPCORE_COUNTERS) - 1;
		copies = MPCORE_CPUS;
	}
	if (!assign(wanted, count, present, counters))
		return errmsg_set(err, -ENOTSUP,
				  "the counters of %s cannot take these events at once; give fewer",
				  cpu_type);
	for (size_t i = 0; result == 0 && i < count; i++) {
		for (unsigned cpu = 0; result == 0 && cpu < copies; cpu++) {
			unsigned counter = counters[i] + cpu * MPCORE_COUNTERS;

			result = write_counter(tree, counter, &wanted[i], &s->run->events[i].spec);
			setup->event_of[counter] = (int)i;
		}
		setup->unwanted_modes[i] = (unsigned)!s->run->events[i].spec.kernel
						   << SAMPLE_KERNEL |
					   (unsigned)!s->run->events[i].spec.user << SAMPLE_USER;
		kernel |= s->run->events[i].spec.kernel;
		user |= s->run->events[i].spec.user;
	}
	/* Only PowerPC has these. */
	value_write(tree, "enable_kernel", kernel);
	value_write(tree, "enable_user", user);
	s->run->source = "hardware counter";
	if (result < 0)
		return errmsg_file(err, result, "cannot program the OProfile driver's counters");
	return 0;
}
