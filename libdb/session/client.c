/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/session/client.h"

#include <poll.h>

#include "libutil/os/clock.h"

#define SILENCE_MS 10000
#define RETRY_MS 10

/* Returns a descriptor or -errno. */
static int connect_to(const struct session *session, int which, pid_t *pid)
{
	struct control_address address;
	struct stat st = { 0 };
	int fd, result = -ECONNREFUSED;

	if (!control_address(session->path, session->dir, which, &address))
		return result;
	fd = control_socket();
	if (fd < 0)
		return fd;
	if (session->dir >= 0)
		fstat(session->dir, &st);
	if (connect(fd, (struct sockaddr *)&address.name, address.size) < 0)
		result = -errno;
	else if (control_trusts_peer(fd, st.st_uid, pid))
		return fd;
	close(fd);
	return result;
}

/* Returns 0 with the reply, or -errno. */
static int converse(int fd, const struct control_message *request, struct control_message *reply)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };
	int result;

	/* If this fails, there may still be a refusal to read. */
	control_send(fd, request);
	do {
		if (poll(&wait, 1, SILENCE_MS) == 0)
			return -ETIMEDOUT;
		result = control_receive(fd, reply);
		if (result == -ECONNRESET)
			result = control_receive(fd, reply);
	} while (result == 0 ? reply->op != CONTROL_REPLY : result == -EAGAIN);
	return result;
}

static int no_answer(const struct session *session, pid_t pid, struct errmsg *err)
{
	return errmsg_set(err, -ETIMEDOUT,
			  "the collector for %s (pid %d) has not answered for %d s; if it is "
			  "stopped, resume it with "
			  "kill -CONT, or else end it with kill -KILL, which loses only what it "
			  "has not yet written",
			  session->path, (int)pid, SILENCE_MS / 1000);
}

int client_request(const struct session *session, enum control_op op, const char *name,
		   struct client_answer *answer, struct errmsg *err)
{
	struct control_message request = { .op = op };
	uint64_t deadline = clock_ms() + SILENCE_MS;

	*answer = (struct client_answer){ .fd = -1 };
	errmsg_set(&request.note, 0, "%s", name ? name : "");
	/* A collector holds the lock without answering while it starts and ends. */
	for (;; clock_sleep_ms(RETRY_MS)) {
		int fd = -1, result;

		for (int which = 0; fd < 0 && which < CONTROL_ADDRESSES; which++)
			fd = connect_to(session, which, &answer->pid);
		if (errmsg_is_shortage(fd))
			return errmsg_file(err, fd, "cannot reach the collector for %s",
					   session->path);
		if (fd < 0) {
			/* A full queue is no sign of a collector: anyone may be listening there. */
			answer->pid = session_collector(session);
			if (!answer->pid)
				return 0;
			if (clock_ms() > deadline)
				return no_answer(session, answer->pid, err);
			continue;
		}
		result = converse(fd, &request, &answer->reply);
		answer->fd = fd;
		if (op != CONTROL_WATCH || result < 0 || answer->reply.failed)
			close(fd);
		if (result == 0)
			return answer->reply.failed
				       ? errmsg_set(err, -EIO, "%s", answer->reply.note.text)
				       : 1;
		if (result == -EPROTO)
			return errmsg_set(err, result,
					  "the running collector (pid %d) is of another version; "
					  "end it with kill, and start it again",
					  (int)answer->pid);
		if (result == -ETIMEDOUT || clock_ms() > deadline)
			return no_answer(session, answer->pid, err);
	}
}

int client_watch(const char *session_dir, struct errmsg *err)
{
	struct client_answer answer = { .fd = -1 };
	struct session session;
	int result = session_open(&session, session_dir, false, err);

	if (result == 0 || result == -ENOENT)
		result = client_request(&session, CONTROL_WATCH, NULL, &answer, err);
	session_close(&session);
	if (result == 0)
		return errmsg_set(err, -ESRCH,
				  "no collector is running for %s; start one with tallyctl --start",
				  session_dir);
	return result < 0 ? result : answer.fd;
}
