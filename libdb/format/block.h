/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every file of a session is a header and then checksummed blocks; see tally-session(5). */
#ifndef TALLY_LIBDB_FORMAT_BLOCK_H
#define TALLY_LIBDB_FORMAT_BLOCK_H

/*
 * A file's header has the version of its format in 16 bits, and in the 16 above those the features
 * that a reader must know.  None is defined yet.
 */
#define DB_VERSION 3
#define DB_KNOWN_FEATURES 0

/* Readers pass over types that they do not know. */
enum block_type {
	BLOCK_COMMIT = 'M',
	BLOCK_RUN = 'R',
	BLOCK_WINDOW = 'W',
	BLOCK_IMAGE = 'I',
	BLOCK_COUNTS = 'c', /* format 1 has these three in capitals */
	BLOCK_STACKS = 't',
	BLOCK_CALLS = 'k',
	BLOCK_SYMBOLS = 'S',
	BLOCK_END = 'E',
};

/*
 * The time that a block covers.  Windows are numbered, which gives the order that the wall clock
 * of a board cannot.  A block has those of one flush, or several that have been merged.
 */
struct db_stamp {
	uint64_t first_window, last_window;
	uint64_t start_ms, end_ms; /* since 1970 */
};

void db_stamp_encode(const struct db_stamp *stamp, struct buf *out);
void db_stamp_decode(struct db_stamp *stamp, struct cursor *in);

void block_add_file_header(struct buf *out, uint32_t version);

/* What is added to out between these two calls is the payload.  Pass on the result. */
size_t block_begin(struct buf *out, enum block_type type);
void block_end(struct buf *out, size_t begun);

/* Begins a block of counts, stacks or calls.  Its stamp has a checksum of its own. */
size_t block_begin_samples(struct buf *out, enum block_type type, const struct db_stamp *stamp);

/* Such a block, of either format. */
struct db_samples {
	int type; /* 0 if it is of another kind */
	bool is_format_1;
	struct db_stamp stamp;
	struct cursor in; /* the rest of its payload */
};

struct db_samples block_open_samples(int type, struct cursor payload);

/* Says which windows a reader needs, so that the blocks of others are skipped unread. */
struct block_filter {
	bool (*wants)(void *context, const struct db_stamp *stamp); /* NULL for all */
	void *context;
};

/* Reads blocks from memory, or from a file through a window that holds one block or a few. */
struct block_reader {
	const uint8_t *data; /* NULL for a file */
	int fd;
	struct buf window;
	uint64_t window_at;

	struct block_filter filter;
	uint64_t size, next;
	uint32_t version;
	unsigned faults;      /* stretches of damage passed over */
	uint64_t first_fault; /* the offset of the first */
	int error;	      /* the -errno that ended the reading of a file */
};

/* These return false if the file is in a newer format, which is then in "version". */
bool block_reader_open(struct block_reader *r, const void *data, size_t size);
bool block_reader_open_file(struct block_reader *r, int fd, uint64_t size); /* takes over fd */

/* Needed only for a file. */
void block_reader_close(struct block_reader *r);

/*
 * The type of the next intact block, or 0 at the end.  A file's payload lasts until the next call.
 */
int block_next(struct block_reader *r, struct cursor *payload);

/* The same without its checksum, and so not to be trusted.  Does not pass over damage. */
int block_skim(struct block_reader *r, struct cursor *payload);

/* Whether a file starts as ours do, or as one that a power cut has left empty or zeroed. */
bool block_file_is_ours(int fd);

#endif
