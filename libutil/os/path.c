/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/path.h"

#include <pwd.h>

int path_open(int dir, const char *path, int flags, mode_t mode)
{
	const char *cut;
	char head[PATH_MAX];
	int fd, result;

	if (strlen(path) < PATH_MAX) {
		fd = openat(dir, path, flags | O_CLOEXEC | O_NOCTTY, mode);
		return fd < 0 ? -errno : fd;
	}
	cut = memrchr(path, '/', PATH_MAX - 1);
	if (!cut || cut == path)
		return -ENAMETOOLONG;
	memcpy(head, path, (size_t)(cut - path));
	head[cut - path] = 0;
	fd = path_open(dir, head, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return fd;
	cut += strspn(cut, "/");
	result = path_open(fd, *cut ? cut : ".", flags, mode);
	close(fd);
	return result;
}

int path_make_dir(const char *path, mode_t mode)
{
	int fd = path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
	char *parent_path;
	int parent;

	if (fd != -ENOENT || !*path_base(path) || strcmp(path, ".") == 0)
		return fd;
	parent_path = path_dir(path);
	if (!parent_path)
		return -ENOMEM;
	parent = path_make_dir(parent_path, 0755);
	free(parent_path);
	if (parent < 0)
		return parent;
	if (mkdirat(parent, path_base(path), mode) < 0 && errno != EEXIST) {
		fd = -errno;
	} else {
		fsync(parent);
		fd = path_open(parent, path_base(path), O_RDONLY | O_DIRECTORY, 0);
	}
	close(parent);
	return fd;
}

char *path_join(const char *dir, const char *name)
{
	struct buf out = { 0 };

	buf_add_text(&out, dir);
	if (!out.size || out.data[out.size - 1] != '/')
		buf_add_byte(&out, '/');
	buf_add_text(&out, name + strspn(name, "/"));
	return buf_take(&out);
}

/* Not getpwnam(), which a static program cannot rely on.  The result lasts until the next call. */
static const char *home_of(const char *user)
{
	FILE *users = fopen("/etc/passwd", "re");
	const struct passwd *entry = NULL;

	while (users && (entry = fgetpwent(users)) && strcmp(entry->pw_name, user) != 0)
		continue;
	if (users)
		fclose(users);
	return entry ? entry->pw_dir : NULL;
}

char *path_expand(const char *path, struct errmsg *err)
{
	bool braced = path[0] == '$' && path[1] == '{' && path[strcspn(path, "}/")] == '}';
	int length = braced ? (int)strcspn(path, "}") + 1 : (int)strcspn(path, "/");
	const char *value = NULL;
	struct buf out = { 0 };
	bool is_name = true;
	char name[256];

	snprintf(name, sizeof(name), "%.*s", MAX(length - 1 - 2 * braced, 0),
		 path + !!length + braced);
	for (const char *at = name; *at; at++)
		is_name &= isalpha((unsigned char)*at) || *at == '_' ||
			   (at > name && isdigit((unsigned char)*at));

	if ((*path == '~' && length == 1) || (*path == '$' && *name && is_name)) {
		value = getenv(*path == '~' ? "HOME" : name);
		if (!value || !*value) {
			errmsg_set(err, 0,
				   "cannot expand '%s', as %s is not set; give the whole path, or "
				   "./%s for a file of that name",
				   path, *path == '~' ? "HOME" : name, path);
			return NULL;
		}
	} else if (*path == '~' && !(value = home_of(name)) && path[length] &&
		   access(path, F_OK) < 0) {
		errmsg_set(err, 0,
			   "cannot expand '%s', as there is no user %s; give the whole path", path,
			   name);
		return NULL;
	}
	buf_printf(&out, "%s%s", value ? value : "", path + (value ? length : 0));
	errmsg_nomem(err);
	return buf_take(&out);
}

static void add_components(struct buf *out, const char *path)
{
	while (*path) {
		size_t length = strcspn(path, "/");

		if (length > 1 || (length == 1 && *path != '.')) {
			buf_add_byte(out, '/');
			buf_add(out, path, length);
		}
		path += length + (path[length] == '/');
	}
}

char *path_absolute(const char *path)
{
	struct buf out = { 0 };

	if (*path != '/') {
		char *cwd = getcwd(NULL, 0);

		if (!cwd)
			return strdup(path);
		add_components(&out, cwd);
		free(cwd);
	}
	add_components(&out, path);
	if (!out.size)
		buf_add_byte(&out, '/');
	return buf_take(&out);
}

char *path_tidy(const char *path)
{
	bool absolute = *path == '/';
	struct buf out = { 0 };
	size_t depth = 0; /* of the names that a ".." would cancel */

	for (size_t length; *path; path += length + (path[length] == '/')) {
		bool is_parent;

		length = strcspn(path, "/");
		is_parent = length == 2 && path[0] == '.' && path[1] == '.';
		if (is_parent && depth) {
			depth--;
			while (out.size && out.data[--out.size] != '/')
				continue;
		} else if (length > (*path == '.') && !(is_parent && absolute)) {
			depth += !is_parent;
			if (absolute || out.size)
				buf_add_byte(&out, '/');
			buf_add(&out, path, length);
		}
	}
	if (!out.size)
		buf_add_byte(&out, absolute ? '/' : '.');
	return buf_take(&out);
}

char *path_resolve(const char *path)
{
	char *result = realpath(path, NULL), *absolute, *dir, *real_dir;

	if (result)
		return result;
	if (errno != ENOENT)
		return path_absolute(path);
	absolute = path_absolute(path);
	if (!absolute || *absolute != '/' || !absolute[1])
		return absolute;
	dir = path_dir(absolute);
	real_dir = dir ? path_resolve(dir) : NULL;
	result = real_dir ? path_join(real_dir, path_base(absolute)) : NULL;
	free(real_dir);
	free(dir);
	free(absolute);
	return result;
}

char *path_read_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));

	return length < 0 ? NULL : strndup(target, (size_t)length);
}

char *path_dir(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return strdup(".");
	return strndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* 0 or an errno value. */
static int check_executable(const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0 || access(path, X_OK) < 0)
		return errno;
	return S_ISREG(st.st_mode) ? 0 : EACCES;
}

char *path_find_command(const char *command)
{
	const char *dirs = getenv("PATH");
	int error = ENOENT;

	if (strchr(command, '/')) {
		errno = check_executable(command);
		return errno ? NULL : strdup(command);
	}
	if (!dirs)
		dirs = "/bin:/usr/bin:/sbin:/usr/sbin";
	while (*command) {
		int length = (int)strcspn(dirs, ":");
		struct buf path = { 0 };

		buf_printf(&path, "%.*s/%s", length ? length : 1, length ? dirs : ".", command);
		if (check_executable(buf_text(&path)) == 0)
			return buf_take(&path);
		if (access(buf_text(&path), F_OK) == 0)
			error = EACCES;
		buf_free(&path);
		if (!dirs[length])
			break;
		dirs += length + 1;
	}
	errno = error;
	return NULL;
}
