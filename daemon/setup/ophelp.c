/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ophelp, for OProfile's scripts: what the collector knows of events. */

#include "daemon/host/machine.h"
#include "daemon/sampler/events.h"
#include "daemon/sampler/perf/open.h"
#include "libutil/config/options.h"
#include "libutil/os/log.h"

#define PROGRAM "ophelp"

enum {
	CPU_TYPE = 1,
	GET_CPU_TYPE,
	GET_DEFAULT,
	CHECK,
	UNIT_MASK,
	EXTRA_MASK,
	IGNORED,
	XML
};

static const struct poptOption options[] = {
	OPTIONS_FLAG("get-cpu-type", 'r', GET_CPU_TYPE, "print the processor's name"),
	OPTIONS_FLAG("get-default-event", 'd', GET_DEFAULT,
		     "print the default event, unless it is the timer"),
	OPTIONS_FLAG("check-events", 'e', CHECK, "check the events, and print a counter for each"),
	OPTIONS_FLAG("unit-mask", 'u', UNIT_MASK, "print the event's unit mask"),
	OPTIONS_FLAG("extra-mask", 'E', EXTRA_MASK, "print the event's further bits"),
	OPTIONS_FLAG("xml", 'X', XML, "list the events as XML"),
	OPTIONS_FLAG("ignore-count", 'i', IGNORED, "accepted; a count is never needed"),
	OPTIONS_VALUE("callgraph", 0, IGNORED, "DEPTH", "accepted; it changes no minimum"),
	OPTIONS_VALUE("cpu-type", 'c', CPU_TYPE, "TYPE", "only 'timer' is known"),
	OPTIONS_HELP,
	POPT_TABLEEND
};

struct ophelp_options {
	int action;
	bool timer_only;
};

static int take_option(void *state, int option, const char *argument, struct errmsg *err)
{
	struct ophelp_options *r = state;

	if (option == CPU_TYPE && strcmp(argument, "timer") != 0)
		return errmsg_set(
			err, -ENOTSUP,
			"only this machine's events are known, not those of '%s'; run ophelp there",
			argument);
	r->timer_only |= option == CPU_TYPE;
	if (option != CPU_TYPE && option != IGNORED)
		r->action = option;
	return 0;
}

static void print_xml_event(UNUSED void *context, const struct event_listing *event)
{
	fputs("<event event_name=", stdout);
	text_print_xml(stdout, event->name);
	fputs(" desc=", stdout);
	text_print_xml(stdout, event->description);
	printf(" counter_mask=\"1\" min_count=\"%u\">\n", event->min_count);
	if (event->mask_count)
		puts("<unit_masks default=\"0\" category=\"exclusive\">");
	for (size_t i = 0; i < event->mask_count; i++) {
		printf("<unit_mask mask=\"%" PRIx64 "\" desc=", event->masks[i].code);
		text_print_xml(stdout, event->masks[i].description);
		puts("/>");
	}
	puts(event->mask_count ? "</unit_masks>\n</event>" : "</event>");
}

static void print_xml(const char *cpu_name)
{
	fputs("<?xml version=\"1.0\" ?>\n<help_events schemaversion=\"1.1\">\n<header title=",
	      stdout);
	text_print_xml(stdout, cpu_name);
	puts(" doc=\"See tallyctl(1).\"/>");
	events_for_each(print_xml_event, NULL);
	puts("</help_events>");
}

static int describe_events(int action, const char *const *specs, struct errmsg *err)
{
	struct event_code codes[EVENTSPEC_MAX];
	struct settings given = { 0 };

	for (; specs && *specs; specs++)
		if (settings_set(&given, SETTING_EVENT, *specs, err) < 0)
			return -EINVAL;
	if (!given.event_count)
		return errmsg_set(err, -EINVAL,
				  "no event is given; name one from the list that ophelp prints");
	for (size_t i = 0; i < given.event_count; i++) {
		if (events_look_up(&given.events[i], &codes[i], err) < 0)
			return -EINVAL;
		if (action == CHECK && !events_available(&codes[i]))
			return errmsg_set(err, -ENOTSUP,
					  "this machine cannot sample the event %s; choose from "
					  "the list that ophelp prints",
					  given.events[i].name);
	}
	for (size_t i = 0; i < given.event_count; i++)
		printf("%s%" PRIu64, i ? " " : "",
		       action == CHECK	     ? i
		       : action == UNIT_MASK ? given.events[i].mask
					     : codes[i].config[action == EXTRA_MASK]);
	putchar('\n');
	return 0;
}

static int answer(const struct ophelp_options *r, const char *const *specs, struct errmsg *err)
{
	struct db_run run = { 0 };
	struct machine machine;
	const char *why = "only the timer was asked for";
	uint64_t cycles = r->timer_only ? 0 : perf_try_cycles(&why);

	machine_describe(&machine, &run);
	if (why)
		run.cpu_name = DB_TIMER_CPU_NAME;
	if (r->action == GET_CPU_TYPE) {
		puts(run.cpu_name);
	} else if (r->action == GET_DEFAULT) {
		if (!why)
			printf("cycles:%" PRIu64 ":0:1:1\n", cycles / SETTINGS_DEFAULT_FREQUENCY);
	} else if (r->action == XML) {
		print_xml(run.cpu_name);
	} else if (r->action || specs) {
		return describe_events(r->action, specs, err);
	} else if (r->timer_only) {
		puts(EVENTS_TIMER_LINE);
	} else {
		events_list(stdout);
	}
	return 0;
}

int main(int argc, char **argv)
{
	poptContext context =
		options_open(PROGRAM, argc, argv, options, 0, "[OPTION...] [EVENT...]");
	struct ophelp_options r = { 0 };
	struct errmsg err;
	int result;

	log_as(PROGRAM);
	result = options_parse(context, PROGRAM, take_option, &r, &err);
	if (result == 0)
		result = answer(&r, poptGetArgs(context), &err);
	poptFreeContext(context);
	return log_result(result, &err);
}
