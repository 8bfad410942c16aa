/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/host/machine.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "libutil/os/file.h"
#include "libutil/os/lines.h"
#include "libutil/os/mounts.h"
#include "libutil/os/path.h"

#define MAX_OPEN_FILES 64
#define DESCRIPTOR_SHARES                                                                          \
	10 /* sample files and the unwinder take one each, and kept binaries two */

#define JFFS2_MAGIC 0x72b6
#define UBIFS_MAGIC 0x24051905
#define YAFFS_MAGIC 0x5941ff53
#define MTD_BLOCK_MAJOR 31
#define MMC_BLOCK_MAJOR 179

static uint32_t online_cpus(void)
{
	long count = sysconf(_SC_NPROCESSORS_ONLN);

	return (uint32_t)MAX(count, 1);
}

static void read_cpuinfo(struct machine *machine, struct db_run *run)
{
	/* Each architecture has its own words. */
	static const char *const name_keys[] = { "model name", "Processor", "cpu model", "cpu",
						 "uarch" };
	struct lines lines;
	char *line;

	lines_open(&lines, path_open(AT_FDCWD, "/proc/cpuinfo", O_RDONLY, 0));
	while ((line = lines_next(&lines)) && *line) {
		const char *key = text_trim(strsep(&line, ":"));

		if (line && (strcmp(key, "cpu MHz") == 0 || strcmp(key, "clock") == 0))
			run->cpu_khz = (uint32_t)strtoul(line, NULL, 10) * 1000;
		for (size_t i = 0; line && !*machine->cpu_name && i < ARRAY_SIZE(name_keys); i++)
			if (strcmp(key, name_keys[i]) == 0)
				snprintf(machine->cpu_name, sizeof(machine->cpu_name), "%s",
					 text_trim(line));
	}
	lines_close(&lines);
}

void machine_describe(struct machine *machine, struct db_run *run)
{
	long long khz;

	*machine = (struct machine){ 0 };
	uname(&machine->names);
	file_read_text("/proc/sys/kernel/random/boot_id", machine->boot_id,
		       sizeof(machine->boot_id));
	read_cpuinfo(machine, run);
	if (file_read_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", &khz) == 0)
		run->cpu_khz = (uint32_t)khz;
	run->host = machine->names.nodename;
	run->release = machine->names.release;
	run->machine = machine->names.machine;
	run->boot_id = machine->boot_id;
	run->cpu_name = *machine->cpu_name ? machine->cpu_name : machine->names.machine;
	run->cpu_count = online_cpus();
}

size_t machine_cpu_limit(void)
{
	const char *last;
	char list[1024];

	/* A list such as "0-3,8-11". */
	if (file_read_text("/sys/devices/system/cpu/possible", list, sizeof(list)) < 0 || !*list)
		return (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
	for (last = list + strlen(list); last > list && last[-1] != '-' && last[-1] != ',';)
		last--;
	return strtoul(last, NULL, 10) + 1;
}

size_t machine_count_memory(size_t cpus)
{
	return (2 << 20) + (64 << 10) * cpus;
}

size_t machine_free_descriptors(size_t enough)
{
	struct rlimit files = { enough, enough };
	struct strlist open = { 0 };
	size_t used;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	/* The listing's own descriptor is among them. */
	used = file_list(AT_FDCWD, "/proc/self/fd", &open) == -EMFILE ? SIZE_MAX
								      : open.count - !!open.count;
	strlist_free(&open);
	return files.rlim_max > used ? (size_t)MIN(files.rlim_max - used, enough) : 0;
}

struct store_limits machine_store_limits(void)
{
	struct store_limits limits = { .memory = machine_count_memory(online_cpus()) };
	struct sysinfo info;

	if (sysinfo(&info) == 0 && (uint64_t)info.totalram * info.mem_unit <= 512 << 20)
		limits.memory = 384 << 10;
	limits.open_files =
		machine_free_descriptors(DESCRIPTOR_SHARES * MAX_OPEN_FILES) / DESCRIPTOR_SHARES;
	return limits;
}

uint64_t machine_busy_ms(void)
{
	enum {
		IDLE = 3,
		IO_WAIT,
		SOFT_IRQ = 6
	};
	char text[128], *at = text + strlen("cpu");
	uint64_t ticks = 0;

	if (file_read_text("/proc/stat", text, sizeof(text)) < 0 || !text_starts_with(text, "cpu"))
		return 0;
	for (int field = 0; field <= SOFT_IRQ; field++) {
		uint64_t value = strtoull(at, &at, 10);

		ticks += field == IDLE || field == IO_WAIT ? 0 : value;
	}
	return ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

static bool is_flash(int dir)
{
	struct statfs fs;
	struct stat st;

	if (fstatfs(dir, &fs) < 0 || fstat(dir, &st) < 0)
		return false;
	return fs.f_type == JFFS2_MAGIC || fs.f_type == UBIFS_MAGIC || fs.f_type == YAFFS_MAGIC ||
	       major(st.st_dev) == MTD_BLOCK_MAJOR || major(st.st_dev) == MMC_BLOCK_MAJOR;
}

/* The folder that takes the writes to an overlay, such as OpenWrt's root; or -errno. */
static int open_upper_layer(int dir)
{
	struct stat st;
	char *mount = fstat(dir, &st) < 0 ? NULL : mounts_describe(MOUNTS_OWN, st.st_dev);
	char *upper = mount ? strstr(mount, ",upperdir=") : NULL;
	int fd = -ENOENT;

	if (upper) {
		upper += strlen(",upperdir=");
		fd = path_open(AT_FDCWD, strsep(&upper, ","), O_RDONLY | O_DIRECTORY, 0);
	}
	free(mount);
	return fd;
}

bool machine_is_flash(const struct session *session)
{
	int upper = open_upper_layer(session->dir);
	bool result = is_flash(upper < 0 ? session->dir : upper);

	if (upper >= 0)
		close(upper);
	return result;
}
