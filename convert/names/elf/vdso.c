#include "convert/names/elf/vdso.h"

#include "convert/names/elf/function_index.h"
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

void vdso_name_bodies(const struct elf_file *file, struct symbol_table *functions)
{
    struct symbol_table bodies = {0};

    if (file->machine != EM_X86_64)
        return;
    array_each (symbol, &functions->symbols) {
        uint64_t target = starts_with(symbol->name, "__vdso_") ? jump_target(file, symbol) : 0;

        if (!target || symbol_table_at(functions, target).name)
            continue;

        struct function_extent body = elf_function_from(file, target);

        if (body.start == target)
            array_push(&bodies.symbols, (struct symbol){body.start, body.size, symbol->name});
    }
    if (!bodies.symbols.count)
        return;
    array_each (body, &bodies.symbols)
        array_push(&functions->symbols, *body);
    symbol_table_free(&bodies);
    symbol_table_finish(functions);
}
