/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Preloaded into the collector, this makes perf_event_open() and ptrace() act as on machines that
 * we do not have.  PRETEND says which:
 *
 *	absent	no perf_events		none	no counters
 *	mute	counters never interrupt	working	counters, at a cycle a nanosecond
 *	multiplexed	the same, but counting for a quarter of the time
 *	slower	working counters, which run at half that speed
 *	hybrid	working counters: CPU 0 has the PMU of type PERF_TYPE_RAW, and the others one of
 *		type 10, which is less precise; the folder PRETEND_PMUS stands for that in /sys
 *	2.6.34	nothing newer than that kernel had
 *	2.6.32	the same, and an event that names a CPU ignores its task
 *	no-resume	PTRACE_CONT succeeds and does nothing, as on Linux 2.6.32.71 for ARM
 *	slow-disk	files take long to open
 *	stalled	every file system is FUSE, and a program named "stalls" never opens
 *
 * Each hardware event that is opened adds a line to the file PRETEND_LOG: its CPU, type, config,
 * precision and period.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static int pretending(const char *what)
{
	const char *chosen = getenv("PRETEND");

	return chosen && strcmp(chosen, what) == 0;
}

static int is_old(void)
{
	return pretending("2.6.32") || pretending("2.6.34");
}

static int is_new(const struct perf_event_attr *attr)
{
	return attr->sample_id_all || attr->mmap2 || attr->comm_exec || attr->use_clockid ||
	       attr->read_format >= 16 ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
}

static int has_counters(void)
{
	return pretending("mute") || pretending("working") || pretending("multiplexed") ||
	       pretending("slower") || pretending("hybrid");
}

/* What Intel's driver answers.  Generic events find the CPU's own PMU. */
static int check_hybrid(const struct perf_event_attr *attr, int cpu)
{
	int is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	if (!is_generic && attr->type != (cpu > 0 ? 10 : PERF_TYPE_RAW))
		return ENOENT;
	return cpu > 0 && attr->precise_ip > 1 ? EOPNOTSUPP : 0;
}

static void log_event(const struct perf_event_attr *attr, int cpu)
{
	FILE *log = getenv("PRETEND_LOG") ? fopen(getenv("PRETEND_LOG"), "ae") : NULL;

	if (!log)
		return;
	fprintf(log, "%d %u %llu %u %llu\n", cpu, attr->type, attr->config,
		(unsigned)attr->precise_ip, attr->sample_period);
	fclose(log);
}

/* Returns an errno value, or 0 to go on with the attributes as changed. */
static int disguise(struct perf_event_attr *attr, int cpu)
{
	if (pretending("absent"))
		return ENOSYS;
	if (is_old() && is_new(attr))
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return 0;
	if (!has_counters())
		return ENOENT;
	if (pretending("hybrid") && check_hybrid(attr, cpu))
		return check_hybrid(attr, cpu);
	log_event(attr, cpu);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = pretending("mute") ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_period *= pretending("slower") ? 2 : 1;
	return 0;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr;
	void *a[6];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, void *);
	va_end(args);
	if (number == SYS_perf_event_open) {
		attr = *(struct perf_event_attr *)a[0];
		a[0] = &attr;
		/* The real one would sample everything on that CPU. */
		if (pretending("2.6.32") && (int)(long)a[2] >= 0)
			a[1] = 0;
		errno = disguise(&attr, (int)(long)a[2]);
		if (errno)
			return -1;
	}
	if (number == SYS_ptrace && pretending("no-resume") && (long)a[0] == PTRACE_CONT &&
	    (long)a[1] != getpid())
		return 0;
	/* PTRACE_GETREGSET and later requests.  The target of PTRACE_SEIZE is not traced yet. */
	if (number == SYS_ptrace && is_old() && (long)a[0] >= 0x4204) {
		errno = (long)a[0] == 0x4206 ? ESRCH : EIO;
		return -1;
	}
	return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* An event gives its count, the time for which it was enabled, and that for which it ran. */
ssize_t read(int fd, void *data, size_t size)
{
	ssize_t got = syscall(SYS_read, fd, data, size, 0, 0, 0);
	char path[64], target[64] = "";
	uint64_t *values = data;

	if (got < 16 || !(pretending("multiplexed") || pretending("slower")))
		return got;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (readlink(path, target, sizeof(target) - 1) <= 0 || !strstr(target, "[perf_event]"))
		return got;
	if (pretending("slower"))
		values[0] /= 2;
	else if (got >= 24)
		values[2] /= 4;
	return got;
}

static void delay_open(const char *path)
{
	char target[4096] = "";

	if (pretending("slow-disk"))
		usleep(150000);
	if (pretending("stalled") && readlink(path, target, sizeof(target) - 1) > 0 &&
	    strstr(target, "/stalls"))
		sleep(30);
}

/* Says that the devices without a disk are all FUSE. */
static int fake_mounts(void)
{
	int fd = memfd_create("mountinfo", 0);

	for (int minor = 0; minor < 1000; minor++)
		dprintf(fd, "1 1 0:%d / / rw - fuse.sshfs server rw\n", minor);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

int openat64(int dir, const char *path, int flags, ...)
{
	static const char pmus[] = "/sys/bus/event_source/devices";
	char moved[4096];
	va_list args;
	int mode;

	va_start(args, flags);
	mode = va_arg(args, int);
	va_end(args);
	if (pretending("stalled") && strstr(path, "/mountinfo"))
		return fake_mounts();
	if (pretending("hybrid") && strncmp(path, pmus, strlen(pmus)) == 0) {
		snprintf(moved, sizeof(moved), "%s%s", getenv("PRETEND_PMUS"), path + strlen(pmus));
		path = moved;
	}
	delay_open(path);
	return (int)syscall(SYS_openat, dir, path, flags, mode, 0, 0);
}

int openat(int dir, const char *path, int flags, ...) __attribute__((alias("openat64")));
