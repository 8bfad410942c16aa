/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/config/eventspec.h"

#include "libutil/base/number.h"

enum {
	NAME,
	COUNT,
	MASK,
	KERNEL,
	USER,
	FIELDS
};

static bool is_name(const char *text, size_t room)
{
	for (const char *p = text; *p; p++)
		if (!isalnum((unsigned char)*p) && !strchr("_-.:=+", *p))
			return false;
	return *text && strlen(text) < room;
}

static bool parse_flag(const char *text, bool *flag)
{
	*flag = strcmp(text, "0") != 0;
	return !*text || !*flag || strcmp(text, "1") == 0;
}

/* Whether a field is the name of a tracepoint, after its group, and no count. */
static bool is_word(const char *field)
{
	return isalpha((unsigned char)*field) || memchr(field, '_', strcspn(field, ":"));
}

/* Returns what is wrong, or NULL. */
static const char *parse_fields(char *text, struct eventspec *spec)
{
	const char *field[FIELDS] = { text, "", "", "", "" };
	char *unit = strstr(text, "::");
	char *p = text, *colon = strchr(text, ':');

	/* libpfm4 writes UNIT::NAME. */
	if (unit && unit == colon && isalpha((unsigned char)unit[2]))
		p = unit + 2;
	else if (colon && is_word(colon + 1))
		p = colon + 1;
	for (int i = COUNT; (p = strchr(p, ':')); i++) {
		if (i == FIELDS)
			return "it has too many fields";
		*p++ = 0;
		field[i] = p;
	}
	if (!is_name(field[NAME], sizeof(spec->name)))
		return "that cannot be the name of an event";
	memcpy(spec->name, field[NAME], strlen(field[NAME]) + 1);
	if (*field[COUNT] &&
	    (!number_parse(field[COUNT], 0, &spec->count) || spec->count > INT64_MAX))
		return "COUNT must be a whole number";
	if (*field[MASK] && !number_parse(field[MASK], 0, &spec->mask)) {
		if (isdigit((unsigned char)*field[MASK]) ||
		    !is_name(field[MASK], sizeof(spec->mask_name)))
			return "UNITMASK must be a number or a name";
		spec->mask = 0;
		memcpy(spec->mask_name, field[MASK], strlen(field[MASK]) + 1);
	}
	if (!parse_flag(field[KERNEL], &spec->kernel) || !parse_flag(field[USER], &spec->user))
		return "KERNEL and USER must be 0 or 1";
	return spec->kernel || spec->user ? NULL : "with KERNEL and USER both 0 nothing is sampled";
}

int eventspec_parse(const char *text, struct eventspec *spec, struct errmsg *err)
{
	const char *problem = "it is too long";
	struct eventspec_text copy;

	*spec = (struct eventspec){ 0 };
	if (snprintf(copy.text, sizeof(copy.text), "%s", text) < (int)sizeof(copy.text))
		problem = parse_fields(copy.text, spec);
	if (!problem)
		return 0;
	return errmsg_set(
		err, -EINVAL,
		"invalid event '%s': %s; write NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], as in "
		"cycles:1000000",
		text, problem);
}

struct eventspec_text eventspec_format(const struct eventspec *spec)
{
	struct eventspec_text out;
	char count[24] = "", mask[24];

	/* An empty count would make NAME::MASK, which reads back as libpfm4's UNIT::NAME. */
	if (spec->count || (*spec->mask_name && !strchr(spec->name, ':')))
		snprintf(count, sizeof(count), "%" PRIu64, spec->count);
	snprintf(mask, sizeof(mask), "%" PRIu64, spec->mask);
	snprintf(out.text, sizeof(out.text), "%s:%s:%s:%d:%d", spec->name, count,
		 *spec->mask_name ? spec->mask_name : mask, spec->kernel, spec->user);
	return out;
}
