/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/functions.h"

#include "libutil/os/path.h"
#include "libutil/os/procfs.h"

const struct script_function *script_functions_find(const struct script_functions *set,
						    uint64_t identity)
{
	return intern_find(&set->known, &identity, sizeof(identity));
}

/* A relative path is made whole if the file is where the process now is. */
static struct image *find_file(struct script_functions *set, uint32_t tid, const char *path)
{
	struct proc_path cwd = procfs_path(tid, "cwd");
	char *seen = *path == '/' ? NULL : path_join(cwd.text, path);
	char *folder = seen && access(seen, F_OK) == 0 ? path_read_link(cwd.text) : NULL;
	char *whole =
		folder ? path_join(folder, path + (text_starts_with(path, "./") ? 2 : 0)) : NULL;
	struct image *file =
		image_find(set->images, &(struct db_image){ .kind = DB_IMAGE_SCRIPT,
							    .name = whole ? whole : path });

	free(seen);
	free(folder);
	free(whole);
	return file;
}

struct script_function *script_functions_add(struct script_functions *set, uint32_t tid,
					     const struct script_function *like, const char *path)
{
	size_t name_at = sizeof(*like) + like->count * sizeof(*like->instructions);
	size_t size = name_at + strlen(like->name) + 1;
	struct script_function *draft = calloc(1, size), *f = NULL;

	assert(like->count <= SCRIPT_MAX_INSTRUCTIONS &&
	       !script_functions_find(set, like->identity));
	if (!draft)
		return NULL;
	*draft = *like;
	memcpy((char *)draft + name_at, like->name, size - name_at);
	if ((draft->file = find_file(set, tid, *path ? path : "[unknown]")))
		f = intern_add(&set->known, draft, sizeof(draft->identity), size);
	if (f)
		f->name = (char *)f + name_at;
	else
		image_put(draft->file);
	free(draft);
	return f;
}

void script_functions_clear(struct script_functions *set)
{
	for (uint32_t i = 0; i < intern_count(&set->known); i++)
		image_put(((struct script_function *)intern_item(&set->known, i))->file);
	intern_clear(&set->known);
}

void script_functions_trim(struct script_functions *set)
{
	if (set->known.bytes > set->memory)
		script_functions_clear(set);
}

void script_function_set_line(struct script_function *f, size_t instruction, uint32_t line)
{
	if (instruction < f->count && line - f->first_line < SCRIPT_MARK)
		f->instructions[instruction] |= (uint16_t)(line - f->first_line);
}

uint32_t script_function_line(const struct script_function *f, size_t instruction)
{
	return f->first_line +
	       (instruction < f->count ? f->instructions[instruction] % SCRIPT_MARK : 0U);
}
