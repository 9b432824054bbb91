#include "format/mask.h"
#include "tests/unit/convert/made_up_jvm.h"
#include "tests/unit/test.h"

#define BYTES(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define STACK(...) ((struct bytes){(uint8_t *)(uint64_t[32]){__VA_ARGS__}, 32 * sizeof(uint64_t)})
#define REGISTERS(...) ((uint64_t[REGISTER_COUNT]){__VA_ARGS__})
#define SLOT(index) (JVM_STACK + (index) * sizeof(uint64_t))

enum { RAX = 0, RBX = 3, RBP = 6, R13 = 13, PC = 16 };
enum { ROOT = 0x1000, COMPILED = 0x2000, ENTRY = 0x3000, RETURN = 0x4000, OTHER = 0x5000 };
enum { HOLDER = 0x9100, INLINED = 0x9200, INTERPRETED = 0x9300, BYTECODES = INTERPRETED - 64 };
enum { IN_ROOT = ROOT + 5, IN_COMPILED = COMPILED + 10, DEOPT_HANDLER = 32 };

/* Its frame has 32 bytes. The call is made by C.inlined, at its line 11. */
static const char compiled[] = "\x55"                                     /*  0 push rbp */
                               "\x48\x83\xec\x10"                         /*  1 sub rsp, 16 */
                               "\xe8\x00\x10\x00\x00"                     /*  5 call */
                               "\x48\x83\xc4\x10"                         /* 10 add rsp, 16 */
                               "\x5d"                                     /* 14 pop rbp */
                               "\xc3"                                     /* 15 ret */
                               "\x90"                                     /* 16 a handler */
                               "\x48\xbb\x00\x00\x00\x00\x00\x00\x00\x00" /* 17 mov rbx, 0 */
                               "\xe9\x00\x10\x00\x00"                     /* 27 jmp */
                               "\xe9\x00\x10\x00\x00";                    /* 32 deopt handler */
static const struct jvm_frame_notes compiled_notes = {
    JVM_COMPILED_METHOD, 32, 0, 5, 17, {DEOPT_HANDLER, JVM_NO_OFFSET}, 8};
#define COMPILED_RANGES                                                                            \
    BYTES("\x05\x00\x01\x01\x00"                                                                   \
          "\x05\x00\x01\x02\x08")

static const char entry[] = "\x58"         /*  0 pop rax */
                            "\x6a\x00"     /*  1 push 0, for each local */
                            "\xff\xca"     /*  3 dec edx */
                            "\x7f\xfa"     /*  5 jg 1 */
                            "\x50\x55"     /*  7 push rax; push rbp */
                            "\x48\x8b\xec" /*  9 mov rbp, rsp */
                            "\x41\x55"     /* 12 push r13 */
                            "\x6a\x00\x53" /* 14 push 0; push rbx */
                            "\x4c\x8b\x2b" /* 17 mov r13, [rbx] */
                            "\x0f\xb6\x1b" /* 20 movzx ebx, byte [rbx] */
                            "\xff\xe3";    /* 23 jmp rbx */

static const char leaving[] = "\x90"             /*  0 nop */
                              "\x48\x8b\x5d\xf8" /*  1 mov rbx, [rbp - 8] */
                              "\xc9"             /*  5 leave */
                              "\x41\x5d"         /*  6 pop r13 */
                              "\x48\x8b\xe3"     /*  8 mov rsp, rbx */
                              "\x41\xff\xe5";    /* 11 jmp r13 */

/* The root is a stub whose own return address is missing, so each whole walk ends in "root". */
static void begin(struct made_up_jvm *jvm)
{
    const struct bytes none = {0};

    jvm_begin(jvm);
    jvm_put_method(jvm->dump, 1, 1, HOLDER, "holder");
    jvm_put_method(jvm->dump, 1, 2, INLINED, "inlined");
    jvm_put_method(jvm->dump, 1, 3, INTERPRETED, "interpreted");
    jvm_put_code(jvm->dump, 1, ROOT, "root", (struct jvm_frame_notes){JVM_STUB}, none,
                 BYTES("\xe8\x00\x10\x00\x00\xc3"));
    jvm_put_code(jvm->dump, 1, COMPILED, "LC;.holder()V", compiled_notes, COMPILED_RANGES,
                 BYTES(compiled));
    jvm_put_code(jvm->dump, 1, ENTRY, "Interpreter", (struct jvm_frame_notes){JVM_METHOD_ENTRY},
                 none, BYTES(entry));
    jvm_put_code(jvm->dump, 1, RETURN, "Interpreter", (struct jvm_frame_notes){JVM_BYTECODE}, none,
                 BYTES(leaving));
}

#define ROOTED(frames) frames "root runtime_frame"
#define UNDER_CALL "C.inlined:11 C.holder:10 "

static void assert_walk(struct made_up_jvm *jvm, const uint64_t *registers, struct bytes stack,
                        const char *expected)
{
    ck_assert_str_eq(jvm_walk(jvm, registers, stack), expected);
}

/* Every other word is a stale return address, which a wrong depth would take. */
TEST(compiled_frame_is_left_from_each_of_its_instructions)
{
    static const struct {
        unsigned offset, return_slot;
        const char *stack;
    } cases[] = {
        {0, 0, ROOTED("C.holder:10 ")}, {1, 1, ROOTED("C.holder:10 ")},
        {5, 3, ROOTED(UNDER_CALL)},     {10, 3, ROOTED("C.holder ")},
        {14, 1, ROOTED("C.holder ")},   {15, 0, ROOTED("C.holder ")},
        {16, 3, ROOTED("C.holder ")},
    };
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t stack[8] = {IN_COMPILED, IN_COMPILED, IN_COMPILED, IN_COMPILED};

        stack[cases[i].return_slot] = IN_ROOT;
        stack[cases[i].return_slot + 1] = 0;
        assert_walk(&jvm, REGISTERS([PC] = COMPILED + cases[i].offset),
                    (struct bytes){(uint8_t *)stack, sizeof stack}, cases[i].stack);
    }
    jvm_free(&jvm);
}

TEST(stub_to_the_interpreter_does_not_show_its_method_twice)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = COMPILED + 27), STACK(IN_COMPILED, [4] = IN_ROOT),
                ROOTED(UNDER_CALL));
    jvm_free(&jvm);
}

TEST(deoptimised_frame_is_named_by_the_pc_that_it_saved)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = ROOT),
                STACK(COMPILED + DEOPT_HANDLER, 0, IN_COMPILED, 0, IN_ROOT),
                ROOTED("root " UNDER_CALL));
    assert_walk(&jvm, REGISTERS([PC] = ROOT), STACK(COMPILED + DEOPT_HANDLER, 0, 0, 0, IN_ROOT),
                "root runtime_frame");
    jvm_free(&jvm);
}

TEST(address_that_no_call_has_left_names_no_caller)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = ROOT), STACK(COMPILED + 14, [2] = IN_ROOT, [4] = IN_ROOT),
                "root runtime_frame");
    jvm_free(&jvm);
}

/* The caller is compiled, and an adapter has moved sp, so only r13 tells where its frame starts. */
TEST(interpreted_frame_is_left_while_it_is_being_made)
{
    const char *expected = ROOTED("C.interpreted:10 " UNDER_CALL);
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = ENTRY, [RBX] = INTERPRETED, [R13] = SLOT(9)),
                STACK(IN_COMPILED, [12] = IN_ROOT), expected);
    assert_walk(
        &jvm,
        REGISTERS([PC] = ENTRY + 3, [RAX] = IN_COMPILED, [RBX] = INTERPRETED, [R13] = SLOT(9)),
        STACK(IN_ROOT, [12] = IN_ROOT), expected);
    assert_walk(&jvm, REGISTERS([PC] = ENTRY + 9, [RBX] = INTERPRETED, [R13] = SLOT(9)),
                STACK(0, IN_COMPILED, [12] = IN_ROOT), expected);
    assert_walk(&jvm, REGISTERS([PC] = ENTRY + 23, [RBP] = SLOT(3)),
                STACK(INTERPRETED, 0, SLOT(9), 0, IN_COMPILED, [12] = IN_ROOT), expected);
    jvm_free(&jvm);
}

/* Its frame pointer is SLOT(8). */
#define INTERPRETED_FRAME(method, bytecode)                                                        \
    STACK(bytecode, [5] = (method), [7] = SLOT(12), [9] = IN_COMPILED, [15] = IN_ROOT)

TEST(interpreted_frame_has_the_line_of_its_bytecode)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = RETURN, [RBP] = SLOT(8), [R13] = BYTECODES + 9),
                INTERPRETED_FRAME(INTERPRETED, BYTECODES), ROOTED("C.interpreted:11 " UNDER_CALL));
    assert_walk(&jvm, REGISTERS([PC] = RETURN, [RBP] = SLOT(8), [R13] = MASKED_WORD),
                INTERPRETED_FRAME(INTERPRETED, BYTECODES), ROOTED("C.interpreted " UNDER_CALL));
    jvm_free(&jvm);
}

TEST(interpreted_frame_that_is_gone_counts_for_its_caller)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = RETURN + 6, [RBX] = SLOT(4)),
                STACK(IN_COMPILED, [7] = IN_ROOT), ROOTED(UNDER_CALL));
    assert_walk(&jvm, REGISTERS([PC] = RETURN + 11, [R13] = IN_COMPILED), STACK([3] = IN_ROOT),
                ROOTED(UNDER_CALL));
    jvm_free(&jvm);
}

TEST(garbage_in_place_of_a_method_costs_only_the_name_of_that_frame)
{
    const uint64_t methods[] = {0, 12345, COMPILED, HOLDER, UINT64_MAX};
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_load(&jvm);
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        assert_walk(&jvm, REGISTERS([PC] = RETURN, [RBP] = SLOT(8), [R13] = BYTECODES),
                    INTERPRETED_FRAME(methods[i], BYTECODES), ROOTED("Interpreter " UNDER_CALL));
    jvm_free(&jvm);
}

TEST(redefined_method_keeps_its_name_and_loses_its_lines)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_put_record(jvm.dump, JITDUMP_METHODS, 2,
                   BYTES("\x01\0\0"
                         "\x03\x80\x01\0"));
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = RETURN, [RBP] = SLOT(8)), INTERPRETED_FRAME(64, 0),
                ROOTED("C.interpreted " UNDER_CALL));
    jvm_free(&jvm);
}

TEST(callers_of_a_resumed_virtual_thread_are_known_to_be_missing)
{
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_put_code(jvm.dump, 1, OTHER, "cont_returnBarrier", (struct jvm_frame_notes){JVM_STUB},
                 (struct bytes){0}, BYTES("\xc3"));
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = COMPILED), STACK(OTHER), "C.holder:10 callers_on_heap");
    jvm_free(&jvm);
}

TEST(code_after_an_unpatched_instruction_is_read_from_its_true_start)
{
    static const char code[] = "\x55"                  /*  0 push rbp */
                               "\xe9\x0d\x00\x00\x00"  /*  1 jmp 19, over 10 bytes */
                               "\x00\x00\x00\x00\x00"  /*  6 */
                               "\x90\x5d\xc3"          /* 11 nop; pop rbp; ret */
                               "\xb8\x00\x0f\x05\x0a"  /* 14 the record */
                               "\xe8\x00\x10\x00\x00"  /* 19 call */
                               "\xe9\xe4\xff\xff\xff"; /* 24 jmp 1 */
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_put_code(jvm.dump, 1, OTHER, "LC;.patched()V",
                 (struct jvm_frame_notes){JVM_COMPILED_METHOD, 16, 0, 1, sizeof code},
                 (struct bytes){0}, BYTES(code));
    jvm_load(&jvm);
    assert_walk(&jvm, REGISTERS([PC] = OTHER + 11), STACK(0, IN_ROOT), ROOTED("C.patched "));
    jvm_free(&jvm);
}

TEST(code_compiled_before_the_agent_shows_only_inlined_methods_that_are_certain)
{
    static const char code[] = "\x90"                 /*  0 nop */
                               "\xe8\x00\x10\x00\x00" /*  1 call, by the holder */
                               "\x90"                 /*  6 nop */
                               "\xff\xca"             /*  7 dec edx, in a loop of C.inlined */
                               "\x85\x00"             /*  9 its poll */
                               "\x7f\xfa"             /* 11 jg 7 */
                               "\x90"                 /* 13 nop */
                               "\xe8\x00\x10\x00\x00" /* 14 call, by C.interpreted */
                               "\xc3";
    struct made_up_jvm jvm;

    begin(&jvm);
    jvm_put_code(jvm.dump, 1, OTHER, "LC;.holder()V",
                 (struct jvm_frame_notes){JVM_COMPILED_METHOD, .stubs = sizeof code},
                 BYTES("\x06\x00\x01\x01\x00"
                       "\x03\x00\x01\x02\x00"
                       "\x0a\x02\x02\x01\x08\x03\x00"),
                 BYTES(code));
    jvm_load(&jvm);
    for (unsigned offset = 7; offset <= 11; offset += 4)
        assert_walk(&jvm, REGISTERS([PC] = OTHER + offset), STACK(IN_ROOT),
                    ROOTED("C.inlined:10 C.holder:10 "));
    assert_walk(&jvm, REGISTERS([PC] = OTHER + 13), STACK(IN_ROOT), ROOTED("C.holder:11 "));
    assert_walk(&jvm, REGISTERS([PC] = ROOT), STACK(OTHER + 19, IN_ROOT),
                ROOTED("root C.interpreted:10 C.holder:11 "));
    jvm_free(&jvm);
}

TEST_EACH(walk_ends_whatever_the_code_and_the_stack_hold, 200)
{
    static const uint64_t words[] = {0,           IN_ROOT, IN_COMPILED, RETURN + 1, ENTRY + 12,
                                     INTERPRETED, SLOT(4), SLOT(20),    BYTECODES,  OTHER + 5};
    uint64_t seed = (uint64_t)_i, stack[32], registers[REGISTER_COUNT];
    uint8_t code[64];
    struct made_up_jvm jvm;

    for (size_t i = 0; i < sizeof code; i++)
        code[i] =
            (uint8_t)(random_below(&seed, 2) ? random_u64(&seed)
                                             : (uint8_t)entry[random_below(&seed, sizeof entry)]);
    begin(&jvm);
    jvm_put_code(jvm.dump, 1, OTHER, "garbage",
                 (struct jvm_frame_notes){1 + _i % 4, (uint32_t)random_below(&seed, 64)},
                 (struct bytes){code, random_below(&seed, 3) * 4},
                 (struct bytes){code, sizeof code});
    jvm_load(&jvm);
    for (uint64_t offset = 0; offset < sizeof code; offset++) {
        for (size_t i = 0; i < COUNT_OF(stack); i++)
            registers[i] = stack[i] = words[random_below(&seed, COUNT_OF(words))];
        registers[PC] = OTHER + offset;

        const char *text =
            jvm_walk(&jvm, registers, (struct bytes){(uint8_t *)stack, sizeof stack});

        /* Each caller lies higher in the stack, so there cannot be more than it has words. */
        ck_assert_uint_lt(strlen(text), (COUNT_OF(stack) + 2) * sizeof UNDER_CALL);
    }
    jvm_free(&jvm);
}
