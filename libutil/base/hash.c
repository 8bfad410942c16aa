/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/base/hash.h"

#ifdef __x86_64__
#include <wmmintrin.h>
#endif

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

static uint32_t crc_by_table(uint32_t crc, const uint8_t *p, size_t size)
{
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
	return crc;
}

#ifdef __x86_64__
/*
 * Several times as fast.  The factors are x^160 and x^96 modulo the polynomial, with their bits
 * reversed: they turn 16 bytes into ones that have the same effect 16 bytes further on.
 */
__attribute__((target("pclmul"))) static uint32_t crc_by_folding(uint32_t crc, const uint8_t *p,
								 size_t size)
{
	const __m128i factors = _mm_set_epi64x(0x0ccaa009e, 0x1751997d0);
	__m128i sum = _mm_loadu_si128((const void *)p) ^ _mm_cvtsi32_si128((int)crc);

	for (p += 16, size -= 16; size >= 16; p += 16, size -= 16)
		sum = _mm_clmulepi64_si128(sum, factors, 0x00) ^
		      _mm_clmulepi64_si128(sum, factors, 0x11) ^ _mm_loadu_si128((const void *)p);
	return crc_by_table(crc_by_table(0, (const uint8_t *)&sum, sizeof(sum)), p, size);
}
#endif

uint32_t hash_crc32(uint32_t crc, const void *data, size_t size)
{
#ifdef __x86_64__
	if (size >= 64 && __builtin_cpu_supports("pclmul"))
		return ~crc_by_folding(~crc, data, size);
#endif
	return ~crc_by_table(~crc, data, size);
}
