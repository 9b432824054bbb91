#include "record/bundle/elf/reduce.h"

#include <fnmatch.h>

#include "format/support/cursor.h"

/* A string table is filtered in windows of this size, with a bit for each byte. */
#define WINDOW_BYTES (4 * MIB)

enum treatment { DROP, COPY, KEEP_CODE_SYMBOLS, KEEP_THEIR_NAMES, KEEP_CALL_SLOTS };

struct part {
    enum treatment treatment;
    uint64_t offset, size;             /* the size shrinks as it is filtered */
    uint32_t info;                     /* the section's sh_info */
    const struct elf_section *section; /* NULL for the file's own headers */
};

struct reduction {
    const struct elf_file *elf;
    const struct elf_sink *sink;
    ARRAY(struct part) parts;            /* one for each section, then the file's own headers */
    const struct elf_section *symbols;   /* .symtab, or NULL */
    const struct elf_section *go_module; /* holds pointers to the parts of Go's table; or NULL */
    struct buffer piece;
    struct error *err;
};

static const char *const copied_sections[] = {
    ".eh_frame",     ".eh_frame_hdr", ".debug_frame", ".zdebug_frame", ".gnu_debug*", "*.gopclntab",
    ".go.buildinfo", ".go.module",    ".gnu.version", ".plt",          ".plt.*",      ".iplt",
};

/* The relocations that tell which function a PLT stub calls. */
static const struct {
    uint16_t machine;
    uint32_t types[3];
} call_slots[] = {
    {EM_X86_64, {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE}},
    {EM_386, {R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE}},
    {EM_AARCH64, {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE}},
};

static enum treatment treatment_of(const struct elf_section *section)
{
    switch (section->type) {
    case SHT_NULL:
    case SHT_NOBITS:
        return DROP;
    case SHT_NOTE:
        return section->flags & SHF_ALLOC ? COPY : DROP;
    case SHT_DYNAMIC:
    case SHT_DYNSYM:
        return COPY;
    case SHT_REL:
    case SHT_RELA:
        return section->flags & SHF_ALLOC ? KEEP_CALL_SLOTS : DROP;
    default:
        for (size_t i = 0; i < COUNT_OF(copied_sections); i++)
            if (fnmatch(copied_sections[i], section->name, 0) == 0)
                return COPY;
        return DROP;
    }
}

static void treat(struct reduction *job, size_t index, enum treatment treatment)
{
    struct part *part = index && index < job->parts.count ? &job->parts.items[index] : NULL;

    if (part && part->section && part->section->type != SHT_NOBITS)
        part->treatment = treatment;
}

static const struct elf_section *keep_named(struct reduction *job, const char *name)
{
    const struct elf_section *section = elf_file_section(job->elf, name);

    if (section)
        treat(job, (size_t)(section - job->elf->sections.items), COPY);
    return section;
}

static void keep_go_tables(struct reduction *job)
{
    const struct elf_file *elf = job->elf;

    job->go_module = elf_file_section(elf, ".go.module");
    /* An external linker merges them into other sections. */
    if (elf_file_section(elf, ".go.buildinfo") && !elf_file_section(elf, ".gopclntab") &&
        !elf_file_section(elf, ".data.rel.ro.gopclntab")) {
        keep_named(job, ".data.rel.ro");
        job->go_module = job->go_module ?: keep_named(job, ".noptrdata");
    }
}

static void plan(struct reduction *job)
{
    const struct elf_file *elf = job->elf;

    array_each (section, &elf->sections) {
        array_push(&job->parts, (struct part){treatment_of(section), section->offset, section->size,
                                              section->info, section});
        if (section->type == SHT_SYMTAB)
            job->symbols = section;
    }
    if (job->symbols) {
        treat(job, job->symbols->link, KEEP_THEIR_NAMES);
        treat(job, (size_t)(job->symbols - elf->sections.items), KEEP_CODE_SYMBOLS);
    }
    array_each (section, &elf->sections)
        if (section->type == SHT_DYNSYM || section->type == SHT_DYNAMIC)
            treat(job, section->link, COPY);
    treat(job, elf->names_section, COPY);
    keep_go_tables(job);
    /* Relocations of this class have their addends in their slots. */
    if (elf->word_bytes == 4)
        keep_named(job, ".got.plt");
    array_push(&job->parts, (struct part){COPY, 0, elf->header_bytes});
    array_push(&job->parts, (struct part){COPY, elf->segments_offset, elf->segments_bytes});
}

static int compare_parts(const void *left, const void *right)
{
    return COMPARE(((const struct part *)left)->offset, ((const struct part *)right)->offset);
}

static bool check_plan(const struct reduction *job)
{
    const struct elf_file *elf = job->elf;
    ARRAY(struct part) wanted = {0};
    uint64_t end = 0, total = 0;
    bool overlap = false;

    array_push(&wanted, (struct part){COPY, elf->sections_offset,
                                      elf->sections.count * elf->section_header_bytes});
    array_each (part, &job->parts)
        if (part->treatment != DROP && part->size)
            array_push(&wanted, *part);
    array_sort(&wanted, compare_parts);
    array_each (part, &wanted) {
        overlap |= part->offset < end;
        end = part->offset + part->size;
        total += part->size;
    }
    array_free(&wanted);
    if (overlap)
        return fail(job->err, "it is a damaged ELF file: its sections overlap");
    if (total > ELF_MAX_REDUCED_BYTES)
        return fail(job->err, "its symbols and unwind tables take %s, and the limit is %s",
                    format_size(total).text, format_size(ELF_MAX_REDUCED_BYTES).text);
    return true;
}

static bool copy_range(const struct elf_file *elf, uint64_t offset, uint64_t size,
                       const struct elf_sink *sink, struct error *err)
{
    struct bytes bytes;

    for (uint64_t done = 0; done < size; done += bytes.size)
        if (!elf_file_bytes(elf, offset + done, MIN(size - done, ELF_PIECE_BYTES), &bytes, err) ||
            !sink->put(sink->context, offset + done, bytes, err))
            return false;
    return true;
}

static bool put_piece(struct reduction *job, uint64_t offset)
{
    return job->sink->put(job->sink->context, offset, buffer_bytes(&job->piece), job->err);
}

/* The whole rows that follow the first `*done` bytes of a table; none at its end. */
static bool next_rows(const struct reduction *job, const struct elf_section *table,
                      size_t row_bytes, uint64_t *done, struct cursor *rows)
{
    size_t size = MIN(table->size - *done, ELF_PIECE_BYTES) / row_bytes * row_bytes;
    struct bytes bytes;

    if (!elf_file_bytes(job->elf, table->offset + *done, size, &bytes, job->err))
        return false;
    *rows = cursor_over(bytes);
    *done += size;
    return true;
}

static size_t row_bytes_of(const struct elf_file *elf, const struct elf_section *table)
{
    if (table->type == SHT_SYMTAB)
        return elf->word_bytes == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    return elf->word_bytes * (table->type == SHT_RELA ? 3 : 2);
}

/* Data among code counts too, since it ends a label that has no size. */
static bool is_code_symbol(const struct elf_file *elf, struct bytes row)
{
    struct cursor symbol = cursor_over(row);

    cursor_seek(&symbol, elf->word_bytes == 8 ? offsetof(Elf64_Sym, st_shndx)
                                              : offsetof(Elf32_Sym, st_shndx));

    uint16_t section = cursor_u16(&symbol);

    return section < elf->sections.count && (elf->sections.items[section].flags & SHF_EXECINSTR);
}

static bool is_wanted_relocation(const struct reduction *job, struct bytes row)
{
    const struct elf_file *elf = job->elf;
    struct cursor relocation = cursor_over(row);
    uint64_t slot = cursor_number(&relocation, elf->word_bytes);

    if (job->go_module && slot - job->go_module->address < job->go_module->size)
        return true;

    uint32_t type = elf->word_bytes == 8 ? cursor_u32(&relocation) : cursor_u8(&relocation);

    for (size_t i = 0; i < COUNT_OF(call_slots); i++)
        if (call_slots[i].machine == elf->machine)
            return type == call_slots[i].types[0] || type == call_slots[i].types[1] ||
                   type == call_slots[i].types[2];
    return true;
}

static bool filter_rows(struct reduction *job, const struct elf_section *table, struct part *part)
{
    bool symbols = part->treatment == KEEP_CODE_SYMBOLS;
    size_t row_bytes = row_bytes_of(job->elf, table);
    struct cursor rows;

    part->size = 0;
    if (symbols)
        part->info = 0; /* the number of local symbols */
    for (uint64_t done = 0, index = 0; table->size - done >= row_bytes;) {
        if (!next_rows(job, table, row_bytes, &done, &rows))
            return false;
        for (job->piece.size = 0; cursor_left(&rows); index++) {
            struct bytes row = cursor_bytes(&rows, row_bytes);

            if (symbols ? index && !is_code_symbol(job->elf, row) : !is_wanted_relocation(job, row))
                continue;
            buffer_put(&job->piece, row.data, row.size);
            part->info += symbols && index < table->info;
        }
        if (!put_piece(job, part->offset + part->size))
            return false;
        part->size += job->piece.size;
    }
    return true;
}

static bool mark_names(const struct reduction *job, uint64_t window_start, uint8_t *starts)
{
    size_t row_bytes = row_bytes_of(job->elf, job->symbols);
    struct cursor rows;

    for (uint64_t done = 0; job->symbols->size - done >= row_bytes;) {
        if (!next_rows(job, job->symbols, row_bytes, &done, &rows))
            return false;
        while (cursor_left(&rows)) {
            struct cursor symbol = cursor_over(cursor_bytes(&rows, row_bytes));
            uint64_t at = cursor_u32(&symbol) - window_start;

            if (at < WINDOW_BYTES &&
                is_code_symbol(job->elf, (struct bytes){symbol.data, row_bytes}))
                starts[at / 8] |= (uint8_t)(1 << at % 8);
        }
    }
    return true;
}

/* Other names become zeros, which compress to nothing, so that no symbol has to be rewritten. */
static bool filter_names(struct reduction *job, const struct elf_section *table)
{
    size_t map_bytes = MIN(table->size, WINDOW_BYTES) / 8 + 1;
    uint8_t *starts = memory_alloc(WINDOW_BYTES / 8 + 1);
    bool ok = true, in_name = false;
    struct cursor text;

    for (uint64_t done = 0; ok && done < table->size;) {
        uint64_t offset = table->offset + done, at = done % WINDOW_BYTES;

        ok = (at || mark_names(job, done, memset(starts, 0, map_bytes))) &&
             next_rows(job, table, 1, &done, &text);
        if (!ok)
            break;

        job->piece.size = 0;

        uint8_t *out = buffer_room(&job->piece, text.size);

        for (size_t i = 0; i < text.size; i++, at++) {
            in_name = (in_name || (starts[at / 8] >> at % 8 & 1)) && text.data[i];
            out[i] = in_name ? text.data[i] : 0;
        }
        job->piece.size = text.size;
        ok = put_piece(job, offset);
    }
    free(starts);
    return ok;
}

static bool write_part(struct reduction *job, struct part *part)
{
    switch (part->treatment) {
    case DROP:
        break;
    case COPY:
        return copy_range(job->elf, part->offset, part->size, job->sink, job->err);
    case KEEP_CODE_SYMBOLS:
    case KEEP_CALL_SLOTS:
        return filter_rows(job, part->section, part);
    case KEEP_THEIR_NAMES:
        return !job->symbols || filter_names(job, part->section);
    }
    return true;
}

static bool write_section_table(struct reduction *job)
{
    const struct elf_file *elf = job->elf;
    size_t row_bytes = elf->section_header_bytes;
    bool wide = elf->word_bytes == 8;
    const uint32_t no_bits = SHT_NOBITS;
    struct bytes table;

    if (!elf_file_bytes(elf, elf->sections_offset, elf->sections.count * row_bytes, &table,
                        job->err))
        return false;
    job->piece.size = 0;

    uint8_t *rows = memcpy(buffer_room(&job->piece, table.size), table.data, table.size);

    job->piece.size = table.size;
    for (size_t i = 1; i < elf->sections.count; i++) {
        const struct part *part = &job->parts.items[i];
        uint8_t *row = rows + i * row_bytes;

        if (part->treatment == DROP)
            memcpy(row + offsetof(Elf64_Shdr, sh_type), &no_bits, sizeof no_bits);
        memcpy(row + (wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size)),
               &part->size, elf->word_bytes);
        memcpy(row + (wide ? offsetof(Elf64_Shdr, sh_info) : offsetof(Elf32_Shdr, sh_info)),
               &part->info, sizeof part->info);
    }
    return put_piece(job, elf->sections_offset);
}

/* Readers check each section against the file's size, so the copy must be as long as the file. */
static bool write_last_byte(struct reduction *job)
{
    const struct elf_file *elf = job->elf;
    uint64_t end = elf->sections_offset + elf->sections.count * elf->section_header_bytes;

    array_each (part, &job->parts)
        if (part->treatment != DROP && part->size)
            end = MAX(end, part->offset + part->size);
    job->piece.size = 0;
    buffer_put_u8(&job->piece, 0);
    return end >= elf->source.size || put_piece(job, elf->source.size - 1);
}

bool elf_copy_reduced(const struct elf_file *elf, const struct elf_sink *sink, struct error *err)
{
    struct reduction job = {.elf = elf, .sink = sink, .err = err};

    plan(&job);

    bool ok = check_plan(&job);

    array_each (part, &job.parts)
        ok = ok && write_part(&job, part);
    ok = ok && write_section_table(&job) && write_last_byte(&job);
    array_free(&job.parts);
    buffer_free(&job.piece);
    return ok;
}

bool elf_copy_whole(const struct elf_file *elf, const struct elf_sink *sink, struct error *err)
{
    return copy_range(elf, 0, elf->source.size, sink, err);
}
