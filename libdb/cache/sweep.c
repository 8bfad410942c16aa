/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Removes our files in DIR/images that no session refers to.  When in doubt, it removes nothing. */

#include "libdb/aggregate/stacks.h"
#include "libdb/cache/kept.h"
#include "libdb/cache/owned.h"
#include "libdb/format/block.h"
#include "libdb/format/record.h"
#include "libutil/os/path.h"

struct sweep {
	const struct session *session;
	struct strlist wanted; /* the names of kept files */
	bool reads_stacks;     /* which are long, and seldom have a map that no counts have */
	bool unsure;
};

static void want(struct sweep *sweep, const struct elfid *id, enum kept_kind kind)
{
	struct kept_path path = kept_path(id, kind);

	if (!strlist_has(&sweep->wanted, path_base(path.text)) &&
	    !strlist_add(&sweep->wanted, path_base(path.text)))
		sweep->unsure = true;
}

static void want_image(struct sweep *sweep, const struct elfid *id)
{
	want(sweep, id, KEPT_BINARY);
	want(sweep, id, KEPT_SYMBOLS);
}

static void want_map(struct sweep *sweep, const struct db_context *region)
{
	struct elfid key;

	elfid_of_hash(region->region_key, &key);
	want(sweep, &key, KEPT_TEXT_MAP);
}

static void want_maps(struct sweep *sweep, struct db_samples block)
{
	struct db_counts counts = { .block = block };
	struct stacks stacks = { 0 };

	while (block.type == BLOCK_COUNTS && db_counts_next_group(&counts))
		want_map(sweep, &counts.context);
	sweep->unsure |= db_counts_end(&counts) == -ENOMEM;
	if (block.type == BLOCK_STACKS && sweep->reads_stacks)
		sweep->unsure |= stacks_decode(&stacks, block.in) == -ENOMEM;
	for (uint32_t i = 0; i < intern_count(&stacks.places); i++)
		if (db_context_decode(&counts.context, stacks_place(&stacks, i).context))
			want_map(sweep, &counts.context);
	stacks_clear(&stacks);
}

/* The first block says what a file holds.  Only anonymous code and stacks need the rest read. */
static void note_sample_file(int dir, const char *name, void *context)
{
	struct sweep *sweep = context;
	struct db_image image = { .kind = DB_IMAGE_UNKNOWN };
	struct block_reader blocks;
	struct commit_file file;
	struct cursor payload;
	struct stat st;
	int fd, type;

	if (!commit_parse_name(name, &file))
		return;
	fd = file_open_regular(dir, name, &st);
	if (fd < 0) {
		/* What is no file at all refers to nothing. */
		sweep->unsure |= fd != -ENOENT && fd != -EINVAL && fd != -EISDIR && fd != -ELOOP;
		return;
	}
	sweep->unsure |= !block_reader_open_file(&blocks, fd, (uint64_t)st.st_size);
	while ((type = block_next(&blocks, &payload))) {
		if (type == BLOCK_IMAGE && db_image_decode(&image, payload))
			want_image(sweep, &image.id);
		want_maps(sweep, block_open_samples(type, payload));
		if (image.kind != DB_IMAGE_ANON &&
		    !(sweep->reads_stacks && file.key == COMMIT_STACKS_KEY))
			break;
	}
	sweep->unsure |= blocks.error < 0;
	block_reader_close(&blocks);
}

static void note_session(int dir, const char *name, void *context)
{
	struct sweep *sweep = context;

	if (!file_for_each(dir, name, note_sample_file, sweep))
		sweep->unsure = true;
}

static bool note_sessions(struct sweep *sweep)
{
	if (!file_for_each(sweep->session->dir, SESSION_SAMPLES, note_session, sweep))
		sweep->unsure = true;
	return !sweep->unsure;
}

static void remove_unwanted(int dir, const char *name, void *context)
{
	struct sweep *sweep = context;

	if (strlist_has(&sweep->wanted, name) || !owned_kept_file(dir, name))
		return;
	if (!sweep->reads_stacks && text_ends_with(name, ".map")) {
		sweep->reads_stacks = true;
		note_sessions(sweep);
	}
	if (!sweep->unsure && !strlist_has(&sweep->wanted, name))
		unlinkat(dir, name, 0);
}

void kept_sweep(const struct session *s, const struct elfid *in_use, size_t count)
{
	struct sweep sweep = { .session = s };

	for (size_t i = 0; i < count; i++)
		want_image(&sweep, &in_use[i]);
	if (note_sessions(&sweep))
		file_for_each(s->dir, SESSION_IMAGES, remove_unwanted, &sweep);
	strlist_free(&sweep.wanted);
}
