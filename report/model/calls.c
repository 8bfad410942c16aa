/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/calls.h"

#include "libdb/format/calls.h"
#include "report/base/memory.h"

/* From "NAME [MODULE]", with the name cut off at any of "ends". */
static struct called *child_of(struct calls *c, struct called *parent, const char *text,
			       const char *ends)
{
	const char *bracket = strstr(text, " [");
	size_t length = MIN(strcspn(text, ends), bracket ? (size_t)(bracket - text) : SIZE_MAX);
	const char *name = memory_intern_printf("%.*s", (int)length, text);
	const char *module =
		bracket ? memory_intern_printf("%.*s", (int)strcspn(bracket + 2, "]"), bracket + 2)
			: memory_intern("");
	struct called key = { .parent = parent, .name = name, .module = module }, *called;
	uint32_t known = intern_count(&c->table);

	called = UNIQUE(&c->table, key, children);
	if (intern_count(&c->table) > known)
		*APPEND(parent->children, parent->child_count) = called;
	return called;
}

bool calls_add(struct calls *c, struct cursor in)
{
	struct called *function, *caller;
	struct db_call call;

	while (db_call_decode(&call, &in)) {
		if (call.kind == DB_CALLS_DROPPED)
			c->dropped += call.count;
		if (call.kind != DB_CALLS_OF && call.kind != DB_CALLS_FROM)
			continue;
		function = child_of(c, &c->all, call.function, "");
		if (call.kind == DB_CALLS_OF) {
			function->profiled = true;
			function->calls += call.count;
			function->ns += call.ns;
			continue;
		}
		caller = child_of(c, function, call.caller, "+");
		caller->calls += call.count;
		child_of(c, caller, call.caller, "")->calls += call.count;
	}
	return !in.bad;
}

void calls_add_samples(struct calls *c, const char *name, const char *module, uint64_t samples)
{
	struct called key = { .parent = &c->all,
			      .name = memory_intern(name),
			      .module = memory_intern(module ? module : "") };
	struct called *function = intern_find(&c->table, &key, offsetof(struct called, children));

	if (function)
		function->samples += samples;
}

static int compare(const void *left, const void *right)
{
	const struct called *a = *(struct called *const *)left, *b = *(struct called *const *)right;

	if (a->ns != b->ns || a->calls != b->calls)
		return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(b->calls, a->calls);
	return a->name != b->name ? strcmp(a->name, b->name) : strcmp(a->module, b->module);
}

static void sort_under(struct called *parent)
{
	array_sort(parent->children, parent->child_count, sizeof(struct called *), compare);
	for (size_t i = 0; i < parent->child_count; i++)
		sort_under(parent->children[i]);
}

void calls_sort(struct calls *c)
{
	for (size_t i = 0; i < c->all.child_count; i++) {
		struct called *function = c->all.children[i];

		for (size_t j = 0; !function->profiled && j < function->child_count; j++)
			function->calls += function->children[j]->calls;
	}
	sort_under(&c->all);
}

void calls_free(struct calls *c)
{
	for (uint32_t i = 0; i < intern_count(&c->table); i++)
		free(((struct called *)intern_item(&c->table, i))->children);
	intern_clear(&c->table);
	free(c->all.children);
}
