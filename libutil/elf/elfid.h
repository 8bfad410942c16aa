/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What identifies an ELF file of any class and byte order: its build-id, or else a hash of its
 * code that stripping does not change.  Needs no library, and trusts nothing in the file.
 */
#ifndef TALLY_LIBUTIL_ELF_ELFID_H
#define TALLY_LIBUTIL_ELF_ELFID_H

#define ELFID_MAX_SIZE 64

enum elfid_kind {
	ELFID_NONE,
	ELFID_BUILD_ID,
	ELFID_CODE_HASH,
	ELFID_SYMBOL_HASH, /* for a loaded module, whose code has been relocated */
};

struct elfid {
	uint8_t kind, size;
	uint8_t bytes[ELFID_MAX_SIZE];
};

struct elfid_text {
	char text[2 * ELFID_MAX_SIZE + 1];
};

/* Returns 0, -ENOEXEC if this is not an ELF file with code, or another -errno. */
int elfid_of_file(int fd, struct elfid *id);
int elfid_of_memory(const void *data, size_t size, struct elfid *id);
/*
 * Hashing takes as long as the code is large, up to 1 GiB of it.  This asks go_on() before each
 * piece, with the bytes so far, and returns -EAGAIN if that says no.  The ELF file begins at
 * "start".
 */
typedef bool elfid_pacer(void *context, uint64_t hashed);
int elfid_of_file_paced(int fd, uint64_t start, struct elfid *id, elfid_pacer *go_on,
			void *context);

/* The same, giving up after what takes a fraction of a millisecond. */
int elfid_of_file_quickly(int fd, uint64_t start, struct elfid *id);

/* Finds a build-id among ELF notes, such as those in /sys/kernel/notes. */
bool elfid_of_notes(const void *notes, size_t size, bool big_endian, struct elfid *id);

/* An identity for what is known only by a hash. */
void elfid_of_hash(uint64_t hash, struct elfid *id);

bool elfid_equal(const struct elfid *a, const struct elfid *b);
struct elfid_text elfid_hex(const struct elfid *id);

/* The build-id of the running kernel.  False if it shows none. */
bool elfid_of_running_kernel(struct elfid *id);

#endif
