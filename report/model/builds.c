/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/builds.h"

#include "libutil/os/path.h"
#include "report/base/memory.h"

#define DIGITS 8

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct builds builds_find(const struct profile *p)
{
	struct builds b = { .names = memory_zeroed(p->images.count, sizeof(*b.names)) };
	size_t all = 0;

	htable_for_each(node, &p->images)
		b.names[all++] = container_of(node, struct image, node)->name;
	array_sort(b.names, all, sizeof(*b.names), compare_names);
	for (size_t i = 1; i < all; i++)
		if (b.names[i] == b.names[i - 1])
			b.names[b.count++] = b.names[i];
	return b;
}

void builds_free(struct builds *b)
{
	free(b->names);
}

const char *builds_suffix(const struct builds *b, const struct image *image)
{
	bool is_binary = image->recorded.kind == DB_IMAGE_FILE || image_is_kernel(image);

	if (!b->count || !is_binary || !image->recorded.id.size ||
	    !bsearch(&image->name, b->names, b->count, sizeof(*b->names), compare_names))
		return "";
	return memory_intern_printf("@%.*s", DIGITS, elfid_hex(&image->recorded.id).text);
}

bool builds_is_named(const char *word, const struct db_image *image)
{
	const char *at = strrchr(word, '@');

	if (!at || strlen(at + 1) < DIGITS || !text_starts_with(elfid_hex(&image->id).text, at + 1))
		return false;
	word = memory_intern_printf("%.*s", (int)(at - word), word);
	return strcmp(word, image->name) == 0 || strcmp(word, path_base(image->name)) == 0;
}
