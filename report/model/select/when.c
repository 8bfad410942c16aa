/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses the times that users type.  strptime() and getdate() take only fixed templates: no ages,
 * no "yesterday", no fractions of a second, and no refusal of an ambiguous 03/04/2026.
 */
#include "report/model/select/when.h"

#include "libutil/os/clock.h"
#include "report/base/memory.h"

#define MAX_AGE_MS 1e15
#define SEPARATORS " \t,"
#define UNSET (-1)

/* The parts of a date that have been seen. */
struct date {
	int year, month, day, weekday, days_back; /* or UNSET */
	int hour, minute;
	double second;
	bool has_zone;
	int zone_minutes;
};

/* Takes the next word if it is the given one, or at least "least" letters of it. */
static bool take_word(const char **at, const char *word, size_t least)
{
	size_t length = 0;

	while (isalpha((unsigned char)(*at)[length]))
		length++;
	if (length < least || length > strlen(word) || strncasecmp(*at, word, length) != 0)
		return false;
	*at += length;
	return true;
}

static int take_one_of(const char **at, const char *const *words, size_t least)
{
	for (int i = 0; words[i]; i++)
		if (take_word(at, words[i], least))
			return i;
	return UNSET;
}

/* Returns the number of digits. */
static int take_number(const char **at, int *number)
{
	int digits = 0;

	for (*number = 0; isdigit((unsigned char)**at) && digits < 9; digits++)
		*number = *number * 10 + (*(*at)++ - '0');
	return digits;
}

static double take_decimal(const char **at)
{
	double value = 0, place = 1;

	while (isdigit((unsigned char)**at))
		value = value * 10 + (*(*at)++ - '0');
	if (**at == '.' && isdigit((unsigned char)(*at)[1]))
		for (++*at; isdigit((unsigned char)**at); ++*at)
			value += (place /= 10) * (**at - '0');
	return value;
}

static void skip_spaces(const char **at)
{
	*at += strspn(*at, SEPARATORS);
}

/* "90", "90s", "1h30m", "-5 min", "2 days ago", "an hour ago" */
static bool parse_age(const char *at, int64_t *ms)
{
	static const struct {
		const char *name;
		size_t least;
		double seconds;
	} units[] = { { "seconds", 1, 1 },	{ "secs", 4, 1 },	 { "minutes", 1, 60 },
		      { "mins", 4, 60 },	{ "ms", 2, 0.001 },	 { "hours", 1, 3600 },
		      { "hrs", 2, 3600 },	{ "days", 1, 86400 },	 { "weeks", 1, 604800 },
		      { "months", 2, 2592000 }, { "years", 1, 31536000 } };
	double seconds = 0;
	int parts = 0;

	for (at += *at == '-';; parts++, skip_spaces(&at)) {
		const char *start = at;
		double number = take_word(&at, "an", 1) ? 1 : take_decimal(&at);
		size_t unit = 0;

		if (at == start)
			break;
		/* A bare number is seconds; but eight digits or more are a date, or since 1970. */
		if (*at || parts || at - start >= 8 || !isdigit((unsigned char)*start)) {
			skip_spaces(&at);
			while (!take_word(&at, units[unit].name, units[unit].least))
				if (++unit == ARRAY_SIZE(units))
					return false;
		}
		seconds += number * units[unit].seconds;
	}
	take_word(&at, "ago", 3);
	skip_spaces(&at);
	*ms = (int64_t)MIN(seconds * 1000, MAX_AGE_MS);
	return parts && !*at;
}

static bool set_once(int *field, int value)
{
	bool was_unset = *field == UNSET;

	*field = value;
	return was_unset;
}

/* Takes "am" or "pm" if one follows, and puts the hour on the 24-hour clock. */
static bool take_half_of_day(const char **at, struct date *d)
{
	static const char *const halves[] = { "am", "pm", NULL };
	const char *after = *at + strspn(*at, " ");
	int half = take_one_of(&after, halves, 2);

	if (half == UNSET)
		return false;
	*at = after;
	d->hour = d->hour >= 1 && d->hour <= 12 ? d->hour % 12 + 12 * half : 99;
	return true;
}

/* A comma is a decimal point only before 3, 6 or 9 digits, which no day or year has. */
static void take_fraction(const char **at, struct date *d)
{
	size_t digits = **at == ',' ? strspn(*at + 1, "0123456789") : 0;
	int milliseconds = 0;

	if (!digits || digits % 3)
		return;
	for (int i = 1; i <= 3; i++)
		milliseconds = milliseconds * 10 + ((*at)[i] - '0');
	d->second += milliseconds / 1000.0;
	*at += 1 + digits;
}

static bool take_time(const char **at, struct date *d, int hour)
{
	if (!set_once(&d->hour, hour))
		return false;
	++*at;
	if (take_number(at, &d->minute) != 2)
		return false;
	if (**at == ':') {
		++*at;
		if (!isdigit((unsigned char)**at))
			return false;
		d->second = take_decimal(at);
		take_fraction(at, d);
	}
	take_half_of_day(at, d);
	return true;
}

/* Year first; or with dots day first; or with slashes in whichever order alone is possible. */
static bool take_numeric_date(const char **at, struct date *d, int first, int digits)
{
	char separator = *(*at)++;
	int second, third;

	if (!take_number(at, &second) || **at != separator)
		return false;
	++*at;
	if (digits == 4)
		return take_number(at, &third) && set_once(&d->year, first) &&
		       set_once(&d->month, second) && set_once(&d->day, third);
	if (take_number(at, &third) != 4 ||
	    (separator != '.' && first <= 12 && second <= 12 && first != second))
		return false;
	return set_once(&d->year, third) &&
	       set_once(&d->month, separator == '.' || first > 12 ? second : first) &&
	       set_once(&d->day, separator == '.' || first > 12 ? first : second);
}

static bool take_numbers(const char **at, struct date *d)
{
	static const char *const endings[] = { "st", "nd", "rd", "th", NULL };
	int number, digits = take_number(at, &number);
	struct date hour_alone = { .hour = number };

	if (**at == ':')
		return take_time(at, d, number);
	if (**at && strchr("-/.", **at) && isdigit((unsigned char)(*at)[1]))
		return take_numeric_date(at, d, number, digits);
	if (digits == 8)
		return set_once(&d->year, number / 10000) &&
		       set_once(&d->month, number / 100 % 100) && set_once(&d->day, number % 100);
	if (digits == 6 && d->day != UNSET) {
		d->minute = number / 100 % 100;
		d->second = number % 100;
		return set_once(&d->hour, number / 10000);
	}
	if (take_half_of_day(at, &hour_alone))
		return set_once(&d->hour, hour_alone.hour);
	take_one_of(at, endings, 2);
	*at += **at == '-' || **at == '.';
	return digits == 4 ? set_once(&d->year, number) : digits <= 2 && set_once(&d->day, number);
}

static bool take_offset(const char **at, struct date *d)
{
	int sign = *(*at)++ == '-' ? -1 : 1, hours, minutes = 0, digits = take_number(at, &hours);

	if (digits == 4) {
		minutes = hours % 100;
		hours /= 100;
	} else if (**at == ':') {
		++*at;
		take_number(at, &minutes);
	}
	d->has_zone = true;
	d->zone_minutes = sign * (MIN(hours, 99) * 60 + MIN(minutes, 99));
	return digits && hours < 24 && minutes < 60;
}

static bool take_name(const char **at, struct date *d)
{
	static const char *const months[] = { "january",   "february", "march",	   "april",
					      "may",	   "june",     "july",	   "august",
					      "september", "october",  "november", "december",
					      NULL };
	static const char *const weekdays[] = { "sunday",   "monday", "tuesday",  "wednesday",
						"thursday", "friday", "saturday", NULL };
	static const char *const days[] = { "today", "yesterday", NULL };
	static const char *const hours[] = { "midnight", "noon", NULL };
	static const char *const utc[] = { "z", "utc", "gmt", NULL };
	int index;

	if ((index = take_one_of(at, months, 3)) != UNSET) {
		*at += **at == '-' || **at == '.';
		return set_once(&d->month, index + 1);
	}
	if ((index = take_one_of(at, weekdays, 3)) != UNSET)
		return set_once(&d->weekday, index);
	if ((index = take_one_of(at, days, 5)) != UNSET)
		return set_once(&d->days_back, index);
	if ((index = take_one_of(at, hours, 4)) != UNSET)
		return set_once(&d->hour, 12 * index);
	if (take_word(at, utc[0], 1) || take_one_of(at, utc + 1, 3) != UNSET)
		return d->has_zone = true;
	/* Other zones have no agreed names, but our own is what date(1) prints. */
	return take_word(at, "t", 1) || take_word(at, "at", 2) || take_word(at, "last", 4) ||
	       take_word(at, tzname[0], strlen(tzname[0])) ||
	       take_word(at, tzname[1], strlen(tzname[1]));
}

static int64_t time_of(struct tm *t, const struct date *d)
{
	t->tm_isdst = -1;
	return (d->has_zone ? timegm(t) - 60 * d->zone_minutes : mktime(t)) * INT64_C(1000) +
	       (int64_t)(d->second * 1000);
}

/* Whether the parts are in range, and name a time in one way only. */
static bool is_complete(const struct date *d)
{
	bool has_day_or_year = d->day != UNSET || d->year != UNSET;

	if (d->hour > 23 || d->minute > 59 || d->second >= 61)
		return false;
	if (d->month != UNSET)
		return has_day_or_year && d->days_back == UNSET;
	return !has_day_or_year &&
	       (d->hour != UNSET || d->weekday != UNSET || d->days_back != UNSET);
}

/* That of this year, week or day, less "back" of those.  A whole date has only the one. */
static struct tm occurrence(const struct date *d, const struct tm *today, int back)
{
	struct tm t = { .tm_year = today->tm_year,
			.tm_mon = today->tm_mon,
			.tm_mday = today->tm_mday,
			.tm_hour = MAX(d->hour, 0),
			.tm_min = d->minute };

	if (d->month != UNSET) {
		t.tm_year = d->year != UNSET ? d->year - 1900 : today->tm_year - back;
		t.tm_mon = d->month - 1;
		t.tm_mday = d->day != UNSET ? d->day : 1;
	} else if (d->days_back != UNSET) {
		t.tm_mday -= d->days_back;
	} else if (d->weekday != UNSET) {
		t.tm_mday -= (today->tm_wday - d->weekday + 7) % 7 + 7 * back;
	} else {
		t.tm_mday -= back;
	}
	return t;
}

/* If the time would be in the future, steps back once. */
static bool resolve(const struct date *d, int64_t now_ms, struct when *when)
{
	time_t now = (time_t)(now_ms / 1000) + (d->has_zone ? 60 * d->zone_minutes : 0);
	bool has_date = d->month != UNSET;
	struct tm today, t;
	int back;

	if (!is_complete(d) || !(d->has_zone ? gmtime_r : localtime_r)(&now, &today))
		return false;
	t = occurrence(d, &today, 0);
	back = time_of(&t, d) > now_ms;
	/* After a time that has passed today, or this year, the next is hardly what was meant. */
	if (back || (d->weekday != UNSET && !has_date)) {
		t = occurrence(d, &today, back - 1);
		when->next_ms = time_of(&t, d);
	}
	t = occurrence(d, &today, back);
	when->ms = time_of(&t, d);
	if (has_date && t.tm_mon != d->month - 1)
		return false;
	t.tm_mday++;
	if (d->hour == UNSET && (!has_date || d->day != UNSET))
		when->day_end_ms = time_of(&t, d);
	return true;
}

static bool parse_date(const char *at, int64_t now_ms, struct when *when)
{
	struct date d = { UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, 0, 0, false, 0 };
	bool ok = true;

	tzset();
	for (; ok && *at; at += strspn(at, SEPARATORS "_")) {
		if (isdigit((unsigned char)*at))
			ok = take_numbers(&at, &d);
		else if (*at == '+' || *at == '-')
			ok = d.hour != UNSET && take_offset(&at, &d);
		else
			ok = isalpha((unsigned char)*at) && take_name(&at, &d);
	}
	return ok && resolve(&d, now_ms, when);
}

/* "@1798168200", or so many digits that they can be nothing else. */
static bool parse_seconds(const char *text, int64_t *ms)
{
	const char *first = text + (*text == '@'), *at = first;
	double seconds = take_decimal(&at);

	*ms = (int64_t)MIN(seconds * 1000, MAX_AGE_MS);
	return !*at && at > first && (first > text || at - first > 8);
}

int when_parse(const char *text, int64_t now_ms, struct when *when, struct errmsg *err)
{
	const char *at = text + strspn(text, SEPARATORS);

	*when = (struct when){ .given = true, .is_offset = true };
	if (*at == '+' && parse_age(at + 1, &when->ms))
		return 0;
	*when = (struct when){ .given = true, .is_age = true };
	if (strcasecmp(at, "now") == 0 || parse_age(at, &when->ms))
		return 0;
	when->is_age = false;
	if (parse_seconds(at, &when->ms) || parse_date(at, now_ms, when))
		return 0;
	/* "last week" and "last 5 minutes"; but "last mon" was a day. */
	when->is_age = take_word(&at, "last", 4);
	skip_spaces(&at);
	if (when->is_age &&
	    parse_age(isdigit((unsigned char)*at) ? at : memory_intern_printf("1 %s", at),
		      &when->ms) &&
	    *at)
		return 0;
	return errmsg_set(err, -EINVAL,
			  "cannot tell what time '%s' is; give an age such as 90s or 2h30m, a time "
			  "from the start such as +2.5s, or a "
			  "date such as 03:10, 'yesterday 18:00' or '2026-12-25 03:10'",
			  text);
}

int64_t when_now_ms(void)
{
	return (int64_t)(clock_read_ns(CLOCK_REALTIME) / NS_PER_MS);
}

/* A zeroed result stands for a time that the C library cannot hold. */
static struct tm split(uint64_t ms, struct tm *(*convert)(const time_t *, struct tm *))
{
	time_t seconds = (time_t)(ms / 1000);
	struct tm t = { 0 };

	return convert(&seconds, &t) ? t : (struct tm){ 0 };
}

const char *when_local(uint64_t ms)
{
	struct tm t = split(ms, localtime_r);
	char text[64];

	return memory_intern(strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", &t) ? text : "");
}

const char *when_zone(uint64_t ms)
{
	const char *zone = split(ms, localtime_r).tm_zone;

	return memory_intern(zone ? zone : "");
}

const char *when_iso(uint64_t ms)
{
	struct tm t = split(ms, gmtime_r);
	char text[64];

	return memory_intern(strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &t) ? text : "");
}

const char *when_length(uint64_t ms)
{
	uint64_t s = (ms + 500) / 1000;

	if (s < 60)
		return memory_intern_printf("%.1fs", (double)ms / 1000);
	if (s < 3600)
		return memory_intern_printf("%" PRIu64 "m%02" PRIu64 "s", s / 60, s % 60);
	if (s < 86400)
		return memory_intern_printf("%" PRIu64 "h%02" PRIu64 "m", s / 3600, s / 60 % 60);
	return memory_intern_printf("%" PRIu64 "d%02" PRIu64 "h", s / 86400, s / 3600 % 24);
}
