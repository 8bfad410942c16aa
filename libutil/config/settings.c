/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/config/settings.h"

#include "libutil/base/number.h"
#include "libutil/os/path.h"

#define MAX_FREQUENCY 100000
#define MAX_BUFFER_SIZE (1 << 24)
#define MAX_DEPTH 1024
#define LEAST_SIZE (256 << 10)
#define MAX_LABELS 16
#define MAX_LABEL 255

const struct setting settings_table[SETTING_COUNT] = {
	[SETTING_SESSION_DIR] = { "session-dir", 0, "SESSION_DIR", "DIR",
				  "where samples are kept" },
	[SETTING_EVENT] = { "event", 'e', "EVENTS", "SPEC",
			    "sample NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], or 'default'; "
			    "repeatable" },
	[SETTING_FREQUENCY] = { "frequency", 0, "FREQUENCY", "HZ",
				"samples a second, for events without a COUNT" },
	[SETTING_SEPARATE] = { "separate", 'p', "SEPARATE", "LIST",
			       "keep apart: none, lib, kernel, thread, cpu, all" },
	[SETTING_IMAGE] = { "image", 'i', "IMAGE_FILTER", "LIST",
			    "record only these binaries, or 'all'" },
	[SETTING_VMLINUX] = { "vmlinux", 0, "VMLINUX", "FILE",
			      "kernel names from this vmlinux or System.map, or 'auto'" },
	[SETTING_KERNEL_RANGE] = { "kernel-range", 0, "KERNEL_RANGE", "START,END",
				   "the kernel's text, in hex, where it has no kallsyms" },
	[SETTING_CALLGRAPH] = { "callgraph", 'c', "CALLGRAPH", "DEPTH",
				"record call stacks of up to this many frames; 0 for none" },
	[SETTING_UNWIND] = { "unwind", 0, "UNWIND", "HOW",
			     "how to take user stacks: auto, bpf, copy, or fp for frame pointers" },
	[SETTING_COUNT_CALLS] = { "count-calls", 0, "COUNT_CALLS", "GLOBS",
				  "count the calls of all kernel functions, of those that match, "
				  "or 'none'" },
	[SETTING_COUNT_CALLERS] = { "count-callers", 0, "COUNT_CALLERS", "GLOBS",
				    "count the calls of these by caller too; or 'auto' or 'none'" },
	[SETTING_SAMPLER] = { "sampler", 0, "SAMPLER", "NAME", "how to take samples, or 'auto'" },
	[SETTING_FLUSH_INTERVAL] = { "flush-interval", 0, "FLUSH_INTERVAL", "SECONDS",
				     "time between writes to disk" },
	[SETTING_MAX_SIZE] = { "max-size", 0, "MAX_SIZE", "SIZE",
			       "the most that the session directory may take, or 'auto'" },
	[SETTING_LABEL] = { "label", 0, "LABELS", "KEY=VALUE",
			    "say this of the samples, such as the firmware; repeatable; or "
			    "'none'" },
	[SETTING_CPU_BUFFER_SIZE] = { "cpu-buffer-size", 0, "CPU_BUF_SIZE", "SAMPLES",
				      "size of the kernel's buffer for each CPU" },
	[SETTING_BUFFER_SIZE] = { "buffer-size", 0, "BUF_SIZE", "WORDS",
				  "size of the OProfile driver's shared buffer" },
	[SETTING_BUFFER_WATERSHED] = { "buffer-watershed", 0, "BUF_WATERSHED", "WORDS",
				       "free room at which that driver wakes its reader" },
	[SETTING_CONTEXT] = { "context", 0, "CONTEXT", "LIST",
			      "record: process, thread, command, cgroup, user; or all, none, "
			      "auto" },
	[SETTING_RESOLUTION] = { "resolution", 0, "RESOLUTION", "DURATION",
				 "the grain of time, or 'flush' or 'auto'" },
	[SETTING_OFF_CPU] = { "off-cpu", 0, "OFF_CPU", "yes|no", "record where threads wait, too" },
};

static const char unwind_names[][5] = { "auto", "bpf", "copy", "fp" };

/* In the order of their bits. */
static const char context_names[][8] = { "process", "thread", "command", "cgroup", "user" };

static const struct {
	const char *name;
	unsigned flags;
} separations[] = {
	{ "lib", SEPARATE_LIB },
	{ "kernel", SEPARATE_KERNEL | SEPARATE_LIB },
	{ "thread", SEPARATE_THREAD },
	{ "cpu", SEPARATE_CPU },
	{ "library", SEPARATE_LIB },
	{ "all", SEPARATE_LIB | SEPARATE_KERNEL | SEPARATE_THREAD | SEPARATE_CPU },
	{ "none", 0 },
};

#define PLAIN_SEPARATIONS 4 /* the rest are other ways to say them */

static int add_separation(struct settings *s, const char *name, struct errmsg *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(separations); i++) {
		if (strcmp(name, separations[i].name) == 0) {
			s->separate |= separations[i].flags;
			return 0;
		}
	}
	return errmsg_set(
		err, -EINVAL,
		"cannot separate by '%s'; choose from none, lib, kernel, thread, cpu and all%s",
		name, isdigit((unsigned char)*name) ? ", or for a process give --pid" : "");
}

static int add_context(struct settings *s, const char *name, struct errmsg *err)
{
	unsigned bits = strcmp(name, "all") == 0 ? CONTEXT_ALL : 0;

	for (size_t i = 0; i < ARRAY_SIZE(context_names); i++)
		bits |= strcmp(name, context_names[i]) == 0 ? 1U << i : 0;
	s->context |= bits;
	if (bits || strcmp(name, "none") == 0)
		return 0;
	return errmsg_set(err, -EINVAL,
			  "cannot record the context '%s'; choose from process, thread, command, "
			  "cgroup and user, or give all, none or auto",
			  name);
}

static int add_event(struct settings *s, const char *text, struct errmsg *err)
{
	struct eventspec spec;

	/* Beside other events, the default is the one that every machine has. */
	if (strcmp(text, "default") == 0 && !s->event_count) {
		s->default_event = true;
		return 0;
	}
	if (s->default_event) {
		s->default_event = false;
		add_event(s, "TIMER", err);
	}
	if (strcmp(text, "default") == 0)
		text = "TIMER";
	if (eventspec_parse(text, &spec, err) < 0)
		return -EINVAL;
	for (size_t i = 0; i < s->event_count; i++)
		if (strcmp(eventspec_format(&s->events[i]).text, eventspec_format(&spec).text) == 0)
			return errmsg_set(err, -EINVAL, "event '%s' is given twice; leave one out",
					  text);
	if (s->event_count == EVENTSPEC_MAX)
		return errmsg_set(err, -E2BIG, "too many events; sample at most %d at once",
				  EVENTSPEC_MAX);
	s->events[s->event_count++] = spec;
	return 0;
}

/* A path that the user typed, made absolute; or NULL with a message. */
static char *whole_path(const char *typed, struct errmsg *err)
{
	char *expanded = path_expand(typed, err), *path = expanded ? path_absolute(expanded) : NULL;

	free(expanded);
	return path;
}

static int add_image(struct settings *s, const char *text, struct errmsg *err)
{
	char *path;

	if (strcmp(text, "all") == 0) {
		strlist_free(&s->images);
		return 0;
	}
	errmsg_nomem(err);
	/* The kernel's default name is no path. */
	path = strcmp(text, "vmlinux") == 0 ? strdup(text) : whole_path(text, err);
	return strlist_take(&s->images, path) ? 0 : -EINVAL;
}

static int add_label(struct settings *s, const char *text, struct errmsg *err)
{
	size_t length = 0;

	if (strcmp(text, "none") == 0) {
		strlist_free(&s->labels);
		return 0;
	}
	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("_.-", text[length])))
		length++;
	if (!length || text[length] != '=' || strlen(text) > MAX_LABEL ||
	    s->labels.count == MAX_LABELS)
		return errmsg_set(err, -EINVAL,
				  "invalid label '%s'; give up to %d of up to %d bytes, each as in "
				  "firmware=1.4",
				  text, MAX_LABELS, MAX_LABEL);
	for (size_t i = 0; i < s->labels.count; i++)
		if (strncmp(s->labels.items[i], text, length + 1) == 0)
			return errmsg_set(err, -EINVAL,
					  "the label %.*s is given twice; leave one out",
					  (int)length, text);
	return strlist_add(&s->labels, text) ? 0 : errmsg_nomem(err);
}

static int add_each(struct settings *s, const char *text, bool trim,
		    int (*add)(struct settings *, const char *, struct errmsg *),
		    struct errmsg *err)
{
	struct strlist list = { 0 };
	int result = strlist_split(&list, text) ? 0 : errmsg_nomem(err);

	for (size_t i = 0; result == 0 && i < list.count; i++)
		result = add(s, trim ? text_trim(list.items[i]) : list.items[i], err);
	strlist_free(&list);
	return result;
}

/* For these two, a NULL text restores the default. */
static int set_string(char **field, const char *text, struct errmsg *err)
{
	free(*field);
	*field = text ? strdup(text) : NULL;
	return *field || !text ? 0 : errmsg_nomem(err);
}

static int set_path(char **field, const char *text, struct errmsg *err)
{
	free(*field);
	*field = text ? whole_path(text, err) : NULL;
	return *field || !text ? 0 : -EINVAL;
}

/* Written to ftrace's filter, other text would be a command. */
static int set_globs(char **field, const char *text, struct errmsg *err)
{
	for (const char *at = text; at && *at; at++) {
		if (text_starts_with(at, ":mod:"))
			at += 4;
		else if ((!isalnum((unsigned char)*at) && !strchr("_.*?[]-,", *at)) ||
			 ((at == text || at[-1] == ',') &&
			  (*at == ',' || isdigit((unsigned char)*at))))
			return errmsg_set(err, -EINVAL,
					  "invalid list of functions '%s'; give names or globs "
					  "with commas between, as in 'tcp_*,*:mod:e1000'",
					  text);
	}
	return set_string(field, text, err);
}

static int set_range(struct settings *s, const char *text, struct errmsg *err)
{
	struct strlist ends = { 0 };
	bool valid = strlist_split(&ends, text) && ends.count == 2 &&
		     number_parse(text_trim(ends.items[0]), 16, &s->kernel_start) &&
		     number_parse(text_trim(ends.items[1]), 16, &s->kernel_end) &&
		     s->kernel_start < s->kernel_end;

	strlist_free(&ends);
	if (valid)
		return 0;
	s->kernel_start = s->kernel_end = 0;
	if (strcmp(text, "auto") == 0)
		return 0;
	return errmsg_set(err, -EINVAL,
			  "invalid kernel range '%s'; give two rising hex addresses, as in "
			  "c0100000,c02efb3f, or 'auto'",
			  text);
}

static int set_unwind(struct settings *s, const char *text, struct errmsg *err)
{
	for (s->unwind = UNWIND_FP; strcmp(text, unwind_names[s->unwind]) != 0; s->unwind--)
		if (s->unwind == UNWIND_AUTO)
			return errmsg_set(err, -EINVAL,
					  "cannot unwind by '%s'; choose auto, bpf, copy or fp",
					  text);
	return 0;
}

int settings_set(struct settings *s, enum setting_id id, const char *text, struct errmsg *err)
{
	const struct setting *setting = &settings_table[id];
	const char *what = setting->option;
	bool automatic = strcmp(text, "auto") == 0;

	if (!*text && id != SETTING_IMAGE && id != SETTING_COUNT_CALLS && id != SETTING_OFF_CPU)
		return errmsg_set(err, -EINVAL, "--%s has no value; write --%s=%s", what, what,
				  setting->argument);
	s->given |= 1U << id;
	switch (id) {
	case SETTING_SESSION_DIR:
		return set_path(&s->session_dir, text, err);
	case SETTING_EVENT:
		return add_each(s, text, true, add_event, err);
	case SETTING_FREQUENCY:
		return number_parse_range(what, text, 1, MAX_FREQUENCY, &s->frequency, err);
	case SETTING_SEPARATE:
		s->separate = 0;
		return add_each(s, text, true, add_separation, err);
	case SETTING_IMAGE:
		return add_each(s, text, false, add_image, err);
	case SETTING_VMLINUX:
		s->no_vmlinux = strcmp(text, "none") == 0;
		return set_path(&s->vmlinux, s->no_vmlinux || automatic ? NULL : text, err);
	case SETTING_KERNEL_RANGE:
		return set_range(s, text, err);
	case SETTING_CALLGRAPH:
		return number_parse_range("callgraph depth", text, 0, MAX_DEPTH, &s->callgraph,
					  err);
	case SETTING_UNWIND:
		return set_unwind(s, strcmp(text, "dwarf") == 0 ? "auto" : text, err);
	case SETTING_COUNT_CALLS:
		if (!*text)
			text = "*";
		return set_globs(&s->count_calls, strcmp(text, "none") == 0 ? NULL : text, err);
	case SETTING_COUNT_CALLERS:
		return set_globs(&s->count_callers, automatic ? NULL : text, err);
	case SETTING_SAMPLER:
		return set_string(&s->sampler, automatic ? NULL : text, err);
	case SETTING_FLUSH_INTERVAL:
		s->flush_interval_ms = 0;
		return automatic ? 0
				 : number_parse_duration(what, text, &s->flush_interval_ms, err);
	case SETTING_MAX_SIZE:
		s->max_size = 0;
		if (automatic || (number_parse_size(text, &s->max_size) &&
				  s->max_size >= LEAST_SIZE && s->max_size <= UINT64_C(1) << 40))
			return 0;
		return errmsg_set(err, -EINVAL,
				  "invalid size '%s'; give 256K to 1T, as in 4M or 1.5G", text);
	case SETTING_LABEL:
		return add_each(s, text, true, add_label, err);
	case SETTING_CPU_BUFFER_SIZE:
		return number_parse_range(what, text, 0, MAX_BUFFER_SIZE, &s->cpu_buffer_size, err);
	case SETTING_BUFFER_SIZE:
		return number_parse_range(what, text, 0, MAX_BUFFER_SIZE, &s->buffer_size, err);
	case SETTING_BUFFER_WATERSHED:
		return number_parse_range(what, text, 0, MAX_BUFFER_SIZE, &s->buffer_watershed,
					  err);
	case SETTING_CONTEXT:
		s->context = 0;
		s->has_context = !automatic;
		return automatic ? 0 : add_each(s, text, true, add_context, err);
	case SETTING_RESOLUTION:
		s->resolution_ms = strcmp(text, "flush") == 0 ? SETTINGS_FLUSH : 0;
		return automatic || s->resolution_ms
			       ? 0
			       : number_parse_duration(what, text, &s->resolution_ms, err);
	case SETTING_OFF_CPU:
		s->off_cpu = !*text || strcmp(text, "yes") == 0 || strcmp(text, "1") == 0;
		if (s->off_cpu || strcmp(text, "no") == 0 || strcmp(text, "0") == 0)
			return 0;
		return errmsg_set(err, -EINVAL, "invalid --off-cpu '%s'; give yes or no", text);
	case SETTING_COUNT:
		break;
	}
	abort();
}

static void format_events(const struct settings *s, struct buf *out)
{
	for (size_t i = 0; i < s->event_count; i++)
		buf_printf(out, "%s%s", i ? "," : "", eventspec_format(&s->events[i]).text);
	if (!s->event_count)
		buf_add_text(out, "default");
}

static void format_separation(const struct settings *s, struct buf *out)
{
	size_t start = out->size;

	for (size_t i = 0; i < PLAIN_SEPARATIONS; i++)
		if ((s->separate & separations[i].flags) == separations[i].flags)
			buf_printf(out, "%s%s", out->size > start ? "," : "", separations[i].name);
	if (out->size == start)
		buf_add_text(out, "none");
}

static void format_context(const struct settings *s, struct buf *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(context_names); i++)
		if (s->context >> i & 1)
			buf_printf(out, "%s%s", context_names[i], s->context >> (i + 1) ? "," : "");
	if (!s->context)
		buf_add_text(out, s->has_context ? "none" : "auto");
}

static void format_duration(uint64_t ms, struct buf *out)
{
	if (!ms || ms == SETTINGS_FLUSH)
		buf_add_text(out, ms ? "flush" : "auto");
	else
		buf_printf(out, "%" PRIu64 "%s", ms % 1000 ? ms : ms / 1000, ms % 1000 ? "ms" : "");
}

void settings_format(const struct settings *s, enum setting_id id, struct buf *out)
{
	const uint64_t numbers[SETTING_COUNT] = {
		[SETTING_FREQUENCY] = settings_frequency(s),
		[SETTING_CALLGRAPH] = s->callgraph,
		[SETTING_CPU_BUFFER_SIZE] = s->cpu_buffer_size,
		[SETTING_BUFFER_SIZE] = s->buffer_size,
		[SETTING_BUFFER_WATERSHED] = s->buffer_watershed,
	};

	switch (id) {
	case SETTING_SESSION_DIR:
		buf_add_text(out, s->session_dir ? s->session_dir : "");
		break;
	case SETTING_EVENT:
		format_events(s, out);
		break;
	case SETTING_SEPARATE:
		format_separation(s, out);
		break;
	case SETTING_IMAGE:
		strlist_join(&s->images, out);
		break;
	case SETTING_VMLINUX:
		buf_add_text(out, s->vmlinux ? s->vmlinux : s->no_vmlinux ? "none" : "auto");
		break;
	case SETTING_KERNEL_RANGE:
		if (s->kernel_end)
			buf_printf(out, "%" PRIx64 ",%" PRIx64, s->kernel_start, s->kernel_end);
		else
			buf_add_text(out, "auto");
		break;
	case SETTING_UNWIND:
		buf_add_text(out, unwind_names[s->unwind]);
		break;
	case SETTING_COUNT_CALLS:
		buf_add_text(out, s->count_calls ? s->count_calls : "none");
		break;
	case SETTING_COUNT_CALLERS:
		buf_add_text(out, s->count_callers ? s->count_callers : "auto");
		break;
	case SETTING_SAMPLER:
		buf_add_text(out, s->sampler ? s->sampler : "auto");
		break;
	case SETTING_LABEL:
		strlist_join(&s->labels, out);
		buf_add_text(out, s->labels.count ? "" : "none");
		break;
	case SETTING_MAX_SIZE:
		buf_printf(out, s->max_size ? "%" PRIu64 : "auto", s->max_size);
		break;
	case SETTING_FLUSH_INTERVAL:
		format_duration(s->flush_interval_ms, out);
		break;
	case SETTING_RESOLUTION:
		format_duration(s->resolution_ms, out);
		break;
	case SETTING_OFF_CPU:
		buf_add_text(out, s->off_cpu ? "yes" : "no");
		break;
	case SETTING_CONTEXT:
		format_context(s, out);
		break;
	default:
		buf_printf(out, "%" PRIu64, numbers[id]);
	}
}

/* Only these can be right for OProfile and wrong for us. */
static const enum setting_id adaptable[] = { SETTING_EVENT, SETTING_VMLINUX };

void settings_set_imported(struct settings *s, const char *list)
{
	for (size_t i = 0; i < ARRAY_SIZE(adaptable); i++)
		if (strstr(list, settings_table[adaptable[i]].option))
			s->imported |= 1U << adaptable[i];
}

void settings_format_imported(const struct settings *s, struct buf *out)
{
	size_t start = out->size;

	for (size_t i = 0; i < ARRAY_SIZE(adaptable); i++)
		if (settings_imported(s, adaptable[i]) && settings_given(s, adaptable[i]))
			buf_printf(out, "%s%s", out->size > start ? "," : "",
				   settings_table[adaptable[i]].option);
}

int settings_overlay(struct settings *s, const struct settings *over, struct errmsg *err)
{
	struct buf text = { 0 };
	int result = 0;

	s->imported &= ~over->given;
	if (settings_given(over, SETTING_EVENT))
		s->event_count = s->default_event = false;
	if (settings_given(over, SETTING_IMAGE))
		strlist_free(&s->images);
	if (settings_given(over, SETTING_LABEL))
		strlist_free(&s->labels);
	for (enum setting_id id = 0; result == 0 && id < SETTING_COUNT; id++) {
		if (!settings_given(over, id))
			continue;
		buf_clear(&text);
		settings_format(over, id, &text);
		result =
			text.failed ? errmsg_nomem(err) : settings_set(s, id, buf_text(&text), err);
	}
	buf_free(&text);
	return result;
}

void settings_free(struct settings *s)
{
	free(s->session_dir);
	strlist_free(&s->images);
	free(s->vmlinux);
	strlist_free(&s->labels);
	free(s->count_calls);
	free(s->count_callers);
	free(s->sampler);
	*s = (struct settings){ 0 };
}
