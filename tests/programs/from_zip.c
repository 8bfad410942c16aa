/* SPDX-License-Identifier: GPL-2.0-or-later */
/* from_zip ZIP OFFSET...: maps each library in place, as Android's linker does, and runs it. */
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define ROOM (1 << 20)
#define PAGE 4096UL

/* For a library of plugin.c, which imports one function and exports one. */
static void link_and_run(char *base, const char *file)
{
	const ElfW(Ehdr) *header = (const void *)file;
	const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
	void (*work)(long) = NULL;

	for (const ElfW(Shdr) *s = sections; s < sections + header->e_shnum; s++) {
		const char *end = file + s->sh_offset + s->sh_size;

		for (const ElfW(Rela) *r = (const void *)(file + s->sh_offset);
		     s->sh_type == SHT_RELA && (s->sh_flags & SHF_INFO_LINK) &&
		     (const char *)r < end;
		     r++)
			*(void **)(base + r->r_offset) = clock_gettime;
		for (const ElfW(Sym) *symbol = (const void *)(file + s->sh_offset);
		     s->sh_type == SHT_DYNSYM && (const char *)symbol < end; symbol++)
			if (symbol->st_shndx && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
				work = (void (*)(long))(base + symbol->st_value);
	}
	if (work)
		work(600000);
}

static void load(int fd, off_t start)
{
	const char *file = mmap(NULL, ROOM, PROT_READ, MAP_PRIVATE, fd, start);
	char *base = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const ElfW(Ehdr) *header = (const void *)file;
	const ElfW(Phdr) *segments = (const void *)(file + header->e_phoff);

	for (const ElfW(Phdr) *s = segments; s < segments + header->e_phnum; s++)
		if (s->p_type == PT_LOAD &&
		    mmap(base + s->p_vaddr / PAGE * PAGE, s->p_filesz + s->p_vaddr % PAGE,
			 PROT_READ | (s->p_flags & PF_X ? PROT_EXEC : PROT_WRITE),
			 MAP_PRIVATE | MAP_FIXED, fd,
			 start + (off_t)(s->p_offset / PAGE * PAGE)) == MAP_FAILED)
			exit(1);
	link_and_run(base, file);
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++)
		load(open(argv[1], O_RDONLY), strtol(argv[i], NULL, 10));
	return 0;
}
