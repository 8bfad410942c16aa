/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The collector's end of the control protocol.  No client can make it wait. */
#ifndef TALLY_DAEMON_SERVICE_SERVER_H
#define TALLY_DAEMON_SERVICE_SERVER_H

#include <poll.h>

#include "libdb/session/session.h"
#include "libutil/ipc/control.h"

#define SERVER_MAX_CLIENTS 12
#define SERVER_FDS (CONTROL_ADDRESSES + SERVER_MAX_CLIENTS)

struct server {
	int serving; /* the client whose request is being carried out, or -1 */
	const struct session *session;
	int file_dir; /* the directory that has our socket's file; or -1 */
	uid_t owner;
	uint64_t next_beat_ms;
	uint64_t resting_until_ms;     /* after a flood from other users, only the file is served */
	struct pollfd fds[SERVER_FDS]; /* the listeners and then the clients, to be polled */
	uint64_t since_ms[SERVER_FDS];
	bool came_by_path[SERVER_FDS]; /* and not by what is in the directory that we have open */
};

void server_init(struct server *server);

/* Starts listening, or listens anew after the directory or its lock has been replaced or moved. */
int server_listen(struct server *server, const struct session *session, struct errmsg *err);

/* After a poll: takes the next request.  Returns the client to reply to, or -1 if there is none. */
int server_next(struct server *server, struct control_message *request);

/* Also ends the connection, but for any copy of its descriptor. */
void server_reply(struct server *server, int client, const struct control_message *reply);

/* Tells waiting clients that the collector is alive.  Cheap enough to call often. */
void server_beat(struct server *server);

/* Stops listening, but leaves the clients. */
void server_stop_listening(struct server *server);
void server_close(struct server *server);

#endif
