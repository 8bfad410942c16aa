/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/config/daemonrc.h"

#include <strings.h>

#include "libutil/base/number.h"
#include "libutil/base/spelling.h"
#include "libutil/os/lines.h"
#include "libutil/os/log.h"

/* The file spreads two settings over several keys, as OProfile's did. */
static const struct {
	const char *key;
	unsigned flag;
} separation_keys[] = {
	{ "SEPARATE_LIB", SEPARATE_LIB },	  { "SEPARATE_KERNEL", SEPARATE_KERNEL },
	{ "SEPARATE_THREAD", SEPARATE_THREAD },	  { "SEPARATE_CPU", SEPARATE_CPU },
	{ "SEPARATE_LIB_SAMPLES", SEPARATE_LIB }, { "SEPARATE_KERNEL_SAMPLES", SEPARATE_KERNEL },
};

#define WRITTEN_SEPARATION_KEYS 4 /* the rest are from before OProfile 0.7 */
#define IMPORTED_KEY "FROM_OPROFILE"

#define EVENT_KEY "CHOSEN_EVENTS_"
#define EVENT_COUNT_KEY "NR_CHOSEN"

struct reader {
	struct settings *settings;
	const char *path; /* for warnings; NULL if they have been given */
	struct lines lines;
	uint64_t event_count;
	struct eventspec events[EVENTSPEC_MAX];
};

static int set_separation(struct settings *s, unsigned flag, const char *key, const char *value,
			  struct errmsg *err)
{
	uint64_t on;

	if (number_parse_range(key, value, 0, 1, &on, err) < 0)
		return -EINVAL;
	s->separate = on ? s->separate | flag : s->separate & ~flag;
	s->given |= 1U << SETTING_SEPARATE;
	return 0;
}

/* Takes "CHOSEN_EVENTS_0", and the older "CHOSEN_EVENTS[0]" and "CTR_EVENT[0]" with its kin. */
static int set_event(struct reader *r, const char *key, const char *value, struct errmsg *err)
{
	const char *digits = key + strcspn(key, "0123456789");
	unsigned long index = strtoul(digits, NULL, 10);
	struct eventspec *event, parsed;
	uint64_t number = 0;

	if (!*digits || index >= EVENTSPEC_MAX)
		return errmsg_set(err, -EINVAL, "%s is no event's key; number them from 0 to %d",
				  key, EVENTSPEC_MAX - 1);
	event = &r->events[index];
	if (!*value || strcmp(value, "default") == 0 || strcmp(value, "none") == 0)
		return 0;
	if (!text_starts_with(key, "CTR_"))
		return eventspec_parse(value, event, err);
	if (text_starts_with(key, "CTR_EVENT")) {
		if (eventspec_parse(value, &parsed, err) < 0)
			return -EINVAL;
		memcpy(event->name, parsed.name, sizeof(event->name));
	} else if (number_parse_range(key, value, 0, INT64_MAX, &number, err) < 0) {
		return -EINVAL;
	}
	event->count = text_starts_with(key, "CTR_COUNT") ? number : event->count;
	event->mask = text_starts_with(key, "CTR_UM") ? number : event->mask;
	event->kernel = text_starts_with(key, "CTR_KERNEL") ? number : event->kernel;
	event->user = text_starts_with(key, "CTR_USER") ? number : event->user;
	return 0;
}

static const char *const event_keys[] = { "CHOSEN_EVENTS", "CTR_EVENT",	 "CTR_COUNT",
					  "CTR_UM",	   "CTR_KERNEL", "CTR_USER" };

/* OProfile's file has many keys that mean nothing here, so there only a near miss is reported. */
static void warn_of_key(const struct reader *r, const char *key)
{
	struct spelling nearest = { .typed = key };

	spelling_consider(&nearest, EVENT_COUNT_KEY);
	spelling_consider(&nearest, EVENT_KEY "0");
	spelling_consider(&nearest, "CTR_EVENT[0]");
	for (size_t i = 0; i < WRITTEN_SEPARATION_KEYS; i++)
		spelling_consider(&nearest, separation_keys[i].key);
	for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
		spelling_consider(&nearest, settings_table[id].key);
		spelling_consider_as(&nearest, settings_table[id].option, settings_table[id].key);
	}
	if (r->path && nearest.best)
		log_line("warning: %s:%lu: the key %s is unknown, and ignored; did you mean %s?",
			 r->path, r->lines.number, key, nearest.best);
	else if (r->path && !r->settings->imported)
		log_line("warning: %s:%lu: the key %s is unknown, and ignored; see "
			 "tally-daemonrc(5)",
			 r->path, r->lines.number, key);
}

/* Options add to a list, but a later line of the file replaces it. */
static int replace_setting(struct settings *s, enum setting_id id, const char *value,
			   struct errmsg *err)
{
	if (id == SETTING_IMAGE || id == SETTING_LABEL)
		strlist_free(id == SETTING_IMAGE ? &s->images : &s->labels);
	return settings_set(s, id, value, err);
}

static int set_key(struct reader *r, const char *key, const char *value, struct errmsg *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(event_keys); i++)
		if (text_starts_with(key, event_keys[i]))
			return set_event(r, key, value, err);
	if (strcmp(key, IMPORTED_KEY) == 0) {
		settings_set_imported(r->settings, value);
		return 0;
	}
	if (strcmp(key, EVENT_COUNT_KEY) == 0)
		return *value ? number_parse_range(key, value, 0, EVENTSPEC_MAX, &r->event_count,
						   err)
			      : 0;
	for (size_t i = 0; i < ARRAY_SIZE(separation_keys); i++)
		if (strcmp(key, separation_keys[i].key) == 0)
			return *value ? set_separation(r->settings, separation_keys[i].flag, key,
						       value, err)
				      : 0;
	for (enum setting_id id = 0; id < SETTING_COUNT; id++)
		if (strcmp(key, settings_table[id].key) == 0)
			return *value ? replace_setting(r->settings, id, value, err) : 0;
	warn_of_key(r, key); /* No error, as it may be from a later version. */
	return 0;
}

/* Removes quotes and a trailing comment, in place.  False if the quoting is broken. */
static bool unquote(char *value)
{
	char quote = *value, *in = value + 1, *out = value;

	if (quote != '"' && quote != '\'') {
		for (in = value; *in; in++)
			if (*in == '#' && (in == value || isspace((unsigned char)in[-1])))
				break;
		*in = 0;
		text_trim(value);
		/* Spaces round commas mean nothing: we quote any value that has a space. */
		for (in = value; (in = strchr(in, ',')); in++) {
			char *before = in, *after = in + 1 + strspn(in + 1, " \t");

			while (before > value && isspace((unsigned char)before[-1]))
				before--;
			*before = ',';
			memmove(before + 1, after, strlen(after) + 1);
			in = before;
		}
		return true;
	}
	for (; *in != quote; in++) {
		if (!*in)
			return false;
		if (quote == '"' && in[0] == '\\' && in[1] && strchr("\"\\nr", in[1])) {
			in++;
			*out++ = (char)(*in == 'n' ? '\n' : *in == 'r' ? '\r' : *in);
		} else {
			*out++ = *in;
		}
	}
	*out = 0;
	in = text_trim(in + 1);
	return !*in || *in == '#';
}

static int read_line(struct reader *r, char *line, struct errmsg *err)
{
	char *key = text_trim(line), *value = strchr(key, '=');

	if (!*key || *key == '#' || *key == ';')
		return 0;
	if (!value)
		return errmsg_set(err, -EINVAL, "expected KEY=value; correct or remove the line");
	*value = 0;
	value = text_trim(value + 1);
	if (text_starts_with(key, "export") && isspace((unsigned char)key[6]))
		key += 6;
	key = text_trim(key);
	for (char *p = key; *p; p++) {
		if (!isalnum((unsigned char)*p) && !strchr("_[]", *p))
			return errmsg_set(err, -EINVAL,
					  "'%s' cannot be a key; correct or remove the line", key);
		*p = (char)toupper((unsigned char)*p);
	}
	if (!unquote(value))
		return errmsg_set(err, -EINVAL,
				  "the quotes of %s do not enclose its value; correct them", key);
	return set_key(r, key, value, err);
}

int daemonrc_read(int fd, const char *path, struct settings *s, struct errmsg *err)
{
	struct reader r = { .settings = s, .event_count = EVENTSPEC_MAX };
	static uint64_t last_read; /* a command may read one file twice */
	int result = 0;
	char *line;

	r.path = hash_string(0, path) == last_read ? NULL : path;
	last_read = hash_string(0, path);

	for (size_t i = 0; i < EVENTSPEC_MAX; i++)
		r.events[i].kernel = r.events[i].user = true;
	lines_open(&r.lines, fd);
	while (result == 0 && (line = lines_next(&r.lines)))
		result = read_line(&r, line, err);
	lines_close(&r.lines);
	if (r.lines.error == -EILSEQ)
		result = errmsg_set(err, -EINVAL,
				    "this is not text; remove the file to get the defaults");
	else if (r.lines.error)
		return errmsg_file(err, r.lines.error, "cannot read the settings in %s", path);
	if (result < 0)
		return errmsg_set(err, result, "%s:%lu: %s", path, r.lines.number, err->text);

	if (s->separate & SEPARATE_KERNEL)
		s->separate |= SEPARATE_LIB;
	for (size_t i = 0; i < r.event_count; i++)
		if (*r.events[i].name &&
		    settings_set(s, SETTING_EVENT, eventspec_format(&r.events[i]).text, err) < 0)
			return errmsg_set(err, -EINVAL, "%s: %s", path, err->text);
	return 0;
}

static void add_value(struct buf *out, const char *value)
{
	if (!value[strcspn(value, "\"'\\# \t\n\r\v\f")]) {
		buf_add_text(out, value);
		return;
	}
	buf_add_byte(out, '"');
	for (; *value; value++) {
		if (strchr("\"\\\n\r", *value))
			buf_add_byte(out, '\\');
		buf_add_byte(out, (uint8_t)(*value == '\n' ? 'n' : *value == '\r' ? 'r' : *value));
	}
	buf_add_byte(out, '"');
}

void daemonrc_format(const struct settings *s, struct buf *out)
{
	struct buf value = { 0 };

	for (size_t i = 0; i < s->event_count; i++)
		buf_printf(out, EVENT_KEY "%zu=%s\n", i, eventspec_format(&s->events[i]).text);
	buf_printf(out, EVENT_COUNT_KEY "=%zu\n", s->event_count);
	for (size_t i = 0; i < WRITTEN_SEPARATION_KEYS; i++)
		buf_printf(out, "%s=%d\n", separation_keys[i].key,
			   !!(s->separate & separation_keys[i].flag));
	for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
		if (id == SETTING_EVENT || id == SETTING_SEPARATE || !settings_given(s, id))
			continue;
		value.size = 0;
		settings_format(s, id, &value);
		buf_printf(out, "%s=", settings_table[id].key);
		add_value(out, buf_text(&value));
		buf_add_byte(out, '\n');
	}
	value.size = 0;
	settings_format_imported(s, &value);
	if (value.size)
		buf_printf(out, IMPORTED_KEY "=%s\n", buf_text(&value));
	out->failed |= value.failed;
	buf_free(&value);
}
