/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/image.h"

/* Takes over the record. */
static struct image *add_image(struct htable *table, struct buf *record)
{
	struct image *image = record->failed ? NULL : malloc(sizeof(*image));

	if (!image) {
		buf_free(record);
		return NULL;
	}
	*image = (struct image){
		.table = table, .refs = 1, .record = *record, .key = db_image_key(record)
	};
	list_init(&image->live.link);
	list_init(&image->sealed.link);
	htable_insert(table, &image->node, image->key);
	return image;
}

struct image *image_find(struct htable *table, const struct db_image *description)
{
	struct buf record = { 0 };

	db_image_encode(description, &record);
	htable_for_each_match(node, table, db_image_key(&record)) {
		struct image *image = container_of(node, struct image, node);

		if (!image->provisional && image->record.size == record.size &&
		    memcmp(image->record.data, record.data, record.size) == 0) {
			buf_free(&record);
			return image_get(image);
		}
	}
	return add_image(table, &record);
}

struct image *image_provisional(struct htable *table, const struct db_image *description)
{
	static uint64_t serial;
	struct buf record = { 0 };
	struct image *image;

	/* With room for the identity, as batches account for the record's capacity. */
	db_image_encode(description, &record);
	buf_reserve(&record, ELFID_MAX_SIZE);
	image = add_image(table, &record);
	if (image) {
		image->provisional = true;
		image->key = hash_mix(image->key + ++serial);
	}
	return image;
}

void image_identify(struct image *image, const struct elfid *id)
{
	struct db_image description = image_describe(image);
	struct buf record = { 0 };

	if (!image->provisional)
		return;
	description.id = *id;
	db_image_encode(&description, &record);
	if (!record.failed) {
		buf_clear(&image->record);
		buf_add(&image->record, record.data, record.size);
	}
	buf_free(&record);
	htable_remove(image->table, &image->node);
	image->provisional = false;
	image->key = db_image_key(&image->record);
	htable_insert(image->table, &image->node, image->key);
}

struct db_image image_describe(const struct image *image)
{
	struct db_image description;

	db_image_decode(&description, cursor_over(image->record.data, image->record.size));
	return description;
}

void image_put(struct image *image)
{
	if (!image || --image->refs)
		return;
	htable_remove(image->table, &image->node);
	buf_free(&image->record);
	free(image->interpreter);
	free(image);
}
