/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "libutil/os/clock.h"
#include "libutil/os/dynlib.h"
#include "libutil/os/file.h"

#define CALIBRATIONS 4

static const _Alignas(8) uint8_t object_file[] = {
#include "daemon/bpf/program.inc"
};

static const char *const map_names[MAP_COUNT] = { "config",	  "rules",	 "chunks",
						  "addresses",	  "processes",	 "plans",
						  "waits",	  "scratches",	 "mapped",
						  "sample_rings", "switch_rings" };

/* clang-format off */
#define FUNCTIONS(ROW) \
	ROW(libbpf_set_print) ROW(bpf_object__open_mem) ROW(bpf_object__load) ROW(bpf_object__close) \
	ROW(bpf_object__find_map_by_name) ROW(bpf_map__set_max_entries) ROW(bpf_map__fd) \
	ROW(bpf_object__find_program_by_name) ROW(bpf_program__set_autoload) ROW(bpf_program__fd) \
	ROW(bpf_map_lookup_elem) ROW(bpf_map_update_elem) ROW(bpf_map_delete_elem)
#define POINTER(name) __typeof__(name) *(name);
#define ENTRY(name) { #name, &lib.name },

static struct { FUNCTIONS(POINTER) } lib;
static const struct dynlib_function functions[] = { FUNCTIONS(ENTRY) { NULL, NULL } };
/* clang-format on */

static struct bpf_program *find_program(const struct program *p, const char *name)
{
	return lib.bpf_object__find_program_by_name(p->object, name);
}

/* The second figure of the file. */
static uint64_t own_delay_ns(void)
{
	char text[80] = "";

	file_read_text("/proc/thread-self/schedstat", text, sizeof(text));
	return strtoull(strchrnul(text, ' '), NULL, 10);
}

/* Has the program look for our own registers and clocks, at a page fault that we cause. */
static void calibrate(struct program *p)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					.sample_period = 1,
					.exclude_kernel = 1 };
	int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const uint32_t only = 0;

	if (page != MAP_FAILED && ioctl(event, PERF_EVENT_IOC_SET_BPF,
					lib.bpf_program__fd(find_program(p, "calibrate"))) == 0) {
		p->config.own.delay_ns = own_delay_ns();
		p->config.own.cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		program_set(p, MAP_CONFIG, &only, &p->config);
		*(volatile char *)page = 1;
	}
	if (event >= 0)
		close(event);
	if (page != MAP_FAILED)
		munmap(page, 1);
	program_get(p, MAP_CONFIG, &only, &p->config);
}

int program_load(struct program *p, const uint32_t entries[MAP_COUNT], bool with_switches,
		 struct errmsg *err)
{
	static struct dynlib library = { .soname = "libbpf.so.1", .functions = functions };
	struct bpf_map *maps[MAP_COUNT];
	int result;

	if (!dynlib_load(&library))
		return errmsg_set(err, -ENOTSUP, "libbpf 1 is not installed");
	if (!getenv("TALLY_BPF_LOG"))
		lib.libbpf_set_print(NULL);
	if (!(p->object = lib.bpf_object__open_mem(object_file, sizeof(object_file), NULL)))
		return errmsg_set(err, -ENOTSUP, "libbpf cannot read the program (%s)",
				  strerror(errno));
	for (size_t i = 0; i < MAP_COUNT; i++) {
		maps[i] = lib.bpf_object__find_map_by_name(p->object, map_names[i]);
		if (entries[i])
			lib.bpf_map__set_max_entries(maps[i], entries[i]);
	}
	lib.bpf_program__set_autoload(find_program(p, "on_switch"), with_switches);
	if ((result = lib.bpf_object__load(p->object)) < 0)
		return errmsg_set(err, -ENOTSUP, "the kernel refuses the program (%s)",
				  strerror(-result));
	for (size_t i = 0; i < MAP_COUNT; i++)
		p->maps[i] = lib.bpf_map__fd(maps[i]);
	p->on_sample = lib.bpf_program__fd(find_program(p, "on_sample"));
	p->on_switch = lib.bpf_program__fd(find_program(p, "on_switch"));
	calibrate(p);
	/* The clocks may have moved on meanwhile; and only a sleep makes sure of some delay. */
	for (int i = 0;
	     with_switches && i < CALIBRATIONS && !(p->config.cpu_word && p->config.delay_word);
	     i++) {
		clock_sleep_ms(1);
		calibrate(p);
	}
	if (!p->config.saved_at)
		return errmsg_set(err, -ENOTSUP,
				  "the program cannot find a thread's registers in this kernel");
	return 0;
}

void program_unload(struct program *p)
{
	if (p->object)
		lib.bpf_object__close(p->object);
	p->object = NULL;
}

bool program_get(const struct program *p, enum program_map map, const void *key, void *value)
{
	return lib.bpf_map_lookup_elem(p->maps[map], key, value) == 0;
}

bool program_set(const struct program *p, enum program_map map, const void *key, const void *value)
{
	return lib.bpf_map_update_elem(p->maps[map], key, value, BPF_ANY) == 0;
}

void program_remove(const struct program *p, enum program_map map, const void *key)
{
	lib.bpf_map_delete_elem(p->maps[map], key);
}
