/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/sessions.h"

#include "libdb/session/reader.h"
#include "libutil/os/log.h"
#include "report/base/memory.h"
#include "report/model/select/load.h"
#include "report/model/select/saved.h"
#include "report/output/records.h"

struct summary {
	const char *name, *host, *labels;
	uint64_t start_ms, end_ms, samples, bytes;
	size_t windows;
};

static bool summarize(const char *session_dir, const char *name, struct summary *out)
{
	struct db_snapshot s;
	struct db_span *spans;
	struct errmsg err;
	bool found;

	if (db_snapshot_open(&s, saved_path(session_dir, name), false, &err) < 0)
		log_line("warning: %s", err.text);
	spans = memory_check(db_snapshot_spans(&s));
	found = s.window_count && s.run_count;
	if (found)
		*out = (struct summary){ memory_intern(name),
					 memory_intern(s.runs[s.run_count - 1].host),
					 memory_intern(s.runs[s.run_count - 1].labels),
					 spans->stamp.start_ms,
					 spans[s.window_count - 1].stamp.end_ms,
					 s.totals.n[STAT_RECORDED],
					 s.bytes,
					 s.window_count };
	else if (s.damage.count)
		log_line("warning: %s", s.damage.items[0]);
	free(spans);
	db_snapshot_close(&s);
	return found;
}

static int compare_summaries(const void *left, const void *right)
{
	const struct summary *a = left, *b = right;

	return a->end_ms != b->end_ms ? COMPARE(a->end_ms, b->end_ms) : strcmp(a->name, b->name);
}

static void emit_summary(FILE *out, const struct summary *s, size_t number, records_sink *emit)
{
	struct record r;

	r.count = 0;
	records_add_text(&r, "session", s->name);
	records_add_number(&r, "samples", s->samples, true);
	records_add_text(&r, "start", when_iso(s->start_ms));
	records_add_text(&r, "end", when_iso(s->end_ms));
	records_add_number(&r, "windows", s->windows, true);
	records_add_number(&r, "bytes", s->bytes, true);
	records_add_text(&r, "host", s->host);
	records_add_text(&r, "labels", s->labels);
	emit(out, &r, number);
}

static void print_summary(FILE *out, const struct summary *s)
{
	fprintf(out, "%12" PRIu64 "  %s  %s %8" PRIu64 "  ", s->samples, when_local(s->start_ms),
		when_local(s->end_ms), (s->bytes + 1023) / 1024);
	text_print(out, s->name);
	if (*s->labels)
		text_print(out, memory_intern_printf("  (%s)", s->labels));
	putc('\n', out);
}

int sessions_list(FILE *out, const char *session_dir, const struct format *format,
		  struct errmsg *err)
{
	struct strlist names = { 0 };
	int result = saved_list(session_dir, &names, err);
	struct summary *summaries = memory_zeroed(names.count, sizeof(*summaries));
	size_t count = 0;

	for (size_t i = 0; i < names.count; i++)
		count += summarize(session_dir, names.items[i], &summaries[count]);
	array_sort(summaries, count, sizeof(*summaries), compare_summaries);
	if (result == 0 && !count)
		log_line("there are no sessions in %s", session_dir);
	if (result == 0 && format->record) {
		fputs(format->list_start, out);
		emit_summary(out, &(struct summary){ 0 }, 0, format->record);
		for (size_t i = 0; i < count; i++)
			emit_summary(out, &summaries[i], i + 1, format->record);
		fputs(format->list_end, out);
	} else if (count) {
		fprintf(out, "%12s  %-19s  %-19s %8s  session\n", "samples", "from", "to", "kB");
		for (size_t i = 0; i < count; i++)
			print_summary(out, &summaries[i]);
	}
	free(summaries);
	strlist_free(&names);
	return result;
}
