/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Circular doubly linked lists whose links live inside their members. */
#ifndef TALLY_LIBUTIL_BASE_LIST_H
#define TALLY_LIBUTIL_BASE_LIST_H

struct list {
	struct list *prev, *next;
};

/* The body may remove the link it is visiting. */
#define list_for_each(link, head)                                                                  \
	for (struct list *link = (head)->next, *link##_next = link->next; link != (head);          \
	     link = link##_next, link##_next = link->next)

/* Makes an empty list, or a link that is on no list. */
static inline void list_init(struct list *link)
{
	link->prev = link->next = link;
}

static inline bool list_empty(const struct list *head)
{
	return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
	link->prev = head->prev;
	link->next = head;
	head->prev->next = link;
	head->prev = link;
}

/* Harmless on a link that is on no list. */
static inline void list_remove(struct list *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
	list_init(link);
}

static inline void list_move_last(struct list *head, struct list *link)
{
	list_remove(link);
	list_append(head, link);
}

/* Removes and returns the first link of a list that is not empty. */
static inline struct list *list_pop(struct list *head)
{
	struct list *first = head->next;

	head->next = first->next;
	first->next->prev = head;
	list_init(first);
	return first;
}

#endif
