#include "convert/names/elf/vdso.h"

#include "format/support/text.h"

/* 0 unless the function is one jump, perhaps after an endbr64. */
static uint64_t jump_target(const struct elf_file *file, const struct symbol *symbol)
{
    enum { NEAR_JUMP = 0xe9, SHORT_JUMP = 0xeb, ENDBR_BYTES = 4, MAX_JUMP_BYTES = 5 };
    struct cursor code =
        cursor_over(bytes_slice(elf_file_bytes_at(file, symbol->start), 0, symbol->size));

    if (symbol->size > MAX_JUMP_BYTES)
        cursor_skip(&code, ENDBR_BYTES);

    unsigned opcode = cursor_u8(&code);
    int64_t distance = opcode == SHORT_JUMP ? (int8_t)cursor_u8(&code) : (int32_t)cursor_u32(&code);

    if ((opcode != NEAR_JUMP && opcode != SHORT_JUMP) || code.failed || cursor_left(&code))
        return 0;
    return symbol->start + symbol->size + (uint64_t)distance;
}

/* From .eh_frame_hdr, which pairs the start of each function with its entry in .eh_frame. */
static uint64_t size_of_function(const struct elf_file *file, uint64_t start)
{
    enum { USUAL_ENCODINGS = 0x3b031b01 };
    const struct elf_section *index = elf_file_section(file, ".eh_frame_hdr");
    struct cursor table = cursor_over(index ? index->stored : (struct bytes){0});

    if (!index || cursor_u32(&table) != USUAL_ENCODINGS)
        return 0;
    cursor_skip(&table, 2 * sizeof(uint32_t)); /* where .eh_frame is; the number of pairs */
    while (cursor_left(&table)) {
        uint64_t function = index->address + (uint64_t)(int32_t)cursor_u32(&table);
        uint64_t entry = index->address + (uint64_t)(int32_t)cursor_u32(&table);

        if (function == start) {
            struct cursor fields = cursor_over(elf_file_bytes_at(file, entry));

            cursor_skip(&fields, 3 * sizeof(uint32_t)); /* its length, its CIE, the start */
            return cursor_u32(&fields);
        }
    }
    return 0;
}

void vdso_name_bodies(const struct elf_file *file, struct symbol_table *functions)
{
    enum { MAX_VDSO_BYTES = 1 << 16 };
    struct symbol_table bodies = {0};

    if (file->machine != EM_X86_64 || file->bytes.size > MAX_VDSO_BYTES)
        return;
    array_each (symbol, &functions->symbols) {
        struct symbol body = *symbol;

        body.start = starts_with(symbol->name, "__vdso_") ? jump_target(file, symbol) : 0;
        body.size = body.start ? size_of_function(file, body.start) : 0;
        if (body.size && !symbol_table_at(functions, body.start))
            array_push(&bodies.symbols, body);
    }
    array_each (body, &bodies.symbols)
        array_push(&functions->symbols, *body);
    symbol_table_free(&bodies);
    symbol_table_finish(functions);
}
