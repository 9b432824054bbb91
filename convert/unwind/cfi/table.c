#include "convert/unwind/cfi/table.h"

#include <dwarf.h>

enum { ENCODING_FORM = 0x0f, ENCODING_BASE = 0x70, MAX_AUGMENTATION_LETTERS = 16 };

static uint64_t read_encoded_number(struct cursor *cursor, uint8_t encoding, uint8_t word_bytes)
{
    switch (encoding & ENCODING_FORM) {
    case DW_EH_PE_absptr:
        return cursor_number(cursor, word_bytes);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_signed_varint(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

uint64_t cfi_read_pointer(const struct cfi_table *table, struct cursor *cursor, uint8_t encoding)
{
    uint64_t base = 0;

    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        base = table->section.address + cursor->offset;
    else if (encoding & ENCODING_BASE)
        cursor->failed = true;
    return base + read_encoded_number(cursor, encoding, table->word_bytes);
}

/* A CIE or an FDE. */
struct record {
    struct cursor body; /* after the id, and up to the record's end */
    bool is_cie;
    uint64_t cie_offset;
};

static bool read_record(const struct cfi_table *table, uint64_t offset, struct record *record)
{
    struct cursor cursor = cursor_over(table->section.bytes);

    cursor_seek(&cursor, offset);

    uint64_t length = cursor_u32(&cursor);
    bool wide = length == UINT32_MAX;

    if (wide)
        length = cursor_u64(&cursor);
    if (cursor.failed || length > cursor_left(&cursor))
        return false;
    cursor.size = cursor.offset + length;

    uint64_t id_offset = cursor.offset;
    uint64_t id = cursor_number(&cursor, wide && table->is_debug_frame ? 8 : 4);

    if (table->is_debug_frame)
        *record = (struct record){cursor, id == (wide ? UINT64_MAX : UINT32_MAX), id};
    else
        *record = (struct record){cursor, id == 0, id_offset - id};
    return true;
}

static void read_augmentation(const struct cfi_table *table, const char *letters,
                              struct cursor *cie, struct cfi_entry *entry)
{
    struct cursor data = cursor_over(cursor_bytes(cie, cursor_varint(cie)));

    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'P')
            read_encoded_number(&data, cursor_u8(&data), table->word_bytes);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* arm64's signing key and memory tags */
            break;
    }
    cie->failed |= data.failed;
}

/* `sized` tells whether its FDEs have augmentation data. */
static bool read_cie(const struct cfi_table *table, uint64_t offset, struct cfi_entry *entry,
                     bool *sized)
{
    struct record record;

    if (!read_record(table, offset, &record) || !record.is_cie)
        return false;

    struct cursor cie = record.body;
    uint8_t version = cursor_u8(&cie);

    /* Every FDE comes here, so an endless string would make the index take quadratic time. */
    cie.size = MIN(cie.size, cie.offset + MAX_AUGMENTATION_LETTERS);

    const char *letters = cursor_string(&cie);

    cie.size = record.body.size;
    *sized = letters[0] == 'z';
    if ((version != 1 && version != 3 && version != 4) || (letters[0] && !*sized))
        return false;
    if (version == 4 && (cursor_u8(&cie) != table->word_bytes || cursor_u8(&cie) != 0))
        return false;
    *entry = (struct cfi_entry){.pointer_encoding = DW_EH_PE_absptr};
    entry->code_alignment = cursor_varint(&cie);
    entry->data_alignment = cursor_signed_varint(&cie);
    entry->return_column = version == 1 ? cursor_u8(&cie) : cursor_varint(&cie);
    if (*sized)
        read_augmentation(table, letters + 1, &cie, entry);
    entry->initial_instructions = cie;
    return !cie.failed;
}

static bool read_fde(const struct cfi_table *table, struct record *record, struct cfi_entry *entry)
{
    struct cursor *fde = &record->body;
    bool sized;

    if (record->is_cie || fde->failed || !read_cie(table, record->cie_offset, entry, &sized))
        return false;
    entry->start = cfi_read_pointer(table, fde, entry->pointer_encoding);
    entry->size = read_encoded_number(fde, entry->pointer_encoding, table->word_bytes);
    if (sized)
        cursor_skip(fde, cursor_varint(fde));
    entry->instructions = *fde;
    return !fde->failed;
}

static bool adopt_search_table(struct cfi_table *table, struct image_section header)
{
    struct cursor cursor = cursor_over(header.bytes);
    uint8_t version = cursor_u8(&cursor);
    uint8_t section_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);

    if (version != 1 || cursor_u8(&cursor) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    read_encoded_number(&cursor, section_encoding, table->word_bytes);

    uint64_t count = read_encoded_number(&cursor, count_encoding, table->word_bytes);

    if (!count || count > cursor_left(&cursor) / 8)
        return false;
    table->search_table = cursor_bytes(&cursor, count * 8);
    table->search_base = header.address;
    return true;
}

static int compare_index_entries(const void *left, const void *right)
{
    const struct cfi_index_entry *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->offset, b->offset);
}

void cfi_table_index(struct cfi_table *table, struct image_section header)
{
    struct record record;
    struct cfi_entry entry;

    if (adopt_search_table(table, header))
        return;
    for (uint64_t offset = 0; read_record(table, offset, &record); offset = record.body.size) {
        if (record.body.failed && !table->is_debug_frame)
            break; /* the terminator */
        /* The linker leaves the entries of discarded functions in .debug_frame, at address 0. */
        if (read_fde(table, &record, &entry) && entry.size && entry.start)
            array_push(&table->index, (struct cfi_index_entry){entry.start, offset});
    }
    array_sort(&table->index, compare_index_entries);
}

void cfi_table_free(struct cfi_table *table)
{
    array_free(&table->index);
}

static struct cfi_index_entry index_entry(const struct cfi_table *table, size_t index)
{
    if (!table->search_table.size)
        return table->index.items[index];

    uint64_t pair = word_at(table->search_table, index);

    return (struct cfi_index_entry){
        .start = table->search_base + (uint64_t)(int32_t)pair,
        .offset = table->search_base + (uint64_t)(int32_t)(pair >> 32) - table->section.address,
    };
}

bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry)
{
    size_t count = table->search_table.size / 8 + table->index.count;
    size_t after = first_index_where(i, count, index_entry(table, i).start > address);
    struct record record;

    return after && read_record(table, index_entry(table, after - 1).offset, &record) &&
           read_fde(table, &record, entry) && address - entry->start < entry->size;
}
