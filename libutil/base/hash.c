/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/hash.h"

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
	const uint8_t *p = data;
	uint64_t hash = hash_mix(seed + size + 1);

	for (; size >= 8; p += 8, size -= 8)
		hash = hash_mix(hash ^ load_le64(p));
	return hash_mix(hash ^ load_uint(p, size, false));
}

uint64_t hash_string(uint64_t seed, const char *string)
{
	return hash_bytes(seed, string, strlen(string));
}

/* crc_table[n][b] is the effect of byte b followed by n zero bytes. */
static uint32_t crc_table[8][256];

static void make_crc_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (unsigned bit = 1; bit <= 64; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
			if (bit % 8 == 0)
				crc_table[bit / 8 - 1][byte] = crc;
		}
	}
}

/* Slicing by 8. */
uint32_t hash_crc32(uint32_t crc, const void *data, size_t size)
{
	const uint8_t *p = data;

	crc = ~crc;
	if (!crc_table[0][1])
		make_crc_table();
	for (; size >= 8; p += 8, size -= 8) {
		crc ^= load_le32(p);
		crc = crc_table[7][crc & 0xff] ^ crc_table[6][crc >> 8 & 0xff] ^
		      crc_table[5][crc >> 16 & 0xff] ^ crc_table[4][crc >> 24] ^
		      crc_table[3][p[4]] ^ crc_table[2][p[5]] ^ crc_table[1][p[6]] ^
		      crc_table[0][p[7]];
	}
	for (; size; p++, size--)
		crc = crc >> 8 ^ crc_table[0][(crc ^ *p) & 0xff];
	return ~crc;
}
