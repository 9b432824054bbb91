#include "record/bundler/reduce.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "record/bundler/sections.h"

#define MAX_TABLES_BYTES (512 * MIB)

enum { PIECE_BYTES = 128 << 10, MAX_SECTIONS = 4096, MAX_HEADER_SECTION_BYTES = 16 << 10 };

/* The order in which parts are copied. */
enum urgency { URGENT_HEADER, URGENT_NAMES, URGENT_RULES, URGENT_NOT };

struct part {
    enum urgency urgency;
    enum treatment treatment;
    uint64_t offset;
    struct bytes source;
    const struct elf_section *section; /* or NULL */
};

struct reduction {
    const struct elf_file *elf;
    enum reduction_level level;
    struct section_choice choice;
    ARRAY(struct part) parts;

    /* These need a pass over the tables, which a file that turns out to be known is spared. */
    bool is_measured;
    uint64_t size;
    reduced_pieces headers;
    struct buffer file_header, section_table;
    uint8_t *name_starts; /* a bit for each byte of the symbols' strings */

    size_t next_part;
    uint64_t read_bytes, written_bytes; /* of that part */
    struct buffer piece;
};

bool reduction_is_possible(const struct elf_file *elf)
{
    const struct elf_section *names = elf_file_section_at(elf, elf->names_section);

    return !elf->damage && elf->sections.count <= MAX_SECTIONS && names && names->stored.size;
}

static bool holds_names(const struct elf_section *section)
{
    return section->type == SHT_SYMTAB || section->type == SHT_DYNSYM ||
           section->type == SHT_STRTAB || section->type == SHT_GNU_versym ||
           strstr(section->name, "gopclntab") || starts_with(section->name, ".go.") ||
           same_string(section->name, ".gnu_debugdata");
}

static enum urgency urgency_of(const struct elf_file *elf, const struct elf_section *section)
{
    bool is_header =
        section->type == SHT_NOTE || section == elf_file_section_at(elf, elf->names_section);

    if (is_header && section->size <= MAX_HEADER_SECTION_BYTES)
        return URGENT_HEADER;
    return holds_names(section) ? URGENT_NAMES : URGENT_RULES;
}

static void add_range(struct reduction *reduction, enum urgency urgency, uint64_t offset,
                      uint64_t size)
{
    struct bytes source = bytes_slice(reduction->elf->bytes, offset, size);

    if (source.size)
        array_push(&reduction->parts, (struct part){urgency, COPY, offset, source});
}

static void add_sections(struct reduction *reduction)
{
    const struct elf_file *elf = reduction->elf;

    reduction->choice = sections_choose(elf);
    add_range(reduction, URGENT_HEADER, elf->sections_offset,
              elf->sections.count * elf->section_header_bytes);
    for (size_t i = 0; i < elf->sections.count; i++) {
        const struct elf_section *section = &elf->sections.items[i];
        enum treatment treatment = reduction->choice.treatments[i];

        if (treatment != DROP)
            array_push(&reduction->parts,
                       (struct part){urgency_of(elf, section),
                                     reduction->level == KEEP_ALL ? COPY : treatment,
                                     section->offset, section->stored, section});
    }
}

static int compare_offsets(const void *left, const void *right)
{
    return COMPARE(((const struct part *)left)->offset, ((const struct part *)right)->offset);
}

static int compare_urgencies(const void *left, const void *right)
{
    const struct part *a = left, *b = right;

    return COMPARE(a->urgency, b->urgency) ?: compare_offsets(a, b);
}

/* False if parts overlap. With KEEP_ALL, adds what lies between them. */
static bool fill_gaps(struct reduction *reduction)
{
    uint64_t end = 0, file_bytes = reduction->elf->bytes.size;

    array_sort(&reduction->parts, compare_offsets);
    for (size_t i = 0, count = reduction->parts.count; i < count; i++) {
        struct part part = reduction->parts.items[i];

        if (part.offset < end)
            return false;
        if (reduction->level == KEEP_ALL)
            add_range(reduction, URGENT_NOT, end, part.offset - end);
        end = part.offset + part.source.size;
    }
    if (reduction->level == KEEP_ALL)
        add_range(reduction, URGENT_NOT, end, file_bytes - end);
    return true;
}

static bool plan(struct reduction *reduction, bool by_sections)
{
    const struct elf_file *elf = reduction->elf;

    reduction->parts.count = 0;
    add_range(reduction, URGENT_HEADER, 0, elf->header_bytes);
    add_range(reduction, URGENT_HEADER, elf->segments_offset, elf->segments_bytes);
    if (by_sections)
        add_sections(reduction);
    return fill_gaps(reduction);
}

static bool check_size(const struct reduction *reduction, struct error *err)
{
    uint64_t total = 0;

    array_each (part, &reduction->parts)
        total += part->source.size;
    return reduction->level == KEEP_ALL || total <= MAX_TABLES_BYTES ||
           fail(err, "its symbols and unwind tables take %s, and the limit is %s",
                format_size(total).text, format_size(MAX_TABLES_BYTES).text);
}

struct reduction *reduction_new(const struct elf_file *elf, enum reduction_level level,
                                struct error *err)
{
    struct reduction *reduction = NEW(struct reduction);

    reduction->elf = elf;
    reduction->level = level;

    bool ok = plan(reduction, level != KEEP_LAYOUT && reduction_is_possible(elf)) ||
              (level == KEEP_ALL && plan(reduction, false)) ||
              fail(err, "it is a damaged ELF file: its sections overlap");

    if (ok && check_size(reduction, err)) {
        array_sort(&reduction->parts, compare_urgencies);
        return reduction;
    }
    reduction_free(reduction);
    return NULL;
}

void reduction_free(struct reduction *reduction)
{
    if (!reduction)
        return;
    free(reduction->choice.treatments);
    free(reduction->name_starts);
    array_free(&reduction->parts);
    array_free(&reduction->headers);
    buffer_free(&reduction->file_header);
    buffer_free(&reduction->section_table);
    buffer_free(&reduction->piece);
    free(reduction);
}

void reduction_list_sources(const struct reduction *reduction, byte_ranges *ranges)
{
    array_each (part, &reduction->parts)
        array_push(ranges, part->source);
}

static size_t field_offset(const struct elf_file *elf, size_t wide, size_t narrow)
{
    return elf->word_size == 8 ? wide : narrow;
}

#define SECTION_FIELD(elf, name)                                                                   \
    field_offset(elf, offsetof(Elf64_Shdr, name), offsetof(Elf32_Shdr, name))
#define HEADER_FIELD(elf, name)                                                                    \
    field_offset(elf, offsetof(Elf64_Ehdr, name), offsetof(Elf32_Ehdr, name))

static uint8_t *section_row(const struct reduction *reduction, const struct elf_section *section)
{
    return reduction->section_table.data + (size_t)(section - reduction->elf->sections.items) *
                                               reduction->elf->section_header_bytes;
}

static void mark_name(struct reduction *reduction, const struct elf_section *strings,
                      struct bytes symbol)
{
    struct cursor cursor = cursor_over(symbol);
    uint32_t start = cursor_u32(&cursor);

    if (strings && reduction->name_starts && start < strings->stored.size)
        reduction->name_starts[start / 8] |= (uint8_t)(1 << start % 8);
}

/*
 * Returns the size that the table has without the rows that it drops, and notes that in its header.
 */
static uint64_t measure_table(struct reduction *reduction, const struct elf_section *table)
{
    const struct elf_file *elf = reduction->elf;
    const struct elf_section *strings = elf_file_section_at(elf, table->link);
    size_t row_bytes = section_row_bytes(elf, table);
    uint32_t local_count = 0;
    uint64_t size = 0;

    if (table == reduction->choice.symbols && strings)
        reduction->name_starts = memory_zeroed(strings->stored.size / 8 + 1, 1);
    for (size_t i = 0; i < table->stored.size / row_bytes; i++) {
        if (!section_keeps_row(&reduction->choice, table, i))
            continue;
        size += row_bytes;
        local_count += i < table->info;
        if (table == reduction->choice.symbols)
            mark_name(reduction, strings, bytes_from(table->stored, i * row_bytes));
    }
    memcpy(section_row(reduction, table) + SECTION_FIELD(elf, sh_size), &size, elf->word_size);
    if (table == reduction->choice.symbols)
        memcpy(section_row(reduction, table) + SECTION_FIELD(elf, sh_info), &local_count,
               sizeof local_count);
    return size;
}

/* The headers as the copy has them: without the dropped sections, or without any. */
static struct bytes rewrite_header(struct reduction *reduction, const struct part *part)
{
    const struct elf_file *elf = reduction->elf;
    const uint32_t no_bits = SHT_NOBITS;

    if (reduction->level == KEEP_LAYOUT && !part->offset) {
        buffer_put(&reduction->file_header, part->source.data, part->source.size);
        memset(reduction->file_header.data + HEADER_FIELD(elf, e_shoff), 0, elf->word_size);
        memset(reduction->file_header.data + HEADER_FIELD(elf, e_shnum), 0, 2 * sizeof(Elf64_Half));
        return buffer_bytes(&reduction->file_header);
    }
    if (reduction->level != KEEP_TABLES || part->section || part->offset != elf->sections_offset)
        return part->source;
    buffer_put(&reduction->section_table, part->source.data, part->source.size);
    for (size_t i = 1; i < elf->sections.count; i++)
        if (reduction->choice.treatments[i] == DROP)
            memcpy(section_row(reduction, &elf->sections.items[i]) + SECTION_FIELD(elf, sh_type),
                   &no_bits, sizeof no_bits);
    return buffer_bytes(&reduction->section_table);
}

static bool filters_rows(const struct part *part)
{
    return part->treatment == KEEP_CODE_SYMBOLS || part->treatment == KEEP_CALL_SLOTS;
}

static void measure(struct reduction *reduction)
{
    if (reduction->is_measured)
        return;
    reduction->is_measured = true;
    array_each (part, &reduction->parts) {
        if (part->urgency == URGENT_HEADER && part->treatment == COPY) {
            array_push(&reduction->headers,
                       (struct reduced_piece){part->offset, rewrite_header(reduction, part)});
            part->source.size = 0;
            reduction->size += array_last(&reduction->headers)->bytes.size;
        }
    }
    array_each (part, &reduction->parts)
        reduction->size +=
            filters_rows(part) ? measure_table(reduction, part->section) : part->source.size;
}

const reduced_pieces *reduction_headers(struct reduction *reduction)
{
    measure(reduction);
    return &reduction->headers;
}

uint64_t reduction_size(struct reduction *reduction)
{
    measure(reduction);
    return reduction->size;
}

bool reduction_is_done(struct reduction *reduction)
{
    measure(reduction);
    while (reduction->next_part < reduction->parts.count &&
           reduction->read_bytes == reduction->parts.items[reduction->next_part].source.size) {
        reduction->next_part++;
        reduction->read_bytes = reduction->written_bytes = 0;
    }
    return reduction->next_part == reduction->parts.count;
}

bool reduction_has_names_done(struct reduction *reduction)
{
    return reduction_is_done(reduction) ||
           reduction->parts.items[reduction->next_part].urgency > URGENT_NAMES;
}

/* Of whole records of call frame information, unless the first is too long. */
static size_t length_of_rules(struct bytes rules)
{
    struct cursor cursor = cursor_over(rules);
    size_t length = 0;

    for (; cursor_left(&cursor); length = cursor.failed ? length : cursor.offset)
        cursor_skip(&cursor, cursor_u32(&cursor));
    return length;
}

/* How much of the `rest` of a part goes into its next piece. */
static size_t next_length(const struct reduction *reduction, const struct part *part,
                          struct bytes rest)
{
    const struct elf_section *section = part->section;
    size_t length = 0;

    if (rest.size <= PIECE_BYTES)
        return rest.size;
    if (section && (section->type == SHT_STRTAB || part->treatment == KEEP_THEIR_NAMES)) {
        const uint8_t *end = memrchr(rest.data, 0, PIECE_BYTES);

        length = end ? (size_t)(end + 1 - rest.data) : 0;
    } else if (section && same_string(section->name, ".eh_frame")) {
        length = length_of_rules((struct bytes){rest.data, PIECE_BYTES});
    } else if (section) {
        length = PIECE_BYTES - PIECE_BYTES % section_row_bytes(reduction->elf, section);
    }
    return length ?: PIECE_BYTES;
}

static void filter_rows(struct reduction *reduction, const struct elf_section *table,
                        struct bytes rows)
{
    size_t row_bytes = section_row_bytes(reduction->elf, table);

    for (size_t i = 0; i < rows.size / row_bytes; i++)
        if (section_keeps_row(&reduction->choice, table, reduction->read_bytes / row_bytes + i))
            buffer_put(&reduction->piece, rows.data + i * row_bytes, row_bytes);
}

/* Other names become zeros, which compress to nothing, so that no symbol has to be rewritten. */
static void filter_names(struct reduction *reduction, struct bytes text)
{
    uint8_t *out = memset(buffer_room(&reduction->piece, text.size), 0, text.size);

    reduction->piece.size = text.size;
    for (size_t i = 0; reduction->name_starts && i < text.size;) {
        uint64_t at = reduction->read_bytes + i;
        unsigned starts = reduction->name_starts[at / 8] >> at % 8;

        if (starts & 1) {
            size_t length = strnlen((const char *)text.data + i, text.size - i);

            memcpy(out + i, text.data + i, length);
            i += length + 1;
        } else {
            i += starts ? (size_t)__builtin_ctz(starts) : 8 - at % 8;
        }
    }
}

struct reduced_piece reduction_next(struct reduction *reduction)
{
    const struct part *part = &reduction->parts.items[reduction->next_part];
    struct bytes source = bytes_from(part->source, reduction->read_bytes);
    struct reduced_piece piece = {part->offset + reduction->written_bytes};

    source.size = next_length(reduction, part, source);
    reduction->piece.size = 0;
    if (filters_rows(part))
        filter_rows(reduction, part->section, source);
    else if (part->treatment == KEEP_THEIR_NAMES)
        filter_names(reduction, source);
    piece.bytes = part->treatment == COPY ? source : buffer_bytes(&reduction->piece);
    reduction->read_bytes += source.size;
    reduction->written_bytes += piece.bytes.size;
    return piece;
}
