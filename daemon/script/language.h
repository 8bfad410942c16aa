/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the collector knows of each language.  Each is one file, and one row in script.c.
 *
 * An interpreter has a native function that runs bytecode: its loop.  One call of that runs a
 * "group" of the script's frames.  A language reports frames and groups from the inside out, and
 * weave.h pairs the groups with the native frames of the loop.
 */
#ifndef TALLY_DAEMON_SCRIPT_LANGUAGE_H
#define TALLY_DAEMON_SCRIPT_LANGUAGE_H

#include "daemon/script/capture.h"
#include "daemon/script/functions.h"
#include "daemon/script/memory.h"
#include "daemon/script/probe.h"
#include "daemon/tasks/tasks.h"
#include "daemon/unwind/walk.h"

/* Of an image that holds an interpreter.  Addresses are those that it was linked at. */
struct interpreter {
	const struct language *language;
	const void *layout;   /* the language's own; NULL if the version is not known */
	uintptr_t text_shift; /* from an offset in its code to the address */
	struct code_range {
		uintptr_t start, size;
	} loop[2];
	uintptr_t globals[2];

	/* For a language that finds its states in native frames; see struct capture_plan. */
	uintptr_t site;
	uint32_t slot;
	uint32_t failures; /* readings in a row that found no state in that slot */
	uint64_t next_loop_search_at;
	uint32_t not_sites[128]; /* a hash table of return addresses that have been ruled out */
	uint64_t suspected_at;	 /* when one that could not be ruled out was last met */
	uint64_t ruled_out_at;	 /* when that table was last emptied */
};

struct script_call {
	const struct script_function *function;
	uint32_t line, group;
	uintptr_t witness; /* besides its bytecode, an address that the loop holds while it runs */
	size_t outside; /* the native frame that it stands outside of, plus 1; 0 if it is dropped */
};

/* The reading of one sample's script. */
struct reading {
	struct interpreter *interpreter;
	struct image *image;
	uintptr_t bias; /* from the interpreter's addresses to those in the process */
	struct thread *thread;
	const struct callers *callers;
	struct walk *walk;
	size_t first_native; /* of the user side */
	bool is_native_whole;

	struct script_memory memory;
	struct script_functions functions;
	bool is_captured, is_late; /* the second, if the thread may have run on since the sample */
	uint64_t search_budget_at; /* when the CPU time of past searches will have been earned */

	struct script_call *calls;
	uintptr_t *anchors; /* for each group, an address in its native frame; or 0 */
	size_t count, group_count, limit;
	bool is_partial; /* the outer frames are missing */
	bool has_dropped;
};

struct language {
	const char *name;

	/* False unless the binary holds such an interpreter.  Fills in what it can. */
	bool (*recognize)(const struct probe *probe, struct interpreter *out);

	/* Adds the frames and places them.  It is called if the native stack has the image. */
	void (*read)(struct reading *r);

	/* A group may outlast its native frame, as when a coroutine is resumed. */
	bool has_loose_groups;
};

extern const struct language python_language, lua_language, perl_language;

static inline bool reading_is_captured(const struct reading *r)
{
	return BPF_IS_BUILT && r->is_captured;
}

bool reading_capture_is_partial(const struct reading *r);

/* Sets "is_captured" if the sample was taken under this plan, and otherwise asks for that. */
void reading_use_plan(struct reading *r, struct capture_plan *plan);

/* An identity for a function, from what stays the same for as long as it exists. */
uint64_t reading_identify(const struct reading *r, const uintptr_t *words, size_t count);

/*
 * Adds the next frame outwards.  Without a function, it drops those that it has: nothing is known
 * to have called them.  False if there is room for no more.
 */
bool reading_add(struct reading *r, const struct script_function *function, uint32_t line,
		 uintptr_t witness);
bool reading_end_group(struct reading *r, uintptr_t anchor);

/* For a walk that ends at memory which cannot be read. */
void reading_break_off(struct reading *r);

bool reading_is_loop(const struct reading *r, size_t native);
bool reading_has_loop(const struct reading *r);

/* Searches take a bounded share of the CPU.  The first gives 0 if it is too soon for another. */
uint64_t reading_begin_search(const struct reading *r);
void reading_end_search(struct reading *r, uint64_t began);

#endif
