/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/status.h"

#include "control/launch.h"
#include "libdb/session/client.h"

#define ALWAYS_SHOWN 3

static void print_line(const char *label, const char *text)
{
	printf("%s: ", label);
	text_print(stdout, *text ? text : "none");
	putchar('\n');
}

/* As settings_format(), but with a size in the largest unit that divides it. */
static const char *format_setting(const struct settings *s, enum setting_id id, struct buf *value)
{
	const char *unit = "BKMGT";
	uint64_t size = s->max_size;

	buf_clear(value);
	if (id == SETTING_MAX_SIZE && size) {
		for (; size % 1024 == 0; size /= 1024)
			unit++;
		buf_printf(value, "%" PRIu64 "%c", size, *unit);
	} else {
		settings_format(s, id, value);
	}
	return buf_text(value);
}

/* Leaves the first one's text in "value". */
static bool differs(const struct settings *a, const struct settings *b, enum setting_id id,
		    struct buf *value)
{
	struct buf other = { 0 };
	bool result = strcmp(format_setting(a, id, value), format_setting(b, id, &other)) != 0;

	buf_free(&other);
	return result;
}

/* The first few are OProfile's.  The others are left out where they have their defaults. */
static void print_settings(const struct settings *s)
{
	static const struct {
		enum setting_id id;
		const char *label;
	} lines[] = {
		{ SETTING_VMLINUX, "vmlinux file" },
		{ SETTING_IMAGE, "Image filter" },
		{ SETTING_CALLGRAPH, "Call-graph depth" },
		{ SETTING_FREQUENCY, "Frequency" },
		{ SETTING_UNWIND, "Unwinding" },
		{ SETTING_OFF_CPU, "Off-CPU" },
		{ SETTING_COUNT_CALLS, "Calls counted" },
		{ SETTING_FLUSH_INTERVAL, "Flush interval" },
		{ SETTING_RESOLUTION, "Resolution" },
		{ SETTING_CONTEXT, "Context" },
		{ SETTING_MAX_SIZE, "Maximum size" },
		{ SETTING_LABEL, "Labels" },
		{ SETTING_BUFFER_SIZE, "Buffer size" },
		{ SETTING_BUFFER_WATERSHED, "CPU buffer watershed" },
		{ SETTING_CPU_BUFFER_SIZE, "CPU buffer size" },
	};
	const struct settings defaults = { 0 };
	struct buf value = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (differs(s, &defaults, lines[i].id, &value) || i < ALWAYS_SHOWN)
			print_line(lines[i].label, buf_text(&value));
	buf_free(&value);
}

/* A collector keeps the settings that it started with, whatever has been stored since. */
static void print_in_force(const struct settings *stored, pid_t collector)
{
	struct settings running = { 0 };
	struct buf value = { 0 };
	bool known = launch_recall(collector, &running);

	if (!known)
		puts("These are the stored settings; tallyd's own options override them");
	for (enum setting_id id = SETTING_SESSION_DIR + 1; known && id < SETTING_COUNT; id++) {
		if (!differs(&running, stored, id, &value))
			continue;
		fputs("In force instead, ", stdout);
		print_line(settings_table[id].option, buf_text(&value));
	}
	buf_free(&value);
	settings_free(&running);
}

static void print_text(const struct config *config, const struct client_answer *answer)
{
	const struct settings *s = &config->settings;
	const struct stats *stats = &answer->reply.stats;

	if (answer->pid)
		printf("Daemon %s: pid %d\n", answer->reply.sampling ? "running" : "paused",
		       (int)answer->pid);
	else
		puts("Daemon not running");
	print_line("Session-dir", config->session_dir);
	for (size_t i = 0; i < s->event_count; i++)
		printf("Event %zu: %s\n", i, eventspec_format(&s->events[i]).text);
	printf("Separate options:%s%s%s%s%s\n", s->separate & SEPARATE_LIB ? " library" : "",
	       s->separate & SEPARATE_KERNEL ? " kernel" : "",
	       s->separate & SEPARATE_THREAD ? " thread" : "",
	       s->separate & SEPARATE_CPU ? " cpu" : "", s->separate ? "" : " none");
	print_settings(s);
	if (!answer->pid)
		return;
	print_in_force(s, answer->pid);
	print_line("Sampler", answer->reply.sampler);
	if (*answer->reply.note.text)
		print_line("Unwinder", answer->reply.note.text);
	printf("Samples: %" PRIu64 " taken, %" PRIu64 " recorded, %" PRIu64 " filtered, %" PRIu64
	       " lost\n",
	       stats->n[STAT_TAKEN], stats->n[STAT_RECORDED], stats->n[STAT_FILTERED],
	       stats_lost(stats));
}

static void print_json(const struct config *config, const struct client_answer *answer)
{
	const char *sampler = config->settings.sampler ? config->settings.sampler : "auto";
	struct buf value = { 0 };

	if (answer->pid)
		printf("{\"state\": \"%s\", \"pid\": %d",
		       answer->reply.sampling ? "running" : "paused", (int)answer->pid);
	else
		fputs("{\"state\": \"stopped\", \"pid\": null", stdout);
	fputs(", \"sampler\": ", stdout);
	text_print_json(stdout, answer->pid ? answer->reply.sampler : sampler);
	if (answer->pid && *answer->reply.note.text) {
		fputs(", \"unwinder\": ", stdout);
		text_print_json(stdout, answer->reply.note.text);
	}
	fputs(", \"session_dir\": ", stdout);
	text_print_json(stdout, config->session_dir);
	printf(", \"rate\": %" PRIu64 ",\n \"samples\": ", stats_rate(&answer->reply.stats));
	stats_print_json(&answer->reply.stats, stdout);
	for (enum setting_id id = SETTING_SESSION_DIR + 1; id < SETTING_COUNT; id++) {
		printf("%s\"%s\": ", id == SETTING_SESSION_DIR + 1 ? ",\n \"settings\": {" : ", ",
		       settings_table[id].option);
		buf_clear(&value);
		settings_format(&config->settings, id, &value);
		text_print_json(stdout, buf_text(&value));
	}
	puts("}}");
	buf_free(&value);
}

int status_print(const struct config *config, const struct session *session, bool json,
		 struct errmsg *err)
{
	struct client_answer answer = { 0 };
	int result = client_request(session, CONTROL_STATUS, NULL, &answer, err);

	if (result == 0 && json && session->dir >= 0)
		result = session_totals(session, &answer.reply.stats, err);
	if (result < 0)
		return result;
	if (json)
		print_json(config, &answer);
	else
		print_text(config, &answer);
	return 0;
}
