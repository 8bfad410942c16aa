/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/strlist.h"

bool strlist_take(struct strlist *list, char *item)
{
	if (!item || !ARRAY_RESERVE(list->items, list->count)) {
		free(item);
		return false;
	}
	list->items[list->count++] = item;
	return true;
}

bool strlist_add(struct strlist *list, const char *item)
{
	return strlist_take(list, strdup(item));
}

bool strlist_split(struct strlist *list, const char *text)
{
	while (*text) {
		struct buf item = { 0 };

		for (; *text && *text != ','; text++) {
			if (text[0] == '\\' && text[1] == ',')
				text++;
			buf_add_byte(&item, (uint8_t)*text);
		}
		if ((item.size || item.failed) && !strlist_take(list, buf_take(&item)))
			return false;
		if (*text)
			text++;
	}
	return true;
}

void strlist_join(const struct strlist *list, struct buf *out)
{
	for (size_t i = 0; i < list->count; i++) {
		if (i)
			buf_add_byte(out, ',');
		for (const char *p = list->items[i]; *p; p++) {
			if (*p == ',')
				buf_add_byte(out, '\\');
			buf_add_byte(out, (uint8_t)*p);
		}
	}
}

bool strlist_has(const struct strlist *list, const char *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], item) == 0)
			return true;
	return false;
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	array_sort(list->items, list->count, sizeof(*list->items), compare_items);
}

void strlist_free(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}
