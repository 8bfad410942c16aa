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
#include "report/model/select/saved.h"

/*
 * Past these limits, a report of whole functions looks up each address as it is read and keeps one
 * location for each function, which bounds its memory.
 */
#define MOST_EXACT_IN_IMAGE 4000
#define MOST_EXACT_LOCATIONS 200000
#define MOST_EXACT_FRAMES 100000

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
			      const struct db_context *region)
{
	if (!region->region_end || image->kind != DB_IMAGE_ANON)
		return path_of(l, image->name);
	return memory_intern_printf("%s (tgid:%" PRIu64 " range:0x%" PRIx64 "-0x%" PRIx64 ")",
				    image->name, region->region_tgid, region->region_start,
				    region->region_end);
}

struct image *loader_image(struct loader *l, const struct db_image *image,
			   const struct db_context *region)
{
	struct db_image recorded = *image;
	struct image *found;

	if (region->region_key)
		elfid_of_hash(region->region_key, &recorded.id);
	found = profile_image(l->profile, &recorded, image_name(l, image, region), l->session_dir);
	found->root = found->session_dir == l->session_dir ? l->root : found->root;
	found->region_start = region->region_start;
	found->region_end = region->region_end;
	return found;
}

/* Under --by-host, one origin stands for all of its host's. */
static const struct origin *origin_for_set(const struct loader *l, const struct origin *own)
{
	const struct origin *oldest = NULL;

	if ((l->options->what & RESOLVE_ORIGINS) || !own)
		return own;
	for (const struct origin *o = l->profile->origins; l->options->by_host && o; o = o->next)
		oldest = o->host == own->host ? o : oldest;
	return oldest;
}

/* The attributes that a context has beside those of its set. */
static uint64_t attributes_to_keep(const struct loader *l, const struct db_context *recorded,
				   uint64_t merged)
{
	const struct load_options *o = l->options;
	uint64_t all = ~(db_attributes_with(DB_ATTR_OF_FRAME) | DB_ATTR_BIT(app)), kept = 0;

	/* The page and pprof have a place for every attribute, and trees name the threads. */
	if (o->what & RESOLVE_ATTRIBUTES)
		kept = all | ((o->merge & MERGE_LIB) ? 0 : DB_ATTR_BIT(app));
	else if (o->what & RESOLVE_RUNS)
		kept = 0;
	else if (o->what & RESOLVE_ORIGINS)
		kept = all;
	else if ((o->what & RESOLVE_STACKS) && recorded->tgid != DB_NONE)
		kept = DB_ATTR_BIT(thread);
	kept &= ~(merged | (profile_is_timed(l->profile) ? 0 : DB_ATTR_BIT(state)));
	return kept | o->by | (o->what & RESOLVE_RUNS ? DB_ATTR_BIT(run) : 0);
}

const struct context *loader_select(struct loader *l, const struct db_image *image,
				    uint32_t event_key, struct db_context recorded)
{
	const struct origin *origin =
		l->interval != DB_NONE ? l->profile->intervals[l->interval].origin : NULL;
	const struct load_options *o = l->options;
	uint32_t key = loader_event_key(l, event_key);
	const struct event *event = key ? find_event(l, key) : NULL;
	const char *name = image_name(l, image, &recorded);
	uint64_t merged = (o->merge & MERGE_CPU ? DB_ATTR_BIT(cpu) : 0) |
			  (o->merge & MERGE_TID ? DB_ATTR_BIT(tid) : 0) |
			  (o->merge & MERGE_TGID ? db_attributes_with(DB_ATTR_OF_THREAD) : 0);
	uint64_t apart = o->by ? o->by : db_attributes_with(DB_ATTR_SEPARATES) & ~merged, kept;
	struct attribute_set set = { .origin = origin_for_set(l, origin) };

	if (!event)
		return NULL;
	set.event = merged_event(l, event);
	/* Waits that have expired have lost their states. */
	if (!*recorded.state)
		recorded.state =
			profile_is_timed(l->profile) && !l->period_ns ? DB_UNKNOWN : DB_RUNNING;
	/* Time on the CPU that the sampler could not see is recorded as waits are. */
	if (l->profile->meta.time == TIME_OFF_CPU && strcmp(recorded.state, DB_RUNNING) == 0)
		return NULL;
	recorded.app = *recorded.app ? path_of(l, recorded.app) : name;
	recorded.host = origin ? origin->host : "";
	recorded.run = l->interval != DB_NONE ? l->profile->intervals[l->interval].run : 0;
	if (!spec_takes_event(l->spec, &event->spec, profile_event_count(event)) ||
	    !spec_takes_context(l->spec, &recorded) ||
	    !spec_takes_image(l->spec, recorded.app, image, name) ||
	    (o->exclude_dependent && recorded.app != name))
		return NULL;
	apart = o->what & (RESOLVE_RUNS | RESOLVE_ATTRIBUTES)
			? 0
			: apart | (set.origin ? DB_ATTR_BIT(host) : 0);
	set.attributes = profile_attributes(&recorded, apart);
	kept = attributes_to_keep(l, &recorded, merged);
	return profile_context((struct context){
		.app = (o->merge & MERGE_LIB) || o->by ? name : recorded.app,
		.set = profile_set(l->profile, &set),
		.attributes = kept ? profile_attributes(&recorded, apart | kept) : NULL,
		.interval = loader_context_interval(l),
	});
}

static uint64_t offset_in_time(const struct loader *l, struct image *image, uint64_t address)
{
	const struct interval *i =
		l->interval != DB_NONE ? &l->profile->intervals[l->interval] : NULL;

	return jitcode_offset(&image->jit, address,
			      i ? i->uptime_ms - MIN(i->end_ms - i->start_ms, i->uptime_ms) : 0,
			      i ? i->uptime_ms : UINT64_MAX);
}

uint32_t loader_location(struct loader *l, struct image *image, uint64_t offset)
{
	struct profile *p = l->profile;
	uint32_t count = profile_location_count(p), number;
	const struct symbol *before = l->latest;
	uint64_t address;

	if (!l->options->what)
		return profile_add_location(p, image, count < MOST_EXACT_LOCATIONS ? offset : 0);
	if (image->recorded.kind == DB_IMAGE_ANON)
		resolve_load_image(image, l->options->search, l->options->what);
	if (image->jit.count)
		return profile_add_location(p, image, offset_in_time(l, image, offset));
	if (!(l->options->what & RESOLVE_NO_ADDRESSES) ||
	    (image->location_count < MOST_EXACT_IN_IMAGE && count < MOST_EXACT_LOCATIONS &&
	     p->frames.last < MOST_EXACT_FRAMES))
		return profile_add_location(p, image, offset);
	/* From now on, the first address that is met in a function stands for all of it. */
	if (!image->loaded)
		resolve_load_image(image, l->options->search, l->options->what);
	l->latest =
		image_address(image, offset, &address)
			? symtab_find_again(&image->symbols,
					    l->latest_image == image ? l->latest : NULL, address)
			: NULL;
	if (l->latest_image == image && l->latest == before)
		return l->latest_location;
	l->latest_image = image;
	number = intmap_find(&l->functions, (uintptr_t)l->latest, (uint32_t)image->serial);
	if (!number)
		number = intmap_number(&l->functions, (uintptr_t)l->latest, (uint32_t)image->serial,
				       profile_add_location(p, image, offset) + 1);
	memory_need(number);
	return l->latest_location = number - 1;
}

/*
 * "known" has the location of each index in the block's table, once that has been looked up.  That
 * does not serve for anonymous code, where it depends on the group's process and time.
 */
static struct location *locate_row(struct loader *l, struct image *image,
				   const struct db_counts *counts, struct location **known)
{
	struct location *at = known ? known[counts->index] : NULL;

	if (!at)
		at = profile_location(l->profile, loader_location(l, image, counts->offset));
	if (known)
		known[counts->index] = at;
	return at;
}

static int take_counts(struct loader *l, const struct db_image *recorded, struct db_samples block)
{
	struct db_counts counts = { .block = block };
	struct location **known = NULL;

	while (db_counts_next_group(&counts)) {
		struct sample sample = { 0 };
		struct image *image = NULL;

		if (loader_enter_window(l, counts.window) &&
		    (sample.context = loader_select(l, recorded, counts.event, counts.context)))
			image = loader_image(l, recorded, &counts.context);
		if (image && counts.table && !known && recorded->kind != DB_IMAGE_ANON)
			known = memory_zeroed(counts.table_count, sizeof(struct location *));
		while (image && db_counts_next_row(&counts)) {
			struct stack_weight weight = loader_weigh(
				l, (struct stack_weight){ counts.count, counts.value });

			/* In a report of whole images, the first address stands for the rest. */
			if (!sample.at || l->options->what)
				sample.at = locate_row(l, image, &counts, known);
			sample.count = weight.count;
			sample.value = weight.value;
			profile_add_sample(l->profile, &sample);
		}
	}
	free(known);
	return db_counts_end(&counts);
}

static int take_block(void *context, int type, struct cursor payload)
{
	struct db_samples block = block_open_samples(type, payload);
	struct loader *l = context;

	if (!block.type || !loader_enter_block(l, &block.stamp))
		return 0;
	if (block.type == BLOCK_COUNTS && db_file_is_image(l->file))
		return take_counts(l, &l->file->image, block);
	/* A collector may have been stopped in the middle of dropping a window's stacks. */
	if (block.type == BLOCK_STACKS && (l->options->what & RESOLVE_STACKS) &&
	    !(l->window_flags & DB_WINDOW_NO_STACKS))
		return loader_take_stacks(l, block.in);
	if (block.type == BLOCK_CALLS && (l->options->what & RESOLVE_CALLS))
		return calls_add(&l->profile->calls, block.in) ? 0 : -EILSEQ;
	return 0;
}

static bool is_wanted(const struct loader *l, const struct db_file *file)
{
	const struct metadata *meta = &l->profile->meta;
	bool has_apps = file->image.kind != DB_IMAGE_FILE || (meta->separate & SEPARATE_LIB) ||
			l->snapshot->damage.count;

	if (l->options->only_metadata)
		return false;
	if (db_file_is_image(file))
		return file->image.kind == DB_IMAGE_ANON ||
		       spec_takes_image(l->spec, has_apps ? NULL : path_of(l, file->image.name),
					&file->image, path_of(l, file->image.name));
	return (file->entry.key == COMMIT_STACKS_KEY && (l->options->what & RESOLVE_STACKS)) ||
	       (file->entry.key == COMMIT_CALLS_KEY && (l->options->what & RESOLVE_CALLS));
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

static int read_snapshot(struct loader *l, const char *name, struct errmsg *err)
{
	struct db_snapshot *snapshot = l->snapshot;
	int result = 0;

	loader_choose_windows(l, snapshot);
	if (spec_limits_windows(l->spec))
		snapshot->filter = (struct block_filter){ loader_enter_block, l };
	find_aliases(l, snapshot);
	for (size_t i = 0; result == 0 && i < snapshot->file_count; i++) {
		log_progress("reading", name, i, snapshot->file_count);
		l->file = &snapshot->files[i];
		if (is_wanted(l, l->file))
			result =
				db_snapshot_scan(snapshot, &snapshot->files[i], take_block, l, err);
	}
	log_progress(NULL, NULL, 0, 0);
	strlist_free(&l->aliases);
	snapshot->filter = (struct block_filter){ 0 };
	free(l->spans);
	free(l->interval_of);
	return result;
}

static int load_session(struct loader *l, const char *dir, const char *name, struct errmsg *err)
{
	struct profile *p = l->profile;
	const char *path = saved_path(dir, name);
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
		if (!l->options->only_metadata)
			log_line("warning: %s; the rest is read", l->snapshot->damage.items[i]);
	p->meta.damaged |= l->snapshot->damage.count;
	p->meta.committed |= l->snapshot->committed;
	if (!l->snapshot->committed)
		db_snapshot_close(&p->sessions[--p->session_count]);
	return result;
}

static int load_directory(struct loader *l, const char *dir, const char *default_name,
			  struct errmsg *err)
{
	const struct strlist *sessions = &l->spec->values[SPEC_SESSION];
	int result = 0;

	for (size_t i = 0; result == 0 && i < MAX(sessions->count, 1); i++) {
		const char *name = sessions->count ? sessions->items[i] : default_name;

		if (!strlist_has(&l->spec->values[SPEC_SESSION_EXCLUDE], name))
			result = load_session(l, dir, name, err);
	}
	return result;
}

static int load_once(struct profile *profile, const struct spec *spec,
		     const struct load_options *options, struct errmsg *err)
{
	struct loader l = { .profile = profile, .spec = spec, .options = options };
	const struct strlist *archives = &spec->values[SPEC_ARCHIVE];
	int result;

	profile->meta.time = options->time;
	result = archives->count ? 0
				 : load_directory(&l, options->session_dir, SESSION_CURRENT, err);
	for (size_t i = 0; result == 0 && i < archives->count; i++) {
		const char *dir = saved_archive_dir(archives->items[i], err);

		l.root = memory_intern_taken(path_absolute(archives->items[i]));
		result = dir ? load_directory(&l, dir, saved_archive_default(dir), err) : -ENOENT;
	}
	intmap_free(&l.functions);
	result = result == 0 ? loader_finish_time(&l, err) : result;
	profile->meta.dropped_calls = profile->calls.dropped;
	if (result == 0 && (options->what & RESOLVE_CALLS) && !profile->calls.all.child_count)
		return errmsg_set(err, -ENODATA,
				  "no calls were counted in %s; start with tallyctl "
				  "--count-calls[=GLOBS] --start, and then dump",
				  options->session_dir);
	if (result == 0 && !profile->sample_count && !(options->what & RESOLVE_CALLS))
		return empty_explain(&profile->meta, spec, options->session_dir, err);
	profile->meta.by_app =
		(profile->meta.separate & SEPARATE_LIB) && !(options->merge & MERGE_LIB);
	profile_order_sets(profile);
	return result;
}

bool load_has_wall_time(const struct spec *spec, const char *session_dir)
{
	struct load_options options = { .session_dir = session_dir, .only_metadata = true };
	struct profile p = { 0 };
	struct errmsg ignored;
	bool has;

	if (spec_limits_events(spec))
		return false;
	/* This finds no samples, and so fails.  Real trouble is met again by the real load. */
	load_once(&p, spec, &options, &ignored);
	has = p.meta.has_waits && p.event_count == 1;
	for (size_t i = 0; has && i < p.run_count; i++)
		has = !p.runs[i] || profile_period_ns(p.events[0], p.runs[i]->period_ns);
	profile_free(&p);
	return has;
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
