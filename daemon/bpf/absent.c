/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwinder of a build without BPF, which never opens. */
#include "daemon/bpf/unwinder.h"

int unwinder_open(UNUSED struct unwinder **u, UNUSED const struct unwinder_options *options,
		  struct errmsg *err)
{
	return errmsg_set(err, -ENOTSUP, "this build has no BPF");
}

void unwinder_set_ring_size(UNUSED struct unwinder *u, UNUSED size_t size)
{
}

int unwinder_attach(UNUSED const struct unwinder *u, UNUSED int event, UNUSED bool of_switches)
{
	return -ENOTSUP;
}

int unwinder_set_output(UNUSED const struct unwinder *u, UNUSED unsigned cpu, UNUSED int output,
			UNUSED bool of_switches)
{
	return -ENOTSUP;
}

const struct callers *unwinder_read(UNUSED struct unwinder *u, UNUSED unsigned cpu,
				    UNUSED const uint64_t *words, UNUSED size_t count)
{
	return NULL;
}

void unwinder_end_drain(UNUSED struct unwinder *u, uint64_t *walked, uint64_t *copied)
{
	*walked = *copied = 0;
}

bool unwinder_is_learning(UNUSED const struct unwinder *u)
{
	return false;
}

void unwinder_close(UNUSED struct unwinder *u)
{
}
