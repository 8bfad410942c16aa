/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc says about running processes. */
#ifndef TALLY_LIBUTIL_OS_PROCFS_H
#define TALLY_LIBUTIL_OS_PROCFS_H

#define COMM_SIZE 16
#define STATUS_SIZE 4096

/* A file as the kernel names it.  Numbers that are not known are 0. */
struct file_ref {
	const char *path; /* for memory with no file, a label such as "[heap]" or "" */
	uint64_t device, inode;
	uint32_t generation;
};

/* An executable mapping. */
struct region {
	uint64_t start, end;
	uint64_t offset; /* in the file */
	struct file_ref file;
};

struct proc_path {
	char text[96];
};

/* "/proc/PID/LEAF" */
struct proc_path procfs_path(uint32_t pid, const char *leaf);

/*
 * "/proc/TID/task/TID/LEAF", where the figures are the thread's own and not those of its process.
 */
struct proc_path procfs_thread_path(uint32_t tid, const char *leaf);

/* Calls each() for the executable mappings of a thread.  Returns their number, or -errno. */
int procfs_read_maps(uint32_t tid, void (*each)(void *context, const struct region *),
		     void *context);

/* Where the writable memory with no file that holds an address ends; or that address. */
uint64_t procfs_anonymous_end(uint32_t tid, uint64_t address);

/* Reads a thread's memory for as far as it is mapped.  Returns the number of bytes. */
size_t procfs_read_memory(uint32_t tid, uint64_t address, void *out, size_t size);

/* The processes, or with a tgid its threads.  The caller frees *ids.  Returns 0 or -errno. */
int procfs_list(uint32_t tgid, uint32_t **ids, size_t *count);

/* Signal sets have bit 0 for signal 1. */
struct proc_stat {
	char comm[COMM_SIZE];
	char state;
	uint32_t parent, threads, cpu;
	bool is_exiting;
	uint64_t cpu_ticks, start_ticks;
	uint64_t reaped_ticks;	  /* the CPU time of the children that it has waited for */
	uint64_t blocked, caught; /* of the first 31 signals */
};

struct proc_signals {
	uint64_t pending, blocked, ignored, caught;
	uint32_t sleeps; /* times that the thread has given up the CPU */
};

/* These return false if the thread has gone. */
bool procfs_read_stat(uint32_t tid, struct proc_stat *stat);
bool procfs_read_stat_from(int fd, struct proc_stat *stat);
bool procfs_read_signals(uint32_t tid, struct proc_signals *signals);

/* Its "status" file, less the list of groups if that is too long.  Empty if it has gone. */
bool procfs_read_status(uint32_t tid, char text[STATUS_SIZE]);

/* The last of the numbers on a line of a "status" file. */
uint64_t procfs_last_number(const char *line);

/* False, leaving comm empty, if the thread has gone. */
bool procfs_read_comm(uint32_t tid, char comm[COMM_SIZE]);

/* The process that a thread belongs to; 0 if there is none, or all of its threads have exited. */
uint32_t procfs_live_process(uint32_t tid);

/* Whether the kernel guards a process from its own user, as after the exec of a setuid program. */
bool procfs_is_privileged(uint32_t tgid);

#endif
