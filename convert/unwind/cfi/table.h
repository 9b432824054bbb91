/* A section of call frame information, .eh_frame or .debug_frame, and the entries in it. */
#pragma once

#include "convert/names/image.h"
#include "format/kernel_record.h"

/* A zeroed table is empty. Immutable once it is indexed. */
struct cfi_table {
    struct image_section section;
    bool is_debug_frame;
    uint8_t word_bytes;
    /* The linker's sorted pairs of 32-bit offsets from `search_base`; or else `index`. */
    struct bytes search_table;
    uint64_t search_base;
    ARRAY(struct cfi_index_entry {
        uint64_t start;
        uint64_t offset;
    }) index;
};

/* What an FDE and its CIE say of one range of code. */
struct cfi_entry {
    uint64_t start, size;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    /* Their offsets are those in the section. */
    struct cursor initial_instructions, instructions;
};

/* Makes the table searchable: through `header`, .eh_frame_hdr, if that serves, or by one pass. */
void cfi_table_index(struct cfi_table *table, struct image_section header);
void cfi_table_free(struct cfi_table *table);

/* False if no well-formed entry covers `address`. */
bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry);

/* Reads a DW_EH_PE_* pointer from a cursor whose offsets are those in `table`'s section. */
uint64_t cfi_read_pointer(const struct cfi_table *table, struct cursor *cursor, uint8_t encoding);
