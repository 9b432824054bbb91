#include "format/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>

#include "format/elf/build_id_note.h"
#include "format/support/file.h"
#include "format/support/text.h"

/* A sparse file can claim tables of any size at no cost, and libelf allocates for each section. */
enum { MAX_SECTIONS = 1 << 18, MAX_NOTE_AREAS = 64, MAX_NOTE_BYTES = 16 << 10 };

static const char cut_short[] = "it is cut short";

void elf_file_note_damage(struct elf_file *file, const char *fault)
{
    if (!file->damage)
        file->damage = fault;
}

static void read_segments(struct elf_file *file, Elf *elf, const GElf_Ehdr *header)
{
    GElf_Phdr entry;

    for (int i = 0; i < header->e_phnum && gelf_getphdr(elf, i, &entry); i++)
        array_push(&file->segments,
                   (struct elf_segment){entry.p_type, entry.p_flags, entry.p_offset, entry.p_vaddr,
                                        entry.p_filesz, entry.p_memsz, entry.p_align});
    if (file->segments.count < header->e_phnum)
        elf_file_note_damage(file, cut_short);
    file->segments_offset = header->e_phoff;
    file->segments_bytes = gelf_fsize(elf, ELF_T_PHDR, file->segments.count, EV_CURRENT);
}

static void add_section(struct elf_file *file, const GElf_Shdr *entry, struct bytes names)
{
    struct elf_section section = {
        .name = bytes_string_at(names, entry->sh_name),
        .type = entry->sh_type,
        .link = entry->sh_link,
        .info = entry->sh_info,
        .flags = entry->sh_flags,
        .address = entry->sh_addr,
        .offset = entry->sh_offset,
        .size = entry->sh_size,
        .alignment = entry->sh_addralign,
    };

    if (section.type != SHT_NOBITS && section.type != SHT_NULL) {
        section.stored = bytes_slice(file->bytes, section.offset, section.size);
        if (section.stored.size != section.size)
            elf_file_note_damage(file, cut_short);
    }
    array_push(&file->sections, section);
}

/* A program runs without its section table, so a file with a bad one is still of use. */
static void read_sections(struct elf_file *file, Elf *elf, const GElf_Ehdr *header)
{
    size_t names_index = 0;
    struct bytes names = {0};
    GElf_Shdr entry;

    if (!header->e_shoff)
        return;
    if (elf_getshdrstrndx(elf, &names_index) == 0 &&
        gelf_getshdr(elf_getscn(elf, names_index), &entry))
        names = bytes_slice(file->bytes, entry.sh_offset, entry.sh_size);
    for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &entry); i++)
        add_section(file, &entry, names);
    if (file->sections.count < header->e_shnum)
        elf_file_note_damage(file, cut_short);
    file->sections_offset = header->e_shoff;
    file->section_header_bytes = gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT);
    file->names_section = (uint32_t)names_index;
}

static void search_notes(struct elf_file *file, struct bytes notes, uint64_t alignment)
{
    notes.size = MIN(notes.size, MAX_NOTE_BYTES);
    if (!file->build_id.size)
        file->build_id = build_id_in_notes(notes, alignment);
}

/* Sections go first: the segments of a debug file keep the offsets of another file. */
static void read_build_id(struct elf_file *file)
{
    size_t areas = 0;

    array_each (section, &file->sections)
        if (section->type == SHT_NOTE && areas++ < MAX_NOTE_AREAS)
            search_notes(file, section->stored, section->alignment);
    areas = 0;
    array_each (segment, &file->segments)
        if (segment->type == PT_NOTE && areas++ < MAX_NOTE_AREAS)
            search_notes(file, bytes_slice(file->bytes, segment->offset, segment->file_size),
                         segment->alignment);
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

/* libelf only reads what it is given, though it does not take it as const. */
static Elf *begin_libelf(struct bytes bytes)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;

    pthread_once(&started, start_libelf);
    return elf_memory((char *)bytes.data, bytes.size);
}

/* The number of sections, if it is too large for the file's header, is the size of section 0. */
static uint64_t claimed_sections(const struct elf_file *file, const GElf_Ehdr *header)
{
    struct cursor first = cursor_over(bytes_from(file->bytes, header->e_shoff));

    cursor_skip(&first, file->word_size == 8 ? offsetof(Elf64_Shdr, sh_size)
                                             : offsetof(Elf32_Shdr, sh_size));
    return header->e_shnum || !header->e_shoff ? header->e_shnum
                                               : cursor_number(&first, file->word_size);
}

static bool read_header(struct elf_file *file, GElf_Ehdr *header, struct error *err)
{
    if (!elf_has_magic(file->bytes))
        return fail(err, "it is not an ELF file");

    Elf *elf =
        begin_libelf((struct bytes){file->bytes.data, MIN(file->bytes.size, sizeof *header)});
    bool sound = gelf_getehdr(elf, header);

    file->header_bytes = sound ? gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT) : 0;
    elf_end(elf);
    if (!sound)
        return fail(err, "its header is damaged or cut short");
    if (header->e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(err, "it is not little-endian");
    file->word_size = header->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->type = header->e_type;
    file->machine = header->e_machine;
    file->entry_point = header->e_entry;
    if (claimed_sections(file, header) > MAX_SECTIONS)
        return fail(err, "it has more than %d sections", MAX_SECTIONS);
    return true;
}

static bool read_tables(struct elf_file *file, struct error *err)
{
    GElf_Ehdr header;

    if (!read_header(file, &header, err))
        return false;

    Elf *elf = begin_libelf(file->bytes);

    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return fail(err, "%s", cut_short);
    }
    read_segments(file, elf, &header);
    read_sections(file, elf, &header);
    elf_end(elf);
    read_build_id(file);
    return true;
}

struct elf_file *elf_file_from_bytes(const char *path, struct bytes bytes, struct error *err)
{
    struct elf_file *file = NEW(struct elf_file);

    file->path = string_copy(path);
    file->bytes = bytes;
    if (read_tables(file, err))
        return file;
    elf_file_close(file);
    return NULL;
}

static bool map_from(int fd, uint64_t offset, struct stat *status, struct bytes *bytes,
                     struct error *err)
{
    if (fstat(fd, status) != 0)
        return fail_errno(err, errno, "cannot read it");
    if ((uint64_t)status->st_size <= offset)
        return fail(err, "%s", offset ? cut_short : "it is empty");
    bytes->size = (size_t)((uint64_t)status->st_size - offset);
    bytes->data = mmap(NULL, bytes->size, PROT_READ, MAP_PRIVATE, fd, (off_t)offset);
    return bytes->data != MAP_FAILED || fail_errno(err, errno, "cannot read it");
}

struct elf_file *elf_file_map(int fd, uint64_t offset, const char *path, struct error *err)
{
    struct bytes bytes;
    struct stat status;

    if (!map_from(fd, offset, &status, &bytes, err))
        return NULL;

    struct elf_file *file = elf_file_from_bytes(path, bytes, err);

    if (file)
        file->status = status;
    else
        munmap((void *)bytes.data, bytes.size);
    return file;
}

static bool open_regular_file(const char *path, int *fd, struct error *err)
{
    struct stat status;

    /* Merely opening a device can have effects. */
    if (stat(path, &status) != 0)
        return fail_errno(err, errno, "cannot open it");
    if (!S_ISREG(status.st_mode))
        return fail_errno(err, ENODEV, "it is not a regular file");
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return *fd >= 0 || fail_errno(err, errno, "cannot read it");
}

struct elf_file *elf_file_open_at(const char *path, uint64_t offset, struct error *err)
{
    int fd = -1;
    struct elf_file *file =
        open_regular_file(path, &fd, err) ? elf_file_map(fd, offset, path, err) : NULL;

    close_fd(&fd);
    return file;
}

struct elf_file *elf_file_open(const char *path, struct error *err)
{
    return elf_file_open_at(path, 0, err);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    if (file->status.st_size)
        munmap((void *)file->bytes.data, file->bytes.size);
    array_each (section, &file->sections)
        buffer_free(&section->unpacked);
    array_free(&file->sections);
    array_free(&file->segments);
    free(file->path);
    free(file);
}

static bool is_gnu_compressed(const struct elf_section *section)
{
    return starts_with(section->name, ".zdebug_");
}

struct elf_section *elf_file_section_named(const struct elf_file *file, const char *name)
{
    array_each (section, &file->sections)
        if (section->stored.size &&
            (is_gnu_compressed(section) ? same_string(section->name + 2, name + 1)
                                        : same_string(section->name, name)))
            return section;
    return NULL;
}

struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    array_each (section, &file->sections)
        if (section->stored.size && section->type == type)
            return section;
    return NULL;
}

struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t index)
{
    return index < file->sections.count ? &file->sections.items[index] : NULL;
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || is_gnu_compressed(section);
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    array_each (segment, &file->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

const struct elf_section *elf_file_module_code(const struct elf_file *file)
{
    array_each (section, &file->sections)
        if ((section->flags & SHF_EXECINSTR) && section->size &&
            !starts_with(section->name, ".init"))
            return section;
    return NULL;
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    if (file->type == ET_REL) {
        const struct elf_section *code = elf_file_module_code(file);

        return code ? bytes_from(code->stored, address) : (struct bytes){0};
    }
    /* A debug file or a reduced one has segments that promise bytes which it does not hold. */
    array_each (section, &file->sections)
        if ((section->flags & SHF_ALLOC) && address - section->address < section->stored.size)
            return bytes_from(section->stored, address - section->address);
    if (file->sections.count)
        return (struct bytes){0};
    array_each (segment, &file->segments)
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size) {
            struct bytes held = bytes_from(file->bytes, segment->offset);

            held.size = MIN(held.size, segment->file_size);
            return bytes_from(held, address - segment->address);
        }
    return (struct bytes){0};
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    bool found = false;

    /* lld's segments share pages of the file, so only the exact range tells them apart. */
    array_each (segment, &file->segments) {
        if (segment->type != PT_LOAD || offset - segment->offset >= segment->file_size)
            continue;
        *address = offset - segment->offset + segment->address;
        found = true;
        if (segment->flags & PF_X)
            break;
    }
    return found;
}
