#include "convert/names/kernel_chain.h"

#include <fnmatch.h>

/* The stubs that save the registers of interrupted code. */
static const char *const interrupt_entries[] = {
    /* x86 */
    "asm_sysvec_*", "asm_exc_*", "asm_*_interrupt", "asm_fred_entrypoint_kernel",
    /* x86 before Linux 5.8 */
    "ret_from_intr", "apic_timer_interrupt", "reschedule_interrupt", "call_function*_interrupt",
    "irq_work_interrupt", "page_fault", "async_page_fault",
    /* arm64 */
    "el1h_64_irq", "el1h_64_fiq", "el1h_64_sync", "el1_irq", "el1_sync", NULL};

/* A retpoline jumps by putting its target where a return address belongs, and returning. */
static const char *const thunks[] = {"__x86_indirect_*", "*_return_thunk", "srso_*safe_ret", NULL};

static bool is_one_of(const char *function, const char *const *patterns)
{
    for (; function && *patterns; patterns++)
        if ((**patterns == '*' || **patterns == *function) && fnmatch(*patterns, function, 0) == 0)
            return true;
    return false;
}

uint64_t kernel_chain_site(struct kernel *kernel, uint64_t callee, uint64_t entry)
{
    const char *function = kernel_function_at(kernel, callee).name;
    bool exact = is_one_of(function, thunks) ? kernel_function_at(kernel, entry).start == entry
                                             : is_one_of(function, interrupt_entries);

    /* A return address may lie just past the end of a function that never returns. */
    return exact ? entry : entry - 1;
}

bool kernel_chain_same_function(struct kernel *kernel, uint64_t address, uint64_t other)
{
    struct image_symbol function = kernel_function_at(kernel, address);

    return other - function.start < function.size;
}
