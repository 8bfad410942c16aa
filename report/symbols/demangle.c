/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/demangle.h"

#include <bfd.h>

#include "report/base/memory.h"

/* DMGL_PARAMS and DMGL_ANSI, from a header that libbfd does not install. */
#define WITH_PARAMETERS_AND_QUALIFIERS 3

#define CACHE_SIZE 16384 /* a call graph names each function many times */

static void cut(char *at, size_t length)
{
	memmove(at, at + length, strlen(at + length) + 1);
}

/* The length of a template's name and arguments, or 0 if they are not closed. */
static size_t template_length(const char *text)
{
	int depth = 0;

	for (const char *p = text; *p; p++)
		if ((*p == '<' || *p == '>') && (depth += *p == '<' ? 1 : -1) == 0)
			return (size_t)(p + 1 - text);
	return 0;
}

static void shorten(char *name)
{
	static const char *const defaults[] = { ", std::allocator<", ", std::char_traits<",
						", std::less<",	     ", std::equal_to<",
						", std::hash<",	     ", std::default_delete<" };
	static const struct {
		const char *from, *to;
	} shorter[] = {
		{ " >", ">" },
		{ "std::__cxx11::", "" },
		{ "std::__1::", "" },
		{ "std::", "" },
		{ "basic_string<char>", "string" },
		{ "basic_ostream<char>", "ostream" },
		{ "basic_istream<char>", "istream" },
	};
	char *at;

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		while ((at = strstr(name, defaults[i])) && template_length(at))
			cut(at, template_length(at));
	for (size_t i = 0; i < ARRAY_SIZE(shorter); i++) {
		size_t kept = strlen(shorter[i].to);

		while ((at = strstr(name, shorter[i].from))) {
			memmove(at, shorter[i].to, kept);
			cut(at + kept, strlen(shorter[i].from) - kept);
		}
	}
}

/* Of Rust's older escapes, such as "$uf6$", libbfd undoes only those for ASCII.  Takes the name. */
static char *unescape(char *name)
{
	struct buf plain = { 0 };

	for (char *at = name, *end = name; *at; at++) {
		unsigned long character =
			text_starts_with(at, "$u") ? strtoul(at + 2, &end, 16) : 0;

		if (character >= 0x80 && character <= 0x10ffff && *end == '$') {
			text_encode(&plain, (unsigned)character);
			at = end;
		} else {
			buf_add_byte(&plain, (uint8_t)*at);
		}
	}
	free(name);
	return memory_check(buf_take(&plain));
}

bool demangle_applies(const char *name)
{
	return text_starts_with(name, "_Z") || text_starts_with(name, "_R");
}

/* For "f (or g, h)".  A mangled name has no space, comma or bracket. */
static const char *demangle_each(const char *names, enum demangle_mode mode)
{
	struct buf plain = { 0 };

	while (*names) {
		int length = (int)strcspn(names, " ,()"), gap = (int)strspn(names + length, " ,()");

		buf_printf(&plain, "%s%.*s",
			   demangle(memory_intern_printf("%.*s", length, names), mode), gap,
			   names + length);
		names += length + gap;
	}
	return memory_intern_taken(buf_take(&plain));
}

const char *demangle(const char *name, enum demangle_mode mode)
{
	static struct known {
		const char *name, *plain;
		enum demangle_mode mode;
	} cache[CACHE_SIZE];
	struct known *known;
	char *plain;

	if (mode != DEMANGLE_NONE && strstr(name, " (or "))
		return demangle_each(name, mode);
	if (mode == DEMANGLE_NONE || !demangle_applies(name))
		return name;
	name = memory_intern(name);
	known = &cache[(hash_mix((uintptr_t)name) + mode) % CACHE_SIZE];
	if (known->name == name && known->mode == mode)
		return known->plain;
	plain = bfd_demangle(NULL, name, WITH_PARAMETERS_AND_QUALIFIERS);
	if (!plain)
		return name;
	if (strstr(plain, "$u"))
		plain = unescape(plain);
	if (mode == DEMANGLE_SMART)
		shorten(plain);
	*known = (struct known){ name, memory_intern_taken(plain), mode };
	return known->plain;
}

const char *demangle_original(const char *name)
{
	static const char *const suffixes[] = { ".isra.",   ".constprop.",   ".part.",
						".cold.",   ".lto_priv.",    ".llvm.",
						".__uniq.", ".specialized.", ".localalias." };
	const char *whole = memory_intern_printf("%s.", name);

	for (const char *dot = whole; (dot = strchr(dot + 1, '.'));)
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (text_starts_with(dot, suffixes[i]) &&
			    !isalpha((unsigned char)dot[strlen(suffixes[i])]))
				return memory_intern_printf("%.*s", (int)(dot - whole), name);
	return memory_intern(name);
}
