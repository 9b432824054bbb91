#include "convert/runtime/jvm/x86_instruction.h"

#include "tests/unit/test.h"

#define CODE(text)                                                                                 \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

static const struct {
    struct bytes code;
    struct x86_instruction is; /* but for its size */
} instructions[] = {
    {CODE("\x41\x55"), {.effect = X86_PUSH, X86_R13}},
    {CODE("\x68\xf7\xff\xff\xff"), {.effect = X86_PUSH, X86_NO_REGISTER}},
    {CODE("\x48\x81\xec\x18\x01\x00\x00"),
     {.effect = X86_ADDRESS, X86_RSP, X86_RSP, .offset = -280}},
    {CODE("\x4c\x8d\x6c\x24\x08"), {.effect = X86_ADDRESS, X86_R13, X86_RSP, .offset = 8}},
    {CODE("\x48\x89\x6c\x24\x10"), {.effect = X86_STORE, X86_RBP, X86_RSP, .offset = 16}},
    {CODE("\x48\x8b\x5d\xe8"), {.effect = X86_LOAD, X86_RBX, X86_RBP, .offset = -24}},
    {CODE("\x48\x83\xe4\xf0"), {.effect = X86_ALIGN, X86_RSP, X86_RSP, .offset = -16}},
    {CODE("\x0f\x87\xfa\xff\xff\xff"), {.effect = X86_BRANCH, .is_direct = true, .offset = -6}},
    {CODE("\x41\xff\xd2"), {.effect = X86_CALL, 10}},
    /* lea rsp, [rsp + rcx * 8]; sub rsp, r11; cmp rsp, [r15 + 0x340] */
    {CODE("\x48\x8d\x24\xcc"), {.written = 1 << X86_RSP}},
    {CODE("\x49\x2b\xe3"), {.written = 1 << X86_RSP}},
    {CODE("\x49\x3b\xa7\x40\x03\x00\x00"), {0}},
    /* mov ah, 1; mov rax, [rip + 1]; movabs r11, 0; mov word [rax], 1; test ebp, 1 */
    {CODE("\xb4\x01"), {.written = 1 << X86_RAX}},
    {CODE("\x48\x8b\x05\x01\x00\x00\x00"), {.written = 1 << X86_RAX}},
    {CODE("\x49\xbb\x00\x00\x00\x00\x00\x00\x00\x00"), {.written = 1 << X86_R11}},
    {CODE("\x66\xc7\x00\x01\x00"), {0}},
    {CODE("\xf7\xc5\x01\x00\x00\x00"), {0}},
    /* vzeroupper; vmovdqu xmm4, [rsp]; vpextrd ebp, xmm0, 1; vmovdqu32 [rsp + 64], zmm4 */
    {CODE("\xc5\xf8\x77"), {0}},
    {CODE("\xc5\xfa\x6f\x24\x24"), {0}},
    {CODE("\xc4\xe3\x79\x16\xc5\x01"), {.written = 1 << X86_RBP}},
    {CODE("\x62\xf1\x7e\x48\x7f\x64\x24\x01"), {0}},
    {CODE("\x66\x66\x0f\x1f\x84\x00\x00\x00\x00\x00"), {0}},
};

TEST_EACH(instruction_has_its_length_and_its_effect_on_the_stack, COUNT_OF(instructions))
{
    struct bytes code = instructions[_i].code;
    struct x86_instruction found, expected = instructions[_i].is;

    ck_assert(x86_decode(code, 0, &found));
    ck_assert_uint_eq(found.size, code.size);
    ck_assert_uint_eq(found.effect, expected.effect);
    ck_assert_uint_eq(found.written, expected.written);
    ck_assert_int_eq(found.offset, expected.offset);
    ck_assert_uint_eq(found.is_direct, expected.is_direct);
    if (found.effect != X86_OTHER) {
        ck_assert_uint_eq(found.operand, expected.operand);
        ck_assert_uint_eq(found.base, expected.base);
    }
    code.size--;
    ck_assert(!x86_decode(code, 0, &found));
}
