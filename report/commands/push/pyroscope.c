/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/push/pyroscope.h"

#include "libutil/os/log.h"
#include "report/output/pprof.h"
#include "report/output/protobuf.h"

/*
 * The server's default limits.  It takes a profile of 4 MiB, but its rate limit never lets one
 * through that is larger than its burst of 2 MiB.  A series has up to 30 labels, attributes too.
 */
#define MOST_SAMPLES 16000
#define ENOUGH_BYTES (1 << 20)
#define MOST_USER_LABELS 14
#define MOST_LABEL_BYTES 2048

#define SERVICE_KEY "service_name"
#define WINDOW_REFUSAL "outside of ingestion window"
#define WINDOW_START "window starts at "
#define WINDOW_END "ends at "

/* clang-format off */
enum { REQUEST_SERIES = 1 };
enum { SERIES_LABEL = 1, SERIES_SAMPLE };
enum { LABEL_NAME = 1, LABEL_VALUE };
enum { SAMPLE_PROFILE = 1 };
/* clang-format on */

/* As in Prometheus, where a leading underscore is the server's own. */
static const char *fit_name(const char *name)
{
	char *fitted = memory_check(
		strdup(isalpha((unsigned char)*name) ? name : memory_intern_printf("x%s", name)));

	for (char *at = fitted; *at; at++)
		*at = (char)(isalnum((unsigned char)*at) ? *at : '_');
	return memory_intern_taken(fitted);
}

/* Truncates a label's value to the server's limit, at a boundary between characters. */
static const char *fit_value(const char *value)
{
	const char *text = memory_harmless(value);
	size_t length = strnlen(text, MOST_LABEL_BYTES);

	while ((text[length] & 0xc0) == 0x80)
		length--;
	return memory_intern_printf("%.*s", (int)length, text);
}

static void fit_label(const char **key, const char **value)
{
	*key = fit_name(*key);
	*value = fit_value(*value);
}

/* The server gives a series' own label precedence over a sample's, so this one has to be found. */
static const char *service_name(const struct profile *p, const struct view *view)
{
	struct strlist labels = { 0 };
	const char *name = PACKAGE;

	memory_need(strlist_split(&labels, view->labels) &&
		    strlist_split(&labels, p->meta.labels ? p->meta.labels : ""));
	if (labels.count > MOST_USER_LABELS)
		log_line("warning: Pyroscope has room for only %d labels beside the attributes, so "
			 "those from %s on are left out",
			 MOST_USER_LABELS, labels.items[MOST_USER_LABELS]);
	for (size_t i = labels.count; i--;)
		if (text_starts_with(labels.items[i], SERVICE_KEY "=") &&
		    labels.items[i][sizeof(SERVICE_KEY)])
			name = fit_value(labels.items[i] + sizeof(SERVICE_KEY));
	strlist_free(&labels);
	return name;
}

static void put_label(struct buf *series, const char *name, const char *value)
{
	struct buf pair = { 0 };

	put_bytes(&pair, LABEL_NAME, name, strlen(name));
	put_bytes(&pair, LABEL_VALUE, value, strlen(value));
	put_message(series, SERIES_LABEL, &pair);
}

/* Takes over the profile. */
static void add_request(struct buf *requests, const char *metric, const char *service,
			struct buf *profile)
{
	struct buf request = { 0 }, series = { 0 }, sample = { 0 };

	put_label(&series, "__name__", metric);
	put_label(&series, SERVICE_KEY, service);
	put_message(&sample, SAMPLE_PROFILE, profile);
	put_message(&series, SERIES_SAMPLE, &sample);
	put_message(&request, REQUEST_SERIES, &series);
	buf_add_blob(requests, request.data, request.size);
	memory_need(!request.failed && !requests->failed);
	buf_free(&request);
}

/* Only one event can stand for time on the CPU, as the server adds up all that do. */
static const struct event *event_of_cpu_time(const struct profile *p)
{
	for (size_t i = 0; !profile_is_timed(p) && i < p->event_count; i++)
		if (profile_period_ns(p->events[i], p->meta.period_ns))
			return p->events[i];
	return NULL;
}

void pyroscope_encode(struct buf *requests, const struct profile *p, const struct view *view)
{
	const char *service = service_name(p, view);
	size_t event_count;
	const struct event **events = profile_sampled_events(p, &event_count);

	for (size_t i = 0; i < event_count; i++) {
		bool is_cpu = events[i] == event_of_cpu_time(p);
		struct pprof_part part = { .event = events[i],
					   .type = is_cpu ? "cpu" : fit_name(events[i]->label),
					   .start_ms = p->meta.start_ms,
					   .most_samples = MOST_SAMPLES,
					   .enough_bytes = ENOUGH_BYTES,
					   .most_labels = MOST_USER_LABELS,
					   .fit_label = fit_label };
		struct buf profile = { 0 };

		/* The server drops profiles of one series and millisecond as duplicates. */
		for (size_t next = 0; pprof_add_part(&profile, p, view, &part, &next);
		     part.start_ms++)
			add_request(requests, is_cpu ? "process_cpu" : part.type, service,
				    &profile);
	}
	free(events);
}

/* After a phrase in the text, as in "2026-12-25 03:10:00.25 +0000 UTC".  0 if there is none. */
static uint64_t time_after(const char *text, const char *phrase)
{
	const char *at = strstr(text, phrase);
	struct tm fields = { 0 };
	time_t seconds;

	at = at ? strptime(at + strlen(phrase), "%Y-%m-%d %H:%M:%S", &fields) : NULL;
	seconds = at ? timegm(&fields) : 0;
	return seconds > 0 ? (uint64_t)seconds * 1000 : 0;
}

int pyroscope_check_reply(const struct http_reply *reply, uint64_t start_ms, uint64_t *oldest_ms,
			  struct errmsg *err)
{
	const char *refusal = reply->status == 400 ? strstr(reply->text, WINDOW_REFUSAL) : NULL;
	uint64_t opens_ms = refusal ? time_after(refusal, WINDOW_START) : 0;
	uint64_t closes_ms = refusal ? time_after(refusal, WINDOW_END) : 0;
	const char *remedy = "check that it is Pyroscope's address";

	if (reply->status == 200 && reply->has_our_type)
		return 0;
	if (opens_ms && (!closes_ms || start_ms < closes_ms)) {
		*oldest_ms = MAX(opens_ms, start_ms + 1);
		return -ETIME;
	}
	errmsg_set(err, 0, "the server answered %ld%s%.400s", reply->status,
		   *reply->text ? ": " : "", refusal ? refusal : reply->text);
	if (reply->status == 408 || reply->status == 429 || reply->status >= 500)
		return -EAGAIN;
	if (refusal)
		remedy = "set this machine's clock";
	else if (reply->status == 401 || reply->status == 403)
		remedy = "see TALLY_PUSH_AUTH_FILE in tallyreport(1)";
	else if (reply->status == 400 || reply->status == 413)
		remedy = "raise the server's limit, or send less with --merge=all";
	return errmsg_set(err, -EPROTO, "%s; %s", text_trim(err->text), remedy);
}
