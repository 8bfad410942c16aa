/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/ftrace/counter.h"

#include "daemon/host/machine.h"
#include "libdb/format/calls.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"

#define SHOWN_LENGTH 30 /* the profiler cuts names off here */
#define FEW_FUNCTIONS 64
#define MAX_PAIRS 8192
#define TEXT_SIZE 8192
#define UNLOADED "(unloaded modules)"

/* The calls of one function, or of one pair of a function and its caller. */
struct tally {
	struct hnode node;
	uint64_t count, ns;
	uint64_t stored_count, stored_ns;
	char *whole_name; /* NULL until it has been looked up; empty if several would fit */
	bool is_new;
	char name[];
};

static struct tally *find(struct htable *table, const char *name, size_t length, bool may_add)
{
	uint64_t hash = hash_bytes(0, name, length);
	struct tally *tally;

	htable_for_each_match(node, table, hash) {
		tally = container_of(node, struct tally, node);
		if (strncmp(tally->name, name, length) == 0 && !tally->name[length])
			return tally;
	}
	tally = may_add ? calloc(1, sizeof(*tally) + length + 1) : NULL;
	if (tally) {
		memcpy(tally->name, name, length);
		tally->is_new = true;
		htable_insert(table, &tally->node, hash);
	}
	return tally;
}

static void free_tally(struct hnode *node)
{
	free(container_of(node, struct tally, node)->whole_name);
	free(node);
}

static size_t count_chosen(const struct counter *c)
{
	struct lines lines;
	size_t count = 0;

	if (tracefs_open_lines(&c->tracefs, "set_ftrace_filter", &lines) == 0)
		while (count <= FEW_FUNCTIONS && lines_next(&lines))
			count++;
	lines_close(&lines);
	return count;
}

static int trace_callers(struct counter *c, const char *globs, struct errmsg *err)
{
	/* Each line is then "FUNCTION+0x0/SIZE [MODULE] <-CALLER+OFFSET/SIZE [MODULE]". */
	static const char *const setup[][2] = {
		{ TRACEFS_OURS "tracing_on", "0" },
		{ TRACEFS_OURS "trace_options", "nocontext-info" },
		{ TRACEFS_OURS "trace_options", "print-parent" },
		{ TRACEFS_OURS "trace_options", "sym-offset" },
		{ TRACEFS_OURS "current_tracer", "function" },
	};
	int result = tracefs_set_filter(&c->tracefs, TRACEFS_OURS "set_ftrace_filter", globs, err);

	if (result < 0)
		return result;
	for (size_t i = 0; result == 0 && i < ARRAY_SIZE(setup); i++)
		result = tracefs_write(&c->tracefs, setup[i][0], setup[i][1]);
	if (result == 0)
		result = path_open(c->tracefs.dir, TRACEFS_OURS "trace_pipe", O_RDONLY | O_NONBLOCK,
				   0);
	if (result < 0)
		return errmsg_file(err, result, "cannot set up the function tracer");
	c->pipe = result;
	c->by_caller = true;
	return 0;
}

int counter_open(struct counter *c, const struct settings *settings, struct errmsg *err)
{
	const char *globs = settings->count_calls, *callers = settings->count_callers;
	bool for_all = globs && strcmp(globs, "*") == 0;
	int result;

	if (!globs) {
		tracefs_recover();
		return 0;
	}
	c->text = malloc(TEXT_SIZE);
	if (!c->text)
		return errmsg_nomem(err);
	result = tracefs_take(&c->tracefs, err);
	if (result == 0 && !for_all)
		result = tracefs_set_filter(&c->tracefs, "set_ftrace_filter", globs, err);
	if (result == 0 && !for_all && !callers && count_chosen(c) > FEW_FUNCTIONS)
		log_line("over %d functions match, so their callers are not counted; choose some "
			 "with --count-callers",
			 FEW_FUNCTIONS);
	else if (!for_all && !callers)
		callers = globs;
	if (result == 0 && callers && strcmp(callers, "none") != 0)
		result = trace_callers(c, callers, err);
	return result;
}

void counter_close(struct counter *c)
{
	if (c->by_caller)
		close(c->pipe);
	if (c->text)
		tracefs_give_back(&c->tracefs);
	htable_clear(&c->functions, free_tally);
	htable_clear(&c->pairs, free_tally);
	free(c->text);
	*c = (struct counter){ 0 };
}

int counter_enable(struct counter *c, bool on, struct errmsg *err)
{
	int result;

	if (!c->text)
		return 0;
	if (on)
		htable_clear(&c->functions, free_tally);
	result = tracefs_write(&c->tracefs, "function_profile_enabled", on ? "1" : "0");
	if (result == 0 && c->by_caller)
		result = tracefs_write(&c->tracefs, TRACEFS_OURS "tracing_on", on ? "1" : "0");
	c->on = on && result == 0;
	c->started |= c->on;
	return result < 0 ? errmsg_file(err, result, "cannot switch the function profiler") : 0;
}

bool counter_drain(struct counter *c)
{
	ssize_t size = c->by_caller ? read(c->pipe, c->text + c->filled, TEXT_SIZE - c->filled) : 0;
	char *line = c->text, *end, *newline;

	if (size <= 0)
		return false;
	for (end = line + c->filled + size; (newline = memchr(line, '\n', (size_t)(end - line)));
	     line = newline + 1) {
		struct tally *pair;

		*newline = 0;
		if (!strstr(line, " <-"))
			continue;
		pair = find(&c->pairs, line, (size_t)(newline - line), c->pairs.count < MAX_PAIRS);
		++*(pair ? &pair->count : &c->no_room);
	}
	c->filled = (size_t)(end - line) % TEXT_SIZE;
	memmove(c->text, line, c->filled);
	/* The kernel gives up to a page at a time.  A little more may be only our own reading. */
	return size > TEXT_SIZE / 4;
}

/* Removes from the first such character up to the next space. */
static void cut_out(char *text, char from)
{
	char *at = strchr(text, from);
	const char *rest = at ? at + strcspn(at, " ") : NULL;

	if (at)
		memmove(at, rest, strlen(rest) + 1);
}

static uint64_t read_dropped(const struct counter *c)
{
	uint64_t dropped = 0;
	char name[64];

	for (size_t cpu = 0, limit = machine_cpu_limit(); cpu < limit; cpu++) {
		struct lines lines;
		const char *line;

		snprintf(name, sizeof(name), TRACEFS_OURS "per_cpu/cpu%zu/stats", cpu);
		if (tracefs_open_lines(&c->tracefs, name, &lines) == 0)
			while ((line = lines_next(&lines)))
				if (strstr(line, "overrun: ") || strstr(line, "dropped events: "))
					dropped += strtoull(strchr(line, ':') + 1, NULL, 10);
		lines_close(&lines);
	}
	return dropped;
}

static void collect_callers(struct counter *c, struct buf *out)
{
	struct db_call dropped = { .kind = DB_CALLS_DROPPED };
	uint64_t total;

	htable_for_each(node, &c->pairs) {
		struct tally *pair = container_of(node, struct tally, node);
		char *caller = strstr(pair->name, " <-");

		*caller = 0;
		caller += 3;
		cut_out(pair->name, '+');
		cut_out(caller, '/');
		db_call_encode(
			&(struct db_call){ DB_CALLS_FROM, pair->name, caller, pair->count, 0 },
			out);
	}
	htable_clear(&c->pairs, free_tally);
	total = MAX(read_dropped(c), c->dropped);
	dropped.count = total - c->dropped + c->no_room;
	if (dropped.count)
		db_call_encode(&dropped, out);
	c->dropped = total;
	c->no_room = 0;
}

/* "NAME CALLS MICROSECONDS us ...", with no time where the kernel has no graph tracer. */
static void take_total(struct counter *c, char *line)
{
	char *name = line + strspn(line, " "), *end = name + strcspn(name, " "), *at;
	uint64_t count = strtoull(end, &at, 10), ns = 1000 * strtoull(at, &at, 10);
	struct tally *function;

	if (*at == '.')
		for (unsigned scale = 100; *++at >= '0' && *at <= '9'; scale /= 10)
			ns += scale * (unsigned)(*at - '0');
	/* Code that has gone has no name, which shifts the columns. */
	if (*name >= '0' && *name <= '9') {
		count = strtoull(name, &at, 10);
		ns = 1000 * strtoull(at, NULL, 10);
		function = find(&c->functions, UNLOADED, strlen(UNLOADED), true);
	} else {
		function = count ? find(&c->functions, name, (size_t)(end - name), true) : NULL;
	}
	if (function) {
		function->count += count;
		function->ns += ns;
	}
}

static void read_totals(struct counter *c)
{
	char name[48], *line;

	htable_for_each(node, &c->functions) {
		struct tally *function = container_of(node, struct tally, node);

		function->count = function->ns = 0;
	}
	for (size_t cpu = 0, limit = machine_cpu_limit(); cpu < limit; cpu++) {
		struct lines lines;

		snprintf(name, sizeof(name), "trace_stat/function%zu", cpu);
		if (tracefs_open_lines(&c->tracefs, name, &lines) == 0)
			while ((line = lines_next(&lines)))
				take_total(c, line);
		lines_close(&lines);
	}
}

/* Finds the rest of each new name, and its module.  Where two would fit, neither is taken. */
static void complete_names(struct counter *c)
{
	struct lines lines;
	const char *line;

	if (tracefs_open_lines(&c->tracefs, "available_filter_functions", &lines) == 0) {
		while ((line = lines_next(&lines))) {
			struct tally *function = find(&c->functions, line,
						      MIN(strcspn(line, " "), SHOWN_LENGTH), false);

			if (function && function->is_new && !function->whole_name)
				function->whole_name = strdup(line);
			else if (function && function->is_new &&
				 strcmp(function->whole_name, line) != 0)
				*function->whole_name = 0;
		}
	}
	lines_close(&lines);
}

static void encode_increase(struct tally *function, struct buf *out)
{
	struct db_call call = { DB_CALLS_OF, function->whole_name, "",
				function->count - function->stored_count,
				function->ns - function->stored_ns };
	char cut[SHOWN_LENGTH + sizeof("...")];

	if (!call.function || !*call.function) {
		snprintf(cut, sizeof(cut), "%s%s", function->name,
			 strlen(function->name) == SHOWN_LENGTH ? "..." : "");
		call.function = cut;
	}
	/* A 32-bit kernel's counts wrap. */
	if (function->count < function->stored_count)
		call.count = (uint32_t)call.count;
	if (function->count && function->ns >= function->stored_ns && (call.count || call.ns))
		db_call_encode(&call, out);
	function->stored_count = function->count;
	function->stored_ns = function->ns;
	function->is_new = false;
}

static void collect_totals(struct counter *c, struct buf *out)
{
	size_t known = c->functions.count;
	struct tally *unloaded;

	read_totals(c);
	if (c->functions.count > known)
		complete_names(c);
	/* What was stored under a name that has gone is not new under its new one. */
	unloaded = find(&c->functions, UNLOADED, strlen(UNLOADED), false);
	htable_for_each(node, &c->functions) {
		const struct tally *function = container_of(node, struct tally, node);

		if (unloaded && !function->count) {
			unloaded->stored_count = MIN(
				unloaded->stored_count + function->stored_count, unloaded->count);
			unloaded->stored_ns =
				MIN(unloaded->stored_ns + function->stored_ns, unloaded->ns);
		}
	}
	htable_for_each(node, &c->functions)
		encode_increase(container_of(node, struct tally, node), out);
	/* The kernel keeps its totals by address, so the next module there would inherit them. */
	if (unloaded) {
		struct errmsg ignored;

		c->started = false;
		if (c->on && counter_enable(c, false, &ignored) == 0)
			counter_enable(c, true, &ignored);
	}
}

void counter_collect(struct counter *c, struct buf *out)
{
	if (c->started)
		collect_totals(c, out);
	if (c->by_caller)
		collect_callers(c, out);
}
