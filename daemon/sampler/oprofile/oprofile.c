/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The oprofile sampler, for kernels from 2.6 to 5.11 that were built with the legacy driver. */
#include <linux/capability.h>

#include "daemon/host/machine.h"
#include "daemon/sampler/driver.h"
#include "daemon/sampler/oprofile/value.h"
#include "daemon/sampler/oprofile/words.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

/* The driver hands over each CPU's samples ten times a second, and cannot be hurried. */
#define BATCH_MS 100
#define POLL_MS 20
#define BATCH_TIMEOUT_MS 3000

struct legacy {
	int tree, buffer, dump;
	bool may_hold_samples;
	bool last_wanted;   /* the answer that is_wanted() gave... */
	uint32_t last_tgid; /* ...for this process */
	void *data;
	struct tree_losses counted; /* in the statistics so far */
	uint64_t sampled_since;	    /* 0 while sampling is off */
	struct tree_setup setup;
	struct words words;
};

/* The driver tells nothing of forks, so /proc has to be asked. */
static bool is_wanted(void *context, uint32_t tgid)
{
	const struct sampler *s = context;
	struct legacy *l = s->state;

	if (s->target.scope == DB_SCOPE_PROCESS)
		return tgid == s->target.pid;
	if (tgid != l->last_tgid)
		l->last_wanted = sampler_descends(&s->target, tgid, true);
	l->last_tgid = tgid;
	return l->last_wanted;
}

static void read_buffer(struct legacy *l)
{
	ssize_t size;

	do {
		/* Without this, the read would sleep until the buffer was nearly full. */
		if (pwrite(l->dump, "1", 1, 0) < 0)
			return;
		size = read(l->buffer, l->data, l->setup.buffer_words * l->setup.word_size);
	} while (size < 0 && (errno == EINTR || errno == EAGAIN));
	if (size > 0)
		words_decode(&l->words, l->data, (size_t)size, clock_ns());
}

static bool is_online(size_t cpu)
{
	long long online = 1;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%zu", cpu);
	if (access(path, F_OK) < 0)
		return cpu < (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%zu/online", cpu);
	file_read_number(path, &online);
	return online;
}

/* A batch that begins after now takes with it all that its CPU has sampled until now. */
static void await_batches(struct legacy *l)
{
	uint64_t deadline = clock_ms() + BATCH_TIMEOUT_MS;
	bool *begun = l->words.batch_begun, *given_up = begun + l->words.cpu_limit;

	memset(begun, 0, l->words.cpu_limit * sizeof(bool));
	for (size_t cpu = 0; cpu < l->words.cpu_limit; cpu++) {
		while (!begun[cpu] && !given_up[cpu] && is_online(cpu)) {
			clock_sleep_ms(POLL_MS);
			read_buffer(l);
			/* It serves only CPUs that have been online since it was opened. */
			given_up[cpu] = !begun[cpu] && clock_ms() > deadline;
			if (given_up[cpu])
				log_line("the driver hands over no samples of CPU %zu; start the "
					 "collector again",
					 cpu);
		}
	}
}

static void count_losses_and_time(struct sampler *s)
{
	struct legacy *l = s->state;
	struct tree_losses losses = tree_read_losses(l->tree, l->words.cpu_limit);
	uint64_t now = clock_ns();

	sink_lost(s->sink, STAT_LOST_OVERFLOW,
		  losses.overflow - MIN(losses.overflow, l->counted.overflow));
	sink_lost(s->sink, STAT_LOST_DRIVER, losses.driver - MIN(losses.driver, l->counted.driver));
	l->counted = losses;
	if (l->sampled_since) {
		sink_count(s->sink, STAT_OBSERVED_US,
			   (now - l->sampled_since) / 1000 * s->run->cpu_count);
		l->sampled_since = now;
	}
}

static void drain_legacy(struct sampler *s, bool all)
{
	struct legacy *l = s->state;

	read_buffer(l);
	if (!all || !l->may_hold_samples)
		return;
	await_batches(l);
	count_losses_and_time(s);
	l->may_hold_samples = l->sampled_since;
}

static int enable_legacy(struct sampler *s, bool on, struct errmsg *err)
{
	struct legacy *l = s->state;
	int result;

	/* Switching on zeroes the statistics, though not all of them in old kernels. */
	if (on)
		drain_legacy(s, true);
	else
		count_losses_and_time(s);
	result = value_write(l->tree, "enable", on);
	if (result < 0)
		return errmsg_file(err, result, "cannot switch the OProfile driver %s",
				   on ? "on" : "off");
	if (on)
		l->counted = (struct tree_losses){ 0 };
	l->sampled_since = on ? clock_ns() : 0;
	l->may_hold_samples = true;
	return 0;
}

static int explain(int error, struct errmsg *err)
{
	if (error == -EBUSY)
		return errmsg_set(
			err, -ENOTSUP,
			"another daemon is using the OProfile driver; shut that one down");
	if (error == -EPERM || error == -EACCES)
		return errmsg_set(err, -EACCES,
				  "the OProfile driver is for root only; run as root");
	if (error == -ENOMEM)
		return errmsg_set(
			err, -ENOTSUP,
			"the OProfile driver cannot make its buffers; lower --buffer-size and "
			"--cpu-buffer-size, and see that the kernel has CONFIG_TRACING");
	return errmsg_set(
		err, -ENOTSUP,
		"the OProfile driver will not start (%s); see dmesg, or load it with timer=1",
		strerror(-error));
}

static int open_legacy(struct sampler *s, struct errmsg *err)
{
	struct legacy *l = s->state = calloc(1, sizeof(*l));
	int result;

	if (!l)
		return errmsg_nomem(err);
	l->buffer = l->dump = -1;
	l->tree = tree_open(s->session, err);
	if (l->tree < 0)
		return l->tree;
	result = geteuid() == 0 ? tree_program(l->tree, s, &l->setup, err) : -EPERM;
	if (result < 0)
		return result == -EBUSY || result == -EPERM ? explain(result, err) : result;
	l->buffer = path_open(l->tree, "buffer", O_RDONLY, 0);
	l->dump = path_open(l->tree, "dump", O_WRONLY, 0);
	result = MIN(l->buffer, l->dump);
	if (result < 0)
		return explain(result, err);

	l->words = (struct words){ .sink = s->sink,
				   .has_stacks = s->settings->callgraph,
				   .setup = &l->setup,
				   .cookies.sink = s->sink,
				   .context = s,
				   .cpu_limit = machine_cpu_limit() };
	l->words.is_wanted = s->target.scope == DB_SCOPE_SYSTEM ? NULL : is_wanted;
	/* The second half is for await_batches(). */
	l->words.batch_begun = calloc(2 * l->words.cpu_limit, sizeof(bool));
	l->data = malloc(l->setup.buffer_words * l->setup.word_size);
	sink_configure(s->sink, true, BATCH_MS * NS_PER_MS + s->interval_ns);
	return l->data && l->words.batch_begun ? 0 : errmsg_nomem(err);
}

static void close_legacy(struct sampler *s)
{
	struct legacy *l = s->state;
	const int fds[] = { l->buffer, l->dump, l->tree };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	cookies_free(&l->words.cookies);
	free(l->words.batch_begun);
	free(l->data);
	free(l);
}

static int check_legacy(UNUSED const struct sampler *s, struct errmsg *err)
{
	char *file = driver_find("oprofile");
	bool present = file || tree_is_in_kernel();

	free(file);
	if (!present)
		return errmsg_set(err, -ENOTSUP,
				  "the kernel has no OProfile driver, which takes CONFIG_OPROFILE "
				  "and Linux 5.11 or older");
	return geteuid() == 0 ? 0 : explain(-EPERM, err);
}

static int load_legacy(bool wanted, struct errmsg *err)
{
	int tree = wanted ? tree_open(NULL, err) : tree_remove(err);

	if (tree > 0)
		close(tree);
	return MIN(tree, 0);
}

const struct sampler_ops oprofile_sampler = {
	.name = "oprofile",
	.sees = "everything, by the tick or by counters",
	.automatic = true,
	.capabilities = 1 << CAP_SYS_ADMIN,
	.check = check_legacy,
	.load = load_legacy,
	.open = open_legacy,
	.enable = enable_legacy,
	.drain = drain_legacy,
	.close = close_legacy,
};
