/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/remote.h"

#include <poll.h>
#include <signal.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/mounts.h"
#include "libutil/os/path.h"
#include "libutil/os/procfs.h"

#define PATIENCE_MS 500
#define SHUN_MS (60 * 1000)
#define KNOWN_MS 1000 /* numbers of devices are reused */
#define SLOTS 16

static struct known_device {
	uint64_t device, until_ms;
	bool is_remote;
} known[SLOTS];

static struct stalled_device {
	uint64_t device, until_ms;
	pid_t child; /* that was left waiting; 0 in a free slot */
} stalled[SLOTS];

static bool is_remote_type(const char *type)
{
	static const char *const types[] = { "fuse", "nfs", "cifs",	"smb",	 "9p",
					     "ceph", "afs", "virtiofs", "lustre" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (text_starts_with(type, types[i]))
			return true;
	return false;
}

/* 1, 0, or -1 if it is not listed. */
static int look_up(const char *mountinfo, uint64_t device)
{
	char *type = mounts_describe(mountinfo, device);
	int found = type ? is_remote_type(type) : -1;

	free(type);
	return found;
}

bool remote_is_near(const char *folder, size_t length)
{
	return mounts_any_near(folder, length, is_remote_type);
}

bool remote_is(uint64_t device, uint32_t tid)
{
	struct known_device *slot = &known[minor(device) % SLOTS];
	int found;

	if (!device || major(device))
		return false;
	if (slot->device == device && clock_ms() < slot->until_ms)
		return slot->is_remote;
	found = look_up(MOUNTS_OWN, device);
	if (found < 0 && tid)
		found = look_up(procfs_path(tid, "mountinfo").text, device);
	if (found >= 0 || tid)
		*slot = (struct known_device){ device, clock_ms() + KNOWN_MS, found > 0 };
	return found > 0;
}

/* A slot for the child of one more trial, or NULL if there should be none. */
static struct stalled_device *slot_for_trial(uint64_t device)
{
	struct stalled_device *spare = NULL;

	for (struct stalled_device *s = stalled; s < stalled + SLOTS; s++) {
		if (s->child && clock_ms() >= s->until_ms && waitpid(s->child, NULL, WNOHANG) != 0)
			s->child = 0;
		if (s->child && s->device == device)
			return NULL;
		spare = s->child ? spare : s;
	}
	return spare;
}

bool remote_answers(uint64_t device, void (*trial)(const void *context), const void *context)
{
	struct stalled_device *slot = slot_for_trial(device);
	uint64_t deadline = clock_ms() + PATIENCE_MS;
	int ends[2], ready = -1;
	pid_t child;

	if (!slot || pipe2(ends, O_CLOEXEC) < 0)
		return false;
	child = fork();
	if (child == 0) {
		file_close_all(0, ends[1]);
		trial(context);
		_exit(0);
	}
	close(ends[1]);
	for (uint64_t now; child > 0 && ready < 0 && (now = clock_ms()) < deadline;)
		ready = poll(&(struct pollfd){ .fd = ends[0] }, 1, (int)(deadline - now));
	close(ends[0]);
	if (ready > 0) {
		waitpid(child, NULL, 0);
	} else if (child > 0) {
		kill(child, SIGKILL);
		*slot = (struct stalled_device){ device, clock_ms() + SHUN_MS, child };
		log_line("file system 0:%u does not answer, so for now its programs go without "
			 "names",
			 minor(device));
	}
	return ready > 0;
}
