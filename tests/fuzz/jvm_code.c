/* A list of methods, one piece of a JVM's code with its notes and scopes, and a stack. */
#include "format/support/cursor.h"
#include "tests/unit/convert/made_up_jvm.h"

enum { CODE_START = 0x100, MAX_WALKS = 48, PC = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct bytes take_part(struct cursor *input)
{
    size_t size = cursor_u8(input);

    return cursor_bytes(input, MIN(size, cursor_left(input)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"LC;.m()V",      "I2C/C2I adapters", "_linkToStatic",
                                        "SafepointBlob", "ExceptionBlob",    "vtable chunks"};
    struct cursor input = cursor_over((struct bytes){data, size});
    const char *name = names[cursor_u8(&input) % COUNT_OF(names)];
    uint32_t numbers[sizeof(struct jvm_frame_notes) / sizeof(uint32_t)];
    struct jvm_frame_notes notes;
    struct made_up_jvm jvm;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = (uint32_t)cursor_varint(&input);
    memcpy(&notes, numbers, sizeof notes);
    jvm_begin(&jvm);
    jvm_put_record(jvm.dump, JITDUMP_METHODS, 1, take_part(&input));

    struct bytes ranges = take_part(&input), code = take_part(&input);
    uint64_t stack[REGISTER_COUNT], registers[REGISTER_COUNT];

    jvm_put_code(jvm.dump, 1, CODE_START, name, notes, ranges, code);
    jvm_load(&jvm);
    /* Two bytes make a word: a small address, or one in the stack. */
    for (size_t i = 0; i < COUNT_OF(stack); i++) {
        uint16_t word = cursor_u16(&input);

        registers[i] = stack[i] = word & 0x8000 ? JVM_STACK + (word & 0x1f8) : word;
    }
    for (size_t offset = 0; offset < MIN(code.size, MAX_WALKS); offset++) {
        registers[PC] = CODE_START + offset;
        jvm_walk(&jvm, registers, (struct bytes){(uint8_t *)stack, sizeof stack});
    }
    jvm_free(&jvm);
    return 0;
}
