/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/errmsg.h"

void errmsg_vset(struct errmsg *err, const char *format, va_list args)
{
	const int half = sizeof(err->text) / 2 - 4;
	char text[sizeof(err->text)], *whole;
	va_list again;
	int size;

	va_copy(again, args);
	size = vsnprintf(text, sizeof(text), format, args);
	if (size >= (int)sizeof(text) && vasprintf(&whole, format, again) == size) {
		snprintf(text, sizeof(text), "%.*s...%.*s", half, whole, half, whole + size - half);
		free(whole);
	}
	va_end(again);
	memcpy(err->text, text, sizeof(text));
}

int errmsg_set(struct errmsg *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	errmsg_vset(err, format, args);
	va_end(args);
	return code;
}

static const char *remedy(int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
		return "; run as its owner or as root, or choose another place";
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
	case ENAMETOOLONG:
	case ELOOP:
		return "; check the path";
	case ENOSPC:
	case EDQUOT:
		return "; free some space there";
	case EROFS:
		return "; choose a writable place";
	case ENOMEM:
		return "; free some memory, or raise its limit (ulimit -v)";
	case EAGAIN:
		return "; try again, or raise the limit on processes (ulimit -u)";
	case EFBIG:
		return "; raise the limit on the size of files (ulimit -f)";
	case EMFILE:
	case ENFILE:
		return "; raise the limit on open files (ulimit -n)";
	default:
		return "";
	}
}

int errmsg_file(struct errmsg *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	errmsg_vset(err, format, args);
	va_end(args);
	return errmsg_set(err, code, "%s: %s%s", err->text, strerror(-code), remedy(-code));
}

int errmsg_nomem(struct errmsg *err)
{
	return errmsg_set(err, -ENOMEM, "out of memory");
}

bool errmsg_is_shortage(int code)
{
	return code == -ENOMEM || code == -EMFILE || code == -ENFILE;
}

void errmsg_abort(const char *file, int line)
{
	fprintf(stderr, "%s:%d: an assertion has failed\n", file, line);
	abort();
}
