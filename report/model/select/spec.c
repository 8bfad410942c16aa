/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/select/spec.h"

#include <pwd.h>
#include <sys/utsname.h>

#include "libutil/base/number.h"
#include "libutil/base/spelling.h"
#include "libutil/elf/modname.h"
#include "libutil/os/cgroup.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "libutil/os/procfs.h"
#include "report/base/glob.h"
#include "report/base/memory.h"
#include "report/model/builds.h"
#include "report/symbols/image.h"

/* Of COMMON { OLD } { NEW }. */
enum part {
	COMMON,
	OLD,
	NEW,
	PARTS
};

#define ATTRIBUTE_TAG(name, type, flags)                                                           \
	[SPEC_ATTRIBUTE + DB_ATTR_##name] = { (flags)&DB_ATTR_OF_FRAME ? NULL : #name ":",         \
					      DB_TYPE_##type == DB_TYPE_text ? TEXT : NUMBERS },

static const struct {
	const char *prefix; /* NULL for a tag that users cannot give */
	enum {
		TEXT,  /* a list, as are paths and numbers */
		WHOLE, /* one value, commas and all */
		PATHS,
		NUMBERS
	} kind;
} tags[SPEC_TAGS] = { [SPEC_ARCHIVE] = { "archive:", WHOLE },
		      [SPEC_SESSION] = { "session:", TEXT },
		      [SPEC_SESSION_EXCLUDE] = { "session-exclude:", TEXT },
		      [SPEC_IMAGE] = { "image:", PATHS },
		      [SPEC_LIB_IMAGE] = { "lib-image:", PATHS },
		      [SPEC_IMAGE_EXCLUDE] = { "image-exclude:", PATHS },
		      [SPEC_EVENT] = { "event:", TEXT },
		      [SPEC_COUNT] = { "count:", NUMBERS },
		      [SPEC_UNIT_MASK] = { "unit-mask:", NUMBERS },
		      [SPEC_SINCE] = { "since:", WHOLE },
		      [SPEC_UNTIL] = { "until:", WHOLE },
		      [SPEC_PLAIN] = { "", PATHS },
		      DB_ATTRIBUTES(ATTRIBUTE_TAG) };

/* A word is a pattern, and also a path, which the collector knew with its links followed. */
static void add_path(struct strlist *list, const char *word, const char *root)
{
	memory_need(strlist_add(list, word));
	if (strchr(word, '/') || access(word, F_OK) == 0) {
		const char *real = memory_intern_taken(path_resolve(word));
		const char *real_root = root ? memory_intern_taken(path_resolve(root)) : NULL;

		memory_need(strlist_add(list, real) && strlist_take(list, path_absolute(word)));
		if (real_root && text_starts_with(real, real_root) &&
		    real[strlen(real_root)] == '/')
			memory_need(strlist_add(list, real + strlen(real_root)));
	}
}

static int add_values(struct strlist *list, enum spec_tag tag, const char *word, const char *root,
		      struct errmsg *err)
{
	const char *text = word + strlen(tags[tag].prefix);
	struct strlist values = { 0 };
	int result = 0;
	uint64_t number;

	memory_need(tags[tag].kind == WHOLE || tag == SPEC_PLAIN
			    ? !*text || strlist_add(&values, text)
			    : strlist_split(&values, text));
	if (!values.count)
		result = errmsg_set(err, -EINVAL, "'%s' selects nothing; give a value", word);
	for (size_t i = 0; i < values.count; i++) {
		const char *value = values.items[i];

		if (strchr(value, '/') &&
		    (tags[tag].kind == PATHS || tag == SPEC_ARCHIVE || tag == SPEC_SESSION))
			value = memory_path(value);
		if (tags[tag].kind == NUMBERS && strcmp(value, "all") != 0 &&
		    !number_parse(value, 0, &number))
			result = errmsg_set(err, -EINVAL,
					    "invalid number '%s' in '%s'; give whole numbers with "
					    "commas between",
					    value, word);
		else if (tags[tag].kind == PATHS)
			add_path(list, value, root);
		else
			memory_need(strlist_add(list, value));
	}
	strlist_free(&values);
	return result;
}

/* Taken for an image's name, a mistyped tag would be ignored wherever another name matched. */
static int check_plain(const char *word, struct errmsg *err)
{
	int length = (int)strcspn(word, ":=");
	struct spelling s = { .typed = memory_intern_printf("%.*s:", length, word) };

	if (!word[length] || strcspn(word, "*?[/") < (size_t)length)
		return 0;
	if (strcmp(s.typed, "pid:") == 0)
		s.typed = tags[SPEC_TGID].prefix;
	for (enum spec_tag tag = 0; tag < SPEC_PLAIN; tag++)
		if (tags[tag].prefix)
			spelling_consider(&s, tags[tag].prefix);
	if (!s.best)
		return 0;
	return errmsg_set(
		err, -EINVAL,
		"there is no tag '%.*s'; write %s%s, or for an image of that name its path",
		length + 1, word, s.best, word + length + 1);
}

static enum spec_tag tag_of(const char *word)
{
	enum spec_tag tag = 0;

	while (!tags[tag].prefix || !text_starts_with(word, tags[tag].prefix))
		tag++;
	return tag;
}

static int add_word(struct spec *spec, enum spec_tag tag, const char *word, const char *root,
		    struct errmsg *err)
{
	if (tag == SPEC_PLAIN && access(word, F_OK) == 0)
		memory_need(strlist_add(&spec->files, word));
	else if (tag == SPEC_PLAIN && check_plain(word, err) < 0)
		return -EINVAL;
	spec->binaries_named += tag == SPEC_PLAIN || tag == SPEC_IMAGE;
	buf_printf(&spec->text, "%s%s", spec->text.size ? " " : "", word);
	if (tag > SPEC_SESSION_EXCLUDE)
		buf_printf(&spec->narrowing, "%s%s", spec->narrowing.size ? " " : "", word);
	if (tag == SPEC_SESSION)
		spec->sessions = memory_intern(word + strlen(tags[tag].prefix));
	if (tag == SPEC_SINCE || tag == SPEC_UNTIL)
		return when_parse(word + strlen(tags[tag].prefix), when_now_ms(),
				  tag == SPEC_SINCE ? &spec->since : &spec->until, err);
	return add_values(&spec->values[tag], tag, word, root, err);
}

/* A range ends after it begins: 06:00 to 08:00, asked at 07:00, is today's. */
static int order_range(struct spec *spec, struct errmsg *err)
{
	struct when *since = &spec->since, *until = &spec->until;
	int64_t now = when_now_ms(), start = since->is_age ? now - since->ms : since->ms;

	if (!since->given || !until->given || since->is_offset != until->is_offset)
		return 0;
	if (until->ms <= start && until->day_end_ms > start)
		until->ms = until->day_end_ms;
	else if (until->ms < start && until->next_ms > start)
		until->ms = until->next_ms;
	if (start > (until->is_age ? now - until->ms : until->ms))
		return errmsg_set(err, -EINVAL,
				  "--since is later than --until; give the earlier time first, as "
				  "in --since=10m --until=5m");
	return 0;
}

/* Sorts the words into the common ones and each side's.  Returns the number of sides, or -1. */
static int split_braces(const struct strlist *words, struct strlist parts[PARTS])
{
	bool inside = false;
	int sides = 0;

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (strcmp(word, "{") == 0 || strcmp(word, "{}") == 0) {
			if (inside || ++sides > 2)
				return -1;
			inside = !word[1];
		} else if (strcmp(word, "}") == 0) {
			if (!inside)
				return -1;
			inside = false;
		} else {
			memory_need(strlist_add(&parts[inside ? sides : COMMON], word));
		}
	}
	if (inside || sides == 1)
		return -1;
	return sides ? 2 : 1;
}

/*
 * A repeated tag replaces the earlier one, as in OProfile.  For Tally's own attributes that is
 * refused, as it would read as a choice of both.
 */
static bool is_repeated(const struct strlist *part, size_t index, enum spec_tag tag)
{
	if (tag != SPEC_ATTRIBUTE + DB_ATTR_thread &&
	    (tag < SPEC_ATTRIBUTE + DB_ATTR_process || tag > SPEC_ATTRIBUTE + DB_ATTR_state))
		return false;
	while (index--)
		if (tag_of(part->items[index]) == tag)
			return true;
	return false;
}

/* A tag replaces its earlier values; but the archives of one part add up. */
static int add_part(struct spec *spec, const struct strlist *part, const char *root,
		    struct errmsg *err)
{
	bool has_archive = false;
	int result = 0;

	for (size_t i = 0; result == 0 && i < part->count; i++) {
		enum spec_tag tag = tag_of(part->items[i]);

		if (is_repeated(part, i, tag))
			return errmsg_set(err, -EINVAL,
					  "the tag of '%s' is given twice; give one list, with "
					  "commas between its globs",
					  part->items[i]);
		if (tag != SPEC_PLAIN && !(tag == SPEC_ARCHIVE && has_archive))
			strlist_free(&spec->values[tag]);
		has_archive |= tag == SPEC_ARCHIVE;
		result = add_word(spec, tag, part->items[i], root, err);
	}
	return result;
}

/* Reads the same file as the collector does, so that the two agree on a name. */
static void add_user_name(struct strlist *names, uint64_t uid)
{
	FILE *users = fopen("/etc/passwd", "re");
	const struct passwd *entry = NULL;

	while (users && (entry = fgetpwent(users)) && entry->pw_uid != uid)
		continue;
	memory_need(!entry || strlist_add(names, entry->pw_name));
	if (users)
		fclose(users);
}

/*
 * Sessions record a user's name and not the number.  So a number can be matched only on the host
 * that recorded it, except that 0 is root everywhere.
 */
static void resolve_user_numbers(struct spec *spec)
{
	struct strlist *users = &spec->values[SPEC_USER];
	struct utsname machine;
	uint64_t uid;

	for (size_t i = 0, count = users->count; i < count; i++) {
		if (!number_parse(users->items[i], 10, &uid))
			continue;
		add_user_name(&spec->local_users, uid);
		memory_need(uid != 0 || strlist_add(users, "root"));
	}
	if (spec->local_users.count && uname(&machine) == 0)
		spec->local_host = memory_intern(machine.nodename);
}

static void check_sessions(const struct strlist *part)
{
	size_t count = 0;

	for (size_t i = 0; i < part->count; i++)
		count += tag_of(part->items[i]) == SPEC_SESSION;
	if (count > 1)
		log_line("warning: only the last session: counts; add up with session:A,B, or "
			 "compare with { session:A } { session:B }");
}

int spec_parse(struct spec specs[2], const struct strlist *words, const char *root,
	       struct errmsg *err)
{
	struct strlist parts[PARTS] = { 0 };
	int sides = split_braces(words, parts), result = 0;

	if (sides < 0)
		result = errmsg_set(err, -EINVAL,
				    "the braces do not make a differential; write COMMON { OLD } { "
				    "NEW }, with spaces around each");
	for (int side = 0; result == 0 && side < sides; side++) {
		result = add_part(&specs[side], &parts[COMMON], root, err);
		if (result == 0)
			result = add_part(&specs[side], &parts[OLD + side], root, err);
		if (result == 0)
			result = order_range(&specs[side], err);
		resolve_user_numbers(&specs[side]);
	}
	for (int i = 0; i < PARTS; i++) {
		check_sessions(&parts[i]);
		strlist_free(&parts[i]);
	}
	return result < 0 ? result : sides;
}

void spec_free(struct spec *spec)
{
	for (enum spec_tag tag = 0; tag < SPEC_TAGS; tag++)
		strlist_free(&spec->values[tag]);
	strlist_free(&spec->files);
	strlist_free(&spec->local_users);
	buf_free(&spec->text);
	buf_free(&spec->narrowing);
}

static bool matches_name(const char *pattern, const char *name)
{
	if (strcmp(pattern, name) == 0)
		return true;
	/* A word that is a file here means that file, whatever else it could be read as. */
	return (glob_matches(pattern, name) || strcmp(pattern, path_base(name)) == 0) &&
	       access(pattern, F_OK) < 0;
}

/* An image goes by more names than the one that reports give it. */
static bool matches_image(const char *pattern, const struct db_image *image, const char *name)
{
	if (matches_name(pattern, name) || matches_name(pattern, image->name) ||
	    builds_is_named(pattern, image))
		return true;
	if (image->kind == DB_IMAGE_KERNEL)
		return matches_name(pattern, "vmlinux") ||
		       (*image->symbols && matches_name(pattern, image->symbols));
	return image->kind == DB_IMAGE_MODULE &&
	       (modname_matches(pattern, path_base(name), true) ||
		matches_name(pattern, memory_intern_printf("%s.ko", name)));
}

/* image is NULL to match the name alone. */
static bool matches_any(const struct strlist *patterns, const struct db_image *image,
			const char *name)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (image ? matches_image(patterns->items[i], image, name)
			  : matches_name(patterns->items[i], name))
			return true;
	return false;
}

static bool is_one_of(const struct strlist *files, const struct db_image *image)
{
	for (size_t i = 0; i < files->count; i++)
		if (image_is_file(image, files->items[i]))
			return true;
	return false;
}

bool spec_takes_image(const struct spec *spec, const char *app, const struct db_image *image,
		      const char *name)
{
	const struct strlist *v = spec->values;

	if ((v[SPEC_LIB_IMAGE].count && !matches_any(&v[SPEC_LIB_IMAGE], image, name)) ||
	    matches_any(&v[SPEC_IMAGE_EXCLUDE], image, name))
		return false;
	if (!app)
		return true;
	if (v[SPEC_PLAIN].count && !matches_any(&v[SPEC_PLAIN], NULL, app) &&
	    !matches_any(&v[SPEC_PLAIN], image, name) &&
	    !(spec->by_identity && is_one_of(&spec->files, image)))
		return false;
	return (!v[SPEC_IMAGE].count ||
		matches_any(&v[SPEC_IMAGE], strcmp(app, name) == 0 ? image : NULL, app)) &&
	       !matches_any(&v[SPEC_IMAGE_EXCLUDE], NULL, app);
}

/* A number never matches what was recorded without that separation. */
static bool takes_number(const struct strlist *values, uint64_t number, bool recorded)
{
	uint64_t value;

	for (size_t i = 0; i < values->count; i++)
		if (!number_parse(values->items[i], 0, &value) || (recorded && value == number))
			return true;
	return !values->count;
}

bool spec_takes_event(const struct spec *spec, const struct eventspec *event, uint64_t shown_count)
{
	const struct strlist *v = spec->values;
	bool is_named = !v[SPEC_EVENT].count;

	for (size_t i = 0; i < v[SPEC_EVENT].count; i++)
		is_named |= db_event_names_agree(v[SPEC_EVENT].items[i], event->name);
	return is_named &&
	       (takes_number(&v[SPEC_COUNT], event->count, true) ||
		takes_number(&v[SPEC_COUNT], shown_count, true)) &&
	       takes_number(&v[SPEC_UNIT_MASK], event->mask, true);
}

static bool takes_text(const struct strlist *patterns, const char *text)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (strcmp(patterns->items[i], text) == 0 ||
		    glob_matches(patterns->items[i], text) ||
		    (*text == '/' && glob_matches(patterns->items[i], path_base(text))))
			return true;
	return !patterns->count;
}

/*
 * Matches as tallyctl's --process and --cgroup do: a name may be longer than the kernel keeps, and
 * a cgroup includes those below it.
 */
static bool takes_as_target(const struct strlist *wanted, unsigned attribute, const char *text)
{
	bool may_be_cut = (attribute == DB_ATTR_process || attribute == DB_ATTR_thread) &&
			  strlen(text) == COMM_SIZE - 1;

	for (size_t i = 0; i < wanted->count; i++)
		if (may_be_cut ? text_starts_with(wanted->items[i], text)
			       : attribute == DB_ATTR_cgroup && *wanted->items[i] &&
					 cgroup_is_within(text, wanted->items[i]))
			return true;
	return false;
}

/* Live samples have no host. */
static bool takes_as_local_user(const struct spec *spec, const struct db_context *context)
{
	return spec->local_host && strlist_has(&spec->local_users, context->user) &&
	       (!*context->host || strcmp(context->host, spec->local_host) == 0);
}

bool spec_takes_context(const struct spec *spec, const struct db_context *context)
{
	for (unsigned i = 0; i < DB_ATTRIBUTE_COUNT; i++) {
		const struct strlist *wanted = &spec->values[SPEC_ATTRIBUTE + i];
		struct db_value value =
			wanted->count ? db_context_get(context, i) : (struct db_value){ 0 };

		if (i == DB_ATTR_user && takes_as_local_user(spec, context))
			continue;
		if (value.text ? !takes_text(wanted, value.text) &&
					 !takes_as_target(wanted, i, value.text)
			       : !takes_number(wanted, value.number, value.is_present))
			return false;
	}
	return true;
}

bool spec_takes_run(const struct spec *spec, const char *host, uint64_t number)
{
	return takes_text(&spec->values[SPEC_HOST], host) &&
	       takes_number(&spec->values[SPEC_RUN], number, number);
}

bool spec_limits_events(const struct spec *spec)
{
	return spec->values[SPEC_EVENT].count || spec->values[SPEC_COUNT].count ||
	       spec->values[SPEC_UNIT_MASK].count;
}

bool spec_limits_windows(const struct spec *spec)
{
	return spec->since.given || spec->until.given || spec->values[SPEC_HOST].count ||
	       spec->values[SPEC_RUN].count;
}

bool spec_is_of_present(const struct spec *spec)
{
	for (enum spec_tag tag = 0; tag < SPEC_ATTRIBUTE; tag++)
		if (spec->values[tag].count && tags[tag].kind != PATHS)
			return false;
	return !spec_limits_windows(spec);
}
