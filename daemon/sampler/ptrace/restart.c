/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/ptrace/restart.h"

#include <linux/net.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "libutil/os/clock.h"
#include "libutil/os/procfs.h"

#define MEMORY_DEVICE_MAJOR 1
#define NONE (-1)

/* Where both exist, the shorter: on MIPS the others take two arguments on the stack. */
#ifdef SYS_send
#define PLAIN_SEND SYS_send
#define PLAIN_RECEIVE SYS_recv
#else
#define PLAIN_SEND SYS_sendto
#define PLAIN_RECEIVE SYS_recvfrom
#endif

/* The calls that go on until all is done, unless a signal comes. */
static const struct transfer {
	long number;
	int buffer, count; /* which arguments they are */
	enum {
		ALWAYS,
		VECTOR,		    /* always; the buffer is an array of iovec */
		MESSAGE,	    /* always; the buffer is a msghdr */
		MESSAGE_IF_WAITING, /* the same, but only with MSG_WAITALL */
		IF_WAITING_FOR_ALL, /* only with MSG_WAITALL */
		IF_MEMORY_DEVICE,   /* only from /dev/zero and its kin */
	} how;
} transfers[] = {
	{ SYS_write, 1, 2, ALWAYS },
	{ SYS_writev, 1, 2, VECTOR },
	{ SYS_read, 1, 2, IF_MEMORY_DEVICE },
#ifdef SYS_sendfile
	{ SYS_sendfile, NONE, 3, ALWAYS },
#endif
#ifdef SYS_sendfile64
	{ SYS_sendfile64, NONE, 3, ALWAYS },
#endif
#ifdef SYS_sendto
	{ SYS_sendto, 1, 2, ALWAYS },
	{ SYS_sendmsg, 1, NONE, MESSAGE },
	{ SYS_recvmsg, 1, NONE, MESSAGE_IF_WAITING },
	{ SYS_recvfrom, 1, 2, IF_WAITING_FOR_ALL },
#endif
#ifdef SYS_send
	{ SYS_send, 1, 2, ALWAYS },
	{ SYS_recv, 1, 2, IF_WAITING_FOR_ALL },
#endif
#ifdef SYS_getrandom
	{ SYS_getrandom, 0, 1, ALWAYS },
#endif
};

static unsigned long peek(uint32_t tid, unsigned long address)
{
	unsigned long word = 0;

	regs_ptrace(PTRACE_PEEKDATA, tid, address, (uintptr_t)&word);
	return word;
}

/* A socket of datagrams returns one at a time, whatever it is asked. */
static bool is_stream(uint32_t tid, int fd)
{
	char leaf[32], protocol[32] = "";

	snprintf(leaf, sizeof(leaf), "fd/%d", fd);
	getxattr(procfs_path(tid, leaf).text, "system.sockprotoname", protocol,
		 sizeof(protocol) - 1);
	return text_starts_with(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

static bool applies(uint32_t tid, const struct transfer *transfer, const struct syscall_made *call,
		    unsigned long done)
{
	struct stat st;
	char leaf[32];

	if (transfer->how == IF_WAITING_FOR_ALL || transfer->how == MESSAGE_IF_WAITING)
		return (call->args[transfer->how == IF_WAITING_FOR_ALL ? 3 : 2] &
			(MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
		       is_stream(tid, (int)call->args[0]);
	if (transfer->how != IF_MEMORY_DEVICE)
		return true;
	/* A signal cuts these at a page.  The minors are those of zero, random and urandom. */
	snprintf(leaf, sizeof(leaf), "fd/%d", (int)call->args[0]);
	return done % 4096 == 0 && stat(procfs_path(tid, leaf).text, &st) == 0 &&
	       S_ISCHR(st.st_mode) && major(st.st_rdev) == MEMORY_DEVICE_MAJOR &&
	       (minor(st.st_rdev) == 5 || minor(st.st_rdev) == 8 || minor(st.st_rdev) == 9);
}

/* What is left of a vector goes out a piece at a time, by the plain call of the same kind. */
static unsigned long next_of_vector(uint32_t tid, const struct restart *r,
				    struct syscall_made *next)
{
	unsigned long vector = r->call.args[1], pieces = r->call.args[2], skip = r->done;

	*next = (struct syscall_made){ SYS_write, { r->call.args[0] } };
#ifdef SYS_sendto
	if (r->transfer->how != VECTOR) {
		next->number = r->transfer->how == MESSAGE ? PLAIN_SEND : PLAIN_RECEIVE;
		next->args[3] = r->call.args[2];
		pieces = peek(tid, vector + offsetof(struct msghdr, msg_iov) + sizeof(long));
		vector = peek(tid, vector + offsetof(struct msghdr, msg_iov));
	}
#endif
	for (; pieces; pieces--, vector += sizeof(struct iovec)) {
		unsigned long size = peek(tid, vector + offsetof(struct iovec, iov_len));

		if (skip < size) {
			next->args[1] = peek(tid, vector) + skip;
			return next->args[2] = size - skip;
		}
		skip -= size;
	}
	return 0;
}

/* Sets up the call for what is left.  False if nothing is. */
static bool ask_for_more(uint32_t tid, struct restart *r)
{
	const struct transfer *transfer = r->transfer;
	struct syscall_made next = r->call;
	struct regs regs = r->regs;

	if (transfer->how == VECTOR || transfer->count == NONE) {
		r->asked = next_of_vector(tid, r, &next);
	} else {
		r->asked = next.args[transfer->count] -= MIN(r->done, next.args[transfer->count]);
		if (transfer->buffer != NONE)
			next.args[transfer->buffer] += r->done;
	}
	r->entered = false;
	regs_make_syscall(&regs, &next);
	return r->asked && regs_set(tid, &regs);
}

static bool is_timed_wait(const struct syscall_made *call)
{
#ifdef SYS_epoll_wait
	if (call->number == SYS_epoll_wait)
		return (int)call->args[3] > 0;
#endif
	return call->number == SYS_epoll_pwait && (int)call->args[3] > 0;
}

/* Returns whether the call has to be watched to its end. */
static bool call_again(uint32_t tid, struct restart *r)
{
	bool native = regs_is_native(&r->regs),
	     timed = native && r->deadline_ms && is_timed_wait(&r->call);
	struct syscall_made again = r->call;
	struct regs regs = r->regs;
	uint64_t now = clock_ms();

	/* A descriptor is gone even if closing it was interrupted. */
	if (native && again.number == SYS_close)
		return false;
	if (timed) {
		*r->deadline_ms = *r->deadline_ms ? *r->deadline_ms : now + (unsigned)again.args[3];
		again.args[3] = (unsigned long)(*r->deadline_ms - MIN(*r->deadline_ms, now));
	}
	regs_make_syscall(&regs, &again);
	return regs_set(tid, &regs) && timed;
}

#if (defined(__i386__) || defined(__powerpc__)) && defined(SYS_sendto)
#define HAS_SOCKETCALL

/* Here a C library may make socket calls through socketcall(), with their arguments in memory. */
static void unwrap_socketcall(uint32_t tid, struct syscall_made *call)
{
	static const struct {
		unsigned char which, arguments;
		short number;
	} calls[] = {
		{ SYS_SEND, 4, SYS_sendto },	   { SYS_SENDTO, 6, SYS_sendto },
		{ SYS_SENDMSG, 3, SYS_sendmsg },   { SYS_RECV, 4, SYS_recvfrom },
		{ SYS_RECVFROM, 6, SYS_recvfrom }, { SYS_RECVMSG, 3, SYS_recvmsg },
	};
	unsigned long which = call->args[0], arguments = call->args[1];

	for (size_t i = 0; call->number == SYS_socketcall && i < ARRAY_SIZE(calls); i++) {
		if (calls[i].which != which)
			continue;
		*call = (struct syscall_made){ .number = calls[i].number };
		for (unsigned n = 0; n < calls[i].arguments; n++)
			call->args[n] = peek(tid, arguments + n * sizeof(long));
	}
}
#endif

static bool finish_transfer(uint32_t tid, struct restart *r)
{
#ifdef HAS_SOCKETCALL
	unwrap_socketcall(tid, &r->call);
#endif
	for (size_t i = 0; regs_is_native(&r->regs) && i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].number == r->call.number &&
		    applies(tid, &transfers[i], &r->call, r->done))
			r->transfer = &transfers[i];
	return r->transfer && ask_for_more(tid, r);
}

struct restart *restart_begin(uint32_t tid, const struct regs *regs, uint64_t *deadline_ms)
{
	long result = regs_result(regs);
	struct restart *r = result > 0 || result == -EINTR ? calloc(1, sizeof(*r)) : NULL;

	if (!r)
		return NULL;
	r->regs = *regs;
	r->done = (unsigned long)result;
	r->deadline_ms = deadline_ms;
	if (regs_find_syscall(tid, regs, &r->call) &&
	    (result > 0 ? finish_transfer(tid, r) : call_again(tid, r)))
		return r;
	free(r);
	return NULL;
}

struct restart *restart_step(uint32_t tid, struct restart *r)
{
	struct regs regs;
	long result;

	if (!r->entered) {
		r->entered = true;
		return r;
	}
	result = regs_get(tid, &regs) ? regs_result(&regs) : 0;
	r->done = r->transfer ? r->done + (unsigned long)MAX(result, 0) : (unsigned long)result;
	if (!r->transfer && result != -EINTR)
		*r->deadline_ms = 0;
	if (r->transfer && result == (long)r->asked && ask_for_more(tid, r))
		return r;
	restart_end(tid, r);
	return NULL;
}

void restart_end(uint32_t tid, struct restart *r)
{
	regs_set_result(&r->regs, (long)r->done);
	regs_set(tid, &r->regs);
	free(r);
}
