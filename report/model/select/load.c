/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/select/load.h"

#include "libdb/session/reader.h"
#include "libdb/session/session.h"
#include "libutil/config/settings.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/select/empty.h"
#include "report/model/select/loader.h"

#define FIRST_FOLD 131072

static bool same_but_for_mask(const struct eventspec *a, const struct eventspec *b)
{
	return strcmp(a->name, b->name) == 0 && a->count == b->count && a->kernel == b->kernel &&
	       a->user == b->user;
}

static const struct event *find_event(struct loader *l, uint32_t key)
{
	struct profile *p = l->profile;
	struct db_event lost = { .description = "its record is damaged" };

	for (size_t i = 0; i < p->event_count; i++)
		if (p->events[i]->key == key)
			return p->events[i];
	snprintf(lost.spec.name, sizeof(lost.spec.name), "UNKNOWN_%08" PRIx32, key);
	return profile_add_event(p, &lost, key);
}

static const struct event *merged_event(const struct loader *l, const struct event *event)
{
	for (size_t i = 0; l->options->merge & MERGE_UNIT_MASK; i++)
		if (same_but_for_mask(&l->profile->events[i]->spec, &event->spec))
			return l->profile->events[i];
	return event;
}

static const char *path_of(const struct loader *l, const char *path)
{
	for (size_t i = 0; i < l->aliases.count; i += 2)
		if (strcmp(l->aliases.items[i], path) == 0)
			return memory_intern(l->aliases.items[i + 1]);
	return memory_intern(path);
}

static const char *image_name(const struct loader *l, const struct db_image *image,
			      const struct db_owner *owner)
{
	if (!owner->region_end || image->kind != DB_IMAGE_ANON)
		return path_of(l, image->name);
	return memory_intern_printf("%s (tgid:%" PRIu32 " range:0x%" PRIx64 "-0x%" PRIx64 ")",
				    image->name, owner->region_tgid, owner->region_start,
				    owner->region_end);
}

struct image *loader_image(struct loader *l, const struct db_image *image,
			   const struct db_owner *owner)
{
	struct db_image recorded = *image;
	struct image *found;

	if (owner->region_key)
		elfid_of_hash(owner->region_key, &recorded.id);
	found = profile_image(l->profile, &recorded, image_name(l, image, owner), l->session_dir);
	found->root = found->session_dir == l->session_dir ? l->root : found->root;
	found->region_start = owner->region_start;
	found->region_end = owner->region_end;
	return found;
}

static const struct origin *origin_for_class(const struct loader *l)
{
	const struct origin *own = l->interval != DB_NONE
					   ? l->profile->intervals[l->interval].origin
					   : NULL,
			    *oldest = NULL;

	if (l->options->by_origin || !own)
		return own;
	for (const struct origin *o = l->profile->origins; l->options->by_host && o; o = o->next)
		oldest = o->host == own->host ? o : oldest;
	return oldest;
}

bool loader_select(struct loader *l, const struct db_image *image, const struct db_counts *group,
		   struct leaf *leaf)
{
	const struct db_owner *owner = &group->owner;
	const struct event *event = find_event(l, group->event);
	unsigned merge = l->options->merge;
	const char *name = image_name(l, image, owner);

	const char *app = *owner->app ? path_of(l, owner->app) : name;
	struct class class = {
		.tgid = merge & MERGE_TGID ? DB_NONE : owner->tgid,
		.tid = merge & (MERGE_TID | MERGE_TGID) ? DB_NONE : owner->tid,
		.cpu = merge & MERGE_CPU ? DB_NONE : group->cpu,
	};

	if (!spec_takes_event(l->spec, &event->spec) ||
	    !spec_takes_task(l->spec, owner->tgid, owner->tid, group->cpu) ||
	    !spec_takes_image(l->spec, app, image, name) ||
	    (l->options->exclude_dependent && app != name))
		return false;
	class.event = merged_event(l, event);
	class.origin = origin_for_class(l);
	*leaf = (struct leaf){
		.app = merge & MERGE_LIB ? name : app,
		.image = loader_image(l, image, owner),
		.class = profile_class(l->profile, &class),
		.thread = class.tgid == DB_NONE ? NULL : memory_intern(owner->comm),
		.interval = l->options->by_interval ? l->interval : 0,
	};
	return true;
}

void loader_relax(struct loader *l)
{
	if (l->profile->leaf_count >= l->fold_at) {
		profile_fold(l->profile);
		l->fold_at = MAX(l->fold_at, 2 * l->profile->leaf_count);
	}
}

static int take_counts(struct loader *l, const struct db_image *image, struct cursor payload)
{
	struct profile *p = l->profile;
	struct db_counts counts;
	struct leaf leaf;

	db_counts_open(&counts, payload);
	if (!loader_enter_block(l, &payload))
		return 0;
	while (db_counts_next_group(&counts)) {
		if (!loader_select(l, image, &counts, &leaf))
			continue;
		while (db_counts_next_row(&counts)) {
			leaf.address = counts.offset;
			leaf.count = counts.count;
			if (l->interval != DB_NONE)
				p->intervals[l->interval].samples += leaf.count;
			if (leaf.count)
				*APPEND(p->leaves, p->leaf_count) = leaf;
		}
	}
	loader_relax(l);
	return counts.in.bad ? -EILSEQ : 0;
}

static int take_block(void *context, int type, struct cursor payload)
{
	struct loader *l = context;

	if (type == BLOCK_COUNTS && db_file_is_image(l->file))
		return take_counts(l, &l->file->image, payload);
	if (type == BLOCK_STACKS && l->options->stacks)
		return loader_take_stacks(l, payload);
	if (type == BLOCK_CALLS && l->options->calls && loader_enter_block(l, &payload))
		return calls_add(&l->profile->calls, payload) ? 0 : -EILSEQ;
	return 0;
}

static bool is_wanted(const struct loader *l, const struct db_file *file)
{
	return db_file_is_image(file) ||
	       (file->entry.key == COMMIT_STACKS_KEY && l->options->stacks) ||
	       (file->entry.key == COMMIT_CALLS_KEY && l->options->calls);
}

/* Leaves all of whose samples have stacks are now empty; after damage, less than that. */
static void drop_emptied(struct profile *p)
{
	size_t kept = 0;

	profile_fold(p);
	for (size_t i = 0; i < p->leaf_count; i++) {
		p->facts.has_stacks |= p->leaves[i].caller != NULL;
		if ((int64_t)p->leaves[i].count > 0)
			p->leaves[kept++] = p->leaves[i];
	}
	p->leaf_count = kept;
}

/* One build may have different paths on different machines. */
static void find_aliases(struct loader *l, const struct db_snapshot *s)
{
	for (const struct db_file *file = s->files; file < s->files + s->file_count; file++) {
		const char *alias = NULL;

		htable_for_each(node, &l->profile->images) {
			const struct image *known = container_of(node, struct image, node);

			if (file->image.kind == DB_IMAGE_FILE && file->image.id.size &&
			    elfid_equal(&known->recorded.id, &file->image.id) &&
			    (!alias || strcmp(known->name, file->image.name) == 0))
				alias = known->session_dir != l->session_dir ? known->name : alias;
		}
		if (alias && strcmp(alias, file->image.name) != 0)
			memory_need(strlist_add(&l->aliases, file->image.name) &&
				    strlist_add(&l->aliases, alias));
	}
}

const char *load_session_path(const char *session_dir, const char *name)
{
	const char *inner = memory_intern_printf("%s/" SESSION_CURRENT_PATH, name);

	if (*name != '/' && *name != '.' && !strchr(name, '/'))
		return memory_intern_printf("%s/" SESSION_SAMPLES "/%s", session_dir, name);
	return memory_intern_taken(path_absolute(access(inner, F_OK) == 0 ? inner : name));
}

const char *load_archive_dir(const char *archive, struct errmsg *err)
{
	const char *dir = memory_intern_taken(
		path_join(memory_intern_taken(path_absolute(archive)), ARCHIVE_SESSION));

	if (access(dir, F_OK) == 0)
		return dir;
	errmsg_set(err, 0,
		   "%s is no archive, as it has no " ARCHIVE_SESSION
		   "; make one with tallyreport --archive=DIR",
		   archive);
	return NULL;
}

static int read_snapshot(struct loader *l, const char *name, struct errmsg *err)
{
	struct db_snapshot *snapshot = l->snapshot;
	int result = 0;

	loader_choose_windows(l, snapshot);
	loader_index_files(l);
	find_aliases(l, snapshot);
	for (size_t i = 0; result == 0 && i < snapshot->file_count; i++) {
		say_progress("reading", name, i, snapshot->file_count);
		l->file = &snapshot->files[i];
		if (is_wanted(l, l->file))
			result =
				db_snapshot_scan(snapshot, &snapshot->files[i], take_block, l, err);
	}
	say_progress(NULL, NULL, 0, 0);
	strlist_free(&l->aliases);
	free(l->by_key);
	free(l->moments);
	free(l->interval_of);
	return result;
}

static int load_session(struct loader *l, const char *dir, const char *name, struct errmsg *err)
{
	struct profile *p = l->profile;
	const char *path = load_session_path(dir, name);
	int result;

	for (size_t i = 0; i < p->session_count; i++)
		if (strcmp(p->sessions[i].path, path) == 0)
			return 0;
	l->snapshot = APPEND(p->sessions, p->session_count);
	l->session_dir = memory_intern_taken(path_dir(memory_intern_taken(path_dir(path))));
	result = db_snapshot_open(l->snapshot, path, true, err);
	if (result == 0 && !l->snapshot->committed && strcmp(name, SESSION_CURRENT) != 0)
		result = empty_explain_missing(dir, name, err);
	if (result == 0)
		result = read_snapshot(l, name, err);
	for (size_t i = 0; result == 0 && i < l->snapshot->damage.count; i++)
		say("warning: %s; the rest is read", l->snapshot->damage.items[i]);
	p->facts.damaged |= l->snapshot->damage.count;
	p->facts.committed |= l->snapshot->committed;
	if (!l->snapshot->committed)
		db_snapshot_close(&p->sessions[--p->session_count]);
	return result;
}

static int load_directory(struct loader *l, const char *dir, struct errmsg *err)
{
	const struct strlist *sessions = &l->spec->values[SPEC_SESSION];
	int result = 0;

	for (size_t i = 0; result == 0 && i < MAX(sessions->count, 1); i++) {
		const char *name = sessions->count ? sessions->items[i] : SESSION_CURRENT;

		if (!strlist_has(&l->spec->values[SPEC_SESSION_EXCLUDE], name))
			result = load_session(l, dir, name, err);
	}
	return result;
}

static int load_once(struct profile *profile, const struct spec *spec,
		     const struct load_options *options, struct errmsg *err)
{
	struct loader l = {
		.profile = profile, .spec = spec, .options = options, .fold_at = FIRST_FOLD
	};
	const struct strlist *archives = &spec->values[SPEC_ARCHIVE];
	int result = archives->count ? 0 : load_directory(&l, options->session_dir, err);

	for (size_t i = 0; result == 0 && i < archives->count; i++) {
		const char *dir = load_archive_dir(archives->items[i], err);

		l.root = memory_intern_taken(path_absolute(archives->items[i]));
		result = dir ? load_directory(&l, dir, err) : -ENOENT;
	}
	if (options->stacks)
		drop_emptied(profile);
	profile->facts.dropped_calls = profile->calls.dropped;
	if (result == 0 && options->calls && !profile->calls.all.child_count)
		return errmsg_set(err, -ENODATA,
				  "no calls were counted in %s; start with tallyctl "
				  "--count-calls[=GLOBS] --start, and then dump",
				  options->session_dir);
	if (result == 0 && !profile->leaf_count && !options->calls)
		return empty_explain(&profile->facts, spec, options->session_dir, err);
	profile->facts.by_app =
		(profile->facts.separate & SEPARATE_LIB) && !(options->merge & MERGE_LIB);
	profile_order_classes(profile);
	return result;
}

int load_profile(struct profile *profile, const struct spec *spec,
		 const struct load_options *options, struct errmsg *err)
{
	int result;

	for (int attempt = 1; (result = load_once(profile, spec, options, err)) == -ESTALE &&
			      attempt < DB_READ_ATTEMPTS;
	     attempt++)
		profile_free(profile);
	return result;
}
