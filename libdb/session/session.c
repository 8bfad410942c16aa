/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libdb/session/session.h"

#include "libdb/format/commit.h"
#include "libdb/session/folder.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "libutil/os/trust.h"

#define LOCK_WAIT_MS 5000

/* The bytes of the lock file.  A collector takes both. */
enum {
	LOCK_COLLECTOR,
	LOCK_SAMPLES
};

int session_open(struct session *s, const char *path, bool create, struct errmsg *err)
{
	*s = (struct session){ .path = path, .lock = -1 };
	if (create)
		s->dir = trust_open_dir(path, 0700, "session directory", err);
	else if ((s->dir = path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0)) < 0)
		errmsg_file(err, s->dir, "cannot open the session directory %s", path);
	return MIN(s->dir, 0);
}

void session_close(struct session *s)
{
	if (s->lock >= 0) {
		if (file_is_at(s->lock, s->dir, SESSION_LOCK))
			unlinkat(s->dir, SESSION_LOCK, 0);
		close(s->lock);
	}
	if (s->dir >= 0)
		close(s->dir);
	s->dir = s->lock = -1;
}

static struct flock lock_byte(int byte)
{
	return (struct flock){
		.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
	};
}

static int take_byte(int fd, int byte, unsigned wait_ms)
{
	struct flock lock = lock_byte(byte);
	uint64_t deadline = clock_ms() + wait_ms;

	while (fcntl(fd, F_SETLK, &lock) < 0) {
		if (errno != EAGAIN && errno != EACCES)
			return -errno;
		if (clock_ms() >= deadline)
			return -EBUSY;
		clock_sleep_ms(10);
	}
	return 0;
}

#define MAX_PID (4 << 20)

/* A lock file of ours holds a pid, or nothing; after a power cut, perhaps zeros. */
static bool is_lock_file(int fd)
{
	char text[16] = "";
	struct stat st;

	return fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size < (off_t)sizeof(text) &&
	       pread(fd, text, sizeof(text) - 1, 0) >= 0 && !text[strspn(text, "0123456789\n")] &&
	       strtoull(text, NULL, 10) <= MAX_PID;
}

/* The pid that has the byte locked for writing; 0 if none has, -1 if it is in another namespace. */
static pid_t holder_of(int fd, int byte)
{
	struct flock lock = lock_byte(byte);

	lock.l_type = F_RDLCK;
	if (fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

/* We take no such lock, but any user who can read the file could, to keep us out. */
static bool has_read_lock(int fd)
{
	struct flock all = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	return fcntl(fd, F_GETLK, &all) == 0 && all.l_type == F_RDLCK;
}

/* Returns the locked descriptor, -EEXIST if the name is a file of the user's, or -errno. */
static int take_lock(int dir, enum session_role role)
{
	for (;;) {
		int fd = path_open(dir, SESSION_LOCK, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
				   0600),
		    result;

		if (fd < 0)
			return fd;
		result = is_lock_file(fd) ? 0 : -EEXIST;
		if (result == 0 && role == SESSION_COLLECTOR)
			result = take_byte(fd, LOCK_COLLECTOR, 0);
		if (result == 0)
			result = take_byte(fd, LOCK_SAMPLES,
					   role == SESSION_COLLECTOR ? LOCK_WAIT_MS : 0);
		/* The last holder may have removed the file after we opened it. */
		if (result == 0 && file_is_at(fd, dir, SESSION_LOCK)) {
			fchmod(fd, 0644);
			return fd;
		}
		if (result == -EBUSY && has_read_lock(fd) && !holder_of(fd, LOCK_COLLECTOR) &&
		    !holder_of(fd, LOCK_SAMPLES) && unlinkat(dir, SESSION_LOCK, 0) == 0)
			result = 0;
		close(fd);
		if (result < 0)
			return result;
	}
}

/* Root's tools may reset or save anyone's session, as they follow no link in it. */
static int check_trust(const struct session *s, enum session_role role, struct errmsg *err)
{
	static const char *const folders[] = { ".", SESSION_IMAGES, SESSION_SAMPLES,
					       SESSION_CURRENT_PATH };
	int dir = trust_open_dir(s->path, 0, "session directory", err), result = MIN(dir, 0);

	if (dir >= 0 && !file_is_at(dir, s->dir, "."))
		result =
			errmsg_set(err, -EAGAIN,
				   "%s was replaced while it was being opened; try again", s->path);
	if (dir >= 0)
		close(dir);

	for (size_t i = 0; role == SESSION_COLLECTOR && result == 0 && i < ARRAY_SIZE(folders); i++)
		result = trust_folder(s->dir, folders[i], s->path, err);
	return result;
}

int session_lock(struct session *s, enum session_role role, struct errmsg *err)
{
	char pid[16];
	pid_t holder;
	int fd;

	if (check_trust(s, role, err) < 0)
		return -EPERM;
	fd = take_lock(s->dir, role);
	holder = fd == -EBUSY ? session_collector(s) : 0;
	if (holder)
		return errmsg_set(err, fd,
				  "a collector (pid %d) is already using %s; stop it with tallyctl "
				  "--shutdown, or give another --session-dir",
				  (int)holder, s->path);
	if (fd == -EEXIST)
		return errmsg_set(
			err, fd,
			"%s/" SESSION_LOCK
			" is not Tally's lock file; move it away, or give another --session-dir",
			s->path);
	if (fd == -EBUSY)
		return errmsg_set(err, fd, "another command is changing %s; try again", s->path);
	if (fd < 0)
		return errmsg_file(err, fd, "cannot lock the session directory %s", s->path);
	s->lock = fd;
	/* The pid is a courtesy to scripts, so a full disk is no reason to stop. */
	snprintf(pid, sizeof(pid), "%d", (int)getpid());
	if (role == SESSION_COLLECTOR && ftruncate(fd, 0) == 0)
		file_write_at(fd, pid, strlen(pid), 0);
	return 0;
}

pid_t session_collector(const struct session *s)
{
	int fd = s->lock >= 0 || s->dir < 0
			 ? -1
			 : path_open(s->dir, SESSION_LOCK, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
	pid_t pid = fd >= 0 ? holder_of(fd, LOCK_COLLECTOR) : 0;

	if (fd >= 0)
		close(fd);
	return pid;
}

pid_t session_collector_in(const char *path)
{
	struct errmsg ignored;
	struct session session;
	pid_t pid;

	session_open(&session, path, false, &ignored);
	pid = session_collector(&session);
	session_close(&session);
	return pid;
}

bool session_is_intact(const struct session *s)
{
	return s->lock >= 0 && file_is_at(s->lock, s->dir, SESSION_LOCK) &&
	       file_is_at(s->dir, AT_FDCWD, s->path);
}

int session_check_name(const char *name, struct errmsg *err)
{
	if (*name && *name != '.' && !strchr(name, '/') && strlen(name) <= NAME_MAX &&
	    strcmp(name, SESSION_CURRENT) != 0 && strcmp(name, SESSION_PREVIOUS) != 0)
		return 0;
	return errmsg_set(err, -EINVAL,
			  "cannot save as '%s'; choose a name of 1 to %d bytes, other than "
			  "'current' and 'previous', "
			  "with no slash and no leading dot",
			  name, NAME_MAX);
}

/* Runs a step of folder.h on the current session.  Without DIR/samples there is nothing to do. */
static int change(struct session *s, int (*step)(int samples, const char *from, const char *to),
		  const char *name)
{
	int samples = path_open(s->dir, SESSION_SAMPLES, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
	int result;

	if (samples < 0)
		return samples == -ENOENT ? 0 : samples;
	result = step ? step(samples, SESSION_CURRENT, name)
		      : folder_discard(samples, SESSION_CURRENT);
	close(samples);
	return result;
}

int session_save(struct session *s, const char *name, struct errmsg *err)
{
	int result = session_check_name(name, err);

	if (result < 0)
		return result;
	result = change(s, folder_rename, name);
	if (result == -EEXIST)
		return errmsg_set(err, result,
				  "a session named '%s' exists; choose another name, or remove "
				  "%s/" SESSION_SAMPLES "/%s",
				  name, s->path, name);
	return result < 0 ? errmsg_file(err, result, "cannot save the session in %s", s->path)
			  : result;
}

int session_reset(struct session *s, struct errmsg *err)
{
	int result = change(s, NULL, NULL);

	return result < 0 ? errmsg_file(err, result, "cannot reset the session in %s", s->path) : 0;
}

int session_rotate(struct session *s, struct errmsg *err)
{
	int result = change(s, folder_replace, SESSION_PREVIOUS);

	if (result == -EEXIST || result == -ENOTDIR || result == -ELOOP)
		return errmsg_set(
			err, result,
			"cannot start a new session: %s/" SESSION_SAMPLES "/" SESSION_PREVIOUS
			" is a link, or has files in the way that are damaged or not Tally's; "
			"move it away, or give --append",
			s->path);
	return result < 0 ? errmsg_file(err, result, "cannot start a new session in %s", s->path)
			  : 0;
}

int session_totals(const struct session *s, struct stats *totals, struct errmsg *err)
{
	int dir = path_open(s->dir, SESSION_CURRENT_PATH, O_RDONLY | O_DIRECTORY, 0), result;
	struct commit commit;

	*totals = (struct stats){ 0 };
	if (dir < 0)
		return dir == -ENOENT
			       ? 0
			       : errmsg_file(err, dir, "cannot open %s/" SESSION_CURRENT_PATH,
					     s->path);
	result = commit_read(dir, SESSION_CURRENT_PATH, &commit, err);
	*totals = commit.totals;
	commit_free(&commit);
	close(dir);
	return result == -ENOENT ? 0 : result;
}
