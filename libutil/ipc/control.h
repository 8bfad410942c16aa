/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The protocol between tallyctl and tallyd; see tally-session(5).
 *
 * A client connects, sends one request and reads messages until the reply.  A collector that is
 * busy sends CONTROL_WORKING every second, so silence means that it hangs.  It skips a request
 * whose client has given up and gone.
 *
 * The sockets are in the abstract namespace, so that control needs no writable file system and
 * no short path.  Anyone can reach those, so each side checks who its peer is.  Anyone can also
 * take their names or fill their queues.  At the first sign of that, the collector also listens at
 * a file in the session directory that only its own user can use, which clients try first.
 */
#ifndef TALLY_LIBUTIL_IPC_CONTROL_H
#define TALLY_LIBUTIL_IPC_CONTROL_H

#include <sys/socket.h>
#include <sys/un.h>

#include "libutil/ipc/stats.h"

#define CONTROL_VERSION 1

/* These numbers are on the wire. */
enum control_op {
	CONTROL_WORKING,
	CONTROL_REPLY,
	CONTROL_STATUS,
	CONTROL_START,
	CONTROL_STOP,
	CONTROL_DUMP,
	CONTROL_SAVE,
	CONTROL_RESET,
	CONTROL_SHUTDOWN,
	CONTROL_WATCH,	 /* after its reply, the connection stays open... */
	CONTROL_SAMPLES, /* ...for these; see libdb/format/live.h */
};

struct control_message {
	uint32_t op;
	uint32_t failed;
	uint32_t sampling; /* false while paused */
	char sampler[16];
	struct stats stats; /* of the current session, written or not */

	/* The name to save as; why a request failed; or else how stacks are taken. */
	struct errmsg note;
};

/* These never block or raise SIGPIPE.  They return 0 or -errno: -EPROTO for another version. */
int control_send(int fd, const struct control_message *message);
int control_receive(int fd, struct control_message *message);

/*
 * The address made from the lock file holds under every name of the session directory; the one made
 * from the directory's path holds after it has been removed.
 */
struct control_address {
	struct sockaddr_un name;
	socklen_t size;
};

enum {
	CONTROL_BY_FILE,
	CONTROL_BY_LOCK,
	CONTROL_BY_PATH,
	CONTROL_ADDRESSES
};

#define CONTROL_FILE "tallyd.socket"

/* "dir" is a descriptor of the session directory, or -1.  False if there is no such address. */
bool control_address(const char *session_dir, int dir, int which, struct control_address *address);

/* A non-blocking socket of the right kind, or -errno. */
int control_socket(void);

/* Whether the peer is root, our own user or "owner".  Gives its pid. */
bool control_trusts_peer(int fd, uid_t owner, pid_t *pid);

#endif
