/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/setup/validate.h"

#include "daemon/images/kernel/vmlinux.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"

int validate_settings(const struct settings *settings, struct errmsg *err)
{
	struct running_kernel kernel = { 0 };
	int result = sampler_check_settings(settings, err);

	if (result == 0 && settings->vmlinux) {
		if (!sampler_is_foreign(settings))
			running_kernel_read(&kernel);
		result = vmlinux_check(settings->vmlinux, &kernel, err);
	}
	return result;
}

/* Such a filter is allowed, as the file may be yet to come, but it is more often a slip. */
void validate_images(const struct strlist *images)
{
	for (size_t i = 0; i < images->count; i++) {
		const char *path = images->items[i];
		struct elfid id;
		struct stat st;
		int fd = *path == '/' ? file_open_regular(AT_FDCWD, path, &st) : -EPERM;

		if (fd == -ENOENT)
			log_line("warning: the image %s does not exist; check the path, unless it "
				 "is a module or yet to be made",
				 path);
		else if (fd == -EISDIR ||
			 (fd >= 0 && !strstr(path, ".ko") && elfid_of_file(fd, &id) < 0))
			log_line("warning: the image %s is no program or library; for a script, "
				 "give its interpreter",
				 path);
		if (fd >= 0)
			close(fd);
	}
}

int validate_start(const struct settings *settings, const struct target *target, struct errmsg *err)
{
	struct sampler trial = { .settings = settings, .target.scope = DB_SCOPE_COMMAND };
	int result = validate_settings(settings, err);

	if (target)
		trial.target = *target;
	if (result == 0 && (target || (settings->event_count && !sampler_is_foreign(settings))))
		result = sampler_check(&trial, err);
	if (result == 0 && !target)
		validate_images(&settings->images);
	return result;
}
