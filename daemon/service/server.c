/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/service/server.h"

#include "libutil/os/clock.h"

#define BACKLOG 128
#define BEAT_MS 1000
#define PATIENCE_MS 1000 /* for a silent client, when its place is needed */
#define REST_MS 250
#define FIRST_CLIENT CONTROL_ADDRESSES

void server_init(struct server *server)
{
	*server = (struct server){ .serving = -1, .file_dir = -1 };
	for (int i = 0; i < SERVER_FDS; i++)
		server->fds[i].fd = -1;
}

static void drop(struct server *server, int index)
{
	if (server->fds[index].fd >= 0)
		close(server->fds[index].fd);
	server->fds[index] = (struct pollfd){ .fd = -1 };
}

static int listen_at(struct server *server, int which)
{
	struct control_address address;
	int fd, result = 0;
	mode_t mask;

	if (!control_address(server->session->path, server->session->dir, which, &address))
		return -ENOENT;
	fd = control_socket();
	if (fd < 0)
		return fd;
	mask = umask(0177);
	if (bind(fd, (struct sockaddr *)&address.name, address.size) < 0 ||
	    listen(fd, BACKLOG) < 0) {
		result = -errno;
		close(fd);
	}
	umask(mask);
	server->fds[which] = (struct pollfd){ .fd = result < 0 ? -1 : fd, .events = POLLIN };
	return result;
}

static void remove_file(int dir)
{
	struct stat st;

	if (fstatat(dir, CONTROL_FILE, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(st.st_mode))
		unlinkat(dir, CONTROL_FILE, 0);
}

static bool listen_at_file(struct server *server)
{
	if (server->fds[CONTROL_BY_FILE].fd < 0 && listen_at(server, CONTROL_BY_FILE) == 0)
		server->file_dir = fcntl(server->session->dir, F_DUPFD_CLOEXEC, 0);
	return server->fds[CONTROL_BY_FILE].fd >= 0;
}

int server_listen(struct server *server, const struct session *session, struct errmsg *err)
{
	int by_lock, by_path;
	struct stat st;

	server_stop_listening(server);
	server->session = session;
	server->owner = fstat(session->dir, &st) == 0 ? st.st_uid : 0;
	remove_file(session->dir);
	by_lock = listen_at(server, CONTROL_BY_LOCK);
	by_path = listen_at(server, CONTROL_BY_PATH);
	if (by_lock == 0 || listen_at_file(server) || by_path == 0)
		return 0;
	return errmsg_file(err, by_lock, "cannot make a control socket%s",
			   by_lock == -EAFNOSUPPORT ? " (the kernel needs CONFIG_UNIX)" : "");
}

/* A free place, or that of a client that has stayed silent; or -1. */
static int find_place(struct server *server)
{
	for (int i = FIRST_CLIENT; i < SERVER_FDS; i++)
		if (server->fds[i].fd < 0)
			return i;
	for (int i = FIRST_CLIENT; i < SERVER_FDS; i++) {
		char byte;

		if (i != server->serving && clock_ms() - server->since_ms[i] > PATIENCE_MS &&
		    recv(server->fds[i].fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) <= 0) {
			drop(server, i);
			return i;
		}
	}
	return -1;
}

static void refuse(int fd)
{
	struct control_message reply = { .op = CONTROL_REPLY, .failed = true };

	errmsg_set(
		&reply.note, 0,
		"permission denied: the collector answers only root and the owner of its session; "
		"run as one of them, or give another --session-dir");
	control_send(fd, &reply);
	close(fd);
}

static void accept_clients(struct server *server, int which)
{
	struct pollfd *listener = &server->fds[which];
	bool rests = which != CONTROL_BY_FILE && clock_ms() < server->resting_until_ms;
	int place = 0, fd = 0, refused = 0;
	pid_t pid;

	while (!rests && refused <= BACKLOG && (place = find_place(server)) >= 0 &&
	       (fd = accept(listener->fd, NULL, NULL)) >= 0) {
		fcntl(fd, F_SETFD, FD_CLOEXEC);
		if (!control_trusts_peer(fd, server->owner, &pid)) {
			refuse(fd);
			refused++;
			continue;
		}
		server->fds[place] =
			(struct pollfd){ .fd = fd, .events = POLLIN, .revents = POLLIN };
		server->since_ms[place] = clock_ms();
		server->came_by_path[place] = which == CONTROL_BY_PATH;
	}
	/* While we take nothing from the queue, it must not keep waking us. */
	listener->events = rests || place < 0 || (fd < 0 && errno != EAGAIN) ? 0 : POLLIN;
	listener->revents = 0;
	if (refused && listen_at_file(server))
		server->resting_until_ms = clock_ms() + REST_MS;
}

int server_next(struct server *server, struct control_message *request)
{
	const struct control_message working = { .op = CONTROL_WORKING };

	for (int which = 0; which < CONTROL_ADDRESSES; which++)
		if (server->fds[which].fd >= 0 &&
		    (server->fds[which].revents || !server->fds[which].events))
			accept_clients(server, which);
	for (int i = FIRST_CLIENT; i < SERVER_FDS; i++) {
		int result;

		if (!server->fds[i].revents)
			continue;
		server->fds[i].revents = 0;
		result = control_receive(server->fds[i].fd, request);
		/* The send fails if the client has given up, and has told its user so. */
		if (result == 0 && control_send(server->fds[i].fd, &working) == 0)
			return server->serving = i;
		if (result == -EPROTO)
			control_send(server->fds[i].fd, &working);
		if (result != -EAGAIN)
			drop(server, i);
	}
	return -1;
}

void server_reply(struct server *server, int client, const struct control_message *reply)
{
	control_send(server->fds[client].fd, reply);
	drop(server, client);
	server->serving = -1;
}

void server_beat(struct server *server)
{
	const struct control_message working = { .op = CONTROL_WORKING };

	if (clock_ms() < server->next_beat_ms)
		return;
	server->next_beat_ms = clock_ms() + BEAT_MS;
	for (int which = 0; which < CONTROL_ADDRESSES; which++)
		if (server->fds[which].fd >= 0)
			accept_clients(server, which);
	for (int i = FIRST_CLIENT; i < SERVER_FDS; i++)
		if (server->fds[i].fd >= 0)
			control_send(server->fds[i].fd, &working);
}

void server_stop_listening(struct server *server)
{
	for (int which = 0; which < CONTROL_ADDRESSES; which++)
		drop(server, which);
	if (server->file_dir >= 0) {
		remove_file(server->file_dir);
		close(server->file_dir);
	}
	server->file_dir = -1;
}

void server_close(struct server *server)
{
	server_stop_listening(server);
	for (int i = FIRST_CLIENT; i < SERVER_FDS; i++)
		drop(server, i);
}
