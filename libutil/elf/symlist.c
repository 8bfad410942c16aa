/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/elf/symlist.h"

#include "libutil/base/number.h"

/* Cuts the next word out of *rest, without any quotes around it.  "" at the end or a comment. */
static char *next_word(char **rest)
{
	char *word = *rest;
	size_t length = 0;

	/* Not strspn(), which on some machines fills a table at each call. */
	while (*word == ' ' || *word == '\t')
		word++;
	while (word[length] && word[length] != ' ' && word[length] != '\t')
		length++;
	if (*word == '#' || *word == ';' || (word[0] == '/' && word[1] == '/')) {
		*word = 0;
		length = 0;
	}
	*rest = word + length + (word[length] != 0);
	word[length] = 0;
	if (length > 1 && (*word == '"' || *word == '\'') && word[length - 1] == *word) {
		word[length - 1] = 0;
		word++;
	}
	return word;
}

/* 1 for a symbol, 0 for a line to pass over, -1 for anything else. */
static int parse_line(char *line, struct symlist_entry *entry)
{
	const char *address = next_word(&line), *type = next_word(&line);
	char *module;

	entry->name = next_word(&line);
	module = next_word(&line);
	if (!*address || (!*entry->name && *type && !address[1] && strchr("Uwv", *address)))
		return 0;
	if (!number_parse(address, 16, &entry->address) || strlen(type) != 1 || !*entry->name)
		return -1;
	entry->type = *type;
	entry->module = NULL;
	if (*module == '[') {
		module[strcspn(module, "]")] = 0;
		entry->module = module + 1;
	} else if (*module) {
		return -1;
	}
	return !symlist_is_noise(entry->name);
}

int symlist_next(struct lines *lines, const char *path, struct symlist_entry *entry,
		 struct errmsg *err)
{
	int found = 0;
	char *line;

	while (!found && (line = lines_next(lines)))
		found = parse_line(line, entry);
	if (found < 0 || lines->error == -EILSEQ)
		return errmsg_set(err, -EILSEQ,
				  "%s:%lu: expected a symbol, as in 'c0100000 T _stext'; correct "
				  "the line, or give the kernel's own System.map or vmlinux",
				  path, lines->number);
	if (lines->error)
		return errmsg_file(err, lines->error, "cannot read %s", path);
	return found;
}

uint64_t symlist_origin(const struct symlist_entry *entry)
{
	/* The lowest bit only marks Thumb code. */
	return strcmp(entry->name, "_stext") == 0 ? entry->address & ~UINT64_C(1) : 0;
}

bool symlist_is_code(const struct symlist_entry *entry)
{
	const char *name = entry->name;

	if (!strchr("tTwW", entry->type))
		return false;
	return *name != '_' || !(strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0);
}

bool symlist_is_marker(const char *name)
{
	return *name == '_' &&
	       (strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
		strcmp(name, "_sinittext") == 0 || text_ends_with(name, "_text_start") ||
		text_ends_with(name, "_text_end"));
}

bool symlist_is_noise(const char *name)
{
	if (name[0] == '$' && name[1] && strchr("adtx", name[1]))
		return !name[2] || name[2] == '.' || text_starts_with(name, "$xrv");
	return name[0] == '.' && name[1] == 'L';
}
