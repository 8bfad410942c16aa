/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An archive is a root file system: each binary at its path, and a session directory.  Its sessions
 * are copied from the very snapshots that the profile was read from, under temporary names, and
 * take their places last.  So an archive is whole, or the command fails.
 */
#include "report/commands/archive.h"

#include "libdb/cache/kept.h"
#include "libdb/cache/owned.h"
#include "libdb/session/folder.h"
#include "libdb/session/session.h"
#include "libutil/os/log.h"
#include "libutil/os/path.h"
#include "libutil/os/trust.h"
#include "report/base/memory.h"
#include "report/model/select/load.h"
#include "report/model/select/saved.h"
#include "report/symbols/debugfile.h"

#define ARCHIVE_SAMPLES ARCHIVE_SESSION "/" SESSION_SAMPLES
#define ARCHIVE_IMAGES ARCHIVE_SESSION "/" SESSION_IMAGES "/"
#define STAGING ".archiving-%zu"

struct archive {
	const char *path;
	int dir; /* -1 when only listing */
	struct strlist written;
	struct errmsg *err;
	int result;
};

/* What goes into one file: "size" bytes from a descriptor, or else from memory. */
struct source {
	const char *path;
	int fd;
	const void *data;
	uint64_t size;
	const struct stat *st; /* for its times, by which a newer source file is told; or NULL */
};

/* Opens the folder for a file.  Names come from sessions, and must not lead out of the archive. */
static int open_parent(const struct archive *a, const char *name)
{
	int dir = dup(a->dir);

	for (const char *slash; dir >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
		int parent = dir;

		dir = session_make_folder(parent,
					  memory_intern_printf("%.*s", (int)(slash - name), name));
		close(parent);
	}
	return dir;
}

static const char *inside(const char *name)
{
	return memory_intern_taken(path_tidy(memory_intern_printf("/%s", name))) + 1;
}

static bool has_contents(int dir, const char *name, const struct source *source)
{
	char ours[16384], theirs[sizeof(ours)];
	struct stat st;
	int fd = file_open_without_links(dir, name, &st);
	bool same = fd >= 0 && (uint64_t)st.st_size == source->size;

	for (uint64_t at = 0; same && at < source->size; at += sizeof(ours)) {
		size_t size = (size_t)MIN(source->size - at, sizeof(ours));

		same = file_read_at(fd, theirs, size, at) == 0 &&
		       (source->data || file_read_at(source->fd, ours, size, at) == 0) &&
		       memcmp(theirs, source->data ? (const char *)source->data + at : ours,
			      size) == 0;
	}
	if (fd >= 0)
		close(fd);
	return same;
}

static int write_file(int dir, const char *name, const struct source *source)
{
	struct file_replacement file;
	int result = file_replace_begin(&file, dir, name, 0644);

	if (result < 0)
		return result;
	result = source->data ? file_write_at(file.fd, source->data, (size_t)source->size, 0)
			      : file_copy(source->fd, 0, file.fd, 0, source->size);
	if (source->st)
		futimens(file.fd, (struct timespec[]){ source->st->st_atim, source->st->st_mtim });
	return file_replace_finish(&file, result);
}

/* Returns false, having done nothing, if a file that we may not replace is in the way. */
static bool try_put(struct archive *a, const char *name, const struct source *source)
{
	const char *base = path_base(name = inside(name));
	bool is_free = true;
	struct stat st;
	int dir;

	if (a->result < 0 || strlist_has(&a->written, name))
		return true;
	if (a->dir < 0) {
		text_print(stdout, source->path);
		putchar('\n');
	} else if ((a->result = dir = open_parent(a, name)) >= 0) {
		is_free = fstatat(dir, base, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
			  (text_starts_with(name, ARCHIVE_IMAGES) && owned_kept_file(dir, base));
		a->result = is_free ? write_file(dir, base, source) : 0;
		is_free = is_free || has_contents(dir, base, source);
		close(dir);
	}
	if (a->result < 0)
		errmsg_file(a->err, a->result, "cannot write %s/%s", a->path, name);
	memory_need(!is_free || strlist_add(&a->written, name));
	return is_free;
}

static void put(struct archive *a, const char *name, const struct source *source)
{
	if (!try_put(a, name, source))
		a->result = errmsg_set(a->err, -EEXIST,
				       "%s/%s is in the way, and will not be overwritten; move it, "
				       "or give a new folder",
				       a->path, inside(name));
}

static void warn_of_gap(const char *path, int error, const char *name)
{
	log_line("warning: the archive lacks %s (%s); copy it to %s there", path, strerror(-error),
		 inside(name));
}

/* The collector keeps only some kinds of file for each image, so a missing one is no fault. */
static void put_opened(struct archive *a, const char *name, const char *path, int fd,
		       const struct stat *st)
{
	if (fd >= 0) {
		put(a, name,
		    &(struct source){ .path = path, .fd = fd, .size = (uint64_t)st->st_size });
		close(fd);
	} else if (errmsg_is_shortage(fd)) {
		a->result = errmsg_file(a->err, fd, "cannot archive %s", path);
	} else if (fd != -ENOENT) {
		warn_of_gap(path, fd, name);
	}
}

static const char *kept_name(const struct image *image, enum kept_kind kind)
{
	return memory_intern_printf(ARCHIVE_SESSION "/%s",
				    kept_path(&image->recorded.id, kind).text);
}

/* The session may be another user's, whose links must not lead us to copy what they cannot read. */
static int open_kept(const struct image *image, enum kept_kind kind, struct stat *st)
{
	int dir = path_open(AT_FDCWD, image->session_dir, O_RDONLY | O_DIRECTORY, 0), fd;

	if (dir < 0)
		return dir;
	fd = file_open_without_links(dir, kept_path(&image->recorded.id, kind).text, st);
	close(dir);
	return fd;
}

static void put_kept(struct archive *a, const struct image *image, enum kept_kind kind)
{
	struct stat st;

	put_opened(a, kept_name(image, kind), image_kept_path(image, kind),
		   open_kept(image, kind, &st), &st);
}

/* Whether the image's binary was found through a link among the kept files; warns if so. */
static bool came_by_link(const struct image *image)
{
	struct stat st;
	int fd;

	if (image->object->path != image_kept_path(image, KEPT_BINARY))
		return false;
	if ((fd = open_kept(image, KEPT_BINARY, &st)) >= 0)
		close(fd);
	if (fd >= 0 && file_is_same(&st, &image->object->st))
		return false;
	warn_of_gap(image->object->path, -ELOOP, kept_name(image, KEPT_BINARY));
	return true;
}

/*
 * Puts it under the first name, or under the second if the first is taken; returns which.  It comes
 * from its file and not from the object, in which sections may have been decompressed.  That has to
 * be the file whose identity was checked.
 */
static const char *put_object(struct archive *a, const struct object *object, const char *name,
			      const char *otherwise)
{
	struct source source = { object->path, -1, object->memory.data, object->memory.size,
				 &object->st };
	struct stat st;

	if (!source.data) {
		source.fd = file_open_regular(AT_FDCWD, object->path, &st);
		source.size = (uint64_t)object->st.st_size;
		if (a->result == 0 && (source.fd < 0 || !file_is_same(&st, &object->st) ||
				       st.st_size != object->st.st_size))
			a->result = errmsg_set(a->err, -EAGAIN,
					       "%s changed while it was being archived; try again",
					       object->path);
	}
	if (!otherwise)
		put(a, name, &source);
	else if (strlist_has(&a->written, inside(name)) || !try_put(a, name, &source))
		put(a, name = otherwise, &source);
	if (source.fd >= 0)
		close(source.fd);
	return name;
}

/* A second build at one path goes where the collector would have kept it. */
static const char *put_binary(struct archive *a, const struct image *image)
{
	const struct db_image *recorded = &image->recorded;

	if (recorded->kind == DB_IMAGE_MODULE)
		return put_object(a, image->object,
				  memory_intern_printf("lib/modules/%s/%s/%s.ko", recorded->version,
						       elfid_hex(&recorded->id).text,
						       path_base(recorded->name)),
				  NULL);
	if (recorded->kind == DB_IMAGE_FILE)
		return put_object(a, image->object, recorded->name, kept_name(image, KEPT_BINARY));
	return put_object(a, image->object, kept_name(image, KEPT_BINARY), NULL);
}

static const char *build_id_path(const struct object *object)
{
	return memory_intern_printf(DEBUGFILE_DIR "/%s", debugfile_name_for(&object->id));
}

/* "place" is where its binary is. */
static void put_debug_file(struct archive *a, const struct image *image, const char *place)
{
	const char *link = debugfile_link(image->object, NULL);
	const char *elsewhere = image->object->id.kind == ELFID_BUILD_ID
					? build_id_path(image->object)
				: link ? memory_intern_printf(ARCHIVE_IMAGES "%s", link)
				       : NULL;

	if (link && place == image->recorded.name)
		put_object(a, image->debug,
			   memory_intern_printf("%s/.debug/%s",
						memory_intern_taken(path_dir(place)), link),
			   elsewhere);
	else if (elsewhere)
		put_object(a, image->debug, elsewhere, NULL);
}

static void put_image(struct archive *a, const struct image *image)
{
	const char *place = image->object && !came_by_link(image) ? put_binary(a, image) : NULL;
	struct stat st;

	if (place && image->debug)
		put_debug_file(a, image, place);
	if (image->shared)
		put_object(a, image->shared, build_id_path(image->shared), NULL);
	if (image->map_path)
		put_opened(a, kept_name(image, KEPT_TEXT_MAP), image->map_path,
			   file_open_regular(AT_FDCWD, image->map_path, &st), &st);
	put_kept(a, image, KEPT_TEXT_MAP);
	put_kept(a, image, KEPT_SYMBOLS);
}

static bool is_selected(const struct profile *p, const struct db_image *recorded)
{
	const char *name = memory_intern(recorded->name);

	htable_for_each(node, &p->images) {
		const struct db_image *other = &container_of(node, struct image, node)->recorded;

		if (other->name == name &&
		    (recorded->kind == DB_IMAGE_ANON || elfid_equal(&other->id, &recorded->id)))
			return true;
	}
	return false;
}

/* A file that is damaged stays listed as it was, so that the archive's readers are told too. */
static void put_samples(struct archive *a, const struct db_snapshot *s, const struct db_file *file,
			struct commit *commit, const char *to)
{
	struct commit_name name = commit_file_name(&file->entry);
	struct source source = { .path = memory_intern_printf("%s/%s", s->path, name.text) };
	struct commit_file *entry = APPEND(commit->files, commit->file_count);
	struct stat st;

	*entry = file->entry;
	source.fd = file_open_without_links(s->dir, name.text, &st);
	if (source.fd >= 0) {
		source.size = MIN((uint64_t)st.st_size, entry->length);
		entry->length = entry->length == UINT64_MAX ? source.size : entry->length;
		put(a, memory_intern_printf("%s/%s", to, name.text), &source);
		close(source.fd);
	} else if (source.fd == -ENOENT && !file->damaged && db_snapshot_is_stale(s)) {
		a->result = errmsg_set(
			a->err, -ESTALE,
			"%s was reset or rewritten while it was being archived; try again",
			s->path);
	} else if (!file->damaged) {
		a->result = errmsg_file(a->err, source.fd, "cannot archive %s", source.path);
	}
}

static void put_session(struct archive *a, const struct profile *p, size_t index)
{
	const char *to = memory_intern_printf(ARCHIVE_SAMPLES "/" STAGING, index);
	const struct db_snapshot *s = &p->sessions[index];
	struct commit commit = { .flush = s->flush, .totals = s->totals };
	struct buf record = { 0 };

	for (const struct db_file *file = s->files;
	     a->result == 0 && file < s->files + s->file_count; file++)
		if (!db_file_is_image(file) || file->damaged || is_selected(p, &file->image))
			put_samples(a, s, file, &commit, to);
	commit_encode(&commit, &record);
	memory_need(!record.failed);
	put(a, memory_intern_printf("%s/" COMMIT_NAME, to),
	    &(struct source){ memory_intern_printf("%s/" COMMIT_NAME, s->path), -1, record.data,
			      record.size, NULL });
	buf_free(&record);
	commit_free(&commit);
}

static void put_all(struct archive *a, const struct profile *p)
{
	for (size_t i = 0; i < p->session_count; i++)
		put_session(a, p, i);
	htable_for_each(node, &p->images)
		put_image(a, container_of(node, struct image, node));
}

/* "samples" is the archive's folder of sessions, which is locked. */
static void stage_and_publish(struct archive *a, const struct profile *p, int samples)
{
	for (size_t i = 0; a->result == 0 && i < p->session_count; i++) {
		folder_discard(samples, memory_intern_printf(STAGING, i));
		if (file_is_at(p->sessions[i].dir, samples, path_base(p->sessions[i].path)))
			a->result =
				errmsg_set(a->err, -EINVAL,
					   "%s would be archived over itself; give another folder",
					   p->sessions[i].path);
	}
	put_all(a, p);
	for (size_t i = 0; i < p->session_count; i++) {
		const char *staged = memory_intern_printf(STAGING, i),
			   *name = path_base(p->sessions[i].path);
		int result = a->result < 0 ? folder_discard(samples, staged)
					   : folder_replace(samples, staged, name);

		if (a->result == 0 && result < 0)
			a->result = errmsg_file(a->err, result,
						"cannot write %s/" ARCHIVE_SAMPLES "/%s", a->path,
						name);
	}
}

static void fill(struct archive *a, const struct profile *p)
{
	struct session session = { .path = memory_intern_taken(path_join(a->path, ARCHIVE_SESSION)),
				   .dir = open_parent(a, ARCHIVE_SESSION "/"),
				   .lock = -1 };
	int samples =
		session.dir < 0 ? session.dir : session_make_folder(session.dir, SESSION_SAMPLES);

	if (samples < 0)
		a->result = errmsg_file(a->err, samples, "cannot write %s", session.path);
	else if ((a->result = session_lock(&session, SESSION_TOOL, a->err)) == 0)
		stage_and_publish(a, p, samples);
	if (samples >= 0)
		close(samples);
	session_close(&session);
}

static int check_names(const struct profile *p, struct errmsg *err)
{
	for (size_t i = 0; i < p->session_count; i++)
		for (size_t j = 0; j < i; j++)
			if (strcmp(path_base(p->sessions[i].path),
				   path_base(p->sessions[j].path)) == 0)
				return errmsg_set(
					err, -EINVAL,
					"%s and %s would have one name in the archive; give each "
					"its own, and read them as archive:ONE archive:OTHER",
					p->sessions[j].path, p->sessions[i].path);
	return 0;
}

int archive_write(const struct profile *p, const char *dir, struct errmsg *err)
{
	struct archive a = { .path = dir, .dir = -1, .err = err };

	if (check_names(p, err) < 0)
		return -EINVAL;
	if (dir && (a.dir = trust_open_dir(dir, 0700, "archive", err)) < 0)
		return a.dir;
	if (!dir)
		put_all(&a, p);
	else if (file_is_at(a.dir, AT_FDCWD, "/"))
		a.result = errmsg_set(err, -EINVAL,
				      "an archive in / would overwrite the machine's own files; "
				      "give another folder");
	else
		fill(&a, p);
	if (a.dir >= 0)
		close(a.dir);
	strlist_free(&a.written);
	return a.result;
}
