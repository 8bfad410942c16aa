/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A context says whose a sample is.  It is a set of typed attributes, which the table below
 * defines for the collector, the files and the reports alike.
 */
#ifndef TALLY_LIBDB_FORMAT_CONTEXT_H
#define TALLY_LIBDB_FORMAT_CONTEXT_H

#define DB_NONE UINT32_MAX

/*
 * Each type of attribute, and the value that means "not recorded".  So where 0 is a real value, as
 * with a uid, the type is "id".  None is signed.
 */
typedef const char *db_text;
typedef uint32_t db_id;
typedef uint64_t db_number;
#define DB_NO_text ""
#define DB_NO_id DB_NONE
#define DB_NO_number 0

enum {
	DB_ATTR_SEPARATES = 1, /* reports keep its values apart unless told to merge them */
	DB_ATTR_OF_THREAD = 2, /* it goes with the tid: merged and compacted away with it */
	DB_ATTR_OF_FRAME = 4,  /* it describes code and not a sample, so users never name it */
};

/*
 * ROW(name, type, flags).  The name is a field of struct db_context, a value of --by, a tag of
 * specifications, a column and a pprof label.  A row's position is stored, so add at the end.
 * The collector gives the values in about_describe().
 */
/* clang-format off */
#define DB_ATTRIBUTES(ROW) \
	ROW(app, text, 0) /* the path of the program */ \
	ROW(thread, text, DB_ATTR_OF_THREAD) /* its name */ \
	ROW(tgid, id, DB_ATTR_SEPARATES | DB_ATTR_OF_THREAD) \
	ROW(tid, id, DB_ATTR_SEPARATES | DB_ATTR_OF_THREAD) \
	ROW(cpu, id, DB_ATTR_SEPARATES) \
	ROW(host, text, 0) /* reports take it from the run */ \
	ROW(region_tgid, number, DB_ATTR_OF_FRAME) /* these four: a mapping of anonymous code */ \
	ROW(region_start, number, DB_ATTR_OF_FRAME) \
	ROW(region_end, number, DB_ATTR_OF_FRAME) \
	ROW(region_key, number, DB_ATTR_OF_FRAME) /* under which its JIT map is kept */ \
	ROW(function, text, DB_ATTR_OF_FRAME) /* of a script */ \
	ROW(process, text, 0) /* its name, which is that of its first thread */ \
	ROW(command, text, DB_ATTR_OF_THREAD) /* the process's arguments, with spaces between */ \
	ROW(cgroup, text, 0) \
	ROW(user, text, 0) /* the effective one's name, or else its number */ \
	ROW(run, number, 0) /* reports count them from 1 */ \
	ROW(state, text, 0) /* of a wait; reports call that of other samples DB_RUNNING */

#define DB_ATTR_BIT(name) (UINT64_C(1) << DB_ATTR_##name)

/* Values of text that could not be found out, or that were too rare to keep. */
#define DB_UNKNOWN "[unknown]"
#define DB_OTHERS "[others]"

#define DB_RUNNING "running"

#define DB_ATTRIBUTE_FIELD(name, type, flags) db_##type name;
#define DB_ATTRIBUTE_ABSENT(name, type, flags) .name = DB_NO_##type,
#define DB_ATTRIBUTE_INDEX(name, type, flags) DB_ATTR_##name,

struct db_context {
	DB_ATTRIBUTES(DB_ATTRIBUTE_FIELD)
	struct cursor unknown; /* a later version's attributes, encoded; compaction keeps them */
};

#define DB_NO_CONTEXT ((struct db_context){ DB_ATTRIBUTES(DB_ATTRIBUTE_ABSENT) })

enum { DB_ATTRIBUTES(DB_ATTRIBUTE_INDEX) DB_ATTRIBUTE_COUNT };
/* clang-format on */

extern const struct db_attribute {
	const char *name;
	enum {
		DB_TYPE_text,
		DB_TYPE_id,
		DB_TYPE_number
	} type;
	unsigned flags;
	size_t offset; /* in a context */
} db_attributes[DB_ATTRIBUTE_COUNT];

/* Any attribute's value.  "text" is NULL for a number. */
struct db_value {
	bool is_present;
	const char *text;
	uint64_t number;
};

struct db_value db_context_get(const struct db_context *c, unsigned attribute);
void db_context_set(struct db_context *c, unsigned attribute, struct db_value value);

/* A set of attributes is a mask, with bit n for row n. */
uint64_t db_attributes_with(unsigned flag);
void db_context_drop(struct db_context *c, uint64_t attributes);

/* Equal contexts have equal encodings, which are never empty. */
void db_context_encode(const struct db_context *c, struct buf *out);

/* Reads either format.  Strings point into the input, which goes bad if it is malformed. */
void db_context_take(struct db_context *c, struct cursor *in);

/*
 * The same for a whole encoding, of which an empty one is the empty context.  False if malformed.
 */
bool db_context_decode(struct db_context *c, struct cursor in);

#endif
