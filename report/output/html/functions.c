/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/html/functions.h"

#include "report/base/memory.h"
#include "report/output/html/literal.h"

struct entry {
	const char *name, *file;
	const struct image *image; /* the first that it was met in; NULL for a mark */
};

uint32_t functions_number(struct functions *f, struct function *function)
{
	if (!function->label) {
		struct entry key = { function->name, stack_function_file(function),
				     function->image };

		function->label = 1 + intern_number(UNIQUE(&f->table, key, image));
	}
	return function->label - 1;
}

uint32_t functions_number_mark(struct functions *f, const char *name)
{
	struct entry key = { .name = memory_intern(name) };

	return intern_number(UNIQUE(&f->table, key, image));
}

static const char *kind_of(const struct image *image)
{
	if (!image)
		return "mark";
	if (image->recorded.kind == DB_IMAGE_SCRIPT)
		return "script";
	return image_is_kernel(image) ? "kernel" : "user";
}

void functions_write(FILE *out, const struct functions *f)
{
	putc('[', out);
	for (uint32_t i = 0; i < intern_count(&f->table); i++) {
		const struct entry *e = intern_item(&f->table, i);

		fputs(i ? ",\n[" : "[", out);
		literal_string(out, e->name);
		putc(',', out);
		literal_string(out, e->image ? e->image->name : NULL);
		fprintf(out, ",\"%s\"]", kind_of(e->image));
	}
	putc(']', out);
}

void functions_free(struct functions *f)
{
	intern_clear(&f->table);
	stack_free(&f->stack);
}
