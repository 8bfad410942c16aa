/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/annotate/disassembler.h"

#include <dis-asm.h>
#include <fnmatch.h>

#include "report/base/memory.h"
#include "report/symbols/elfsyms.h"

struct disassembler {
	const struct image *image;
	disassemble_info info;
	disassembler_ftype decode;
	struct symtab mapping; /* of ARM, Thumb and data */
	struct buf text;
	uint64_t target; /* the address in the last instruction, or UINT64_MAX */
};

static const struct target {
	unsigned machine;
	enum bfd_architecture architecture;
	unsigned long narrow, wide; /* libbfd's machines, for 32- and 64-bit files */
} targets[] = {
	{ EM_X86_64, bfd_arch_i386, bfd_mach_x64_32, bfd_mach_x86_64 },
	{ EM_386, bfd_arch_i386, bfd_mach_i386_i386, 0 },
	{ EM_ARM, bfd_arch_arm, bfd_mach_arm_unknown, 0 },
	{ EM_AARCH64, bfd_arch_aarch64, bfd_mach_aarch64_ilp32, bfd_mach_aarch64 },
	{ EM_MIPS, bfd_arch_mips, bfd_mach_mipsisa32r2, bfd_mach_mipsisa64r2 },
	{ EM_PPC, bfd_arch_powerpc, bfd_mach_ppc, 0 },
	{ EM_PPC64, bfd_arch_powerpc, 0, bfd_mach_ppc64 },
	{ EM_RISCV, bfd_arch_riscv, bfd_mach_riscv32, bfd_mach_riscv64 },
	{ EM_S390, bfd_arch_s390, bfd_mach_s390_31, bfd_mach_s390_64 },
};

static PRINTF_LIKE(2, 0) int add_text(void *stream, const char *format, va_list args)
{
	char text[256];
	int size = vsnprintf(text, sizeof(text), format, args);

	buf_add_text(stream, text);
	return size;
}

static PRINTF_LIKE(2, 3) int print_plain(void *stream, const char *format, ...)
{
	va_list args;
	int size;

	va_start(args, format);
	size = add_text(stream, format, args);
	va_end(args);
	return size;
}

#ifdef HAVE_ENUM_DISASSEMBLER_STYLE
static PRINTF_LIKE(3, 4) int print_styled(void *stream, UNUSED enum disassembler_style style,
					  const char *format, ...)
{
	va_list args;
	int size;

	va_start(args, format);
	size = add_text(stream, format, args);
	va_end(args);
	return size;
}
#define PRINTERS print_plain, print_styled
#else
#define PRINTERS print_plain
#endif

static int read_code(bfd_vma address, bfd_byte *out, unsigned size, disassemble_info *info)
{
	const struct disassembler *d = info->application_data;
	struct cursor code = object_bytes_at(d->image->object, address);

	if (code.left < size || !code.at)
		return EIO;
	memcpy(out, code.at, size);
	return 0;
}

static void ignore_error(UNUSED int status, UNUSED bfd_vma address, UNUSED disassemble_info *info)
{
}

static void print_address(bfd_vma address, disassemble_info *info)
{
	struct disassembler *d = info->application_data;
	const struct symbol *symbol = symtab_find(&d->image->symbols, address);

	d->target = address;
	buf_printf(&d->text, "%" PRIx64, (uint64_t)address);
	if (symbol && symbol->start == address)
		buf_printf(&d->text, " <%s>", symbol->name);
	else if (symbol)
		buf_printf(&d->text, " <%s+0x%" PRIx64 ">", symbol->name, address - symbol->start);
}

static unsigned long machine_of(const struct object *object, const struct target *target)
{
	bool wide = object_word_size(object) == 8;

	/* Release 6 gave old encodings new meanings. */
	if (target->machine == EM_MIPS && (object->header.e_flags & EF_MIPS_ARCH) >= 0x90000000)
		return wide ? bfd_mach_mipsisa64r6 : bfd_mach_mipsisa32r6;
	return wide ? target->wide : target->narrow;
}

struct disassembler *disassembler_open(const struct image *image, const char *options,
				       struct errmsg *err)
{
	const struct object *object = image->object;
	struct disassembler *d = memory_zeroed(1, sizeof(*d));
	bool big = object_is_big_endian(object);

	d->image = image;
	init_disassemble_info(&d->info, &d->text, PRINTERS);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (targets[i].machine == object->header.e_machine) {
			d->info.arch = targets[i].architecture;
			d->info.mach = machine_of(object, &targets[i]);
		}
	}
	d->info.endian = big ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	/* Big-endian ARMv6 and later keep their instructions little-endian. */
	if (d->info.arch == bfd_arch_arm && (object->header.e_flags & EF_ARM_BE8))
		big = false;
	d->info.endian_code = big ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	d->decode = disassembler(d->info.arch, big, d->info.mach, NULL);
	if (!d->decode) {
		errmsg_set(
			err, 0,
			"libopcodes cannot disassemble %s; build Tally with binutils-multiarch-dev",
			image->name);
		free(d);
		return NULL;
	}
	d->info.application_data = d;
	d->info.read_memory_func = read_code;
	d->info.memory_error_func = ignore_error;
	d->info.print_address_func = print_address;
	d->info.disassembler_options = options;
	disassemble_init_for_target(&d->info);
	if (d->info.arch == bfd_arch_arm || d->info.arch == bfd_arch_aarch64)
		elfsyms_add_mapping(&d->mapping, object, image->debug ? image->debug : object);
	symtab_finish(&d->mapping);
	return d;
}

void disassembler_close(struct disassembler *d)
{
#if HAVE_DECL_DISASSEMBLE_FREE_TARGET
	disassemble_free_target(&d->info);
#endif
	symtab_free(&d->mapping);
	buf_free(&d->text);
	free(d);
}

static size_t print_data(struct disassembler *d, uint64_t address, const struct symbol *mapping)
{
	struct cursor data = object_bytes_at(d->image->object, address);
	size_t size = address % 4 == 0 && mapping->end - address >= 4 ? 4 : 1;

	buf_printf(&d->text, "%s\t0x%0*" PRIx64, size == 4 ? ".word" : ".byte", 2 * (int)size,
		   cursor_uint(&data, size, object_is_big_endian(d->image->object)));
	return size;
}

/* Mapping symbols mark ARM code, Thumb code and data.  Without them, go by the function. */
static void choose_arm_mode(struct disassembler *d, uint64_t address, const struct symbol *mapping)
{
	const struct symbol *function = symtab_find(&d->image->symbols, address);
	bool thumb;

	if (mapping)
		thumb = mapping->name[1] == 't';
	else if (function)
		thumb = function->compressed;
	else
		thumb = address % 4 || (d->image->object->header.e_entry & 1);
	d->info.disassembler_options = thumb ? "force-thumb" : "no-force-thumb";
}

size_t disassembler_next(struct disassembler *d, uint64_t address, const char **text)
{
	const struct symbol *mapping = symtab_find(&d->mapping, address);
	int length;

	buf_clear(&d->text);
	d->target = UINT64_MAX;
	if (!object_bytes_at(d->image->object, address).left)
		return 0;
	if (d->info.arch == bfd_arch_arm)
		choose_arm_mode(d, address, mapping);
	length = mapping && mapping->name[1] == 'd' ? (int)print_data(d, address, mapping)
						    : d->decode(address, &d->info);
	*text = buf_text(&d->text);
	return (size_t)MAX(length, 0);
}

/* libopcodes classifies the instructions of only some architectures, so this goes by the text. */
static const char *jump_pattern(enum bfd_architecture architecture)
{
	switch (architecture) {
	case bfd_arch_i386:
		return "?(notrack |bnd |rep |repz )@(j|ret|loop|ud2)*";
	case bfd_arch_arm:
		return "@(b?(x)?(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(.n|.w)\t*|cb*|tb[bh]*|"
		       "*pc}*|+([a-z.])\tpc,*)";
	case bfd_arch_aarch64:
		return "@(b\t|b.|br|ret|cb|tbz|tbnz)*";
	case bfd_arch_mips:
		return "@(b|j)!(*al?(l|r|x|c)\t*|reak*)";
	case bfd_arch_powerpc:
		return "b!(?(ctr|lr|c)l?([+-])?( *))";
	case bfd_arch_riscv:
		return "@(b[egln]|j\t|jr\t|ret)*";
	default:
		return "@(j|br)!(as*)";
	}
}

unsigned disassembler_jump(struct disassembler *d, uint64_t *target)
{
	*target = d->target;
	if (fnmatch(jump_pattern(d->info.arch), buf_text(&d->text), FNM_EXTMATCH) != 0)
		return 0;
	return d->info.arch == bfd_arch_mips && d->info.branch_delay_insns ? 2 : 1;
}
