/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/unpack.h"

#define ZLIB_CONST
#include <zlib.h>
#ifdef HAVE_LZMA
#include <lzma.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "libutil/os/log.h"

#define STEP (256 << 10)

static bool make_room(struct buf *out)
{
	return out->size < UNPACK_MAX_SIZE && buf_reserve(out, STEP);
}

static bool unpack_gzip(const void *data, size_t size, struct buf *out)
{
	z_stream stream = { .next_in = data, .avail_in = (uInt)size };
	int result = inflateInit2(&stream, MAX_WBITS + 16);

	while (result == Z_OK && make_room(out)) {
		stream.next_out = out->data + out->size;
		stream.avail_out = STEP;
		result = inflate(&stream, Z_NO_FLUSH);
		out->size += STEP - stream.avail_out;
	}
	inflateEnd(&stream);
	return result == Z_STREAM_END;
}

#ifdef HAVE_LZMA
static bool unpack_xz(const void *data, size_t size, struct buf *out)
{
	lzma_stream stream = { .next_in = data, .avail_in = size };
	lzma_ret result = lzma_stream_decoder(&stream, UNPACK_MAX_SIZE, 0);

	while (result == LZMA_OK && make_room(out)) {
		stream.next_out = out->data + out->size;
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}
#else
#define unpack_xz NULL
#endif

#ifdef HAVE_ZSTD
static bool unpack_zstd(const void *data, size_t size, struct buf *out)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { data, size, 0 };
	bool progress = stream;
	size_t left = 1;

	while (progress && left && make_room(out)) {
		ZSTD_outBuffer room = { out->data + out->size, STEP, 0 };

		left = ZSTD_decompressStream(stream, &room, &in);
		out->size += room.pos;
		progress = !ZSTD_isError(left) && (room.pos || in.pos < size);
	}
	ZSTD_freeDStream(stream);
	return left == 0;
}
#else
#define unpack_zstd NULL
#endif

static const struct packing {
	const char *magic, *library;
	bool (*unpack)(const void *data, size_t size, struct buf *out);
} packings[] = { { "\x1f\x8b", "zlib", unpack_gzip },
		 { "\xfd\x37zXZ", "liblzma", unpack_xz },
		 { "\x28\xb5\x2f\xfd", "libzstd", unpack_zstd } };

static const struct packing *packing_of(const void *data, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++)
		if (size >= strlen(packings[i].magic) &&
		    memcmp(data, packings[i].magic, strlen(packings[i].magic)) == 0)
			return &packings[i];
	return NULL;
}

bool unpack_recognizes(const void *data, size_t size)
{
	return packing_of(data, size);
}

bool unpack(const void *data, size_t size, struct buf *out)
{
	const struct packing *packing = packing_of(data, size);

	if (packing && !packing->unpack)
		log_line("warning: a compressed file is left unread; build Tally with %s",
			 packing->library);
	return packing && packing->unpack && size <= UNPACK_MAX_SIZE &&
	       packing->unpack(data, size, out);
}
