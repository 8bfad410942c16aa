/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/number.h"

#define YEAR_MS (UINT64_C(366) * 24 * 3600 * 1000)

bool number_parse(const char *text, int base, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return false;
	if (!base)
		base = text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10;
	errno = 0;
	*value = strtoull(text, &end, base);
	return !errno && !*end;
}

int number_parse_range(const char *what, const char *text, uint64_t min, uint64_t max,
		       uint64_t *value, struct errmsg *err)
{
	uint64_t parsed;

	if (!number_parse(text, 0, &parsed) || parsed < min || parsed > max)
		return errmsg_set(err, -EINVAL,
				  "invalid %s '%s'; give a whole number from %" PRIu64
				  " to %" PRIu64,
				  what, text, min, max);
	*value = parsed;
	return 0;
}

/* Stops early at a number too large for anything, so that its caller refuses it. */
static uint64_t take_thousandths(const char **text)
{
	uint64_t thousandths = 0;
	const char *p = *text;

	for (; isdigit((unsigned char)*p) && thousandths < UINT64_C(1) << 50; p++)
		thousandths = thousandths * 10 + (uint64_t)(*p - '0') * 1000;
	if (*p == '.')
		for (uint64_t place = 100; isdigit((unsigned char)*++p); place /= 10)
			thousandths += (uint64_t)(*p - '0') * place;
	*text = p;
	return thousandths;
}

bool number_parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmgt";
	uint64_t thousandths = take_thousandths(&text);
	const char *unit;
	unsigned shift;

	text += *text == ' ';
	unit = *text ? strchr(units, tolower((unsigned char)*text)) : NULL;
	shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
	text += unit ? 1 + (text[1] == 'i') : 0;
	*bytes = (thousandths << shift) / 1000;
	return thousandths && thousandths < UINT64_MAX >> shift &&
	       (!*text || strcasecmp(text, "b") == 0);
}

int number_parse_duration(const char *what, const char *text, uint64_t *ms, struct errmsg *err)
{
	static const struct {
		const char *suffix;
		uint64_t ms;
	} units[] = { { "", 1000 },   { "s", 1000 },	{ "ms", 1 },
		      { "m", 60000 }, { "h", 3600000 }, { "d", 86400000 } };
	const char *p = text;
	uint64_t thousandths = take_thousandths(&p);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		uint64_t value = thousandths * units[i].ms / 1000;

		if (strcmp(p, units[i].suffix) == 0 && value &&
		    thousandths <= YEAR_MS * 1000 / units[i].ms) {
			*ms = value;
			return 0;
		}
	}
	return errmsg_set(err, -EINVAL,
			  "invalid %s '%s'; give a number of seconds above 0 and within a year, "
			  "such as 10 or 0.5",
			  what, text);
}
