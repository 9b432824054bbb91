#include "convert/names/elf/function_index.h"

/* Version 1, with 32-bit numbers throughout. No linker writes another form. */
enum { USUAL_ENCODINGS = 0x3b031b01 };

/* After these come pairs: a function's start, and its entry in .eh_frame. */
enum { ENCODINGS, RULES, PAIR_COUNT, FIRST_PAIR };

struct function_index {
    struct bytes words;
    uint64_t address;
};

static int32_t word_at(const struct function_index *index, size_t number)
{
    struct cursor cursor = cursor_over(bytes_from(index->words, number * sizeof(int32_t)));

    return (int32_t)cursor_u32(&cursor);
}

static uint64_t address_at(const struct function_index *index, size_t number)
{
    return index->address + (uint64_t)word_at(index, number);
}

static bool find_index(const struct elf_file *file, struct function_index *index)
{
    const struct elf_segment *segment = elf_file_segment(file, PT_GNU_EH_FRAME);

    if (!segment)
        return false;
    index->words = bytes_slice(elf_file_bytes_at(file, segment->address), 0, segment->memory_size);
    index->address = segment->address;
    return index->words.size >= FIRST_PAIR * sizeof(int32_t) &&
           word_at(index, ENCODINGS) == USUAL_ENCODINGS;
}

struct function_extent elf_function_from(const struct elf_file *file, uint64_t address)
{
    struct function_index index;

    if (!find_index(file, &index))
        return (struct function_extent){0};

    size_t count = (index.words.size / sizeof(int32_t) - FIRST_PAIR) / 2;

    count = MIN(count, (uint32_t)word_at(&index, PAIR_COUNT));

    size_t pair = first_index_where(i, count, address_at(&index, FIRST_PAIR + 2 * i) >= address);

    if (pair == count)
        return (struct function_extent){0};

    struct cursor entry =
        cursor_over(elf_file_bytes_at(file, address_at(&index, FIRST_PAIR + 2 * pair + 1)));

    cursor_skip(&entry, 3 * sizeof(uint32_t)); /* its length, its CIE, the start */
    return (struct function_extent){address_at(&index, FIRST_PAIR + 2 * pair), cursor_u32(&entry)};
}

uint64_t elf_unwind_rules_address(const struct elf_file *file)
{
    struct function_index index;

    return find_index(file, &index) ? address_at(&index, RULES) + RULES * sizeof(int32_t) : 0;
}
