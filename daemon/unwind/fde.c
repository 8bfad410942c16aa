/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/unwind/fde.h"

#include "libutil/os/dynlib.h"

#define PAIR 8		/* the size of an index's entry */
#define USUAL_ENTRY 256 /* so that one read is enough */
#define COMPRESS_ZLIB 1

/* The encodings of pointers: a format, plus what it is relative to. */
enum {
	POINTER_WORD = 0x00,
	POINTER_ULEB = 0x01,
	POINTER_U32 = 0x03,
	POINTER_SIGNED = 0x08,
	POINTER_S32 = 0x0b,
	POINTER_FORMAT = 0x0f,
	POINTER_FROM_HERE = 0x10,
	POINTER_FROM_INDEX = 0x30,
	POINTER_RELATION = 0x70,
};

/* "here" is the address that the cursor's next byte has when loaded. */
static uint64_t read_pointer(struct cursor *in, unsigned encoding, const struct rawelf *elf,
			     uint64_t here)
{
	unsigned format = encoding & POINTER_FORMAT & ~(unsigned)POINTER_SIGNED;
	size_t size = format == POINTER_WORD ? (elf->wide ? 8 : 4) : 1U << (format - 1);
	uint64_t value;

	if (format == POINTER_ULEB)
		value = encoding & POINTER_SIGNED ? (uint64_t)cursor_signed_varint(in)
						  : cursor_varint(in);
	else
		value = cursor_uint(in, size <= 8 ? size : SIZE_MAX, elf->big_endian);
	if (format != POINTER_ULEB && (encoding & POINTER_SIGNED) && size < 8 &&
	    value >> (8 * size - 1))
		value |= UINT64_MAX << 8 * size;
	value += (encoding & POINTER_RELATION) == POINTER_FROM_HERE ? here : 0;
	return elf->wide ? value : (uint32_t)value;
}

static bool read_bytes(const struct rawelf *elf, uint64_t offset, uint64_t size, struct buf *out)
{
	buf_clear(out);
	if (size > FDE_MAX_TABLE || !buf_reserve(out, (size_t)size) ||
	    rawelf_read(elf, out->data, (size_t)size, offset) < 0)
		return false;
	out->size = (size_t)size;
	return true;
}

/*
 * What follows the length of the entry at that distance into the table; empty if there is none.  It
 * is read into "room", unless that has it already.
 */
static struct cursor entry_at(const struct fde_table *t, const struct rawelf *elf, uint64_t at,
			      struct buf *room)
{
	struct cursor in = cursor_over(t->whole.data, t->whole.size);
	uint32_t length;

	if (t->whole.size) {
		cursor_take(&in, at);
	} else if ((room->size || read_bytes(elf, t->offset + at, USUAL_ENTRY, room) ||
		    read_bytes(elf, t->offset + at, 4, room)) &&
		   (length = (uint32_t)load_uint(room->data, 4, elf->big_endian)) <=
			   FDE_MAX_ENTRY &&
		   (4 + length <= room->size ||
		    read_bytes(elf, t->offset + at, 4 + length, room))) {
		in = cursor_over(room->data, room->size);
	}
	length = rawelf_take_word(elf, &in);
	return cursor_over(in.at, length <= MIN(in.left, FDE_MAX_ENTRY) ? length : 0);
}

/* Reads a CIE.  Gives the encoding of its FDEs' pointers, and whether they have data to skip. */
static bool read_common(struct cursor in, const struct rawelf *elf, struct fde *fde,
			unsigned *encoding, bool *has_data)
{
	struct cursor data = { 0 };
	const char *augmentation;
	unsigned version;

	rawelf_take_word(elf, &in); /* what marks it as a CIE */
	version = cursor_byte(&in);
	augmentation = cursor_string(&in);

	cursor_take(&in, version >= 4 ? 2 : 0); /* the sizes of an address and of a segment */
	fde->code_alignment = cursor_varint(&in);
	fde->data_alignment = cursor_signed_varint(&in);
	fde->return_column = version == 1 ? cursor_byte(&in) : cursor_varint(&in);
	*encoding = POINTER_WORD;
	*has_data = *augmentation == 'z';
	if (*has_data)
		data = cursor_blob(&in);
	for (const char *letter = augmentation + *has_data; *letter; letter++) {
		if (*letter == 'R')
			*encoding = cursor_byte(&data);
		else if (*letter == 'L')
			cursor_byte(&data);
		else if (*letter == 'P')
			read_pointer(&data, cursor_byte(&data), elf, 0);
		else if (*letter == 'S')
			fde->is_signal_frame = true;
		else if (!*has_data)
			return false;
	}
	fde->initial = in;
	return !in.bad && !data.bad;
}

/* False for a CIE, and for what makes no sense. */
static bool read_entry(struct fde_table *t, const struct rawelf *elf, uint64_t at, struct fde *fde)
{
	struct cursor in;
	uint64_t common_at;
	unsigned encoding;
	uint32_t link;
	bool has_data;

	buf_clear(&t->entry);
	in = entry_at(t, elf, at, &t->entry);
	link = rawelf_take_word(elf, &in);
	common_at = t->is_debug_frame ? link : at + 4 - link;

	*fde = (struct fde){ .big_endian = elf->big_endian };
	if (in.bad || link == (t->is_debug_frame ? UINT32_MAX : 0))
		return false;
	if (common_at != t->common_at)
		buf_clear(&t->common);
	t->common_at = common_at;
	if (!read_common(entry_at(t, elf, common_at, &t->common), elf, fde, &encoding, &has_data))
		return false;
	fde->start = read_pointer(&in, encoding, elf, t->address + at + 8);
	fde->size = read_pointer(&in, encoding & POINTER_FORMAT, elf, 0);
	if (has_data)
		cursor_blob(&in);
	fde->instructions = in;
	return !in.bad;
}

static int compare_pairs(const void *left, const void *right)
{
	return COMPARE((int32_t)load_le32(left), (int32_t)load_le32(right));
}

/* Linkers leave the entries of discarded functions in .debug_frame, at address 0. */
static void make_index(struct fde_table *t, const struct rawelf *elf)
{
	struct fde fde;

	for (uint64_t at = 0; at + 4 <= t->whole.size;
	     at += 4 + load_uint(t->whole.data + at, 4, elf->big_endian)) {
		if (!read_entry(t, elf, at, &fde) || !fde.start || !fde.size)
			continue;
		t->base = t->index.size ? t->base : fde.start;
		buf_add_le32(&t->index, (uint32_t)(fde.start - t->base));
		buf_add_le32(&t->index, (uint32_t)(t->address + at - t->base));
	}
	array_sort(t->index.data, t->index.size / PAIR, PAIR, compare_pairs);
}

/* Takes .eh_frame_hdr, in the one encoding that linkers use. */
static void take_index(struct fde_table *t, const struct rawelf *elf,
		       const struct rawelf_part *part)
{
	struct cursor in;
	const uint8_t *head;
	size_t count;

	if (!read_bytes(elf, part->offset, part->size, &t->index))
		return;
	in = cursor_over(t->index.data, t->index.size);
	head = cursor_take(&in, 4);
	t->index.size = 0;
	if (!head || head[0] != 1 || head[2] != POINTER_U32 ||
	    head[3] != (POINTER_FROM_INDEX | POINTER_S32))
		return;
	t->base = part->address;
	read_pointer(&in, head[1], elf, 0);
	count = rawelf_take_word(elf, &in);
	t->index.size = MIN(count, in.left / PAIR) * PAIR;
	memmove(t->index.data, in.at, t->index.size);
	for (size_t at = 0; elf->big_endian && at < t->index.size; at += 4)
		store_le32(t->index.data + at, (uint32_t)load_uint(t->index.data + at, 4, true));
}

/* The size is what the section claims, so it is checked before any memory is asked for. */
static void inflate(struct cursor packed, uint64_t size, struct buf *out)
{
	static int (*uncompress)(uint8_t *, unsigned long *, const uint8_t *, unsigned long);
	static const struct dynlib_function functions[] = { { "uncompress", &uncompress },
							    { NULL, NULL } };
	static struct dynlib zlib = { .soname = "libz.so.1", .functions = functions };
	unsigned long length = (unsigned long)size;

	if (!packed.bad && size <= FDE_MAX_TABLE && dynlib_load(&zlib) &&
	    buf_reserve(out, length) && uncompress(out->data, &length, packed.at, packed.left) == 0)
		out->size = length;
}

/* ".zdebug_frame" is the older way to compress: "ZLIB", and a big-endian size. */
static void take_section(struct fde_table *t, const struct rawelf *elf,
			 const struct rawelf_part *section, bool is_zdebug)
{
	struct buf raw = { 0 };
	struct cursor in;
	uint64_t size = 0;

	if (t->index.size || t->whole.data ||
	    !read_bytes(elf, section->offset, section->size, &raw)) {
		buf_free(&raw);
		return;
	}
	in = cursor_over(raw.data, raw.size);
	if (is_zdebug) {
		cursor_take(&in, 4);
		size = cursor_uint(&in, 8, true);
	} else if (section->compressed) {
		bool is_zlib =
			cursor_uint(&in, elf->wide ? 8 : 4, elf->big_endian) == COMPRESS_ZLIB;

		size = cursor_uint(&in, elf->wide ? 8 : 4, elf->big_endian);
		cursor_take(&in, !is_zlib ? UINT64_MAX : elf->wide ? 8 : 4);
	}
	if (is_zdebug || section->compressed) {
		inflate(in, size, &t->whole);
		buf_free(&raw);
	} else {
		t->whole = raw;
	}
	t->address = section->address;
	make_index(t, elf);
}

void fde_open(struct fde_tables *t, const struct rawelf *elf)
{
	struct rawelf_part part;

	*t = (struct fde_tables){ .debug.is_debug_frame = true };
	for (unsigned i = 0; i < elf->count && !t->exception.index.data; i++)
		if (rawelf_read_part(elf, i, &part) == 0 && part.kind == RAWELF_FRAME_INDEX)
			take_index(&t->exception, elf, &part);
}

void fde_take_section(struct fde_tables *t, const struct rawelf *elf, const char *name,
		      const struct rawelf_part *section)
{
	if (strcmp(name, ".eh_frame") == 0)
		take_section(&t->exception, elf, section, false);
	else if (strcmp(name, ".debug_frame") == 0 || strcmp(name, ".zdebug_frame") == 0)
		take_section(&t->debug, elf, section, name[1] == 'z');
}

static void free_table(struct fde_table *t)
{
	buf_free(&t->whole);
	buf_free(&t->index);
	buf_free(&t->entry);
	buf_free(&t->common);
}

void fde_close(struct fde_tables *t)
{
	free_table(&t->exception);
	free_table(&t->debug);
}

size_t fde_bytes(const struct fde_tables *t)
{
	return t->exception.whole.capacity + t->exception.index.capacity + t->debug.whole.capacity +
	       t->debug.index.capacity;
}

static uint64_t address_in_pair(const struct fde_table *t, const struct rawelf *elf, size_t pair,
				size_t half)
{
	uint64_t address =
		t->base + (uint64_t)(int32_t)load_le32(t->index.data + pair * PAIR + 4 * half);

	return elf->wide ? address : (uint32_t)address;
}

/* BOLT leaves the entries of the functions that it did not move in another segment. */
static bool move_to_segment(struct fde_table *t, const struct rawelf *elf, uint64_t entry)
{
	struct rawelf_part segment;

	for (unsigned i = 0; entry - t->address >= t->size; i++) {
		if (i == elf->count || rawelf_read_part(elf, i, &segment) < 0)
			return false;
		if (segment.kind != RAWELF_CODE && segment.kind != RAWELF_DATA)
			continue;
		t->address = segment.address;
		t->offset = segment.offset;
		t->size = segment.size;
		buf_clear(&t->common);
	}
	return true;
}

static bool search(struct fde_table *t, const struct rawelf *elf, uint64_t address, struct fde *fde,
		   uint64_t *next)
{
	size_t low = 0, high = t->index.size / PAIR;
	uint64_t entry;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_in_pair(t, elf, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < t->index.size / PAIR)
		*next = MIN(*next, address_in_pair(t, elf, low, 0));
	if (!low)
		return false;
	entry = address_in_pair(t, elf, low - 1, 1);
	return (t->whole.size || move_to_segment(t, elf, entry)) &&
	       read_entry(t, elf, (uint32_t)(entry - t->address), fde) &&
	       address - fde->start < fde->size && fde->start + fde->size > address;
}

bool fde_find(struct fde_tables *t, const struct rawelf *elf, uint64_t address, struct fde *fde,
	      uint64_t *next)
{
	*next = UINT64_MAX;
	return search(&t->exception, elf, address, fde, next) ||
	       search(&t->debug, elf, address, fde, next);
}
