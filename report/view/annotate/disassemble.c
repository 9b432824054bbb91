#include "report/view/annotate/disassemble.h"

void instructions_free(instruction_array *instructions)
{
    array_each (instruction, instructions)
        free(instruction->text);
    array_free(instructions);
}

#ifdef HAVE_CAPSTONE

#include <capstone.h>
#include <elf.h>

#include "format/support/text.h"

bool disassembler_check(struct error *err UNUSED)
{
    return true;
}

static bool open_for(uint32_t machine, csh *handle)
{
    if (machine == EM_AARCH64)
        return cs_open(CS_ARCH_ARM64, CS_MODE_ARM, handle) == CS_ERR_OK;
    if ((machine != EM_X86_64 && machine != EM_386) ||
        cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, handle) != CS_ERR_OK)
        return false;
    /* As objdump, gdb and perf show it. */
    cs_option(*handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return true;
}

static uint64_t bare_address(const char *operands)
{
    char *end;
    uint64_t address = strtoull(operands + (*operands == '#'), &end, 16);

    return *end ? 0 : address;
}

static bool is_jump(uint32_t machine, const char *mnemonic)
{
    static const char *const of_arm64[] = {"b", "cbz", "cbnz", "tbz", "tbnz"};
    const char *space = strrchr(mnemonic, ' '); /* after a prefix, such as bnd */

    mnemonic = space ? space + 1 : mnemonic;
    if (machine != EM_AARCH64)
        return *mnemonic == 'j' || starts_with(mnemonic, "loop");
    for (size_t i = 0; i < COUNT_OF(of_arm64); i++)
        if (same_string(mnemonic, of_arm64[i]))
            return true;
    return starts_with(mnemonic, "b.");
}

static struct instruction instruction_of(uint32_t machine, const cs_insn *decoded)
{
    const char *operands = decoded->op_str, *space = strrchr(operands, ' ');
    bool jumps = is_jump(machine, decoded->mnemonic);
    uint64_t target = decoded->id ? bare_address(jumps && space ? space + 1 : operands) : 0;

    return (struct instruction){decoded->address, decoded->size,
                                string_printf("%-*s%s%s", *operands ? 7 : 0, decoded->mnemonic,
                                              *operands ? " " : "", operands),
                                target, jumps && target};
}

bool disassemble(uint32_t machine, struct bytes code, uint64_t address,
                 instruction_array *instructions)
{
    csh handle;

    if (!open_for(machine, &handle))
        return false;
    cs_option(handle, CS_OPT_SKIPDATA, CS_OPT_ON);

    cs_insn *next = allocated(cs_malloc(handle));

    while (cs_disasm_iter(handle, &code.data, &code.size, &address, next))
        array_push(instructions, instruction_of(machine, next));
    cs_free(next, 1);
    cs_close(&handle);
    return true;
}

#else

bool disassembler_check(struct error *err)
{
    return fail(err, "this " RPT_NAME " was built without capstone, which --assembly needs") ||
           fail_advice(err, "install libcapstone-dev and build again; --details shows addresses.");
}

bool disassemble(uint32_t machine UNUSED, struct bytes code UNUSED, uint64_t address UNUSED,
                 instruction_array *instructions UNUSED)
{
    return false;
}

#endif
