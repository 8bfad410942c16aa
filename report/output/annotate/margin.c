/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/annotate/margin.h"

#include "report/base/memory.h"
#include "report/output/header.h"

#define SET_WIDTH 14
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

const char *margin_counts(const struct annotation *a, const struct sample *members, size_t count)
{
	const struct profile *p = a->profile;
	uint64_t *samples = memory_zeroed(p->set_count, sizeof(*samples));
	struct buf text = { 0 };

	rows_by_set(&(struct row){ .members = members, .count = count }, p, samples);
	for (size_t i = 0; i < p->set_count; i++)
		buf_printf(&text, "%s%6s %s", i && samples[i] > 99999 ? " " : "",
			   profile_amount(p, samples[i]).text,
			   header_percent(rows_percent(samples[i], p->sets[i]->total)).text);
	free(samples);
	return memory_intern_taken(buf_take(&text));
}

static const char *colour_for(const struct sample *members, size_t count)
{
	double percent = 0;

	for (size_t i = 0; i < count; i++)
		percent += rows_percent(members[i].count, members[i].context->set->event->total);
	return percent >= HOT_PERCENT ? "\033[1;31m" : percent >= WARM_PERCENT ? "\033[33m" : NULL;
}

void margin_line(FILE *out, const struct annotation *a, const struct sample *members, size_t count,
		 const char *text, const char *remark)
{
	const char *colour = a->colour ? colour_for(members, count) : NULL;
	int sets = (int)a->profile->set_count;

	fprintf(out, "%s%-*s%*s :", colour ? colour : "", SET_WIDTH * sets,
		count ? margin_counts(a, members, count) : "", 2 * (sets - 1), "");
	text_print_with_tabs(out, text);
	if (remark)
		text_print(out, remark);
	fputs(colour ? "\033[0m\n" : "\n", out);
}

const char *margin_total(const struct annotation *a, const struct row *symbol)
{
	return memory_intern_printf(" /* %s total: %s */", symbol->name,
				    margin_counts(a, symbol->members, symbol->count));
}

void margin_comment_text(FILE *out, const char *text)
{
	for (const char *end; (end = strstr(text, "*/")); text = end + 1) {
		text_print(out, memory_intern_printf("%.*s", (int)(end + 1 - text), text));
		putc('\\', out);
	}
	text_print(out, text);
}

void margin_heading(FILE *out, const struct annotation *a, const char *const *about)
{
	fputs("/* \n * Command line: ", out);
	margin_comment_text(out, a->command_line);
	fputs("\n * \n", out);
	for (; *about; about++)
		fprintf(out, " * %s\n", *about);
	fputs(" * \n", out);
	header_print(out, a->profile, " * ");
	fputs(" */\n", out);
}
