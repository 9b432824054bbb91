#include "convert/unwind/known_code.h"

#include <elf.h>

#include "convert/unwind/generated_code.h"
#include "convert/unwind/tables.h"
#include "format/support/text.h"

enum {
    ENTRY_CODE_BYTES = 128, /* ld.so's entry has no table, no size, and takes about 60 */
    CLONE_GAP_BYTES = 16,
    FUNCTION_ALIGNMENT = 64, /* at most */
    PLT_PUSHED_OFFSET = 11,  /* in an x86 stub: jmp *slot; push index; jmp resolver */
};

static const char *const entry_names[] = {"_start", "_dl_start_user", "clone", "__clone",
                                          "clone3", "__clone3",       NULL};
static const char *const signal_return_names[] = {"__kernel_rt_sigreturn", "__restore_rt", NULL};
static const char *const libc_start_names[] = {"__libc_start_call_main", "__libc_start_main",
                                               "start_thread", NULL};
/* Where glibc is stripped, the first and the last of those lie right before these. */
static const char *const after_libc_start_names[] = {"__libc_start_main", "pthread_create", NULL};

/* Without regard to a symbol's version. */
static bool is_among(const char *name, const char *const *names)
{
    for (; *names; names++) {
        if (!starts_with(name, *names))
            continue;

        const char *rest = name + strlen(*names);

        if (!*rest || (*rest == '@' && !same_string(rest, "@plt")))
            return true;
    }
    return false;
}

void rule_draft_signal_return(struct rule_draft *draft, const struct machine *machine)
{
    struct cfi_row *row = &draft->row;

    *row = (struct cfi_row){
        .cfa = {CFI_REGISTER, machine->sp, machine->signal_saved_offset},
        .return_column = machine->pc,
        .is_signal_frame = true,
    };
    for (int i = 0; i < machine->signal_saved_count; i++)
        row->registers[machine->signal_saved[i]] =
            (struct cfi_rule){.kind = CFI_SAVED_AT_OFFSET, .offset = i * machine->word_bytes};
    rule_draft_compile(draft, machine);
}

static bool is_signal_return(struct image *image, const struct machine *machine, uint64_t address)
{
    struct image_symbol symbol;

    /* A handler returns to the first byte, and callers are looked up one byte lower. */
    return machine->signal_saved && image_symbol_at(image, address + 1, &symbol) &&
           is_among(symbol.name, signal_return_names);
}

/*
 * glibc leaves the code after clone's system call without a rule, since both threads run it. What
 * follows the gap is the new thread's first frame.
 */
static bool is_clone_gap(const struct cfi_table *table, const struct machine *machine,
                         uint64_t address)
{
    struct rule_draft next;

    for (unsigned distance = 1; distance <= CLONE_GAP_BYTES; distance++)
        if (rule_draft_from_table(&next, machine, table, address + distance))
            return next.rule.step == STEP_END;
    return false;
}

/* Where the entry point has a rule, what follows it is other code. */
static bool is_entry_code(const struct cfi_table *table, uint64_t entry, uint64_t address)
{
    return entry && address - entry < ENTRY_CODE_BYTES &&
           !cfi_table_find(table, entry, &(struct cfi_entry){0});
}

static void draft_without_eh_frame(struct rule_draft *draft, struct unwind_tables *tables,
                                   const struct machine *machine, struct image *image,
                                   uint64_t address)
{
    struct image_symbol symbol;
    bool named = image_symbol_at(image, address, &symbol);
    const char *name = named ? symbol.name : "";
    const struct cfi_table *eh_frame = unwind_tables_get(tables, image, SECTION_EH_FRAME);
    uint64_t entry = image_entry_point(image);

    if (ends_with(name, "@plt")) {
        bool pushed = machine->link == NO_REGISTER && address - symbol.start == PLT_PUSHED_OFFSET;

        rule_draft_frameless(draft, machine, pushed ? machine->word_bytes : 0);
    } else if (rule_draft_from_table(draft, machine,
                                     unwind_tables_get(tables, image, SECTION_DEBUG_FRAME),
                                     address)) {
        return;
    } else if (machine->id == EM_X86_64 && entry - address > CLONE_GAP_BYTES &&
               is_clone_gap(eh_frame, machine, address)) {
        rule_draft_frameless(draft, machine, 0);
        draft->rule.step = STEP_CLONE;
        draft->rule.link = LINK_LOST;
    } else if (named ? symbol.start == entry || is_among(name, entry_names)
                     : is_entry_code(eh_frame, entry, address)) {
        rule_draft_end(draft, CUT_NONE);
    } else if (named && address == symbol.start) {
        rule_draft_frameless(draft, machine, 0);
    } else {
        rule_draft_frame_pointer(draft, runtimes_know_optional_frame(name) ? LINK_OPTIONAL
                                                                           : LINK_PRESUMED);
    }
}

/* A function that makes a call has moved sp, to align it or to save the return address. */
static bool has_no_frame(const struct frame_rule *rule, const struct machine *machine)
{
    return rule->step == STEP_OFFSETS && rule->cfa_register == machine->sp &&
           rule->cfa_offset == -rule->return_offset && machine->word_bytes == 8;
}

/* See `before_entry`. What lies before a function is padding, or the last one's way out. */
static bool is_before_entry(const struct cfi_table *table, struct image *image, uint64_t address,
                            const struct frame_rule *covering, const struct machine *machine)
{
    struct image_symbol symbol;
    struct cfi_entry next;

    if (covering && !has_no_frame(covering, machine))
        return false;
    if (!covering && image_symbol_at(image, address, &symbol))
        return false;
    if (cfi_table_find(table, address + 1, &next))
        return next.start == address + 1;
    return !covering && image_symbol_at(image, address + 1, &symbol);
}

static void draft_for_image(struct rule_draft *draft, struct unwind_tables *tables,
                            const struct machine *machine, struct image *image, uint64_t address)
{
    if (image_state(image) != NAMED) {
        rule_draft_end(draft, CUT_NO_FILE);
        return;
    }
    machine = machine_by_id(image_machine(image));
    if (!machine) {
        rule_draft_frame_pointer(draft, LINK_PRESUMED);
        return;
    }

    const struct cfi_table *table = unwind_tables_get(tables, image, SECTION_EH_FRAME);
    bool covered = rule_draft_from_table(draft, machine, table, address);
    struct runtime_frame frame = {address, image_runtime(image)};

    if (!covered && runtime_leave_frame(frame.binary.runtime, &frame, machine, draft))
        return;
    /* Where arm64's vdso has a rule for the way back from a signal, it omits most registers. */
    if ((!covered || draft->rule.step == STEP_SIGNAL) &&
        is_signal_return(image, machine, address)) {
        rule_draft_signal_return(draft, machine);
        return;
    }
    if (!covered)
        draft_without_eh_frame(draft, tables, machine, image, address);
    covered |= draft->rule.step != STEP_FRAME_POINTER && draft->rule.step != STEP_CLONE;
    draft->rule.before_entry =
        is_before_entry(table, image, address, covered ? &draft->rule : NULL, machine);
}

void rule_draft_for_site(struct rule_draft *draft, struct unwind_tables *tables,
                         const struct machine *machine, const struct code_site *site)
{
    if (site->kind == SITE_IMAGE)
        draft_for_image(draft, tables, machine, site->image, site->address);
    else if (site->kind == SITE_GENERATED)
        rule_draft_for_generated(draft, machine, site);
    else
        rule_draft_end(draft, CUT_NO_FILE);
}

/*
 * push %rbp; mov %rsp,%rbp, perhaps after an endbr. Compilers may put other work between the two.
 */
static bool starts_with_frame(struct image *image, const struct image_symbol *symbol)
{
    enum { ENDBR_BYTES = 4, PROLOGUE_BYTES = 24 };
    struct bytes code = image_code(image, symbol->start, MIN(symbol->size, PROLOGUE_BYTES));
    size_t first = code.size > ENDBR_BYTES && code.data[0] == 0xf3 ? ENDBR_BYTES : 0;

    return image_machine(image) != EM_AARCH64 && code.size && code.data[first] == 0x55 &&
           memmem(code.data, code.size, "\x89\xe5", 2);
}

enum code_role code_role_at(struct unwind_tables *tables, struct image *image, uint64_t address)
{
    struct image_symbol symbol;
    uint64_t start, size;

    if (image_symbol_at(image, address, &symbol)) {
        if (same_string(symbol.name, "main"))
            return ROLE_MAIN;
        if (is_among(symbol.name, libc_start_names))
            return ROLE_THREAD_START;
        return starts_with_frame(image, &symbol) ? ROLE_MAKES_FRAME : ROLE_OTHER;
    }
    if (!unwind_tables_range(tables, image, address, &start, &size))
        return ROLE_OTHER;
    if (image_symbol_at(image, start + size + FUNCTION_ALIGNMENT - 1, &symbol) &&
        is_among(symbol.name, after_libc_start_names))
        return ROLE_THREAD_START;
    return ROLE_OTHER;
}
