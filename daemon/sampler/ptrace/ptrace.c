/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ptrace sampler needs no driver and no privileges.  At each tick it stops the threads that are
 * running, and charges the CPU time that each has used since its last sample to where it now is.
 */
#include <linux/capability.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "daemon/host/process.h"
#include "daemon/sampler/ptrace/tracee.h"
#include "daemon/sampler/waits/waits.h"
#include "libutil/os/clock.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define OWN_SHARE 8	 /* we take at most one part in this many of a CPU */
#define MAX_IDLE_SKIP 16 /* a thread that keeps sleeping is looked at once in this many ticks */
#define MAX_KEPT_FDS 32	 /* with more threads than this, their files in /proc are not kept open */
#define SMALL_TRANSFER 4096 /* bytes that a call moves in next to no time */
#define BRIEF_NS 50000	    /* that a resumed thread needs to get on with its work... */
#define MAX_PUT_OFF 8	    /* ...and how often a tick waits for that */
#define PAUSED_MS 100	    /* between ticks while sampling is off */
#define MAX_STACK (64 << 10)

/* Where a thread's CPU time was read.  Readings of two different clocks cannot be compared. */
enum {
	CLOCK_NONE,
	CLOCK_OF_PROCESS,
	CLOCK_SCHEDSTAT,
	CLOCK_TICKS
};

struct tracer {
	bool on, awaiting_exec, has_schedstat;
	unsigned put_off; /* how often the next tick has been put off */
	struct pollfd children;
	uint64_t period_ns;
	uint64_t next_tick, own_cpu_ns, ticks;
	uint64_t random;
	struct tracees tracees;
	uint8_t stack[]; /* MAX_STACK bytes, if stacks are recorded */
};

static uint64_t random_below(struct tracer *tr, uint64_t bound)
{
	return hash_mix(++tr->random) % bound;
}

/*
 * The finest of the clocks that this kernel has for the thread.  That of the process serves only
 * until it has had another thread, as each change of clock loses the time since the last reading.
 */
static int read_cpu_time(const struct tracer *tr, const struct tracee *t, uint64_t *ns)
{
	bool alone = t->stat.threads == 1 && t->clock <= CLOCK_OF_PROCESS;
	struct timespec time;
	long long number;
	clockid_t clock;

	if (alone && clock_getcpuclockid((pid_t)t->tgid, &clock) == 0 &&
	    clock_gettime(clock, &time) == 0) {
		*ns = (uint64_t)clock_timespec_ns(time);
		return CLOCK_OF_PROCESS;
	}
	if (tr->has_schedstat &&
	    file_read_number(procfs_thread_path(t->tid, "schedstat").text, &number) == 0) {
		*ns = (uint64_t)number;
		return CLOCK_SCHEDSTAT;
	}
	*ns = t->stat.cpu_ticks * (NS_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK));
	return alone || tr->has_schedstat ? CLOCK_NONE : CLOCK_TICKS;
}

/* Adds the CPU time used since the last reading to the thread's unsampled time.  Returns it. */
static uint64_t account(struct sampler *s, struct tracee *t)
{
	const struct tracer *tr = s->state;
	uint64_t before = t->cpu_ns, used = 0;
	int clock = read_cpu_time(tr, t, &t->cpu_ns);

	if (clock && clock == t->clock && t->cpu_ns > before && tr->on && !tr->awaiting_exec) {
		used = t->cpu_ns - before;
		sink_count(s->sink, STAT_OBSERVED_US, t->cpu_ns / 1000 - before / 1000);
	}
	t->clock = clock;
	t->unsampled_ns += used;
	return used;
}

static bool read_stat(struct tracer *tr, struct tracee *t)
{
	int fd = t->stat_fd > 0 ? t->stat_fd
				: path_open(AT_FDCWD, procfs_thread_path(t->tid, "stat").text,
					    O_RDONLY, 0);
	bool found = fd >= 0 && procfs_read_stat_from(fd, &t->stat);

	t->stat_fd = found && tr->tracees.table.count <= MAX_KEPT_FDS ? fd : 0;
	if (fd >= 0 && !t->stat_fd)
		close(fd);
	return found;
}

static void send_sideband(struct sampler *s, const struct tracee *t, enum sideband_type type)
{
	struct sideband record = { type, clock_ns(), t->tgid, t->tid, .name = "" };

	sink_sideband(s->sink, &record);
	waits_note_sideband(s->waits, &record);
}

static void on_birth(void *context, struct tracee *t)
{
	struct sampler *s = context;
	struct tracer *tr = s->state;
	struct tracee *first = tracees_find(&tr->tracees, t->tgid);

	if (first && first->clock == CLOCK_OF_PROCESS) {
		account(s, first);
		first->stat.threads++;
		account(s, first);
	}
	send_sideband(s, t, SIDEBAND_FORK);
	/* A random phase, so that on average even the briefest thread gets its share of samples. */
	t->unsampled_ns = random_below(tr, tr->period_ns);
	read_stat(tr, t);
	account(s, t);
}

static void on_exec(void *context, struct tracee *t, bool replaces_first)
{
	struct sampler *s = context;
	struct tracer *tr = s->state;

	/* The first thread's waits end here, as its clocks and its stack are another's now. */
	if (replaces_first)
		waits_note_sideband(s->waits, &(struct sideband){ .type = SIDEBAND_EXIT,
								  .time = clock_ns(),
								  .tid = t->tid });
	send_sideband(s, t, SIDEBAND_EXEC);
	/* The kept descriptor may be that of a first thread that has gone. */
	if (!read_stat(tr, t))
		read_stat(tr, t);
	if (t->clock != CLOCK_OF_PROCESS)
		t->clock = CLOCK_NONE;
	account(s, t);
	tr->awaiting_exec = false;
}

/* Takes a sample for each whole period of unsampled time; without registers, at no address. */
static void charge(struct sampler *s, struct tracee *t, const struct regs *regs)
{
	struct tracer *tr = s->state;
	struct callers callers = { .has_user_side = true, .memory = tr->stack, .is_held = true };
	struct registers registers;
	struct sample sample = { .address = regs ? regs_pc(regs) : 0,
				 .time = clock_ns(),
				 .tgid = t->tgid,
				 .tid = t->tid,
				 .cpu = t->stat.cpu,
				 .mode = regs ? SAMPLE_USER : SAMPLE_ELSEWHERE,
				 .count =
					 (uint32_t)MIN(t->unsampled_ns / tr->period_ns, UINT32_MAX),
				 .callers = s->settings->callgraph ? &callers : NULL };

	if (!sample.count)
		return;
	if (sample.callers && regs && regs_convert(regs, &registers)) {
		callers.registers = &registers;
		callers.memory_size = procfs_read_memory(
			t->tid, registers.value[registers.arch->sp], tr->stack, MAX_STACK);
	}
	t->unsampled_ns %= tr->period_ns;
	sink_sample(s->sink, &sample);
	waits_note_running(s->waits, &sample);
}

static void on_exit_of(void *context, struct tracee *t)
{
	struct sampler *s = context;

	account(s, t);
	charge(s, t, NULL);
	send_sideband(s, t, SIDEBAND_EXIT);
}

/*
 * A thread that has slept since we last asked, and is on its way out of a call that moved little,
 * was probably only waiting for a CPU.  That is where it woke, and not where its time went.
 */
static bool has_just_woken(struct tracee *t, const struct regs *regs)
{
	uint32_t before = t->own_sleeps;
	struct proc_signals status;
	struct syscall_made call;

	if (regs_result(regs) > SMALL_TRANSFER || !regs_find_syscall(t->tid, regs, &call) ||
	    !procfs_read_signals(t->tid, &status))
		return false;
	t->own_sleeps = status.sleeps - t->stops;
	return (int32_t)(t->own_sleeps - before) > 0;
}

static void on_stop(void *context, struct tracee *t, const struct regs *regs)
{
	struct sampler *s = context;
	const struct tracer *tr = s->state;

	account(s, t);
	if (t->unsampled_ns < tr->period_ns)
		return;
	t->idle_ticks = 0;
	SINK_SIDEBAND(s->sink, SIDEBAND_STOPPED, .tgid = t->tgid, .tid = t->tid,
		      .name = t->stat.comm,
		      .region.start = s->settings->callgraph ? 0 : regs_pc(regs));
	charge(s, t, has_just_woken(t, regs) ? NULL : regs);
}

static void look_at(struct sampler *s, struct tracee *t)
{
	struct tracer *tr = s->state;

	tracee_check_continued(&tr->tracees, t);
	if (!tr->on || tr->awaiting_exec || t->interrupted ||
	    (t->idle_ticks > 8 * MAX_IDLE_SKIP && (tr->ticks + t->tid) % MAX_IDLE_SKIP) ||
	    !read_stat(tr, t))
		return;
	if (t->stat.state == 'R')
		tracee_interrupt(&tr->tracees, t);
	else if (t->stat.state != 't' && t->stat.state != 'T')
		t->idle_ticks = account(s, t) ? 1 : t->idle_ticks + 1;
}

static void tick(struct sampler *s, uint64_t now)
{
	struct tracer *tr = s->state;
	uint64_t own_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t gap =
		MAX(tr->period_ns, MIN(OWN_SHARE * (own_cpu_ns - tr->own_cpu_ns), 10 * NS_PER_MS));

	tr->ticks++;
	tr->put_off = 0;
	htable_for_each(node, &tr->tracees.table)
		look_at(s, container_of(node, struct tracee, node));
	tr->own_cpu_ns = own_cpu_ns;
	tr->next_tick = now + (tr->on ? gap / 2 + random_below(tr, gap) : PAUSED_MS * NS_PER_MS);
}

static void drain_tracer(struct sampler *s, UNUSED bool all)
{
	struct tracer *tr = s->state;
	char bytes[64];
	uint64_t now;
	bool served;

	while (read(tr->children.fd, bytes, sizeof(bytes)) == sizeof(bytes))
		continue;
	served = tracees_serve(&tr->tracees);
	now = clock_ns();
	/* A thread that we have just resumed is where we held it, and not where its time goes. */
	if (served && now + BRIEF_NS >= tr->next_tick && tr->put_off++ < MAX_PUT_OFF)
		tr->next_tick = now + BRIEF_NS + random_below(tr, MIN(tr->period_ns, NS_PER_MS));
	if (now >= tr->next_tick)
		tick(s, now);
	s->interval_ns = tr->next_tick - now;
}

static int enable_tracer(struct sampler *s, bool on, UNUSED struct errmsg *err)
{
	struct tracer *tr = s->state;

	htable_for_each(node, &tr->tracees.table)
		if (read_stat(tr, container_of(node, struct tracee, node)))
			account(s, container_of(node, struct tracee, node));
	tr->on = on;
	tr->next_tick = s->interval_ns = 0;
	return 0;
}

static long long yama_scope(void)
{
	long long scope = 0;

	file_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope);
	return scope;
}

static int check_tracer(const struct sampler *s, struct errmsg *err)
{
	int result;

	if (!regs_are_supported())
		return errmsg_set(err, -ENOTSUP,
				  "this build does not know this architecture's registers");
	if (regs_ptrace(PTRACE_CONT, (uint32_t)getpid(), 0, 0) != -ESRCH ||
	    yama_scope() > (geteuid() == 0 ? 2 : 1))
		return errmsg_set(err, -EACCES,
				  "ptrace is forbidden here; allow it in the container, or lower "
				  "kernel.yama.ptrace_scope");
	if (s->target.scope == DB_SCOPE_SYSTEM)
		return errmsg_set(err, -ENOTSUP,
				  "ptrace cannot sample the whole system; give --run -- COMMAND or "
				  "--pid=PID");
	/* A lack of processes or memory says nothing of ptrace. */
	result = tracees_try();
	if (result < 0 && result != -EAGAIN && result != -ENOMEM)
		return errmsg_set(err, result == -EPERM ? -EACCES : -ENOTSUP,
				  "ptrace cannot stop and resume a process here (%s); %s",
				  strerror(-result),
				  result == -EPERM ? "end any debugger that follows the collector"
						   : "choose another sampler");
	return sampler_refuse_events(s, err);
}

/* On a CPU that we share, we see a brief burst of work only if we can preempt it. */
static void ask_to_run_promptly(void)
{
#ifdef SYS_sched_setattr
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline, period;
	} attr = { .size = sizeof(attr), .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = 100000 };

	syscall(SYS_sched_setattr, 0, &attr, 0);
#endif
	setpriority(PRIO_PROCESS, 0, -10);
}

static int attach_tracer(struct sampler *s, uint32_t tgid)
{
	return tracees_attach(&((struct tracer *)s->state)->tracees, tgid);
}

/* A thread that we have stopped ourselves counts as running. */
static bool glance_at_tracee(struct sampler *s, uint32_t tid, struct glance *out)
{
	struct tracee *t = tracees_find(&((struct tracer *)s->state)->tracees, tid);

	if (!glance_in_proc(tid, out))
		return false;
	out->state = out->is_held && t && !t->job_stopped ? THREAD_RUNNING : out->state;
	out->stops = t ? t->stops : 0;
	return true;
}

/* Stops are served between attaches, as a process may be traced through its parent already. */
static int attach_target(struct sampler *s, struct errmsg *err)
{
	uint32_t tgid = s->target.pid, *tgids = NULL;
	int result = attach_tracer(s, tgid);
	size_t count = 0;

	if (s->target.selection)
		tgids = selection_list(s->target.selection, &count);
	for (size_t i = 0; result == 0 && i < count; i++) {
		tracees_serve(&((struct tracer *)s->state)->tracees);
		result = attach_tracer(s, tgid = tgids[i]);
		result = procfs_live_process(tgid) ? result : 0;
	}
	free(tgids);
	if (result == -EPERM)
		return errmsg_set(err, -EACCES,
				  "permission denied to trace process %" PRIu32
				  "; run as %s, and end any debugger that has it",
				  tgid,
				  yama_scope() ? "root or lower kernel.yama.ptrace_scope"
					       : "its owner");
	return result < 0 ? errmsg_file(err, result, "cannot trace process %" PRIu32, tgid) : 0;
}

static int open_tracer(struct sampler *s, struct errmsg *err)
{
	int result = check_tracer(s, err);
	long long own_time = 0;
	struct tracer *tr;

	if (result < 0 || (result = sampler_use_timer(s, "CPU time", err)) < 0)
		return result;
	tr = s->state = calloc(1, sizeof(*tr) + (s->settings->callgraph ? MAX_STACK : 0));
	if (!tr)
		return errmsg_nomem(err);
	tr->tracees = (struct tracees){ .context = s,
					.on_birth = on_birth,
					.on_exec = on_exec,
					.on_stop = on_stop,
					.on_exit = on_exit_of };
	tr->children = (struct pollfd){ .fd = process_catch_children(), .events = POLLIN };
	tr->period_ns = NS_PER_SEC / s->run->frequency;
	tr->random = clock_ns();
	tr->awaiting_exec = s->target.scope == DB_SCOPE_COMMAND;
	/* Some kernels keep the file at zero.  Others enter our time in it once we sleep. */
	clock_sleep_ms(1);
	tr->has_schedstat = file_read_number("/proc/self/schedstat", &own_time) == 0 && own_time;
	if (tr->children.fd < 0)
		return errmsg_file(err, tr->children.fd, "cannot start tracing");
	if (s->target.pid && (result = attach_target(s, err)) < 0)
		return result;
	ask_to_run_promptly();
	s->wakers = &tr->children;
	s->waker_count = 1;
	s->run->blind = "the kernel, whose time goes to the code that called it; time in which a "
			"thread was never caught running is [unknown]";
	return 0;
}

static void close_tracer(struct sampler *s)
{
	struct tracer *tr = s->state;

	tr->on = false;
	tracees_release(&tr->tracees);
	free(tr);
}

const struct sampler_ops ptrace_sampler = {
	.name = "ptrace",
	.sees = "the user code of one command or process",
	.automatic = true,
	.waits = SAMPLER_WAITS_WITH_BIRTHS,
	.capabilities = 1 << CAP_KILL,
	.check = check_tracer,
	.open = open_tracer,
	.enable = enable_tracer,
	.drain = drain_tracer,
	.attach = attach_tracer,
	.glance = glance_at_tracee,
	.close = close_tracer,
};
