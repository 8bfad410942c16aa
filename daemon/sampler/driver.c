/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/driver.h"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "libutil/elf/modname.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define MAX_MODULE_SIZE (32 << 20)

/* Where "make modules_install", DKMS, OpenWrt and the kernel's own build put the two we know. */
static const char *const folders[] = {
	"",
	"extra",
	"updates",
	"updates/dkms",
	"kernel/arch/arm/oprofile",
	"kernel/arch/mips/oprofile",
	"kernel/arch/powerpc/oprofile",
	"kernel/arch/x86/oprofile",
	"kernel/drivers/oprofile",
};

static char *find_in(const char *dir, const char *name)
{
	struct strlist names = { 0 };
	char *path = NULL;

	file_list(AT_FDCWD, dir, &names);
	for (size_t i = 0; !path && i < names.count; i++)
		if (modname_matches(names.items[i], name, false))
			path = path_join(dir, names.items[i]);
	strlist_free(&names);
	return path;
}

char *driver_find(const char *name)
{
	char *self = path_read_link("/proc/self/exe"), *own_dir = self ? path_dir(self) : NULL;
	char *path = own_dir ? find_in(own_dir, name) : NULL;
	struct utsname system;
	char dir[160];

	free(own_dir);
	free(self);
	uname(&system);
	for (size_t i = 0; !path && i < ARRAY_SIZE(folders); i++) {
		snprintf(dir, sizeof(dir), "/lib/modules/%s/%s", system.release, folders[i]);
		path = find_in(dir, name);
	}
	return path;
}

static bool modprobe(const char *name)
{
	int status = -1;
	pid_t child = fork();

	if (child == 0) {
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			close(fd);
		execl("/sbin/modprobe", "modprobe", name, NULL);
		execlp("modprobe", "modprobe", name, NULL);
		_exit(1);
	}
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int insert(const char *path)
{
	struct buf contents = { 0 };
	int result = file_read(AT_FDCWD, path, MAX_MODULE_SIZE, &contents);

	if (result == 0 && syscall(SYS_init_module, contents.data, contents.size, "") < 0 &&
	    errno != EEXIST)
		result = -errno;
	buf_free(&contents);
	return result;
}

static int explain(const char *path, int error, struct errmsg *err)
{
	if (error == -EPERM || geteuid() != 0)
		return errmsg_set(err, -EPERM, "permission denied to load %s; run as root", path);
	if (!text_ends_with(path, ".ko"))
		return errmsg_set(err, -ENOEXEC,
				  "modprobe did not load %s; unpack it, or run depmod", path);
	return errmsg_set(err, -ENOEXEC,
			  "cannot load %s (%s); see dmesg, and build it for this very kernel", path,
			  strerror(-error));
}

int driver_load(const char *name, struct errmsg *err)
{
	char *path;
	int result;

	if (access("/proc/modules", F_OK) < 0)
		return errmsg_set(err, -ENOENT, "this kernel takes no modules");
	path = driver_find(name);
	result = path && text_ends_with(path, ".ko") ? insert(path) : -ENOENT;
	if (result < 0 && geteuid() == 0 && modprobe(name))
		result = 0;
	else if (!path)
		errmsg_set(err, 0, "%s.ko is neither loaded nor installed", name);
	else if (result < 0)
		result = explain(path, result, err);
	free(path);
	return result;
}

int driver_unload(const char *name, struct errmsg *err)
{
	char path[64];

	if (syscall(SYS_delete_module, name, O_NONBLOCK) == 0 || errno == ENOENT || errno == ENOSYS)
		return 0;
	if (errno != EPERM)
		return errmsg_set(err, -errno,
				  "cannot unload %s.ko (%s); stop whatever is using it", name,
				  strerror(errno));
	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	if (access(path, F_OK) < 0)
		return 0;
	return errmsg_set(err, -EPERM, "permission denied to unload %s.ko; run as root", name);
}
