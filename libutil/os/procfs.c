/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/procfs.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "libutil/base/number.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define PF_EXITING 4 /* among the kernel's flags for a task */

struct proc_path procfs_path(uint32_t pid, const char *leaf)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%" PRIu32 "/%s", pid, leaf);
	return path;
}

struct proc_path procfs_thread_path(uint32_t tid, const char *leaf)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", tid, tid,
		 leaf);
	return path;
}

/* The kernel escapes newlines in these paths, and nothing else. */
static void unescape(char *path)
{
	if (!strstr(path, "\\012") || access(path, F_OK) == 0)
		return;
	for (char *p = path; (p = strstr(p, "\\012")); p++) {
		*p = '\n';
		memmove(p + 1, p + 4, strlen(p + 4) + 1);
	}
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH".  False unless it has that one. */
static bool parse_mapping(char *p, char permission, struct region *region)
{
	unsigned major, minor;

	region->start = strtoull(p, &p, 16);
	if (*p != '-')
		return false;
	region->end = strtoull(p + 1, &p, 16);
	if (strlen(p) < 6 || !memchr(p, permission, 4))
		return false;
	region->offset = strtoull(p + 6, &p, 16);
	major = (unsigned)strtoul(p, &p, 16);
	if (*p != ':')
		return false;
	minor = (unsigned)strtoul(p + 1, &p, 16);
	region->file =
		(struct file_ref){ .device = makedev(major, minor), .inode = strtoull(p, &p, 10) };
	p += strspn(p, " ");
	p[strcspn(p, "\n")] = 0;
	unescape(p);
	region->file.path = p;
	return true;
}

static int read_maps(uint32_t tid, char permission,
		     void (*each)(void *context, const struct region *), void *context)
{
	FILE *maps = fopen(procfs_path(tid, "maps").text, "re");
	struct region region;
	char *line = NULL;
	size_t size = 0;
	int count = 0;

	if (!maps)
		return -errno;
	while (getline(&line, &size, maps) > 0) {
		if (parse_mapping(line, permission, &region)) {
			each(context, &region);
			count++;
		}
	}
	free(line);
	fclose(maps);
	return count;
}

int procfs_read_maps(uint32_t tid, void (*each)(void *context, const struct region *),
		     void *context)
{
	return read_maps(tid, 'x', each, context);
}

/* The context is a region, whose start is the address that is asked about. */
static void note_anonymous_end(void *context, const struct region *region)
{
	struct region *wanted = context;

	if (!region->file.inode && region->start <= wanted->start && wanted->start < region->end)
		wanted->end = region->end;
}

uint64_t procfs_anonymous_end(uint32_t tid, uint64_t address)
{
	struct region wanted = { .start = address, .end = address };

	read_maps(tid, 'w', note_anonymous_end, &wanted);
	return wanted.end;
}

int procfs_list(uint32_t tgid, uint32_t **ids, size_t *count)
{
	DIR *dir = opendir(tgid ? procfs_path(tgid, "task").text : "/proc");
	const struct dirent *entry;
	int result = 0;
	uint64_t id;

	*ids = NULL;
	*count = 0;
	if (!dir)
		return -errno;
	while (result == 0 && (entry = readdir(dir))) {
		if (!number_parse(entry->d_name, 10, &id))
			continue;
		if (ARRAY_RESERVE(*ids, *count))
			(*ids)[(*count)++] = (uint32_t)id;
		else
			result = -ENOMEM;
	}
	closedir(dir);
	return result;
}

bool procfs_read_stat_from(int fd, struct proc_stat *stat)
{
	enum {
		PARENT = 4,
		FLAGS = 9,
		USER_TIME = 14,
		SYSTEM_TIME,
		REAPED_USER_TIME,
		REAPED_SYSTEM_TIME,
		THREADS = 20,
		START_TIME = 22,
		BLOCKED = 32,
		CAUGHT = 34,
		CPU = 39
	};
	uint64_t field[CPU + 1] = { 0 };
	char text[1024], *open, *close;
	ssize_t size = pread(fd, text, sizeof(text) - 1, 0);

	text[MAX(size, 0)] = 0;
	open = strchr(text, '(');
	close = strrchr(text, ')');
	if (!open || close <= open || strlen(close) < 4)
		return false;
	*close = 0;
	snprintf(stat->comm, sizeof(stat->comm), "%s", open + 1);
	stat->state = close[2];
	for (size_t i = PARENT, at = 4; i <= CPU && close[at]; at++) {
		if (close[at] == ' ')
			i++;
		else
			field[i] = field[i] * 10 + (uint64_t)(close[at] - '0');
	}
	stat->parent = (uint32_t)field[PARENT];
	stat->threads = (uint32_t)field[THREADS];
	stat->cpu = (uint32_t)field[CPU];
	stat->cpu_ticks = field[USER_TIME] + field[SYSTEM_TIME];
	stat->reaped_ticks = field[REAPED_USER_TIME] + field[REAPED_SYSTEM_TIME];
	stat->is_exiting = field[FLAGS] & PF_EXITING;
	stat->start_ticks = field[START_TIME];
	stat->blocked = field[BLOCKED];
	stat->caught = field[CAUGHT];
	return true;
}

bool procfs_read_stat(uint32_t tid, struct proc_stat *stat)
{
	int fd = open(procfs_thread_path(tid, "stat").text, O_RDONLY | O_CLOEXEC);
	bool found = fd >= 0 && procfs_read_stat_from(fd, stat);

	if (fd >= 0)
		close(fd);
	return found;
}

/* Not from the file "comm", which Linux 2.6.32 lacks. */
bool procfs_read_comm(uint32_t tid, char comm[COMM_SIZE])
{
	struct proc_stat stat = { .comm = "" };
	bool found = procfs_read_stat(tid, &stat);

	memcpy(comm, stat.comm, COMM_SIZE);
	return found;
}

bool procfs_read_status(uint32_t tid, char text[STATUS_SIZE])
{
	int fd = path_open(AT_FDCWD, procfs_path(tid, "status").text, O_RDONLY, 0);
	size_t size = 0;
	ssize_t got;

	*text = 0;
	if (fd < 0)
		return false;
	while ((got = read(fd, text + size, STATUS_SIZE - 1 - size)) > 0) {
		char *groups, *rest;

		size += (size_t)got;
		text[size] = 0;
		if (size < STATUS_SIZE - 1 || !(groups = strstr(text, "\nGroups:")))
			break;
		groups += strlen("\nGroups:");
		rest = groups + strcspn(groups, "\n");
		memmove(groups, rest, strlen(rest) + 1);
		size = strlen(text);
	}
	close(fd);
	return size > 0;
}

uint64_t procfs_last_number(const char *line)
{
	const char *tab = memrchr(line, '\t', strcspn(line, "\n"));

	return tab ? strtoull(tab, NULL, 10) : 0;
}

/* On MIPS a set has 128 bits, of which the last 64 are wanted. */
static uint64_t signal_set(const char *status, const char *label)
{
	const char *line = strstr(status, label), *end = line ? strchr(line + 1, '\n') : NULL;

	return end && end - line > 16 ? strtoull(end - 16, NULL, 16) : 0;
}

bool procfs_read_signals(uint32_t tid, struct proc_signals *signals)
{
	const char *sleeps;
	char status[STATUS_SIZE];

	if (!procfs_read_status(tid, status))
		return false;
	signals->pending = signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:");
	signals->blocked = signal_set(status, "\nSigBlk:");
	signals->ignored = signal_set(status, "\nSigIgn:");
	signals->caught = signal_set(status, "\nSigCgt:");
	sleeps = strstr(status, "\nvoluntary_ctxt_switches:");
	signals->sleeps = sleeps ? (uint32_t)procfs_last_number(sleeps + 1) : 0;
	return true;
}

uint32_t procfs_live_process(uint32_t tid)
{
	char status[STATUS_SIZE];
	const char *tgid;

	procfs_read_status(tid, status);
	tgid = strstr(status, "\nTgid:");
	if (!tgid || (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n")))
		return 0;
	return (uint32_t)strtoul(tgid + strlen("\nTgid:"), NULL, 10);
}

/*
 * The system call is several times as fast, but came with Linux 3.2, and a sandbox may refuse it.
 */
size_t procfs_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t got = -1;
	int fd;

#ifdef SYS_process_vm_readv
	if (address == (uintptr_t)address &&
	    ((got = syscall(SYS_process_vm_readv, tid, &local, 1UL, &remote, 1UL, 0UL)) >= 0 ||
	     errno == EFAULT))
		return (size_t)MAX(got, 0);
#endif
	fd = path_open(AT_FDCWD, procfs_path(tid, "mem").text, O_RDONLY, 0);
	got = fd < 0 ? -1 : pread(fd, out, size, (off_t)address);
	if (fd >= 0)
		close(fd);
	return (size_t)MAX(got, 0);
}

/* The files of such a process are root's, which for root's own processes says nothing. */
bool procfs_is_privileged(uint32_t tgid)
{
	struct stat process, program;

	if (stat(procfs_path(tgid, "exe").text, &program) < 0)
		return errno == EACCES;
	return (program.st_mode & (S_ISUID | S_ISGID)) ||
	       (stat(procfs_path(tgid, "").text, &process) == 0 &&
		stat(procfs_path(tgid, "stat").text, &program) == 0 &&
		process.st_uid != program.st_uid);
}
