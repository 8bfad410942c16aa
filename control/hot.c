/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/hot.h"

#include "control/names.h"

#define FIRST_MERGE 1024 /* offsets */
#define UNNAMED "(no symbols)"

struct hot_image {
	struct buf record;
	struct db_image image; /* whose strings are in the record */
	uint64_t samples;
	struct named_offset *offsets;
	size_t count, merged_count;
};

struct row {
	char *name;
	uint64_t samples;
};

struct table {
	struct row *rows;
	size_t count;
};

int hot_image(struct hot *h, const struct db_image *image)
{
	struct hot_image fresh = { 0 };
	size_t i = 0;

	while (i < h->image_count && !(elfid_equal(&h->images[i].image.id, &image->id) &&
				       strcmp(h->images[i].image.name, image->name) == 0))
		i++;
	if (i < h->image_count)
		return (int)i;
	db_image_encode(image, &fresh.record);
	if (fresh.record.failed || !ARRAY_RESERVE(h->images, h->image_count)) {
		buf_free(&fresh.record);
		return -1;
	}
	db_image_decode(&fresh.image, cursor_over(fresh.record.data, fresh.record.size));
	h->images[h->image_count++] = fresh;
	return (int)i;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct named_offset *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

static int compare_functions(const void *left, const void *right)
{
	const struct candidate *a = &((const struct named_offset *)left)->function;
	const struct candidate *b = &((const struct named_offset *)right)->function;

	return a->name && b->name ? COMPARE(a->start, b->start) : COMPARE(!a->name, !b->name);
}

/* Sorts the offsets, and adds up those that compare equal. */
static void merge(struct hot_image *image, int (*compare)(const void *, const void *))
{
	struct named_offset *offsets = image->offsets;
	size_t kept = 0;

	array_sort(offsets, image->count, sizeof(*offsets), compare);
	for (size_t i = 0; i < image->count; i++) {
		if (kept && compare(&offsets[kept - 1], &offsets[i]) == 0)
			offsets[kept - 1].samples += offsets[i].samples;
		else
			offsets[kept++] = offsets[i];
	}
	image->count = image->merged_count = kept;
}

bool hot_add(struct hot *h, int index, uint64_t offset, uint64_t samples)
{
	struct hot_image *image = index < 0 ? NULL : &h->images[index];

	if (image && image->count >= FIRST_MERGE + 2 * image->merged_count)
		merge(image, compare_offsets);
	if (!image || !ARRAY_RESERVE(image->offsets, image->count))
		return false;
	image->offsets[image->count++] =
		(struct named_offset){ .offset = offset, .samples = samples };
	image->samples += samples;
	h->samples += samples;
	return true;
}

/* Takes over the name, which is NULL if memory has run out. */
static bool add_row(struct table *t, char *name, uint64_t samples)
{
	if (!name || !ARRAY_RESERVE(t->rows, t->count)) {
		free(name);
		return false;
	}
	t->rows[t->count++] = (struct row){ name, samples };
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: strcmp(a->name, b->name);
}

/* In integers, as a board may have no floating-point unit. */
static void print_and_free(struct table *t, const char *heading, uint64_t total, size_t max_rows)
{
	array_sort(t->rows, t->count, sizeof(*t->rows), compare_rows);
	printf("  samples      %% %s\n", heading);
	for (size_t i = 0; i < t->count; i++) {
		unsigned share = (unsigned)(1000 * t->rows[i].samples / MAX(total, 1));

		if (i < max_rows) {
			printf("%9" PRIu64 " %4u.%u ", t->rows[i].samples, share / 10, share % 10);
			text_print(stdout, t->rows[i].name);
			putchar('\n');
		}
		free(t->rows[i].name);
	}
	free(t->rows);
}

bool hot_print_images(const struct hot *h, size_t max_rows)
{
	struct table t = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < h->image_count; i++) {
		const struct hot_image *image = &h->images[i];
		size_t row = 0;

		/* The builds of one path share a row. */
		while (row < t.count && strcmp(t.rows[row].name, image->image.name) != 0)
			row++;
		if (row < t.count)
			t.rows[row].samples += image->samples;
		else
			ok = add_row(&t, strdup(image->image.name), image->samples);
	}
	print_and_free(&t, "image", h->samples, ok ? max_rows : 0);
	return ok;
}

static bool add_functions(struct table *t, struct hot_image *image, const char *session_dir)
{
	struct cursor file;
	bool ok = true;

	merge(image, compare_offsets);
	file = names_find(session_dir, &image->image, image->offsets, image->count);
	merge(image, compare_functions);
	for (size_t i = 0; ok && i < image->count; i++) {
		const char *name =
			image->offsets[i].function.name ? image->offsets[i].function.name : UNNAMED;
		struct buf text = { 0 };

		/* Without any version, as in "read@@GLIBC_2.2.5". */
		buf_printf(&text, "%.*s [%s]", (int)strcspn(name, "@"), name, image->image.name);
		ok = add_row(t, buf_take(&text), image->offsets[i].samples);
	}
	names_release(file);
	image->count = 0;
	return ok;
}

bool hot_print_functions(struct hot *h, const char *session_dir, size_t max_rows)
{
	struct table t = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < h->image_count; i++)
		ok = !h->images[i].count || add_functions(&t, &h->images[i], session_dir);
	print_and_free(&t, "function [image]", h->samples, ok ? max_rows : 0);
	return ok;
}

void hot_clear(struct hot *h)
{
	for (size_t i = 0; i < h->image_count; i++) {
		buf_free(&h->images[i].record);
		free(h->images[i].offsets);
	}
	free(h->images);
	*h = (struct hot){ 0 };
}
