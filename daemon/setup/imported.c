/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/setup/imported.h"

#include "daemon/images/kernel/vmlinux.h"
#include "libutil/os/log.h"

static bool can_sample(const struct settings *settings, const struct target *target)
{
	struct sampler trial = { .settings = settings, .target = *target };
	struct errmsg ignored;

	return sampler_check_settings(settings, &ignored) == 0 &&
	       sampler_check(&trial, &ignored) == 0;
}

static void adapt_events(struct settings *settings, const struct target *target)
{
	struct eventspec first = settings->events[0];
	size_t count = settings->event_count;
	bool in_both = first.kernel && first.user;

	if (can_sample(settings, target))
		return;
	/* If it can be had, keep at least the choice of kernel or user code. */
	settings->events[0] = (struct eventspec){ .name = DB_EVENT_TIMER,
						  .kernel = first.kernel,
						  .user = first.user };
	settings->event_count = 1;
	if (in_both || !can_sample(settings, target))
		settings->event_count = 0;
	log_line("OProfile's settings ask for the event %s%s, which cannot be sampled here; "
		 "sampling by time instead%s",
		 first.name, count > 1 ? " and others" : "",
		 !settings->event_count ? ""
		 : first.user		? ", in user code only"
					: ", in the kernel only");
}

void imported_adapt(struct settings *settings, const struct target *target)
{
	struct running_kernel kernel;
	struct errmsg why;

	if (settings_imported(settings, SETTING_VMLINUX) && settings->vmlinux) {
		running_kernel_read(&kernel);
		if (vmlinux_check(settings->vmlinux, &kernel, &why) < 0) {
			log_line("OProfile's settings name a vmlinux that will not do, so names "
				 "come from the running kernel (%s)",
				 why.text);
			settings_set(settings, SETTING_VMLINUX, "auto", &why);
		}
	}
	if (settings_imported(settings, SETTING_EVENT) && settings->event_count)
		adapt_events(settings, target);
}
