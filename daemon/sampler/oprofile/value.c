/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/sampler/oprofile/value.h"

#include "libutil/os/file.h"
#include "libutil/os/path.h"

int value_read(int tree, const char *file, uint64_t *value)
{
	struct buf text = { 0 };
	int result = file_read(tree, file, 4096, &text);

	*value = strtoull(buf_text(&text), NULL, 10);
	buf_free(&text);
	return result;
}

int value_write(int tree, const char *file, uint64_t value)
{
	int fd = path_open(tree, file, O_WRONLY | O_TRUNC, 0), result;
	char text[24];

	if (fd < 0)
		return fd;
	snprintf(text, sizeof(text), "%" PRIu64 "\n", value);
	result = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return result;
}
