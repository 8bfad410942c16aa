/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/mapped_file.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "daemon/images/remote.h"
#include "libutil/elf/elfid.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define GET_GENERATION _IOR('v', 1, long) /* FS_IOC_GETVERSION, which writes an int */

/* Whether stat() may show other numbers than the kernel reports for a mapping. */
static bool renumbers(int fd)
{
	static const uint32_t types[] = {
		0x794c7630, /* overlay */
		0x9123683e, /* btrfs */
		0xca451a4e, /* bcachefs */
		0x65735546, /* FUSE */
		0x00006969, /* NFS */
		0x01021997, /* 9p */
		0xfe534d42, /* SMB */
		0xff534d42, /* CIFS */
	};
	struct statfs fs;

	if (fstatfs(fd, &fs) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)fs.f_type == types[i])
			return true;
	return false;
}

/* A linker that replaces its output usually gets the same inode number again. */
static bool same_generation(int fd, uint32_t generation)
{
	uint32_t found[2] = { 0 };

	return !generation || syscall(SYS_ioctl, fd, GET_GENERATION, found) < 0 ||
	       found[0] == generation;
}

/* Takes over fd, which may be an error.  With "by_name" the inode's number need not agree. */
static bool try_file(const struct file_ref *file, int fd, bool by_name, struct mapped_file *out)
{
	bool same_inode;

	out->fd = fd;
	if (fd < 0)
		return false;
	same_inode = out->st.st_ino == file->inode;
	if (same_inode && out->st.st_dev == file->device && !renumbers(fd)) {
		out->certain = true;
		if (same_generation(fd, file->generation))
			return true;
	} else if (file->inode ? renumbers(fd) && (same_inode || by_name) : by_name) {
		out->certain = same_inode && !by_name;
		return true;
	}
	close(fd);
	return false;
}

static bool try_link(const struct file_ref *file, uint32_t tid, const char *leaf,
		     struct mapped_file *out)
{
	return try_file(file, file_open_regular(AT_FDCWD, procfs_path(tid, leaf).text, &out->st),
			false, out);
}

static bool try_in_root(const struct file_ref *file, uint32_t tid, struct mapped_file *out)
{
	int root = path_open(AT_FDCWD, procfs_path(tid, "root").text, O_PATH | O_DIRECTORY, 0), fd;

	if (root < 0)
		return false;
	fd = file_open_without_links(root, file->path + strspn(file->path, "/"), &out->st);
	close(root);
	return try_file(file, fd, true, out);
}

struct own_mapping {
	uintptr_t start;
	struct file_ref file;
};

static void note_own_mapping(void *context, const struct region *region)
{
	struct own_mapping *own = context;

	if (region->start == own->start)
		own->file = region->file;
}

/*
 * A file at the same path in our own root may be another namespace's namesake.  Where stat() cannot
 * tell, we map the file too and see what the kernel calls it.  Some kernels name a file of an
 * overlay by the layer that has it, which is then a real device.
 */
static bool is_no_namesake(const struct file_ref *file, const struct mapped_file *found)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, found->fd, 0);
	struct own_mapping own = { .start = (uintptr_t)page };

	if (page != MAP_FAILED) {
		procfs_read_maps((uint32_t)getpid(), note_own_mapping, &own);
		munmap(page, 1);
	}
	return (own.file.inode == file->inode && own.file.device == file->device) ||
	       (found->st.st_ino == file->inode &&
		(found->st.st_dev == file->device || major(file->device)));
}

/* Reading the link asks nothing of the program's file system, which may be another and stalled. */
static bool may_be_program(const struct file_ref *file, uint32_t tid)
{
	char *program = path_read_link(procfs_path(tid, "exe").text);
	bool may = !program || strstr(program, path_base(file->path));

	free(program);
	return may;
}

static bool try_all(const struct file_ref *file, uint32_t tid, uint64_t start, uint64_t end,
		    struct mapped_file *out)
{
	bool by_inode = tid && file->inode;
	char leaf[48];

	snprintf(leaf, sizeof(leaf), "map_files/%" PRIx64 "-%" PRIx64, start, end);
	out->is_program = by_inode && may_be_program(file, tid) && try_link(file, tid, "exe", out);
	out->is_mapped = out->is_program || (by_inode && end && try_link(file, tid, leaf, out)) ||
			 (tid && try_in_root(file, tid, out));
	if (out->is_mapped)
		return true;
	if (!try_file(file,
		      (tid ? file_open_without_links : file_open_regular)(AT_FDCWD, file->path,
									  &out->st),
		      true, out))
		return false;
	if (out->certain || !file->inode || is_no_namesake(file, out))
		return true;
	close(out->fd);
	return false;
}

struct trial {
	const struct file_ref *file;
	uint32_t tid;
	uint64_t start, end;
};

/* All that we are about to do ourselves. */
static void rehearse(const void *context)
{
	const struct trial *t = context;
	struct mapped_file file;
	struct elfid id;

	if (try_all(t->file, t->tid, t->start, t->end, &file))
		elfid_of_file_quickly(file.fd, 0, &id);
}

bool mapped_file_open(const struct file_ref *file, uint32_t tid, uint64_t start, uint64_t end,
		      struct mapped_file *out)
{
	out->is_remote = remote_is(file->device, tid);
	return (!out->is_remote ||
		remote_answers(file->device, rehearse, &(struct trial){ file, tid, start, end })) &&
	       try_all(file, tid, start, end, out);
}
