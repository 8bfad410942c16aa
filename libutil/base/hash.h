/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Hashes and checksums.  All give the same result on every machine and are part of the file
 * format (see tally-session(5)), so none may change.
 */
#ifndef TALLY_LIBUTIL_BASE_HASH_H
#define TALLY_LIBUTIL_BASE_HASH_H

/* Every bit of the input affects every bit of the output. */
static inline uint64_t hash_mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

/* Several parts are hashed by passing each result as the next seed. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);
uint64_t hash_string(uint64_t seed, const char *string);

/* The CRC-32 of zlib.  Start with 0, and pass the result to go on. */
uint32_t hash_crc32(uint32_t crc, const void *data, size_t size);

#endif
