/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/lua_name.h"

#include <ctype.h>
#include <sys/fsuid.h>

#include "daemon/script/lua_layout.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "libutil/os/procfs.h"

#define MAX_SOURCE (512 << 10)
#define MAX_NAME 128
#define MAX_LOOK_BACK 64 /* instructions */
#define MAX_LOCALS 512
#define KEYWORD "function"
#define VALUE_SIZE                                                                                 \
	sizeof(struct {                                                                            \
		double number;                                                                     \
		int type;                                                                          \
	})
#define OP_MOVE 0

/* The process names the file, so a collector that is root opens it as that process's user. */
static int open_as_owner(uint32_t tid, int dir, const char *path, struct stat *st)
{
	int user, group, fd;

	if (stat(procfs_path(tid, "").text, st) != 0)
		return -errno;
	group = setfsgid(st->st_gid);
	user = setfsuid(st->st_uid);
	fd = file_open_without_links(dir, path, st);
	setfsuid((uid_t)user);
	setfsgid((gid_t)group);
	return fd;
}

static char *read_file(uint32_t tid, const char *path)
{
	int dir = path_open(AT_FDCWD, procfs_path(tid, *path == '/' ? "root" : "cwd").text,
			    O_PATH | O_DIRECTORY, 0);
	struct stat st;
	int fd = open_as_owner(tid, dir, path + (*path == '/'), &st);
	char *text = NULL;

	if (fd >= 0 && st.st_size <= MAX_SOURCE && (text = calloc(1, (size_t)st.st_size + 1)))
		file_read_at(fd, text, (size_t)st.st_size, 0);
	if (fd >= 0)
		close(fd);
	if (dir >= 0)
		close(dir);
	return text;
}

/* A chunk that was loaded from a string has all of that as its source. */
static char *read_source(const struct reading *r, const uint8_t *prototype, const char *source)
{
	const struct lua_layout *l = r->interpreter->layout;
	uintptr_t address = script_word(prototype + l->source) + LUA_STRING_TEXT;
	size_t size = script_read_word(&r->memory, address - sizeof(size));

	if (*source == '@')
		return read_file(r->memory.tid, source + 1);
	return *source != '=' && size <= MAX_SOURCE ? script_read_array(&r->memory, address, size)
						    : NULL;
}

static bool is_of_name(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == ':';
}

static const char *find_keyword(const char *line, const char *from)
{
	const char *word;

	for (; (word = strstr(from, KEYWORD)); from = word + 1)
		if ((word == line || !is_of_name(word[-1])) && !is_of_name(word[strlen(KEYWORD)]))
			break;
	return word;
}

/* From "function NAME" or "NAME = function".  False unless the line defines just one function. */
static bool name_on_line(char *line, char *name)
{
	const char *word, *start, *end;

	*strchrnul(line, '\n') = 0;
	word = find_keyword(line, line);
	if (!word ||
	    ((end = find_keyword(line, word + 1)) && !memmem(word, (size_t)(end - word), "--", 2)))
		return false;
	start = word + strlen(KEYWORD);
	start += strspn(start, " \t");
	for (end = start; is_of_name(*end);)
		end++;
	if (start == end) {
		for (end = word; end > line && strchr(" \t=", end[-1]);)
			end--;
		for (start = end; start > line && is_of_name(start[-1]) &&
				  memchr(end, '=', (size_t)(word - end));)
			start--;
	}
	if (start < end)
		snprintf(name, MAX_NAME, "%.*s", (int)(end - start), start);
	return true;
}

static char *skip_lines(char *text, uint32_t count)
{
	for (; text && count; count--)
		text = (text = strchr(text, '\n')) ? text + 1 : NULL;
	return text;
}

/* False without the source, or if the function does not begin and end there as it should. */
static bool name_by_source(const struct reading *r, const uint8_t *prototype, const char *source,
			   char *name)
{
	const struct lua_layout *l = r->interpreter->layout;
	uint32_t first = script_int(prototype + l->first_line);
	char *text = read_source(r, prototype, source), *line = skip_lines(text, first - 1);
	char *last = skip_lines(line, script_int(prototype + l->first_line + 4) - first);
	bool found =
		last && memmem(last, strcspn(last, "\n"), "end", 3) && name_on_line(line, name);

	free(text);
	return found;
}

/* The string that names a register at an instruction: locals take registers in their order. */
static uintptr_t name_of_local(const struct reading *r, const uint8_t *prototype, unsigned reg,
			       size_t at)
{
	const struct lua_layout *l = r->interpreter->layout;
	struct {
		uintptr_t name;
		uint32_t start, end;
	} local;

	for (size_t i = 0; i < MIN(script_int(prototype + l->local_count), MAX_LOCALS); i++)
		if (script_read(&r->memory, script_word(prototype + l->locals) + i * sizeof(local),
				&local, sizeof(local)) &&
		    local.start <= at && at < local.end && !reg--)
			return local.name;
	return 0;
}

/* The string that names what an instruction loads, or 0.  Lua 5.4 has moved the operands. */
static uintptr_t name_of_load(const struct reading *r, const uint8_t *prototype,
			      uint32_t instruction, size_t at)
{
	const struct lua_layout *l = r->interpreter->layout;
	unsigned op = lua_opcode(l, instruction);
	unsigned b = l->minor == 4 ? instruction >> 16 & 0xff : instruction >> 23;
	unsigned c = l->minor == 4 ? instruction >> 24 : (instruction >> 14 & 0x1ff) - 0x100;

	if (op == OP_MOVE)
		return name_of_local(r, prototype, b, at);
	if (op == l->op_get_upvalue)
		return script_read_word(&r->memory,
					script_word(prototype + l->upvalues) +
						b * sizeof(void *) * (l->minor == 1 ? 1 : 2));
	if (op == l->op_get_global && l->minor == 1)
		c = instruction >> 14;
	else if ((op != l->op_get_global && op != l->op_get_field && op != l->op_get_method) ||
		 c > 0xff)
		return 0;
	return script_read_word(&r->memory, script_word(prototype + l->constants) + c * VALUE_SIZE);
}

/* The last instruction before the call that sets the register which is called has loaded it. */
static void name_by_caller(const struct reading *r, const uint8_t *caller, size_t at, char *name)
{
	const struct lua_layout *l = r->interpreter->layout;
	uint32_t code[MAX_LOOK_BACK], target = l->minor == 4 ? 0xff << 7 : 0xff << 6;
	size_t call = MIN(at, MAX_LOOK_BACK - 1), load = call;
	char text[SCRIPT_MAX_TEXT];
	uintptr_t string;

	if (!script_read(&r->memory, script_word(caller + l->code) + 4 * (at - call), code,
			 4 * call + 4) ||
	    lua_opcode(l, code[call]) != l->op_call)
		return;
	while (load-- && ((code[load] ^ code[call]) & target))
		continue;
	string = load < call ? name_of_load(r, caller, code[load], at) : 0;
	if (string && script_read_text(&r->memory, string + LUA_STRING_TEXT, text) &&
	    is_of_name(*text))
		memcpy(name, text, sizeof(text));
}

bool lua_name_find(struct reading *r, const uint8_t *prototype, const char *source,
		   const uint8_t *caller, size_t at, char name[SCRIPT_MAX_TEXT])
{
	const struct lua_layout *l = r->interpreter->layout;
	uint32_t line = script_int(prototype + l->first_line);
	uint64_t began = line ? reading_begin_search(r) : 0;
	bool is_named;

	snprintf(name, SCRIPT_MAX_TEXT, line ? "<function:%" PRIu32 ">" : "<main>", line);
	is_named = began && name_by_source(r, prototype, source, name);
	if (began)
		reading_end_search(r, began);
	if (line && !is_named && caller)
		name_by_caller(r, caller, at, name);
	return is_named || !line;
}
