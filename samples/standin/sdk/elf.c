// Makes an image into an ELF file for gfx90a, in which every kernel is the same three instructions.
#include "sdk.h"

#include <elf.h>

enum { OSABI_HSA = 64, ABI_V5 = 3, MACHINE_AMDGPU = 224, FLAGS_GFX90A = 0x53f };
enum { TEXT = 1, SYMBOLS, NAMES, SECTIONS };

// s_load_dwordx2 s[0:1], s[4:5], 0x0; v_mov_b32 v0, 0; s_endpgm
static const uint32_t code[] = {0xc0060002, 0x00000000, 0x7e000280, 0xbf810000};
static const char section_names[] = "\0.text\0.symtab\0.strtab";

uint64_t entry_offset(size_t kernel) { return kernel * BYTES_PER_KERNEL + 256; }

void *make_elf(const struct standin_image *image, size_t *bytes) {
    size_t count = image->count, names_bytes = sizeof section_names;
    for (size_t i = 0; i < count; i++) names_bytes += strlen(image->kernels[i].name) + 1;
    size_t text_at = entry_offset(0), sections_at = entry_offset(count);
    size_t symbols_at = sections_at + SECTIONS * sizeof(Elf64_Shdr);
    size_t names_at = symbols_at + (1 + count) * sizeof(Elf64_Sym);
    char *file = zeroed(*bytes = names_at + names_bytes);

    *(Elf64_Ehdr *)file = (Elf64_Ehdr){
        .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, OSABI_HSA, ABI_V5},
        .e_type = ET_DYN,
        .e_machine = MACHINE_AMDGPU,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_shoff = sections_at,
        .e_flags = FLAGS_GFX90A,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTIONS,
        .e_shstrndx = NAMES,
    };
    *(Elf64_Phdr *)(file + sizeof(Elf64_Ehdr)) =
        (Elf64_Phdr){PT_LOAD, PF_R | PF_X, 0, 0, 0, sections_at, sections_at, 4096};
    Elf64_Shdr *sections = (Elf64_Shdr *)(file + sections_at);
    sections[TEXT] = (Elf64_Shdr){1,
                                  SHT_PROGBITS,
                                  SHF_ALLOC | SHF_EXECINSTR,
                                  text_at,
                                  text_at,
                                  sections_at - text_at,
                                  0,
                                  0,
                                  256,
                                  0};
    sections[SYMBOLS] = (Elf64_Shdr){
        7, SHT_SYMTAB, 0, 0, symbols_at, names_at - symbols_at, NAMES, 1, 8, sizeof(Elf64_Sym)};
    sections[NAMES] = (Elf64_Shdr){15, SHT_STRTAB, 0, 0, names_at, names_bytes, 0, 0, 1, 0};

    char *name = mempcpy(file + names_at, section_names, sizeof section_names);
    for (size_t i = 0; i < count; i++) {
        memcpy(file + entry_offset(i), code, sizeof code);
        ((Elf64_Sym *)(file + symbols_at))[1 + i] = (Elf64_Sym){name - (file + names_at),
                                                                ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                                                0,
                                                                TEXT,
                                                                entry_offset(i),
                                                                sizeof code};
        name = stpcpy(name, image->kernels[i].name) + 1;
    }
    return file;
}
