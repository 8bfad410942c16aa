/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/images/kernel/running.h"

#include "libutil/os/file.h"
#include "libutil/os/path.h"

#define LINES_PER_PAUSE 256

int running_kernel_symbols_paced(const char *path, symbol_taker *each, void *context,
				 struct db_pause pause)
{
	struct symlist_entry entry;
	struct errmsg ignored;
	struct lines lines;
	int result;

	lines_open(&lines, path_open(AT_FDCWD, path, O_RDONLY, 0));
	do {
		if (pause.call && lines.number % LINES_PER_PAUSE == 0)
			pause.call(pause.context);
		result = symlist_next(&lines, path, &entry, &ignored);
	} while (result > 0 ? each(context, &entry) : result < 0 && !lines.error);
	lines_close(&lines);
	return MIN(result, 0);
}

int running_kernel_symbols(const char *path, symbol_taker *each, void *context)
{
	return running_kernel_symbols_paced(path, each, context, (struct db_pause){ 0 });
}

static bool find_text(void *context, const struct symlist_entry *entry)
{
	struct running_kernel *kernel = context;

	kernel->has_symbols = true;
	if (strcmp(entry->name, "_stext") != 0)
		return true;
	kernel->text = entry->address & ~UINT64_C(1);
	return false;
}

void running_kernel_read(struct running_kernel *kernel)
{
	*kernel = (struct running_kernel){ 0 };
	file_read_text("/proc/version", kernel->banner, sizeof(kernel->banner));
	if (!elfid_of_running_kernel(&kernel->id))
		elfid_of_hash(hash_string(0, kernel->banner), &kernel->id);
	running_kernel_symbols(KALLSYMS_PATH, find_text, kernel);
}
