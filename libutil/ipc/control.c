/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/ipc/control.h"

#include "libutil/os/path.h"

#define MAX_MESSAGE 4096

int control_send(int fd, const struct control_message *m)
{
	struct buf out = { 0 };
	int result = 0;

	buf_add_varint(&out, CONTROL_VERSION);
	buf_add_varint(&out, m->op);
	buf_add_varint(&out, m->failed);
	buf_add_varint(&out, m->sampling);
	buf_add_string(&out, m->sampler);
	stats_encode(&m->stats, &out);
	buf_add_string(&out, m->note.text);
	if (out.failed)
		result = -ENOMEM;
	else if (send(fd, out.data, out.size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		result = -errno;
	buf_free(&out);
	return result;
}

int control_receive(int fd, struct control_message *m)
{
	uint8_t data[MAX_MESSAGE];
	ssize_t size = recv(fd, data, sizeof(data), MSG_DONTWAIT);
	struct cursor in;

	if (size <= 0)
		return size ? -errno : -ECONNRESET;
	in = cursor_over(data, (size_t)size);
	if (cursor_varint(&in) != CONTROL_VERSION)
		return -EPROTO;
	m->op = cursor_varint32(&in);
	m->failed = cursor_varint32(&in);
	m->sampling = cursor_varint32(&in);
	snprintf(m->sampler, sizeof(m->sampler), "%s", cursor_string(&in));
	stats_decode(&m->stats, &in);
	snprintf(m->note.text, sizeof(m->note.text), "%s", cursor_string(&in));
	return in.bad ? -EPROTO : 0;
}

bool control_address(const char *session_dir, int dir, int which, struct control_address *address)
{
	uint64_t path_hash = 0;
	struct stat st;
	int length;

	*address = (struct control_address){ .name.sun_family = AF_UNIX,
					     .size = sizeof(address->name) };
	if (which == CONTROL_BY_FILE) {
		snprintf(address->name.sun_path, sizeof(address->name.sun_path),
			 "/proc/self/fd/%d/" CONTROL_FILE, dir);
		return fstatat(dir, CONTROL_FILE, &st, AT_SYMLINK_NOFOLLOW) < 0
			       ? errno == ENOENT
			       : S_ISSOCK(st.st_mode);
	}
	if (which == CONTROL_BY_PATH) {
		char *path = path_resolve(session_dir);

		if (!path)
			return false;
		path_hash = hash_string(0, path);
		free(path);
	}
	/*
	 * The same path under another root is another directory.  The lock is not opened, as
	 * closing any descriptor of it would release it.
	 */
	if ((which == CONTROL_BY_PATH ? stat("/", &st)
				      : fstatat(dir, "lock", &st, AT_SYMLINK_NOFOLLOW)) < 0)
		return false;
	length = snprintf(address->name.sun_path + 1, sizeof(address->name.sun_path) - 1,
			  "tally/%" PRIx64 "/%" PRIx64 "/%" PRIx64, (uint64_t)st.st_dev,
			  (uint64_t)st.st_ino, path_hash);
	address->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
	return true;
}

int control_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	return fd < 0 ? -errno : fd;
}

bool control_trusts_peer(int fd, uid_t owner, pid_t *pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return false;
	*pid = peer.pid;
	return peer.uid == 0 || peer.uid == geteuid() || peer.uid == owner;
}
