/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/verify.h"

#include "libdb/cache/symfile.h"
#include "libdb/format/calls.h"
#include "libdb/session/reader.h"
#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/base/output.h"
#include "report/model/select/empty.h"
#include "report/model/select/load.h"
#include "report/model/select/saved.h"

#define MAX_KEPT_SIZE (256 << 20)

struct sums {
	uint64_t counted, stacked;
};

static int check_block(void *context, int type, struct cursor payload)
{
	struct db_counts counts = { .block = block_open_samples(type, payload) };
	struct stacks stacks = { 0 };
	struct sums *sums = context;
	struct db_call call;
	int result =
		counts.block.type == BLOCK_STACKS ? stacks_decode(&stacks, counts.block.in) : 0;

	for (uint32_t n = 1; n <= stacks.tree.last; n++)
		sums->stacked += stacks.weights[n].count;
	stacks_clear(&stacks);
	while (counts.block.type == BLOCK_CALLS && db_call_decode(&call, &counts.block.in))
		continue;
	while (counts.block.type == BLOCK_COUNTS && db_counts_next_group(&counts))
		while (db_counts_next_row(&counts))
			sums->counted += counts.count;
	return result < 0 ? result : db_counts_end(&counts);
}

static void add_fault(struct strlist *faults, const char *text)
{
	memory_need(strlist_has(faults, text) || strlist_add(faults, text));
}

static void ignore_symbol(UNUSED void *context, UNUSED uint64_t offset, UNUSED char type,
			  UNUSED const char *name)
{
}

static void check_kept(const char *path, const struct db_image *image, struct strlist *faults)
{
	const char *symbols =
		memory_intern_printf("%s/../../%s", path, kept_path(&image->id, KEPT_SYMBOLS).text);
	const char *binary =
		memory_intern_printf("%s/../../%s", path, kept_path(&image->id, KEPT_BINARY).text);
	struct buf contents = { 0 };

	if (file_read(AT_FDCWD, symbols, MAX_KEPT_SIZE, &contents) == 0 &&
	    !symfile_read(cursor_over(contents.data, contents.size), ignore_symbol, NULL))
		add_fault(faults, memory_intern_printf("%s is damaged",
						       memory_intern_taken(path_tidy(symbols))));
	if (image->kind == DB_IMAGE_FILE && access(binary, F_OK) == 0 &&
	    !image_is_file(image, binary))
		add_fault(faults, memory_intern_printf("%s is not the binary that ran",
						       memory_intern_taken(path_tidy(binary))));
	buf_free(&contents);
}

/* An archive may hold only some of a session's images. */
static int check_contents(struct db_snapshot *s, bool is_archive, struct errmsg *err)
{
	uint64_t recorded = s->totals.n[STAT_RECORDED], in_windows = 0;
	struct sums sums = { 0 };
	bool was_whole;
	int result = 0;

	for (size_t i = 0; result == 0 && i < s->file_count; i++)
		result = db_snapshot_scan(s, &s->files[i], check_block, &sums, err);
	was_whole = !s->damage.count;
	for (size_t i = 0; i < s->file_count; i++)
		if (s->files[i].image.id.size)
			check_kept(s->path, &s->files[i].image, &s->damage);
	for (size_t i = 0; i < s->window_count; i++)
		in_windows += s->windows[i].stats.n[STAT_RECORDED];
	if (sums.counted > recorded || (sums.counted < recorded && !is_archive) ||
	    sums.stacked > recorded || (was_whole && in_windows != recorded))
		add_fault(&s->damage,
			  memory_intern_printf("%s holds %" PRIu64
					       " samples, and its statistics say %" PRIu64,
					       s->path, sums.counted, recorded));
	return result;
}

/* Returns 1 if it is damaged, 0 if it is whole, or an error. */
static int verify(FILE *out, const char *session_dir, const char *name, bool is_archive,
		  struct errmsg *err)
{
	const char *path = saved_path(session_dir, name);
	struct db_snapshot s;
	int result;

	for (int attempt = 1;; attempt++) {
		result = db_snapshot_open(&s, path, true, err);
		if (result == 0)
			result = check_contents(&s, is_archive, err);
		if (result != -ESTALE || attempt == DB_READ_ATTEMPTS)
			break;
		db_snapshot_close(&s);
	}

	if (result == 0 && !s.committed && strcmp(name, SESSION_CURRENT) != 0)
		result = empty_explain_missing(session_dir, name, err);
	if (result == 0) {
		text_print(out, name);
		fprintf(out, ": %s; %" PRIu64 " samples in %zu window%s\n",
			s.damage.count ? "damaged" : "ok", s.totals.n[STAT_RECORDED],
			s.window_count, s.window_count == 1 ? "" : "s");
		for (size_t i = 0; i < s.damage.count; i++)
			output_line(out, "  ", s.damage.items[i]);
		result = s.damage.count > 0;
	}
	db_snapshot_close(&s);
	return result;
}

static int verify_directory(FILE *out, const struct spec *spec, const char *session_dir,
			    struct errmsg *err)
{
	const struct strlist *names = &spec->values[SPEC_SESSION];
	struct strlist all = { 0 };
	int result = names->count ? 0 : saved_list(session_dir, &all, err), damaged = 0;

	names = names->count ? names : &all;
	if (result == 0 && !names->count)
		result = errmsg_set(err, -ENOENT,
				    "there are no sessions in %s; give another --session-dir",
				    session_dir);
	for (size_t i = 0; result >= 0 && i < names->count; i++) {
		result = verify(out, session_dir, names->items[i], spec->values[SPEC_ARCHIVE].count,
				err);
		damaged += result > 0;
	}
	strlist_free(&all);
	if (result >= 0 && damaged)
		return errmsg_set(
			err, -EILSEQ,
			"%d damaged in %s; reports still read the rest, or restore a copy", damaged,
			session_dir);
	return MIN(result, 0);
}

/* Goes on after damage, so that all of it is listed. */
int verify_sessions(FILE *out, const struct spec *spec, const char *dir, struct errmsg *err)
{
	const struct strlist *archives = &spec->values[SPEC_ARCHIVE];
	int result = archives->count ? 0 : verify_directory(out, spec, dir, err);

	for (size_t i = 0; i < archives->count && (result == 0 || result == -EILSEQ); i++) {
		int own = -ENOENT;

		if (archives->count > 1)
			output_line(out, "archive:", archives->items[i]);
		if ((dir = saved_archive_dir(archives->items[i], err)))
			own = verify_directory(out, spec, dir, err);
		result = own < 0 ? own : result;
	}
	return result;
}
