/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/symbols/object.h"

#include "libutil/os/file.h"
#include "report/base/memory.h"
#include "report/symbols/unpack.h"

#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

static struct object *adopt(Elf *elf, const char *path)
{
	struct object *object;
	GElf_Ehdr header;
	size_t count = 0;

	if (!elf || !gelf_getehdr(elf, &header)) {
		elf_end(elf);
		return NULL;
	}
	object = memory_zeroed(1, sizeof(*object));
	object->path = memory_intern(path);
	object->elf = elf;
	object->header = header;
	elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(elf, (int)i, &segment))
			break;
		*APPEND(object->segments, object->segment_count) = segment;
	}
	return object;
}

struct object *object_unpack(struct cursor packed, const char *path)
{
	struct object *object = NULL;
	struct buf plain = { 0 };

	errno = 0;
	if (unpack(packed.at, packed.left, &plain))
		object = adopt(elf_memory((char *)plain.data, plain.size), path);
	memory_need(object || errno != ENOMEM);
	if (!object) {
		buf_free(&plain);
		return NULL;
	}
	object->memory = plain;
	elfid_of_memory(plain.data, plain.size, &object->id);
	return object;
}

static struct object *open_packed(const char *path)
{
	struct object *object = NULL;
	struct buf packed = { 0 };

	if (file_read(AT_FDCWD, path, UNPACK_MAX_SIZE, &packed) == 0)
		object = object_unpack(cursor_over(packed.data, packed.size), path);
	buf_free(&packed);
	return object;
}

struct object *object_open(const char *path, int *error)
{
	struct stat st;
	int fd = file_open_regular(AT_FDCWD, path, &st);
	struct object *object;
	char head[8];

	*error = fd < 0 ? fd : -ENOEXEC;
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	errno = 0;
	if (file_read_at(fd, head, sizeof(head), 0) == 0 && unpack_recognizes(head, sizeof(head))) {
		object = open_packed(path);
	} else if ((object = adopt(elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL), path))) {
		memory_need(elf_cntl(object->elf, ELF_C_FDREAD) == 0 || errno != ENOMEM);
		elfid_of_file(fd, &object->id);
	}
	memory_need(object || errno != ENOMEM);
	if (object)
		object->st = st;
	close(fd);
	return object;
}

void object_replace_contents(Elf_Scn *section, struct cursor contents)
{
	Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(views) && views[i]; i++)
		*views[i] = (Elf_Data){ .d_buf = (void *)(uintptr_t)contents.at,
					.d_size = contents.left,
					.d_version = EV_CURRENT,
					.d_align = 1 };
}

struct cursor object_dwarf_section(Elf *elf, const char *name)
{
	const struct object object = { .elf = elf };
	GElf_Shdr header;
	Elf_Scn *section = object_section_named(&object, name, &header);
	const Elf_Data *data;

	if (section && (header.sh_flags & SHF_COMPRESSED))
		elf_compress(section, 0, 0);
	if (!section)
		section = object_section_named(&object, memory_intern_printf(".z%s", name + 1),
					       &header);
	data = section ? elf_getdata(section, NULL) : NULL;
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

void object_unpack_dwarf(struct object *object)
{
	const size_t skip = gelf_fsize(object->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr packing;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		struct buf plain = { 0 };
		struct cursor packed;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
		    !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESS_ZSTD)
			continue;
		packed = object_bytes(object, header.sh_offset + skip, header.sh_size - skip);
		if (unpack(packed.at, packed.left, &plain)) {
			object_replace_contents(section, cursor_over(plain.data, plain.size));
			header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
			gelf_update_shdr(section, &header);
		}
		*APPEND(object->unpacked, object->unpacked_count) = plain.data;
	}
}

void object_close(struct object *object)
{
	if (!object)
		return;
	elf_end(object->elf);
	buf_free(&object->memory);
	for (size_t i = 0; i < object->unpacked_count; i++)
		free(object->unpacked[i]);
	free(object->unpacked);
	free(object->places);
	free(object->segments);
	free(object);
}

Elf_Scn *object_section_of_type(const struct object *object, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

const char *object_section_name(const struct object *object, Elf_Scn *section, GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	*header = (GElf_Shdr){ 0 };
	if (gelf_getshdr(section, header) && elf_getshdrstrndx(object->elf, &names) == 0)
		name = elf_strptr(object->elf, names, header->sh_name);
	return name ? name : "";
}

Elf_Scn *object_section_named(const struct object *object, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
		if (strcmp(object_section_name(object, section, header), name) == 0)
			return section;
	return NULL;
}

struct cursor object_bytes(const struct object *object, uint64_t offset, uint64_t size)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(object->elf, &file_size);

	if (!file || offset > file_size)
		return cursor_over(NULL, 0);
	return cursor_over(file + offset, (size_t)MIN(size, file_size - offset));
}

struct cursor object_section_contents(const struct object *object, const char *name)
{
	GElf_Shdr header;

	if (!object_section_named(object, name, &header) || header.sh_type == SHT_NOBITS)
		return cursor_over(NULL, 0);
	return object_bytes(object, header.sh_offset, header.sh_size);
}

struct cursor object_bytes_at(const struct object *object, uint64_t address)
{
	GElf_Shdr header;

	for (size_t i = 0; i < object->segment_count; i++) {
		const GElf_Phdr *s = &object->segments[i];

		if (s->p_type == PT_LOAD && address - s->p_vaddr < s->p_filesz)
			return object_bytes(object, s->p_offset + address - s->p_vaddr,
					    s->p_filesz - (address - s->p_vaddr));
	}
	for (size_t i = 0; i < object->place_count; i++) {
		uint64_t into = address - object->places[i];

		if (object->places[i] != OBJECT_NOWHERE &&
		    gelf_getshdr(elf_getscn(object->elf, i), &header) &&
		    header.sh_type == SHT_PROGBITS && into < header.sh_size)
			return object_bytes(object, header.sh_offset + into, header.sh_size - into);
	}
	return cursor_over(NULL, 0);
}

void object_place(struct object *object, Elf_Scn *section, uint64_t address)
{
	while (object->place_count <= elf_ndxscn(section))
		*APPEND(object->places, object->place_count) = OBJECT_NOWHERE;
	object->places[elf_ndxscn(section)] = address;
}

uint64_t object_section_address(const struct object *object, size_t index, const GElf_Shdr *header)
{
	if (object->header.e_type != ET_REL)
		return header->sh_addr;
	return index < object->place_count ? object->places[index] : OBJECT_NOWHERE;
}

bool object_has_code(const struct object *object)
{
	bool found = false;
	GElf_Shdr text;

	for (size_t i = 0; i < object->segment_count; i++) {
		const GElf_Phdr *s = &object->segments[i];

		found |= s->p_type == PT_LOAD && (s->p_flags & PF_X) && s->p_filesz &&
			 object_bytes(object, s->p_offset, s->p_filesz).left == s->p_filesz;
	}
	return found &&
	       !(object_section_named(object, ".text", &text) && text.sh_type == SHT_NOBITS);
}

bool object_has_dwarf(const struct object *object)
{
	return object_section_contents(object, ".debug_info").left ||
	       object_section_contents(object, ".zdebug_info").left;
}

bool object_address_of(const struct object *object, uint64_t offset, uint64_t *address)
{
	bool found = false;

	for (size_t i = 0; i < object->segment_count; i++) {
		const GElf_Phdr *s = &object->segments[i];

		if (s->p_type != PT_LOAD || offset < s->p_offset ||
		    offset - s->p_offset >= s->p_filesz)
			continue;
		if (!found || (s->p_flags & PF_X))
			*address = offset - s->p_offset + s->p_vaddr;
		if (s->p_flags & PF_X)
			return true;
		found = true;
	}
	return found;
}

bool object_contains(const struct object *object, const char *text)
{
	struct cursor all = object_bytes(object, 0, UINT64_MAX);

	return all.left && memmem(all.at, all.left, text, strlen(text));
}
